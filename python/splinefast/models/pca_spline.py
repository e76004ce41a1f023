"""PCA followed by a biresponse truncated spline."""

from __future__ import annotations

import numbers
import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from splinefast._inputs import Array, Data, as_choice, as_integer, as_number
from splinefast.kernels.options import Predictors, as_degree
from splinefast.kernels.spline import Spline
from splinefast.kernels.table import Table
from splinefast.models.additive import AdditiveRegressor
from splinefast.models.biresponse import fit_biresponse
from splinefast.models.component_count import (
    components_of,
    count_by_spline_gcv,
)
from splinefast.models.knot_choice import OPTIONS
from splinefast.models.pca import PrincipalComponents
from splinefast.models.reports.pca_spline import PCASplineReports
from splinefast.models.two_stage import (
    ComponentSpline,
    best_stages,
    fit_component,
    fitted_components,
    main_predictors,
)

_PLAIN = {"knots": None, "linear": ()}


class PCASplineRegressor(PCASplineReports, AdditiveRegressor):
    """Principal components of the predictors, then splines, for one or more responses.

    Parameters
    ----------
    n_components : "auto", a count, or a share of the variance between 0 and 1
        "auto" chooses by GCV.
    method : "scores" or "two-stage"
        "scores" fits a `BiresponseSplineRegressor` to the component scores. "two-stage" is the form
        of Islamiyati et al. (2022): each component becomes a spline in its main predictors, and the
        responses are regressed on those. It describes components, and predicts no better than PCR.
    scale : bool, whether to divide the predictors by their standard deviations
    degree, extrapolation, n_threads
        As for `SplineRegressor`.
    n_knots, share_knots, grid, spacing, layout, knot_penalty, min_segment, n_average, progress
        For "scores": as for `BiresponseSplineRegressor`, with the components as its predictors.
    loading_threshold : float from 0 to 1
        For "two-stage": a component keeps the predictors with at least this share of its largest
        loading.
    max_predictors, max_knots : int
        For "two-stage": the most predictors that a component keeps, and knots that each may have.

    Attributes
    ----------
    n_components_ : int
    components_ : (components, predictors)
        Scores are `((X - mean_) / scale_) @ components_.T`.
    explained_variance_, explained_variance_ratio_ : (components,)
    loadings_ : (components, predictors), the components times their standard deviations
        With `scale=True`, these are the correlations of the scores with the predictors.
    knots_, degree_, coef_, intercept_, active_, gcv_, rss_, df_, covariance_, coupled_
        Those of `BiresponseSplineRegressor`, on the scores or on the fitted components.
    component_splines_ : for "two-stage", a `ComponentSpline` for each component
    composed_knots_, composed_coef_, composed_intercept_
        For "two-stage": the whole model as one spline in the predictors.
    """

    def __init__(
        self,
        n_components: Any = "auto",
        *,
        method: str = "scores",
        scale: bool = True,
        degree: Any = 1,
        n_knots: Any = "auto",
        share_knots: bool = False,
        grid: Any = None,
        spacing: str | None = None,
        layout: str = "free",
        knot_penalty: float | None = None,
        min_segment: int | None = None,
        n_average: int = 1,
        loading_threshold: float = 0.5,
        max_predictors: int = 12,
        max_knots: int = 11,
        extrapolation: str = "bounded",
        progress: bool = False,
        n_threads: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.method = method
        self.scale = scale
        self.degree = degree
        self.n_knots = n_knots
        self.share_knots = share_knots
        self.grid = grid
        self.spacing = spacing
        self.layout = layout
        self.knot_penalty = knot_penalty
        self.min_segment = min_segment
        self.n_average = n_average
        self.loading_threshold = loading_threshold
        self.max_predictors = max_predictors
        self.max_knots = max_knots
        self.extrapolation = extrapolation
        self.progress = progress
        self.n_threads = n_threads

    def scores(self, X: Data) -> Array:
        """The component scores, of shape (rows, `n_components_`)."""
        values = self._read_predictors(X)
        return self._pca.scores(values, threads=self._threads)

    def _fit_table(self, table: Table) -> None:
        self._is_two_stage = as_choice(self.method, "method", ("scores", "two-stage")) != "scores"
        options = {
            name: _PLAIN[name] if name in _PLAIN else getattr(self, name) for name in OPTIONS
        }
        pca = components_of(table, bool(self.scale), self._threads)
        pca = _leading(pca, self._most_components(pca, table.shape[0]))
        is_automatic = isinstance(self.n_components, str) and len(pca.components) > 1
        if self._is_two_stage:
            stages = self._component_splines(table, pca)
            self.component_splines_ = best_stages(table, stages) if is_automatic else list(stages)
            pca = _leading(pca, len(self.component_splines_))
        elif is_automatic:
            scores = table.mapped(partial(_with_scores, pca, self._threads))
            pca = _leading(pca, count_by_spline_gcv(scores, options))
        self._pca = pca
        self.n_components_ = len(pca.components)
        self.mean_, self.scale_, self.components_ = pca.mean, pca.scale, pca.components
        self.explained_variance_ = pca.variances
        self.explained_variance_ratio_ = pca.variances / (pca.total_variance or 1)
        self.loadings_ = pca.components * np.sqrt(pca.variances)[:, None]
        if self._is_two_stage:
            self._fit_two_stage(table, options)
        else:
            scores = table.mapped(partial(_with_scores, pca, self._threads))
            self._store(fit_biresponse(scores, self._components, options, self.share_knots))
        self.covariance_, self.coupled_ = self._fit.covariance, self._fit.coupled

    def _most_components(self, pca: PrincipalComponents, rows: int) -> int:
        wanted, rank = self.n_components, len(pca.components)
        if isinstance(wanted, str):
            as_choice(wanted, "n_components, if not a number,", ("auto",))
            # Past a third of the rows, GCV has too little left to judge by.
            return min(rank, max(rows // 3, 1))
        if isinstance(wanted, numbers.Real) and not isinstance(wanted, numbers.Integral):
            share = as_number(wanted, "n_components, as a share of the variance,", below=1)
            return min(
                rank, 1 + int(np.searchsorted(np.cumsum(pca.variances), share * pca.total_variance))
            )
        if as_integer(wanted, "n_components", 1) > rank:
            message = f"n_components={wanted}, but components stop at the predictors' rank, {rank}"
            warnings.warn(message, UserWarning, stacklevel=5)
        return min(wanted, rank)

    def _component_splines(
        self, table: Table, pca: PrincipalComponents
    ) -> Iterator[ComponentSpline]:
        degree = as_degree(self.degree)
        threshold = as_number(self.loading_threshold, "loading_threshold", below=1 + 1e-12)
        most_knots = as_integer(self.max_knots, "max_knots", 1, 40)
        # Each predictor needs room for its powers and a knot.
        room = max((table.shape[0] - 2) // (degree + 1), 1)
        most = min(as_integer(self.max_predictors, "max_predictors", 1), room)
        bounds = table.profile(np.empty(0)).bounds
        return (
            fit_component(
                table, bounds, pca, index, main_predictors(row, threshold, most), degree, most_knots
            )
            for index, row in enumerate(pca.components)
        )

    def _fit_two_stage(self, table: Table, options: dict[str, Any]) -> None:
        parts = [component.spline for component in self.component_splines_]
        fitted = fitted_components(table, self.component_splines_)
        linear: dict[str, Any] = {
            **options,
            "degree": 1,
            "knots": {},
            "knot_penalty": None,
            "n_average": 1,
        }
        self._store(fit_biresponse(fitted, self._components, linear, False))

        constant = Spline.constant(
            parts[0].bounds if parts else table.profile(np.empty(0)).bounds, self.degree
        )
        self._splines = []
        for spline in self._fit.splines:
            intercept, *slopes = spline.textbook_coefficients()
            self._splines.append(
                Spline.combination([constant, *parts], [intercept, *slopes[: len(parts)]])
            )
        composed = np.array([spline.textbook_coefficients() for spline in self._splines])
        self.composed_knots_ = self._splines[0].knots()
        self.composed_coef_ = self._like_y(composed[:, 1:])
        self.composed_intercept_ = self._like_y(composed[:, 0])

    @property
    def _components(self) -> Predictors:
        count = max(self.n_components_, 1)
        return Predictors(count, [f"PC{index + 1}" for index in range(count)])

    @property
    def _input_columns(self) -> Predictors:
        return self._predictors if self._is_two_stage else self._components

    def _inputs(self, X: Array) -> Array:
        return X if self._is_two_stage else _with_scores(self._pca, self._threads, X, X)[0]


def _leading(pca: PrincipalComponents, count: int) -> PrincipalComponents:
    return replace(pca, components=pca.components[:count], variances=pca.variances[:count])


def _with_scores(pca: PrincipalComponents, threads: int, X: Array, Y: Array) -> tuple[Array, Array]:
    if len(pca.components):
        return pca.scores(X, threads=threads), Y
    # Without components a column of zeros stands in, and the model is its intercept.
    return 0 * X.sum(axis=1, keepdims=True), Y
