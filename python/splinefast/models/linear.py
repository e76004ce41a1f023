"""Linear regression by the modified Huang method."""

from __future__ import annotations

from typing import Any

import numpy as np

from splinefast import _splinefast
from splinefast._inputs import Array
from splinefast.kernels.axes import Axes, mean_and_spread
from splinefast.kernels.least_squares import Factorization, as_rtol
from splinefast.kernels.table import Rows, Table
from splinefast.models.reports.linear import LeastSquaresReports
from splinefast.models.table_regressor import TableRegressor


def centred_root(table: Table) -> tuple[Array, Array, float]:
    """The weighted means of X and Y side by side, a root of their centred values, and Σ weights."""
    profile = table.profile(np.empty(0))
    axes = Axes.of(profile, np.empty((table.shape[1], 0)), 1)
    terms = axes.terms()
    reduced = table.reduced(axes, terms)
    ones, columns = reduced.design[:, 0], np.hstack([reduced.design[:, 1:], reduced.responses])
    weight = float(ones @ ones)
    shifts = ones @ columns / weight
    # Constant predictors have no term.
    places = np.concatenate([terms["predictor"][1:], table.shape[1] + np.arange(table.shape[2])])
    scales = np.concatenate([terms["scale"][1:], table.responses.scales])
    means = np.concatenate([profile.median, table.responses.centres])
    means[places] += shifts / scales
    root = np.zeros((len(columns), len(means)))
    root[:, places] = (columns - np.outer(ones, shifts)) / scales
    return means, root, weight


class ABSRegressor(LeastSquaresReports, TableRegressor):
    """Least squares of any shape and rank, for one or more responses.

    Parameters
    ----------
    fit_intercept : bool
    rtol : float, default 1e-13
        A predictor is dependent if the others explain all but this share of its length before
        centring. Raise it to find totals that are sums of parts only up to rounding.
    n_threads : int, default the cores that the process is allowed

    Attributes
    ----------
    coef_, intercept_
        Of all the best fits, that with the shortest `coef_`.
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

    def __init__(
        self, *, fit_intercept: bool = True, rtol: float | None = None, n_threads: int | None = None
    ) -> None:
        self.fit_intercept = fit_intercept
        self.rtol = rtol
        self.n_threads = n_threads

    def _fit_table(self, table: Table) -> None:
        rows, count, _ = table.shape
        if isinstance(table, Rows):
            X, Y, weights = table.X, table.Y, table.weights
        else:
            # Rows either side of the means have the same means and cross-products as the data.
            means, root, weight = centred_root(table)
            stand_ins = means + np.vstack([root, -root]) * np.sqrt(len(root) / weight)
            X, Y = stand_ins[:, :count], stand_ins[:, count:]
            weights = np.full(len(X), weight / len(X))
        first = 1 if self.fit_intercept else 0
        options: dict[str, Any] = {"weights": weights, "n_threads": self.n_threads, "copy": False}
        factorization = Factorization(X, rtol=as_rtol(self.rtol), intercept=bool(first), **options)
        fit = factorization.solve(Y)
        coef = fit.x[first:].T
        intercept = fit.x[0] if first else np.zeros(len(coef))

        self.coef_, self.intercept_ = self._like_y(coef), self._like_y(intercept)
        self.rank_ = fit.rank - first
        self.dependent_ = fit.dependent[first:]
        self.pivots_ = fit.pivots[np.argsort(fit.order)][first:]
        self.n_samples_ = rows
        self.rss_ = self._like_y(fit.rss)
        self._root = factorization.root()

        weight = len(X) if weights is None else weights.sum()
        if first:
            self._means = self._root[0, 1:] / self._root[0, 0]
            spreads = np.hypot.reduce(self._root[1:, 1:], axis=0, initial=0) / np.sqrt(weight)
        else:
            self._means = np.zeros(count)
            spreads = mean_and_spread(X, weights)[1]
        response_means, response_spreads = mean_and_spread(Y, weights)
        self._response_means = response_means * first
        with np.errstate(over="ignore"):
            self.tss_ = self._like_y(weight * response_spreads**2)
        standardized = (
            coef * spreads / np.where(response_spreads > 0, response_spreads, np.inf)[:, None]
        )
        self.standardized_coef_ = self._like_y(standardized)
        self.ranking_ = self._like_y(np.argsort(-np.abs(standardized), axis=1, kind="stable"))

    def _predict_rows(self, X: Array) -> Array:
        coef = np.atleast_2d(self.coef_)
        return (
            _splinefast.project_centred(X, self._means, coef.T, self._threads)
            + self._response_means
        )
