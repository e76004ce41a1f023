"""Intervals from a model's own cross-validated error."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from splinefast._inputs import Array
from splinefast.inference.distributions import t_multiplier
from splinefast.inference.estimate import Pointwise

# Ratios of the effects' variance to the errors', in units of the largest squared singular value.
_SIGNAL_RATIOS = np.logspace(-3, 14, 120)
# Twice the fall in log likelihood at a one-sided 95% limit.
_DEVIANCE = 2.71


@dataclass(frozen=True)
class HeldOutError:
    """Variances for a row of weight 1. What is not surely noise counts as error in the mean."""

    total: float
    least_noise: float

    def half_widths(self, fit: Pointwise, level: float, noise: Array | float) -> Array:
        """For these values, plus errors of variance `noise`, which is 1/weight."""
        estimate = fit.estimate
        usual_noise = estimate.rows / estimate.total_weight
        # The error was measured at a held-out row's usual leverage. Beyond that, half of it grows.
        usual = usual_noise * estimate.rank / max(estimate.residual_df, 1)
        growth = np.maximum((1 + fit.variances / usual) / 2, 1)
        # For a light row, it is safer to take the error in the mean for noise.
        shares = usual_noise * growth + np.maximum(noise - usual_noise, 0)
        squares = (self.total - self.least_noise) * shares + self.least_noise * noise
        return t_multiplier(1 - level, estimate.rows - 1) * np.sqrt(squares)


def least_noise(X: Array, y: Array, skipped: int) -> float:
    """A lower confidence limit for the error variance, from centred and weighted rows.

    Wide data leave no residuals, but effects fade with the singular values of X and noise does
    not. So the coefficients are taken as random, except along the `skipped` leading directions.
    """
    vectors, values, _ = np.linalg.svd(X, full_matrices=False)
    vectors, values = vectors[:, : len(y) - 1], values[: len(y) - 1]
    scores, df = vectors.T @ y, len(y) - 1 - skipped
    rest = ((y - vectors @ scores) ** 2).sum()
    if df < 1 or not values[0]:
        return 0
    inflations = 1 + np.outer(_SIGNAL_RATIOS, (values[skipped:] / values[0]) ** 2)
    variances = ((scores[skipped:] ** 2 / inflations).sum(axis=1) + rest) / df
    if not variances.all():
        return 0
    deviances = df * np.log(variances) + np.log(inflations).sum(axis=1)
    return float(variances[deviances <= deviances.min() + _DEVIANCE].min())
