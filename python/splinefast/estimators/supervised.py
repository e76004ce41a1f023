"""What every regressor and classifier of tables can do once it is fitted."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from sklearn.utils import Tags

from splinefast._frames import is_pandas
from splinefast._inputs import Array, Data, as_choice, as_level, as_weights
from splinefast.data.dask_arrays import map_rows
from splinefast.data.new_rows import matched
from splinefast.data.reading import Arguments, Reading, as_offsets, read_rows, reread_rows
from splinefast.data.schema import Schema
from splinefast.data.source import Rows
from splinefast.data.twins import with_grouping
from splinefast.estimators.base import Estimator, require_target
from splinefast.export.source import source_text
from splinefast.inference.distributions import ratio
from splinefast.inference.examiner import examine
from splinefast.inference.intervals import Intervals, intervals_at
from splinefast.model.effects import weighted_residuals
from splinefast.model.model import Model
from splinefast.report import effect_plots
from splinefast.report.effects import (
    Contributions,
    contributions_at,
    effect_intervals,
    feature_importances,
    importances,
)
from splinefast.report.equation import Equations, equations
from splinefast.report.responses import ByResponse, by_response
from splinefast.report.summarise import summarise
from splinefast.report.summary import Summary
from splinefast.report.table import Table
from splinefast.storage.lazy import Lazy
from splinefast.terms.spline import Spline

if TYPE_CHECKING:
    from splinefast._types import ArrayLike, Axes, Column, Panels, TableLike, Value, Values

# An estimator keeps its training rows in memory if X has at most this many values.
_KEPT_VALUES = 1 << 22


class Supervised(Estimator):
    _rows: Rows | None
    _has_classes: ClassVar[bool] = False
    _takes_gaps: ClassVar[bool] = False

    @property
    def coef_(self) -> Array | list[Array]:
        """The coefficients, in the data's units. The class's docstring gives their order."""
        if "coef_" not in vars(self):
            raise AttributeError(f"{type(self).__name__!r} object has no attribute 'coef_'")
        # scikit-learn's selectors would take these for one importance for each predictor. They
        # turn to `feature_importances_` only if there is no `coef_`, and offer no other way.
        is_selector = (
            sys._getframe(1).f_globals.get("__name__", "").startswith("sklearn.feature_selection")
        )
        if is_selector and (self._takes_gaps or self._model.schema.is_expanded):
            raise AttributeError("coef_ does not have one entry for each predictor")
        return vars(self)["coef_"]

    @property
    def feature_importances_(self) -> Array:
        """For each predictor, the root mean square of its effects on the training rows."""
        if self._fitted is None or self._fitted.evidence is None:
            raise AttributeError("feature_importances_ needs a fitted model that has its reports")
        return feature_importances(self._fitted)

    def importances(self) -> Table | ByResponse:
        """The root mean square of each predictor's and each pair's effect, from the largest down.

        Returns a `Table`, or with several responses a `ByResponse` of them.
        """
        return by_response(self._model.schema, importances(self._model))

    def contributions(self, X: TableLike, *, response: int | str = 0) -> Contributions:
        """The intercept and each term's effect in each row. They add up to the prediction.

        For a family with a link they add up on its scale, and without any offset.
        """
        inputs, index = self._inputs(self._read_predictors(X)), X.index if is_pandas(X) else None
        return contributions_at(
            self._model, self._response_index(response), inputs, self._extrapolation, index
        )

    def effect_interval(
        self,
        predictor: int | str,
        x: Values,
        level: float = 0.95,
        reference: Value | None = None,
        *,
        response: int | str = 0,
    ) -> Intervals:
        """A predictor's effect at the values x, with pointwise intervals, on the scale of the link.

        With a `reference` value they are for the difference from there. For a classifier, the
        exponential of that is an odds ratio.
        """
        at, rule = self._response_index(response), self._extrapolation
        return effect_intervals(self._model, at, predictor, x, rule, as_level(level), reference)

    def export(self, language: str, *, response: int | str | None = None) -> str:
        """Source text that computes `predict`, with its extrapolation, and needs no library.

        It is for an offset of 0. A classifier's gives the probability of the second class, or with
        over two classes that of each.

        Parameters
        ----------
        language : "python", "r", "c", "sql" or "excel"
            The first three define `predict(row)`, and the others are expressions.
        response : its position or name, or a class, to export only that one
        """
        return source_text(self._model, language, self._extrapolation, response)

    def restore_rows(
        self,
        X: TableLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: Values | None = None,
        offset: ArrayLike | None = None,
    ) -> Self:
        """Give the training data back to a model that does not have them, for its reports.

        The arguments must be those that `fit` had, and raise ValueError if they do not match the
        model. The arrays are not copied, and `forget_rows` drops them again.
        """
        model = self._model
        arguments = Arguments(
            matched(X, model.schema.predictors, type(self).__name__),
            y,
            sample_weight,
            groups,
            offset,
        )
        rows = with_grouping(model.schema, reread_rows(arguments, self._reading(), model.schema))[1]
        if model.schema.grouping and rows.groups is None and not model.seen.saw_rows:
            raise ValueError("the model was fitted with groups, so restore_rows needs them too")
        if rows.Y.shape != (
            shape := (model.fits[0].rows, 1 if self._has_classes else len(model.fits))
        ):
            raise ValueError(
                f"the model was fitted to (rows, responses) = {shape}, not {rows.Y.shape}"
            )
        for rss, fit in zip(
            (weighted_residuals(model, rows) ** 2).sum(axis=0), model.fits, strict=True
        ):
            if fit.tss and abs(rss - fit.rss) > 1e-4 * fit.rss + 1e-9 * fit.tss:
                raise ValueError(
                    f"these are not the training rows and weights: their residual sum of squares "
                    f"is {rss:g}, and the model's is {fit.rss:g}"
                )
        return self._adopt(model, rows) if model.seen.saw_rows else self._examine(model, rows)

    def summary(self, tests: str = "auto", *, level: float = 0.95) -> Summary | ByResponse:
        """Coefficients, tests and measures of fit: a `Summary`, or a `ByResponse` of them.

        Parameters
        ----------
        tests : "auto" or "classical"
            "auto" allows for what the response chose, such as knots or a number of components.
            It also holds for skewed, heavy-tailed, uneven and grouped errors. "classical" is the
            textbook's table, which takes the terms as given and the errors as ideal.
        level : float, of the coefficients' intervals
        """
        is_classical = as_choice(tests, "tests", ("auto", "classical")) == "classical"
        return summarise(self._model, type(self).__name__, is_classical, as_level(level))

    def confidence_interval(
        self, X: TableLike, *, level: float = 0.95, offset: ArrayLike | None = None
    ) -> Intervals:
        """Pointwise intervals for the mean response at the rows of X, or for a probability."""
        return self._intervals(X, level, offset, False)

    def equation(self, form: str = "truncated", *, digits: int = 6) -> Equations:
        """The model in the data's units and names, which holds inside the training range.

        Parameters
        ----------
        form : "truncated", or "segments" for each predictor's term interval by interval
        digits : int, the significant digits. More are printed where terms would cancel.
        """
        return equations(self._model, form, digits)

    def plot_effect(
        self,
        predictor: int | str,
        *,
        response: int | str = 0,
        level: float | None = 0.95,
        residuals: bool = True,
        reference: Value | None = None,
        ax: Axes | None = None,
    ) -> Axes:
        """A predictor's effect with its knots and band, or a dot plot of a category's levels.

        Parameters
        ----------
        level : float or None
            That of the band and of the knots' intervals. None leaves them out.
        residuals : bool
            Whether to show partial residuals, if the model has kept its rows and has no link.
        reference : a value of the predictor, optional
            The effect is then the difference from there: as an odds ratio or a rate ratio, for a
            family that has those.
        """
        references = None if reference is None else {predictor: reference}
        options: dict[str, Any] = {"response": response, "level": level, "residuals": residuals}
        return self.plot_effects([predictor], reference=references, ax=ax, **options)[0]

    def plot_effects(
        self,
        predictors: Iterable[Column] | None = None,
        *,
        response: int | str = 0,
        level: float | None = 0.95,
        residuals: bool = True,
        reference: Mapping[Any, Value] | None = None,
        ax: Panels | None = None,
    ) -> list[Axes]:
        """A panel for each predictor's effect, with its knots and band, or a category's levels.

        Parameters
        ----------
        predictors : by default, the 12 with the largest effects
        response : its position or name
        level : float or None
            That of the bands and of the knots' intervals. None leaves them out.
        residuals : bool
            Whether to show partial residuals, if the model has kept its rows and has no link.
        reference : a mapping from predictors to values, optional
            Each effect is then the difference from there: as an odds ratio or a rate ratio, for a
            family that has those.
        ax : the axes to draw on, whose number limits the default choice of predictors
        """
        at, rows = self._response_index(response), self._rows if residuals else None
        level = None if level is None else as_level(level)
        return effect_plots.effects(self._model, predictors, at, level, rows, reference, ax)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self._takes_gaps
        return tags

    def _reading(self) -> Reading:
        return Reading(
            self.categorical,
            not self._takes_gaps,
            self._takes_gaps,
            self._has_classes,
            self._threads,
        )

    def _read_training(self, arguments: Arguments) -> tuple[Schema, Rows]:
        require_target(self, arguments.y)
        return with_grouping(*read_rows(arguments, self._reading()))

    def _keep(self, model: Model[Any], rows: Rows) -> Self:
        """Adopt a model with a copy of its rows, unless there are too many."""
        return self._examine(model, rows.copied() if rows.X.size <= _KEPT_VALUES else None)

    def _examine(self, model: Model[Any], rows: Rows | None) -> Self:
        # Refits use the options as they are now, whatever is set later.
        twin = object.__new__(type(self))
        twin.__dict__.update(vars(self), _fitted=None, _rows=None)
        return self._adopt(model.with_evidence(Lazy(examine, model, rows, twin._refit)), rows)

    def _refit(self, model: Model[Any], rows: Rows) -> list[Spline]:
        """The same kind of fit, to some of a model's rows. See `Refits`."""
        raise NotImplementedError

    @property
    def _extrapolation(self) -> str:
        return "continue"

    def _inputs(self, X: Array) -> Array:
        return self._model.schema.inputs(X, self._threads)

    def _latent(self, X: Data, offset: Data) -> Array:
        """(rows, responses), on the scale of the link."""
        function, options = self._model.function, (self._extrapolation, self._threads)
        latent = self._apply(
            lambda rows: function(self._inputs(rows), *options),
            X,
            lambda rows: function.around_gaps(self._inputs(rows), *options),
        )
        offsets = as_offsets(offset, len(latent))
        return latent if offsets is None else latent + offsets[:, None]

    def _lazily(self, method: str, X: Data, offset: Data, meta: Any) -> Any:
        """A method's result for each block of a Dask collection, given that for no rows."""
        if offset is not None:
            raise ValueError("offset cannot be matched to Dask's blocks: apply it to the result")
        if X.shape[1] < (count := self._model.schema.predictors.count) or (
            X.shape[1] > count and not hasattr(X, "columns")
        ):
            raise ValueError(f"X has {X.shape[1]} features, but the model has {count}")
        # Workers need no reports, and a later fit must not change what is yet to be computed.
        model = self._model.bare()
        if not hasattr(X, "columns"):
            model = replace(
                model,
                schema=replace(
                    model.schema, predictors=replace(model.schema.predictors, names=None)
                ),
            )
        return map_rows(X, partial(_on_block, copy(self)._adopt(model), method, meta), meta)

    def _response_index(self, response: int | str) -> int:
        return self._model.schema.responses.index(response, "response")

    def _rows_of(self, at: int, purpose: str) -> Rows:
        """The training inputs, and one response."""
        if self._model.found and self._rows is None:
            raise ValueError(
                f"{purpose} need the training rows, which this model has not kept: "
                "call restore_rows(X, y) first"
            )
        assert self._rows is not None
        return self._rows.of_response(at, self._model.schema.inputs(self._rows.X, self._threads))

    def _intervals(
        self, X: Data, level: float, offset: Data, is_new: bool, weights: Data = None
    ) -> Intervals:
        """For new observations, or for the mean."""
        model, inputs = self._model, self._inputs(self._read_predictors(X))
        if model.family.width > 1:
            raise ValueError("intervals for a probability need two classes: use effect_interval")
        weights, noise = as_weights(weights, (len(inputs),), name="sample_weight"), None
        if is_new:
            noise = (
                1
                if weights is None
                else ratio(model.fits[0].total_weight / model.fits[0].rows, weights)
            )
        options = (
            as_offsets(offset, len(inputs)),
            self._extrapolation,
            as_level(level),
            noise,
            self._threads,
        )
        parts = [
            intervals_at(model, at, inputs, *options) for at in range(model.schema.responses.count)
        ]
        fit, lower, upper = parts[0] if model.schema.is_flat else np.transpose(parts, (1, 2, 0))
        return Intervals(
            fit,
            lower,
            upper,
            list(model.schema.responses.labels),
            X.index if is_pandas(X) else None,
        )


def _on_block(estimator: Supervised, method: str, meta: Any, X: Data) -> Any:
    return getattr(estimator, method)(X) if len(X) else meta
