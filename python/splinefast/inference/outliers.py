"""How far rows lie from the training data: within the components, and off them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import special

from splinefast._inputs import Array, BoolArray, IntArray
from splinefast._precision import DEFAULT_RTOL
from splinefast.data.schema import Projection
from splinefast.data.source import Rows
from splinefast.fitting.components import ComponentProblem
from splinefast.model.model import Model
from splinefast.storage.lazy import Lazy
from splinefast.storage.state import Stored

if TYPE_CHECKING:
    from splinefast._types import DataFrame

_FOLDS = 10
# Rows share a response by chance, and not as scans of one sample, if more than this do on average.
_MOST_SCANS = 10
# What the components leave of a row is rounding if it is under this share of the row's length.
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Outliers(Stored):
    """Two distances for each row, and the limits that a row like the training rows stays under.

    Attributes
    ----------
    t2 : Hotelling's T², the sum of the squared scores over their variances
    q : the sum of squares of the scaled predictors that the components leave
    t2_limit, q_limit : each is passed by a share 1 − `level` of new rows
    is_q_limit_rough : whether the fit kept no rows, so that `q_limit` is only a cautious bound
    """

    t2: Array
    q: Array
    t2_limit: float
    q_limit: float
    level: float
    is_q_limit_rough: bool
    index: Any = None  # of the pandas data frame that the rows came in

    @property
    def is_outlier(self) -> BoolArray:
        """Whether each row passes either limit."""
        return (self.t2 > self.t2_limit) | (self.q > self.q_limit)

    def to_frame(self) -> DataFrame:
        """A pandas data frame of the distances, their limits and `is_outlier`."""
        import pandas

        names = "t2", "t2_limit", "q", "q_limit", "is_outlier"
        return pandas.DataFrame({name: getattr(self, name) for name in names}, self.index)


def find_outliers(model: Model[Any], X: Array, level: float, threads: int, index: Any) -> Outliers:
    projection, rows = model.projection, model.attribute("n_samples_")
    scores = projection.scores(X, threads)
    t2 = (scores**2 / projection.variances).sum(axis=1)
    q = _q(X, projection, scores, model.attribute("loadings_"), projection.scale)
    moments = model.found.held_out_q
    q_limit = _rough_q_limit(model, level) if moments is None else _q_limit(*moments(), rows, level)
    limits = t2_limit(len(projection), rows, level), q_limit
    return Outliers(t2, q, *limits, level, moments is None, index)


def t2_limit(count: int, rows: int, level: float) -> float:
    """For a new normal row, on `count` axes whose means and variances came from `rows` others."""
    if not count:
        return 0.0
    factor = count * (rows**2 - 1) / (rows * (rows - count))
    return float(factor * special.fdtri(count, rows - count, level))


def with_held_out_q(model: Model[Any], rows: Rows | None, is_partial: bool) -> Model[Any]:
    """The model with what the limit of Q needs from the rows, if there are enough of those."""
    if rows is None or len(rows.X) < 3:
        return model
    moments = Lazy(_held_out_moments, model.projection, rows, is_partial)
    return replace(model, findings=replace(model.found, held_out_q=moments))


def _q(X: Array, projection: Projection, scores: Array, loadings: Array, units: Array) -> Array:
    """With the predictors divided by `units`."""
    residuals = (X - projection.mean) / units
    noise = _ROUNDING**2 * np.einsum("ij,ij->i", residuals, residuals)
    noise += np.square(DEFAULT_RTOL * projection.mean / units).sum()
    residuals -= scores @ (loadings * (projection.scale / units))
    q = np.einsum("ij,ij->i", residuals, residuals)
    return np.where((q > noise) | np.isinf(q), q, 0)


def _folds(rows: Rows) -> IntArray:
    """Whatever the rows' order. Repeated scans share their responses, and so stay together."""
    samples = np.unique(rows.Y, axis=0, return_inverse=True)[1].ravel()
    if samples.max() + 1 < max(_FOLDS, len(samples) / _MOST_SCANS):
        samples = np.unique(rows.X, axis=0, return_inverse=True)[1].ravel()
    return (samples if samples.any() else np.arange(len(samples))) % _FOLDS


def _held_out_moments(whole: Projection, rows: Rows, is_partial: bool) -> tuple[float, float]:
    """The mean and deviation of Q. The training rows' own Q is too small, most of all if wide."""
    kind = is_partial, whole.is_scaled
    problem = ComponentProblem(rows.X, rows.Y, rows.weights, *kind, rows.threads, rows.rtol)
    folds, q = _folds(rows), np.empty(len(rows.X))
    for fold in np.unique(folds):
        fit, X = problem.part(np.flatnonzero(folds != fold)).fit(len(whole)), rows.X[folds == fold]
        scores = fit.projection.scores(X, rows.threads)
        q[folds == fold] = _q(X, fit.projection, scores, fit.loadings, whole.scale)
    mean = float(np.average(q, weights=rows.weights))
    if not 0 < mean < np.inf:
        return mean, 0.0
    return mean, mean * float(np.average((q / mean - 1) ** 2, weights=rows.weights)) ** 0.5


def _q_limit(mean: float, deviation: float, rows: int, level: float) -> float:
    """Box's multiple of χ² with these moments, as an F since the mean is itself estimated."""
    if not deviation:
        return mean
    df = 2 * (mean / deviation) ** 2
    return float(mean * special.fdtri(df, df * (rows - 1), level))


def _rough_q_limit(model: Model[Any], level: float) -> float:
    """As if all the variance that is left lay in one direction, which gives the longest tail."""
    projection, rows = model.projection, model.attribute("n_samples_")
    if not len(projection) or (df := rows - 1 - len(projection)) < 1:
        return np.nan
    explained = projection.variances @ np.square(model.attribute("loadings_")).sum(axis=1)
    left = explained * max(1 / projection.shares.sum() - 1, 0)
    # Fitting takes a share df / (rows − 1) off the training rows' Q, and adds as much to new rows'.
    return float(left * ((rows - 1) / df) ** 2 * (1 + 1 / rows) * special.fdtri(1, df, level))
