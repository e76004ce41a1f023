"""The cubic B-splines in which curves are stored."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import BSpline
from scipy.linalg import cholesky

from splinefast._blas import product
from splinefast._inputs import Array

DEGREE = 3
# Knots are kept this share of the period apart, which bounds the condition of the penalty.
_KNOT_GAP = 1e-6
# A default basis is no larger, as each curve's smoothing and scores cost in proportion.
_MOST_FUNCTIONS = 100
# Gauss–Legendre quadrature that is exact for a product of two cubics.
_NODES, _NODE_WEIGHTS = np.polynomial.legendre.leggauss(DEGREE + 1)


def default_size(times: int) -> int:
    """Enough functions that the penalty, and not the basis, sets the smoothness."""
    return max(DEGREE + 1, min(times, round(4 + 2 * math.sqrt(times)), _MOST_FUNCTIONS))


@dataclass(frozen=True)
class CurveBasis:
    """B-splines with knots at quantiles of the times, which are mapped to [0, 1]."""

    period: float
    design: Array  # (times, size)
    penalty: Array  # ∫B′B′ᵀ over [0, 1]
    root: Array  # coefficients times this have the curves' L² inner product, in the times' units
    balance: float  # the smoothing parameter at which the data and the penalty weigh about the same

    @classmethod
    def of(cls, times: Array, size: int) -> CurveBasis:
        """Up to `size` of them."""
        period = float(times[-1] - times[0])
        unit = (times - times[0]) / period
        ranks = np.linspace(0, len(times) - 1, size - DEGREE + 1)
        breaks = np.interp(ranks, np.arange(len(times)), unit)
        apart = np.diff(np.floor(breaks / _KNOT_GAP), prepend=-1) > 0
        apart[1:-1] &= np.diff(breaks)[1:] > _KNOT_GAP
        breaks = breaks[apart]
        knots = np.concatenate([np.zeros(DEGREE), breaks, np.ones(DEGREE)])
        splines = BSpline.construct_fast(knots, np.eye(len(knots) - DEGREE - 1), DEGREE)

        halves = np.diff(breaks)[:, None] / 2
        nodes = (breaks[:-1, None] + halves * (_NODES + 1)).ravel()
        root_weights = np.sqrt(halves * _NODE_WEIGHTS).reshape(-1, 1)
        values, slopes = root_weights * splines(nodes), root_weights * splines(nodes, 1)

        design, penalty = splines(unit), product(slopes.T, slopes)
        root = cholesky(period * product(values.T, values), lower=True, check_finite=False)
        return cls(period, design, penalty, root, float(np.square(design).sum() / penalty.trace()))

    @property
    def size(self) -> int:
        return len(self.penalty)

    def bands(self) -> tuple[Array, Array]:
        """The products of each B-spline with itself and the next three, which are all it meets.

        They are given at each time, (times, size, 4), and as in the penalty, (size, 4).
        """
        pairs = np.zeros((len(self.design), self.size, DEGREE + 1))
        penalty = np.zeros((self.size, DEGREE + 1))
        for band in range(DEGREE + 1):
            end = self.size - band
            pairs[:, :end, band] = self.design[:, :end] * self.design[:, band:]
            penalty[:end, band] = self.penalty.diagonal(band)
        return pairs, penalty

    def evaluate(self, coefficients: Array) -> Array:
        """The values at the times of the splines whose coefficients are on the last axis."""
        values = product(coefficients.reshape(-1, self.size), self.design.T)
        return values.reshape(*coefficients.shape[:-1], len(self.design))
