"""Reports of the PCA spline."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from splinefast._inputs import BoolArray, as_integer
from splinefast.inference.estimate import Estimate
from splinefast.inference.reference import Reference
from splinefast.inference.significance import Significance
from splinefast.kernels.spline import Spline, merge_terms
from splinefast.models.reports.components import ComponentPlots, chosen_count
from splinefast.models.reports.linear import linear_spline
from splinefast.models.reports.spline import SplineReports
from splinefast.report import plots
from splinefast.report.equations import Equations, Formula


class PCASplineReports(ComponentPlots, SplineReports):
    """The summary is in the components. So is all else, unless the model is "two-stage"."""

    def stage_equations(self, form: str = "truncated", *, digits: int = 6) -> Equations:
        """The responses in the components, and then each component in the predictors."""
        self._require_fitted()
        names = self._components.names
        if self._is_two_stage:
            components = [component.spline for component in self.component_splines_]
        else:
            spreads = np.hypot.reduce(self.loadings_, axis=0, initial=0) * self.scale_
            components = [
                linear_spline(0, row / self.scale_, self.mean_, spreads, np.flatnonzero(row))
                for row in self.components_
            ]
        formulas = self._formulas(self._component_estimates(), names, digits)
        # Where the components cancel in a response, their own rounding grows as much.
        digits = max(formula.digits for formula in formulas)
        formulas += [
            Formula.of(name, spline, self._predictor_names, np.sqrt(variance), digits)
            for name, spline, variance in zip(
                names, components, self.explained_variance_, strict=False
            )
        ]
        return self._equations(formulas, form)

    def plot_component_gcv(self, component: int = 0, *, ax: Any = None) -> Any:
        """For "two-stage": a component's GCV against each of its predictors' number of knots."""
        self._require_components()
        if not self._is_two_stage:
            raise ValueError("only method='two-stage' fits splines to the components")
        own = self.component_splines_[as_integer(component, "component", 0, self.n_components_ - 1)]
        labels = [self._predictor_names[index] for index in own.predictors]
        chosen, names = list(map(len, own.knots)), ("knots", f"GCV of PC{component + 1}")
        return plots.error_curves(own.knot_counts, own.gcv_by_count, labels, chosen, names, ax)

    @property
    def _chose_count(self) -> bool:
        return isinstance(self._fitted_options["n_components"], str)

    def _component_estimates(self) -> list[Estimate]:
        estimates = super()._make_estimates()
        if not self._chose_count:
            return estimates
        count = chosen_count(self.n_components_, self._components.count)
        return [
            replace(own, selection=own.selection.after(count) if own.selection else count)
            for own in estimates
        ]

    def _make_estimates(self) -> list[Estimate]:
        estimates = self._component_estimates()
        if not self._is_two_stage:
            return estimates
        parts = [component.spline for component in self.component_splines_]
        parts.insert(0, Spline.constant(self._splines[0].bounds, self._splines[0].degree))
        terms, places = merge_terms([part.terms for part in parts])
        composition = np.zeros((len(terms), 1 + self._components.count))
        for column, part, own in zip(composition.T, parts, places, strict=False):
            column[own] = part.coefficients
        return [
            replace(
                own,
                spline=spline,
                factor=composition @ own.textbook_map @ own.factor,
                row_space=None,
            )
            for own, spline in zip(estimates, self._splines, strict=True)
        ]

    def _tabulated(self, is_classical: bool) -> tuple[list[Estimate], list[str], list[str]]:
        return self._component_estimates(), self._components.names, self._fit_notes()

    def _linear_inputs(self, response: int) -> BoolArray:
        if self._is_two_stage:
            return np.zeros(self.n_features_in_, dtype=bool)
        return super()._linear_inputs(response)

    def _honest_tests(self, estimate: Estimate, response: int) -> Significance:
        if self._training is None or estimate.selection is None or not self._chose_count:
            return super()._honest_tests(estimate, response)
        classical = Significance.classical(estimate)
        each, holds_every_line = classical.predictor_p_values, True
        if not self._is_two_stage:
            reference = self._reference(estimate, response)
            each, holds_every_line = reference.predictor_p_values(), reference.holds_every_line
        if self.n_components_ > 1:
            # The last component is there because it did best of those that were left.
            left = min(self.n_features_in_, self.n_samples_ // 3) - self.n_components_ + 1
            each[-1] = np.minimum(each[-1] * left, 1)
        # The components kept depend on the response, but the predictors do not.
        table = self._table(slice(response, response + 1), self._training.X)
        linear = np.full(self.n_features_in_, self._is_two_stage)
        p_value = Reference(table, linear, 1).overall_p_value()
        return classical.bounded(estimate.selection).replaced(p_value, each, holds_every_line)
