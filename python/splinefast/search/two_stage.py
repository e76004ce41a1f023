"""The two-stage PCA spline, in which each component is a spline in its main predictors."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from splinefast import _splinefast
from splinefast._inputs import Array, IntArray
from splinefast._splinefast import gcv_of
from splinefast.data.schema import Projection
from splinefast.data.source import Source
from splinefast.fitting.fit import Fit
from splinefast.fitting.linear import centred_root
from splinefast.fitting.objective import SCREENED, Objective
from splinefast.fitting.splines import Choice, fit_splines
from splinefast.kernels.least_squares import solve_checked
from splinefast.storage.state import StoredRecord
from splinefast.terms.axes import Axes
from splinefast.terms.basis import Basis
from splinefast.terms.grids import even_shares, grid_points
from splinefast.terms.spline import Spline

# Components in a row that may fail to lower GCV.
_PATIENCE = 4


@dataclass(frozen=True)
class ComponentSpline(StoredRecord):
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
    # Rounded, so that equal loadings meet the threshold alike, and are taken in order.
    sizes = np.round(np.abs(loadings) / np.abs(loadings).max(), 9)
    largest = np.argsort(-sizes, kind="stable")[:most]
    return np.sort(largest[sizes[largest] >= threshold])


def fit_component(
    source: Source,
    bounds: Array,
    pca: Projection,
    component: int,
    predictors: IntArray,
    degree: int,
    most_knots: int,
) -> ComponentSpline:
    """Choose each predictor's number of knots by GCV, and fit."""
    single = pca[component : component + 1]
    part = source.mapped(partial(_component_columns, single, predictors))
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
        rss = sample.mean_rss(np.maximum(rss, SCREENED.perfect * rows))
        return gcv_of(rss, rank, rows), rss / rows

    tried = np.arange(1, most_knots + 1)
    counts, gcv_by_count, mse_by_count = _descend(evaluate, tried, len(predictors))
    axes = Axes.of(profile, layouts[positions, counts], degree)
    fit = fit_splines(part, [Choice(axes, profile.bounds, [axes.basis()], 0)], Objective())
    spline = fit.splines[0]
    textbook = spline.textbook_coefficients()
    return ComponentSpline(
        predictors,
        spline.knots(),
        textbook[1:],
        textbook[0],
        gcv_of(fit.rss[0], fit.df[0], rows),
        fit.rss[0] / rows,
        tried,
        gcv_by_count,
        mse_by_count,
        spline.widened(predictors, bounds),
    )


def fitted_components(source: Source, stages: Sequence[ComponentSpline]) -> Source:
    """The source with the fitted components as its predictors, or with zeros if there are none."""
    return source.mapped(partial(_fitted_columns, [stage.spline for stage in stages]))


def best_stages(source: Source, stages: Iterable[ComponentSpline]) -> list[ComponentSpline]:
    """The leading components on whose fits the responses' regression has the least GCV."""
    taken: list[ComponentSpline] = []
    best, least = 1, np.inf
    for stage in stages:
        taken.append(stage)
        if SCREENED.beats(score := _linear_gcv(fitted_components(source, taken)), least):
            best, least = len(taken), score
        if len(taken) >= best + _PATIENCE:
            break
    return taken[:best]


def composed(regression: Spline, parts: list[Spline]) -> Spline:
    """A line in the fitted components, as a spline in the predictors. `parts` starts with 1."""
    return Spline.combination(parts, regression.textbook_coefficients()[: len(parts)].tolist())


def composed_fits(fits: list[Fit], splines: list[Spline], parts: list[Spline]) -> list[Fit]:
    """The same for the fits of those lines, given their `composed` splines."""
    basis, places = Basis.union([part.basis for part in parts])
    composition = np.zeros((len(basis), 1 + len(fits[0].linear)))
    for column, part, own in zip(composition.T, parts, places, strict=False):
        column[own] = part.coefficients
    return [
        replace(
            fit,
            spline=spline,
            factor=composition @ fit.spline.textbook_map() @ fit.factor,
            row_space=None,
            linear=np.zeros(len(spline.bounds), bool),
        )
        for fit, spline in zip(fits, splines, strict=True)
    ]


def _fitted_columns(splines: list[Spline], X: Array, Y: Array) -> tuple[Array, Array]:
    return np.column_stack([spline(X) for spline in splines] or [np.zeros(len(X))]), Y


def _component_columns(
    pca: Projection, predictors: IntArray, X: Array, _: Array
) -> tuple[Array, Array]:
    return X[:, predictors], pca.scores(X)


def _descend(
    evaluate: Callable[[IntArray], tuple[Array, Array]], tried: IntArray, predictors: int
) -> tuple[IntArray, Array, Array]:
    """From the best common count, changes counts until no single change lowers GCV."""
    common = np.repeat(tried[:, None], predictors, axis=1)
    scores = evaluate(common)[0]
    # With too few rows for any knot, the spline is a polynomial.
    counts, score = common[SCREENED.best(scores)] * np.isfinite(scores.min()), scores.min()
    positions = np.arange(predictors)
    while True:
        changed = np.tile(counts, (predictors, len(tried), 1))
        changed[positions, :, positions] = tried
        gcv, mse = np.reshape(evaluate(changed.reshape(-1, predictors)), (2, predictors, -1))
        if not SCREENED.beats(gcv.min(), score):
            return counts, gcv, mse
        # Making every predictor's best change at once usually saves many rounds.
        single = changed.reshape(-1, predictors)[SCREENED.best(gcv.ravel())]
        moves = np.array([single, tried[SCREENED.best(gcv)]])
        scores = evaluate(moves)[0]
        if not scores.min() < score:
            return counts, gcv, mse
        counts, score = moves[SCREENED.best(scores)], scores.min()


def _linear_gcv(source: Source) -> float:
    """The GCV of linear regression, for the responses at unit variance."""
    rows, count, _ = source.shape
    _, root, weight = centred_root(source)
    fit = solve_checked(root[:, :count], root[:, count:] * source.responses.scales)
    return SCREENED.gcv(fit.rss.sum() * rows / weight, 1 + fit.rank, rows)
