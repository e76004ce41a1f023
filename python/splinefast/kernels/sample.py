"""The coordinates that the kernels work in, and data held in them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from splinefast import _splinefast
from splinefast._inputs import Array, BoolArray, IntArray, Terms
from splinefast.kernels.least_squares import Factorization
from splinefast.kernels.profile import Profile

# Cross-products stand in for the rows up to this growth, where they cost about 8 digits of the
# coefficients and 4 of the fitted values. They are used only where the rows would be slow.
_GROWTH_LIMIT = 1e4


@dataclass(frozen=True)
class Coordinates:
    """(value − centre) × scale, for each of some columns."""

    centres: Array
    scales: Array

    @classmethod
    def standard(cls, means: Array, spreads: Array) -> Coordinates:
        """Those with mean 0 and variance 1. A spread at rounding level is left there."""
        return cls(means, _splinefast.standard_scales(means, spreads))

    def mixed(self, mixing: Array) -> Coordinates:
        """For the values × scales @ mixing, left uncentred so that their rounding shows."""
        return Coordinates((self.centres * self.scales) @ mixing, np.ones(mixing.shape[1]))


def mean_and_spread(Y: Array, weights: Array | None) -> tuple[Array, Array]:
    """Each column's weighted mean, and root mean square about it. Exact for a constant."""
    return _splinefast.spreads(Y, None if weights is None else weights / weights.max())


@dataclass(frozen=True)
class Axes:
    """The columns that each predictor offers: some powers, and a truncated power at each point."""

    coordinates: Coordinates
    powers: IntArray
    points: Array  # (predictors, places), increasing along each row but for NaNs
    degree: int

    @classmethod
    def of(
        cls, profile: Profile, points: Array, degree: int, linear: BoolArray | None = None
    ) -> Axes:
        """Centre and scale the predictors, and leave out powers that could only repeat others."""
        centres, scales, powers = _splinefast.place_axes(profile.table, points, degree, linear)
        if profile.is_centre_fixed:
            centres = profile.median.copy()
        return cls(Coordinates(centres, scales), powers, points, degree)

    @property
    def sizes(self) -> IntArray:
        """The number of points for each predictor."""
        return self.points.shape[1] - np.isnan(self.points).sum(axis=1)

    def has_columns_of(self, other: Axes) -> bool:
        """Whether the two differ only in their coordinates."""
        return (
            self.degree == other.degree
            and np.array_equal(self.powers, other.powers)
            and np.array_equal(self.points, other.points, equal_nan=True)
        )

    def dictionary(self, responses: Coordinates) -> _splinefast.Dictionary:
        """The extension's form, in which the responses are the last axes."""
        own = self.coordinates.centres, self.coordinates.scales, self.powers, self.points
        return _splinefast.Dictionary(*own, self.degree, responses.centres, responses.scales)

    def terms(self) -> Terms:
        """The intercept and every column."""
        return self.dictionary(Coordinates(np.zeros(1), np.ones(1))).terms()


@dataclass(frozen=True)
class Reduced:
    """A few rows with the same weighted inner products as some terms and the responses.

    Any least-squares problem on those columns has the same solution here. The responses are in
    their coordinates.
    """

    design: Array  # (few, terms)
    responses: Array  # (few, responses)
    tolerances: Array  # the `rtol` of each term; the first, the intercept's, is the least

    def factor(self, columns: IntArray | slice = slice(None)) -> tuple[Factorization, Array]:
        """Some terms at unit length, so that units do not choose among fits, and their lengths."""
        design, lengths = self._unit_columns(columns)
        return Factorization(design, rtol=self.tolerances[columns], copy=False), lengths

    def solve(self, columns: IntArray | slice, sides: Array) -> tuple[Array, Array, int]:
        """The coefficients of some terms for each side, the RSS and the rank, as `factor` gives."""
        design, lengths = self._unit_columns(columns)
        scales = (self.tolerances[columns] / self.tolerances[0]) ** 2
        solver = _splinefast.Solver(design, None, self.tolerances[0], False, scales, 0)
        x, rss, _, rank, *_ = solver.solve(sides, 0)
        return x / lengths[:, None], rss, int(rank)

    def _unit_columns(self, columns: IntArray | slice) -> tuple[Array, Array]:
        design = self.design[:, columns]
        lengths = np.sqrt(np.vecdot(design.T, design.T))
        lengths[lengths == 0] = 1
        return design / lengths, lengths


@dataclass(frozen=True)
class Sample:
    """Rows, or their cross-products, ready for the kernels."""

    native: _splinefast.Sample
    axes: Axes
    responses: Coordinates
    rows: int
    # The kernels see the weights divided by this.
    weight_unit: float

    def mean_rss(self, total: Array) -> Array:
        """The kernels' RSS in one response's units, or the mean for several on their scales."""
        scales = self.responses.scales
        if len(scales) == 1:
            return total / scales[0] * self.weight_unit / scales[0]
        return total * (self.weight_unit / len(scales))

    def reduced(self, terms: Terms) -> Reduced:
        """The root of these terms and the responses, with the caller's weights."""
        root, rounding_scales, tolerance = self.native.root(terms, _GROWTH_LIMIT)
        root *= self.weight_unit**0.5
        count = len(terms)
        return Reduced(root[:, :count], root[:, count:], tolerance * np.sqrt(rounding_scales))
