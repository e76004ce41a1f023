"""The cubic B-splines in which curves are stored."""

from __future__ import annotations

import math

import numpy as np
from scipy.interpolate import BSpline
from scipy.linalg import cholesky

from splinefast._inputs import Array
from splinefast.functional.blas import product

DEGREE = 3
# Knots are kept this share of the period apart, which bounds the condition of the penalty.
_KNOT_GAP = 1e-6
# Gauss–Legendre quadrature that is exact for a product of two cubics.
_NODES, _NODE_WEIGHTS = np.polynomial.legendre.leggauss(DEGREE + 1)


def default_size(times: int) -> int:
    """Enough functions that the penalty, and not the basis, sets the smoothness."""
    return max(DEGREE + 1, min(times, round(4 + 2 * math.sqrt(times)), 100))


class CurveBasis:
    """Up to `size` B-splines with knots at quantiles of the times, which are mapped to [0, 1]."""

    def __init__(self, times: Array, size: int) -> None:
        self.period = float(times[-1] - times[0])
        unit = (times - times[0]) / self.period
        ranks = np.linspace(0, len(times) - 1, size - DEGREE + 1)
        breaks = np.interp(ranks, np.arange(len(times)), unit)
        apart = np.diff(np.floor(breaks / _KNOT_GAP), prepend=-1) > 0
        apart[1:-1] &= np.diff(breaks)[1:] > _KNOT_GAP
        breaks = breaks[apart]
        knots = np.concatenate([np.zeros(DEGREE), breaks, np.ones(DEGREE)])
        self.size = len(knots) - DEGREE - 1
        splines = BSpline.construct_fast(knots, np.eye(self.size), DEGREE)

        halves = np.diff(breaks)[:, None] / 2
        nodes = (breaks[:-1, None] + halves * (_NODES + 1)).ravel()
        root_weights = np.sqrt(halves * _NODE_WEIGHTS).reshape(-1, 1)
        values, slopes = root_weights * splines(nodes), root_weights * splines(nodes, 1)

        self.design: Array = splines(unit)  # (times, size)
        self.penalty = product(slopes.T, slopes)  # ∫B′B′ᵀ over [0, 1]
        # Coefficients times this have the curves' L² inner product, in the units of the times.
        gram = self.period * product(values.T, values)
        self.root: Array = cholesky(gram, lower=True, check_finite=False)
        # The smoothing parameter at which the data and the penalty weigh about the same.
        self.balance = float(np.square(self.design).sum() / self.penalty.trace())

    def evaluate(self, coefficients: Array) -> Array:
        """The values at the times of the splines whose coefficients are on the last axis."""
        values = product(coefficients.reshape(-1, self.size), self.design.T)
        return values.reshape(*coefficients.shape[:-1], len(self.design))
