"""A table that is read a chunk at a time, in memory that does not grow with the rows.

It is read once for the ranges and a sample of rows, once for the moments, and once more if the
chosen model is too ill conditioned to be fitted from those.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from typing import Any, TypeAlias, TypeVar

import numpy as np

from splinefast._inputs import Array, Data, Terms, as_integer
from splinefast.kernels.axes import Axes, Coordinates
from splinefast.kernels.least_squares import DEFAULT_RTOL, Factorization
from splinefast.kernels.moments import Moments
from splinefast.kernels.profile import Profile, profile_of
from splinefast.kernels.reduced import Reduced
from splinefast.kernels.sample import Sample
from splinefast.kernels.survey import Survey
from splinefast.kernels.table import RowMap, Rows, is_blank
from splinefast.kernels.taming import Compression, weight_cap

Result = TypeVar("Result")
# Takes describe(index, X, y, weights) and merge(first, second), and returns the total.
Reduction: TypeAlias = Callable[[Callable[..., Any], Callable[[Any, Any], Any]], Any]

_CHUNK_VALUES = 1 << 23


def row_chunks(
    X: Data, y: Data, weights: Data = None, *, rows: int | None = None
) -> list[tuple[Any, ...]]:
    """Slices of arrays, such as memory maps, for `fit_chunks`: by default about 64 MB each."""
    for name, array in (("y", y), ("weights", weights)):
        if array is not None and len(array) != len(X):
            raise ValueError(f"{name} has {len(array)} rows, but X has {len(X)}")
    step = (
        max(1, _CHUNK_VALUES // max(np.shape(X)[-1], 8))
        if rows is None
        else as_integer(rows, "rows", 1)
    )
    arrays = (X, y) if weights is None else (X, y, weights)
    return [tuple(array[top : top + step] for array in arrays) for top in range(0, len(X), step)]


def each_chunk(source: Any) -> Iterator[tuple[Any, Any, Any]]:
    """(X, y, weights) from a collection of chunks, or from a function that returns an iterable."""
    if isinstance(source, Iterator) or not (callable(source) or isinstance(source, Iterable)):
        raise TypeError(
            "chunks are read more than once, so pass a list, or a function that returns them. "
            "A spline can also be fitted in one reading, from Moments"
        )
    for chunk in source() if callable(source) else source:
        if not isinstance(chunk, tuple | list) or len(chunk) not in (2, 3):
            raise ValueError("each chunk must be a tuple (X, y) or (X, y, weights)")
        yield chunk[0], chunk[1], chunk[2] if len(chunk) == 3 else None


def in_turn(chunks: Callable[[], Iterable[tuple[Any, Any, Any]]]) -> Reduction:
    """Reduces the chunks one after another."""
    return lambda describe, merge: reduce(
        merge, (describe(index, *chunk) for index, chunk in enumerate(chunks())), None
    )


@dataclass(frozen=True)
class _Task:
    """Checks a chunk and describes it. Picklable, to be sent to workers."""

    describe: Callable[[Rows, int], Any]
    maps: tuple[RowMap, ...]
    cap: float | None
    n_threads: int | None

    def __call__(self, index: int, X: Data, y: Data, weights: Data) -> Any:
        if is_blank(X, weights):
            return None
        try:
            table = Rows.read(X, y, weights, self.n_threads)
        except ValueError as error:
            raise ValueError(f"chunk {index}: {error}") from None
        return len(table.X), self.describe(
            reduce(Rows.mapped, self.maps, table).capped(self.cap), index
        )


def _merge_present(merge: Callable[[Any, Any], Any], first: Any, second: Any) -> Any:
    """Each is None, or a count of rows and their description."""
    if first is None or second is None:
        return first or second
    return first[0] + second[0], merge(first[1], second[1])


def _moments_of(axes: Axes, responses: Coordinates, bounds: Array, table: Rows, _: int) -> Moments:
    return Moments.measure(table, axes, responses, bounds)


def _root_of(axes: Axes, responses: Coordinates, terms: Terms, table: Rows, _: int) -> Reduced:
    return table.sample_in(axes, responses).reduced(terms)


def _stack_roots(first: Reduced, second: Reduced) -> Reduced:
    stacked = np.block([[part.design, part.responses] for part in (first, second)])
    root = Factorization(stacked, rtol=DEFAULT_RTOL / 10).root()
    count = len(first.tolerances)
    return Reduced(root[:, :count], root[:, count:], first.tolerances)


class Chunks:
    """A table whose rows are visited by a reduction."""

    def __init__(self, reduction: Reduction, threads: int, maps: tuple[RowMap, ...] = ()) -> None:
        self._reduction, self._threads, self._maps = reduction, threads, maps
        self._cap: float | None = None
        self._moments: Moments | None = None
        self._searched: Sample | None = None
        self._rows: int | None = None

    def _total(
        self, describe: Callable[[Rows, int], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        task = _Task(describe, self._maps, self._cap, self._threads or None)
        rows, total = self._reduction(task, partial(_merge_present, merge)) or (0, None)
        if self._rows not in (None, rows):
            raise ValueError(
                f"the chunks changed between readings, from {self._rows} rows to {rows}: "
                "they must be the same each time"
            )
        if total is None:
            raise ValueError("the chunks are empty: they have no row of positive weight")
        self._rows = rows
        return total

    @cached_property
    def _survey(self) -> Survey:
        return self._total(Survey.of, operator.add)

    @property
    def shape(self) -> tuple[int, int, int]:
        return self._survey.rows, self._survey.extremes.shape[1], len(self._survey.means)

    @property
    def responses(self) -> Coordinates:
        return Coordinates.standard(self._survey.means, self._survey.spreads)

    def profile(self, probabilities: Array, spread_ties: bool = False) -> Profile:
        survey = self._survey
        inner = profile_of(survey.sampled, probabilities, self._threads, spread_ties)
        if len(survey.sampled) == survey.rows:
            return inner
        whole = profile_of(np.vstack([survey.sampled, survey.extremes]), np.empty(0), self._threads)
        return inner.with_ranges_of(whole)

    def sample(self, axes: Axes, mixing: Array | None = None) -> Sample:
        if self._moments is None or not self._moments.has_axes(axes):
            self._moments = self._searched = None
            describe = partial(_moments_of, axes, self.responses, self._survey.extremes.T)
            self._moments = self._total(describe, operator.add)
        sample = self._moments.expressed_in(axes, self.responses).sample(mixing, self._threads)
        self._searched = sample if mixing is None else None
        return sample

    def reduced(self, axes: Axes, terms: Terms) -> Reduced:
        if self._moments is not None and self._moments.has_terms(terms):
            sample = self._searched
            if sample is None or sample.axes is not axes:
                sample = self._moments.sample(None, self._threads)
            reduced = sample.reduced(terms)
            if reduced.tolerances[0] == DEFAULT_RTOL:
                return reduced
        return self._total(partial(_root_of, axes, self.responses, terms), _stack_roots)

    def mapped(self, function: RowMap) -> Chunks:
        mapped = Chunks(self._reduction, self._threads, (*self._maps, function))
        mapped._rows = self._rows
        return mapped

    def tamed(self, compression: Compression) -> Chunks | None:
        survey = self._survey
        cap = weight_cap(survey.sampled_weights, survey.heaviest, survey.rows)
        if cap is None and not compression.parts:
            return None
        table = self.mapped(compression)
        table._cap, table._survey = cap, survey
        return table
