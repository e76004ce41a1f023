"""The tolerance on a column's pivot, which by default follows the precision that it came in."""

from __future__ import annotations

from typing import Any

import numpy as np

from splinefast._inputs import Array, Data, as_floats, as_number

DEFAULT_RTOL = 1e-13  # for doubles

# By the bytes of a float: twice its epsilon, which covers a sum of over a hundred rounded terms.
_RTOLS = {2: 2.0**-9, 4: 2.0**-22}
# The short floats of polars and Arrow, whose types say nothing of their size.
_SIZES = {"Float32": 4, "float": 4, "Float16": 2, "halffloat": 2}
# A short float leaves this many of a double's last bits empty.
_SPARE_BITS = 29


def _dtype_rtol(dtype: Any) -> float:
    size = getattr(dtype, "itemsize", 8) if getattr(dtype, "kind", "") == "f" else None
    return _RTOLS.get(size or _SIZES.get(str(dtype), 8), DEFAULT_RTOL)


def default_rtol(value: Data, floats: Array | None = None) -> float | Array:
    """For what the user passed: one tolerance, or one for each column of a mixed data frame.

    `floats` are its values, which may show that a frame's dtypes, slow to list, need no look.
    """
    kind = type(value)
    if kind is np.ndarray or (hasattr(kind, "dtype") and not hasattr(kind, "columns")):
        return DEFAULT_RTOL if value is floats else _dtype_rtol(value.dtype)
    if not hasattr(kind, "columns"):
        return DEFAULT_RTOL
    if floats is not None and (floats[:1].view(np.int64) << (64 - _SPARE_BITS)).all():
        return DEFAULT_RTOL
    dtypes = list(value.dtypes if hasattr(kind, "dtypes") else value.schema.types)
    known = {dtype: _dtype_rtol(dtype) for dtype in set(dtypes)}
    if len(distinct := set(known.values())) <= 1:
        return max(distinct, default=DEFAULT_RTOL)
    return np.array([known[dtype] for dtype in dtypes])


def coarse_rtol(value: Data, floats: Array | None, columns: int) -> Array | None:
    """The default for each column of a table, or None if all are in double precision."""
    rtol = default_rtol(value, floats)
    is_plain = isinstance(rtol, float) and rtol == DEFAULT_RTOL
    return None if is_plain else np.full(columns, rtol)


def coarser(first: Array | None, second: Array | None) -> Array | None:
    """The `coarse_rtol` of the rows of two tables together."""
    if first is None or second is None:
        return second if first is None else first
    return np.maximum(first, second)


def with_intercept(rtol: float | Array) -> float | Array:
    """For the same columns behind a column of ones."""
    return rtol if isinstance(rtol, float) else np.r_[DEFAULT_RTOL, rtol]


def as_rtol(rtol: float | None) -> float:
    """The tolerance on the pivots."""
    return DEFAULT_RTOL if rtol is None else as_number(rtol, "rtol", below=1)


def as_column_rtol(rtol: Data, columns: int) -> float | Array:
    """One tolerance, or a new array of one for each column."""
    if np.ndim(rtol) == 0:
        return as_rtol(rtol)
    values = as_floats(rtol, "rtol")
    if values.shape != (columns,) or not values.min() > 0:
        raise ValueError(f"rtol must be a number, or {columns} positive numbers")
    return values.copy()


def split_rtol(rtol: float | Array) -> tuple[float, Array | None]:
    """The extension's form: the least tolerance, and the squares of the columns' own over it."""
    if isinstance(rtol, float):
        return rtol, None
    least = float(rtol.min())
    return least, (rtol / least) ** 2
