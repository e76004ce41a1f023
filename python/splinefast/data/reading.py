"""From the arguments of `fit` to a Schema and rows of numbers, for a table or for its chunks."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from splinefast import _splinefast
from splinefast._frames import column_names, dimensions, in_memory
from splinefast._inputs import (
    Array,
    Data,
    IntArray,
    as_choice,
    as_columns,
    as_floats,
    as_weights,
    require_finite,
    used_rows,
    warn_caller,
)
from splinefast._order import require_same_order
from splinefast._precision import coarse_rtol
from splinefast.data.census import Census, in_order, tally
from splinefast.data.coding import Coding
from splinefast.data.columns import Columns
from splinefast.data.schema import Grouping, Schema
from splinefast.data.source import Rows
from splinefast.data.tables import Labelled, RawTable, read_column, read_table, shape_of

_ARRAY_TYPES = frozenset([np.ndarray, type(None)])


class Arguments(NamedTuple):
    """Those of `fit`, or one chunk of them."""

    X: Data
    y: Data
    weights: Data = None
    groups: Data = None
    offset: Data = None

    def are_arrays(self) -> bool:
        """A quick test, which saves a small fit from looking for indexes and for Dask."""
        return _ARRAY_TYPES.issuperset(map(type, self))

    def gathered(self) -> Arguments:
        return self if self.are_arrays() else Arguments(*map(in_memory, self))


class Reading(NamedTuple):
    """What an estimator makes of a table. See `Coding`."""

    categorical: Any = "auto"
    expands: bool = True
    takes_gaps: bool = False
    has_classes: bool = False
    threads: int = 0
    has_responses: bool = True

    def listed(self, X: Data) -> set[int]:
        """The positions of the columns that the user called categorical."""
        if isinstance(self.categorical, str):
            as_choice(self.categorical, "categorical, if not a list,", ("auto",))
            return set()
        if self.categorical is None:
            return set()
        predictors = Columns.of(column_names(X), np.shape(X)[-1])
        return set(predictors.mask(self.categorical, "categorical").nonzero()[0].tolist())

    def plain_coding(self) -> Coding:
        return _PLAIN_CODINGS[self.expands, self.takes_gaps]


# Shared, so that each fit need not work out their cached properties again.
_PLAIN_CODINGS = {
    (expands, gaps): Coding(expands=expands, takes_gaps=gaps)
    for expands in (False, True)
    for gaps in (False, True)
}


class Contents(NamedTuple):
    """All that a Reader needs to know of the rows. Those of several chunks merge."""

    schema: Schema
    census: Census
    listed: set[int]
    classes: Counter[Any]
    groups: Counter[Any]

    def merged(self, other: Contents) -> Contents:
        require_same_columns(self.schema, other.schema)
        if bool(self.groups) != bool(other.groups):
            raise ValueError("every chunk must have groups, or none")
        sums = self.census + other.census, self.listed, self.classes + other.classes
        return Contents(self.schema, *sums, self.groups + other.groups)


def require_same_columns(first: Schema, second: Schema) -> None:
    if (first.predictors, first.responses) != (second.predictors, second.responses):
        raise ValueError("every chunk must have the same columns in X and in y")


class Batch:
    """Checked arguments, whose labels are not yet numbers."""

    def __init__(self, arguments: Arguments, reading: Reading, listed: set[int]) -> None:
        X, y, weights, groups, offset = self.arguments = arguments
        self.table: RawTable = read_table(X, listed)
        rows, count = shape_of(self.table)
        require_one_order(arguments)
        self.y: Array | Labelled
        if reading.has_classes:
            self.y, shape = _labels(_one_column(y), "y", rows), (rows,)
        elif not reading.has_responses:
            self.y, shape = np.empty((rows, 0)), (rows,)
        else:
            self.y = as_columns(y, "y", rows, reading.threads)
            shape = y.shape if hasattr(y, "shape") else np.asarray(y).shape
        self.weights = as_weights(weights, (rows,), name="sample_weight")
        self.groups = None if groups is None else _labels(groups, "groups", rows)
        self.offsets = as_offsets(offset, rows)
        self.listed, self.used = listed, used_rows(self.weights)
        self.schema = Schema.of(column_names(X), count, reading.plain_coding()).with_responses(
            column_names(y), shape[-1] if len(shape) > 1 else 1, len(shape) == 1
        )
        self.is_finite = isinstance(self.table, np.ndarray) and _splinefast.all_finite(
            self.table, reading.threads
        )

    @property
    def is_plain(self) -> bool:
        """Whether it needs no census."""
        return self.is_finite and self.groups is None and isinstance(self.y, np.ndarray)

    def contents(self) -> Contents:
        classes, groups = (
            tally(own, self.used) if isinstance(own, Labelled) else Counter()
            for own in (self.y, self.groups)
        )
        census = Census.of(self.table, self.schema.predictors, self.used)
        return Contents(self.schema, census, self.listed, classes, groups)


@dataclass(frozen=True)
class Reader:
    """Gives the rows of any batch of one table. Picklable, to be sent to workers."""

    reading: Reading
    schema: Schema
    groups: list[Any] | None = None

    @classmethod
    def of(cls, reading: Reading, contents: Contents) -> Reader:
        coding = contents.census.coding(contents.listed, reading.expands, reading.takes_gaps)
        schema, groups = replace(contents.schema, coding=coding), in_order(contents.groups)
        if reading.has_classes:
            schema = schema.with_classes(in_order(contents.classes))
        if groups:
            schema = replace(schema, grouping=Grouping(len(groups)))
        return cls(reading, schema, groups or None)

    def __call__(self, arguments: Arguments) -> Rows:
        batch = Batch(arguments, self.reading, set(self.schema.coding.levels))
        if self.schema.classes is None:
            require_same_columns(self.schema, batch.schema)
        return self.rows(batch)

    def rows(self, batch: Batch) -> Rows:
        """Those of positive weight."""
        coding, predictors, source = self.schema.coding, self.schema.predictors, batch.arguments.X
        X, Y, groups = coding.encode(batch.table, predictors), batch.y, None
        if not batch.is_finite:
            if not isinstance(batch.used, slice):
                # The census passed over these rows, so it does not know their levels and gaps.
                is_excused = [
                    coding.takes_gaps or own in coding.levels for own in range(X.shape[1])
                ]
                X = np.where(np.isnan(X) & ~batch.used[:, None] & is_excused, 0, X)
            require_finite(X, "X", source, self.reading.threads)
        if isinstance(Y, Labelled):
            Y = _numbered(Y, self._classes, batch, "y")[:, None].astype(float)
        if batch.groups is not None:
            groups = _numbered(batch.groups, self._groups, batch, "groups")
        floats = batch.table if isinstance(batch.table, np.ndarray) else None
        rtol = coarse_rtol(source, floats, predictors.count)
        if rtol is not None and coding.expands:
            rtol = rtol[coding.owners(predictors.count)]
        rows = Rows(
            coding.expanded(X, predictors),
            Y,
            batch.weights,
            self.reading.threads,
            rtol,
            groups,
            batch.offsets,
        )
        return rows if isinstance(batch.used, slice) else rows.part(batch.used)

    @cached_property
    def _classes(self) -> dict[Any, int]:
        return {label: code for code, label in enumerate(self.schema.classes.tolist())}

    @cached_property
    def _groups(self) -> dict[Any, int]:
        return {label: code for code, label in enumerate(self.groups or ())}


def read_rows(arguments: Arguments, reading: Reading) -> tuple[Schema, Rows]:
    """Dask's collections are gathered."""
    arguments = arguments.gathered()
    batch = Batch(arguments, reading, reading.listed(arguments.X))
    reader = (
        Reader(reading, batch.schema) if batch.is_plain else Reader.of(reading, batch.contents())
    )
    schema = reader.schema if batch.offsets is None else replace(reader.schema, has_offsets=True)
    return schema, reader.rows(batch)


def reread_rows(arguments: Arguments, reading: Reading, schema: Schema) -> Rows:
    """As a model with this schema read them."""
    batch = Batch(arguments, reading, set(schema.coding.levels))
    groups = None if batch.groups is None else in_order(tally(batch.groups, batch.used))
    return Reader(reading, schema, groups).rows(batch)


def as_offsets(offset: Data, rows: int) -> Array | None:
    if offset is None:
        return None
    values = as_floats(offset, "offset")
    if values.shape not in ((), (rows,)):
        raise ValueError(f"offset must have shape ({rows},), one per row, not {values.shape}")
    require_finite(values, "offset")
    return np.broadcast_to(values, rows)


def _one_column(y: Data) -> Data:
    if dimensions(y) == 1:
        return y
    from sklearn.exceptions import DataConversionWarning

    if (column := np.asarray(y)).shape[1:] != (1,):
        raise ValueError(f"y should be a 1d array of classes, but has shape {column.shape}")
    message = "A column-vector y was passed when a 1d array was expected: pass it as (rows,)"
    warn_caller(message, DataConversionWarning)
    return column[:, 0]


def _labels(values: Data, name: str, rows: int) -> Labelled:
    column = read_column(values, name, True)
    if not isinstance(column, Labelled):
        raise ValueError(f"{name} has no labels: every one is missing")
    if len(column.codes) != rows:
        raise ValueError(f"{name} has {len(column.codes)} rows, but X has {rows}")
    if column.codes.min() < 0:
        raise ValueError(
            f"{name} contains NaN, or a missing label, at index {column.codes.argmin()}"
        )
    return column


def _numbered(column: Labelled, known: dict[Any, int], batch: Batch, name: str) -> IntArray:
    codes = np.array([known.get(label, -1) for label in column.labels], np.intp)[column.codes]
    if codes[batch.used].min() < 0:
        raise ValueError(f"{name} has a label that was not there when it was first read")
    return codes


def require_one_order(arguments: Arguments) -> None:
    if not arguments.are_arrays():
        X, y, weights, groups, offset = arguments
        require_same_order(X=X, y=y, sample_weight=weights, groups=groups, offset=offset)
