"""What a first reading finds in each column, and the Coding that follows from it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from splinefast._inputs import Array, BoolArray
from splinefast.data.coding import Coding, Gap, Levels
from splinefast.data.columns import Columns
from splinefast.data.tables import Labelled, RawTable, Timed, columns_of, kind_of

# Levels with fewer rows than this share a code.
_FEWEST_ROWS = 5
# A column is an identifier if it has this many labels, and they are this share of its rows.
_IDENTIFIERS, _IDENTIFIED_SHARE = 8, 0.8
_NUMBER = re.compile(r"[\s$€£<>]*[-+−]?(\d[\d.,\s]*|[.,]\d+)([eE][-+]?\d+)?\s*%?\s*")
_DATE = re.compile(r"\s*\d{1,4}([-/.])\d{1,2}\1\d{1,4}([ T][\d:.+Z-]+)?\s*")


def tally(column: Labelled, used: slice | BoolArray) -> Counter[Any]:
    """The rows that have each label, with None for those that have none."""
    counts = np.bincount(column.codes[used] + 1, minlength=1 + len(column.labels)).tolist()
    total: Counter[Any] = Counter()
    for label, count in zip([None, *column.labels], counts, strict=True):
        if count:
            total[label] += count
    return total


def in_order(labels: Collection[Any]) -> list[Any]:
    """Numbers, then text, then None."""
    return sorted(
        labels, key=lambda own: (own is None, isinstance(own, str), 0 if own is None else own)
    )


@dataclass(frozen=True)
class Census:
    """Of the rows of positive weight. Those of several chunks add."""

    predictors: Columns
    rows: int
    kinds: list[str | None]  # None for a column that has no value
    sums: Array
    present: Array  # the rows that have a value
    counts: dict[int, Counter[Any]]
    # For each column whose type is a category, its labels in order, or none if it has no order.
    declared: dict[int, list[Any]]

    @classmethod
    def of(cls, table: RawTable, predictors: Columns, used: slice | BoolArray) -> Census:
        (sums, present), counts = np.zeros((2, predictors.count)), {}
        if isinstance(table, np.ndarray):
            table, used = table[used], slice(None)
            with np.errstate(over="ignore", invalid="ignore"):
                rows, whole = len(table), np.einsum("ij->j", table)
            if np.isfinite(whole).all():  # so there is no gap to count
                return cls(predictors, rows, ["number"] * len(whole), whole, present + rows, {}, {})
        kinds: list[str | None] = []
        declared = {}
        for index, column in enumerate(columns_of(table)):
            if isinstance(column, Labelled):
                if column.is_category:
                    declared[index] = column.labels if column.is_ordered else []
                counts[index] = own = tally(column, used)
                rows = own.total()
                present[index] = rows - own.pop(None, 0)
            else:
                values = (column.days if isinstance(column, Timed) else column)[used]
                rows = len(values)
                with np.errstate(over="ignore", invalid="ignore"):
                    sums[index], present[index] = values.sum(), rows
                    if not np.isfinite(sums[index]):
                        sums[index] = values[np.isfinite(values)].sum()
                        present[index] -= np.isnan(values).sum()
            kinds.append(kind_of(column) if present[index] else None)
        return cls(predictors, rows, kinds, sums, present, counts, declared)

    def __add__(self, other: Census) -> Census:
        for index, (own, theirs) in enumerate(zip(self.kinds, other.kinds, strict=True)):
            if own and theirs and own != theirs:
                label = self.predictors.label(index)
                raise ValueError(f"{label} holds {own}s in one chunk, and {theirs}s in another")
        empty: Counter[Any] = Counter()
        declared = self.declared | other.declared
        for index, order in self.declared.items():
            if order != declared[index]:  # chunks that disagree give no order
                declared[index] = []
        return Census(
            self.predictors,
            self.rows + other.rows,
            [own or theirs for own, theirs in zip(self.kinds, other.kinds, strict=True)],
            self.sums + other.sums,
            self.present + other.present,
            {
                index: self.counts.get(index, empty) + other.counts.get(index, empty)
                for index in self.counts | other.counts
            },
            declared,
        )

    def coding(self, listed: Collection[int], expands: bool, takes_gaps: bool) -> Coding:
        """Raises for a column of labels that may be something else, unless it is `listed`."""
        categories, gaps, times = [], [], []
        for index, kind in enumerate(self.kinds):
            present = self.present.item(index)
            missing = self.rows - int(present)
            # A column with no value may turn out to hold anything, which is then an unseen level.
            if kind == "label" or (kind is None and takes_gaps):
                if kind and index not in listed:
                    self._require_category(index)
                gap = Counter({None: missing * takes_gaps})
                counts = self.counts.get(index, Counter()) + gap
                categories.append(_levels(index, counts, self.declared.get(index, [])))
            elif missing and takes_gaps:
                gaps.append(Gap(index, self.sums.item(index) / present))
            if kind in ("date", "duration"):
                times.append((index, kind))
        return Coding(categories, gaps, times, expands, takes_gaps)

    def _require_category(self, index: int) -> None:
        for cause, remedy in _doubts(self.counts[index], index in self.declared):
            raise ValueError(
                f"{self.predictors.label(index)} {cause}: {remedy}, or list it in categorical if "
                "those are levels"
            )


def _levels(index: int, counts: Counter[Any], order: list[Any]) -> Levels:
    labels = [own for own in dict.fromkeys([*order, *in_order(counts)]) if own in counts]
    codes: dict[tuple[Any, ...], int] = {}
    fewest = _FEWEST_ROWS if len(labels) > 2 else 0
    # The rare labels share the empty key.
    keys = [(own,) if counts[own] >= fewest else () for own in labels]
    numbers = np.array([codes.setdefault(key, len(codes)) for key in keys], np.intp)
    shares = np.bincount(numbers, [counts[own] for own in labels]) / counts.total()
    return Levels(index, labels, numbers, shares, bool(order))


def _doubts(counts: Counter[Any], is_declared: bool) -> Iterator[tuple[str, str]]:
    """Each sign that a column's labels are not levels, with its remedy."""
    texts = [own for own in counts if isinstance(own, str)]
    if texts and not is_declared:
        dates = list(filter(_DATE.fullmatch, texts))
        numbers = list(filter(_NUMBER.fullmatch, texts))
        others = sum(type(own) in (int, float) for own in counts)
        # A date with dots also looks like a number.
        are_dates = bool(numbers) and set(numbers) <= set(dates)
        for kind, alike, count in [
            ("numbers", numbers, 0 if are_dates else len(numbers) + others),
            ("dates", dates, len(dates)),
        ]:
            if 2 * count > len(counts):
                odd = min(set(texts).difference(alike), default=texts[0])
                yield f"holds {kind} as text, with values such as {odd!r}", f"convert it to {kind}"
    if len(counts) >= max(_IDENTIFIERS, _IDENTIFIED_SHARE * counts.total()):
        yield f"looks like an identifier, with {len(counts):,} different labels", "drop it"
    spellings: dict[str, str] = {}
    for own in texts:
        if (first := spellings.setdefault(" ".join(own.casefold().split()), own)) != own:
            cause = f"has both {first!r} and {own!r}, which differ only in case or spaces"
            yield cause, "spell them alike"
