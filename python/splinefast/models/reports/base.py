"""The reports that every regressor has."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from splinefast._inputs import (
    Array,
    BoolArray,
    Data,
    as_choice,
    as_columns,
    as_integer,
    as_number,
    as_weights,
    is_pandas,
)
from splinefast.inference.distributions import ratio
from splinefast.inference.estimate import Estimate
from splinefast.inference.held_out import HeldOutError
from splinefast.inference.intervals import Intervals, half_widths
from splinefast.inference.reference import Reference, ReferenceFit
from splinefast.inference.significance import Significance
from splinefast.kernels.basis import filled_basis
from splinefast.kernels.options import Predictors
from splinefast.kernels.table import Rows
from splinefast.models.base import Regressor, Training
from splinefast.report.equations import Equations, Formula
from splinefast.report.residuals import ResidualChecks, check_residuals
from splinefast.report.responses import ByResponse
from splinefast.report.summary import summarise

# A regressor keeps its training rows if X has at most this many values.
KEPT_VALUES = 1 << 22
# Made on first use, and dropped by a fit, with the rows, and from a pickle.
_DERIVED = "_estimates", "_reference_fits", "_effects"


class ReportingRegressor(Regressor):
    """A subclass provides `_make_estimates`, and overrides the other hooks as it needs."""

    _training: Training | None
    _fitted_options: dict[str, Any]

    def _make_estimates(self) -> list[Estimate]:
        """For each response, as a function of the inputs."""
        raise NotImplementedError

    def _inputs(self, X: Array) -> Array:
        return X

    @property
    def _input_columns(self) -> Predictors:
        return self._predictors

    @property
    def _input_names(self) -> list[str]:
        return list(self._input_columns.names or self._predictor_names)

    @property
    def _extrapolation(self) -> str:
        return "continue"

    def _tabulated(self, is_classical: bool) -> tuple[list[Estimate], list[str], list[str]]:
        """The estimates that match `coef_`, the names of their predictors, and any notes."""
        return self._estimates, self._input_names, []

    def _linear_inputs(self, response: int) -> BoolArray:
        """Which inputs the model can only give a straight line."""
        return np.ones(self._input_columns.count, dtype=bool)

    def _honest_tests(self, estimate: Estimate, response: int) -> Significance:
        classical = Significance.classical(estimate)
        if estimate.selection is None:
            return classical
        bounded = classical.bounded(estimate.selection)
        if self._training is None:
            return bounded
        reference = self._reference(estimate, response)
        return bounded.replaced(
            reference.overall_p_value(), reference.predictor_p_values(), reference.holds_every_line
        )

    def _held_out_error(
        self, estimate: Estimate, response: int, reference: Estimate
    ) -> HeldOutError | None:
        """The model's cross-validated error, if it has one and predicts better than `reference`."""
        return None

    def _residual_products(self) -> Array | None:
        """EᵀWE, or any rescaling of its rows and columns alike. None if it is not known."""
        if self._training is None:
            return None
        errors = self._weighted_residuals(self._training)
        return errors.T @ errors

    def restore_rows(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Give the training rows back to a model that has not kept them, for its reports.

        The arrays are not copied, and `forget_rows` drops them again.
        """
        predictors = self._read_predictors(X)
        responses = as_columns(y, "y", len(predictors))
        weights = as_weights(sample_weight, (len(predictors),), name="sample_weight")
        training = Training.of(predictors, responses, weights)
        expected = self.n_samples_, len(self._response_names)
        if training.Y.shape != expected:
            raise ValueError(
                f"the model was fitted to (rows, responses) = {expected}, not {training.Y.shape}"
            )
        rss = (self._weighted_residuals(training) ** 2).sum(axis=0)
        for value, estimate in zip(rss, self._estimates, strict=True):
            if (
                estimate.tss
                and abs(value - estimate.rss) > 1e-4 * estimate.rss + 1e-9 * estimate.tss
            ):
                raise ValueError(
                    f"these are not the training rows and weights: their residual sum of squares "
                    f"is {value:g}, and the model's is {estimate.rss:g}"
                )
        self._keep_rows(None)
        self._training = training
        return self

    def forget_rows(self) -> Self:
        """Drop the model's copy of its training rows, as before sharing or storing it."""
        self._keep_rows(None)
        return self

    def _keep_rows(self, training: Training | None) -> None:
        """Every fit calls this. It copies the rows for the reports, unless there are too many."""
        for name in _DERIVED:
            self.__dict__.pop(name, None)
        self._training = None
        if training is not None and training.X.size <= KEPT_VALUES:
            weights = None if training.weights is None else training.weights.copy()
            self._training = Training(np.array(training.X), np.array(training.Y), weights)

    @cached_property
    def _estimates(self) -> list[Estimate]:
        return self._make_estimates()

    @cached_property
    def _reference_fits(self) -> dict[int, ReferenceFit]:
        """By response, once made."""
        return {}

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        return {name: value for name, value in state.items() if name not in _DERIVED}

    def summary(self, tests: str = "auto", *, level: float = 0.95) -> Any:
        """Coefficients, tests and measures of fit: a `Summary`, or a `ByResponse` of them.

        Parameters
        ----------
        tests : "auto" or "classical"
            "auto" allows for what the response chose, such as knots or a number of components.
            "classical" treats those as given in advance.
        level : float, of the coefficients' intervals
        """
        self._require_fitted()
        is_classical = as_choice(tests, "tests", ("auto", "classical")) == "classical"
        level = as_level(level)
        estimates, names, notes = self._tabulated(is_classical)
        summaries = [
            summarise(
                estimate,
                Significance.classical(estimate)
                if is_classical
                else self._honest_tests(estimate, at),
                model=type(self).__name__,
                response=self._response_names[at],
                names=names,
                level=level,
                notes=notes,
            )
            for at, estimate in enumerate(estimates)
        ]
        correlation = None
        if len(summaries) > 1 and (products := self._residual_products()) is not None:
            sizes = np.sqrt(np.diag(products))
            correlation = ratio(products, np.outer(sizes, sizes))
        return self._by_response(summaries, correlation)

    def confidence_interval(self, X: Data, *, level: float = 0.95) -> Intervals:
        """Pointwise intervals for the mean response at the rows of X."""
        return self._intervals(X, level, False)

    def prediction_interval(
        self, X: Data, *, level: float = 0.95, sample_weight: Data = None
    ) -> Intervals:
        """Intervals for new observations at the rows of X, whose weights are 1 unless given."""
        return self._intervals(X, level, True, sample_weight)

    def residual_checks(self) -> Any:
        """Tests of the errors' assumptions: a `ResidualChecks`, or a `ByResponse` of them."""
        self._require_fitted()
        return self._by_response([self._checks(*pair) for pair in enumerate(self._estimates)])

    def equation(self, form: str = "truncated", *, digits: int = 6) -> Equations:
        """The model in the data's units and names, which holds inside the training range.

        Parameters
        ----------
        form : "truncated", or "segments" for each predictor's term interval by interval
        digits : int, the significant digits. More are printed where terms would cancel.
        """
        self._require_fitted()
        return self._equations(self._formulas(self._estimates, self._input_names, digits), form)

    def _response_index(self, response: int | str) -> int:
        self._require_fitted()
        names = self._response_names
        return Predictors(len(names), names).index(response, "response")

    def _by_response(self, reports: list[Any], correlation: Array | None = None) -> Any:
        if self._flat_response:
            return reports[0]
        return ByResponse(self._response_names, reports, correlation)

    def _rows(self, purpose: str) -> Training:
        if self._training is None:
            raise ValueError(
                f"{purpose} need the training rows, which this model has not kept: "
                "call restore_rows(X, y) first"
            )
        return self._training

    def _table(self, responses: slice, inputs: Array | None = None) -> Rows:
        training = self._rows("tests and plots that repeat a search")
        X = self._inputs(training.X) if inputs is None else inputs
        return Rows(X, training.Y[:, responses], training.weights, self._threads)

    def _reference(self, estimate: Estimate, response: int) -> Reference:
        table = self._table(slice(response, response + 1))
        return Reference(table, self._linear_inputs(response), estimate.spline.degree)

    def _reference_fit(self, estimate: Estimate, response: int) -> ReferenceFit | None:
        if estimate.selection is None or self._training is None:
            return None
        if response not in self._reference_fits:
            fit = self._reference(estimate, response).fit()
            held_out = self._held_out_error(estimate, response, fit.estimate)
            self._reference_fits[response] = replace(fit, held_out=held_out)
        fit = self._reference_fits[response]
        return fit if fit.estimate.residual_df > 0 else None

    def _weighted_residuals(self, training: Training) -> Array:
        inputs = self._inputs(training.X)
        fitted = [estimate.spline(inputs, "continue") for estimate in self._estimates]
        errors = training.Y - np.transpose(fitted)
        return errors if training.weights is None else errors * np.sqrt(training.weights)[:, None]

    def _require_allowed(self, inputs: Array) -> None:
        """Raise if the model refuses to predict these rows."""

    def _intervals(
        self, X: Data, level: float, is_new: bool, sample_weight: Data = None
    ) -> Intervals:
        """For new observations, or for the mean."""
        predictors = self._read_predictors(X)
        weights = as_weights(sample_weight, (len(predictors),), name="sample_weight")
        noise = (1 if weights is None else ratio(1, weights)) if is_new else None
        level, inputs, extrapolation = (
            as_level(level),
            self._inputs(predictors),
            self._extrapolation,
        )
        self._require_allowed(inputs)
        parts = [
            self._band(at, inputs, extrapolation, level, noise)
            for at in range(len(self._estimates))
        ]
        fit, widths = parts[0] if self._flat_response else np.transpose(parts, (1, 2, 0))
        index = X.index if is_pandas(X) else None
        return Intervals(fit, fit - widths, fit + widths, self._response_names, index)

    def _band(
        self,
        response: int,
        inputs: Array,
        extrapolation: str,
        level: float,
        noise: Array | float | None,
    ) -> tuple[Array, Array]:
        """One response's fitted values and half-widths."""
        estimate, new = self._estimates[response], 0 if noise is None else noise
        if estimate.intervals_need_rows:
            self._rows("intervals that allow for the choice of the components")
        fit = estimate.at(inputs, extrapolation, self._threads)
        reference = self._reference_fit(estimate, response)
        if reference is None:
            return fit.values, half_widths(fit, level, new)
        if reference.held_out:
            return fit.values, reference.held_out.half_widths(fit, level, new)
        other = reference.estimate.at(inputs, extrapolation, self._threads)
        # Effects that no fit has seen are already part of the estimated error variance.
        extra = reference.unseen_variance if noise is None else noise
        return fit.values, half_widths(fit, level, extra, other)

    def _checks(self, response: int, estimate: Estimate) -> ResidualChecks:
        training = self._rows("residual checks and plots")
        basis = filled_basis(self._inputs(training.X), estimate.spline.terms, None, self._threads)
        return check_residuals(
            self._response_names[response],
            training.Y[:, response],
            basis @ estimate.spline.coefficients,
            training.weights,
            basis @ estimate.factor,
            estimate.residual_variance,
        )

    def _formulas(self, estimates: list[Estimate], names: Any, digits: int) -> list[Formula]:
        """For each response, in the inputs of these names."""
        digits = as_integer(digits, "digits", 1, 17)
        return [
            Formula.of(response, estimate.spline, names, estimate.spread, digits)
            for response, estimate in zip(self._response_names, estimates, strict=True)
        ]

    @staticmethod
    def _equations(formulas: list[Formula], form: str) -> Equations:
        is_segmented = as_choice(form, "form", ("truncated", "segments")) == "segments"
        return Equations(formulas, is_segmented)


def as_level(level: Any) -> float:
    """The level of an interval."""
    return as_number(level, "level", below=1)
