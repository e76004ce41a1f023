"""Training data, as the searches and the models see it wherever it is held."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Protocol, TypeAlias, TypeVar

import numpy as np

from splinefast import _splinefast
from splinefast._inputs import (
    Array,
    Data,
    as_columns,
    as_floats,
    as_threads,
    as_weights,
    weighted_rows,
)
from splinefast._precision import coarse_rtol
from splinefast.data.root import Root
from splinefast.data.sample import Sample
from splinefast.terms.axes import Axes, Coordinates, mean_and_spread
from splinefast.terms.basis import Basis
from splinefast.terms.profile import Profile, profile_of
from splinefast.terms.taming import Compression, weight_cap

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
        """The tolerances that the predictors' dtypes call for. See `coarse_rtol`."""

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

    def tamed(self, compression: Compression) -> Source | None:
        """A stand-in without the extremes, or None if there are none, or no rows to read."""


def is_blank(X: Data, weights: Data) -> bool:
    """Whether a chunk has no row of positive weight."""
    return not len(X) or (weights is not None and not as_floats(weights, "weights").any())


class Rows:
    """A table in memory."""

    def __init__(
        self, X: Array, Y: Array, weights: Array | None, threads: int, rtol: Array | None = None
    ) -> None:
        self.rtol = rtol
        self.X, self.Y, self.weights, self.threads = X, Y, weights, threads
        self.shape = (*X.shape, Y.shape[1])
        # Scaled to a largest of 1, weights of any size leave room for the squares.
        self.weight_unit = 1.0 if weights is None else float(weights.max())
        self.unit_weights = None if weights is None else weights / self.weight_unit
        self._searched: Sample | None = None
        self._last_root: tuple[Basis, Root] | None = None

    @classmethod
    def read(cls, X: Data, y: Data, weights: Data, n_threads: int | None) -> Rows:
        """Check a kernel's arguments, and drop the rows of weight zero."""
        threads = as_threads(n_threads)
        predictors = as_columns(X, "X", threads=threads)
        responses = as_columns(y, "y", len(predictors), threads)
        weights = as_weights(weights, (len(predictors),))
        return cls(
            *weighted_rows(predictors, responses, weights), threads, coarse_rtol(X, predictors)
        )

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
        if self._last_root is None or self._last_root[0] is not basis:
            # The last search may have left cross-products that save reading the rows.
            sample = self._searched
            if sample is None or sample.axes is not axes:
                sample = self.sample_in(axes, self.responses)
            self._last_root = basis, sample.root(basis)
        return self._last_root[1]

    def mapped(self, function: RowMap) -> Rows:
        return Rows(*function(self.X, self.Y), self.weights, self.threads)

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
        weights = None if self.weights is None else self.weights.copy()
        return Rows(np.array(self.X), np.array(self.Y), weights, self.threads, self.rtol)

    def of_response(self, response: int, inputs: Array) -> Rows:
        return Rows(inputs, self.Y[:, response : response + 1], self.weights, self.threads)

    def capped(self, cap: float | None) -> Rows:
        """With no weight above the cap."""
        if cap is None or self.weights is None:
            return self
        return Rows(self.X, self.Y, np.minimum(self.weights, cap), self.threads, self.rtol)
