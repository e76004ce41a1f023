"""Functional principal components."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from splinefast._frames import column_names
from splinefast._inputs import (
    Array,
    Data,
    as_choice,
    as_floats,
    as_integer,
    as_number,
    require_finite,
    warn_caller,
)
from splinefast.curves.basis import DEGREE, default_size
from splinefast.curves.inputs import are_dates, as_curves, as_times, number_unless
from splinefast.curves.scores import CurveScores, fit_scores
from splinefast.data.schema import Schema
from splinefast.estimators.curve_estimator import CurveEstimator
from splinefast.model.model import Model
from splinefast.report import functional_plots

if TYPE_CHECKING:
    from collections.abc import Sequence

    from splinefast._types import ArrayLike, Axes, Panels, Values

# The smoother holds dense matrices of this side.
_MAX_BASIS = 1000


class FunctionalPCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, CurveEstimator):
    """Principal components of one or more curves per site, in the L² inner product.

    Curves are (sites, variables, times), or (sites, times) for one variable, with NaN where
    missing. Each has its gaps filled, and is smoothed toward its variable's mean curve.

    Parameters
    ----------
    n_components : int, float or None
        A count, a share of the variance below 1, or None for all. It stops at the rank.
    times : array of shape (times,), optional
        Increasing, and evenly spaced or not. The default is 0, 1, 2, …. Dates and durations are
        measured in days.
    n_basis : int, optional
        The number of cubic B-splines. The default is about 4 + 2√times, and at most 100.
    smoothing : "gcv" or float
        The weight λ of the first-derivative penalty, with the times mapped to [0, 1].
    gaps : "components" or "mean"
        Whether a gap is filled from the components of its variable, given the rest of the curve,
        or only runs parallel to the mean curve.
    scale : bool
        Weight each variable by 1 / (its integrated variance), so that units do not matter.

    Attributes
    ----------
    components_ : array of shape (components, variables, times)
        In the data's units: a smoothed curve is `mean_` plus its scores times these. They are
        orthonormal in the inner product Σ weight × ∫fg dt.
    mean_ : array of shape (variables, times)
    explained_variance_, explained_variance_ratio_ : arrays of shape (components,)
    variable_weights_, smoothing_ : arrays of shape (variables,)
        The weight in the inner product, which is 0 if all sites have the same curve, and λ.
    n_components_ : int
    times_ : array of shape (times,)
        As numbers. Dates are days since 1970 began in UTC.
    """

    _model_type = Model[CurveScores]

    def __init__(
        self,
        n_components: int | float | None = None,
        *,
        times: Values | None = None,
        n_basis: int | None = None,
        smoothing: str | float = "gcv",
        gaps: str = "components",
        scale: bool = True,
    ) -> None:
        self.n_components = n_components
        self.times = times
        self.n_basis = n_basis
        self.smoothing = smoothing
        self.gaps = gaps
        self.scale = scale

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Smooth the curves X and find their components. `y` is ignored."""
        return self._adopt(self._analyse(X)[0])

    def fit_transform(self, X: ArrayLike, y: ArrayLike | None = None) -> Array:
        """Fit, and return the scores without smoothing twice."""
        model, deviations = self._analyse(X)
        return self._adopt(model)._model.function.of_deviations(deviations)

    def transform(self, X: ArrayLike) -> Array:
        """The scores, of shape (sites, components)."""
        return self._model.function(self._read_curves(X))

    def inverse_transform(self, scores: ArrayLike) -> Array:
        """The smooth curves that have these scores, at every time."""
        function, values = self._model.function, as_floats(scores, "scores")
        if values.shape[1:] != (count := len(function.variances),):
            raise ValueError(f"scores must have shape (sites, {count}), not {values.shape}")
        require_finite(values, "scores", scores)
        return function.curves(values)

    def plot_components(
        self, count: int = 4, *, names: Sequence[str] | None = None, ax: Panels | None = None
    ) -> list[Axes]:
        """Draw the first `count` components, with a panel for each of the variables `names`."""
        own, count = self._model.function, as_integer(count, "count", 1)
        return functional_plots.plot_components(
            own.shown_times, own.components[:count], own.shares[:count], names=names, ax=ax
        )

    def _analyse(self, X: Data) -> tuple[Model[CurveScores], Array]:
        """The model, and the coefficients of the curves' deviations."""
        count = share = None
        if isinstance(self.n_components, float):
            share = as_number(self.n_components, "n_components, as a share,", below=1)
        elif self.n_components is not None:
            count = as_integer(self.n_components, "n_components", 1)
        if len(curves := as_curves(X)) < 2:
            raise ValueError("curves has 1 sample, but components need at least 2 sites")
        times = as_times(self.times, curves.shape[-1])
        size = default_size(len(times)) if self.n_basis is None else self.n_basis
        size = as_integer(size, "n_basis", DEGREE + 1, _MAX_BASIS)
        smoothing = number_unless("gcv", self.smoothing, "smoothing")
        fills_gaps = as_choice(self.gaps, "gaps", ("components", "mean")) == "components"
        scores, deviations = fit_scores(
            curves, times, size, smoothing, bool(self.scale), count, share, fills_gaps
        )
        if count is not None and (kept := len(scores.variances)) < count:
            message = f"n_components={count} exceeds the rank of the curves: {kept} are kept"
            warn_caller(message)
        scores = replace(scores, is_dated=are_dates(self.times))
        return Model(Schema.of(column_names(X), curves.shape[1]), scores), deviations

    def _describe(self, model: Model[CurveScores]) -> dict[str, Any]:
        own = model.function
        return {
            "times_": own.times,
            "smoothing_": own.smoothings,
            "variable_weights_": own.weights,
            "mean_": own.mean,
            "components_": own.components,
            "explained_variance_": own.variances,
            "explained_variance_ratio_": own.shares,
            "n_components_": len(own.variances),
            "_n_features_out": len(own.variances),
        }
