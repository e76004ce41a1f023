"""Functional principal components."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING, Self

import numpy as np
from scipy.linalg import solve_triangular
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from splinefast._inputs import Array, Data, as_floats, as_integer, as_number, require_finite
from splinefast.functional.basis import DEGREE, CurveBasis, default_size
from splinefast.functional.blas import product
from splinefast.functional.inputs import CurveEstimator, as_times, number_unless
from splinefast.functional.smoothing import SharedTimes, Smoother
from splinefast.kernels.least_squares import DEFAULT_RTOL
from splinefast.models.base import atomic
from splinefast.models.pca import principal_components
from splinefast.report import functional_plots

if TYPE_CHECKING:
    from collections.abc import Sequence

    from matplotlib.axes import Axes

_MAX_BASIS = 1000


class FunctionalPCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, CurveEstimator):
    """Principal components of one or more curves per site, in the L² inner product.

    Curves are (sites, variables, times), or (sites, times) for one variable, with NaN where
    missing. Each is first smoothed toward its variable's mean curve.

    Parameters
    ----------
    n_components : int, float or None
        A count, a share of the variance below 1, or None for all. It stops at the rank.
    times : array of shape (times,), optional
        Increasing, and evenly spaced or not. The default is 0, 1, 2, ….
    n_basis : int, optional
        The number of cubic B-splines. The default is about 4 + 2√times, and at most 100.
    smoothing : "gcv" or float
        The weight λ of the first-derivative penalty, with the times mapped to [0, 1].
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
    """

    def __init__(
        self,
        n_components: int | float | None = None,
        *,
        times: Data = None,
        n_basis: int | None = None,
        smoothing: str | float = "gcv",
        scale: bool = True,
    ) -> None:
        self.n_components = n_components
        self.times = times
        self.n_basis = n_basis
        self.smoothing = smoothing
        self.scale = scale

    def fit(self, X: Data, y: Data = None) -> Self:
        """Smooth the curves X and find their components. `y` is ignored."""
        self._fit(X)
        return self

    def fit_transform(self, X: Data, y: Data = None) -> Array:
        """Fit, and return the scores without smoothing twice."""
        return self._scores(self._fit(X))

    def transform(self, X: Data) -> Array:
        """The scores, of shape (sites, components)."""
        variables = self._read_curves(X).swapaxes(0, 1)
        pairs = zip(self._smoothers, variables, strict=True)
        return self._scores(np.hstack([smoother.deviations(values) for smoother, values in pairs]))

    def inverse_transform(self, scores: Data) -> Array:
        """The smooth curves that have these scores, at every time."""
        self._require_fitted()
        values, count = as_floats(scores, "scores"), self.n_components_
        if values.shape[1:] != (count,):
            raise ValueError(f"scores must have shape (sites, {count}), not {values.shape}")
        require_finite(values, "scores", scores)
        curves = product(values, self.components_.reshape(count, self.mean_.size))
        curves += self.mean_.ravel()
        return curves.reshape(-1, *self._curve_shape)

    def plot_components(
        self, count: int = 4, *, names: Sequence[str] | None = None, ax: Data = None
    ) -> list[Axes]:
        """Draw the first `count` components, with a panel for each of the variables `names`."""
        self._require_fitted()
        count = as_integer(count, "count", 1)
        shares = self.explained_variance_ratio_[:count]
        return functional_plots.plot_components(
            self.times_, self.components_[:count], shares, names=names, ax=ax
        )

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def _scores(self, deviations: Array) -> Array:
        return product(deviations - self._centre, self._projection)

    @atomic
    def _fit(self, curves: Data) -> Array:
        """Fit, and return the deviations' coefficients, of shape (sites, variables × basis)."""
        count, share = self._wanted()
        values = self._read_curves(curves, fitting=True)
        sites, variables, times = values.shape
        if sites < 2:
            raise ValueError("curves has 1 sample, but components need at least 2 sites")
        self.times_ = as_times(self.times, times)
        size = default_size(times) if self.n_basis is None else self.n_basis
        basis = CurveBasis(self.times_, as_integer(size, "n_basis", DEGREE + 1, _MAX_BASIS))
        deviations = self._smooth(basis, values)

        centre = deviations.mean(axis=0)
        self._centre = centre.ravel()
        self.mean_ = np.array([smoother.mean for smoother in self._smoothers])
        self.mean_ += basis.evaluate(centre)
        orthonormal = product((deviations - centre).reshape(-1, basis.size), basis.root)
        orthonormal = orthonormal.reshape(deviations.shape)
        variances = np.einsum("svb,svb->v", orthonormal, orthonormal) / (sites - 1)
        rounding = basis.period * (DEFAULT_RTOL * np.abs(self.mean_).max(axis=1)) ** 2
        varying = variances > rounding
        self.variable_weights_ = varying / np.where(varying & bool(self.scale), variances, 1)

        root_weights = np.sqrt(self.variable_weights_)[:, None]
        orthonormal *= root_weights
        pca = principal_components(orthonormal.reshape(sites, -1), scale=False, count=count)
        kept = int(np.sum(pca.variances > (self.variable_weights_ * rounding).sum()))
        if share is not None:
            kept = min(kept, 1 + int(np.sum(pca.variances.cumsum() < share * pca.total_variance)))
        if count is not None and kept < count:
            message = f"n_components={count} exceeds the rank of the curves: {kept} are kept"
            warnings.warn(message, stacklevel=4)
        self.n_components_ = kept
        self.explained_variance_ = pca.variances[:kept]
        self.explained_variance_ratio_ = self.explained_variance_ / pca.total_variance

        axes = pca.components[:kept].reshape(-1, basis.size)
        shape = (kept, variables, basis.size)
        projection = product(axes, basis.root.T).reshape(shape) * root_weights
        self._projection = projection.reshape(kept, centre.size).T
        splines = solve_triangular(basis.root, axes.T, trans="T", lower=True, check_finite=False)
        self.components_ = basis.evaluate(splines.T.reshape(shape))
        self.components_ /= np.where(varying[:, None], root_weights, np.inf)
        return deviations.reshape(sites, -1)

    def _wanted(self) -> tuple[int | None, float | None]:
        """The count or the share of the variance that `n_components` asks for."""
        if isinstance(self.n_components, float):
            return None, as_number(self.n_components, "n_components, as a share,", below=1)
        if self.n_components is None:
            return None, None
        return as_integer(self.n_components, "n_components", 1), None

    def _smooth(self, basis: CurveBasis, values: Array) -> Array:
        """Fit a smoother to each variable, and return (sites, variables, basis) deviations."""
        smoothing = number_unless("gcv", self.smoothing, "smoothing")
        complete = SharedTimes(basis, np.ones(values.shape[2]))
        self._smoothers = [Smoother(basis, complete) for _ in range(values.shape[1])]
        deviations = np.empty((*values.shape[:2], basis.size))
        for index, smoother in enumerate(self._smoothers):
            variable = values[:, index]
            if np.isnan(variable[0]).all() and np.isnan(variable).all():
                raise ValueError(f"curves has no observation of variable {index}: all are NaN")
            deviations[:, index] = smoother.fit(variable, smoothing)
        self.smoothing_ = np.array([smoother.smoothing for smoother in self._smoothers])
        return deviations
