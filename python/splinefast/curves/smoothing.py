"""Smoothing the curves of one variable toward their pooled mean μ.

A curve x minimises Σ(y − x(t))² + λ∫(x′ − μ′)², summed over its observed times. Across a gap it
therefore runs parallel to the mean, apart from a straight line that joins the two ends.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_solve_banded, cholesky_banded, eigh

from splinefast._blas import product
from splinefast._inputs import Array, BoolArray
from splinefast.curves.basis import DEGREE, CurveBasis
from splinefast.fitting.objective import Criterion

# In units of the basis's balance: the least λ that GCV tries, and those that stand in for 0 and for
# infinity, past which the data or the penalty would be lost to rounding.
_LEAST_TRIED = 1e-4
_LEAST, _MOST = 1e-10, 1e10
# A step in log λ that balances truncation against rounding in a difference quotient.
_STEP = 1e-4
# GCV is flat when there are only two times. The least smoothing wins such a tie.
_CRITERION = Criterion(tie=1e-6, perfect=1e-12)
# The share of the degrees of freedom under which what a fit leaves of them is rounding.
_LEAST_SPARE = 1e-6


@dataclass(frozen=True)
class SharedTimes:
    """Smoothing at any λ, from one eigendecomposition, of curves with the same weights."""

    # The eigenvectors, and the diagonals that they make of the two quadratic forms.
    axes: Array
    data: Array
    penalty: Array

    @classmethod
    def of(cls, basis: CurveBasis, weights: Array) -> SharedTimes:
        gram = product(basis.design.T * weights, basis.design)
        total = gram + basis.balance * basis.penalty
        data, axes = eigh(gram, total, check_finite=False)
        return cls(axes, data, (1 - data) / basis.balance)

    def solve(self, moments: Array, smoothing: float) -> Array:
        """Coefficients from the rows Bᵀy of `moments`."""
        gain = self.axes / (self.data + smoothing * self.penalty)
        return product(product(moments, self.axes), gain.T)

    def assess(self, moments: Array, candidates: Array) -> tuple[Array, Array]:
        """For each λ, the sum of squares explained and the degrees of freedom, over all curves."""
        energy = (product(product(moments.T, moments), self.axes) * self.axes).sum(axis=0)
        gain = 1 / (self.data + candidates[:, None] * self.penalty)
        kept = gain * self.data
        return (energy * gain * (2 - kept)).sum(axis=1), len(moments) * kept.sum(axis=1)


class OwnTimes:
    """The same for curves with different gaps, as one banded system with a block per curve."""

    def __init__(self, basis: CurveBasis, observed: BoolArray) -> None:
        pairs, self._penalty_bands = basis.bands()
        weights = observed.astype(float)
        weights[~observed.any(axis=1), 0] = 1  # ties an empty curve to the mean
        self._bands = product(weights, pairs.reshape(len(pairs), -1))  # (curves, size × bands)
        self._penalty = basis.penalty

    def _factor(self, smoothing: float) -> Array:
        bands = (self._bands + smoothing * self._penalty_bands.ravel()).reshape(-1, DEGREE + 1)
        return cholesky_banded(bands.T, overwrite_ab=True, lower=True, check_finite=False)

    @staticmethod
    def _substitute(factor: Array, moments: Array) -> Array:
        solution = cho_solve_banded((factor, True), moments.ravel(), check_finite=False)
        return solution.reshape(moments.shape)

    def solve(self, moments: Array, smoothing: float) -> Array:
        return self._substitute(self._factor(smoothing), moments)

    def assess(self, moments: Array, candidates: Array) -> tuple[Array, Array]:
        explained, freedom = np.empty((2, len(candidates)))
        for index, smoothing in enumerate(candidates):
            factor = self._factor(smoothing)
            fit = self._substitute(factor, moments)
            explained[index] = (fit * (moments + smoothing * product(fit, self._penalty))).sum()
            # The trace of the hat matrix is the size less d log det / d log λ: no inverse needed.
            growth = np.log(self._factor(smoothing * math.exp(_STEP))[0] / factor[0]).sum()
            freedom[index] = moments.size - 2 * growth / _STEP
        return explained, freedom


@dataclass(frozen=True)
class _Centred:
    """Curves less their own levels, which the penalty ignores and which would cost digits."""

    levels: Array  # (curves, 1)
    moments: Array  # (curves, size): BᵀWy
    squares: float  # ΣWy²
    count: int  # observations

    @classmethod
    def of(cls, basis: CurveBasis, values: Array, observed: BoolArray | None) -> _Centred:
        """`values` is overwritten. `observed` is None if every value is."""
        if observed is None:
            levels, count = values.mean(axis=1, keepdims=True), values.size
            values -= levels
        else:
            values[~observed] = 0
            counts = np.maximum(observed.sum(axis=1, keepdims=True), 1)
            levels, count = values.sum(axis=1, keepdims=True) / counts, int(counts.sum())
            values -= levels
            values *= observed
        squares = float(np.einsum("ij,ij->", values, values))
        return cls(levels, product(values, basis.design), squares, count)


def _by_gcv(basis: CurveBasis, system: SharedTimes | OwnTimes, curves: _Centred) -> float:
    """The λ of least GCV over all the curves: to the nearest decade, then to a quarter of one."""

    def best(exponents: Array) -> float:
        explained, freedom = system.assess(curves.moments, basis.balance * 10**exponents)
        # Under these floors the fit interpolates, and what is left is rounding.
        residual = np.maximum(curves.squares - explained, _CRITERION.perfect * curves.squares)
        spare = np.maximum(curves.count - freedom, _LEAST_SPARE * curves.count)
        return float(exponents[_CRITERION.best(residual / spare**2)])

    # At λ = 10 × times, under 1% of the slowest wave is left.
    most = math.log10(10 * len(basis.design) / basis.balance)
    decade = best(np.arange(math.log10(_LEAST_TRIED), most + 1))
    return basis.balance * 10 ** best(decade + np.linspace(-0.5, 0.5, 5))


def _observed(values: Array) -> BoolArray | None:
    missing = np.isnan(values)
    return ~missing if missing.any() else None


@dataclass(frozen=True)
class Smoother:
    """The smoothing of any one variable, with one λ for all its curves."""

    basis: CurveBasis
    complete: SharedTimes  # the system for curves without gaps

    @classmethod
    def of(cls, basis: CurveBasis) -> Smoother:
        return cls(basis, SharedTimes.of(basis, np.ones(len(basis.design))))

    def fit(self, values: Array, smoothing: float | None) -> tuple[Array, float, Array]:
        """The mean, λ, which GCV chooses if `smoothing` is None, and the `deviations`."""
        observed = _observed(values)
        mean = self._pooled_mean(values, observed, smoothing)
        system, curves = self._prepare(values - mean, observed)
        smoothing = self._choose(system, curves, smoothing)
        return mean, smoothing, system.solve(curves.moments, smoothing) + curves.levels

    def deviations(self, values: Array, mean: Array, smoothing: float) -> Array:
        """The spline coefficients of each smoothed curve less the mean."""
        system, curves = self._prepare(values - mean, _observed(values))
        return system.solve(curves.moments, smoothing) + curves.levels

    def choose(self, centred: Array, smoothing: float | None) -> float:
        """The λ for smoothing curves toward zero. They are overwritten."""
        return self._choose(*self._prepare(centred, _observed(centred)), smoothing)

    def _prepare(
        self, centred: Array, observed: BoolArray | None
    ) -> tuple[SharedTimes | OwnTimes, _Centred]:
        system = self.complete if observed is None else OwnTimes(self.basis, observed)
        return system, _Centred.of(self.basis, centred, observed)

    def _choose(
        self, system: SharedTimes | OwnTimes, curves: _Centred, smoothing: float | None
    ) -> float:
        if smoothing is None:
            return _by_gcv(self.basis, system, curves)
        return min(max(smoothing, _LEAST * self.basis.balance), _MOST * self.basis.balance)

    def _pooled_mean(
        self, values: Array, observed: BoolArray | None, smoothing: float | None
    ) -> Array:
        """The averages at each time, smoothed with weights in proportion to their counts."""
        basis = self.basis
        if observed is None:
            weights, system = np.ones(values.shape[1]), self.complete
            averages = values.mean(axis=0)
        else:
            counts = observed.sum(axis=0)
            weights = counts / counts.mean()
            system = SharedTimes.of(basis, weights)
            averages = np.where(observed, values, 0).sum(axis=0) / np.maximum(counts, 1)
        level = (weights * averages).mean()
        rest = (averages - level)[None]
        moments, squares = product(weights * rest, basis.design), (weights * rest**2).sum()
        curve = _Centred(level, moments, squares, int(np.count_nonzero(weights)))
        fit = system.solve(moments, self._choose(system, curve, smoothing))
        return level + basis.evaluate(fit[0])
