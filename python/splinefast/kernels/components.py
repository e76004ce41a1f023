"""Principal components and partial least squares on checked arrays, with their held-out errors."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from splinefast import _splinefast
from splinefast._inputs import Array, IntArray

# Training rows and test rows.
Split = tuple[IntArray, IntArray]


@dataclass(frozen=True)
class ComponentFit:
    """Components, and the regression on them. Deviations divide by rows − 1."""

    mean: Array  # (predictors,)
    deviation: Array  # (predictors,), 0 if constant
    scale: Array  # (predictors,)
    response_mean: Array  # (responses,)
    response_deviation: Array  # (responses,), 0 if constant
    directions: Array  # (components, predictors)
    loadings: Array  # (components, predictors)
    response_loadings: Array  # (components, responses)
    score_deviations: Array  # (components,)
    predictor_shares: Array  # (components,)
    response_shares: Array  # (components, responses)
    residual_shares: Array  # (responses,)

    def scores(self, X: Array, threads: int) -> Array:
        return _splinefast.project_centred(X, self.mean, (self.directions / self.scale).T, threads)


@dataclass(frozen=True)
class Validation:
    """Held-out errors for each count of components, from 0."""

    # (counts, responses): weighted mean squared errors over the variance, or 0 for a constant.
    errors: Array
    response_spread: Array  # (responses,): the square roots of those variances
    fewest: int  # the components of the fold that had fewest; it repeats its last prediction


@dataclass(frozen=True)
class ComponentProblem:
    """Finite data with positive weights, and how their components are to be found."""

    X: Array
    Y: Array
    weights: Array | None
    partial: bool
    scale: bool
    threads: int

    def fit(self, count: int) -> ComponentFit:
        """Up to `count` components, and never more than the rank."""
        width = self.X.shape[1]
        fields = _splinefast.fit_components(
            self.X, self.Y, self.weights, self.partial, self.scale, min(count, width), self.threads
        )
        means, deviations = fields.pop("means"), fields.pop("deviations")
        deviation = deviations[:width]
        return ComponentFit(
            mean=means[:width],
            deviation=deviation,
            scale=np.where(deviation > 0, deviation, 1.0) if self.scale else np.ones(width),
            response_mean=means[width:],
            response_deviation=deviations[width:],
            **fields,
        )

    def leave_one_out(self, count: int) -> Validation:
        """Errors with the centring, scaling and components redone without each row."""
        count = min(count, self.X.shape[1])
        errors, skipped, fewest = _splinefast.validate_components(
            self.X, self.Y, self.weights, self.partial, self.scale, count, self.threads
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
        alone = replace(self, X=self.Y, Y=self.Y[:, :0], partial=False)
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
            weights = None if self.weights is None else self.weights[train]
            fold = replace(self, X=self.X[train], Y=self.Y[train], weights=weights)
            fit = fold.fit(len(errors) - 1)
            scores = fit.scores(self.X[test], self.threads)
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
