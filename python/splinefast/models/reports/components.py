"""Reports of the models that have components."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Self

import numpy as np

from splinefast._inputs import Array, as_integer
from splinefast.inference.distributions import f_tail, ratio
from splinefast.inference.estimate import Estimate, Selection
from splinefast.inference.held_out import HeldOutError, least_noise
from splinefast.inference.significance import Significance
from splinefast.kernels.components import ComponentProblem
from splinefast.kernels.options import is_sequence
from splinefast.models.base import Training
from splinefast.models.reports.fit_plots import FitPlots
from splinefast.models.reports.linear import linear_estimate, linear_spline
from splinefast.report import plots

_JACKKNIFE_GROUPS = 30
_PLOTTED_LOADINGS = 3


def chosen_count(count: int, predictors: int) -> Selection:
    """For leading components. The factors k(k + 1) share out a test's level among all counts."""
    log_factor = np.log(max(count * (count + 1), 1))
    return Selection("number of components", log_factor, np.full(predictors, log_factor), count)


class ComponentPlots(FitPlots):
    """For a model with `explained_variance_ratio_` and `loadings_`."""

    def plot_scree(self, *, ax: Any = None) -> Any:
        """The share of the predictors' variance in each of the model's components."""
        self._require_components()
        return plots.scree(self.explained_variance_ratio_, ax)

    def plot_loadings(self, components: Any = None, *, ax: Any = None) -> Any:
        """The loadings of some components, given by position from 0: by default the first three."""
        self._require_components()
        if components is None:
            components = range(min(self.n_components_, _PLOTTED_LOADINGS))
        keys = components if is_sequence(components) else [components]
        chosen = [as_integer(key, "components", 0, self.n_components_ - 1) for key in keys]
        if not chosen:
            raise ValueError("components is empty")
        labels = [f"component {index + 1}" for index in chosen]
        return plots.loadings(self.loadings_[chosen], labels, self._predictor_names, ax)

    def _require_components(self) -> None:
        self._require_fitted()
        if not self.n_components_:
            raise ValueError("there is nothing to plot: the model has no components")


class ComponentReports(ComponentPlots):
    """For `PCRegressor` and `PLSRegressor`."""

    def forget_rows(self) -> Self:
        """Drop the model's copy of its training rows, and `scores_`, which would give them away."""
        self._require_fitted()
        self.scores_: Array | None = None
        return super().forget_rows()

    def plot_rmsep(self, *, ax: Any = None) -> Any:
        """The held-out error against the number of components. Several responses share a scale."""
        self._require_fitted()
        if self.rmsep_ is None:
            raise ValueError("n_components was given, so no held-out errors were computed")
        curves, label = np.atleast_2d(self.rmsep_.T), "RMSEP"
        if len(curves) > 1:
            curves, label = ratio(curves, curves[:, :1]), "RMSEP, relative to the mean's"
        counts, names = np.arange(curves.shape[1]), ("components", label)
        return plots.error_curves(
            counts, curves, self._response_names, self.n_components_, names, ax
        )

    def _make_estimates(self) -> list[Estimate]:
        rows, count, width = self.n_samples_, self.n_components_, self.n_features_in_
        # The scores are uncorrelated, so each coefficient's variance is its own.
        lengths = np.sqrt(self.explained_variance_ * (self._total_weight * (rows - 1) / rows))
        factor = np.zeros((1 + width, 1 + count))
        factor[0, 0] = self._total_weight**-0.5
        factor[1:, 1:] = (self.components_ / self.scale_).T / lengths
        selection = None if self.rmsep_ is None else chosen_count(count, width)
        if self._partial:
            selection = Selection("components", 0, np.zeros(width), None)

        estimates = []
        totals = zip(np.atleast_1d(self.rss_), np.atleast_1d(self.tss_), strict=True)
        for slopes, level, (rss, tss) in zip(
            np.atleast_2d(self.coef_), self._response_mean, totals, strict=True
        ):
            spline = linear_spline(level, slopes, self.mean_, self._deviations, np.arange(width))
            estimate = linear_estimate(
                spline, factor, rows, self._total_weight, 1 + count, rss, tss
            )
            estimates.append(replace(estimate, selection=selection))
        return estimates

    def _tabulated(self, is_classical: bool) -> tuple[list[Estimate], list[str], list[str]]:
        estimates = self._estimates
        notes = [
            "The coefficients are shrunk onto the components, so one can be far from 0 for a "
            "predictor that has no effect of its own."
        ]
        if is_classical:
            return estimates, self._input_names, notes
        if self._training is None:
            notes.append("Tests of each predictor need the rows: call restore_rows(X, y).")
        if self._partial:
            notes.append(
                "Partial least squares uses more degrees of freedom than its rank. Its standard "
                "errors come from a jackknife on the rows."
            )
            factors = np.full((len(estimates), 1 + self.n_features_in_, 1), np.nan)
            if self._training is not None and self.n_samples_ > 2:
                factors = self._jackknife(self._training)
            estimates = [
                replace(
                    own, factor=factor / (np.sqrt(own.residual_variance) or np.nan), has_df=False
                )
                for own, factor in zip(estimates, factors, strict=True)
            ]
        return estimates, self._input_names, notes

    def _honest_tests(self, estimate: Estimate, response: int) -> Significance:
        tests = Significance.classical(estimate)
        if estimate.selection is not None:
            tests = tests.bounded(estimate.selection)
        p_value, each = tests.p_value, np.full(self.n_features_in_, np.nan)
        holds_every_line = True
        if self._training is not None:
            reference = self._reference(estimate, response)
            each, holds_every_line = reference.predictor_p_values(), reference.holds_every_line
            if estimate.selection is not None:
                p_value = reference.overall_p_value()
        elif self._partial:
            # No fit in the predictors' span explains more than least squares on all of them.
            df, room = self.n_features_in_, estimate.rows - 1 - self.n_features_in_
            statistic = ratio(max(estimate.tss - estimate.rss, 0) * room, estimate.rss * df)
            p_value = f_tail(statistic, df, room)
        method = tests.method if self._training is None else "reference"
        return replace(tests.replaced(p_value, each, holds_every_line), method=method, factors=None)

    def _held_out_error(
        self, estimate: Estimate, response: int, reference: Estimate
    ) -> HeldOutError | None:
        training, rows = self._rows("intervals"), estimate.rows
        if rows < 3 or estimate.is_constant:
            return None
        # One standard error is added, as the least of several estimates is too small.
        total = self._rmsep(training)[response] ** 2 * (1 + np.sqrt(2 / rows))
        total *= estimate.total_weight / rows
        if total * reference.residual_df >= reference.residual_variance * rows:
            return None
        roots = np.ones(rows) if training.weights is None else np.sqrt(training.weights)
        X = (training.X - self.mean_) / self.scale_ * roots[:, None]
        y = (training.Y[:, response] - self._response_mean[response]) * roots
        # The fitted coefficients alone add this much to the noise.
        most = total / (1 + estimate.rank / rows)
        return HeldOutError(total, min(least_noise(X, y, self.n_components_), most))

    def _rmsep(self, training: Training) -> Array:
        """For each response, with the model's number of components."""
        if self.rmsep_ is not None:
            return np.atleast_1d(self.rmsep_[self.n_components_])
        validation = self._problem(training).leave_one_out(self.n_components_)
        return np.sqrt(validation.errors[-1]) * validation.response_spread

    def _problem(self, training: Training) -> ComponentProblem:
        scale = bool(self._fitted_options["scale"])
        return ComponentProblem(
            training.X, training.Y, training.weights, self._partial, scale, self._threads
        )

    def _jackknife(self, training: Training) -> Array:
        """(responses, terms, groups): factors of the covariance of each response's coefficients."""
        X, Y, weights = training.X, training.Y, training.weights
        count = min(len(X), _JACKKNIFE_GROUPS)
        fits = []
        for group in range(count):
            kept = np.arange(len(X)) % count != group
            own = None if weights is None else weights[kept]
            fit = self._problem(Training(X[kept], Y[kept], own)).fit(self.n_components_)
            slopes = (fit.directions / fit.scale).T @ fit.response_loadings
            fits.append(np.vstack([fit.response_mean + (self.mean_ - fit.mean) @ slopes, slopes]))
        return (fits - np.mean(fits, axis=0)).T * np.sqrt((count - 1) / count)
