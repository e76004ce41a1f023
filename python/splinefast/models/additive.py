"""What every spline regressor does with its fitted splines."""

from __future__ import annotations

from functools import cached_property
from typing import Any, Self

import numpy as np

from splinefast._inputs import Array, Data, as_choice, as_floats, as_integer, require_finite
from splinefast.kernels.moments import Moments, MomentTable
from splinefast.kernels.options import is_labelled, is_sequence
from splinefast.kernels.spline import EXTRAPOLATIONS, Spline
from splinefast.kernels.table import Table
from splinefast.models.base import atomic
from splinefast.models.knot_choice import OPTIONS
from splinefast.models.reports.spline import SplineReports
from splinefast.models.spline_fit import SplineFit
from splinefast.models.table_regressor import TableRegressor


class AdditiveRegressor(SplineReports, TableRegressor):
    """Predicts each response by an additive spline in some inputs, by default the predictors."""

    _fit: SplineFit
    _splines: list[Spline]

    @property
    def _extrapolation(self) -> str:
        return as_choice(self.extrapolation, "extrapolation", EXTRAPOLATIONS)

    def _store(self, fit: SplineFit) -> None:
        """Keep the fit, and describe it with a list or an array over the responses."""
        as_choice(self.extrapolation, "extrapolation", EXTRAPOLATIONS)
        self._fit, self._splines = fit, fit.splines
        textbook = [spline.textbook_coefficients() for spline in fit.splines]
        like_y = self._like_y
        self.knots_ = like_y([spline.knots() for spline in fit.splines])
        self.degree_ = like_y([spline.degree for spline in fit.splines])
        self.coef_ = like_y([values[1:] for values in textbook])
        self.intercept_ = like_y(np.array([values[0] for values in textbook]))
        self.active_ = like_y(np.array([spline.active() for spline in fit.splines]))
        self.gcv_, self.rss_, self.df_ = like_y(fit.gcv), like_y(fit.rss), like_y(fit.df)
        self.n_samples_ = fit.rows

    def _predict_rows(self, X: Array) -> Array:
        inputs, extrapolation = self._inputs(X), self._extrapolation
        values = [spline(inputs, extrapolation, self._threads) for spline in self._splines]
        self._require_allowed(inputs)
        return values[0][:, None] if len(values) == 1 else np.column_stack(values)

    def _require_allowed(self, inputs: Array) -> None:
        if self._extrapolation == "error":
            self._require_inside(inputs, range(inputs.shape[1]))

    def _require_inside(self, values: Array, columns: Any) -> None:
        for own, column in zip(values.T, columns, strict=True):
            lower, upper = self._splines[0].bounds[column]
            for value in own[(own < lower) | (own > upper)][:1]:
                raise ValueError(
                    f"X has {value:g} in {self._input_columns.label(column)}, outside the training "
                    f"range {lower:g} to {upper:g}, and extrapolation='error'"
                )

    @cached_property
    def _effects(self) -> dict[tuple[int, int], Spline]:
        """By response and predictor, once made."""
        return {}

    def _part(self, predictor: Any, response: Any) -> Spline:
        key = self._response_index(response), self._input_columns.index(predictor, "predictor")
        if key not in self._effects:
            self._effects[key] = self._splines[key[0]].part(key[1])
        return self._effects[key]

    def ppoly(self, predictor: int | str, *, response: int | str = 0) -> Any:
        """A predictor's partial effect as a `scipy.interpolate.PPoly`."""
        return self._part(predictor, response).ppoly(self._extrapolation)

    def partial_effect(
        self, predictor: int | str, x: Data, *, derivative: int = 0, response: int | str = 0
    ) -> Array:
        """A predictor's term of the model at the values x, or a derivative of it from the right.

        Each effect averages 0 over the training rows, so a prediction is the mean of y plus the
        sum of the effects.
        """
        part = self._part(predictor, response)
        values = as_floats(x, "x")
        require_finite(values, "x")
        column = values.reshape(-1, 1)
        if self._extrapolation == "error":
            self._require_inside(column, [self._input_columns.index(predictor, "predictor")])
        if as_integer(derivative, "derivative"):
            return part.ppoly(self._extrapolation)(values, nu=derivative)
        return part(column, self._extrapolation, self._threads).reshape(values.shape)


class KnotRegressor(AdditiveRegressor):
    """A spline in the predictors themselves."""

    def _options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in OPTIONS}

    @atomic
    def fit_moments(self, moments: Moments) -> Self:
        """Fit to the sum of some chunks' `Moments`, on their grid and at their degree."""
        if not isinstance(moments, Moments):
            raise TypeError(f"moments must be a Moments, not {type(moments).__name__}")
        if set(np.ravel(self.degree).tolist()) != {moments.axes.degree}:
            raise ValueError(
                f"degree is {self.degree!r}, but the moments have {moments.axes.degree}"
            )
        table = MomentTable(moments, self._threads)
        self._record_predictors(moments.predictor_names, table.shape[1])
        self._record_responses(moments.response_names, table.shape[2], moments.flat_response)
        options = self._options()
        if is_labelled(self.grid):
            pairs = zip(self._predictors.each(self.grid, "grid", None), moments.grid, strict=True)
            options["grid"] = [whole if own is None else own for own, whole in pairs]
        elif not is_sequence(self.grid):
            options["grid"] = moments.grid
        linear = moments.axes.powers != moments.axes.degree
        options["linear"] = linear | self._predictors.mask(self.linear, "linear")
        self._keep_rows(None)
        self._fit_options(table, options)
        return self

    def _fit_table(self, table: Table) -> None:
        self._fit_options(table, self._options())

    def _fit_options(self, table: Table, options: dict[str, Any]) -> None:
        raise NotImplementedError
