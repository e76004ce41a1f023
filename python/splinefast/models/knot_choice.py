"""How an estimator's options choose the terms of its splines."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from splinefast._inputs import Array, Terms, as_choice, as_integer, as_number
from splinefast.kernels.axes import Axes
from splinefast.kernels.grids import without_slivers
from splinefast.kernels.options import Predictors, as_degree
from splinefast.kernels.profile import Profile
from splinefast.kernels.reduced import TermSolver
from splinefast.kernels.search_plan import SearchPlan
from splinefast.kernels.searcher import TIE, Searcher
from splinefast.kernels.table import Table

# Of those that tie, the first wins.
AUTOMATIC_DEGREES = (1, 0, 2, 3)
_MOST_AVERAGED = 1000
_SEARCH_OPTIONS = "n_knots", "grid", "spacing", "layout", "linear", "knot_penalty", "min_segment"
OPTIONS = (*_SEARCH_OPTIONS, "degree", "knots", "n_average", "progress")


@dataclass(frozen=True)
class Choice:
    """The terms of one model, or of several whose fits are to be averaged."""

    axes: Axes
    bounds: Array
    members: list[Terms]
    # What GCV charges each beyond its rank.
    extra_df: list[float]
    # None if the knots were given.
    plan: SearchPlan | None


class Chooser:
    """Chooses terms on one table, for one response after another."""

    def __init__(self, table: Table, predictors: Predictors) -> None:
        self._table, self._predictors = table, predictors
        self._profiles: dict[bytes | None, Profile] = {}

    def choose(self, options: dict[str, Any], mixing: Array | None = None) -> Choice:
        """For all the standardised responses together, or for those times `mixing`."""
        degree = options["degree"]
        if isinstance(degree, str):
            as_choice(degree, "degree, if not an integer,", ("auto",))
        count = as_integer(options["n_average"], "n_average", 1, _MOST_AVERAGED)
        if count > 1 and (options["knots"] is not None or not isinstance(options["n_knots"], str)):
            raise ValueError("n_average averages automatic searches, so it needs n_knots='auto'")
        degrees = AUTOMATIC_DEGREES if isinstance(degree, str) else (as_degree(degree),)
        if options["knots"] is not None:
            return self._given(options, degrees, mixing)

        rows = self._table.shape[0]
        plan = SearchPlan.read(
            self._predictors, rows, **{name: options[name] for name in _SEARCH_OPTIONS}
        )
        profile = self._profile(plan)
        best, least = None, np.inf
        for degree in degrees:
            axes = plan.axes(profile, degree)
            searcher = Searcher(self._table, plan, axes, mixing, options["progress"])
            try:
                found = searcher.run()[0][0]
            except ValueError:
                if best is None:
                    raise
                continue  # a higher degree has more columns than the rows allow
            score = _score(found.rss, found.df, rows)
            if best is None or score < least * (1 - TIE):
                best, least = (searcher, found), score
        assert best is not None
        searcher, found = best
        models = searcher.randomised(count) if count > 1 else [found]
        members = [model.terms for model in models]
        extras = [model.df - model.rank for model in models]
        return Choice(searcher.sample.axes, profile.bounds, members, extras, plan)

    def _profile(self, plan: SearchPlan | None) -> Profile:
        """Computed once for each grid."""
        key = plan.shares.tobytes() if plan else None
        if key not in self._profiles:
            self._profiles[key] = (
                plan.profile(self._table) if plan else self._table.profile(np.empty(0))
            )
        return self._profiles[key]

    def _given(
        self, options: dict[str, Any], degrees: tuple[int, ...], mixing: Array | None
    ) -> Choice:
        knots = self._predictors.grids(options["knots"], "knots")
        linear = self._predictors.mask(options["linear"], "linear")
        as_choice(options["layout"], "layout", ("free", "aligned"))
        counts = (knots == knots).sum(axis=1)
        for index in (linear * counts).nonzero()[0].tolist():
            raise ValueError(f"{self._predictors.label(index)} is in linear, but has knots")
        penalty = as_number(options["knot_penalty"] or 0, "knot_penalty")
        extra_df = penalty * int(counts.sum())
        profile = self._profile(None)
        tried = [
            Axes.of(profile, without_slivers(profile, knots, degree), degree, linear)
            for degree in degrees
        ]

        def score(axes: Axes) -> float:
            reduced = self._table.reduced(axes, axes.terms())
            responses = reduced.responses if mixing is None else reduced.responses @ mixing
            solver = TermSolver(reduced)
            rss = solver.solve(responses)[1]
            weight = reduced.design[:, 0] @ reduced.design[:, 0]
            rows = self._table.shape[0]
            return _score(rss.sum() * rows / weight, solver.rank + extra_df, rows)

        axes = tried[0]
        if len(tried) > 1:
            scores = np.array(list(map(score, tried)))
            axes = tried[np.argmax(scores <= scores.min() * (1 + TIE))]
        return Choice(axes, profile.bounds, [axes.terms()], [extra_df], None)


def _score(rss: float, df: float, rows: int) -> float:
    """Proportional to GCV on standardised responses. Of perfect fits, the smallest wins."""
    return max(rss, 1e-20 * rows) / (rows - df) ** 2 if df < rows else np.inf
