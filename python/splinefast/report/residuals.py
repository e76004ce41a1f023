"""Checks on the residuals of one response."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from splinefast._inputs import Array
from splinefast.report.table import Report, Table, of_rows
from splinefast.storage.state import StoredWithoutRows

if TYPE_CHECKING:
    from splinefast._types import DataFrame


@dataclass(frozen=True, repr=False, eq=False)
class ResidualChecks(StoredWithoutRows, Report):
    """Each row of positive weight has an entry in the arrays. A pickle has None for those.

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
    mean_leverage, largest_leverage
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
    mean_leverage: float
    largest_leverage: float

    def _state(self) -> dict[str, Any]:
        return vars(self) | dict.fromkeys(["fitted", "residuals", "leverage", "standardized"])

    @property
    def table(self) -> Table:
        """Each check's statistic, and its p-value if it has one."""
        rows = [
            ("equal variance, Glejser F", self.glejser_f, self.glejser_p),
            ("normality, Shapiro-Wilk W", self.shapiro_w, self.shapiro_p),
            ("normality, Kolmogorov-Smirnov D", self.ks_d, np.nan),
            ("independence, Durbin-Watson d", self.durbin_watson, np.nan),
            ("mean leverage", self.mean_leverage, np.nan),
            ("largest leverage", self.largest_leverage, np.nan),
        ]
        return of_rows(f"Residual checks: {self.response}", ["check", "statistic", "p_value"], rows)

    def to_frame(self) -> DataFrame:
        """The checks as a pandas data frame."""
        return self.table.to_frame()

    def _parts(self) -> list[Table | str]:
        return [self.table]
