"""What every spline regressor does with its fitted splines."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from splinefast._inputs import Array, Data, as_choice, as_floats, as_integer, require_finite
from splinefast.data.schema import Schema
from splinefast.estimators.streaming import StreamingRegressor
from splinefast.model.model import Model, Splines
from splinefast.report import model_plots
from splinefast.search.plan import Options
from splinefast.terms.spline import EXTRAPOLATIONS, Spline

_REPEATING = "plots that repeat a search"


class AdditiveRegressor(StreamingRegressor):
    """Predicts each response by an additive spline in the schema's inputs."""

    _model_type = Model[Splines]

    def ppoly(self, predictor: int | str, *, response: int | str = 0) -> Any:
        """A predictor's partial effect as a `scipy.interpolate.PPoly`."""
        return self._part(predictor, response)[1].ppoly(self._extrapolation)

    def partial_effect(
        self, predictor: int | str, x: Data, *, derivative: int = 0, response: int | str = 0
    ) -> Array:
        """A predictor's term of the model at the values x, or a derivative of it from the right.

        Each effect averages 0 over the training rows, so a prediction is the mean of y plus the
        sum of the effects.
        """
        (index, part), rule = self._part(predictor, response), self._extrapolation
        values = as_floats(x, "x")
        require_finite(values, "x")
        column = values.reshape(-1, 1)
        if rule == "error":
            self._require_inside(column, [index])
        if as_integer(derivative, "derivative"):
            return part.ppoly(rule)(values, nu=derivative)
        return part(column, rule, self._threads).reshape(values.shape)

    def plot_gcv(self, predictor: int | str, *, response: int | str = 0, ax: Any = None) -> Any:
        """GCV as each of a predictor's knots moves over the grid, and the other terms stay."""
        at = self._response_index(response)
        return model_plots.gcv_of_places(
            self._model, predictor, at, self._rows_of(at, _REPEATING), ax
        )

    def plot_gcv_by_count(self, *, response: int | str = 0, ax: Any = None) -> Any:
        """The least GCV for each size of model, from a new search on this response alone.

        An automatic search shows each number of terms that it visits. One with fixed counts is
        repeated with the same count for every predictor, up to one more than the largest.
        """
        at = self._response_index(response)
        return model_plots.gcv_of_sizes(self._model, at, self._rows_of(at, _REPEATING), ax)

    @property
    def _extrapolation(self) -> str:
        return as_choice(self.extrapolation, "extrapolation", EXTRAPOLATIONS)

    def _options(self) -> Options:
        as_choice(self.extrapolation, "extrapolation", EXTRAPOLATIONS)
        own = vars(self)
        return Options(
            *(own.get(name, default) for name, default in Options._field_defaults.items())
        )

    def _inputs(self, X: Array) -> Array:
        inputs = super()._inputs(X)
        if self.extrapolation == "error":
            require_finite(X, "X")
            self._require_inside(inputs, range(inputs.shape[1]))
        return inputs

    def _require_inside(self, values: Array, indices: Iterable[int]) -> None:
        for own, index in zip(values.T, indices, strict=True):
            lower, upper = self._model.function.each[0].bounds[index]
            for value in own[(own < lower) | (own > upper)][:1]:
                raise ValueError(
                    f"X has {value:g} in {self._model.schema.input_columns.label(index)}, outside "
                    f"the training range {lower:g} to {upper:g}, and extrapolation='error'"
                )

    def _part(self, predictor: Any, response: Any) -> tuple[int, Spline]:
        model = self._model
        index = model.schema.input_columns.index(predictor, "predictor")
        return index, model.function.each[self._response_index(response)].part(index)


def describe_splines(schema: Schema, splines: list[Spline]) -> dict[str, Any]:
    """Fitted attributes, each a list or an array over the responses."""
    textbook = [spline.textbook_coefficients() for spline in splines]
    each = {
        "knots_": [spline.knots() for spline in splines],
        "degree_": [spline.degree for spline in splines],
        "coef_": [values[1:] for values in textbook],
        "intercept_": np.array([values[0] for values in textbook]),
        "active_": np.array([spline.active() for spline in splines]),
    }
    return {name: schema.like_y(values) for name, values in each.items()}
