"""A table that is read a chunk at a time, in memory that does not grow with the rows.

docs/scale.md lists the readings. The first keeps a sample of the rows, and if that is all of them,
the readings after the moments are made on it.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from typing import Any, TypeAlias

import numpy as np

from splinefast._inputs import Array, Data
from splinefast._precision import DEFAULT_RTOL
from splinefast.data.moments import Moments
from splinefast.data.root import Root
from splinefast.data.sample import Sample
from splinefast.data.source import Result, RowMap, Rows, is_blank
from splinefast.data.survey import Survey
from splinefast.terms.axes import Axes, Coordinates
from splinefast.terms.basis import Basis
from splinefast.terms.profile import Profile, profile_of
from splinefast.terms.taming import Compression, weight_cap

# Takes describe(index, X, y, weights) and merge(first, second), and returns the total.
Reduction: TypeAlias = Callable[[Callable[..., Any], Callable[[Any, Any], Any]], Any]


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
            source = Rows.read(X, y, weights, self.n_threads)
        except ValueError as error:
            raise ValueError(f"chunk {index}: {error}") from None
        return len(source.X), self.describe(
            reduce(Rows.mapped, self.maps, source).capped(self.cap), index
        )


def _merge_present(merge: Callable[[Any, Any], Any], first: Any, second: Any) -> Any:
    """Each is None, or a count of rows and their description."""
    if first is None or second is None:
        return first or second
    return first[0] + second[0], merge(first[1], second[1])


def _moments_of(axes: Axes, responses: Coordinates, bounds: Array, source: Rows, _: int) -> Moments:
    return Moments.measure(source, axes, responses, bounds)


def _root_of(axes: Axes, responses: Coordinates, basis: Basis, source: Rows, _: int) -> Root:
    return source.sample_in(axes, responses).root(basis)


class Chunks:
    """A table whose rows are visited by a reduction."""

    def __init__(self, reduction: Reduction, threads: int, maps: tuple[RowMap, ...] = ()) -> None:
        self._reduction, self.threads, self._maps = reduction, threads, maps
        self._cap: float | None = None
        self._moments: Moments | None = None
        self._searched: Sample | None = None
        self._rows: int | None = None
        self._last_root: tuple[Basis, Root] | None = None

    def total(
        self, describe: Callable[[Rows, int], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        task = _Task(describe, self._maps, self._cap, self.threads or None)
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
        return self.total(Survey.of, operator.add)

    @property
    def shape(self) -> tuple[int, int, int]:
        return self._survey.rows, self._survey.extremes.shape[1], len(self._survey.means)

    @property
    def responses(self) -> Coordinates:
        return Coordinates.standard(self._survey.means, self._survey.spreads)

    @property
    def rtol(self) -> Array | None:
        return self._survey.rtol

    @cached_property
    def in_memory(self) -> Rows | None:
        survey = self._survey
        if survey.responses is None:
            return None
        rows = Rows(
            survey.sampled, survey.responses, survey.sampled_weights, self.threads, self.rtol
        )
        rows.responses = self.responses
        return rows

    def profile(self, probabilities: Array, **adjustments: bool) -> Profile:
        survey = self._survey
        inner = profile_of(survey.sampled, probabilities, self.threads, **adjustments)
        if len(survey.sampled) == survey.rows:
            return inner.with_rtol(self.rtol)
        whole = profile_of(np.vstack([survey.sampled, survey.extremes]), np.empty(0), self.threads)
        return inner.with_ranges_of(whole).with_rtol(self.rtol)

    def sample(self, axes: Axes, mixing: Array | None = None) -> Sample:
        if self._moments is None or not self._moments.axes.includes(axes):
            self._moments = self._searched = None
            describe = partial(_moments_of, axes, self.responses, self._survey.extremes.T)
            self._moments = self.total(describe, operator.add)
        sample = self._moments.expressed_in(axes, self.responses).sample(mixing, self.threads)
        self._searched = sample if mixing is None else None
        return sample

    def root(self, axes: Axes, basis: Basis) -> Root:
        if self._last_root is None or self._last_root[0] is not basis:
            self._last_root = basis, self._root(axes, basis)
        return self._last_root[1]

    def _root(self, axes: Axes, basis: Basis) -> Root:
        if self._moments is not None and self._moments.axes.has_terms(basis):
            sample = self._searched
            if sample is None or sample.axes is not axes:
                sample = self._moments.sample(None, self.threads)
            root = sample.root(basis)
            if root.tolerances[0] == DEFAULT_RTOL:
                return root
        if self.in_memory is not None:
            return self.in_memory.root(axes, basis)
        return self.total(partial(_root_of, axes, self.responses, basis), operator.add)

    def mapped(self, function: RowMap) -> Chunks:
        mapped = Chunks(self._reduction, self.threads, (*self._maps, function))
        mapped._rows = self._rows
        return mapped

    def tamed(self, compression: Compression) -> Chunks | None:
        survey = self._survey
        cap = weight_cap(survey.sampled_weights, survey.heaviest, survey.rows)
        if cap is None and not compression.parts:
            return None
        source = self.mapped(compression)
        source._cap, source._survey = cap, survey
        source.in_memory = self.in_memory and self.in_memory.tamed(compression)
        return source
