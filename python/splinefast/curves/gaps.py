"""Filling the gaps in one variable's curves from the components of all of them.

A curve is a mean, plus factors times independent standard normal scores, plus noise. The mean and
the factors are splines, fitted by EM to the observed values alone.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import cholesky, eigh, solveh_banded

from splinefast._blas import product
from splinefast._inputs import Array
from splinefast.curves.basis import CurveBasis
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
    mean, penalty, deviations = start
    curves = _Observed.of(values - mean)
    factors = np.empty((0, len(mean)))
    if curves.squares and (count := _factor_count(curves, smoother.basis.size)):
        shift, factors = _fit_factors(smoother.basis, curves, deviations, penalty, count)
        mean = mean + shift
    rest = _expected(mean, factors, values)
    return GapFiller(mean, factors, smoother.choose(np.subtract(values, rest, out=rest), smoothing))


@dataclass(frozen=True)
class _Observed:
    values: Array  # (sites, times), and 0 where missing
    # 1 where observed, and otherwise 0. Without gaps all sites share one row, and so does whatever
    # depends on the weights alone.
    weights: Array

    @classmethod
    def of(cls, values: Array) -> _Observed:
        """`values` is overwritten."""
        if not (missing := np.isnan(values)).any():
            return cls(values, np.ones((1, values.shape[1])))
        values[missing] = 0
        return cls(values, 1.0 - missing)

    @property
    def sites_per_row(self) -> int:
        return len(self.values) // len(self.weights)

    @cached_property
    def sites(self) -> int:
        """Those with any observation."""
        return int(self.weights.any(axis=1).sum()) * self.sites_per_row

    @cached_property
    def count(self) -> float:
        return float(self.weights.sum()) * self.sites_per_row

    @cached_property
    def squares(self) -> float:
        return float(np.einsum("ij,ij->", self.values, self.values))

    def products(self, functions: Array) -> Array:
        """For each row of weights, the functions' cross-products over its observed times."""
        count = len(functions)
        pairs = (functions[:, None] * functions).reshape(count**2, -1)
        return product(self.weights, pairs.T).reshape(-1, count, count)

    def totals(self, matrices: Array) -> Array:
        """For each time, the sum of the matrices of the sites that are observed then."""
        flat = matrices.reshape(len(matrices), -1)
        if self.sites_per_row > 1:
            flat = flat.sum(axis=0, keepdims=True)
        return product(self.weights.T, flat).reshape(-1, *matrices.shape[1:])


def _factor_count(curves: _Observed, size: int) -> int:
    """As many as the data can bear. Each has a score for each site, and `size` coefficients."""
    by_values = curves.count // (_VALUES_PER_UNKNOWN * (curves.sites + size))
    return min(_MOST_FACTORS, size, curves.sites // _SITES_PER_FACTOR, int(by_values))


def _expected(mean: Array, factors: Array, values: Array) -> Array:
    if not len(factors):
        return np.tile(mean, (len(values), 1))
    curves = _Observed.of(values - mean)
    precisions = curves.products(factors) + np.eye(len(factors))
    # The sites that share a precision are the right-hand sides of one system.
    moments = product(curves.values, factors.T).reshape(len(precisions), -1, len(factors))
    scores = np.linalg.solve(precisions, moments.swapaxes(1, 2)).swapaxes(1, 2)
    expected = product(np.asarray(scores, float).reshape(len(values), -1), factors)
    expected += mean
    return expected


def _first_splines(basis: CurveBasis, deviations: Array, sites: int, count: int) -> Array:
    """The coefficients of the smoothed curves' mean, and of their components at their own sizes."""
    mean = deviations.mean(axis=0)
    centred = deviations - mean
    orthonormal = product(centred, basis.root)
    axes = eigh(product(orthonormal.T, orthonormal), check_finite=False)[1][:, ::-1]
    scores = product(orthonormal, axes[:, :count])
    lengths = np.maximum(np.linalg.norm(scores, axis=0), _LEAST_NOISE) * math.sqrt(sites)
    return np.vstack([mean, product(scores.T, centred) / lengths[:, None]])


def _fit_factors(
    basis: CurveBasis, curves: _Observed, deviations: Array, penalty: float, count: int
) -> tuple[Array, Array]:
    """The mean, and the factors over the noise's deviation. EM starts from the smoothed curves.

    It works in units of the curves' root mean square. The mean and the factors are splines, so the
    values enter only through their products with the B-splines.
    """
    unit = math.sqrt(curves.squares / curves.count)
    projections = product(curves.values, basis.design) / unit
    noise = basis.evaluate(deviations)
    noise -= curves.values
    noise *= curves.weights
    variance = max(np.einsum("ij,ij->", noise, noise) / curves.squares, _LEAST_NOISE)
    splines = _first_splines(basis, deviations / unit, curves.sites, count)
    bands, before = basis.bands(), -np.inf
    for _ in range(_MOST_STEPS):
        scores, covariances, likelihood = _posterior(basis, curves, projections, splines, variance)
        if likelihood - before < _LEAST_GAIN * curves.sites:
            break
        before = likelihood

        terms = np.column_stack([np.ones(len(scores)), scores])
        seconds = terms[:, :, None] * terms[:, None]
        seconds[:, 1:, 1:] += covariances
        grams, sums = curves.totals(seconds), product(terms.T, projections)
        splines = _regress(bands, grams, sums, max(penalty, _STIFFNESS * variance))
        fit = basis.evaluate(splines)
        explained = 2 * (splines * sums).sum() - np.einsum("at,tab,bt->", fit, grams, fit)
        variance = max(1 - explained / curves.count, _LEAST_NOISE)
        # Moving the scores' own mean and covariance into the curves saves hundreds of steps.
        splines = product(cholesky(seconds.mean(axis=0), check_finite=False), splines)
    fit = basis.evaluate(splines)
    return unit * fit[0], fit[1:] / math.sqrt(variance)


def _posterior(
    basis: CurveBasis, curves: _Observed, projections: Array, splines: Array, variance: float
) -> tuple[Array, Array, float]:
    """The means and covariances of the scores, and the log likelihood. Spline 0 is the mean."""
    products = curves.products(basis.evaluate(splines)) / variance
    moments = product(projections, splines.T) / variance
    # From here on, of the values less the mean.
    squares = curves.count / variance + (products[:, 0, 0] - 2 * moments[:, 0]).sum()
    moments = moments[:, 1:] - products[:, 0, 1:]
    precisions = products[:, 1:, 1:] + np.eye(len(splines) - 1)
    covariances = np.asarray(np.linalg.inv(precisions), float)
    scores = np.einsum("sab,sb->sa", covariances, moments)
    log_determinant = np.linalg.slogdet(precisions)[1].sum() * curves.sites_per_row
    deviance = squares - (scores * moments).sum() + curves.count * math.log(variance)
    return scores, covariances, -(deviance + log_determinant) / 2


def _regress(bands: tuple[Array, Array], grams: Array, sums: Array, penalty: float) -> Array:
    """(terms, size): the coefficients of a penalised spline for each term.

    `grams` are the terms' cross-products at each time, and `sums` are the right-hand sides.
    """
    (pairs, penalty_bands), (terms, size) = bands, sums.shape
    blocks = product(pairs.reshape(len(pairs), -1).T, grams.reshape(len(grams), -1))
    blocks = blocks.reshape(size, -1, terms, terms)
    blocks += penalty * penalty_bands[..., None, None] * np.eye(terms)
    # Unknowns are ordered by B-spline and then by term, which makes the equations banded.
    apart, row, column = np.indices(blocks.shape[1:])
    below = apart * terms + row - column
    lower = below >= 0
    matrix = np.zeros((len(apart) * terms, size, terms))
    matrix[below[lower], :, column[lower]] = blocks[:, lower].T
    banded = matrix.reshape(len(matrix), -1)
    solution = solveh_banded(banded, sums.T.ravel(), lower=True, check_finite=False)
    return solution.reshape(size, terms).T
