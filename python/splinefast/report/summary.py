"""The summary of one response's fit."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from splinefast._inputs import Array, BoolArray
from splinefast.inference.distributions import f_tail, ratio, t_multiplier
from splinefast.inference.estimate import Estimate
from splinefast.inference.significance import Significance
from splinefast.report.labels import Column, term_labels
from splinefast.report.table import Report, Table

_METHOD_NOTES = {
    "classical": "The tests and intervals are conditional on the {}, as if fixed in advance. The "
    "same data chose them, so the p-values are too small.",
    "reference": "The overall and predictor p-values allow for the choice of the {}: they come "
    "from tests on terms that do not depend on the response, and not from this fit's F.",
    "bounded": "The p-values allow for the choice of the {} by Bonferroni's bound, which is "
    "conservative. For sharper tests, give the model its rows with restore_rows(X, y).",
}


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
    sse, sst, r2, adjusted_r2, gcv
    mse, residual_variance : SSE / n and SSE / (n − rank)
    coefficients, anova, predictors, statistics : Table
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

    @property
    def coefficients(self) -> Table:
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
        return Table(title, {name: values[self.used] for name, values in columns.items()})

    @property
    def anova(self) -> Table:
        explained, blank = self.sst - self.sse, np.nan
        columns = {
            "source": ["regression", "error", "total"],
            "df": [self.df_model, self.df_residual, self.df_model + self.df_residual],
            "sum_of_squares": [explained, self.sse, self.sst],
            "mean_square": [
                ratio(explained, self.df_model or blank),
                self.residual_variance,
                blank,
            ],
            "F": [blank if np.isnan(self.df_model) else self.f_statistic, blank, blank],
            "p_value": [self.p_value, blank, blank],
        }
        return Table("Analysis of variance", _defined(columns))

    @property
    def statistics(self) -> Table:
        values = {
            "rows": self.n_samples,
            "rank": self.rank,
            "R²": self.r2,
            "adjusted R²": self.adjusted_r2,
            "GCV": self.gcv,
            "MSE, SSE/n": self.mse,
            "residual variance, SSE/(n - rank)": self.residual_variance,
        }
        values = {name: value for name, value in values.items() if not np.isnan(value)}
        columns = {"statistic": list(values), "value": list(values.values())}
        return Table(f"{self.model}: {self.response}", columns)

    def to_frame(self) -> Any:
        """The coefficients as a pandas data frame."""
        return self.coefficients.to_frame()

    def _parts(self) -> list[Table | str]:
        return [self.statistics, self.anova, self.predictors, self.coefficients, *self.notes]


def summarise(
    estimate: Estimate,
    significance: Significance,
    *,
    model: str,
    response: str,
    names: list[str],
    level: float,
    notes: list[str],
) -> Summary:
    """Put a fit and its tests in the textbook's terms."""
    if estimate.is_constant:
        significance = significance.undefined()
        notes = [*notes, "The response is constant, so there is nothing to test."]
    columns = estimate.spline.textbook_columns()
    to_textbook = estimate.textbook_map
    coef = to_textbook @ estimate.spline.coefficients
    used = abs(to_textbook).sum(axis=1) > 0
    used[0] = estimate.has_intercept
    variances = estimate.variances(to_textbook)
    estimable = used & ~np.isinf(variances)
    std_error = np.sqrt(np.where(estimable, variances, np.nan) * estimate.residual_variance)
    factors = _coefficient_factors(significance.factors, columns)
    t_values = ratio(coef, np.where(np.isnan(factors), np.nan, std_error))
    # The quantile is slow, and the factors are often all the same.
    misses = (1 - level) / (factors[0] if (factors == factors[0]).all() else factors)
    margins = t_multiplier(misses, estimate.residual_df) * std_error
    unexplained = estimate.rss / estimate.tss if estimate.tss > 0 else np.nan
    total_df = estimate.rows - estimate.has_intercept
    # Without a valid count of degrees of freedom, nothing that needs one is given.
    known = 1 if estimate.has_df else np.nan
    predictors = {
        "predictor": names,
        "df": significance.predictor_df,
        "F": significance.predictor_f,
        "p_value": significance.predictor_p_values,
    }
    return Summary(
        model=model,
        response=response,
        terms=["intercept", *term_labels(columns, names, estimate.spline.bounds)],
        coef=coef,
        std_error=std_error,
        t_values=t_values,
        p_values=np.minimum(factors * f_tail(t_values**2, 1, estimate.residual_df), 1),
        lower=coef - margins,
        upper=coef + margins,
        level=level,
        used=used,
        estimable=estimable,
        tests=significance.method,
        f_statistic=significance.f_statistic,
        p_value=significance.p_value,
        predictor_p_values=significance.predictor_p_values,
        predictors=Table("Each predictor, given the others", _defined(predictors)),
        n_samples=estimate.rows,
        rank=estimate.rank,
        df_model=(estimate.rank - estimate.has_intercept) * known,
        df_residual=estimate.residual_df * known,
        sse=estimate.rss,
        sst=estimate.tss,
        r2=1 - unexplained,
        adjusted_r2=1 - unexplained * total_df / (estimate.residual_df or np.nan) * known,
        gcv=estimate.gcv * known,
        mse=estimate.rss / estimate.rows,
        residual_variance=estimate.residual_variance * known,
        notes=[*_notes(estimate, significance, used, estimable), *notes],
    )


def _coefficient_factors(factors: Array | None, columns: list[Column]) -> Array:
    if factors is None:
        return np.full(1 + len(columns), np.nan)
    # The intercept moves with every predictor's terms.
    return np.append(factors.max(), factors[[predictor for predictor, _, _ in columns]])


def _defined(columns: dict[str, Any]) -> dict[str, Any]:
    """Without the columns that have no entry, other than the p-values."""
    return {
        name: values
        for name, values in columns.items()
        if values is not None
        and (name == "p_value" or isinstance(values[0], str) or not np.isnan(values).all())
    }


def _notes(
    estimate: Estimate, significance: Significance, used: BoolArray, estimable: BoolArray
) -> list[str]:
    notes = []
    if estimate.selection is not None:
        subject = estimate.selection.subject
        notes.append(_METHOD_NOTES[significance.method].format(subject))
        if significance.method != "classical" and significance.factors is not None:
            notes.append(
                f"Standard errors are conditional on the {subject}. The coefficients' p-values and "
                "intervals are widened for the alternatives, unlike those of tests='classical'."
            )
    if not significance.holds_every_line:
        notes.append(
            "There are too few rows to test a predictor given all the others. Its test assumes "
            "that their effects are few, or are captured by those most correlated with it. If "
            "many have effects, its p-value is too small."
        )
    if not estimate.has_intercept:
        notes.append("There is no intercept, so sums of squares are about zero.")
    if not used[1:].all():
        notes.append("Columns that the model does not use have coefficient 0, and are not listed.")
    if (used & ~estimable).any():
        notes.append("Other values of the coefficients marked 'not estimable' fit equally well.")
    if estimate.residual_df <= 0:
        notes.append("The fit leaves no degrees of freedom to estimate its errors from.")
    return notes
