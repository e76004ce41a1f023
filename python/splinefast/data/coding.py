"""How the columns of a table become numbers."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from splinefast._inputs import Array, IntArray
from splinefast.data.columns import Columns
from splinefast.data.tables import (
    PLAIN_LABELS,
    Labelled,
    RawColumn,
    RawTable,
    Timed,
    columns_of,
    kind_of,
    shape_of,
)
from splinefast.storage.codec import optional

# Indicator columns may have this many values in all, which take 2 GB.
_MOST_INDICATED = 1 << 28


@dataclass(frozen=True)
class Levels:
    """A category. Its rare labels share a code, and None stands for a missing one."""

    index: int
    labels: list[Any]
    codes: IntArray
    shares: Array  # of the rows, for each code
    is_ordered: bool = optional(False)  # whether the labels are in an order that the user declared

    def check(self) -> bool:
        return (
            self.codes.shape == (len(set(self.labels)),) == (len(self.labels),)
            and all(own is None or type(own) in PLAIN_LABELS for own in self.labels)
            and self.shares.ndim == 1
            and set(self.codes.tolist()) == set(range(max(len(self.shares), 1)))
            and bool((self.shares > 0).all())
        )

    @property
    def is_line(self) -> bool:
        """With two codes, a line in the code is all that a category can be."""
        return len(self.shares) <= 2

    @cached_property
    def by_label(self) -> dict[Any, int]:
        return dict(zip(self.labels, self.codes.tolist(), strict=True))

    @cached_property
    def names(self) -> list[str]:
        """For each code."""
        each: list[list[str]] = [[] for _ in self.shares]
        for label, code in self.by_label.items():
            each[code].append("(missing)" if label is None else str(label))
        return [own[0] if len(own) == 1 else f"({len(own)} rare levels)" for own in each]

    def encode(self, column: Labelled) -> Array:
        """NaN for a label that is not known."""
        known = self.by_label
        return column.mapped(
            [known.get(own, np.nan) for own in column.labels], known.get(None, np.nan)
        )


class Gap(NamedTuple):
    """A predictor with missing values, and the value that stands in for them."""

    predictor: int
    fill: float


@dataclass(frozen=True)
class Coding:
    """The coded columns are the predictors, and then a flag for each of the `gaps`.

    If it `expands`, a category of over two levels becomes an indicator for each but the first, and
    the flags are columns like any other. Otherwise those are left to a model's lookups.
    """

    categories: list[Levels] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    times: list[tuple[int, str]] = field(default_factory=list)
    expands: bool = False
    takes_gaps: bool = False

    def check(self) -> bool:
        valid = {own.predictor for own in self.gaps if np.isfinite(own.fill)} - set(self.levels)
        return (
            len(self.kinds) == len(self.categories) + len(self.times)
            and all(kind in ("date", "duration") for _, kind in self.times)
            and len(self.gaps) == len(valid)
            and (self.takes_gaps or not self.gaps)
        )

    @cached_property
    def kinds(self) -> dict[int, str]:
        """Of the predictors that are not plain numbers."""
        return {own.index: "label" for own in self.categories} | dict(self.times)

    @cached_property
    def levels(self) -> dict[int, Levels]:
        return {own.index: own for own in self.categories}

    @cached_property
    def tabled(self) -> list[Levels]:
        """The categories that need more than a line."""
        return [own for own in self.categories if not own.is_line]

    @cached_property
    def is_plain(self) -> bool:
        return not (self.kinds or self.gaps)

    def indices(self) -> set[int]:
        """Of every predictor that it mentions."""
        return {*self.kinds, *(own.predictor for own in self.gaps)}

    def encode(self, table: RawTable, predictors: Columns) -> Array:
        """Before any expansion. NaN is left for a gap or a level that the fit did not see."""
        if isinstance(table, np.ndarray) and self.is_plain:
            return table
        rows, count = shape_of(table)
        values = np.empty((rows, count + len(self.gaps)), order="F")
        for index, column in enumerate(columns_of(table)):
            values[:, index] = self._numbers(index, column, predictors)
        for flag, (index, fill) in enumerate(self.gaps, count):
            values[:, flag] = is_missing = np.isnan(values[:, index])
            values[is_missing, index] = fill
        return values

    def _numbers(self, index: int, column: RawColumn, predictors: Columns) -> Array:
        kind, wanted = kind_of(column), self.kinds.get(index, "number")
        if isinstance(column, Labelled):
            if kind == wanted:
                return self.levels[index].encode(column)
            if wanted == "number" and not any(isinstance(own, str) for own in column.labels):
                return column.mapped(column.labels)
            is_blank = bool((column.codes < 0).all())
        else:
            values = column.days if isinstance(column, Timed) else column
            if kind == wanted:
                return values
            is_blank = bool(np.isnan(values).all())
        if is_blank:  # such a column has no type of its own
            missing = self.levels[index].by_label.get(None) if wanted == "label" else None
            return np.full(shape_of([column])[0], np.nan if missing is None else float(missing))
        raise ValueError(f"{predictors.label(index)} holds {kind}s, but the fit had {wanted}s")

    def owners(self, count: int) -> IntArray:
        """The predictor of each expanded column."""
        widths = np.ones(count, np.intp)
        for own in self.tabled:
            widths[own.index] = len(own.shares) - 1
        return np.append(
            np.arange(count).repeat(widths), [own.predictor for own in self.gaps]
        ).astype(np.intp)

    def expanded_names(self, predictors: Columns) -> list[str]:
        each = [[name] for name in predictors.labels]
        for own in self.tabled:
            each[own.index] = [f"{each[own.index][0]}[{level}]" for level in own.names[1:]]
        flags = [f"{predictors.labels[own.predictor]}[missing]" for own in self.gaps]
        return [name for names in each for name in names] + flags

    def expanded(self, values: Array, predictors: Columns) -> Array:
        """An unknown level has each indicator's mean."""
        if not (self.expands and self.tabled):
            return values
        owners = self.owners(predictors.count)
        if len(values) * len(owners) > _MOST_INDICATED:
            most = max(self.tabled, key=lambda own: len(own.shares))
            raise ValueError(
                f"{predictors.label(most.index)} has {len(most.shares):,} levels, whose indicators "
                f"would pass {_MOST_INDICATED:,} values: use SplineRegressor, which needs none"
            )
        sources = owners.copy()
        sources[len(owners) - len(self.gaps) :] = np.arange(predictors.count, values.shape[1])
        result = values[:, sources]
        for own in self.tabled:
            codes, places = values[:, [own.index]], np.flatnonzero(sources == own.index)
            is_level = codes == np.arange(1, len(own.shares))
            result[:, places] = np.where(np.isnan(codes), own.shares[1:], is_level)
        return result
