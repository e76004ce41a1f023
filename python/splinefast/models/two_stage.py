"""The first stage of the two-stage PCA spline: a component as a spline in its main predictors."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from splinefast import _splinefast
from splinefast._inputs import Array, IntArray
from splinefast._splinefast import gcv_of
from splinefast.kernels.axes import Axes
from splinefast.kernels.grids import even_shares, grid_points
from splinefast.kernels.spline import Spline
from splinefast.kernels.table import Table
from splinefast.models.component_count import linear_gcv
from splinefast.models.knot_choice import Choice
from splinefast.models.pca import PrincipalComponents
from splinefast.models.spline_fit import fit_splines

# An RSS under this share of the total counts as a perfect fit, so that the fewest knots win.
_PERFECT = 1e-12
# Components in a row that may fail to lower GCV.
_PATIENCE = 4


@dataclass(frozen=True)
class ComponentSpline:
    """One component, as an additive spline with equally spaced knots.

    Attributes
    ----------
    predictors : the positions of the predictors kept
    knots : for each of them, its knots
    coef, intercept : on `truncated_basis(X[:, predictors], knots)`
    gcv, mse : of this spline
    knot_counts : the counts tried
    gcv_by_count, mse_by_count : (predictors kept, counts)
        With that predictor at that count, and the others at their chosen ones.
    """

    predictors: IntArray
    knots: list[Array]
    coef: Array
    intercept: float
    gcv: float
    mse: float
    knot_counts: IntArray
    gcv_by_count: Array
    mse_by_count: Array
    spline: Spline  # in all the predictors


def main_predictors(loadings: Array, threshold: float, most: int) -> IntArray:
    """Those with at least `threshold` times the largest loading, up to the `most` largest."""
    # Rounded, so that equal loadings are taken in order whatever their units.
    sizes = np.round(np.abs(loadings) / np.abs(loadings).max(), 9)
    largest = np.argsort(-sizes, kind="stable")[:most]
    return np.sort(largest[sizes[largest] >= threshold])


def fit_component(
    table: Table,
    bounds: Array,
    pca: PrincipalComponents,
    component: int,
    predictors: IntArray,
    degree: int,
    most_knots: int,
) -> ComponentSpline:
    """Choose each predictor's number of knots by GCV, and fit."""
    single = replace(pca, components=pca.components[component : component + 1])
    part = table.mapped(partial(_component_columns, single, predictors))
    rows = part.shape[0]
    profile = part.profile(np.empty(0))
    # Entry (predictor, count) holds that many equally spaced knots, padded with NaN.
    layouts = np.full((len(predictors), most_knots + 1, most_knots), np.nan)
    for count in range(1, most_knots + 1):
        layouts[:, count, :count] = grid_points(profile, "uniform", even_shares(count), degree)
    layouts[profile.is_polynomial(degree)] = np.nan
    sample = part.sample(
        Axes.of(profile, _splinefast.as_grids([own.ravel() for own in layouts]), degree)
    )
    positions = np.arange(len(predictors))

    def evaluate(counts: IntArray) -> tuple[Array, Array]:
        rss, rank = sample.native.score(
            layouts[positions, counts].reshape(len(counts), -1), most_knots
        )
        rss = sample.mean_rss(np.maximum(rss, _PERFECT * rows))
        return gcv_of(rss, rank, rows), rss / rows

    tried = np.arange(1, most_knots + 1)
    counts, gcv_by_count, mse_by_count = _descend(evaluate, tried, len(predictors))
    axes = Axes.of(profile, layouts[positions, counts], degree)
    fit = fit_splines(part, [Choice(axes, profile.bounds, [axes.terms()], [0], None)])
    spline = fit.splines[0]
    textbook = spline.textbook_coefficients()
    terms = spline.terms.copy()
    terms["predictor"][1:] = predictors[terms["predictor"][1:]]
    return ComponentSpline(
        predictors,
        spline.knots(),
        textbook[1:],
        textbook[0],
        fit.gcv[0],
        fit.rss[0] / rows,
        tried,
        gcv_by_count,
        mse_by_count,
        replace(spline, terms=terms, bounds=bounds),
    )


def fitted_components(table: Table, stages: Sequence[ComponentSpline]) -> Table:
    """The table with the fitted components as its predictors, or with zeros if there are none."""
    return table.mapped(partial(_fitted_columns, [stage.spline for stage in stages]))


def best_stages(table: Table, stages: Iterable[ComponentSpline]) -> list[ComponentSpline]:
    """The leading components on whose fits the responses' regression has the least GCV."""
    taken: list[ComponentSpline] = []
    best, least = 1, np.inf
    for stage in stages:
        taken.append(stage)
        if (score := linear_gcv(fitted_components(table, taken))) < least * (1 - 1e-8):
            best, least = len(taken), score
        if len(taken) >= best + _PATIENCE:
            break
    return taken[:best]


def _fitted_columns(splines: list[Spline], X: Array, Y: Array) -> tuple[Array, Array]:
    return np.column_stack([spline(X) for spline in splines] or [np.zeros(len(X))]), Y


def _component_columns(
    pca: PrincipalComponents, predictors: IntArray, X: Array, _: Array
) -> tuple[Array, Array]:
    return X[:, predictors], pca.scores(X)


def _first_least(scores: Array) -> IntArray:
    return np.argmax(scores <= scores.min(axis=-1, keepdims=True) * (1 + 1e-8), axis=-1)


def _descend(
    evaluate: Callable[[IntArray], tuple[Array, Array]], tried: IntArray, predictors: int
) -> tuple[IntArray, Array, Array]:
    """From the best common count, changes counts until no single change lowers GCV."""
    common = np.repeat(tried[:, None], predictors, axis=1)
    scores = evaluate(common)[0]
    # With too few rows for any knot, the spline is a polynomial.
    counts, score = common[_first_least(scores)] * np.isfinite(scores.min()), scores.min()
    positions = np.arange(predictors)
    while True:
        changed = np.tile(counts, (predictors, len(tried), 1))
        changed[positions, :, positions] = tried
        gcv, mse = (
            values.reshape(predictors, -1) for values in evaluate(changed.reshape(-1, predictors))
        )
        if not gcv.min() < score * (1 - 1e-8):
            return counts, gcv, mse
        # Making every predictor's best change at once usually saves many rounds.
        moves = np.array(
            [changed.reshape(-1, predictors)[_first_least(gcv.ravel())], tried[_first_least(gcv)]]
        )
        scores = evaluate(moves)[0]
        if not scores.min() < score:
            return counts, gcv, mse
        counts, score = moves[_first_least(scores)], scores.min()
