"""Additive logistic regression, for two or more classes."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin

from splinefast._frames import is_dask
from splinefast._inputs import Data
from splinefast.data.schema import Schema
from splinefast.estimators.additive import Additive
from splinefast.fitting.families import Family, class_family
from splinefast.fitting.multinomial import log_softmax
from splinefast.model.model import Model, Splines
from splinefast.report import plots


class SplineClassifier(ClassifierMixin, Additive):
    """A truncated spline for the log odds of each class against the first.

    The parameters are those of `SplineRegressor`, without `family`. Whole weights count cases, and
    others are scaled to average 1. `monotonic_cst` and an offset need two classes.

    Attributes
    ----------
    classes_ : (classes,), sorted
    knots_, degree_, coef_, intercept_, active_, chosen_, interactions_, shrinkage_, df_
        As for `SplineRegressor`. With over two classes, each but the first is a response.
    deviance_ : float
    """

    _has_classes = True

    def __init__(
        self,
        n_knots: Any = "auto",
        *,
        degree: int | str = 1,
        knots: Any = None,
        grid: Any = None,
        spacing: str | None = None,
        layout: str = "free",
        linear: Any = (),
        knot_penalty: float | None = None,
        min_segment: int | None = None,
        shrinkage: str | int = "auto",
        refine: bool | None = None,
        n_average: int = 1,
        include: Any = (),
        flat: Any = None,
        categorical: Any = "auto",
        interactions: Any = None,
        monotonic_cst: Any = None,
        extrapolation: str = "bounded",
        progress: bool = False,
        n_threads: int | None = None,
    ) -> None:
        self.n_knots = n_knots
        self.degree = degree
        self.knots = knots
        self.grid = grid
        self.spacing = spacing
        self.layout = layout
        self.linear = linear
        self.knot_penalty = knot_penalty
        self.min_segment = min_segment
        self.shrinkage = shrinkage
        self.refine = refine
        self.n_average = n_average
        self.include = include
        self.flat = flat
        self.categorical = categorical
        self.interactions = interactions
        self.monotonic_cst = monotonic_cst
        self.extrapolation = extrapolation
        self.progress = progress
        self.n_threads = n_threads

    def decision_function(self, X: Data, offset: Data = None) -> Any:
        """The log odds of the second class, or with more, of every class against the first."""
        classes = len(self._model.schema.classes)
        if is_dask(X):
            return self._lazily(
                "decision_function", X, offset, np.empty((0, classes) if classes > 2 else 0)
            )
        latent = self._latent(X, offset)
        return latent[:, 0] if classes == 2 else np.pad(latent, ((0, 0), (1, 0)))

    def predict_log_proba(self, X: Data, offset: Data = None) -> Any:
        """The log of each class's probability, in the order of `classes_`."""
        if is_dask(X):
            return self._lazily(
                "predict_log_proba", X, offset, np.empty((0, len(self._model.schema.classes)))
            )
        latent = self._latent(X, offset)
        return log_softmax(np.column_stack([np.zeros(len(latent)), latent]))

    def predict_proba(self, X: Data, offset: Data = None) -> Any:
        """Each class's probability, in the order of `classes_`."""
        return np.exp(self.predict_log_proba(X, offset))

    def predict(self, X: Data, offset: Data = None) -> Any:
        """The most probable class."""
        classes = self._model.schema.classes
        if is_dask(X):
            return self._lazily("predict", X, offset, classes[:0])
        return classes[self.predict_log_proba(X, offset).argmax(axis=1)]

    def plot_calibration(self, X: Data, y: Data, *, offset: Data = None, ax: Any = None) -> Any:
        """How often each class occurs against its probability, best on new rows."""
        classes, chances = self._model.schema.classes, self.predict_proba(X, offset)
        if (
            occurs := np.asarray(y).reshape(-1, 1) == classes
        ).shape != chances.shape or not occurs.any(axis=1).all():
            raise ValueError("y must have one of the model's classes for each row of X")
        shown = slice(len(classes) == 2, None)
        return plots.calibration(
            chances[:, shown], occurs[:, shown], list(map(str, classes[shown])), ax
        )

    def _family(self, schema: Schema) -> Family:
        if schema.has_offsets and len(schema.classes) > 2:
            raise ValueError("offset needs two classes, as with more it would fit no one logit")
        return class_family(len(schema.classes))

    def _describe(self, model: Model[Splines]) -> dict[str, Any]:
        return super()._describe(model) | {"classes_": model.schema.classes}
