"""Data frames, through narwhals. Arrays and sequences never import it."""

from __future__ import annotations

import sys
from functools import cache
from typing import Any

import numpy as np

_PLAIN = np.ndarray, list, tuple, dict, range, int, float, str, np.generic, type(None)


@cache
def _narwhals() -> Any:
    import narwhals

    return narwhals


def is_pandas(value: Any) -> bool:
    """Whether this is a series or a data frame of pandas's kind."""
    if isinstance(value, _PLAIN):
        return False
    kinds = _narwhals().dependencies
    return kinds.is_pandas_like_dataframe(value) or kinds.is_pandas_like_series(value)


def is_dask(value: Any) -> bool:
    """Whether this is a Dask array."""
    # No such array can exist before its module is loaded.
    return "dask.array" in sys.modules and isinstance(value, sys.modules["dask.array"].Array)


def column_names(value: Any) -> list[Any] | None:
    """The labels of a data frame's columns, or the name of a series."""
    if isinstance(value, _PLAIN):
        return None
    narwhals = _narwhals()
    arrow = narwhals.dependencies.get_pyarrow()
    # Wrapping a pandas frame would cost as much as a small prediction.
    if narwhals.dependencies.is_pandas_like_dataframe(value):
        return value.columns.tolist()
    if arrow and isinstance(value, arrow.RecordBatch):
        return value.column_names
    if not is_pandas(value):
        value = narwhals.from_native(value, pass_through=True, allow_series=True)
        if isinstance(value, narwhals.DataFrame | narwhals.LazyFrame):
            return value.collect_schema().names()
        if not isinstance(value, narwhals.Series):
            return None
    return [value.name] if value.name and isinstance(value.name, str) else None
