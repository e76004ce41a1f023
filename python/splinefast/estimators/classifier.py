"""Additive logistic regression, for two or more classes."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score

from splinefast._frames import in_memory
from splinefast._inputs import Array
from splinefast.data.schema import Schema
from splinefast.estimators.additive import Additive
from splinefast.estimators.docstrings import with_entries_of
from splinefast.estimators.spline import SplineRegressor
from splinefast.estimators.supervised import require_offset_allowed
from splinefast.fitting.families import Family, class_family
from splinefast.fitting.multinomial import log_softmax
from splinefast.model.model import Model, Splines
from splinefast.report import plots

if TYPE_CHECKING:
    from splinefast._types import (
        ArrayLike,
        Axes,
        ColumnList,
        KnotCounts,
        Knots,
        Labels,
        Pairs,
        PerColumn,
        TableLike,
    )


@with_entries_of(SplineRegressor)
class SplineClassifier(ClassifierMixin, Additive):
    """A sum of truncated splines for the log odds of each class against the first.

    X may have categories, dates and missing values. Options name predictors by position or by
    column name, and one with an entry for each may be a sequence or a mapping.

    Whole weights count cases, and others are scaled to average 1. With over two classes, each but
    the first is a response in the attributes and reports. `monotonic_cst` and an offset need two
    classes.

    Parameters
    ----------
    n_knots, degree, knots, grid, spacing, layout, linear, knot_penalty : see SplineRegressor
    min_segment, shrinkage, refine, n_average, include, flat, categorical : see SplineRegressor
    interactions, monotonic_cst, extrapolation, progress, n_threads : see SplineRegressor

    Attributes
    ----------
    classes_ : (classes,), sorted
    knots_, degree_, coef_, intercept_, active_, chosen_ : see SplineRegressor
    shrinkage_, interactions_ : see SplineRegressor
    deviance_ : float
    df_ : the model's degrees of freedom
    """

    _has_classes = True

    def __init__(
        self,
        n_knots: KnotCounts = "auto",
        *,
        degree: int | str = 1,
        knots: Knots | None = None,
        grid: int | Knots | None = None,
        spacing: str | None = None,
        layout: str = "free",
        linear: ColumnList = (),
        knot_penalty: float | None = None,
        min_segment: int | None = None,
        shrinkage: str | int = "auto",
        refine: bool | None = None,
        n_average: int = 1,
        include: ColumnList = (),
        flat: PerColumn[str | None] | None = None,
        categorical: ColumnList = "auto",
        interactions: Pairs | None = None,
        monotonic_cst: PerColumn[int] | None = None,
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

    def decision_function(self, X: TableLike, offset: ArrayLike | None = None) -> Array:
        """The log odds of the second class, or with more, of every class against the first."""
        return self._predicted(X, offset, _log_odds)

    def predict_log_proba(self, X: TableLike, offset: ArrayLike | None = None) -> Array:
        """The log of each class's probability, in the order of `classes_`."""
        return self._predicted(X, offset, _log_probabilities)

    def predict_proba(self, X: TableLike, offset: ArrayLike | None = None) -> Array:
        """Each class's probability, in the order of `classes_`."""
        return self._predicted(X, offset, _probabilities)

    def predict(self, X: TableLike, offset: ArrayLike | None = None) -> Labels:
        """The most probable class."""
        return self._predicted(X, offset, partial(_most_probable, self._model.schema.classes))

    def score(
        self,
        X: TableLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        offset: ArrayLike | None = None,
    ) -> float:
        """The accuracy."""
        self._require_paired(X, y, sample_weight, offset)
        predicted = in_memory(self.predict(X, offset))
        return accuracy_score(in_memory(y), predicted, sample_weight=in_memory(sample_weight))

    def plot_calibration(
        self, X: TableLike, y: ArrayLike, *, offset: ArrayLike | None = None, ax: Axes | None = None
    ) -> Axes:
        """How often each class occurs against its probability, best on new rows."""
        self._require_paired(X, y, None, offset)
        classes, chances = self._model.schema.classes, self.predict_proba(in_memory(X), offset)
        occurs = np.asarray(y).reshape(-1, 1) == classes
        if occurs.shape != chances.shape or not occurs.any(axis=1).all():
            raise ValueError("y must have one of the model's classes for each row of X")
        shown = slice(1 if len(classes) == 2 else 0, None)  # of two, each mirrors the other
        names = list(map(str, classes[shown]))
        return plots.calibration(chances[:, shown], occurs[:, shown], names, ax)

    def _family(self, schema: Schema) -> Family:
        if schema.has_offsets:
            require_offset_allowed(schema)
        return class_family(len(schema.classes))

    def _describe(self, model: Model[Splines]) -> dict[str, Any]:
        return super()._describe(model) | {"classes_": model.schema.classes}


def _logits(latent: Array) -> Array:
    """(classes, rows), as NumPy is slow to reduce along a short last axis."""
    logits = np.zeros((1 + latent.shape[1], len(latent)))
    logits[1:] = latent.T
    return logits


def _log_odds(latent: Array) -> Array:
    return latent[:, 0] if latent.shape[1] == 1 else _logits(latent).T


def _log_probabilities(latent: Array) -> Array:
    return log_softmax(_logits(latent).T)


def _probabilities(latent: Array) -> Array:
    odds = _logits(latent)
    odds -= odds.max(axis=0)  # so that none overflows
    np.exp(odds, out=odds)
    odds /= odds.sum(axis=0)
    return odds.T


def _most_probable(classes: Labels, latent: Array) -> Labels:
    if len(classes) == 2:
        return classes.take(latent[:, 0] > 0)
    return classes.take(_logits(latent).argmax(axis=0))
