"""Linear regression of any shape and rank."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from splinefast._precision import as_rtol, with_intercept
from splinefast.data.schema import Schema
from splinefast.data.source import Rows, Source
from splinefast.estimators.regressor import Regressor
from splinefast.estimators.streaming import Streaming
from splinefast.fitting.linear import Lines, equivalent_rows, least_squares_fits
from splinefast.fitting.objective import Objective
from splinefast.kernels.least_squares import Factorization
from splinefast.model.model import Findings, Model
from splinefast.search.plan import Options
from splinefast.search.splines import search_splines
from splinefast.storage.lazy import Lazy
from splinefast.terms.axes import mean_and_spread
from splinefast.terms.spline import Spline

if TYPE_CHECKING:
    from splinefast._types import ColumnList

# The predictors make a constant if they leave under this share of one.
_CONSTANT_SHARE = 1e-20
_PLAIN = Objective()  # reading one costs a twentieth of a small fit


class ABSRegressor(Regressor, Streaming):
    """Least squares of any shape and rank, for one or more responses.

    Parameters
    ----------
    fit_intercept : bool
    rtol : float, default 1e-13, or 2.4e-7 for a predictor in float32
        A predictor is dependent if the others explain all but this share of its length before
        centring. Raise it to find totals that are sums of parts only up to rounding.
    shrinkage : 0 or "auto"
        With "auto", the predictors that stand out are chosen, and all are shrunk by one estimated
        amount, unless the data favour the chosen ones alone. It needs an intercept.
    categorical : "auto", or a list of columns
        Each becomes an indicator for every level but the first, with its own entry in `coef_`.
    n_threads : int, default the cores that the process is allowed

    Attributes
    ----------
    coef_, intercept_
        Of all the best fits, that with the shortest `coef_`.
    shrinkage_ : for each response
        The ridge penalty on the predictors at unit variance, or 0.
    chosen_ : (predictors,), whether each was chosen, and is not only shrunk
    rank_ : int
        Of the predictors, after centring if there is an intercept.
    dependent_ : (predictors,), whether each is a combination of others
    pivots_ : (predictors,), the share of each that those taken before it do not explain
    standardized_coef_
        The change in a response for one standard deviation of a predictor, in its own.
    ranking_ : (predictors,) or (responses, predictors)
        The predictors' positions, from the largest standardised coefficient down.
    rss_, tss_, n_samples_
        The weighted residual and centred total sums of squares, and the rows of positive weight.
    """

    _model_type = Model[Lines]

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        rtol: float | None = None,
        shrinkage: str | int = 0,
        categorical: ColumnList = "auto",
        n_threads: int | None = None,
    ) -> None:
        self.fit_intercept = fit_intercept
        self.rtol = rtol
        self.shrinkage = shrinkage
        self.categorical = categorical
        self.n_threads = n_threads

    def _fit_source(self, schema: Schema, source: Source) -> Model[Lines]:
        if schema.has_offsets:
            source = source.reworked(_less_offsets)
        objective = self._objective()
        (X, Y, weights), (rows, count, _) = equivalent_rows(source), source.shape
        first, like_y = 1 if self.fit_intercept else 0, schema.like_y
        rtol = source.rtol if self.rtol is None and source.rtol is not None else as_rtol(self.rtol)
        factorization = Factorization(
            X,
            weights=weights,
            rtol=with_intercept(rtol) if first else rtol,
            intercept=bool(first),
            copy=False,
            n_threads=self.n_threads,
        )
        fit, root = factorization.solve(Y), factorization.root()
        weight, slopes = len(X) if weights is None else weights.sum(), fit.x[first:].T
        levels, response_spreads = mean_and_spread(Y, weights)
        with np.errstate(over="ignore"):
            tss = weight * response_spreads**2
        if first:
            lines = Lines(root[0, 1:] / root[0, 0], slopes, levels, fit.x[0])
            spreads = np.hypot.reduce(root[1:, 1:], axis=0, initial=0) / np.sqrt(weight)
            spans_constant = False
        else:
            lines = Lines(np.zeros(count), slopes, *np.zeros((2, len(slopes))))
            spreads = mean_and_spread(X, weights)[1]
            left = factorization.solve(np.ones(len(X))).rss
            spans_constant = bool(left <= _CONSTANT_SHARE * weight)

        if objective.shrinks:
            options = Options(linear=np.ones(count, bool))
            solution = search_splines(source, schema.input_columns, options, objective)
            lines, fits = Lines.of(solution.splines, lines.means), Lazy(solution.fits)
            rss, penalties = solution.rss, solution.ridge_penalties
            chosen = solution.choices[0].inputs
        else:
            rss, penalties, chosen = fit.rss, np.zeros(len(slopes)), np.ones(count, bool)
            measures = rows, fit.rank, rss, tss, spans_constant
            fits = Lazy(least_squares_fits, lines, root, rtol, *measures)
        units = np.where(response_spreads > 0, response_spreads, np.inf)
        standardized = lines.slopes * spreads / units[:, None]
        attributes = {
            "rank_": fit.rank - first,
            "dependent_": fit.dependent[first:],
            "pivots_": fit.pivots[np.argsort(fit.order)][first:],
            "n_samples_": rows,
            "rss_": like_y(rss),
            "tss_": like_y(tss),
            "standardized_coef_": like_y(standardized),
            "ranking_": like_y(np.argsort(-np.abs(standardized), axis=1, kind="stable")),
            "shrinkage_": like_y(penalties),
            "chosen_": chosen,
        }
        return Model(schema, lines, None, attributes, Findings(fits))

    def _objective(self) -> Objective:
        if type(self.shrinkage) is int and not self.shrinkage:
            return _PLAIN
        objective = Objective.read(None, shrinkage=self.shrinkage)
        if objective.shrinks and not self.fit_intercept:
            raise ValueError("shrinkage='auto' needs fit_intercept=True")
        return objective

    def _refit(self, model: Model[Lines], rows: Rows) -> list[Spline]:
        return refit_splines(model, self._fit_source(model.schema, rows).function)

    def _describe(self, model: Model[Lines]) -> dict[str, Any]:
        return describe_lines(model)


def _less_offsets(rows: Rows) -> Rows:
    if rows.offsets is None:
        return rows
    return rows.changed(rows.X, rows.Y - rows.offsets[:, None])


def refit_splines(model: Model[Lines], lines: Lines) -> list[Spline]:
    """Other lines, on the terms of the model's own."""
    own = model.function
    moved = replace(lines, means=own.means, levels=lines(own.means[None], "continue", 1)[0])
    return moved.as_splines(np.zeros(len(own.means)), np.arange(len(own.means)))


def describe_lines(model: Model[Lines]) -> dict[str, Any]:
    lines, like_y = model.function, model.schema.like_y
    return {"coef_": like_y(lines.slopes), "intercept_": like_y(lines.intercepts)}
