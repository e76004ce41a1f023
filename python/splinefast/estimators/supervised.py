"""What every regressor and classifier of tables can do once it is fitted."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Mapping
from copy import copy
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from sklearn.utils import Tags

from splinefast._frames import in_memory, index_of, is_dask, is_dask_frame
from splinefast._inputs import Array, Data, as_choice, as_level, as_weights
from splinefast._order import require_same_order
from splinefast.data.columns import Columns
from splinefast.data.dask_arrays import map_rows, whole_rows
from splinefast.data.new_rows import matched, require_same_responses
from splinefast.data.reading import (
    Arguments,
    Reading,
    as_offsets,
    read_rows,
    require_one_order,
    reread_rows,
)
from splinefast.data.schema import Schema
from splinefast.data.source import Rows
from splinefast.data.twins import with_grouping
from splinefast.estimators.base import Estimator, require_target
from splinefast.export.source import source_text
from splinefast.fitting.fit import Fit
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
# Restored rows must give the fit's residual sum of squares, to these shares of it and of the total.
# A fit from cross-products knows that sum only as a difference from the total.
_RSS_SLACK, _TSS_SLACK = 1e-4, 1e-9


class Supervised(Estimator):
    """Has the reports, for any model of responses or classes."""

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

    def importances(self) -> Table | ByResponse[Table]:
        """The root mean square of each predictor's and each pair's effect, from the largest down.

        Returns a `Table`, or with several responses a `ByResponse` of them.
        """
        return by_response(self._model.schema, importances(self._model))

    def contributions(self, X: TableLike, *, response: int | str = 0) -> Contributions:
        """The intercept and each term's effect in each row. They add up to the prediction.

        For a family with a link they add up on its scale, and without any offset.
        """
        (rows, index), at = self._read_indexed(X), self._response_index(response)
        return contributions_at(self._model, at, self._inputs(rows), self._extrapolation, index)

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
        model, schema = self._model, self._model.schema
        given = Arguments(X, y, sample_weight, groups, offset).gathered()
        given = given._replace(X=matched(given.X, schema.predictors, type(self).__name__))
        _, rows = with_grouping(schema, reread_rows(given, self._reading(), schema))
        _require_training_rows(model, rows)
        return self._adopt(model, rows) if model.seen.saw_rows else self._examine(model, rows)

    def summary(self, tests: str = "auto", *, level: float = 0.95) -> Summary | ByResponse[Summary]:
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
            expands=not self._takes_gaps,
            takes_gaps=self._takes_gaps,
            has_classes=self._has_classes,
            threads=self._threads,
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

    def _read_indexed(self, X: Data) -> tuple[Array, Any]:
        """New rows as coded columns, and their index if they have one."""
        X = in_memory(X)
        return self._read_predictors(X), index_of(X)

    def _require_paired(self, X: Data, y: Data, sample_weight: Data, offset: Data) -> None:
        """For responses that predictions will be compared with."""
        require_one_order(Arguments(X, y, sample_weight, None, offset))
        require_same_responses(y, self._model.schema.responses)

    def _predicted(self, X: Data, offset: Data, finish: Callable[[Array], Any]) -> Any:
        """A function of the (rows, responses) latent values. It is lazy for a Dask collection."""
        if is_dask(X):
            return self._lazily(X, offset, finish)
        function, options = self._model.function, (self._extrapolation, self._threads)
        latent = self._apply(
            lambda rows: function(self._inputs(rows), *options),
            X,
            lambda rows: function.around_gaps(self._inputs(rows), *options),
        )
        if (offsets := as_offsets(offset, len(latent))) is None:
            return finish(latent)
        require_same_order(X=X, offset=offset)
        require_offset_allowed(self._model.schema)
        return finish(latent + offsets[:, None])

    def _lazily(self, X: Data, offset: Data, finish: Callable[[Array], Any]) -> Any:
        if offset is not None:
            raise ValueError("offset cannot be matched to Dask's blocks: apply it to the result")
        # Workers need no reports, and a later fit must not change what is yet to be computed.
        model, X = self._model.bare(), whole_rows(X)
        width, count = X.shape[1], model.schema.predictors.count
        if width < count or (width > count and not is_dask_frame(X)):
            raise ValueError(f"X has {width} features, but the model has {count}")
        if not is_dask_frame(X):  # or each block would warn that it has no names
            model = replace(model, schema=replace(model.schema, predictors=Columns(count)))
        empty = finish(np.empty((0, model.schema.responses.count)))
        return map_rows(X, partial(_on_block, copy(self)._adopt(model), finish, empty), empty)

    def _response_index(self, response: int | str) -> int:
        return self._model.schema.responses.index(response, "response")

    def _rows_of(self, at: int, purpose: str) -> Rows:
        """The training inputs, and one response."""
        if self._rows is None:
            _ = self._model.found  # which says so if the model has no reports at all
            raise ValueError(
                f"{purpose} need the training rows, which this model has not kept: "
                "call restore_rows(X, y) first"
            )
        return self._rows.of_response(at, self._model.schema.inputs(self._rows.X, self._threads))

    def _intervals(
        self, X: Data, level: float, offset: Data, is_new: bool, weights: Data = None
    ) -> Intervals:
        """For new observations, or for the mean."""
        model, (rows, index) = self._model, self._read_indexed(X)
        if model.family.width > 1:
            raise ValueError("intervals for a probability need two classes: use effect_interval")
        require_same_order(X=X, sample_weight=weights, offset=offset)
        weights = as_weights(weights, (len(rows),), name="sample_weight")
        noise = _relative_noise(model.fits[0], weights) if is_new else None
        inputs, offsets = self._inputs(rows), as_offsets(offset, len(rows))
        options = self._extrapolation, as_level(level), noise, self._threads
        responses = model.schema.responses
        parts = [
            intervals_at(model, at, inputs, offsets, *options) for at in range(responses.count)
        ]
        fit, lower, upper = parts[0] if model.schema.is_flat else np.transpose(parts, (1, 2, 0))
        return Intervals(fit, lower, upper, list(responses.labels), index)


def require_offset_allowed(schema: Schema) -> None:
    if schema.classes is not None and len(schema.classes) > 2:
        raise ValueError("offset needs two classes, as with more it would fit no one logit")


def _require_training_rows(model: Model[Any], rows: Rows) -> None:
    if model.schema.grouping and rows.groups is None and not model.seen.saw_rows:
        raise ValueError("the model was fitted with groups, so restore_rows needs them too")
    shape = model.fits[0].rows, len(model.fits) if model.schema.classes is None else 1
    if rows.Y.shape != shape:
        raise ValueError(f"the model was fitted to (rows, responses) = {shape}, not {rows.Y.shape}")
    sums = (weighted_residuals(model, rows) ** 2).sum(axis=0)
    for rss, fit in zip(sums, model.fits, strict=True):
        if fit.tss and abs(rss - fit.rss) > _RSS_SLACK * fit.rss + _TSS_SLACK * fit.tss:
            raise ValueError(
                f"these are not the training rows and weights: their residual sum of squares "
                f"is {rss:g}, and the model's is {fit.rss:g}"
            )


def _relative_noise(fit: Fit, weights: Array | None) -> float | Array:
    """The variance of new rows' errors, over that of a training row of the mean weight."""
    return 1 if weights is None else ratio(fit.total_weight / fit.rows, weights)


def _on_block(estimator: Supervised, finish: Callable[[Array], Any], empty: Any, X: Data) -> Any:
    return estimator._predicted(X, None, finish) if len(X) else empty
