"""The plots that every regressor has."""

from __future__ import annotations

from typing import Any

import numpy as np

from splinefast._inputs import Array
from splinefast.inference.estimate import Estimate
from splinefast.inference.intervals import half_widths
from splinefast.kernels.options import is_sequence
from splinefast.models.reports.base import ReportingRegressor, as_level
from splinefast.report import plots

_PLOTTED_EFFECTS = 12
_CURVE_POINTS = 200


class FitPlots(ReportingRegressor):
    """Partial effects and residuals."""

    def plot_effect(
        self,
        predictor: int | str,
        *,
        response: int | str = 0,
        level: float = 0.95,
        residuals: bool = True,
        ax: Any = None,
    ) -> Any:
        """A predictor's partial effect, with its knots, band and partial residuals."""
        return self.plot_effects(
            [predictor], response=response, level=level, residuals=residuals, ax=ax
        )[0]

    def plot_effects(
        self,
        predictors: Any = None,
        *,
        response: int | str = 0,
        level: float = 0.95,
        residuals: bool = True,
        ax: Any = None,
    ) -> list[Any]:
        """`plot_effect` for several predictors, by default the 12 with the largest effects.

        `ax` holds the axes to draw on, and limits the default choice to their number.
        """
        at, level = self._response_index(response), as_level(level)
        estimate = self._estimates[at]
        if predictors is None:
            chosen = self._largest_effects(
                estimate, _PLOTTED_EFFECTS if ax is None else np.size(ax)
            )
        else:
            keys = predictors if is_sequence(predictors) else [predictors]
            chosen = [self._input_columns.index(key, "predictors") for key in keys]
        if not chosen:
            raise ValueError("there is no effect to plot: no predictor is listed or in the model")
        reference = self._reference_fit(estimate, at)
        rows = None
        if self._training is not None:
            inputs = self._inputs(self._training.X)
            rows = inputs, self._training.Y[:, at] - estimate.spline(inputs, "continue")
        axes = plots.panels(len(chosen), ax)
        for index, panel in zip(chosen, axes, strict=True):
            x, points = self._effect_points(estimate, index, rows)
            fit = estimate.effect_at(index, x)
            other = None if reference is None else reference.estimate.effect_at(index, x)
            widths, knots = None, estimate.spline.knots()[index]
            if other is not None or not estimate.intervals_need_rows:
                widths = half_widths(fit, level, 0, other)
            names = self._input_names[index], self._response_names[at]
            plots.effect(x, fit.values, widths, knots, points if residuals else None, names, panel)
        return axes

    def plot_residuals(self, *, response: int | str = 0, ax: Any = None) -> Any:
        """Standardised residuals against fitted values."""
        at = self._response_index(response)
        checks = self._checks(at, self._estimates[at])
        return plots.residuals(checks.fitted, checks.standardized, checks.response, ax)

    def plot_qq(self, *, response: int | str = 0, ax: Any = None) -> Any:
        """Standardised residuals against normal quantiles."""
        at = self._response_index(response)
        return plots.normal_quantiles(self._checks(at, self._estimates[at]).standardized, ax)

    def _largest_effects(self, estimate: Estimate, count: int) -> list[int]:
        active = np.flatnonzero(estimate.spline.active()).tolist()
        lower, upper = estimate.spline.bounds.T
        inputs = np.linspace(lower, upper, 17)
        if self._training is not None:
            inputs = self._inputs(self._training.X[:: 1 + self.n_samples_ // 1000])
        sizes = [estimate.spline.part(at)(inputs[:, [at]], "continue").std() for at in active]
        return [active[at] for at in np.argsort(np.negative(sizes), kind="stable")[:count]]

    @staticmethod
    def _effect_points(
        estimate: Estimate, index: int, rows: tuple[Array, Array] | None
    ) -> tuple[Array, tuple[Array, Array] | None]:
        """Where to draw an effect, and its partial residuals if the inputs and errors are known."""
        part, points = estimate.spline.part(index), None
        lower, upper = part.bounds[0]
        if rows is not None:
            own, errors = rows[0][:, index], rows[1]
            lower, upper = own.min(), own.max()
            points = own, errors + part(own[:, None], "continue")
        # Each side of a knot gets a point, so that steps are upright.
        knots = part.knots()[0]
        x = np.hstack(
            [np.linspace(lower, upper, _CURVE_POINTS), knots, np.nextafter(knots, -np.inf)]
        )
        return np.unique(x.clip(lower, upper)), points
