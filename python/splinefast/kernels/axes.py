"""The coordinates that the kernels work in."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from splinefast import _splinefast
from splinefast._inputs import Array, BoolArray, IntArray, Terms
from splinefast.kernels.profile import Profile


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
