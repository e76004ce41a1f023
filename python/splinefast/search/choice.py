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
from splinefast.search.held import Held
from splinefast.search.peaks import has_peak
from splinefast.search.plan import USUAL_GRID, Options, SearchPlan, wants_refinement
from splinefast.search.refinement import Found, Refiner
from splinefast.search.searcher import Searcher
from splinefast.terms.axes import Axes
from splinefast.terms.basis import Basis, knots_of
from splinefast.terms.grids import without_slivers
from splinefast.terms.profile import Profile

# Of those that tie, the first wins.
_AUTOMATIC_DEGREES = (1, 0, 2, 3)
_MOST_AVERAGED = 1000
# About what choosing a term's place takes from the residuals, beyond its rank.
_SPENT_PER_TERM = 3
# A fit with a peak where there are no rows must lower the RSS by this many error variances.
_ALIKE_VARIANCES = 20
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


def _with_earlier_steps(basis: Basis, margins: Array) -> Basis:
    """A step starts at a row's own value, so rounding could otherwise put that row before it."""
    return basis.replaced(origin=basis.origins - margins[basis.groups] * basis.is_knot)


class Chooser:
    """Chooses terms on one source, for one response after another."""

    def __init__(self, source: Source, predictors: Columns, objective: Objective) -> None:
        self._source, self._predictors, self._objective = source, predictors, objective
        self._profiles: dict[bytes, Profile] = {}

    def choose(self, options: Options, mixing: Array | None = None) -> Searched:
        """For all the standardised responses together, or for those times `mixing`."""
        if is_automatic := isinstance(options.degree, str):
            as_choice(options.degree, "degree, if not an integer,", ("auto",))
        count = as_integer(options.n_average, "n_average", 1, _MOST_AVERAGED)
        degrees = _AUTOMATIC_DEGREES if is_automatic else (as_degree(options.degree),)
        held = Held.read(
            self._predictors, options.n_knots, options.knots, options.include, options.flat
        )
        if held is not None:
            options = self._beside(held, options, degrees)
        if count > 1 and (options.knots is not None or not isinstance(options.n_knots, str)):
            raise ValueError("n_average averages automatic searches, so it needs n_knots='auto'")
        if options.knots is not None:
            return self._given(options, degrees, mixing)

        plan = SearchPlan.read(self._predictors, self._source.shape[0], options, self._objective)
        profile = self._profile(plan)
        tried: list[tuple[Searcher, Found, Found]] = []
        for degree in degrees:
            try:
                own = plan if held is None else self._holding(plan, held, degree, mixing)
                axes, may_limit = own.axes(profile, degree), options.may_limit and not tried
                searcher = Searcher(self._source, own, axes, mixing, options.progress, may_limit)
                on_grid = searcher.best()
            except ValueError:
                if not tried:
                    raise
                continue  # a higher degree has more columns than the rows allow
            tried.append((searcher, on_grid, searcher.refined(on_grid, profile)))
        best = 0
        if len(tried) > 1:
            fits = [(own.sample.axes, own.refitted([found])[0]) for own, _, found in tried]
            best = self._best_degree(fits, profile if plan.refines else None, mixing)
        searcher, on_grid, found = tried[best]
        models = [found]
        if count > 1:
            if self._is_sharp(searcher, on_grid, found):
                searcher = searcher.with_knots(found.basis)
            models = searcher.drawn(count, found)
        members = [model.basis for model in models]
        if options.computed is not None and searcher.sample.axes.degree == 0:
            margins = profile.rounding * options.computed
            members = [_with_earlier_steps(own, margins) for own in members]
        return Searched(
            searcher.sample.axes,
            profile.bounds,
            members,
            sum(model.df - model.rank for model in models) / count,
            searcher.plan,
            is_automatic,
            amounts=[model.amounts for model in models],
        )

    @staticmethod
    def _is_sharp(searcher: Searcher, on_grid: Found, found: Found) -> bool:
        """Whether an average, which stays on the grid, needs the refined knots on it."""
        if found is on_grid:
            return False
        if searcher.plan.held is not None and searcher.plan.held.counts.max() > 0:
            return True
        return found.rss < _SHARP_SHARE * searcher.refitted([on_grid])[0].rss

    def _beside(self, held: Held, options: Options, degrees: tuple[int, ...]) -> Options:
        """The options for the search that remains."""
        linear = self._predictors.mask(options.linear, "linear")
        for index in np.flatnonzero(linear & held.has_knots)[:1]:
            raise ValueError(f"{self._predictors.label(index)} is in linear, but has knots")
        if held.sides.any() and 0 in degrees:
            raise ValueError("flat needs a degree of 1 or more, as every step is flat")
        counts = held.counts.tolist() if held.is_closed.all() else "auto"
        return options._replace(n_knots=counts, knots=None)

    def _holding(
        self, plan: SearchPlan, held: Held, degree: int, mixing: Array | None
    ) -> SearchPlan:
        """With any counts of knots placed first, beside the other predictors' lines if they fit."""
        counts = np.where(plan.linear, 0, held.counts)
        if counts.max() > 0:
            first = replace(
                plan, counts=counts.clip(0), held=held, linear=plan.linear | (counts < 0)
            )
            axes = first.axes(self._profile(plan), degree)
            if 2 * axes.powers.sum() > self._source.shape[0]:
                axes = replace(axes, powers=axes.powers * (held.is_closed | held.unshrunk))
            counts = np.where(counts > 0, counts, axes.sizes)
            found = Searcher(self._source, first, axes, mixing).fixed(counts)[0][0]
            held = held.with_knots(knots_of([found.basis], len(counts))[0])
        return replace(plan, held=held)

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

    def _profile(self, plan: SearchPlan) -> Profile:
        """Computed once for each grid."""
        if (key := plan.shares.tobytes()) not in self._profiles:
            self._profiles[key] = plan.profile(self._source)
        return self._profiles[key]

    def _given(self, options: Options, degrees: tuple[int, ...], mixing: Array | None) -> Searched:
        knots = self._predictors.grids(options.knots, "knots")
        linear = self._predictors.mask(options.linear, "linear")
        as_choice(options.layout, "layout", ("free", "aligned"))
        counts = (knots == knots).sum(axis=1)
        for index in (linear * counts).nonzero()[0].tolist():
            raise ValueError(f"{self._predictors.label(index)} is in linear, but has knots")
        extra_df = (self._objective.knot_penalty or 0.0) * int(counts.sum())
        profile, rows = self._source.profile(np.empty(0)), self._source.shape[0]
        if options.skipped is not None:
            for index in (options.skipped * counts).nonzero()[0].tolist():
                raise ValueError(f"{self._predictors.label(index)} is a category, but has knots")
            profile = profile.without(options.skipped)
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
            # As if a search for these counts had found them.
            start = Options(
                counts.tolist(),
                grid=int(max(counts.max(), USUAL_GRID)),
                linear=linear,
                min_segment=options.min_segment,
                refine=True,
                skipped=options.skipped,
            )
            plan = SearchPlan.read(self._predictors, rows, start, self._objective)
            profile = self._profile(plan)
            axes = replace(axes, points=plan.axes(profile, axes.degree).points).with_knots(basis)
            refiner = Refiner(self._source, plan, axes, profile, mixing, 1.0)
            basis = refiner(Found(basis, np.inf, 0, extra_df)).basis
        return Searched(axes, profile.bounds, [basis], extra_df, plan, len(tried) > 1)
