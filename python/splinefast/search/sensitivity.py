"""GCV near the model that a search chose, for one response."""

from __future__ import annotations

import numpy as np

from splinefast._inputs import Array, IntArray
from splinefast._splinefast import gcv_of
from splinefast.data.source import Rows
from splinefast.fitting.design import Design
from splinefast.fitting.fit import Fit
from splinefast.search.plan import SearchPlan
from splinefast.search.searcher import Searcher

# More than an automatic search has sizes to report.
_ALL_SIZES = 10_000
# A column is nothing new if the others leave under this share of its squared length.
_VANISHED = 1e-20


def gcv_by_place(rows: Rows, plan: SearchPlan, fit: Fit, own: IntArray) -> tuple[Array, Array]:
    """An input's grid, and for each of its knots `own`, GCV with that one at each point."""
    basis, axes = fit.spline.basis, plan.axes(plan.profile(rows), fit.spline.degree)
    knots, grid = basis.origins[own], axes.points[basis.groups[own[0]]]
    points = np.union1d(grid[~np.isnan(grid)], knots)
    curves, others = np.empty((len(own), len(points))), len(basis) - 1
    for curve, term in zip(curves, own.tolist(), strict=True):
        moved = basis[[term] * len(points)].replaced(origin=points)
        root = rows.root(axes, basis[np.arange(len(basis)) != term] + moved)
        rest, columns = Design(root, slice(others)), root.design[:, others:]
        new, errors = rest.residuals(columns), rest.residuals(root.responses[:, 0])
        sizes = (new**2).sum(axis=0)
        is_new = sizes > _VANISHED * (columns**2).sum(axis=0)
        gains = (errors @ new) ** 2 / np.where(is_new, sizes, np.inf)
        rss = np.maximum(errors @ errors - gains, 0) / rows.responses.scales**2
        curve[:] = gcv_of(rss, rest.rank + is_new + fit.extra_df, fit.rows)
    # Two knots in one place make a smaller model, which is not a candidate.
    curves[np.isin(points, knots) & (points != knots[:, None])] = np.nan
    return points, curves


def gcv_by_size(rows: Rows, plan: SearchPlan, degree: int) -> tuple[IntArray, Array]:
    """Numbers of terms, or of knots for each predictor if those were fixed, and their least GCV."""
    searcher = Searcher(rows, plan, plan.axes(plan.profile(rows), degree))
    if plan.counts is None:
        found = {model.rank - 1: model for model in searcher.automatic(_ALL_SIZES)}
    else:
        found = {}
        for count in range(plan.counts.max() + 2):
            try:
                found[count] = searcher.fixed(np.where(plan.counts > 0, count, 0))[0][0]
            except ValueError:
                break  # more columns than the rows allow
    sizes = np.array(sorted(found))
    rss, df = np.transpose([(found[size].rss, found[size].df) for size in sizes])
    return sizes, gcv_of(searcher.sample.mean_rss(rss), df, len(rows.X))
