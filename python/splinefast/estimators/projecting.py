"""What the regressors with components share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from splinefast._inputs import Array, Data
from splinefast.data.schema import projected_part
from splinefast.estimators.regressor import Regressor
from splinefast.model.model import Model
from splinefast.report import model_plots, plots

if TYPE_CHECKING:
    from splinefast._types import Axes


class ProjectingRegressor(Regressor):
    def plot_scree(self, *, ax: Axes | None = None) -> Axes:
        """The share of the predictors' variance in each of the model's components."""
        model_plots.count_components(self._model)
        return plots.scree(self._model.projection.shares, ax)

    def plot_loadings(
        self, components: int | Sequence[int] | None = None, *, ax: Axes | None = None
    ) -> Axes:
        """The loadings of some components, given by position from 0: by default the first three."""
        return model_plots.loadings(self._model, components, ax)

    def _scores(self, X: Data) -> Array:
        projection, passed = self._model.projection, self._model.schema.passed
        count, threads = len(projection.mean), self._threads

        def scores(rows: Array) -> Array:
            return projection.scores(projected_part(rows, count, passed), threads)

        def around_gaps(rows: Array) -> Array:
            return scores(np.where(np.isnan(rows[:, :count]), projection.mean, rows[:, :count]))

        return self._apply(scores, X, around_gaps)

    def _describe(self, model: Model[Any]) -> dict[str, Any]:
        projection = model.projection
        return {
            "n_components_": len(projection),
            "mean_": projection.mean,
            "scale_": projection.scale,
            "components_": projection.components,
            "explained_variance_": projection.variances,
            "explained_variance_ratio_": projection.shares,
        }
