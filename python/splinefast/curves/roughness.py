"""The neighbouring-time term: how much each curve jumps from one time to the next."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from splinefast._inputs import Array

# Logs that agree this closely differ by rounding alone, whatever the units.
_LEAST_SPREAD = 1e-8


def _mean_squares(curves: Array) -> Array:
    """(sites, variables), and NaN where no two adjacent times are both observed."""
    squares = np.square(np.diff(curves, axis=2))
    pairs = np.count_nonzero(~np.isnan(squares), axis=2)
    return np.nansum(squares, axis=2) / np.where(pairs, pairs, np.nan)


@dataclass(frozen=True)
class Roughness:
    """The log mean square of differences, standardised as in the training curves.

    A flat curve counts as the smoothest of the others, and one without a difference as average.
    """

    floor: Array
    mean: Array
    spread: Array

    @classmethod
    def of(cls, curves: Array) -> Roughness:
        squares = _mean_squares(curves)
        least = np.where(squares > 0, squares, np.inf).min(axis=0)
        floor = np.where(least < np.inf, least, 1)
        logs = np.ma.masked_invalid(np.log(np.maximum(squares, floor)))
        spread = logs.std(axis=0).filled(0)
        spread = np.where(spread > _LEAST_SPREAD, spread, np.inf)
        return cls(floor, logs.mean(axis=0).filled(0), spread)

    def __call__(self, curves: Array) -> Array:
        logs = np.log(np.maximum(_mean_squares(curves), self.floor))
        return np.nan_to_num((logs - self.mean) / self.spread)
