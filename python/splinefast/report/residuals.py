"""Checks on the residuals of one response."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from splinefast._inputs import Array
from splinefast.inference.distributions import f_tail, ratio
from splinefast.kernels.least_squares import solve_checked
from splinefast.report.table import Report, Table

# Shapiro and Wilk's p-value is calibrated up to this many values.
_MOST_SHAPIRO = 5000
# Residuals are rounding below these shares: of the response's size, and of its range.
_STORED_ROUNDING = 4 * np.finfo(float).eps
_SOLVED_ROUNDING = 1e-13


@dataclass(frozen=True, repr=False, eq=False)
class ResidualChecks(Report):
    """Each row of positive weight has an entry in the arrays.

    An exact fit has no errors to check, so its statistics and standardised residuals are NaN.

    Attributes
    ----------
    fitted, residuals : in the response's units
    leverage : the variance of each fitted value over that of its row's error
    standardized : the weighted residuals over their standard errors
    glejser_f, glejser_p : the F test of the absolute weighted residuals on the model's design
    shapiro_w, shapiro_p : on at most 5,000 evenly spread rows
    ks_d : the Kolmogorov–Smirnov distance from a normal of the same mean and variance
    durbin_watson : in the order of the rows
    """

    response: str
    fitted: Array
    residuals: Array
    leverage: Array
    standardized: Array
    glejser_f: float
    glejser_p: float
    shapiro_w: float
    shapiro_p: float
    ks_d: float
    durbin_watson: float

    @property
    def table(self) -> Table:
        rows = [
            ("equal variance, Glejser F", self.glejser_f, self.glejser_p),
            ("normality, Shapiro-Wilk W", self.shapiro_w, self.shapiro_p),
            ("normality, Kolmogorov-Smirnov D", self.ks_d, np.nan),
            ("independence, Durbin-Watson d", self.durbin_watson, np.nan),
            ("mean leverage", self.leverage.mean(), np.nan),
            ("largest leverage", self.leverage.max(), np.nan),
        ]
        columns = zip(("check", "statistic", "p_value"), zip(*rows, strict=True), strict=True)
        return Table(f"Residual checks: {self.response}", dict(columns))

    def to_frame(self) -> Any:
        """The checks as a pandas data frame."""
        return self.table.to_frame()

    def _parts(self) -> list[Table | str]:
        return [self.table]


def check_residuals(
    response: str, y: Array, fitted: Array, weights: Array | None, design: Array, variance: float
) -> ResidualChecks:
    """`design` gives the fitted values the covariance `design @ design.T`, at unit variance."""
    from scipy import stats

    precisions = np.ones(len(y)) if weights is None else weights
    errors = (y - fitted) * np.sqrt(precisions)
    rounding = _STORED_ROUNDING * np.abs(y).max() + _SOLVED_ROUNDING * np.ptp(y)
    if np.abs(y - fitted).mean() <= rounding:
        errors[:] = np.nan
    leverage = precisions * np.einsum("ij,ij->i", design, design)
    # A row that the fit must pass through has no residual to standardise.
    freedom = np.where(leverage < 1 - 1e-9, 1 - leverage, np.nan)
    shapiro, distance = (np.nan, np.nan), np.nan
    if len(y) >= 3 and np.ptp(errors) > 0:
        scores = (errors - errors.mean()) / errors.std(ddof=1)
        shapiro = stats.shapiro(scores[:: -(-len(y) // _MOST_SHAPIRO)])
        distance = _normal_distance(scores)
    return ResidualChecks(
        response,
        fitted,
        y - fitted,
        leverage,
        ratio(errors, np.sqrt(variance * freedom)),
        *_glejser(design, np.abs(errors)),
        shapiro[0],
        shapiro[1],
        distance,
        ratio((np.diff(errors) ** 2).sum(), errors @ errors),
    )


def _normal_distance(scores: Array) -> float:
    """SciPy's test would spend most of its time on a p-value that is not valid here."""
    gaps = special.ndtr(np.sort(scores)) - np.arange(len(scores)) / len(scores)
    return max(gaps.max(), 1 / len(scores) - gaps.min())


def _glejser(design: Array, sizes: Array) -> tuple[float, float]:
    if not design.size or np.isnan(sizes).any():
        return np.nan, np.nan
    # The design is a product, so its rounding is above the solver's default.
    fit = solve_checked(design, sizes, rtol=1e-9, intercept=True)
    df, residual_df = fit.rank - 1, len(sizes) - fit.rank
    if not (df and residual_df):
        return np.nan, np.nan
    statistic = ratio(max(len(sizes) * sizes.var() - fit.rss, 0) * residual_df, fit.rss * df)
    return statistic, f_tail(statistic, df, residual_df)
