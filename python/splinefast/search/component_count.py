"""How many components to keep."""

from __future__ import annotations

from functools import partial

import numpy as np

from splinefast._inputs import Array
from splinefast.data.schema import Projection
from splinefast.data.source import Source
from splinefast.fitting.linear import centred_root
from splinefast.fitting.objective import SCREENED, Objective
from splinefast.kernels.least_squares import solve_checked
from splinefast.search.plan import Options, SearchPlan
from splinefast.search.searcher import Searcher


def linear_gcv(source: Source) -> float:
    """The GCV of linear regression, for the responses at unit variance."""
    rows, count, _ = source.shape
    _, root, weight = centred_root(source)
    fit = solve_checked(root[:, :count], root[:, count:] * source.responses.scales)
    return SCREENED.gcv(fit.rss.sum() * rows / weight, 1 + fit.rank, rows)


def count_by_spline_gcv(scores: Source, options: Options, objective: Objective) -> int:
    """The number of leading scores from which the automatic search gets the least GCV.

    A search can only gain from more to choose from, so each component offered is charged for.
    """
    rows, count, _ = scores.shape
    degree, knots = options.degree, options.n_knots
    degree = degree if isinstance(degree, int) and 0 <= degree <= 3 else 1
    if isinstance(knots, int):
        count = max(1, min(count, rows // (2 * max(degree + knots, 1))))
    plan = SearchPlan.automatic(scores, objective, min_segment=options.min_segment)
    searcher = Searcher(scores, plan, plan.axes(plan.profile(scores), degree))
    best, least, leading = 1, np.inf, 0
    # Counts grow by a third, and stop well past the best.
    while leading < min(count, 4 * best + 16):
        leading = min(count, leading + 1 + leading // 3)
        found = searcher.automatic(leading=leading)[0]
        used = max(int(found.basis.groups.max()), 0) + 1
        if SCREENED.beats(score := SCREENED.gcv(found.rss, found.df + used, rows), least):
            best, least = used, score
    return best


def scores_of(source: Source, projection: Projection, threads: int) -> Source:
    """The source with the scores as its predictors."""
    return source.mapped(partial(_with_scores, projection, threads))


def _with_scores(projection: Projection, threads: int, X: Array, Y: Array) -> tuple[Array, Array]:
    return projection.inputs(X, threads), Y
