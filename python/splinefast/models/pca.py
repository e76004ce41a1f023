"""The principal component analysis that every model shares."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import scipy.linalg

from splinefast._inputs import Array

_RTOL = 1e-13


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

    def scores(self, X: Array, count: int | None = None) -> Array:
        """The rows of X in the first `count` components, or in all of them."""
        return (X - self.mean) @ (self.components[:count] / self.scale).T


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
    rows, columns = X.shape
    shares = np.full(rows, 1 / rows) if weights is None else weights / weights.sum()
    mean = X[0] + shares @ (X - X[0])
    centred = (X - mean) * np.sqrt(shares)[:, None]
    spread = np.linalg.norm(centred, axis=0)
    length = np.hypot(spread, mean)
    varying = np.flatnonzero(spread > _RTOL * length)
    correction = np.sqrt(rows / max(rows - 1, 1))
    scales = np.ones(columns)
    if scale:
        scales[varying] = spread[varying] * correction
    if not varying.size:
        return PrincipalComponents(mean, scales, np.zeros((0, columns)), np.zeros(0), 0.0)
    factor, order = scipy.linalg.qr(centred[:, varying] / length[varying], mode="r", pivoting=True)
    rank = min(int(np.sum(np.abs(np.diag(factor)) > _RTOL)), rows - 1)
    order = varying[order]
    factor = factor[:rank] * (length / scales * correction)[order]
    _, singular, axes = scipy.linalg.svd(factor, full_matrices=False)
    components = np.zeros((rank, columns))
    components[:, order] = axes
    sizes = np.abs(components)
    leading = np.argmax(sizes >= (1 - 1e-6) * sizes.max(axis=1, keepdims=True), axis=1)
    components *= np.sign(components[np.arange(rank), leading])[:, None]
    variances = singular**2
    return PrincipalComponents(
        mean, scales, components[:count], variances[:count], float(variances.sum())
    )
