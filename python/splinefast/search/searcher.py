"""Running a planned search on a source."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from splinefast._inputs import Array, IntArray
from splinefast._splinefast import AutomaticSearch, gcv_of
from splinefast.data.sample import Sample
from splinefast.data.source import Rows, Source
from splinefast.fitting.objective import EXACT
from splinefast.fitting.shrinkage import Amounts, place
from splinefast.fitting.splines import mixed_rss
from splinefast.search.plan import SearchPlan
from splinefast.search.refinement import Found, Refiner
from splinefast.terms.axes import Axes
from splinefast.terms.basis import Basis, knots_of
from splinefast.terms.profile import Profile
from splinefast.terms.taming import HARMFUL_EXCESS, Compression, Limit, renamed

# A model is lost on the real rows if it leaves this many times the stand-in's RSS.
_LOST = 1.25
# Far values mislead the prior long before they harm the arithmetic. See `HARMFUL_EXCESS`.
_SWAMPING_EXCESS = 1e3
_NO_TERMS = Basis.of([])


class NeedsLimits(Exception):
    """Ends a search whose inputs have values so far out that they must be drawn in first."""

    def __init__(self, limits: list[Limit]) -> None:
        self.limits = limits


class _Tamed(NamedTuple):
    """The data with their extremes drawn in. See `taming`."""

    compression: Compression
    source: Source
    sample: Sample


class Searcher:
    """Searches on a source's standardised responses, or on those times `mixing`.

    Only one that `may_limit` raises `NeedsLimits`.
    """

    def __init__(
        self,
        source: Source,
        plan: SearchPlan,
        axes: Axes,
        mixing: Array | None = None,
        progress: bool = False,
        may_limit: bool = False,
    ) -> None:
        self.sample = source.sample(axes, mixing)
        self._source, self.plan, self._mixing, self._progress = source, plan, mixing, progress
        self._may_limit = may_limit

    def run(self, keep: int = 1) -> tuple[list[Found], bool]:
        """The best models, and whether the search was exhaustive."""
        if self.plan.counts is None:
            return self.automatic(keep), False
        return self.fixed(self.plan.counts, keep)

    def fixed(self, counts: IntArray, keep: int = 1) -> tuple[list[Found], bool]:
        """The same, for these counts of knots."""
        axes, plan = self.sample.axes, self.plan
        counts = np.minimum(counts, axes.sizes)
        knots = int(counts.sum())
        columns = 1 + int(axes.powers.sum()) + knots
        penalty = plan.objective.fixed_penalty(self.sample.rows, columns, knots)
        options = counts, plan.is_aligned, penalty, plan.min_segment, plan.is_default_segment, keep

        def too_large() -> ValueError:
            return ValueError(
                f"n_knots is too large for {self.sample.rows} sample(s): with {columns} columns "
                f"and a knot_penalty of {penalty:g}, every candidate has df ≥ rows and so "
                "infinite GCV. Use fewer knots or predictors, or n_knots='auto'"
            )

        def search(sample: Sample) -> tuple[list[Found], bool]:
            with _progress_bar(self._progress) as report:
                models, exact = sample.native.search_fixed(*options, report)
            if not models:
                raise too_large()
            return self._named(models, sample), exact

        if not isinstance(self._source, Rows) and columns >= self.sample.rows:
            # Only a rank-deficient candidate can win, and cross-products cannot prove that.
            if self._source.in_memory is None:
                raise too_large()
            return Searcher(self._source.in_memory, plan, axes, self._mixing).fixed(counts, keep)
        models, exact = search(self.sample)
        # With the rows at hand, the finalists have been confirmed on them.
        if isinstance(self._source, Rows) or self._tamed is None:
            return models, exact
        return self._better(models, search(self._tamed.sample)[0]), False

    def best(self) -> Found:
        """The model for an estimator. If the search is automatic, its fit is only rough."""
        if self.plan.counts is None:
            if self.plan.objective.shrinks and len(self.plan.linear) > self.sample.rows:
                # The shrunk lines carry such a fit, and far values would swamp theirs.
                self._ask_for_limits()
            return self._steadier(partial(self._shrunk, count=1))[0]
        if (held := self.plan.held) is None:
            return self.fixed(self.plan.counts)[0][0]
        return self.refitted([Found(held.basis(self.sample.axes), np.inf, 0, 0)])[0]

    def with_knots(self, basis: Basis) -> Searcher:
        """Whose grid has these knots too. They take the place of any that were placed by count."""
        plan, axes = self.plan, self.sample.axes
        if (held := plan.held) is not None:
            cleared = replace(held, knots=np.where((held.counts > 0)[:, None], np.nan, held.knots))
            plan = replace(plan, held=cleared.with_knots(knots_of([basis], len(plan.linear))[0]))
        return Searcher(self._source, plan, axes.with_knots(basis), self._mixing, self._progress)

    def drawn(self, count: int, best: Found) -> list[Found]:
        """That many models from the posterior, with rough fits."""
        tamed = None if best.amounts else self._stand_in(_SWAMPING_EXCESS)
        if tamed is None:
            return self._shrunk(self.sample, count)
        # Penalties are relative to the terms' variances, which far values swamp.
        return [own._replace(amounts=()) for own in self._shrunk(tamed.sample, count)]

    def automatic(self, keep: int = 1) -> list[Found]:
        """The best models by plain least squares."""

        def search(sample: Sample) -> list[Found]:
            with _progress_bar(self._progress) as report:
                models = sample.native.search_automatic(self._options(sample), keep, report)
            return self._named(models, sample)

        return self._steadier(search)

    def refined(self, found: Found, profile: Profile) -> Found:
        """After a search: a model of its, with the knots off the grid if the plan says so."""

        def refine(source: Source, sample: Sample, start: Found) -> Found:
            place = self.plan, sample.axes, profile, self._mixing, sample.weight_unit
            return Refiner(source, *place)(start)

        if not self.plan.refines:
            return found
        plain, tamed = refine(self._source, self.sample, found), self._tamed
        if tamed is None:
            return plain
        real, drawn_in = self.sample.axes, tamed.sample.axes
        start = found._replace(basis=renamed(found.basis, real, drawn_in))
        other = refine(tamed.source, tamed.sample, start)
        other = other._replace(basis=renamed(other.basis, drawn_in, real))
        return self._better([plain], [other])[0]

    def _shrunk(self, sample: Sample, count: int) -> list[Found]:
        objective = self.plan.objective
        prior = objective.prior(len(self.plan.linear))
        with _progress_bar(self._progress) as report:
            found = sample.native.search_shrunk(self._options(sample), prior, count, report)
        models = [
            (*model, tuple(map(Amounts._make, own)) * objective.shrinks) for model, own in found
        ]
        return self._named(models, sample)

    def _options(self, sample: Sample) -> AutomaticSearch:
        plan, held = self.plan, _NO_TERMS
        penalties: Any = plan.objective.automatic_penalties(len(plan.linear))
        if plan.held is not None:
            penalties = np.where(plan.held.is_closed, np.inf, penalties)
            held = plan.held.basis(self.sample.axes)[1:]
            held = held if sample is self.sample else renamed(held, self.sample.axes, sample.axes)
        return AutomaticSearch(penalties[0], penalties[1], plan.min_segment, held.records)

    def _steadier(self, search: Callable[[Sample], list[Found]]) -> list[Found]:
        """A search's models, or those that it finds on the stand-in if they are better."""
        models = search(self.sample)
        if (tamed := self._tamed) is None:
            return models
        models = self._better(models, others := search(tamed.sample))
        scores = [gcv_of(own[0].rss, own[0].df, self.sample.rows) for own in (models, others)]
        if scores[0] > _LOST * scores[1]:
            self._ask_for_limits()
        return models

    def _ask_for_limits(self) -> None:
        if not self._may_limit or (tamed := self._tamed) is None:
            return
        has_own_weights = tamed.sample.weight_unit == self.sample.weight_unit
        if has_own_weights and (limits := tamed.compression.limits()):
            raise NeedsLimits(limits)

    def _named(self, models: list[Any], sample: Sample) -> list[Found]:
        """With the real terms."""
        found = [Found(Basis(records), *rest) for records, *rest in models]
        if sample is self.sample:
            return found
        axes = sample.axes, self.sample.axes
        return [own._replace(basis=renamed(own.basis, *axes)) for own in found]

    def _better(self, models: list[Found], others: list[Found]) -> list[Found]:
        """The plain search's models or the stand-in's, by their GCV on the real rows."""
        plain, *others = self.refitted([models[0], *others])
        scores = [gcv_of(model.rss, model.df, self.sample.rows) for model in (plain, *others)]
        # Of equals the stand-in's is the steadier, as less of it was decided by rounding.
        if EXACT.beats(scores[0], scores[1]):
            return [plain, *models[1:]]
        return [others[index] for index in np.argsort(scores[1:], kind="stable")]

    @cached_property
    def _tamed(self) -> _Tamed | None:
        """The stand-in. Ask after a search, which should read the rows with its own threads."""
        return self._stand_in(HARMFUL_EXCESS)

    def _stand_in(self, excess: float) -> _Tamed | None:
        axes, bulks = self.sample.axes, self.sample.native.hidden_bulks(excess)
        compression = Compression.of(bulks, self.sample.rows, axes.degree)
        if (source := self._source.tamed(compression)) is None:
            return None
        return _Tamed(compression, source, source.sample(compression.axes(axes), self._mixing))

    def refitted(self, models: list[Found]) -> list[Found]:
        """Exactly, on the real rows."""
        axes = self.sample.axes
        basis, placed = place([model.terms(axes) for model in models], self.plan.objective.spreads)
        root, refitted = self._source.root(axes, basis), []
        for model, own in zip(models, placed, strict=True):
            rss, rank = mixed_rss(root, own.design(root), self._mixing)
            df = model.df - model.rank + rank
            refitted.append(model._replace(rss=rss / self.sample.weight_unit, rank=rank, df=df))
        return refitted


def _progress_bar(is_shown: bool) -> AbstractContextManager[Callable[[float], object] | None]:
    return _shown_bar() if is_shown else nullcontext()


@contextmanager
def _shown_bar() -> Iterator[Callable[[float], object]]:
    from tqdm.auto import tqdm

    layout = "{l_bar}{bar}| {elapsed}<{remaining}"
    with tqdm(total=100, desc="Knot search", bar_format=layout) as bar:
        yield lambda done: bar.update(min(100 * done, 100) - bar.n)
        bar.update(100 - bar.n)
