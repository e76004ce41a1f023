"""How an estimator's options choose the terms of its splines."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import special

from splinefast._inputs import Array, as_choice, as_integer
from splinefast.data.columns import Columns, as_degree
from splinefast.data.source import Source
from splinefast.fitting.design import Design
from splinefast.fitting.fit import Selection
from splinefast.fitting.objective import EXACT, Objective
from splinefast.fitting.splines import Choice, mixed_rss
from splinefast.search.peaks import has_peak
from splinefast.search.plan import Options, SearchPlan, wants_refinement
from splinefast.search.refinement import Found, Refiner
from splinefast.search.searcher import Searcher
from splinefast.terms.axes import Axes
from splinefast.terms.grids import without_slivers
from splinefast.terms.profile import Profile

# Of those that tie, the first wins.
_AUTOMATIC_DEGREES = (1, 0, 2, 3)
_MOST_AVERAGED = 1000
# About what choosing a term's place takes from the residuals, beyond its rank.
_SPENT_PER_TERM = 3
# The data cannot tell apart two fits whose RSS differ by fewer error variances than this.
_ALIKE_VARIANCES = 10
# An average stays on the grid. That gains the refined knots if they leave this share of the RSS.
_SHARP_SHARE = 0.97


@dataclass(frozen=True)
class Searched(Choice):
    """Terms that the response may have had a part in."""

    plan: SearchPlan | None  # None if the knots were given
    chose_degree: bool

    def narrowed(self, count: int) -> Self:
        return replace(super().narrowed(count), plan=self.plan and self.plan.narrowed(count))

    def selection(self) -> Selection | None:
        """Counts the models of this size that the search could have returned."""
        axes, plan, basis = self.axes, self.plan, self.chosen
        log_each, log_models, chosen = np.zeros(len(axes.powers)), 0.0, 0.0
        if plan is not None and plan.counts is None:
            # Knots face either way. The factors k(k + 1) share out a test's level among all sizes.
            used, offered = basis.sizes(len(log_each)), 2 * axes.sizes + axes.powers
            used, offered = np.append(used, used.sum()), np.append(offered, offered.sum())
            logs = _log_choose(offered, used) + np.log(np.maximum(used * (used + 1), 1))
            log_each, log_models = logs[:-1], logs[-1]
            chosen = sum(len(member) - 1 for member in self.members) / len(self.members)
        elif plan is not None and basis.is_knot.any():
            used = np.bincount(basis.groups[basis.is_knot], minlength=len(log_each))
            log_each = _log_choose(axes.sizes, used)
            log_models, chosen = log_each.sum(), used.sum()
        elif self.chose_degree:
            plan = None
        else:
            return None
        log_degrees = np.log(len(_AUTOMATIC_DEGREES)) * self.chose_degree
        subject = " and ".join(["knots"] * (plan is not None) + ["degree"] * self.chose_degree)
        spent = float(_SPENT_PER_TERM * chosen + self.chose_degree)
        return Selection(subject, float(log_models + log_degrees), log_each + log_degrees, spent)


def _log_choose(offered: Any, used: Any) -> Any:
    return -np.log1p(offered) - special.betaln(offered - used + 1, used + 1)


class Chooser:
    """Chooses terms on one source, for one response after another."""

    def __init__(self, source: Source, predictors: Columns, objective: Objective) -> None:
        self._source, self._predictors, self._objective = source, predictors, objective
        self._profiles: dict[bytes | None, Profile] = {}

    def choose(self, options: Options, mixing: Array | None = None) -> Searched:
        """For all the standardised responses together, or for those times `mixing`."""
        if is_automatic := isinstance(options.degree, str):
            as_choice(options.degree, "degree, if not an integer,", ("auto",))
        count = as_integer(options.n_average, "n_average", 1, _MOST_AVERAGED)
        if count > 1 and (options.knots is not None or not isinstance(options.n_knots, str)):
            raise ValueError("n_average averages automatic searches, so it needs n_knots='auto'")
        degrees = _AUTOMATIC_DEGREES if is_automatic else (as_degree(options.degree),)
        if options.knots is not None:
            return self._given(options, degrees, mixing)

        rows = self._source.shape[0]
        plan = SearchPlan.read(self._predictors, rows, options, self._objective)
        profile = self._profile(plan)
        tried: list[tuple[Searcher, Found, Found]] = []
        for degree in degrees:
            axes = plan.axes(profile, degree)
            searcher = Searcher(self._source, plan, axes, mixing, options.progress)
            try:
                on_grid = searcher.best()
            except ValueError:
                if not tried:
                    raise
                continue  # a higher degree has more columns than the rows allow
            found = searcher.refined(on_grid, profile)
            tried.append((searcher, on_grid, found))
        best = 0
        if len(tried) > 1:
            fits = [(own.sample.axes, own.refitted([found])[0]) for own, _, found in tried]
            best = self._best_degree(fits, profile if plan.refines else None, mixing)
        searcher, on_grid, found = tried[best]
        if count > 1 and found.rss < _SHARP_SHARE * on_grid.rss:
            axes = searcher.sample.axes.with_knots(found.basis)
            searcher = Searcher(self._source, plan, axes, mixing, options.progress)
            searcher.best()
        models = searcher.drawn(count) if count > 1 else [found]
        members = [model.basis for model in models]
        extra_df = sum(model.df - model.rank for model in models) / count
        return Searched(
            searcher.sample.axes,
            profile.bounds,
            members,
            extra_df,
            plan,
            is_automatic,
            amounts=[model.amounts for model in models],
        )

    def _best_degree(
        self, fits: list[tuple[Axes, Found]], profile: Profile | None, mixing: Array | None
    ) -> int:
        """By GCV. Given a profile, a fit with a peak gives way to one as close to the rows."""
        rows = self._source.shape[0]
        rss, df = np.transpose([(found.rss, found.df) for _, found in fits])
        scores = EXACT.gcv(rss, df, rows)
        best = int(EXACT.best(scores))
        limit = max(rss[best], EXACT.perfect * rows) * (1 + _ALIKE_VARIANCES / (rows - df[best]))
        scores[rss > limit] = np.inf
        while profile is not None and np.isfinite(scores).any():
            axes, found = fits[rival := int(EXACT.best(scores))]
            if axes.degree < 2:
                return rival
            root = self._source.root(axes, found.basis)
            if not has_peak(found.basis, Design(root).solve(root.mixed(mixing))[0], profile):
                return rival
            scores[rival] = np.inf
        return best

    def _profile(self, plan: SearchPlan | None) -> Profile:
        """Computed once for each grid."""
        key = plan.shares.tobytes() if plan else None
        if key not in self._profiles:
            self._profiles[key] = (
                plan.profile(self._source) if plan else self._source.profile(np.empty(0))
            )
        return self._profiles[key]

    def _given(self, options: Options, degrees: tuple[int, ...], mixing: Array | None) -> Searched:
        knots = self._predictors.grids(options.knots, "knots")
        linear = self._predictors.mask(options.linear, "linear")
        as_choice(options.layout, "layout", ("free", "aligned"))
        counts = (knots == knots).sum(axis=1)
        for index in (linear * counts).nonzero()[0].tolist():
            raise ValueError(f"{self._predictors.label(index)} is in linear, but has knots")
        extra_df = (self._objective.knot_penalty or 0.0) * int(counts.sum())
        profile, rows = self._profile(None), self._source.shape[0]
        tried = [
            Axes.of(profile, without_slivers(profile, knots, degree), degree, linear)
            for degree in degrees
        ]

        def score(axes: Axes) -> float:
            root = self._source.root(axes, axes.basis())
            rss, rank = mixed_rss(root, Design(root), mixing)
            return EXACT.gcv(rss * rows / root.means()[1], rank + extra_df, rows)

        axes = tried[EXACT.best(np.array(list(map(score, tried)))) if len(tried) > 1 else 0]
        basis, plan = axes.basis(), None
        if wants_refinement(options.refine, False):
            # As if a search for these counts had found them, on the default grid.
            start = Options(
                counts.tolist(),
                int(max(counts.max(), 20)),
                None,
                "free",
                linear,
                options.min_segment,
                True,
            )
            plan = SearchPlan.read(self._predictors, rows, start, self._objective)
            profile = self._profile(plan)
            axes = replace(axes, points=plan.axes(profile, axes.degree).points).with_knots(basis)
            refiner = Refiner(self._source, plan, axes, profile, mixing, 1.0)
            basis = refiner(Found(basis, np.inf, 0, extra_df)).basis
        return Searched(axes, profile.bounds, [basis], extra_df, plan, len(tried) > 1)
