"""The truncated power basis as a step of a pipeline."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import OneToOneFeatureMixin, TransformerMixin

from splinefast._inputs import Array, IntArray, as_choice
from splinefast.data.columns import Columns, as_degree
from splinefast.data.reading import Arguments, Reading, read_rows
from splinefast.estimators.base import Estimator
from splinefast.model.model import Model
from splinefast.report.labels import term_labels
from splinefast.terms.basis import Basis
from splinefast.terms.grids import SPACINGS, even_shares, grid_points, unpadded
from splinefast.terms.profile import profile_of

if TYPE_CHECKING:
    from splinefast._types import ArrayLike, Knots, Labels, PerColumn, TableLike


class TruncatedSplineTransformer(TransformerMixin, Estimator):
    """For each predictor x, the columns x, …, x^degree and (x − k)₊^degree for each knot k.

    There is no intercept. Degree 0 gives the steps 1{x ≥ k}, and categories become indicators.

    Parameters
    ----------
    n_knots : an integer, or one for each predictor
        Tied and boundary knots are dropped. If that leaves none, they are spread over the distinct
        values. A predictor with at most degree + 1 of those gets none.
    knots : a sequence for each predictor, used in place of `n_knots`
    degree : int, 0 to 5
    spacing : "quantile" or "uniform"
    n_threads : int, default the cores that the process is allowed

    Attributes
    ----------
    knots_ : a sorted array for each predictor
    """

    _model_type = Model[Basis]

    def __init__(
        self,
        n_knots: int | PerColumn[int] = 5,
        *,
        knots: Knots | None = None,
        degree: int = 1,
        spacing: str = "quantile",
        n_threads: int | None = None,
    ) -> None:
        self.n_knots = n_knots
        self.knots = knots
        self.degree = degree
        self.spacing = spacing
        self.n_threads = n_threads

    def fit(
        self, X: TableLike, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Place the knots, using the rows of positive weight."""
        arguments, degree = Arguments(X, None, sample_weight), as_degree(self.degree)
        schema, rows = read_rows(arguments, Reading(threads=self._threads, has_responses=False))
        columns = schema.input_columns
        as_choice(self.spacing, "spacing", SPACINGS)
        if self.knots is not None:
            knots = unpadded(columns.grids(self.knots, "knots"))
        else:
            counts = columns.counts(self.n_knots, "n_knots")
            knots = self._placed(rows.X, counts, degree)
        return self._adopt(Model(schema, Basis.textbook(knots, degree)[1:]))

    def transform(self, X: TableLike) -> Array:
        """The (rows, columns) basis."""
        return self._model.function.values(self._read_predictors(X), self._threads)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Labels:
        """Names such as `age`, `age^2` and `(age - 40)+^2`, or `[age >= 40]` at degree 0."""
        columns = self._model.function.columns()
        names = list(OneToOneFeatureMixin.get_feature_names_out(self, input_features))
        schema = replace(self._model.schema, predictors=Columns(len(names), names))
        return np.array(term_labels(columns, schema.term_names, None, schema.dates), dtype=object)

    def _placed(self, values: Array, counts: IntArray, degree: int) -> list[Array]:
        knots = [np.empty(0)] * len(counts)
        for count in np.unique(counts):
            columns, shares = np.flatnonzero(counts == count), even_shares(count)
            part = values if len(columns) == len(counts) else values[:, columns]
            profile = profile_of(part, shares, self._threads)
            points = grid_points(profile, self.spacing, shares, degree)
            points[profile.is_polynomial(degree)] = np.nan
            # Where a pile at an end has taken every quantile, the other values get them.
            is_lost = np.isnan(points).all(axis=1) & ~profile.is_polynomial(degree)
            if count and is_lost.any():
                profile = profile_of(part[:, is_lost], shares, self._threads, spread_ties=True)
                points[is_lost] = grid_points(profile, "quantile", shares, degree)
            for column, own in zip(columns, unpadded(points), strict=True):
                knots[column] = own
        return knots

    def _describe(self, model: Model[Basis]) -> dict[str, Any]:
        return {
            "knots_": list(map(np.array, model.function.knots(model.schema.input_columns.count)))
        }
