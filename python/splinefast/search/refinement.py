"""Moving a model's knots off the grid. See cpp/refine/round.hpp for one round."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from splinefast import _splinefast
from splinefast._inputs import Array
from splinefast.data.source import Rows, Source
from splinefast.fitting.objective import EXACT, SCREENED
from splinefast.fitting.shrinkage import Amounts, Terms, place
from splinefast.search.held import Freedom
from splinefast.search.plan import SearchPlan
from splinefast.terms.axes import Axes, Coordinates
from splinefast.terms.basis import Basis
from splinefast.terms.profile import Profile

# A round is the last unless it gains this many error variances for each knot. What it leaves is a
# small share of its gain. Chance alone gives about 1, so an automatic model seldom needs a second.
_AUTOMATIC_GAIN, _FIXED_GAIN = 10, 1e-4
# Each round reads the rows twice, so large tables get few: as many as read this many values. A
# narrow row costs as much as one of `_LEAST_WIDTH` values.
_FEWEST_ROUNDS, _MOST_ROUNDS = 3, 30
_VALUES_READ, _LEAST_WIDTH = 3 << 21, 32
# Each value has a cell of its own up to this many rows, or for an automatic model, rows × knots.
_EXACT_ROWS, _QUICK_EXACT_ROWS = 1 << 14, 1 << 11
# Beyond that a cell has a few rows, within these numbers of cells. A step must find its very row.
_CELL_ROWS, _FEWEST_CELLS, _MOST_CELLS, _STEP_CELLS = 8, 128, 1024, 8192


class Found(NamedTuple):
    """A model as the kernels return it."""

    basis: Basis
    rss: float
    rank: float
    df: float
    # For the responses together, and then for each. Empty for plain least squares.
    amounts: tuple[Amounts, ...] = ()

    def terms(self, axes: Axes) -> Terms:
        return Terms(axes, self.basis, *self.amounts[:1])


class _Parts(NamedTuple):
    """A fit, with (responses, terms) coefficients for its chosen terms and its shrunk lines."""

    model: Found
    coefficients: Array
    lines: Basis | None = None
    slopes: Array | None = None


class _Cells(NamedTuple):
    """See cpp/refine/cells.hpp."""

    table: Array
    rss: float

    def merged(self, other: _Cells) -> _Cells:
        table = self.table + other.table
        table[:, 0] = np.minimum(self.table[:, 0], other.table[:, 0])
        return _Cells(table, self.rss + other.rss)


@dataclass(frozen=True)
class _Reader:
    """Tallies a chunk. Picklable, to be sent to workers."""

    responses: Coordinates
    mixing: Array | None
    weight_unit: float
    degree: int

    def __call__(self, fit: _Parts, edges: list[Array], rows: Rows, _: int) -> _Cells:
        Y = (rows.Y - self.responses.centres) * self.responses.scales
        if self.mixing is not None:
            Y = np.einsum("ij,jk->ik", Y, self.mixing)
        if fit.lines is not None and fit.slopes is not None:
            Y -= fit.lines.sum_of_lines(rows.X, fit.slopes, rows.threads)
        weights = None if rows.weights is None else rows.weights / self.weight_unit
        model = fit.model.basis.records, fit.coefficients, self.degree, edges
        return _Cells(*_splinefast.tally_cells(rows.X, Y, weights, *model, rows.threads))


class Refiner:
    """Refines models of a source's standardised responses, or of those times `mixing`."""

    def __init__(
        self,
        source: Source,
        plan: SearchPlan,
        axes: Axes,
        profile: Profile,
        mixing: Array | None,
        weight_unit: float,
    ) -> None:
        self._source = source.in_memory or source
        self._plan, self._axes, self._profile = plan, axes, profile
        self._reader = _Reader(source.responses, mixing, weight_unit, axes.degree)
        self._rows, count, _ = source.shape
        self._freedoms = np.full(count, Freedom.ALL if plan.counts is None else Freedom.PLACES)
        self._is_automatic = plan.counts is None
        if plan.held is not None:
            self._freedoms = plan.held.freedoms
            self._is_automatic &= Freedom.PLACES not in self._freedoms
        self._penalties = plan.objective.automatic_penalties(count)
        rounds = _VALUES_READ // (self._rows * max(count, _LEAST_WIDTH))
        self._rounds = min(max(rounds, _FEWEST_ROUNDS), _MOST_ROUNDS)

    def __call__(self, start: Found) -> Found:
        """A model whose GCV is no higher."""
        knots = int(np.count_nonzero(start.basis.is_knot))
        if not knots:
            return start
        fit = self._fitted(start, start.basis, start.df - start.rank)
        least_gain = knots * (_AUTOMATIC_GAIN if self._is_automatic else _FIXED_GAIN) / self._rows
        cells, most = None, knots
        for _ in range(self._rounds):
            model = fit.model
            if cells is None:
                edges = self._edges(model.basis, knots)
                cells = self._source.total(partial(self._reader, fit, edges), _Cells.merged)
            basis, extra_df = self._proposed(model, edges, cells, most)
            if basis.is_same(model.basis):
                break
            moved = self._fitted(model, basis, extra_df)
            if self._is_no_worse(moved.model, model):
                is_last = model.rss - moved.model.rss <= least_gain * moved.model.rss
                fit, cells = moved, None
            else:
                # Correlated predictors can all move to mend one misfit, and overshoot together.
                most = min(most, len(edges)) // 2
                is_last = not most
            if is_last:
                break
        return start if fit.model.basis is start.basis and start.rank else fit.model

    def _fitted(self, old: Found, chosen: Basis, extra_df: float) -> _Parts:
        """Other terms, with the old model's shrinkage."""
        terms = old._replace(basis=chosen).terms(self._axes)
        basis, [placed] = place([terms], self._plan.objective.spreads)
        root = self._source.root(self._axes, basis)
        design = placed.design(root)
        solution, rss = design.solve(root.mixed(self._reader.mixing))
        total = sum(rss.tolist()) / self._reader.weight_unit
        model = Found(chosen, total, design.rank, design.rank + extra_df, old.amounts)
        if basis is chosen:
            return _Parts(model, solution)
        own = Basis.union([basis, chosen])[1][1]
        rest = np.delete(placed.places, own)
        return _Parts(model, solution.take(own, axis=1), basis[rest], solution[:, rest])

    def _edges(self, basis: Basis, knots: int) -> list[Array]:
        """A cell for each value is exact. Wider ones cost less, and place a bend almost as well."""
        source, is_step = self._source, self._axes.degree == 0
        is_quick = self._is_automatic and not is_step
        most_rows = _QUICK_EXACT_ROWS // knots if is_quick else _EXACT_ROWS
        if isinstance(source, Rows) and self._rows <= most_rows:
            return _splinefast.cut_at_values(basis.records, source.X, source.threads)
        count = min(max(self._rows // _CELL_ROWS, _FEWEST_CELLS), _MOST_CELLS)
        count = _STEP_CELLS if is_step else count
        return _splinefast.cut_between(basis.records, self._axes.points, self._profile.table, count)

    def _proposed(
        self, model: Found, edges: list[Array], cells: _Cells, most: int
    ) -> tuple[Basis, float]:
        """New terms for up to `most` predictors, and what GCV then charges beyond the rank."""
        records, change = _splinefast.propose_knots(
            model.basis.records,
            self._axes.degree,
            edges,
            cells.table,
            self._axes.coordinates.centres,
            self._profile.table,
            self._plan.min_segment,
            self._freedoms,
            *self._penalties,
            cells.rss,
            self._rows - model.df,
            most,
            self._source.threads,
        )
        return Basis(records), model.df - model.rank + change

    def _is_no_worse(self, new: Found, old: Found) -> bool:
        # A smaller model is as perfect as the sums that placed its knots can tell.
        criterion = SCREENED if new.df < old.df else EXACT
        scores = (criterion.gcv(model.rss, model.df, self._rows) for model in (old, new))
        return not criterion.beats(*scores)
