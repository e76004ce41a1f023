"""Running a planned search on a table."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property
from typing import NamedTuple

import numpy as np

from splinefast._inputs import Array, IntArray, Terms
from splinefast._splinefast import gcv_of
from splinefast.kernels.axes import Axes
from splinefast.kernels.reduced import TermSolver
from splinefast.kernels.sample import Sample
from splinefast.kernels.search_plan import SearchPlan
from splinefast.kernels.spline import merge_terms
from splinefast.kernels.table import Rows, Table
from splinefast.kernels.taming import HARMFUL_EXCESS, Compression, renamed

# GCVs this close, relatively, are equal.
TIE = 1e-10


class Found(NamedTuple):
    """A model as the kernels return it."""

    terms: Terms
    rss: float
    rank: int
    df: float


class Searcher:
    """Searches on a table's standardised responses, or on those times `mixing`."""

    def __init__(
        self,
        table: Table,
        plan: SearchPlan,
        axes: Axes,
        mixing: Array | None = None,
        progress: bool = False,
    ) -> None:
        self.sample = table.sample(axes, mixing)
        self._table, self._plan, self._mixing, self._progress = table, plan, mixing, progress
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
        penalty = plan.fixed_penalty(columns, knots)
        options = counts, plan.is_aligned, penalty, plan.segment(), plan.min_segment is None, keep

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
        if isinstance(self._table, Rows) or self._tamed is None:
            return models, exact
        return self._better(models, search(self._tamed)[0], self._tamed), False

    def automatic(
        self,
        keep: int = 1,
        *,
        leading: int | None = None,
        penalties: tuple[float, float] | None = None,
    ) -> list[Found]:
        """The best models on the `leading` predictors. See `SearchPlan.automatic_penalties`."""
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
        predictors = leading or self._plan.predictors.count
        penalties = penalties or self._plan.automatic_penalties(predictors)
        with _progress_bar(self._progress) as report:
            models = sample.native.search_automatic(
                *penalties, self._plan.segment(), predictors, count, is_randomised, report
            )
        return self._named(models, sample)

    def _named(self, models: list[tuple[Terms, float, int, float]], sample: Sample) -> list[Found]:
        """With the real terms."""
        if sample is self.sample:
            return list(map(Found._make, models))
        axes = sample.axes, self.sample.axes
        return [Found(renamed(terms, *axes), rss, rank, df) for terms, rss, rank, df in models]

    def _better(self, models: list[Found], others: list[Found], tamed: Sample) -> list[Found]:
        """The plain search's models or the stand-in's, by their GCV on the real rows."""
        plain, *others = self._refitted([models[0], *others])
        scores = [gcv_of(model.rss, model.df, self.sample.rows) for model in (plain, *others)]
        # Of equals the stand-in's is the steadier, as less of it was decided by rounding.
        if scores[0] * (1 + TIE) < scores[1]:
            return [plain, *models[1:]]
        self._steadiest = tamed
        return [others[index] for index in np.argsort(scores[1:], kind="stable")]

    @cached_property
    def _tamed(self) -> Sample | None:
        """The stand-in. Ask after a search, which should read the rows with its own threads."""
        axes, bulks = self.sample.axes, self.sample.native.hidden_bulks(HARMFUL_EXCESS)
        compression = Compression.of(bulks, self.sample.rows, axes.degree)
        table = self._table.tamed(compression)
        return None if table is None else table.sample(compression.axes(axes), self._mixing)

    def _refitted(self, models: list[Found]) -> list[Found]:
        """On the real rows."""
        terms, places = merge_terms([model.terms for model in models])
        reduced = self._table.reduced(self.sample.axes, terms)
        responses = reduced.responses if self._mixing is None else reduced.responses @ self._mixing
        refitted = []
        for model, own in zip(models, places, strict=True):
            solver = TermSolver(reduced, own)
            rss = float(solver.solve(responses)[1].sum()) / self.sample.weight_unit
            refitted.append(
                Found(model.terms, rss, solver.rank, model.df - model.rank + solver.rank)
            )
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
