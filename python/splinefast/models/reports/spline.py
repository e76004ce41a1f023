"""Reports of the spline regressors."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Self

import numpy as np

from splinefast._inputs import Array, BoolArray, Terms
from splinefast._splinefast import gcv_of
from splinefast.inference.design import Design
from splinefast.inference.distributions import ratio
from splinefast.inference.estimate import Estimate
from splinefast.kernels.axes import Axes
from splinefast.kernels.options import is_sequence
from splinefast.kernels.search_plan import SearchPlan
from splinefast.kernels.searcher import Searcher
from splinefast.kernels.table import Rows
from splinefast.models.knot_choice import Choice
from splinefast.models.reports.fit_plots import FitPlots
from splinefast.models.reports.spline_estimates import spline_estimates
from splinefast.models.spline_fit import SplineFit
from splinefast.report import plots

# More than an automatic search has sizes to report.
_ALL_SIZES = 10_000


class SplineReports(FitPlots):
    """For a model that keeps a `SplineFit`."""

    _fit: SplineFit

    def forget_rows(self) -> Self:
        """Drop the model's copy of its training rows, as before sharing or storing it."""
        self._require_fitted()
        self._fit = replace(self._fit, reduced=self._fit.reduced.mixed())
        return super().forget_rows()

    def plot_gcv(self, predictor: int | str, *, response: int | str = 0, ax: Any = None) -> Any:
        """GCV as each of a predictor's knots moves over the grid, and the other terms stay."""
        at, choice, _ = self._search_of(response)
        index = self._input_columns.index(predictor, "predictor")
        if len(choice.members) > 1:
            raise ValueError("an average of searches has no single set of knots to move")
        terms = choice.members[0]
        own = np.flatnonzero((terms["predictor"] == index) & (terms["side"] != 0))
        if not len(own):
            raise ValueError(f"{self._input_columns.label(index)} has no knots in this model")
        points = choice.axes.points[index]
        points = points[~np.isnan(points)]
        table = self._table(slice(at, at + 1))
        rss, ranks = np.array(
            [_moved(table, choice.axes, terms, k, points) for k in own.tolist()]
        ).swapaxes(0, 1)
        curves = gcv_of(rss, ranks + choice.extra_df[0], self.n_samples_)
        knots = terms["origin"][own]
        # Two knots in one place make a smaller model, which is not a candidate.
        curves[np.isin(points, knots) & (points != knots[:, None])] = np.nan
        labels = [f"knot {number + 1}" for number in range(len(own))]
        names = f"knot in {self._input_names[index]}", "GCV"
        return plots.error_curves(points, curves, labels, knots, names, ax)

    def plot_gcv_by_count(self, *, response: int | str = 0, ax: Any = None) -> Any:
        """The least GCV for each size of model, from a new search on this response alone.

        An automatic search shows each number of terms that it visits. One with fixed counts is
        repeated with the same count for every predictor, up to one more than the largest.
        """
        at, choice, plan = self._search_of(response)
        searcher = Searcher(self._table(slice(at, at + 1)), plan, choice.axes)
        if plan.counts is None:
            found = {model.rank - 1: model for model in searcher.automatic(_ALL_SIZES)}
            label, chosen = "terms", round(self._fit.ranks[at]) - 1
        else:
            label, chosen, found = "knots for each predictor", plan.counts.max(), {}
            for count in range(chosen + 2):
                counts = np.where(plan.counts > 0, count, 0)
                try:
                    found[count] = searcher.fixed(counts)[0][0]
                except ValueError:
                    break  # more columns than the rows allow
        sizes = np.array(sorted(found))
        rss, df = np.transpose([(found[size].rss, found[size].df) for size in sizes])
        curve = gcv_of(searcher.sample.mean_rss(rss), df, self.n_samples_)
        return plots.error_curves(sizes, curve[None], [""], chosen, (label, "GCV"), ax)

    def _search_of(self, response: int | str) -> tuple[int, Choice, SearchPlan]:
        at = self._response_index(response)
        choice = self._fit.choices[at]
        if choice.plan is None:
            raise ValueError("this model's knots did not come from a search on the response")
        return at, choice, choice.plan

    def _make_estimates(self) -> list[Estimate]:
        given = self._fitted_options["degree"]
        degrees = given if is_sequence(given) else [given] * len(self._fit.splines)
        return spline_estimates(self._fit, [isinstance(degree, str) for degree in degrees])

    def _tabulated(self, is_classical: bool) -> tuple[list[Estimate], list[str], list[str]]:
        return self._estimates, self._input_names, self._fit_notes()

    def _fit_notes(self) -> list[str]:
        notes = []
        if (members := len(self._fit.choices[0].members)) > 1:
            notes.append(
                f"The model is the mean of {members} fits, and its rank is their mean rank."
            )
        if self._fit.coupled.any():
            coupled = ", ".join(np.compress(self._fit.coupled, self._response_names))
            notes.append(f"Fitted together by weighted least squares: {coupled}.")
        if notes:
            notes[-1] += " F is Wald's, and not the ratio of the mean squares."
        return notes

    def _linear_inputs(self, response: int) -> BoolArray:
        choice = self._fit.choices[response]
        return (choice.axes.sizes == 0) & (choice.axes.powers <= 1)

    def _residual_products(self) -> Array:
        fit = self._fit
        errors = fit.reduced.responses.copy()
        for index, (spline, places) in enumerate(zip(fit.splines, fit.places, strict=True)):
            coefficients = spline.coefficients.copy()
            coefficients[0] -= fit.responses.centres[index]
            errors[:, index] -= (
                fit.reduced.design[:, places] @ coefficients * fit.responses.scales[index]
            )
        return errors.T @ errors


def _moved(table: Rows, axes: Axes, terms: Terms, knot: int, points: Array) -> tuple[Array, Array]:
    """The RSS and the rank with one of the terms at each of some points."""
    candidates = np.repeat(terms[knot], len(points))
    candidates["origin"] = points
    reduced = table.reduced(axes, np.concatenate([np.delete(terms, knot), candidates]))
    rest = Design.of(reduced, slice(len(terms) - 1))
    columns = reduced.design[:, len(terms) - 1 :]
    new, errors = rest.residuals(columns), rest.residuals(reduced.responses[:, 0])
    sizes = (new**2).sum(axis=0)
    is_new = sizes > 1e-20 * (columns**2).sum(axis=0)
    gains = np.where(is_new, ratio((errors @ new) ** 2, sizes), 0)
    return np.maximum(errors @ errors - gains, 0) / table.responses.scales**2, rest.rank + is_new
