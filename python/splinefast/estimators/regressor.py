"""What every regressor can do once it is fitted."""

from __future__ import annotations

from copy import copy
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin

from splinefast._frames import column_names, is_dask, is_pandas
from splinefast._inputs import (
    Array,
    Data,
    as_choice,
    as_columns,
    as_level,
    as_weights,
    weighted_rows,
)
from splinefast._precision import coarse_rtol
from splinefast.data.dask_arrays import whole_rows
from splinefast.data.schema import Schema
from splinefast.data.source import Rows
from splinefast.estimators.base import Estimator, require_target
from splinefast.export.source import source_text
from splinefast.inference.distributions import ratio
from splinefast.inference.examiner import Examiner, weighted_residuals
from splinefast.inference.intervals import Intervals, band
from splinefast.inference.residuals import check_residuals
from splinefast.model.model import Model
from splinefast.report import model_plots, plots
from splinefast.report.equation import Equations, equations
from splinefast.report.residuals import ResidualChecks
from splinefast.report.responses import by_response
from splinefast.report.summary import summarise
from splinefast.storage.lazy import Lazy

# A regressor keeps its training rows in memory if X has at most this many values.
_KEPT_VALUES = 1 << 22


class Regressor(MultiOutputMixin, RegressorMixin, Estimator):
    """For one or more responses."""

    _examiner: ClassVar[type[Examiner]] = Examiner
    _rows: Rows | None

    def predict(self, X: Data) -> Any:
        """The fitted responses, in the shape that y had. A Dask array gives a Dask array."""
        schema = self._model.schema
        if not is_dask(X):
            return schema.like_y(self._apply(self._predict_rows, X), axis=1)
        X, count = whole_rows(X), schema.predictors.count
        if X.shape[1] != count:
            raise ValueError(f"X has {X.shape[1]} features, but the model has {count}")
        # Workers need no reports, and a later fit must not change what is yet to be computed.
        sent, chunks = copy(self)._adopt(self._model.bare()), (X.chunks[0], schema.responses.count)
        blocks = X.map_blocks(sent._predict_block, chunks=chunks, meta=np.empty((0, 0)))
        return schema.like_y(blocks, axis=1)

    def export(self, language: str, *, response: int | str | None = None) -> str:
        """Source text that computes `predict`, with its extrapolation, and needs no library.

        Parameters
        ----------
        language : "python", "r", "c", "sql" or "excel"
            The first three define `predict(row)`, and the others are expressions.
        response : its position or name, to export only that one
        """
        at = None if response is None else self._response_index(response)
        return source_text(self._model, language, self._extrapolation, at)

    def restore_rows(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Give the training rows back to a model that does not have them, for its reports.

        The arrays are not copied, and `forget_rows` drops them again.
        """
        model, rows = self._model, self._read_rows(self._read_predictors(X), y, sample_weight)
        if rows.Y.shape != (shape := (model.fits[0].rows, len(model.fits))):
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

    def summary(self, tests: str = "auto", *, level: float = 0.95) -> Any:
        """Coefficients, tests and measures of fit: a `Summary`, or a `ByResponse` of them.

        Parameters
        ----------
        tests : "auto" or "classical"
            "auto" allows for what the response chose, such as knots or a number of components.
            "classical" treats those as given in advance.
        level : float, of the coefficients' intervals
        """
        is_classical = as_choice(tests, "tests", ("auto", "classical")) == "classical"
        return summarise(self._model, type(self).__name__, is_classical, as_level(level))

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
        schema = self._model.schema
        return by_response(schema, list(map(self._checks, range(schema.responses.count))))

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
        level: float = 0.95,
        residuals: bool = True,
        ax: Any = None,
    ) -> Any:
        """A partial effect with its knots and band, and partial residuals if the rows are kept."""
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
        at, rows = self._response_index(response), self._rows if residuals else None
        return model_plots.effects(self._model, predictors, at, as_level(level), rows, ax)

    def plot_residuals(self, *, response: int | str = 0, ax: Any = None) -> Any:
        """Standardised residuals against fitted values."""
        checks = self._checks(self._response_index(response))
        return plots.residuals(checks.fitted, checks.standardized, checks.response, ax)

    def plot_qq(self, *, response: int | str = 0, ax: Any = None) -> Any:
        """Standardised residuals against normal quantiles."""
        return plots.normal_quantiles(self._checks(self._response_index(response)).standardized, ax)

    def _read_training(self, X: Data, y: Data, sample_weight: Data) -> tuple[Schema, Rows]:
        require_target(self, y)
        schema, predictors = self._read_training_predictors(X)
        rows = self._read_rows(predictors, y, sample_weight)
        rows.rtol = coarse_rtol(X, predictors)
        is_flat = rows.shape[2] == 1 and np.asarray(y).ndim == 1
        return schema.with_responses(column_names(y), rows.shape[2], is_flat), rows

    def _read_rows(self, X: Array, y: Data, sample_weight: Data) -> Rows:
        threads = self._threads
        responses = as_columns(y, "y", len(X), threads)
        weights = as_weights(sample_weight, (len(X),), name="sample_weight")
        return Rows(*weighted_rows(X, responses, weights), threads)

    def _keep(self, model: Model[Any], rows: Rows) -> Self:
        """Adopt a model with a copy of its rows, unless there are too many."""
        return self._examine(model, rows.copied() if rows.X.size <= _KEPT_VALUES else None)

    def _examine(self, model: Model[Any], rows: Rows | None) -> Self:
        return self._adopt(model.with_evidence(Lazy(self._examiner.evidence, model, rows)), rows)

    @property
    def _extrapolation(self) -> str:
        return "continue"

    def _inputs(self, X: Array) -> Array:
        return self._model.schema.inputs(X, self._threads)

    def _predict_rows(self, X: Array) -> Array:
        return self._model.function(self._inputs(X), self._extrapolation, self._threads)

    def _predict_block(self, X: Data) -> Array:
        if not len(X):
            return np.empty((0, self._model.schema.responses.count))
        return self._predict_rows(as_columns(X, "X", threads=self._threads))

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

    def _checks(self, at: int) -> ResidualChecks:
        model, rows = self._model, self._rows_of(at, "residual checks and plots")
        return ResidualChecks(
            model.schema.responses.labels[at], **check_residuals(model.fits[at], rows)
        )

    def _intervals(self, X: Data, level: float, is_new: bool, weights: Data = None) -> Intervals:
        """For new observations, or for the mean."""
        model, inputs = self._model, self._inputs(self._read_predictors(X))
        weights = as_weights(weights, (len(inputs),), name="sample_weight")
        noise = (1 if weights is None else ratio(1, weights)) if is_new else None
        options = self._extrapolation, as_level(level), noise, self._threads
        parts = [band(model, at, inputs, *options) for at in range(model.schema.responses.count)]
        fit, widths = parts[0] if model.schema.is_flat else np.transpose(parts, (1, 2, 0))
        names, index = list(model.schema.responses.labels), X.index if is_pandas(X) else None
        return Intervals(fit, fit - widths, fit + widths, names, index)
