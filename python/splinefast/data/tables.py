"""A user's table as columns of numbers, times and labels, from whichever library holds it."""

from __future__ import annotations

import numbers
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from splinefast._frames import column_names, dimensions, is_dask, is_numeric_frame, is_pandas
from splinefast._inputs import Array, Data, IntArray, as_floats
from splinefast._times import TIME_TYPES, as_time_array, days_of

PLAIN_LABELS = str, bool, int, float


class Labelled(NamedTuple):
    """A column as positions among its labels. A missing value has −1."""

    codes: IntArray
    labels: list[Any]
    is_category: bool = False  # whether its type says so
    is_ordered: bool = False  # likewise. The labels are then in that order, and some may be unused

    def mapped(self, values: Sequence[float], missing: float = np.nan) -> Array:
        """Given a value for each label."""
        return np.array([*values, missing], float)[self.codes]


class Timed(NamedTuple):
    days: Array
    kind: str  # "date" or "duration"


RawColumn: TypeAlias = Array | Labelled | Timed
# A matrix if every column holds numbers.
RawTable: TypeAlias = Array | list[RawColumn]


def read_table(X: Data, listed: Collection[int] = ()) -> RawTable:
    """The `listed` columns are read as labels, whatever they hold."""
    if not listed and type(X) is np.ndarray and X.dtype.kind == "f":
        return _as_matrix(X)
    if not listed and is_numeric_frame(X):
        return _as_matrix(X.to_numpy())
    names = column_names(X)
    if names is None or dimensions(X) != 2:
        return _read_array(X, listed)
    if is_pandas(X):
        series = [own for _, own in X.items()]
    else:
        import narwhals

        if is_dask(X) or isinstance(frame := narwhals.from_native(X), narwhals.LazyFrame):
            raise TypeError(
                "X is lazy, but is needed in memory here: call its collect() or compute()"
            )
        if not listed and all(dtype.is_numeric() for dtype in frame.schema.dtypes()):
            return _as_matrix(frame.to_numpy())
        series = list(frame.iter_columns())
    _require_rows(len(X), len(series))
    columns = [
        read_column(own, f"column {name!r}", index in listed)
        for index, (own, name) in enumerate(zip(series, names, strict=True))
    ]
    vectors = [own for own in columns if isinstance(own, np.ndarray)]
    return np.array(vectors).T if len(vectors) == len(columns) else columns


def read_column(values: Data, name: str, is_listed: bool) -> RawColumn:
    """From a series, or from anything that NumPy makes a vector of."""
    if len(shape := getattr(values, "shape", ())) > 1:
        raise ValueError(f"{name} must have one value in each row, but has shape {shape}")
    if is_pandas(values):
        return _read_pandas(values, name, is_listed)
    if not isinstance(values, np.ndarray | list | tuple):
        import narwhals

        series = narwhals.from_native(values, series_only=True, pass_through=True)
        if isinstance(series, narwhals.Series):
            return _read_series(series, name, is_listed)
    return _read_vector(_as_array(values), name, is_listed)


def _read_pandas(series: Any, name: str, is_listed: bool) -> RawColumn:
    dtype = series.dtype
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return _read_vector(series.to_numpy(), name, is_listed or dtype.kind == "b")
    if dtype.kind in "fiu" and not is_listed:
        return series.to_numpy(float, na_value=np.nan)
    if getattr(dtype, "tz", None) is not None:
        return _read_vector(series.dt.tz_convert(None).to_numpy(), name, is_listed)
    if dtype.kind in "mM":  # Arrow's, which it converts to UTC
        return _read_vector(np.asarray(series.array.__arrow_array__()), name, is_listed)
    try:
        if dtype.name == "category" and dtype.ordered:
            codes, labels = series.array.codes.astype(np.intp), dtype.categories
        else:  # which keeps the order of Arrow's dictionaries
            codes, labels = (series if dtype.name == "object" else series.array).factorize()
    except (TypeError, NotImplementedError) as error:
        raise TypeError(f"{name} must hold one value in each row: {error}") from None
    is_category = dtype.name.startswith(("category", "dictionary"))
    is_ordered = is_category and getattr(dtype, "pyarrow_dtype", dtype).ordered
    column = Labelled(codes, labels.tolist(), is_category, bool(is_ordered))
    return _interpreted(column, name, is_listed or is_category)


def _read_series(series: Any, name: str, is_listed: bool) -> RawColumn:
    import narwhals

    dtype = series.dtype
    if dtype.is_numeric() and not is_listed:
        return series.cast(narwhals.Float64).to_numpy()
    if dtype in (narwhals.Date, narwhals.Datetime, narwhals.Duration):
        return _read_vector(series.to_numpy(), name, is_listed)
    if dtype.is_nested():
        raise ValueError(f"{name} has the type {dtype}: it must hold one value in each row")
    order = _declared_order(series)
    labels = [label for label in order or series.unique().to_list() if not is_missing(label)]
    if not labels:
        return np.full(len(series), np.nan)
    places = list(range(len(labels)))
    codes = series.replace_strict(labels, places, default=-1, return_dtype=narwhals.Int64)
    is_category = dtype in (narwhals.Categorical, narwhals.Enum)
    return _interpreted(Labelled(codes.to_numpy(), labels, is_category, bool(order)), name, True)


def _declared_order(series: Any) -> list[Any]:
    """The labels of a polars Enum or of an ordered Arrow dictionary, and otherwise none."""
    import narwhals

    if series.dtype == narwhals.Enum:
        return list(series.dtype.categories)
    if not getattr(getattr(native := series.to_native(), "type", None), "ordered", False):
        return []
    return list(dict.fromkeys(own for part in native.chunks for own in part.dictionary.to_pylist()))


def _read_array(X: Data, listed: Collection[int]) -> RawTable:
    if X is None or hasattr(type(X), "tocsr") or np.ma.is_masked(X):
        return _as_matrix(X)  # which says why not
    array = _as_array(X)
    if array.ndim == 1 and _has_labels_or_times(array):
        return _as_matrix(np.zeros(array.shape))  # its shape is the fault, and not its text
    if array.ndim != 2 or not array.size or not (listed or _has_labels_or_times(array)):
        return _as_matrix(X if array.dtype.kind == "O" else array)
    return [
        _read_vector(own, f"column {index}", index in listed) for index, own in enumerate(array.T)
    ]


def _as_array(values: Data) -> Any:
    """NumPy would turn the numbers in a list that also has text into text."""
    if not isinstance(values, list | tuple):
        return np.asarray(values)
    try:
        array = np.asarray(values)
    except ValueError:
        return np.asarray(values, object)
    return np.asarray(values, object) if array.dtype.kind == "U" else array


def _has_labels_or_times(array: Any) -> bool:
    if array.dtype.kind != "O":
        return array.dtype.kind in "UTmM"
    # Nor is pandas's NA a number.
    return any(
        issubclass(kind, (str, *TIME_TYPES)) or kind.__name__ == "NAType"
        for kind in set(map(type, array.flat))
    )


def _read_vector(vector: Any, name: str, is_listed: bool) -> RawColumn:
    kind = vector.dtype.kind
    if vector.ndim != 1:
        raise ValueError(f"{name} must have one value in each row, but has shape {vector.shape}")
    if kind in "mM" and not is_listed:
        return Timed(days_of(vector), "date" if kind == "M" else "duration")
    if not (is_listed or _has_labels_or_times(vector)):
        return as_floats(vector, name)
    if kind == "b":
        return Labelled(vector.astype(np.intp), [False, True])
    if kind in "fiu":
        labels = np.unique(vector)
        codes = np.where(vector == vector, np.searchsorted(labels, vector), -1)
        return Labelled(codes, labels[labels == labels].tolist())
    if kind in "mM":
        vector = vector.astype(f"{kind}8[us]")  # so that each unit gives the same labels
    places: dict[Any, int] = {}
    found = [
        -1 if is_missing(own) else places.setdefault(own, len(places)) for own in vector.tolist()
    ]
    return _interpreted(Labelled(np.array(found, np.intp), list(places)), name, is_listed)


def is_missing(value: Any) -> bool:
    """Whether it is None, NaN, or pandas's NA, whose comparisons are not booleans."""
    same = value == value
    return value is None or not (isinstance(same, bool | np.bool_) and same)


def _interpreted(column: Labelled, name: str, is_declared: bool) -> RawColumn:
    """Objects that are all numbers, or all times, are those."""
    labels = [own.item() if isinstance(own, np.number | np.bool_) else own for own in column.labels]
    kinds = set(map(type, labels))
    if not is_declared and bool not in kinds:
        if all(issubclass(kind, numbers.Number) for kind in kinds):
            return column.mapped(list(map(float, labels)))
        if all(issubclass(kind, TIME_TYPES) for kind in kinds):
            timed: Any = _read_vector(as_time_array(labels), name, False)
            return Timed(column.mapped(timed.days), timed.kind)
    if kinds <= set(PLAIN_LABELS):
        return column._replace(labels=labels)
    return column._replace(labels=list(map(plain_label, labels)))


def plain_label(label: Any) -> Any:
    """As a model file can hold it. Midnight is called by its date."""
    if type(label) in PLAIN_LABELS:
        return label
    return str(label) if isinstance(label, str) else str(label).removesuffix(" 00:00:00")


def _as_matrix(X: Data) -> Array:
    array = as_floats(X, "X")
    if array.ndim != 2:
        raise ValueError(
            f"X must have 2 dimensions, but has shape {array.shape}. Reshape your data "
            "with X.reshape(-1, 1) for one predictor, or X.reshape(1, -1) for one row. "
            "For a series, use X.to_frame()"
        )
    _require_rows(*array.shape)
    return array


def _require_rows(rows: int, columns: int) -> None:
    if not (rows and columns):
        raise ValueError(
            f"X is empty: it has {rows} sample(s) and {columns} feature(s) "
            f"(shape={rows, columns}) while a minimum of 1 is required."
        )


def shape_of(table: RawTable) -> tuple[int, int]:
    if isinstance(table, np.ndarray):
        return table.shape
    first = table[0]
    return len(first if isinstance(first, np.ndarray) else first[0]), len(table)


def columns_of(table: RawTable) -> list[RawColumn]:
    return list(table.T) if isinstance(table, np.ndarray) else table


def kind_of(column: RawColumn) -> str:
    """As messages call it."""
    if isinstance(column, np.ndarray):
        return "number"
    return column.kind if isinstance(column, Timed) else "label"
