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
    # Whether axes must be centred at `median`, as moments already are.
    is_centre_fixed: bool = False

    @property
    def bounds(self) -> Array:
        """The (predictors, 2) ends of the ranges."""
        return np.array([self.lower, self.upper]).T

    def inner_bounds(self) -> tuple[Array, Array]:
        """As columns. A truncated power that starts outside these is nothing but rounding error."""
        return (self.lower + self.rounding)[:, None], (self.upper - self.rounding)[:, None]


def profile_of(
    X: Array, probabilities: Array, threads: int = 0, spread_ties: bool = False
) -> Profile:
    """Quantiles interpolate linearly, as NumPy's do by default.

    With `spread_ties`, those that repeat another or an end give way to other values of the column.
    """
    wanted = np.concatenate([_MEDIAN, probabilities])
    values, distinct = _splinefast.describe_columns(X, wanted, threads)
    lower, upper, rounding, median = values.T[:4]
    quantiles = values[:, 4:]
    if spread_ties and len(probabilities):
        is_tied = (quantiles[:, 1:] == quantiles[:, :-1]).any(axis=1)
        for column in np.flatnonzero(is_tied & (distinct > 1)):
            quantiles[column] = _spread(X[:, column], quantiles[column], rounding[column])
    return Profile(lower, upper, rounding, median, distinct, quantiles)


def _spread(x: Array, quantiles: Array, rounding: float) -> Array:
    levels = np.unique(x)
    levels = levels[np.concatenate([[True], np.diff(levels) > rounding])]
    kept = np.unique(quantiles[quantiles > levels[0]])
    others = np.setdiff1d(levels[1:], kept, assume_unique=True)
    count = min(len(quantiles) - len(kept), len(others))
    added = others[(2 * np.arange(count) + 1) * len(others) // max(2 * count, 1)]
    padding = np.full(len(quantiles) - len(kept) - count, levels[0])
    return np.sort(np.concatenate([padding, kept, added]))
