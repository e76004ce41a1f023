"""What only regressors have."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.metrics import r2_score

from splinefast._frames import in_memory
from splinefast._inputs import Array
from splinefast.estimators.supervised import Supervised
from splinefast.fitting.families import Family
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
        return self._predicted(X, offset, partial(_means, model.family, model.schema.is_flat))

    def score(
        self,
        X: TableLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        offset: ArrayLike | None = None,
    ) -> float:
        """R² of the predictions, or its mean over the responses."""
        self._require_paired(X, y, sample_weight, offset)
        predicted = in_memory(self.predict(X, offset))
        return r2_score(in_memory(y), predicted, sample_weight=in_memory(sample_weight))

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

    def residual_checks(self) -> ResidualChecks | ByResponse[ResidualChecks]:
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


def _means(family: Family, is_flat: bool, latent: Array) -> Array:
    means = family.mean(latent)
    return means[:, 0] if is_flat else means
