"""The coordinates that the kernels work in, and data held in them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from splinefast import _splinefast
from splinefast._inputs import Array, BoolArray, IntArray, Terms
from splinefast.kernels.least_squares import Factorization
from splinefast.kernels.profile import Profile

_EPSILON = np.finfo(float).eps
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
        sizes = np.abs(means)
        return cls(
            means, 1 / np.where(spreads > 4 * _EPSILON * sizes, spreads, sizes + (sizes == 0))
        )

    def mixed(self, mixing: Array) -> Coordinates:
        """For the values × scales @ mixing, left uncentred so that their rounding shows."""
        return Coordinates((self.centres * self.scales) @ mixing, np.ones(mixing.shape[1]))


def mean_and_spread(Y: Array, weights: Array | None) -> tuple[Array, Array]:
    """Each column's weighted mean, and root mean square about it. Exact for a constant."""
    shares = None if weights is None else weights / weights.max()
    total = len(Y) if shares is None else shares.sum()

    def average(values: Array) -> float:
        return (values if shares is None else values * shares).sum() / total

    means, spreads = np.empty((2, Y.shape[1]))
    for index, column in enumerate(Y.T):
        values = column - column[0]
        size = float(max(values.max(), -values.min())) or 1.0
        values /= size
        mean = average(values)
        values -= mean
        means[index] = column[0] + mean * size
        spreads[index] = size * average(np.square(values, out=values)) ** 0.5
    return means, spreads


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
        width = profile.upper - profile.lower
        is_wide = (profile.distinct > 1) & (width > 0)
        scales = 1 / np.where(is_wide, width, np.abs(profile.upper) + (profile.upper == 0))
        wanted = degree if linear is None else np.where(linear, 1, degree)
        powers = np.minimum(wanted, profile.distinct - 1)
        has_points = ~np.isnan(points).all(axis=1)
        return cls(
            Coordinates(_centres(profile, points, degree), scales),
            np.where(has_points, degree, powers),
            points,
            degree,
        )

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
        return _splinefast.Dictionary(
            np.concatenate([self.coordinates.centres, responses.centres]),
            np.concatenate([self.coordinates.scales, responses.scales]),
            np.concatenate([self.powers, np.ones(len(responses.centres), dtype=np.intp)]),
            self.points,
            self.degree,
        )

    def terms(self) -> Terms:
        """The intercept and every column."""
        return self.dictionary(Coordinates(np.zeros(1), np.ones(1))).terms()


def _centres(profile: Profile, points: Array, degree: int) -> Array:
    """Where each predictor's truncated powers turn from facing left to facing right."""
    if degree < 2 or profile.is_centre_fixed or not points.size:
        return profile.median
    # High powers that face a long tail are all but the same column, so face them away from it.
    is_inside = (points >= profile.lower[:, None]) & (points <= profile.upper[:, None])
    distances = np.where(
        is_inside, np.abs(points - (profile.lower / 2 + profile.upper / 2)[:, None]), np.inf
    )
    nearest = points[np.arange(len(points)), distances.argmin(axis=1)]
    # A knot faces right from the centre on, so step just past one that has the tail on its right.
    nearest = np.where(nearest > profile.median, np.nextafter(nearest, np.inf), nearest)
    return np.where(is_inside.any(axis=1), nearest, profile.median)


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
