"""The summary of one response's fit."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from splinefast._inputs import Array, BoolArray, IntArray
from splinefast.inference.distributions import ratio
from splinefast.report.table import Report, Table

if TYPE_CHECKING:
    from splinefast._types import DataFrame

# A chosen model with more predictors than this prints only the largest effects, with this many
# terms, levels and shrunk lines.
_LISTED_PREDICTORS, _LISTED_TERMS, _LISTED_LEVELS, _LISTED_LINES = 14, 14, 30, 10
# It also prints a predictor that was left out, if its p-value is under this by Bonferroni's bound.
_LISTED_P_VALUE = 0.05


@dataclass(frozen=True, repr=False, eq=False)
class Summary(Report):
    """Estimates and tests for one response. NaN marks what is not defined for the model.

    Attributes
    ----------
    terms, coef, std_error, t_values, p_values, lower, upper : (1 + columns,)
        For the intercept and then the columns of the model's `coef_`.
    used, estimable : (1 + columns,)
        Whether the model has the column, and whether the data determine its coefficient.
    f_statistic, df_model, df_residual : the ordinary F ratio of this fit
    p_value, predictor_p_values : by the method that `tests` names
    tests : "classical", "reference" or "bounded"
    sse, sst, r2, adjusted_r2, gcv : weighted
    mse, residual_variance : SSE / n and SSE / (n − rank)
    predictors : a Table of each one's importance and test
    shrunk : (1 + columns,), whether each is only a shrunk line. None if the model has no such lines
    shrunk_lines : a Table of those, from the largest change over a predictor's range down
    levels : for each category in the model, a Table of its levels' effects
    missing, interactions : a Table of the terms for gaps, and one of the pairs, or None
    importances, chosen : (predictors,), each effect's size, and whether it is chosen
    stand_ins : for a chosen predictor, those that could take its place
    joint_p_values : (predictors,), for each together with its stand-ins, or its own if it has none
    family, deviance, null_deviance
        Unless the family is Gaussian, `residual_variance` is the dispersion.
    held_out_rmse : estimated from refits on parts of the rows, if the intervals need those
    n_groups, group_variance : the number of groups, and the variance of their intercepts
    """

    model: str
    response: str
    terms: list[str]
    coef: Array
    std_error: Array
    t_values: Array
    p_values: Array
    lower: Array
    upper: Array
    level: float
    used: BoolArray
    estimable: BoolArray
    tests: str
    f_statistic: float
    p_value: float
    predictor_p_values: Array
    predictors: Table
    n_samples: int
    rank: float
    df_model: float
    df_residual: float
    sse: float
    sst: float
    r2: float
    adjusted_r2: float
    gcv: float
    mse: float
    residual_variance: float
    notes: list[str]
    shrunk: BoolArray | None = None
    shrunk_lines: Table | None = None
    levels: dict[str, Table] = field(default_factory=dict)
    missing: Table | None = None
    interactions: Table | None = None
    stand_ins: dict[str, list[str]] = field(default_factory=dict)
    joint_p_values: Array | None = None
    importances: Array = field(default_factory=lambda: np.empty(0))
    chosen: BoolArray = field(default_factory=lambda: np.empty(0, bool))
    owners: IntArray = field(default_factory=lambda: np.empty(0, np.intp))  # of each term
    is_chosen: bool = False
    family: str = "gaussian"
    deviance: float = np.nan
    null_deviance: float = np.nan
    held_out_rmse: float = np.nan
    n_groups: int = 0
    group_variance: float = np.nan

    @property
    def coefficients(self) -> Table:
        """The terms that the model uses, with their standard errors, tests and intervals."""
        if self.shrunk is None:
            return self._coefficients(np.flatnonzero(self.used))
        order = np.argsort(self.shrunk, kind="stable")
        return self._coefficients(order[self.used[order]])

    def _coefficients(self, rows: IntArray) -> Table:
        columns = {
            "term": np.array(self.terms, dtype=object),
            "estimate": self.coef,
            "std_error": self.std_error,
        }
        title = "Coefficients"
        if not np.isnan(self.p_values).all():
            columns |= {"t": self.t_values, "p_value": self.p_values}
            columns |= {"lower": self.lower, "upper": self.upper}
            title += f", with {100 * self.level:g}% intervals"
        if not self.estimable[self.used].all():
            columns["note"] = np.where(self.estimable, "", "not estimable")
        elif self.shrunk is not None and self.shrunk[rows].any():
            columns["note"] = np.where(self.shrunk, "shrunk", "")
        return Table(title, {name: values[rows] for name, values in columns.items()})

    @property
    def anova(self) -> Table:
        """The analysis of variance, or of deviance."""
        explained, blank = self.sst - self.sse, np.nan
        df = [self.df_model, self.df_residual, self.df_model + self.df_residual]
        if self.family != "gaussian":
            columns = {
                "source": ["model", "residual", "null"],
                "df": df,
                "deviance": [self.null_deviance - self.deviance, self.deviance, self.null_deviance],
                "p_value": [self.p_value, blank, blank],
            }
            return Table("Analysis of deviance", columns)
        columns = {
            "source": ["regression", "error", "total"],
            "df": df,
            "sum_of_squares": [explained, self.sse, self.sst],
            "mean_square": [
                ratio(explained, self.df_model or blank),
                self.residual_variance,
                blank,
            ],
            "F": [blank if np.isnan(self.df_model) else self.f_statistic, blank, blank],
            "p_value": [self.p_value, blank, blank],
        }
        return Table("Analysis of variance", defined(columns))

    @property
    def statistics(self) -> Table:
        """The measures of fit."""
        values: dict[str, float] = {
            "rows": self.n_samples,
            "rank": self.rank,
        }
        if self.family == "gaussian":
            values |= {
                "R-squared": self.r2,
                "adjusted R-squared": self.adjusted_r2,
                "GCV": self.gcv,
            }
            values |= {"MSE, SSE/n": self.mse, "residual variance": self.residual_variance}
        else:
            values["share of deviance explained"] = 1 - ratio(self.deviance, self.null_deviance)
            values["dispersion"] = self.residual_variance
        values["held-out RMSE"] = self.held_out_rmse
        if self.n_groups:
            values |= {"groups": self.n_groups, "variance between groups": self.group_variance}
        values = {name: value for name, value in values.items() if not np.isnan(value)}
        columns = {"statistic": list(values), "value": list(values.values())}
        return Table(
            f"{self.model}: {self.response}" + f" ({self.family})" * (self.family != "gaussian"),
            columns,
        )

    def to_frame(self) -> DataFrame:
        """The coefficients as a pandas data frame."""
        return self.coefficients.to_frame()

    def _parts(self) -> list[Table | str]:
        is_shrunk = np.zeros(len(self.used), bool) if self.shrunk is None else self.shrunk
        terms, predictors = np.flatnonzero(self.used & ~is_shrunk), self.predictors
        lines, levels, hidden = self.shrunk_lines, list(self.levels.values()), []
        if self.is_chosen and len(predictors) > _LISTED_PREDICTORS:
            predictors, hidden = self._main_predictors(), ["predictors"]
            if len(terms) > _LISTED_TERMS:
                hidden += ["coefficients", "shrunk_lines"] if lines else ["coefficients"]
                terms, lines = self._main_terms(terms), None
        if lines and len(lines) > _LISTED_LINES:
            title = f"The {_LISTED_LINES} largest of {len(lines)} shrunk lines"
            lines = replace(lines.rows(slice(_LISTED_LINES)), title=title)
        if sum(map(len, levels)) > (0 if "coefficients" in hidden else _LISTED_LEVELS):
            levels, hidden = [], [*hidden, "levels"]
        in_full = ", ".join(f"summary.{own}" for own in hidden)
        notes = [f"Shortened. In full: {in_full}.", *self.notes] if hidden else self.notes
        effects = predictors, self._coefficients(terms), *levels, self.missing, self.interactions
        return [self.statistics, self.anova, *filter(None, [*effects, lines]), *notes]

    def _main_predictors(self) -> Table:
        """What is in the model comes first, and then whatever else the tests point to."""
        names, *_ = self.predictors.columns.values()
        is_listed = self.chosen | np.isin(names, list(self.stand_ins))
        is_significant = self.predictor_p_values < _LISTED_P_VALUE / len(self.chosen)
        order = np.argsort(-self.importances, kind="stable")
        shown = np.append(order[is_listed[order]], np.flatnonzero(is_significant & ~is_listed))
        shown = shown[:_LISTED_PREDICTORS]
        shown = shown[np.argsort(-self.importances[shown], kind="stable")]
        title = f"{len(shown)} of {len(self.predictors)} predictors; {self.chosen.sum()} chosen"
        return replace(self.predictors.rows(shown), title=title)

    def _main_terms(self, terms: IntArray) -> IntArray:
        """The intercept, and those of the largest effects."""
        sizes = np.append(np.inf, self.importances[self.owners[1:]])[terms]
        return np.sort(terms[np.argsort(-sizes, kind="stable")[:_LISTED_TERMS]])


def defined(columns: dict[str, Any]) -> dict[str, Any]:
    """Without the columns that have no entry, other than the p-values."""
    return {
        name: values
        for name, values in columns.items()
        if values is not None
        and (name == "p_value" or isinstance(values[0], str) or not np.isnan(values).all())
    }
