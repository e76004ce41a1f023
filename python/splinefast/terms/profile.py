"""What grids and bases need to know about each predictor's values."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from splinefast import _splinefast
from splinefast._inputs import Array, BoolArray

# The columns of a profile's table, after the two ends of the range: see cpp/basis/profile.hpp.
_ROUNDING, _DISTINCT, _MEDIAN, _QUANTILES = range(2, 6)
# Values this many doubles apart are one value, about as in cpp/basis/profile.cpp.
_ROUNDING_STEPS = 16


@dataclass(frozen=True)
class Profile:
    """A row for each predictor."""

    table: Array
    # Whether axes must be centred at `median`, as moments already are.
    is_centre_fixed: bool = False
    rtol: Array | None = None  # see `coarse_rtol`

    @classmethod
    def about(cls, centres: Array, bounds: Array, distinct: Array | int) -> Profile:
        """From the ranges alone, for axes with these centres."""
        table = np.empty((len(bounds), _QUANTILES))
        table[:, :_ROUNDING], table[:, _DISTINCT], table[:, _MEDIAN] = bounds, distinct, centres
        table[:, _ROUNDING] = _ROUNDING_STEPS * np.spacing(np.abs(bounds).max(axis=1))
        return cls(table, is_centre_fixed=True)

    @property
    def bounds(self) -> Array:
        """The (predictors, 2) ends of the ranges."""
        return self.table[:, :_ROUNDING].copy()

    @property
    def rounding(self) -> Array:
        """Values this near are one value."""
        return self.table[:, _ROUNDING]

    @property
    def distinct(self) -> Array:
        """The number of values, counted only as far as any degree needs."""
        return self.table[:, _DISTINCT]

    @property
    def median(self) -> Array:
        return self.table[:, _MEDIAN]

    @property
    def quantiles(self) -> Array:
        return self.table[:, _QUANTILES:]

    def is_polynomial(self, degree: int) -> BoolArray:
        """Which predictors have so few values that the powers alone fit any function of them."""
        return self.distinct <= degree + 1

    def with_rtol(self, rtol: Array | None) -> Profile:
        return self if rtol is None else replace(self, rtol=rtol)

    def without(self, skipped: BoolArray) -> Profile:
        """In which some predictors look constant, and so get no terms."""
        table = self.table.copy()
        table[skipped, _DISTINCT] = 1
        return replace(self, table=table)

    def part(self, predictor: int, quantiles: slice) -> Profile:
        """Of one predictor, with some of the quantiles."""
        row = self.table[predictor]
        return Profile(np.concatenate([row[:_QUANTILES], row[_QUANTILES:][quantiles]])[None])

    def with_ranges_of(self, other: Profile) -> Profile:
        """These quantiles, and all else from the other."""
        return Profile(np.hstack([other.table[:, :_MEDIAN], self.table[:, _MEDIAN:]]))


def profile_of(
    X: Array,
    probabilities: Array,
    threads: int = 0,
    spread_ties: bool = False,
    skip_gaps: bool = False,
) -> Profile:
    """Quantiles interpolate linearly, as NumPy's do. See `Adjustments` in cpp/basis/profile.hpp."""
    return Profile(_splinefast.profile_columns(X, probabilities, skip_gaps, spread_ties, threads))
