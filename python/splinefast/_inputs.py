"""Turning what users pass into float64 arrays and plain options, or a clear error."""

from __future__ import annotations

import math
import numbers
import sys
import warnings
from collections.abc import Collection, Sequence
from typing import Any, TypeAlias

import numpy as np

from splinefast import _splinefast
from splinefast._frames import column_names, is_pandas

Array: TypeAlias = np.ndarray[Any, np.dtype[np.float64]]
IntArray: TypeAlias = np.ndarray[Any, np.dtype[np.intp]]
BoolArray: TypeAlias = np.ndarray[Any, np.dtype[np.bool_]]
# Records that each describe one basis column: see cpp/basis/kernels.hpp.
Records: TypeAlias = np.ndarray[Any, np.dtype[np.void]]
# Arrays, nested sequences and data frames.
Data: TypeAlias = Any

_FLOAT = np.dtype(np.float64)
_MAX_THREADS = 1024  # more is taken for a mistake
_LIBRARIES = "splinefast", "sklearn"


def warn_caller(message: str, category: type[Warning] = UserWarning) -> None:
    """At the user's own line, past our frames and those of scikit-learn's wrappers."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in _LIBRARIES:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def as_floats(value: Data, name: str) -> Array:
    """An aligned float64 array in any layout, which is `value` itself where possible."""
    if type(value) is np.ndarray and value.dtype is _FLOAT and value.flags.aligned:
        return value
    if value is None:
        raise ValueError(f"{name} is None, but should be an array of numbers")
    if hasattr(type(value), "tocsr"):
        raise TypeError(f"{name} is sparse, but dense data is required: use {name}.toarray()")
    try:
        # pandas takes twenty times as long to answer `np.asarray`.
        array = value.to_numpy() if is_pandas(value) else np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{name} is not a rectangular array of numbers: {error}") from None
    # This tells a masked array without importing numpy.ma.
    if hasattr(type(value), "recordmask") and value.mask.any():
        raise ValueError(f"{name} has a masked entry{_place(value.mask, None)}")
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} must be real")
    if array.dtype.kind in "mMV":
        raise ValueError(f"{name} has dtype {array.dtype}: convert it to numbers first")
    if array.dtype.kind == "O" and is_pandas(value):
        array = np.where(value.isna(), np.nan, array)
    try:
        return array.astype(_FLOAT, copy=not array.flags.aligned)
    except (TypeError, ValueError) as error:
        where = _place(~np.vectorize(_is_number, otypes=[bool])(array), column_names(value))
        raise type(error)(f"{name} has a value that is not a number{where}: {error}") from None


def _is_number(value: Any) -> bool:
    try:
        float(value)
    except (TypeError, ValueError):
        return False
    return True


def _place(marked: BoolArray, names: Sequence[Any] | None) -> str:
    """Where the first marked entry is, as a phrase."""
    index = [int(i) for i in np.unravel_index(np.argmax(marked), marked.shape)]
    if len(index) == 2:
        column = repr(names[index[1]]) if names and index[1] < len(names) else index[1]
        return f" in column {column}, row {index[0]}"
    return f" at index {', '.join(map(str, index))}" if index else ""


def require_finite(array: Array, name: str, source: Data = None, threads: int = 0) -> None:
    """Raise on NaN or infinity.

    `source` is what the user passed, or the `Columns`, for the names.
    """
    if 1 <= array.ndim <= 2 and _splinefast.all_finite(array, threads):
        return
    bad = ~np.isfinite(array)
    if bad.any():
        kind = "NaN" if np.isnan(array[bad][0]) else "infinity"
        names = source.names if hasattr(source, "are_text") else column_names(source)
        raise ValueError(f"{name} contains {kind}{_place(bad, names)}")


def as_columns(value: Data, name: str, rows: int | None = None, threads: int = 0) -> Array:
    """A finite, non-empty (rows, columns) array. One-dimensional input is one column."""
    array = as_floats(value, name)
    if array.ndim not in (1, 2):
        raise ValueError(f"{name} must have 1 or 2 dimensions, but has shape {array.shape}")
    if array.size == 0:
        raise ValueError(f"{name} is empty: its shape is {array.shape}")
    if rows is not None and len(array) != rows:
        raise ValueError(f"{name} has {len(array)} rows, but X has {rows}")
    require_finite(array, name, value, threads)
    return array[:, None] if array.ndim == 1 else array


def as_weights(value: Data, *shapes: tuple[int, ...], name: str = "weights") -> Array | None:
    """Contiguous precision weights in one of the given shapes, or None."""
    if value is None:
        return None
    weights = as_floats(value, name)
    if not weights.ndim:
        weights = np.full(shapes[0], weights)
    if weights.shape not in shapes:
        expected = " or ".join(map(str, shapes))
        raise ValueError(f"{name} must have shape {expected}, one per row, not {weights.shape}")
    require_finite(weights, name)
    if weights.min() < 0:
        raise ValueError(f"{name} has a negative value{_place(weights < 0, None)}")
    if not weights.any(axis=-1).all():
        raise ValueError(f"{name} is all zero: at least one weight must be positive")
    return np.ascontiguousarray(weights)


def used_rows(weights: Array | None) -> slice | BoolArray:
    """An index for the rows of positive weight, which copies nothing if that is all of them."""
    return slice(None) if weights is None or weights.all() else weights > 0


def weighted_rows(X: Array, Y: Array, weights: Array | None) -> tuple[Array, Array, Array | None]:
    """All three without the rows of weight zero."""
    if weights is None:
        return X, Y, None
    used = used_rows(weights)
    return X[used], Y[used], weights[used]


def as_integer(value: Any, name: str, low: int = 0, high: int | None = None) -> int:
    """An integer from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, int | np.integer):
        raise ValueError(f"{name} must be an integer, not {value!r}")
    if value < low or (high is not None and value > high):
        bounds = f"at least {low}" if high is None else f"from {low} to {high}"
        raise ValueError(f"{name} must be {bounds}, not {value}")
    return int(value)


def as_number(value: Any, name: str, low: float = 0, below: float = math.inf) -> float:
    """A number that is at least `low` and less than `below`."""
    if not (isinstance(value, numbers.Real) and low <= float(value) < below):
        bound = "finite" if below == math.inf else f"less than {below}"
        raise ValueError(f"{name} must be a number, at least {low} and {bound}, not {value!r}")
    return float(value)


def as_choice(value: Any, name: str, choices: Collection[str]) -> str:
    """One of the given strings."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return value


def as_level(level: Any) -> float:
    """The level of an interval."""
    return as_number(level, "level", below=1)


def as_threads(n_threads: int | None) -> int:
    """The extension's form of `n_threads`, in which 0 is the default."""
    return 0 if n_threads is None else as_integer(n_threads, "n_threads", 1, _MAX_THREADS)
