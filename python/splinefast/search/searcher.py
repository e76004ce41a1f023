"""Running a planned search on a source."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from splinefast._inputs import Array, IntArray
from splinefast._splinefast import gcv_of
from splinefast.data.sample import Sample
from splinefast.data.source import Rows, Source
from splinefast.fitting.objective import EXACT
from splinefast.fitting.splines import mixed_rss
from splinefast.search.plan import SearchPlan
from splinefast.terms.axes import Axes
from splinefast.terms.basis import Basis
from splinefast.terms.taming import HARMFUL_EXCESS, Compression, renamed


class Found(NamedTuple):
    """A model as the kernels return it."""

    basis: Basis
    rss: float
    rank: int
    df: float


class Searcher:
    """Searches on a source's standardised responses, or on those times `mixing`."""

    def __init__(
        self,
        source: Source,
        plan: SearchPlan,
        axes: Axes,
        mixing: Array | None = None,
        progress: bool = False,
    ) -> None:
        self.sample = source.sample(axes, mixing)
        self._source, self._plan, self._mixing, self._progress = source, plan, mixing, progress
        self._steadiest = self.sample

    def run(self, keep: int = 1) -> tuple[list[Found], bool]:
        """The best models, and whether the search was exhaustive."""
        if self._plan.counts is None:
            return self.automatic(keep), False
        return self.fixed(self._plan.counts, keep)

    def fixed(self, counts: IntArray, keep: int = 1) -> tuple[list[Found], bool]:
        """The same, for these counts of knots."""
        axes, plan = self.sample.axes, self._plan
        counts = np.minimum(counts, axes.sizes)
        knots = int(counts.sum())
        columns = 1 + int(axes.powers.sum()) + knots
        penalty = plan.objective.fixed_penalty(self.sample.rows, columns, knots)
        options = counts, plan.is_aligned, penalty, plan.min_segment, plan.is_default_segment, keep

        def search(sample: Sample) -> tuple[list[Found], bool]:
            with _progress_bar(self._progress) as report:
                models, exact = sample.native.search_fixed(*options, report)
            if not models:
                raise ValueError(
                    f"n_knots is too large for {sample.rows} sample(s): with {columns} columns and "
                    f"a knot_penalty of {penalty:g}, every candidate has df ≥ rows and so infinite "
                    "GCV. Use fewer knots or predictors, or n_knots='auto'"
                )
            return self._named(models, sample), exact

        models, exact = search(self.sample)
        # With the rows at hand, the finalists have been confirmed on them.
        if isinstance(self._source, Rows) or self._tamed is None:
            return models, exact
        return self._better(models, search(self._tamed)[0], self._tamed), False

    def automatic(
        self,
        keep: int = 1,
        *,
        leading: int | None = None,
        penalties: tuple[float, float] | None = None,
    ) -> list[Found]:
        """The best models on the `leading` predictors. See `Objective.automatic_penalties`."""
        models = self._stepwise(self.sample, keep, False, leading, penalties)
        if self._tamed is None:
            return models
        others = self._stepwise(self._tamed, keep, False, leading, penalties)
        return self._better(models, others, self._tamed)

    def randomised(self, count: int) -> list[Found]:
        """After `automatic`: the winners of that many randomised searches, with rough fits."""
        return self._stepwise(self._steadiest, count, True, None, None)

    def _stepwise(
        self,
        sample: Sample,
        count: int,
        is_randomised: bool,
        leading: int | None,
        penalties: tuple[float, float] | None,
    ) -> list[Found]:
        predictors = leading or len(self._plan.linear)
        penalties = penalties or self._plan.objective.automatic_penalties(predictors)
        with _progress_bar(self._progress) as report:
            models = sample.native.search_automatic(
                *penalties, self._plan.min_segment, predictors, count, is_randomised, report
            )
        return self._named(models, sample)

    def _named(self, models: list[Any], sample: Sample) -> list[Found]:
        """With the real terms."""
        found = [Found(Basis(records), *rest) for records, *rest in models]
        if sample is self.sample:
            return found
        axes = sample.axes, self.sample.axes
        return [own._replace(basis=renamed(own.basis, *axes)) for own in found]

    def _better(self, models: list[Found], others: list[Found], tamed: Sample) -> list[Found]:
        """The plain search's models or the stand-in's, by their GCV on the real rows."""
        plain, *others = self._refitted([models[0], *others])
        scores = [gcv_of(model.rss, model.df, self.sample.rows) for model in (plain, *others)]
        # Of equals the stand-in's is the steadier, as less of it was decided by rounding.
        if EXACT.beats(scores[0], scores[1]):
            return [plain, *models[1:]]
        self._steadiest = tamed
        return [others[index] for index in np.argsort(scores[1:], kind="stable")]

    @cached_property
    def _tamed(self) -> Sample | None:
        """The stand-in. Ask after a search, which should read the rows with its own threads."""
        axes, bulks = self.sample.axes, self.sample.native.hidden_bulks(HARMFUL_EXCESS)
        compression = Compression.of(bulks, self.sample.rows, axes.degree)
        source = self._source.tamed(compression)
        return None if source is None else source.sample(compression.axes(axes), self._mixing)

    def _refitted(self, models: list[Found]) -> list[Found]:
        """On the real rows."""
        basis, places = Basis.union([model.basis for model in models])
        root, refitted = self._source.root(self.sample.axes, basis), []
        for model, own in zip(models, places, strict=True):
            rss, rank = mixed_rss(root, own, self._mixing)
            rss /= self.sample.weight_unit
            refitted.append(Found(model.basis, rss, rank, model.df - model.rank + rank))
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
