"""What every spline estimator does with its fitted splines."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from splinefast import _splinefast
from splinefast._inputs import Array, as_choice, as_integer, as_level
from splinefast.data.new_rows import places_along
from splinefast.data.schema import Schema
from splinefast.data.source import Rows, Source
from splinefast.estimators.streaming import Streaming
from splinefast.fitting.families import REGRESSION_FAMILIES, Family
from splinefast.fitting.objective import Objective
from splinefast.model.attributes import describe_splines, shared_description
from splinefast.model.model import Model, Splines
from splinefast.model.of_splines import spline_model
from splinefast.report import effect_plots, model_plots
from splinefast.report.breakpoints import Breakpoints, breakpoints
from splinefast.search.plan import Options
from splinefast.search.rounds import fit_model
from splinefast.search.searcher import NeedsLimits
from splinefast.terms.spline import EXTRAPOLATIONS, Spline

if TYPE_CHECKING:
    from scipy.interpolate import PPoly

    from splinefast._types import Axes, Panels, Values

_REPEATING = "plots that repeat a search"
# Refits of an average use this many members, as more would change their spread little.
_REFIT_MEMBERS = 4


class Additive(Streaming):
    """Predicts each response by a spline in the schema's inputs."""

    _model_type = Model[Splines]
    _takes_gaps = True

    def breakpoints(
        self, predictor: int | str, level: float = 0.95, *, response: int | str = 0
    ) -> Breakpoints:
        """A predictor's knots with their intervals, its slopes, and the test of "no bend".

        The predictor and the response are given by position or by name. It needs a model that has
        seen its rows, and is not an average.
        """
        return breakpoints(self._model, self._response_index(response), predictor, as_level(level))

    def plot_interaction(
        self,
        first: int | str,
        second: int | str,
        *,
        response: int | str = 0,
        ax: Panels | None = None,
    ) -> list[Axes]:
        """A pair's surface as a heat map, and the first one's whole effect in slices of the second.

        `ax` holds two axes.
        """
        return effect_plots.interaction(
            self._model, self._response_index(response), first, second, ax
        )

    def ppoly(self, predictor: int | str, *, response: int | str = 0) -> PPoly:
        """A predictor's partial effect as a `scipy.interpolate.PPoly`."""
        index, spline = self._located(predictor, response)
        return spline.part(index).ppoly(self._extrapolation)

    def partial_effect(
        self, predictor: int | str, x: Values, *, derivative: int = 0, response: int | str = 0
    ) -> Array:
        """A predictor's term of the model at the values x, or a derivative of it from the right.

        Each effect averages 0 over the training rows, so a prediction is the mean of y plus the
        sum of the effects.
        """
        (index, spline), rule = self._located(predictor, response), self._extrapolation
        values = places_along(self._model.schema, index, x, "x")
        if index in self._model.schema.levels and not derivative:
            return spline.effect(index, values.ravel(), rule).reshape(values.shape)
        part, column = spline.part(index), values.reshape(-1, 1)
        if rule == "error":
            self._require_inside(column, [index])
        if as_integer(derivative, "derivative"):
            return part.ppoly(rule)(values, nu=derivative)
        return part(column, rule, self._threads).reshape(values.shape)

    def plot_gcv(
        self, predictor: int | str, *, response: int | str = 0, ax: Axes | None = None
    ) -> Axes:
        """GCV as each of a predictor's knots moves over the grid, and the other terms stay."""
        at = self._response_index(response)
        return model_plots.gcv_of_places(
            self._model, predictor, at, self._rows_of(at, _REPEATING), ax
        )

    def plot_gcv_by_count(self, *, response: int | str = 0, ax: Axes | None = None) -> Axes:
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
        is_unbounded = self._extrapolation == "continue" and self.monotonic_cst is not None
        if is_unbounded and not set(np.ravel(self.degree).tolist()) <= {0, 1}:
            raise ValueError(
                "monotonic_cst above degree 1 cannot hold with extrapolation='continue', as a "
                "polynomial turns"
            )
        # An estimator that lacks an option has its default.
        defaults = Options._field_defaults
        return Options(*map(vars(self).get, defaults, defaults.values()))

    def _refit_options(self) -> Options:
        options = self._options()
        return options._replace(n_average=min(options.n_average, _REFIT_MEMBERS), progress=False)

    def _family(self, schema: Schema) -> Family:
        return REGRESSION_FAMILIES[as_choice(self.family, "family", REGRESSION_FAMILIES)]

    def _objective(self, schema: Schema) -> Objective:
        return Objective.read(self.knot_penalty, shrinkage=self.shrinkage)

    def _fit_source(self, schema: Schema, source: Source) -> Model[Splines]:
        return self._search(schema, source, self._options())

    def _search(self, schema: Schema, source: Source, options: Options) -> Model[Splines]:
        objective, family = self._objective(schema), self._family(schema)
        try:
            outcome = fit_model(source, schema, options._replace(may_limit=True), objective, family)
        except NeedsLimits as needed:
            schema = replace(schema, limits=needed.limits)
            source = source.reworked(schema.input_rows)
            outcome = fit_model(source, schema, options, objective, family)
        return spline_model(schema, outcome, family, objective.is_joint)

    def _refit(self, model: Model[Splines], rows: Rows) -> list[Spline]:
        schema, options = model.schema, self._refit_options()
        rows = schema.input_rows(rows)
        return fit_model(rows, schema, options, self._objective(schema), model.family).splines

    def _describe(self, model: Model[Splines]) -> dict[str, Any]:
        """For responses that share their knots."""
        described = describe_splines(model.schema, model.function.each)
        if not model.schema.is_flat:
            described |= shared_description(model.schema, model.function.each)
        return described

    def _inputs(self, X: Array) -> Array:
        inputs = super()._inputs(X)
        if self.extrapolation == "error":
            if np.isinf(X).any():
                raise _splinefast.NotFiniteError
            self._require_inside(inputs, range(self._model.schema.input_columns.count))
        return inputs

    def _require_inside(self, values: Array, indices: Iterable[int]) -> None:
        for own, index in zip(values.T, indices, strict=False):
            lower, upper = self._model.function.each[0].bounds[index]
            for value in own[(own < lower) | (own > upper)][:1]:
                raise ValueError(
                    f"X has {value:g} in {self._model.schema.input_columns.label(index)}, outside "
                    f"the training range {lower:g} to {upper:g}, and extrapolation='error'"
                )

    def _located(self, predictor: Any, response: Any) -> tuple[int, Spline]:
        """The predictor's position, and the response's spline."""
        model = self._model
        index = model.schema.input_index(predictor, "predictor")
        return index, model.function.each[self._response_index(response)]
