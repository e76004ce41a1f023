"""Principal components and partial least squares on checked arrays, with their held-out errors."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from splinefast import _splinefast
from splinefast._inputs import Array, IntArray
from splinefast._precision import DEFAULT_RTOL
from splinefast.data.schema import Projection
from splinefast.data.source import Rows, Source
from splinefast.fitting.linear import Lines, centred_root
from splinefast.fitting.objective import EXACT
from splinefast.kernels.least_squares import Factorization

# Training rows and test rows.
Split = tuple[IntArray, IntArray]
# Held-out errors under this share of the variance tie.
_ROUNDING = 1e-26


@dataclass(frozen=True)
class ComponentFit:
    """Components, and the regression on them. Deviations divide by rows − 1."""

    projection: Projection
    deviation: Array  # (predictors,), 0 if constant
    response_mean: Array  # (responses,)
    response_deviation: Array  # (responses,), 0 if constant
    loadings: Array  # (components, predictors)
    response_loadings: Array  # (components, responses)
    response_shares: Array  # (components, responses)
    residual_shares: Array  # (responses,)

    def lines(self) -> Lines:
        mean, levels = self.projection.mean, self.response_mean
        slopes = np.einsum("jk,km->mj", self.projection.directions, self.response_loadings)
        return Lines(mean, slopes, levels, levels - np.einsum("mj,j->m", slopes, mean))


@dataclass(frozen=True)
class Validation:
    """Held-out errors for each count of components, from 0."""

    # (counts, responses): weighted mean squared errors over the variance, or 0 for a constant.
    errors: Array
    response_spread: Array  # (responses,): the square roots of those variances
    fewest: int  # the components of the fold that had fewest; it repeats its last prediction

    @property
    def rmsep(self) -> Array:
        return np.sqrt(self.errors) * self.response_spread

    def best_count(self) -> int:
        return int(EXACT.best(np.maximum(self.errors.sum(axis=1), _ROUNDING)))


@dataclass(frozen=True)
class ComponentProblem:
    """Finite data with positive weights, and how their components are to be found."""

    X: Array
    Y: Array
    weights: Array | None
    partial: bool
    scale: bool
    threads: int
    rtol: Array | None = None  # see `coarse_rtol`

    def fit(self, count: int) -> ComponentFit:
        """Up to `count` components, and never more than the rank."""
        width = self.X.shape[1]
        fields = _splinefast.fit_components(
            self.X,
            self.Y,
            self.weights,
            self.partial,
            self.scale,
            min(count, width),
            self.threads,
            self.rtol,
        )
        means, deviations = fields.pop("means"), fields.pop("deviations")
        deviation = deviations[:width]
        scale = np.where(deviation > 0, deviation, 1.0) if self.scale else np.ones(width)
        # Squares of data beyond 1e154 are infinite, which does the model no harm.
        with np.errstate(over="ignore"):
            variances = fields.pop("score_deviations") ** 2
        components, shares = fields.pop("directions"), fields.pop("predictor_shares")
        projection = Projection(means[:width], scale, components, variances, shares, self.scale)
        return ComponentFit(projection, deviation, means[width:], deviations[width:], **fields)

    def part(self, rows: IntArray) -> ComponentProblem:
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, X=self.X[rows], Y=self.Y[rows], weights=weights)

    def leave_one_out(self, count: int) -> Validation:
        """Errors with the centring, scaling and components redone without each row."""
        count = min(count, self.X.shape[1])
        errors, skipped, fewest = _splinefast.validate_components(
            self.X, self.Y, self.weights, self.partial, self.scale, count, self.threads, self.rtol
        )
        rows = np.arange(len(self.X))
        splits = ((np.delete(rows, row), rows[row : row + 1]) for row in skipped)
        spread = self._response_spread()
        counts, _ = self._add_errors(errors, splits, spread)
        return Validation(errors, spread, min([fewest, *counts]))

    def cross_validate(self, count: int, splits: Iterable[Split]) -> Validation:
        """Errors pooled over the test rows of all splits, of which there is at least one."""
        errors = np.zeros((min(count, *self.X.shape) + 1, self.Y.shape[1]))
        spread = self._response_spread()
        counts, tested = self._add_errors(errors, splits, spread)
        return Validation(errors[: max(counts) + 1] / tested, spread, min(counts))

    def _response_spread(self) -> Array:
        rows = len(self.Y)
        alone = replace(self, X=self.Y, Y=self.Y[:, :0], partial=False, rtol=None)
        return alone.fit(0).deviation * np.sqrt((rows - 1) / rows)

    def _add_errors(
        self, errors: Array, splits: Iterable[Split], spread: Array
    ) -> tuple[list[int], float]:
        """Refit each split. Returns their component counts, and the share of the weight tested."""
        shares = np.ones(len(self.X)) if self.weights is None else self.weights / self.weights.max()
        shares /= shares.sum()
        unit = np.where(spread > 0, spread, np.inf)
        counts, tested = [], 0.0
        for train, test in splits:
            fit = self.part(train).fit(len(errors) - 1)
            scores = fit.projection.scores(self.X[test], self.threads)
            residuals = (self.Y[test] - fit.response_mean) / unit
            count = scores.shape[1]
            for response, loadings in enumerate((fit.response_loadings / unit).T):
                steps = np.column_stack([residuals[:, response], -scores * loadings])
                path = np.cumsum(steps, axis=1)
                squares = np.einsum("i,ij,ij->j", shares[test], path, path)
                errors[:count, response] += squares[:-1]
                errors[count:, response] += squares[-1]
            counts.append(count)
            tested += shares[test].sum()
        return counts, tested


def principal_components(
    X: Array,
    *,
    scale: bool,
    weights: Array | None = None,
    count: int | None = None,
    threads: int = 0,
    rtol: Array | None = None,
) -> Projection:
    """Up to `count` components of a finite matrix, and never more than its numerical rank.

    Weights are positive. Constant columns have loadings of exactly 0, and the first of each
    component's largest loadings is positive.
    """
    problem = ComponentProblem(
        X, X[:, :0], weights, partial=False, scale=scale, threads=threads, rtol=rtol
    )
    return problem.fit(X.shape[1] if count is None else count).projection


def components_of(source: Source, scale: bool, threads: int) -> Projection:
    """All the components of the predictors."""
    if isinstance(source, Rows):
        return principal_components(
            source.X, scale=scale, weights=source.weights, threads=threads, rtol=source.rtol
        )
    rows, count, _ = source.shape
    means, root, weight = centred_root(source)
    means, root = means[:count], root[:, :count]
    # What is left of the means' rounding must not become rank.
    lengths = np.hypot.reduce(root, axis=0)
    rounding = np.hypot(1, means * np.sqrt(weight) / np.where(lengths > 0, lengths, np.inf))
    rtol = DEFAULT_RTOL if source.rtol is None else source.rtol
    root = Factorization(root, rtol=rtol * rounding).root() if lengths.any() else root
    # Rows either side of zero, with the same covariance as the data.
    factor = np.sqrt((2 * len(root) - 1) / (2 * weight) * rows / max(rows - 1, 1))
    pca = principal_components(np.vstack([root, -root]) * factor, scale=scale, threads=threads)
    return replace(pca, mean=means)
