"""Additive truncated-spline regression."""

from __future__ import annotations

from typing import Any, Self

import numpy as np

from splinefast.data.columns import is_labelled, is_sequence
from splinefast.data.moments import Moments, MomentSource
from splinefast.data.schema import Schema
from splinefast.data.source import Source
from splinefast.estimators.additive import AdditiveRegressor, describe_splines
from splinefast.fitting.objective import Objective
from splinefast.model.model import Model, Splines
from splinefast.model.of_splines import spline_model
from splinefast.search.plan import Options
from splinefast.search.splines import search_splines


class SplineRegressor(AdditiveRegressor):
    """An additive truncated spline, with knots chosen by GCV. Several responses share them.

    Parameters
    ----------
    n_knots, grid, spacing, layout, linear, knot_penalty, min_segment, refine, progress, n_threads
        As for `search_knots`.
    degree : int from 0 to 5, or "auto" for the best of 0 to 3
    knots : a sequence for each predictor
        If given, there is no search. With `refine=True` they are where refinement starts.
    shrinkage : "auto" or 0
        With "auto", an automatic model also has every predictor's line, shrunk together by one
        estimated amount, unless the data favour the chosen terms alone. 0 is plain least squares,
        as fixed counts and given knots always are.
    n_average : int
        If more than 1, the fit is the mean of this many automatic models, drawn by how probable the
        data make them. It predicts better, and is still one spline, with more knots.
    extrapolation : "bounded", "continue", "constant" or "error"
        Outside a predictor's training range, "bounded" follows the end slope for half that range
        and then holds. It goes further where a correlated predictor is out too, and less far on a
        very steep end. "continue" follows the polynomial.

    Attributes
    ----------
    knots_ : a sorted array for each predictor
    degree_ : int
    coef_, intercept_
        Inside the training range, predictions are
        `intercept_ + truncated_basis(X, knots_, degree=degree_, intercept=False) @ coef_.T`.
    active_ : (predictors,), whether the model uses each
    chosen_ : (predictors,), whether each has a chosen term, and not just a shrunk line
    shrinkage_ : for each response
        The ridge penalty on the lines at unit variance, or 0 if the model has no shrunk lines.
    gcv_, rss_, df_ : for each response, in its units
    n_samples_ : the rows of positive weight
    """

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
        self.extrapolation = extrapolation
        self.progress = progress
        self.n_threads = n_threads

    def fit_moments(self, moments: Moments) -> Self:
        """Fit to the sum of some chunks' `Moments`, on their grid and at their degree."""
        if not isinstance(moments, Moments):
            raise TypeError(f"moments must be a Moments, not {type(moments).__name__}")
        if set(np.ravel(self.degree).tolist()) != {degree := moments.axes.degree}:
            raise ValueError(f"degree is {self.degree!r}, but the moments have {degree}")
        if self.refine:
            raise ValueError(
                "refine=True needs the rows, and not only their moments: use fit_chunks"
            )
        source, grid = MomentSource(moments, self._threads), self.grid
        schema = Schema.of(moments.predictor_names, source.shape[1])
        schema = schema.with_responses(
            moments.response_names, source.shape[2], moments.flat_response
        )
        if is_labelled(grid):
            pairs = zip(schema.predictors.each(grid, "grid", None), moments.grid, strict=True)
            grid = [whole if own is None else own for own, whole in pairs]
        elif not is_sequence(grid):
            grid = moments.grid
        linear = (moments.axes.powers != degree) | schema.predictors.mask(self.linear, "linear")
        options = self._options()._replace(grid=grid, linear=linear)
        return self._examine(self._search(schema, source, options), None)

    def _fit_source(self, schema: Schema, source: Source) -> Model[Splines]:
        return self._search(schema, source, self._options())

    def _search(self, schema: Schema, source: Source, options: Options) -> Model[Splines]:
        objective = Objective.read(self.knot_penalty, shrinkage=self.shrinkage)
        return spline_model(
            schema, search_splines(source, schema.predictors, options, objective), False
        )

    def _describe(self, model: Model[Splines]) -> dict[str, Any]:
        described = describe_splines(model.schema, model.function.each)
        if not model.schema.is_flat:
            described |= {name: described[name][0] for name in ("knots_", "degree_", "active_")}
            described["coef_"] = np.array(described["coef_"])
        return described
