"""What grids and bases need to know about each predictor's values."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from splinefast import _splinefast
from splinefast._inputs import Array, IntArray

_MEDIAN = np.array([0.5])


@dataclass(frozen=True)
class Profile:
    """One entry, or one row, for each predictor."""

    lower: Array
    upper: Array
    rounding: Array  # values this close are one value
    median: Array
    distinct: IntArray  # counted only as far as any degree needs
    quantiles: Array

    @property
    def bounds(self) -> Array:
        """The (predictors, 2) ends of the ranges."""
        return np.array([self.lower, self.upper]).T

    def inner_bounds(self) -> tuple[Array, Array]:
        """As columns. A truncated power that starts outside these is nothing but rounding error."""
        return (self.lower + self.rounding)[:, None], (self.upper - self.rounding)[:, None]


def profile_of(X: Array, probabilities: Array, threads: int = 0) -> Profile:
    """Quantiles interpolate linearly, as NumPy's do by default."""
    wanted = np.concatenate([_MEDIAN, probabilities])
    values, distinct = _splinefast.describe_columns(X, wanted, threads)
    return Profile(values[:, 0], values[:, 1], values[:, 2], values[:, 3], distinct, values[:, 4:])
