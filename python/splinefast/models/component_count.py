"""Principal components of a table, and how many of them to keep."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from splinefast.kernels.least_squares import DEFAULT_RTOL, Factorization, solve_checked
from splinefast.kernels.search_plan import SearchPlan
from splinefast.kernels.searcher import Searcher
from splinefast.kernels.table import Rows, Table
from splinefast.models.linear import centred_root
from splinefast.models.pca import PrincipalComponents, principal_components


def components_of(table: Table, scale: bool, threads: int) -> PrincipalComponents:
    """All the components of the predictors."""
    if isinstance(table, Rows):
        return principal_components(table.X, scale=scale, weights=table.weights, threads=threads)
    rows, count, _ = table.shape
    means, root, weight = centred_root(table)
    means, root = means[:count], root[:, :count]
    # What is left of the means' rounding must not become rank.
    lengths = np.hypot.reduce(root, axis=0)
    rounding = np.hypot(1, means * np.sqrt(weight) / np.where(lengths > 0, lengths, np.inf))
    root = Factorization(root, rtol=DEFAULT_RTOL * rounding).root() if lengths.any() else root
    # Rows either side of zero, with the same covariance as the data.
    factor = np.sqrt((2 * len(root) - 1) / (2 * weight) * rows / max(rows - 1, 1))
    pca = principal_components(np.vstack([root, -root]) * factor, scale=scale, threads=threads)
    return replace(pca, mean=means)


def linear_gcv(table: Table) -> float:
    """Proportional to the GCV of linear regression, for the responses at unit variance."""
    rows, count, _ = table.shape
    _, root, weight = centred_root(table)
    fit = solve_checked(root[:, :count], root[:, count:] * table.responses.scales)
    room = rows - 1 - fit.rank
    return max(fit.rss.sum() / weight, 1e-12) / room**2 if room > 0 else np.inf


def count_by_spline_gcv(scores: Table, options: dict[str, Any]) -> int:
    """The number of leading scores from which the automatic search gets the least GCV.

    A search can only gain from more to choose from, so each component offered is charged for.
    """
    rows, count, _ = scores.shape
    degree, knots = options["degree"], options["n_knots"]
    degree = degree if isinstance(degree, int) and 0 <= degree <= 3 else 1
    if isinstance(knots, int):
        count = max(1, min(count, rows // (2 * max(degree + knots, 1))))
    plan = SearchPlan.automatic(
        scores, knot_penalty=options["knot_penalty"], min_segment=options["min_segment"]
    )
    searcher = Searcher(scores, plan, plan.axes(plan.profile(scores), degree))
    best, least, leading = 1, np.inf, 0
    # Counts grow by a third, and stop well past the best.
    while leading < min(count, 4 * best + 16):
        leading = min(count, leading + 1 + leading // 3)
        found = searcher.automatic(leading=leading)[0]
        used = int(found.terms["predictor"].max()) + 1
        room = rows - found.df - used
        score = max(found.rss, 1e-12 * rows) / room**2 if room > 0 else np.inf
        if score < least * (1 - 1e-8):
            best, least = used, score
    return best
