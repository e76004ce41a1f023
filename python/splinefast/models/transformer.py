"""The truncated power basis as a step of a pipeline."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from sklearn.base import OneToOneFeatureMixin, TransformerMixin

from splinefast import _splinefast
from splinefast._inputs import Array, Data, as_choice, as_weights, used_rows
from splinefast.kernels.basis import filled_basis
from splinefast.kernels.grids import SPACINGS, even_shares, grid_points
from splinefast.kernels.options import as_degree, unpadded
from splinefast.kernels.profile import profile_of
from splinefast.models.base import Estimator, atomic
from splinefast.report.labels import term_labels


class TruncatedSplineTransformer(TransformerMixin, Estimator):
    """The columns of `truncated_basis`, without the intercept.

    Parameters
    ----------
    n_knots : an integer, or one for each predictor
        Tied and boundary knots are dropped. Above degree 0, a predictor with at most degree + 1
        distinct values gets none.
    knots : a sequence for each predictor, used in place of `n_knots`
    degree : int, 0 to 5
    spacing : "quantile" or "uniform"
    n_threads : int, default the cores that the process is allowed

    Attributes
    ----------
    knots_ : a sorted array for each predictor
    """

    def __init__(
        self,
        n_knots: Any = 5,
        *,
        knots: Any = None,
        degree: int = 1,
        spacing: str = "quantile",
        n_threads: int | None = None,
    ) -> None:
        self.n_knots = n_knots
        self.knots = knots
        self.degree = degree
        self.spacing = spacing
        self.n_threads = n_threads

    @atomic
    def fit(self, X: Data, y: Data = None, sample_weight: Data = None) -> Self:
        """Place the knots, using the rows of positive weight."""
        values = self._read_predictors(X, fitting=True)
        degree = as_degree(self.degree)
        as_choice(self.spacing, "spacing", SPACINGS)
        weights = as_weights(sample_weight, (len(values),), name="sample_weight")
        if self.knots is not None:
            self.knots_ = unpadded(self._predictors.grids(self.knots, "knots"))
        else:
            values = values[used_rows(weights)]
            counts = self._predictors.counts(self.n_knots, "n_knots")
            self.knots_ = [np.empty(0)] * len(counts)
            for count in np.unique(counts):
                columns = np.flatnonzero(counts == count)
                part = values if len(columns) == len(counts) else values[:, columns]
                profile = profile_of(part, even_shares(count), self._threads)
                points = grid_points(profile, self.spacing, even_shares(count), degree)
                points[profile.is_polynomial(degree)] = np.nan
                if degree == 0 and count:
                    # Without a step, a predictor whose quantiles all tie would vanish.
                    is_lost = np.isnan(points).all(axis=1) & (profile.distinct > 1)
                    points[is_lost, 0] = profile.bounds[is_lost, 1]
                for column, knots in zip(columns, unpadded(points), strict=True):
                    self.knots_[column] = knots
        self._terms = _splinefast.textbook_terms(self.knots_, degree)[1:]
        return self

    def transform(self, X: Data) -> Array:
        """The (rows, columns) basis."""
        return filled_basis(self._read_predictors(X), self._terms, None, self._threads)

    def get_feature_names_out(self, input_features: Data = None) -> Any:
        """Names such as `age`, `age^2` and `(age - 40)+^2`, or `[age >= 40]` at degree 0."""
        self._require_fitted()
        names = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        columns = [
            (predictor, power, origin if side else None)
            for predictor, power, side, origin, _ in self._terms.tolist()
        ]
        return np.array(term_labels(columns, list(names)), dtype=object)
