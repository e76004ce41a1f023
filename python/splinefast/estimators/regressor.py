"""What only regressors have."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin

from splinefast._frames import is_dask
from splinefast._inputs import Array
from splinefast.estimators.supervised import Supervised
from splinefast.inference.intervals import Intervals
from splinefast.inference.residuals import check_residuals
from splinefast.report import plots
from splinefast.report.residuals import ResidualChecks
from splinefast.report.responses import ByResponse, by_response

if TYPE_CHECKING:
    from splinefast._types import ArrayLike, Axes, TableLike


class Regressor(MultiOutputMixin, RegressorMixin, Supervised):
    """For one or more responses."""

    def predict(self, X: TableLike, offset: ArrayLike | None = None) -> Array:
        """The fitted means, in the shape that y had. A Dask array or data frame gives a Dask array.

        `offset` is added on the scale of the link, such as the log of each row's exposure.
        """
        model = self._model
        if is_dask(X):
            return self._lazily(
                "predict",
                X,
                offset,
                model.schema.like_y(np.empty((0, model.schema.responses.count)), axis=1),
            )
        return model.schema.like_y(model.family.mean(self._latent(X, offset)), axis=1)

    def prediction_interval(
        self,
        X: TableLike,
        *,
        level: float = 0.95,
        sample_weight: ArrayLike | None = None,
        offset: ArrayLike | None = None,
    ) -> Intervals:
        """Intervals for new observations at the rows of X.

        They have the training rows' mean weight, unless `sample_weight` is given.
        """
        return self._intervals(X, level, offset, True, sample_weight)

    def residual_checks(self) -> ResidualChecks | ByResponse:
        """Tests of the errors' assumptions: a `ResidualChecks`, or a `ByResponse` of them."""
        schema = self._model.schema
        return by_response(schema, list(map(self._checks, range(schema.responses.count))))

    def plot_residuals(self, *, response: int | str = 0, ax: Axes | None = None) -> Axes:
        """Standardised residuals against fitted values."""
        checks = self._checks(self._response_index(response))
        return plots.residuals(checks.fitted, checks.standardized, checks.response, ax)

    def plot_qq(self, *, response: int | str = 0, ax: Axes | None = None) -> Axes:
        """Standardised residuals against normal quantiles."""
        return plots.normal_quantiles(self._checks(self._response_index(response)).standardized, ax)

    def _checks(self, at: int) -> ResidualChecks:
        model, rows = self._model, self._rows_of(at, "residual checks and plots")
        return ResidualChecks(
            model.schema.responses.labels[at], **check_residuals(model.fits[at], model.family, rows)
        )
