"""Training data, as the searches and the models see it wherever it is held."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any, Protocol, TypeAlias, TypeVar

import numpy as np

from splinefast import _splinefast
from splinefast._inputs import (
    Array,
    Data,
    IntArray,
    as_columns,
    as_floats,
    as_threads,
    as_weights,
    weighted_rows,
)
from splinefast._order import require_same_order
from splinefast._precision import coarse_rtol, coarser
from splinefast.data.root import LastRoot, Root
from splinefast.data.sample import Sample
from splinefast.terms.axes import Axes, Coordinates, mean_and_spread
from splinefast.terms.basis import Basis
from splinefast.terms.profile import Profile, profile_of
from splinefast.terms.taming import Compression, weight_cap

_GOLDEN_RATIO = (5**0.5 - 1) / 2
Result = TypeVar("Result")
# Gives new predictors and responses for some rows.
RowMap: TypeAlias = Callable[[Array, Array], tuple[Array, Array]]


class Source(Protocol):
    """Finite predictors and responses, with positive weights."""

    threads: int

    @property
    def shape(self) -> tuple[int, int, int]:
        """The numbers of rows, predictors and responses."""

    @property
    def responses(self) -> Coordinates:
        """The coordinates that standardise the responses."""

    @property
    def rtol(self) -> Array | None:
        """The tolerances that the dtypes call for, without any flags'. See `coarse_rtol`."""

    @property
    def in_memory(self) -> Rows | None:
        """The same rows, if they are all at hand."""

    def total(
        self, describe: Callable[[Rows, int], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        """One reading: describes each chunk, given its index, and merges the descriptions."""

    def profile(self, probabilities: Array, **adjustments: bool) -> Profile:
        """The predictors' ranges, and these quantiles. See `profile_of`."""

    def sample(self, axes: Axes, mixing: Array | None = None) -> Sample:
        """For a search on the standardised responses, or on those times `mixing`."""

    def root(self, axes: Axes, basis: Basis) -> Root:
        """The root of some terms, in the coordinates of these axes, and of all the responses."""

    def mapped(self, function: RowMap) -> Source:
        """The same rows and weights, with other columns."""

    def reworked(self, function: Callable[[Rows], Rows]) -> Source:
        """The same rows, with anything about them changed."""

    def tamed(self, compression: Compression) -> Source | None:
        """A stand-in without the extremes, or None if there are none, or no rows to read."""


def is_blank(X: Data, weights: Data) -> bool:
    """Whether a chunk has no row of positive weight."""
    return not len(X) or (weights is not None and not as_floats(weights, "weights").any())


class Rows:
    """A table in memory."""

    def __init__(
        self,
        X: Array,
        Y: Array,
        weights: Array | None,
        threads: int,
        rtol: Array | None = None,
        groups: IntArray | None = None,
        offsets: Array | None = None,
    ) -> None:
        self.rtol, self.groups, self.offsets = rtol, groups, offsets
        self.X, self.Y, self.weights, self.threads = X, Y, weights, threads
        self.shape = (*X.shape, Y.shape[1])
        # Scaled to a largest of 1, weights of any size leave room for the squares.
        self.weight_unit = 1.0 if weights is None else float(weights.max())
        self.unit_weights = None if weights is None else weights / self.weight_unit
        self._searched: Sample | None = None
        self._last_root = LastRoot()

    @classmethod
    def read(cls, X: Data, y: Data, weights: Data, n_threads: int | None) -> Rows:
        """Check a kernel's arguments, and drop the rows of weight zero."""
        require_same_order(X=X, y=y, weights=weights)
        threads = as_threads(n_threads)
        predictors = as_columns(X, "X", threads=threads)
        responses = as_columns(y, "y", len(predictors), threads)
        weights = as_weights(weights, (len(predictors),))
        rtol = coarse_rtol(X, predictors, predictors.shape[1])
        return cls(*weighted_rows(predictors, responses, weights), threads, rtol)

    @cached_property
    def responses(self) -> Coordinates:
        return Coordinates.standard(*mean_and_spread(self.Y, self.weights))

    @property
    def in_memory(self) -> Rows:
        return self

    def total(
        self, describe: Callable[[Rows, int], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        return describe(self, 0)

    def profile(self, probabilities: Array, **adjustments: bool) -> Profile:
        return profile_of(self.X, probabilities, self.threads, **adjustments).with_rtol(self.rtol)

    def sample(self, axes: Axes, mixing: Array | None = None) -> Sample:
        if mixing is None:
            self._searched = self.sample_in(axes, self.responses)
            return self._searched
        Y = np.einsum("ij,jk->ik", self.Y, self.responses.scales[:, None] * mixing)
        return Rows(self.X, Y, self.weights, self.threads).sample_in(
            axes, self.responses.mixed(mixing)
        )

    def sample_in(self, axes: Axes, responses: Coordinates) -> Sample:
        """With the responses in given coordinates."""
        dictionary = axes.dictionary(responses)
        native = _splinefast.Sample(dictionary, self.X, self.Y, self.unit_weights, self.threads)
        return Sample(native, axes, responses, len(self.X), self.weight_unit)

    def root(self, axes: Axes, basis: Basis) -> Root:
        def compute() -> Root:
            # The last search may have left cross-products that save reading the rows.
            if self._searched is not None and self._searched.axes is axes:
                return self._searched.root(basis)
            return self.sample_in(axes, self.responses).root(basis)

        return self._last_root.of(basis, compute)

    def mapped(self, function: RowMap) -> Rows:
        return self.changed(*function(self.X, self.Y))

    def reworked(self, function: Callable[[Rows], Rows]) -> Rows:
        return function(self)

    def changed(self, X: Array, Y: Array, rtol: Array | None = None) -> Rows:
        """`rtol` is that of new predictors. The same ones keep theirs."""
        rtol = self.rtol if X is self.X else rtol
        return Rows(X, Y, self.weights, self.threads, rtol, self.groups, self.offsets)

    def part(self, rows: Any) -> Rows:
        """Some of the rows: a slice, positions or a mask."""
        return self._each(lambda values: values[rows])

    def runs(self, size: int) -> Iterator[tuple[int, Rows]]:
        """The rows in turn, that many at a time, with the position of each run's first."""
        return ((top, self.part(slice(top, top + size))) for top in range(0, len(self.X), size))

    def weights_or_ones(self) -> Array:
        return np.ones(len(self.X)) if self.weights is None else self.weights

    def _each(self, function: Callable[[Any], Any]) -> Rows:
        arrays = self.X, self.Y, self.weights, self.groups, self.offsets
        X, Y, weights, groups, offsets = (None if own is None else function(own) for own in arrays)
        assert X is not None
        assert Y is not None
        return Rows(X, Y, weights, self.threads, self.rtol, groups, offsets)

    def __add__(self, other: Rows) -> Rows:
        """The rows of both, of which one may lack the weights or the offsets."""

        def joined(name: str, default: float) -> Any:
            parts = [getattr(own, name) for own in (self, other)]
            if parts[0] is None and parts[1] is None:
                return None
            pairs = zip(parts, (self, other), strict=True)
            return np.concatenate(
                [np.full(len(rows.X), default) if own is None else own for own, rows in pairs]
            )

        X, Y, weights = joined("X", 0), joined("Y", 0), joined("weights", 1.0)
        groups, offsets = joined("groups", 0), joined("offsets", 0.0)
        return Rows(X, Y, weights, self.threads, coarser(self.rtol, other.rtol), groups, offsets)

    def tamed(self, compression: Compression) -> Rows | None:
        cap = None
        if self.weights is not None:
            cap = weight_cap(self.weights, self.weight_unit, len(self.X))
        if cap is None and not compression.parts:
            return None
        source = self.mapped(compression).capped(cap)
        source.responses, source.rtol = self.responses, self.rtol
        return source

    def copied(self) -> Rows:
        """Safe from later changes to the caller's arrays."""
        # The search's memory is freed first, for the copy to use. New pages cost more than it does.
        self._searched = None
        return self._each(np.array)

    def of_response(self, response: int, inputs: Array) -> Rows:
        return self.changed(inputs, self.Y[:, response : response + 1])

    def capped(self, cap: float | None) -> Rows:
        """With no weight above the cap."""
        if cap is None or self.weights is None:
            return self
        weights = np.minimum(self.weights, cap)
        return Rows(self.X, self.Y, weights, self.threads, self.rtol, self.groups, self.offsets)


def _thinned(share: float, rows: Rows, _: int) -> Rows:
    if share >= 1:
        return rows
    # Multiples of the golden ratio spread evenly, and keep step with no period in the rows.
    return rows.part(np.flatnonzero(np.arange(len(rows.X)) * _GOLDEN_RATIO % 1 < share))


def gathered(source: Source, most: int) -> Rows:
    """In memory: all the rows if there are at most that many, and otherwise about that many."""
    return source.total(partial(_thinned, most / source.shape[0]), operator.add)
