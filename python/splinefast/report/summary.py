"""The summary of one response's fit."""

from __future__ import annotations

from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from splinefast._inputs import Array, BoolArray, IntArray
from splinefast.fitting.fit import Fit
from splinefast.fitting.linear import Lines
from splinefast.inference.distributions import ratio
from splinefast.inference.significance import classical, coefficient_tests, undefined
from splinefast.model.evidence import Significance
from splinefast.model.model import Model
from splinefast.report.labels import term_labels
from splinefast.report.responses import by_response
from splinefast.report.table import Report, Table

_METHOD_NOTES = {
    "classical": "The tests and intervals are conditional on the {}, as if fixed in advance. The "
    "same data chose them, so the p-values are too small.",
    "reference": "The overall and predictor p-values allow for the choice of the {}: they come "
    "from tests on terms that do not depend on the response, and not from this fit's F.",
    "bounded": "The p-values allow for the choice of the {} by Bonferroni's bound, which is "
    "conservative. For sharper tests, give the model its rows with restore_rows(X, y).",
}
_SHRUNK_NOTE = (
    "Every line is in the model, shrunk toward 0 by one estimated amount, and the rank is the "
    "effective one. Correlated predictors share their effects, so a shrunk slope can be far "
    "from 0 for a predictor that has none. The p-value beside it is that of the predictor."
)
_LISTED_LINES = 10
_JACKKNIFE_NOTE = (
    "Partial least squares uses more degrees of freedom than its rank. Its standard errors come "
    "from a jackknife on the rows."
)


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
    shrunk : (1 + columns,), whether each is only a shrunk line. None if the model has no such lines
    shrunk_lines : a Table of those, from the largest change over a predictor's range down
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

    @property
    def coefficients(self) -> Table:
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
        if (lines := self.shrunk_lines) is None or self.shrunk is None:
            return [self.statistics, self.anova, self.predictors, self.coefficients, *self.notes]
        chosen = self.predictors.rows(~np.isin(self.predictors["predictor"], lines["predictor"]))
        title = f"The {_LISTED_LINES} largest of {len(lines)} shrunk lines"
        if len(lines) > _LISTED_LINES:
            lines = replace(lines.rows(slice(_LISTED_LINES)), title=title)
        tables = chosen, self._coefficients(np.flatnonzero(self.used & ~self.shrunk)), lines
        return [self.statistics, self.anova, *filter(len, tables), *self.notes]


def summarise(model: Model[Any], title: str, is_classical: bool, level: float) -> Any:
    """A `Summary`, or a `ByResponse` of them."""
    (fits, inputs), evidence, notes = model.tabulated, model.seen, list(model.found.notes)
    if isinstance(model.function, Lines) and model.components is not None and not is_classical:
        if not evidence.saw_rows:
            notes.append("Tests of each predictor need the rows: call restore_rows(X, y).")
        if not fits[0].has_df:
            notes.append(_JACKKNIFE_NOTE)
            factors = evidence.jackknife()
            if factors is None:
                factors = np.full((len(fits), 1 + inputs.count, 1), np.nan)
            fits = [
                replace(fit, factor=factor / (np.sqrt(fit.residual_variance) or np.nan))
                for fit, factor in zip(fits, factors, strict=True)
            ]
    summaries = [
        _summary(
            fit,
            classical(fit) if is_classical else own.tests(),
            title,
            name,
            inputs.labels,
            level,
            notes,
        )
        for fit, own, name in zip(
            fits, evidence.responses, model.schema.responses.labels, strict=True
        )
    ]
    if (correlation := evidence.residual_products()) is not None:
        sizes = np.sqrt(np.diag(correlation))
        correlation = ratio(correlation, np.outer(sizes, sizes))
    return by_response(model.schema, summaries, correlation)


def _summary(
    fit: Fit,
    tests: Significance,
    title: str,
    response: str,
    names: list[str],
    level: float,
    notes: list[str],
) -> Summary:
    """A fit and its tests in the textbook's terms."""
    if fit.is_constant:
        tests = undefined(tests)
        notes = [*notes, "The response is constant, so there is nothing to test."]
    columns = fit.spline.textbook_columns()
    owners = [index for index, _, _ in columns]
    each = coefficient_tests(fit, tests.factors, owners, level)
    if fit.only_shrunk is not None:
        each["shrunk"] = shrunk = np.append(False, fit.only_shrunk[owners]) & each["used"]
        for name in ("t_values", "p_values", "lower", "upper"):
            each[name][shrunk] = np.nan
        each["shrunk_lines"] = _shrunk_lines(
            fit, fit.only_shrunk.nonzero()[0], each["coef"][shrunk], tests, names
        )
    unexplained = fit.rss / fit.tss if fit.tss > 0 else np.nan
    total_df = fit.rows - fit.has_intercept
    # Without a valid count of degrees of freedom, nothing that needs one is given.
    known = 1 if fit.has_df or tests.method == "classical" else np.nan
    # The tests are the model's own, so a caller who edits a summary must not reach them.
    predictors = {
        "predictor": list(names),
        "df": copy(tests.predictor_df),
        "F": copy(tests.predictor_f),
        "p_value": (predictor_p_values := tests.predictor_p_values.copy()),
    }
    return Summary(
        model=title,
        response=response,
        terms=["intercept", *term_labels(columns, names, fit.spline.bounds)],
        **each,
        level=level,
        tests=tests.method,
        f_statistic=np.float64(tests.f_statistic),
        p_value=np.float64(tests.p_value),
        predictor_p_values=predictor_p_values,
        predictors=Table("Each predictor, given the others", _defined(predictors)),
        n_samples=fit.rows,
        rank=fit.df,
        df_model=(fit.df - fit.has_intercept) * known,
        df_residual=fit.residual_df * known,
        sse=fit.rss,
        sst=fit.tss,
        r2=1 - unexplained,
        adjusted_r2=1 - unexplained * total_df / (fit.residual_df or np.nan) * known,
        gcv=fit.gcv * known,
        mse=fit.rss / fit.rows,
        residual_variance=fit.residual_variance * known,
        notes=[*_notes(fit, tests, each["used"], each["estimable"]), *notes],
    )


def _shrunk_lines(
    fit: Fit, inputs: IntArray, slopes: Array, tests: Significance, names: list[str]
) -> Table:
    changes = slopes * np.ptp(fit.spline.bounds[inputs], axis=1)
    columns = {
        "predictor": np.array(names, dtype=object)[inputs],
        "slope": slopes,
        "over_range": changes,
        "p_value": tests.predictor_p_values[inputs],
    }
    return Table("Shrunk lines", columns).rows(np.argsort(-np.abs(changes), kind="stable"))


def _defined(columns: dict[str, Any]) -> dict[str, Any]:
    """Without the columns that have no entry, other than the p-values."""
    return {
        name: values
        for name, values in columns.items()
        if values is not None
        and (name == "p_value" or isinstance(values[0], str) or not np.isnan(values).all())
    }


def _notes(fit: Fit, tests: Significance, used: BoolArray, estimable: BoolArray) -> list[str]:
    notes = []
    if fit.selection is not None:
        subject = fit.selection.subject
        notes.append(_METHOD_NOTES[tests.method].format(subject))
        if tests.method != "classical" and tests.factors is not None:
            notes.append(
                f"Standard errors are conditional on the {subject}. The coefficients' p-values and "
                "intervals are widened for the alternatives, unlike those of tests='classical'."
            )
    if fit.only_shrunk is not None:
        notes.append(_SHRUNK_NOTE)
    if not tests.holds_every_line:
        notes.append(
            "There are too few rows to test a predictor given all the others. Its test assumes "
            "that their effects are few, or are captured by those most correlated with it. If "
            "many have effects, its p-value is too small."
        )
    if not fit.has_intercept:
        notes.append("There is no intercept, so sums of squares are about zero.")
    if not used[1:].all():
        notes.append("Columns that the model does not use have coefficient 0, and are not listed.")
    if (used & ~estimable).any():
        notes.append("Other values of the coefficients marked 'not estimable' fit equally well.")
    if fit.residual_df <= 0:
        notes.append("The fit leaves no degrees of freedom to estimate its errors from.")
    return notes
