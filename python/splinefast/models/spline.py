"""Additive truncated-spline regression."""

from __future__ import annotations

from typing import Any

import numpy as np

from splinefast.kernels.table import Table
from splinefast.models.additive import KnotRegressor
from splinefast.models.knot_choice import Chooser
from splinefast.models.spline_fit import fit_splines


class SplineRegressor(KnotRegressor):
    """An additive truncated spline, with knots chosen by GCV. Several responses share them.

    Parameters
    ----------
    n_knots, grid, spacing, layout, linear, knot_penalty, min_segment, progress, n_threads
        As for `search_knots`.
    degree : int from 0 to 5, or "auto" for the best of 0 to 3
    knots : a sequence for each predictor
        If given, there is no search.
    n_average : int
        If more than 1, the fit is the mean of this many randomised automatic searches. It predicts
        better, and is still one spline, with more knots.
    extrapolation : "bounded", "continue", "constant" or "error"
        Outside a predictor's training range, "bounded" follows the end slope for half that range
        and then holds, and "continue" follows the polynomial.

    Attributes
    ----------
    knots_ : a sorted array for each predictor
    degree_ : int
    coef_, intercept_
        Inside the training range, predictions are
        `intercept_ + truncated_basis(X, knots_, degree=degree_, intercept=False) @ coef_.T`.
    active_ : (predictors,), whether the model uses each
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
        self.n_average = n_average
        self.extrapolation = extrapolation
        self.progress = progress
        self.n_threads = n_threads

    def _fit_options(self, table: Table, options: dict[str, Any]) -> None:
        choice = Chooser(table, self._predictors).choose(options)
        self._store(fit_splines(table, [choice] * table.shape[2]))
        if not self._flat_response:
            self.knots_, self.degree_, self.active_ = (
                self.knots_[0],
                self.degree_[0],
                self.active_[0],
            )
            self.coef_ = np.array(self.coef_)
