"""Filling the gaps in one variable's curves from the components of all of them.

A curve is a mean, plus factors times independent standard normal scores, plus noise. The mean and
the factors are splines, fitted by EM to the observed values alone.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, eigh, solveh_banded

from splinefast._blas import product
from splinefast._inputs import Array
from splinefast.curves.basis import DEGREE, CurveBasis
from splinefast.curves.smoothing import Smoother

# Finer detail than these give is left to the smoothing of what they do not explain.
_MOST_FACTORS = 8
# With fewer data than these, factors follow the noise and fill gaps worse than the mean does.
_SITES_PER_FACTOR = 2
_VALUES_PER_UNKNOWN = 1.5
# The least λ, over the noise's share of the variance. On sparse curves GCV may choose to
# interpolate, which would leave the factors free to swing between the observations.
_STIFFNESS = 4
_MOST_STEPS = 50
# EM stops at a gain in log likelihood that is this small for each curve.
_LEAST_GAIN = 1e-2
# As a share of the curves' variance. It keeps the scores' equations well conditioned.
_LEAST_NOISE = 1e-8


@dataclass(frozen=True)
class GapFiller:
    """Gives each missing value its expectation, given the rest of its curve."""

    mean: Array  # (times,)
    factors: Array  # (factors, times), in units of the noise's deviation
    smoothing: float  # λ, for what the factors leave

    def check(self) -> bool:
        return self.factors.shape[1:] == self.mean.shape

    def __call__(self, smoother: Smoother, values: Array) -> Array:
        """(sites, times) curves without NaN. Observed values stay as they are."""
        if not (has_gaps := np.isnan(values).any(axis=1)).any():
            return values
        own, filled = values[has_gaps], values.copy()
        expected = _expected(self.mean, self.factors, own)
        expected += smoother.basis.evaluate(smoother.deviations(own, expected, self.smoothing))
        filled[has_gaps] = np.where(np.isnan(own), expected, own)
        return filled


def fit_filler(
    smoother: Smoother,
    values: Array,
    start: tuple[Array, float, Array],
    smoothing: float | None,
) -> GapFiller:
    """`start` is what `smoother.fit(values, smoothing)` gave."""
    (mean, penalty, deviations), basis = start, smoother.basis
    curves = _Observed.of(values - mean)
    factors = np.empty((0, len(mean)))
    unit = math.sqrt(curves.squares / curves.weights.sum())
    if unit and (count := _factor_count(curves, basis.size)):
        curves = _Observed(curves.values / unit, curves.weights)
        shift, factors = _fit_factors(basis, curves, deviations / unit, penalty, count)
        mean = mean + unit * shift
    rest = values - _expected(mean, factors, values)
    return GapFiller(mean, factors, smoother.choose(rest, smoothing))


@dataclass(frozen=True)
class _Observed:
    values: Array  # (sites, times), and 0 where missing
    weights: Array  # 1 where observed, and otherwise 0

    @classmethod
    def of(cls, values: Array) -> _Observed:
        missing = np.isnan(values)
        return cls(np.where(missing, 0, values), 1.0 - missing)

    @property
    def sites(self) -> int:
        """Those with any observation."""
        return int(self.weights.any(axis=1).sum())

    @property
    def squares(self) -> float:
        return float(np.einsum("ij,ij->", self.values, self.values))


def _factor_count(curves: _Observed, size: int) -> int:
    """As many as the data can bear. Each has a score for each site, and `size` coefficients."""
    by_values = curves.weights.sum() // (_VALUES_PER_UNKNOWN * (curves.sites + size))
    return min(_MOST_FACTORS, size, curves.sites // _SITES_PER_FACTOR, int(by_values))


def _precisions(factors: Array, weights: Array) -> Array:
    """(sites, factors, factors): those of the scores given each curve, at unit noise."""
    count = len(factors)
    pairs = (factors[:, None] * factors).reshape(count**2, -1)
    return product(weights, pairs.T).reshape(-1, count, count) + np.eye(count)


def _expected(mean: Array, factors: Array, values: Array) -> Array:
    if not len(factors):
        return np.tile(mean, (len(values), 1))
    curves = _Observed.of(values - mean)
    moments = product(curves.values, factors.T)[..., None]
    scores = np.linalg.solve(_precisions(factors, curves.weights), moments)
    return mean + product(np.asarray(scores[..., 0], float), factors)


def _fit_factors(
    basis: CurveBasis, curves: _Observed, deviations: Array, penalty: float, wanted: int
) -> tuple[Array, Array]:
    """The mean, and the factors over the noise's deviation. EM starts from the smoothed curves."""
    sites, count = curves.sites, curves.weights.sum()
    squares, mean = curves.squares, basis.evaluate(deviations.mean(axis=0))
    smooth = basis.evaluate(deviations)
    variance = max(np.square((curves.values - smooth) * curves.weights).sum() / count, _LEAST_NOISE)
    centred = deviations - deviations.mean(axis=0)
    orthonormal = product(centred, basis.root)
    axes = eigh(product(orthonormal.T, orthonormal), check_finite=False)[1][:, ::-1]
    scores = product(orthonormal, axes[:, :wanted])
    factors = basis.evaluate(product(scores.T, centred))
    factors /= np.maximum(np.linalg.norm(scores, axis=0), _LEAST_NOISE)[:, None] * math.sqrt(sites)

    before = -np.inf
    for _ in range(_MOST_STEPS):
        rest = curves.values - mean * curves.weights
        precisions = _precisions(factors / math.sqrt(variance), curves.weights)
        covariances, moments = np.linalg.inv(precisions), product(rest, factors.T) / variance
        scores = np.einsum("sab,sb->sa", covariances, moments)
        deviance = np.einsum("ij,ij->", rest, rest) / variance - (scores * moments).sum()
        likelihood = (
            -(deviance + np.linalg.slogdet(precisions)[1].sum() + count * math.log(variance)) / 2
        )
        if likelihood - before < _LEAST_GAIN * sites:
            break
        before = likelihood

        terms = np.column_stack([np.ones(len(scores)), scores])
        seconds = terms[:, :, None] * terms[:, None]
        seconds[:, 1:, 1:] += covariances
        grams = product(curves.weights.T, seconds.reshape(len(terms), -1))
        grams, sums = grams.reshape(-1, *seconds.shape[1:]), product(curves.values.T, terms)
        fit = _regress(basis, grams, sums, max(penalty, _STIFFNESS * variance))
        explained = 2 * (fit.T * sums).sum() - np.einsum("at,tab,bt->", fit, grams, fit)
        variance = max((squares - explained) / count, _LEAST_NOISE)
        # Moving the scores' own mean and covariance into the curves saves hundreds of steps.
        average = seconds.mean(axis=0)
        centre = average[0, 1:]
        root = cholesky(average[1:, 1:] - np.outer(centre, centre), check_finite=False)
        mean, factors = fit[0] + centre @ fit[1:], product(root, fit[1:])
    return mean, factors / math.sqrt(variance)


def _regress(basis: CurveBasis, grams: Array, sums: Array, penalty: float) -> Array:
    """(terms, times): penalised splines, from the normal equations of the terms at each time."""
    size, terms = basis.size, sums.shape[1]
    # Unknowns are ordered by B-spline and then by term, which makes the equations banded.
    bands = np.zeros(((DEGREE + 1) * terms, size, terms))
    row, column = np.indices((terms, terms))
    for apart in range(DEGREE + 1):
        end = size - apart
        pairs = basis.design[:, :end] * basis.design[:, apart:]
        blocks = product(pairs.T, grams.reshape(len(grams), -1)).reshape(end, terms, terms)
        blocks += penalty * basis.penalty.diagonal(apart)[:, None, None] * np.eye(terms)
        below = apart * terms + row - column
        lower = below >= 0
        bands[below[lower], :end, column[lower]] = blocks[:, lower].T
    moments = product(basis.design.T, sums).ravel()
    solution = solveh_banded(bands.reshape(len(bands), -1), moments, lower=True, check_finite=False)
    return basis.evaluate(solution.reshape(size, terms).T)
