"""A table that is read a chunk at a time, in memory that does not grow with the rows.

docs/scale.md lists the readings. The first keeps a sample of the rows, and if that is all of them,
the readings after the moments are made on it.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from itertools import starmap
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from splinefast._inputs import Array
from splinefast._precision import DEFAULT_RTOL
from splinefast.data.moments import Moments
from splinefast.data.reading import Arguments, Batch, Contents, Reader, Reading
from splinefast.data.root import LastRoot, Root
from splinefast.data.sample import Sample
from splinefast.data.schema import Schema
from splinefast.data.source import Result, RowMap, Rows, is_blank
from splinefast.data.survey import Survey
from splinefast.terms.axes import Axes, Coordinates
from splinefast.terms.basis import Basis
from splinefast.terms.profile import Profile, profile_of
from splinefast.terms.taming import Compression, weight_cap

# Takes describe(index, arguments) and merge(first, second), and returns the total.
Reduction: TypeAlias = Callable[[Callable[..., Any], Callable[[Any, Any], Any]], Any]
_Step: TypeAlias = Callable[[Any], Rows]


def in_turn(chunks: Any) -> Reduction:
    """Reduces a collection of chunks, or those that a function returns, one after another."""
    if isinstance(chunks, Iterator) or not (callable(chunks) or isinstance(chunks, Iterable)):
        raise TypeError(
            "chunks are read more than once, so pass a list, or a function that returns them. "
            "A spline can also be fitted in one reading, from Moments"
        )

    def each() -> Iterator[Arguments]:
        for chunk in chunks() if callable(chunks) else chunks:
            if not isinstance(chunk, tuple | list) or not 2 <= len(chunk) <= len(Arguments._fields):
                raise ValueError(
                    "each chunk must be a tuple (X, y), which weights, groups and an offset may "
                    "follow"
                )
            yield Arguments(*chunk)

    return lambda describe, merge: reduce(merge, starmap(describe, enumerate(each())), None)


@dataclass(frozen=True)
class _Task:
    """Reads a chunk, and describes it after some steps. Picklable, to be sent to workers."""

    describe: Callable[[Any, int], Any]
    steps: tuple[Callable[[Any], Any], ...]

    def __call__(self, index: int, chunk: Arguments) -> Any:
        if is_blank(chunk.X, chunk.weights):
            return None
        try:
            rows = reduce(lambda own, step: step(own), self.steps, chunk)
        except ValueError as error:
            raise ValueError(f"chunk {index}: {error}") from None
        return len(rows.X) if isinstance(rows, Rows) else 0, self.describe(rows, index)


def _reduced(
    reduction: Reduction, task: _Task, merge: Callable[[Any, Any], Any]
) -> tuple[int, Any]:
    total = reduction(task, partial(_merge_present, merge))
    if total is None:
        raise ValueError("the chunks are empty: they have no row of positive weight")
    return total


def _batch_of(reading: Reading, chunk: Arguments) -> Batch:
    return Batch(chunk, reading, reading.listed(chunk.X))


class _First(NamedTuple):
    """A first reading. If no chunk needed the census, it has made the survey too."""

    contents: Contents
    survey: Survey | None
    has_offsets: bool

    @classmethod
    def of(cls, reading: Reading, batch: Batch, index: int) -> _First:
        rows = Reader(reading, batch.schema).rows(batch) if batch.is_plain else None
        return cls(
            batch.contents(),
            None if rows is None else Survey.of(rows, index),
            batch.offsets is not None,
        )

    def merged(self, other: _First) -> _First:
        contents = self.contents.merged(other.contents)
        survey = self.survey and other.survey and self.survey + other.survey
        return _First(contents, survey, self.has_offsets or other.has_offsets)


def read_chunks(reduction: Reduction, reading: Reading) -> tuple[Schema, Chunks]:
    task = _Task(partial(_First.of, reading), (partial(_batch_of, reading),))
    first: _First = _reduced(reduction, task, _First.merged)[1]
    reader = Reader.of(reading, first.contents)
    source = Chunks(reduction, reading.threads, (reader,), first.contents.census.rows)
    if first.survey is not None:
        source._survey = first.survey
    return replace(reader.schema, has_offsets=first.has_offsets), source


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

    def __init__(
        self, reduction: Reduction, threads: int, steps: tuple[_Step, ...], rows: int
    ) -> None:
        self._reduction, self.threads, self._steps, self._rows = reduction, threads, steps, rows
        self._moments: Moments | None = None
        self._searched: Sample | None = None
        self._last_root = LastRoot()

    def total(
        self, describe: Callable[[Rows, int], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        rows, total = _reduced(self._reduction, _Task(describe, self._steps), merge)
        if rows != self._rows:
            raise ValueError(
                f"the chunks changed between readings, from {self._rows} rows to {rows}: "
                "they must be the same each time"
            )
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
        return self._last_root.of(basis, partial(self._root, axes, basis))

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
        return self.reworked(partial(Rows.mapped, function=function))

    def reworked(self, function: Callable[[Rows], Rows]) -> Chunks:
        return Chunks(self._reduction, self.threads, (*self._steps, function), self._rows)

    def tamed(self, compression: Compression) -> Chunks | None:
        survey = self._survey
        cap = weight_cap(survey.sampled_weights, survey.heaviest, survey.rows)
        if cap is None and not compression.parts:
            return None
        source = self.mapped(compression).reworked(partial(Rows.capped, cap=cap))
        source._survey = survey
        source.in_memory = self.in_memory and self.in_memory.tamed(compression)
        return source
