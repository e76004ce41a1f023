"""Splines in the scores of principal components, and how many of those to keep."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from splinefast._inputs import Array
from splinefast.data.columns import is_labelled, is_sequence
from splinefast.data.schema import Projection
from splinefast.data.source import Source
from splinefast.fitting.objective import Objective
from splinefast.fitting.splines import Solution
from splinefast.search.plan import Options
from splinefast.search.splines import search_splines

# Later components are mostly a few unusual rows, on which a knot does harm to new ones.
_KNOTTED = 12


def judged_count(source: Source) -> int:
    """The most components that GCV can judge without shrinkage."""
    return max(source.shape[0] // 3, 1)


@dataclass(frozen=True)
class ScoreSearch:
    source: Source
    options: Options
    objective: Objective
    share_knots: bool
    threads: int

    def on(self, pca: Projection) -> Solution:
        """With these components."""
        objective = self.objective
        if objective.shrinks and len(pca):
            objective = replace(objective, spreads=_spreads(pca))
        return self._search(pca, self.options, objective)

    def counting(self, pca: Projection) -> tuple[Projection, Solution]:
        """With them all if their lines are shrunk, and otherwise up to the last that is chosen."""
        if len(pca) < 2:
            return pca, self.on(pca)
        options, objective = self.options, self.objective
        is_automatic = isinstance(options.n_knots, str) and not is_sequence(options.grid)
        if not is_automatic:
            # Such options hold only once the count is known.
            pca = pca[: self._room()]
            options, objective = (
                Options(min_segment=options.min_segment),
                replace(objective, shrinks=False),
            )
        solution = self._leading(pca, options, objective)
        last = max(choice.chosen.groups.max() for choice in solution.choices)
        if solution.ridge_penalties.any():
            return pca, solution
        kept = pca[: max(last, 0) + 1]
        return kept, solution.narrowed(len(kept)) if is_automatic else self.on(kept)

    def _room(self) -> int:
        """The most components that leave half of the rows to the residuals."""
        degree, knots = self.options.degree, self.options.n_knots
        columns = sum(own if isinstance(own, int) else 1 for own in (degree, knots))
        return max(min(judged_count(self.source), self.source.shape[0] // (2 * max(columns, 1))), 1)

    def _leading(self, pca: Projection, options: Options, objective: Objective) -> Solution:
        """With knots only in the leading components, and in any that were given a grid."""
        linear = np.arange(len(pca)) >= _KNOTTED
        if is_labelled(options.grid):
            linear &= [own is None for own in pca.columns.each(options.grid, "grid", None)]
        return self._search(
            pca, options._replace(linear=linear), replace(objective, spreads=_spreads(pca))
        )

    def _search(self, pca: Projection, options: Options, objective: Objective) -> Solution:
        scores = self.source.mapped(partial(_with_scores, pca, self.threads))
        return search_splines(scores, pca.columns, options, objective, self.share_knots)


def _spreads(pca: Projection) -> Array:
    return np.sqrt(pca.shares / pca.shares[0])


def _with_scores(projection: Projection, threads: int, X: Array, Y: Array) -> tuple[Array, Array]:
    return projection.inputs(X, threads), Y
