"""Additive truncated-spline regression."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

import numpy as np

from splinefast.data.columns import is_labelled, is_sequence
from splinefast.data.moments import Moments, MomentSource
from splinefast.data.schema import Schema
from splinefast.estimators.additive import Additive
from splinefast.estimators.regressor import Regressor

if TYPE_CHECKING:
    from splinefast._types import ColumnList, KnotCounts, Knots, Pairs, PerColumn


class SplineRegressor(Regressor, Additive):
    """A sum of truncated splines, with knots chosen by GCV. Several responses share them.

    X may have categories, dates and missing values. Options name predictors by position or by
    column name, and one with an entry for each may be a sequence or a mapping.

    Parameters
    ----------
    n_knots : "auto", a count, or one of those for each predictor
        "auto" also chooses which predictors enter. One that a mapping leaves out has a line.
    degree : int from 0 to 5, or "auto" for the best of 0 to 3
    knots : a sequence for each predictor
        These are not searched, and the other predictors get what `n_knots` counts or names. With
        `refine=True` they are where refinement starts.
    grid : a size, or the possible knots of each predictor
    spacing : "quantile" or "uniform"
        Of the grid's points. The default is uniform only when aligned.
    layout : "free" or "aligned"
        Aligned predictors all use the same places in their grids, and need one count.
    linear : the predictors that may only have a line
    knot_penalty : float
        The degrees of freedom that a knot costs beyond its rank. By default it grows with the
        number of predictors.
    min_segment : int
        The fewest rows between two knots, or between a knot and an end.
    shrinkage : "auto" or 0
        With "auto", an automatic model also has every predictor's line, shrunk together by one
        estimated amount, unless the data favour the chosen terms alone. 0 shrinks nothing, and nor
        do fixed counts and given knots.
    refine : bool
        Whether knots leave the grid for their best places. By default they do, unless `grid` or
        `knots` is given, or the layout is aligned.
    n_average : int
        If more than 1, the fit is the mean of this many automatic models, drawn by how probable the
        data make them. It is still one spline, with more knots.
    include : predictors
        These are always in the model, unshrunk, as confounders should be.
    flat : a mapping from predictors to "first" or "last"
        That segment has no slope, as below a threshold. It needs a count or given knots.
    categorical : "auto", or a list of columns
        Text, boolean and category columns are categories, and so are those that are listed.
    family : "gaussian", "poisson", "gamma" or "huber"
        "poisson" and "gamma" have a log link. "huber" resists gross outliers in the response.
    interactions : None, "auto" or a list of pairs
        Each pair gets a shrunk surface beside the two predictors' own effects.
    monotonic_cst : 1, −1 or 0 for each predictor
        The prediction then never falls, or never rises, with that predictor.
    extrapolation : "bounded", "continue", "constant" or "error"
        Outside a predictor's training range, "bounded" follows the end slope for half that range
        and then holds. It goes further where a correlated predictor is out too, and less far on a
        very steep end. "continue" follows the polynomial, and "constant" holds the end value.
    progress : bool, whether to show a tqdm bar
    n_threads : int, default the cores that the process is allowed

    Attributes
    ----------
    knots_ : a sorted array for each predictor
    degree_ : int
    coef_, intercept_
        On the columns of `truncated_basis(X, knots_, degree=degree_, intercept=False)`, and on the
        scale of the link. The effects of levels, gaps and pairs are not among them.
    active_ : (predictors,), whether the model uses each
    chosen_ : (predictors,), whether each has a chosen term, and not just a shrunk line
    shrinkage_ : for each response
        The ridge penalty on the lines at unit variance, or 0 if the model has no shrunk lines.
    interactions_ : the pairs that have a surface
    deviance_ : unless the family is Gaussian
    gcv_, rss_, df_ : for each response
        GCV, the weighted residual sum of squares, and the model's degrees of freedom.
    n_samples_ : the rows of positive weight
    """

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
        family: str = "gaussian",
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
        self.family = family
        self.interactions = interactions
        self.monotonic_cst = monotonic_cst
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
        schema = Schema.of(moments.predictor_names, source.shape[1], self._reading().plain_coding())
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
