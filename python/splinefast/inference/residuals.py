"""Tests of one response's residuals."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import special

from splinefast._inputs import Array
from splinefast.data.source import Rows
from splinefast.fitting.families import Family
from splinefast.fitting.fit import Fit
from splinefast.inference.distributions import f_tail, ratio
from splinefast.kernels.least_squares import solve_checked

# Shapiro and Wilk's p-value is calibrated up to this many values.
_MOST_SHAPIRO = 5000
# Residuals are rounding below these shares: of the response's size, and of its range.
_STORED_ROUNDING = 4 * np.finfo(float).eps
_SOLVED_ROUNDING = 1e-13
# A design that is a product has this rounding, in its rank and in its leverages.
_PRODUCT_ROUNDING = 1e-9


def check_residuals(fit: Fit, family: Family, rows: Rows) -> dict[str, Any]:
    """The figures of a `ResidualChecks`. `rows` has the fit's inputs and its response."""
    from scipy import stats

    values, y = fit.spline.basis.values(rows.X, rows.threads), rows.Y[:, 0]
    # At unit error variance, the fitted values have the covariance design @ design.T.
    fitted, design = fit.spline(rows.X, "continue", rows.threads), values @ fit.factor
    precisions = rows.weights_or_ones()
    fitted += 0 if rows.offsets is None else rows.offsets
    errors = (y - fitted) * np.sqrt(precisions)
    if family.ratio is not None:
        # Deviance residuals, which are nearer to normal than y less its mean.
        local, fitted = family.at(y, fitted[:, None]), family.mean(fitted)
        errors = np.sign(y - fitted) * np.sqrt(precisions * local.deviances.clip(0))
        precisions = precisions * family.information(local)
    rounding = _STORED_ROUNDING * np.abs(y).max() + _SOLVED_ROUNDING * np.ptp(y)
    if np.abs(y - fitted).mean() <= rounding:
        errors[:] = np.nan
    leverage = precisions * np.einsum("ij,ij->i", design, design)
    # A row that the fit must pass through has no residual to standardise.
    freedom = np.where(leverage < 1 - _PRODUCT_ROUNDING, 1 - leverage, np.nan)
    shapiro, distance = (np.nan, np.nan), np.nan
    if len(y) >= 3 and np.ptp(errors) > 0:
        scores = (errors - errors.mean()) / errors.std(ddof=1)
        shapiro = stats.shapiro(scores[:: -(-len(y) // _MOST_SHAPIRO)])
        distance = _normal_distance(scores)
    glejser = _glejser(design, np.abs(errors))
    return {
        "fitted": fitted,
        "residuals": y - fitted,
        "leverage": leverage,
        "standardized": ratio(errors, np.sqrt(fit.residual_variance * freedom)),
        "glejser_f": glejser[0],
        "glejser_p": glejser[1],
        "shapiro_w": shapiro[0],
        "shapiro_p": shapiro[1],
        "ks_d": distance,
        "durbin_watson": ratio((np.diff(errors) ** 2).sum(), errors @ errors),
        "mean_leverage": leverage.mean(),
        "largest_leverage": leverage.max(),
    }


def _normal_distance(scores: Array) -> float:
    """SciPy's test would spend most of its time on a p-value that is not valid here."""
    gaps = special.ndtr(np.sort(scores)) - np.arange(len(scores)) / len(scores)
    return max(gaps.max(), 1 / len(scores) - gaps.min())


def _glejser(design: Array, sizes: Array) -> tuple[float, float]:
    if not design.size or np.isnan(sizes).any():
        return np.nan, np.nan
    fit = solve_checked(design, sizes, rtol=_PRODUCT_ROUNDING, intercept=True)
    df, residual_df = fit.rank - 1, len(sizes) - fit.rank
    if not (df and residual_df):
        return np.nan, np.nan
    statistic = ratio(max(len(sizes) * sizes.var() - fit.rss, 0) * residual_df, fit.rss * df)
    return statistic, f_tail(statistic, df, residual_df)
