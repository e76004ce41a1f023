"""The principal component analysis that every model shares."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from splinefast import _splinefast
from splinefast._inputs import Array
from splinefast.kernels.components import ComponentProblem


@dataclass(frozen=True)
class PrincipalComponents:
    """The leading components of (X − mean) / scale.

    Variances divide by rows − 1, with the weights scaled to average 1.
    """

    mean: Array  # (predictors,)
    scale: Array  # (predictors,): standard deviations, or 1 if unscaled or constant
    components: Array  # (components, predictors), orthonormal rows
    variances: Array  # (components,), decreasing
    total_variance: float

    def scores(self, X: Array, count: int | None = None, threads: int = 0) -> Array:
        """The rows of X in the first `count` components, or in all of them."""
        directions = self.components[:count] / self.scale
        return _splinefast.project_centred(X, self.mean, directions.T, threads)


def principal_components(
    X: Array,
    *,
    scale: bool,
    weights: Array | None = None,
    count: int | None = None,
    threads: int = 0,
) -> PrincipalComponents:
    """Up to `count` components of a finite matrix, and never more than its numerical rank.

    Weights are positive. Constant columns have loadings of exactly 0, and the first of each
    component's largest loadings is positive.
    """
    problem = ComponentProblem(X, X[:, :0], weights, partial=False, scale=scale, threads=threads)
    fit = problem.fit(X.shape[1] if count is None else count)
    total = float(np.sum((fit.deviation / fit.scale) ** 2))
    return PrincipalComponents(fit.mean, fit.scale, fit.directions, fit.score_deviations**2, total)
