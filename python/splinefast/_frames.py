"""Data frames, through narwhals. Arrays and sequences never import it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, TypeGuard

import numpy as np

_PLAIN = np.ndarray, list, tuple, dict, range, set, int, float, str, np.generic, type(None)
_POLARS_NUMBERS = "Float64", "Float32", "Int64", "Int32"


class _Kind(NamedTuple):
    names: Callable[[Any], list[Any] | None]
    is_pandas: bool = False
    # Whether a frame's columns are all plain numbers, so that its own `to_numpy` is right.
    is_numeric: Callable[[Any], bool] = lambda _: False


# By class, as asking narwhals each time would cost as much as a small prediction.
_KINDS: dict[type, _Kind] = {}


def _series_name(series: Any) -> list[Any] | None:
    return [series.name] if series.name and isinstance(series.name, str) else None


def _pandas_names(frame: Any) -> list[Any]:
    columns = frame.columns
    if getattr(columns.dtype, "storage", None) == "pyarrow":
        return columns.array.__arrow_array__().to_pylist()  # five times as fast as `tolist`
    return columns.tolist()


def _is_pandas_numeric(frame: Any) -> bool:
    # `dtypes` builds a series, which takes twice as long as a small prediction.
    listed = getattr(getattr(frame, "_mgr", None), "get_dtypes", None)
    dtypes = set((listed() if listed else frame.dtypes).tolist())
    return all(isinstance(own, np.dtype) and own.kind in "fiu" for own in dtypes)


def _is_polars_numeric(frame: Any) -> bool:
    return all(own.__name__ in _POLARS_NUMBERS for own in set(map(type, frame.dtypes)))


def _learn(value: Any) -> _Kind:
    return _KINDS.setdefault(type(value), _classify(value))


def _classify(value: Any) -> _Kind:
    if isinstance(value, _PLAIN):
        return _Kind(lambda _: None)
    if is_dask(value):  # which narwhals is ceasing to know
        return _Kind(
            lambda frame: (
                list(frame.columns) if hasattr(type(frame), "columns") and frame.ndim == 2 else None
            )
        )
    import narwhals

    kinds = narwhals.dependencies
    if isinstance(value, narwhals.DataFrame):
        return _Kind(lambda frame: frame.columns)
    if kinds.is_polars_dataframe(value):
        return _Kind(lambda frame: frame.columns, False, _is_polars_numeric)
    if kinds.is_pandas_like_dataframe(value):
        return _Kind(_pandas_names, True, _is_pandas_numeric)
    if isinstance(value, narwhals.Series) or kinds.is_polars_series(value):
        return _Kind(_series_name)
    if kinds.is_pandas_like_series(value):
        return _Kind(_series_name, True)
    if (arrow := kinds.get_pyarrow()) and isinstance(value, arrow.Table | arrow.RecordBatch):
        return _Kind(lambda frame: frame.column_names)
    if narwhals.from_native(value, pass_through=True) is not value:
        return _Kind(lambda frame: narwhals.from_native(frame).collect_schema().names())
    return _Kind(lambda _: None)


def column_names(value: Any) -> list[Any] | None:
    """The labels of a data frame's columns, or the name of a series."""
    if type(value) is np.ndarray:
        return None
    return (_KINDS.get(type(value)) or _learn(value)).names(value)


def is_pandas(value: Any) -> TypeGuard[Any]:
    """Whether this is a series or a data frame of pandas's kind."""
    return (_KINDS.get(type(value)) or _learn(value)).is_pandas


def is_numeric_frame(value: Any) -> bool:
    """A quick test, which says no for the rarer types of number and of frame."""
    return (_KINDS.get(type(value)) or _learn(value)).is_numeric(value)


def dimensions(value: Any) -> int:
    """`np.ndim` would convert a frame that has only a shape. A lazy frame has neither."""
    if (shape := getattr(value, "shape", None)) is not None:
        return len(shape)
    return np.asarray(value, object).ndim if column_names(value) is None else 2


def is_dask(value: Any) -> bool:
    """Whether this is a Dask array, data frame or series."""
    return type(value).__module__.startswith("dask.") and hasattr(value, "to_delayed")


def is_dask_frame(value: Any) -> bool:
    """Whether this is a Dask data frame or series."""
    return hasattr(type(value), "map_partitions")


def in_memory(value: Any) -> Any:
    """A Dask collection's rows, and anything else as it is."""
    return value.compute() if is_dask(value) else value


def index_of(value: Any) -> Any:
    """That of a pandas data frame, and otherwise None."""
    return value.index if is_pandas(value) else None


def rows_between(value: Any, start: int, stop: int) -> Any:
    """By position, whatever the index."""
    return value.iloc[start:stop] if is_pandas(value) else value[start:stop]
