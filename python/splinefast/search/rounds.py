"""The whole fit of a spline model: searches by least squares, in turn with reweighted fits.

A Gaussian model of plain numbers is one search. Anything else is searched as the least-squares
problem that its last fit makes of it: first on a sample of the rows, and last on all of them.
"""

from __future__ import annotations

from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from splinefast._inputs import IntArray
from splinefast.data.schema import Schema
from splinefast.data.source import Rows, Source, gathered
from splinefast.fitting.blocks import CHOSEN, UNSHRUNK, Block, BlockDesign
from splinefast.fitting.families import GAUSSIAN, Family
from splinefast.fitting.finish import Finisher, splines_of
from splinefast.fitting.mixed import EXACT_FIT, FINE, ROUGH, Fitter, Precision, Settled
from splinefast.fitting.monotone import Monotone, read_signs
from splinefast.fitting.null import null_fit
from splinefast.fitting.objective import Objective
from splinefast.fitting.outcome import Outcome
from splinefast.fitting.splines import fit_splines
from splinefast.search.choice import Searched
from splinefast.search.pairs import MOST_SCREENED, Surfaces, read_pairs
from splinefast.search.plan import Options
from splinefast.search.splines import choose_terms
from splinefast.search.working import Working
from splinefast.terms.basis import Basis
from splinefast.terms.lookups import Margin
from splinefast.terms.spline import Spline

# The sample has about this many values, within these numbers of rows.
_PILOT_VALUES, _PILOT_ROWS = 1 << 20, (1 << 14, 1 << 15)
# The log of the Bayes factor that a category needs. A useless one passes about once in twelve.
_CATEGORY_GATE = 1.0
# A chosen term stays if it is worth this share of what the search charged for it.
_TERM_SHARE = 0.8
# A gap always has its term, whose variance is at least this.
_LEAST_GAP_VARIANCE = 0.05
# So large that a category's levels are not shrunk, to within rounding.
_UNSHRUNK_VARIANCE, _UNSHRUNK_DIAGONAL = 1e15, 1e4
_MOST_UNSHRUNK_LEVELS = 1000
_SCREENINGS = 3
_PAIRED_COMPONENTS, _VOUCHED_COMPONENTS = 10, 6


def is_one_search(schema: Schema, options: Options, family: Family) -> bool:
    return family == GAUSSIAN and not (
        schema.grouping
        or schema.has_offsets
        or schema.flags
        or schema.coding.tabled
        or options.interactions is not None
        or options.monotonic_cst is not None
    )


def fit_model(
    source: Source, schema: Schema, options: Options, objective: Objective, family: Family
) -> Outcome:
    """`source` has the schema's inputs."""
    if is_one_search(schema, options, family):
        choices = choose_terms(source, schema.input_columns, options, objective)
        return fit_splines(source, choices, objective).outcome()
    return _Rounds(source, schema, options, objective, family).run()


def _with_group_column(rows: Rows) -> Rows:
    assert rows.groups is not None
    X = np.empty((len(rows.X), rows.X.shape[1] + 1), order="F")
    X[:, :-1], X[:, -1] = rows.X, rows.groups
    return rows.changed(X, rows.Y)


def _one_of_each_group(rows: Rows) -> Rows:
    assert rows.groups is not None
    return rows.part(np.unique(rows.groups, return_index=True)[1])


class _Rounds:
    def __init__(
        self, source: Source, schema: Schema, options: Options, objective: Objective, family: Family
    ) -> None:
        inputs, grouping, rows = schema.input_columns, schema.grouping, source.shape[0]
        self._schema, self._inputs, self._family = schema, inputs, family
        self._levels = {at: own for at, own in schema.levels.items() if not own.is_line}
        skipped = np.isin(np.arange(inputs.count), list(self._levels))
        self._options = options._replace(skipped=skipped if self._levels else None)
        self._signs = read_signs(inputs, options.monotonic_cst)
        # A textbook search takes the rows as they are, unless their groups are declared.
        is_textbook = options.grid is not None or options.layout == "aligned"
        self._is_repeated = bool(
            grouping and grouping.is_repeated and not (grouping.was_found and is_textbook)
        )
        self._has_intercepts = bool(
            grouping and not grouping.is_repeated and 1 < grouping.size < rows
        )
        self._objective = objective
        self._check()
        if self._has_intercepts:
            source = source.reworked(_with_group_column)
        size = int(np.clip(_PILOT_VALUES // inputs.count, *_PILOT_ROWS))
        if rows > size and options.interactions is None and self._signs is None:
            size //= 4  # it then only gives all the rows a start
        self._pilot = gathered(source, size)
        self._is_whole = len(self._pilot.X) == rows
        self._source = self._pilot if self._is_whole else source
        self._share = grouping.size / rows if grouping and self._is_repeated else 1

    def _check(self) -> None:
        if self._signs is None:
            return
        if self._family.width > 1:
            raise ValueError(
                "monotonic_cst needs two classes, as with more no probability follows one logit"
            )
        for index in self._levels.keys() & set(self._signs.nonzero()[0].tolist()):
            raise ValueError(
                f"monotonic_cst names {self._inputs.label(index)}, whose levels have no order"
            )

    def _fitter(self, source: Source) -> Fitter:
        return Fitter(source, self._pilot, round(source.shape[0] * self._share), self._signs)

    def run(self) -> Outcome:
        names = ["y"] if self._schema.classes is not None else self._schema.responses.labels
        rows, is_gaussian = self._fitter(self._source).rows, self._family == GAUSSIAN
        fits = [
            null_fit(
                self._source,
                self._pilot,
                rows,
                self._family,
                at,
                name if name == "y" else repr(name),
                self._inputs.count,
            )
            for at, name in enumerate(names)
        ]
        choices = self._search(self._pilot, fits)
        is_plain = all(own.plan is None and not own.chose_degree for own in choices)
        offered = self._blocks(choices[0])
        if self._options.interactions is not None:
            surfaces = Surfaces(
                self._pilot, {at: len(own.shares) for at, own in self._levels.items()}, rows
            )
            listed = read_pairs(self._inputs, self._options.interactions)
            offered += filter(None, map(surfaces.block, listed or ()))
        fits = self._settle(self._pilot, choices, fits, [offered] * len(fits), ROUGH)
        if not (is_gaussian or is_plain):
            choices = self._search(self._pilot, fits, choices)
            fits = self._settle(self._pilot, choices, fits, None, ROUGH)
        if self._options.interactions is not None and listed is None:
            fits = [self._with_pairs(surfaces, own) for own in fits]

        blocks = [own.design.blocks for own in fits]
        if not self._is_whole:
            # More rows may show what the sample could not.
            blocks = [
                own + [new for new in offered if all(new.margins is not old.margins for old in own)]
                for own in blocks
            ]
        is_bare = is_gaussian and not any(blocks) and self._signs is None and not self._is_repeated
        if is_bare:
            if not self._is_whole or self._options.n_average != 1:
                choices = self._search(self._source, fits, n_average=self._options.n_average)
            return fit_splines(
                self._working(self._source, fits), choices, self._objective
            ).outcome()
        if not (is_plain and self._is_whole):
            choices = self._search(self._source, fits, choices)
        precision = FINE if self._is_shrunk(choices[0]) else EXACT_FIT
        return self._finish(self._settle(self._source, choices, fits, blocks, precision), choices)

    def _is_shrunk(self, choice: Searched) -> bool:
        return self._objective.shrinks and _is_automatic(choice)

    def _blocks(self, choice: Searched) -> list[Block]:
        """For the categories, the gaps and the groups."""
        is_included = self._inputs.mask(self._options.include, "include")
        gate = _CATEGORY_GATE if _is_automatic(choice) else -np.inf
        blocks = []
        for index, own in self._levels.items():
            block = Block(
                "category", [Margin(index, size := len(own.shares))], gate=gate, shares=own.shares
            )
            if is_included[index] or not self._objective.shrinks:
                is_few = size <= _MOST_UNSHRUNK_LEVELS
                variance = _UNSHRUNK_VARIANCE if is_few else _UNSHRUNK_DIAGONAL
                directions = np.eye(size)[:, 1:].copy() if is_few else None
                block = Block(
                    "category",
                    block.margins,
                    variance,
                    variance,
                    variance,
                    -np.inf,
                    directions,
                    own.shares,
                )
            blocks.append(block)
        least = _LEAST_GAP_VARIANCE if self._objective.shrinks else _UNSHRUNK_VARIANCE
        blocks += [
            Block("gap", [Margin(flag, 2)], 1.0, least, directions=np.eye(2, 1, -1))
            for flag in self._schema.flags
        ]
        if self._has_intercepts and self._schema.grouping:
            blocks.append(
                Block(
                    "group", [Margin(self._pilot.X.shape[1] - 1, self._schema.grouping.size)], 1.0
                )
            )
        return blocks

    def _working(
        self, source: Source, fits: list[Settled], shapes: list[Settled] | None = None
    ) -> Source:
        return source.reworked(Working(fits, self._inputs.count, shapes))

    def _search(
        self,
        source: Source,
        fits: list[Settled],
        last: list[Searched] | None = None,
        n_average: Any = 1,
    ) -> list[Searched]:
        """`last` are the choices that the fits are on."""
        shapes = None
        if self._signs is not None and last is not None:
            fits, shapes = self._free_and_shaped(fits, last)
        if self._is_repeated:
            source = source.reworked(_one_of_each_group)
        working, options = (
            self._working(source, fits, shapes),
            self._options._replace(n_average=n_average),
        )
        choices = choose_terms(working, self._inputs, options, self._objective)
        if self._is_repeated:
            bounds = self._source.profile(np.empty(0)).bounds[: self._inputs.count]
            choices = [replace(own, bounds=bounds) for own in choices]
        return choices

    def _free_and_shaped(
        self, fits: list[Settled], choices: list[Searched]
    ) -> tuple[list[Settled], list[Settled]]:
        """Without the constraints, and with them on every knot of the monotone inputs' grids."""
        assert self._signs is not None
        free, shaped, fitter = [], [], self._fitter(self._pilot)
        for fit, choice in zip(fits, choices, strict=True):
            design = self._design(choice, fit.design.blocks, False)
            free.append(replace(fitter, signs=None).settle(design, fit, ROUGH))
            if not Monotone(design, fit.bounds, self._signs).holds(
                free[-1].coefficients[: design.size, 0]
            ):
                every = choice.axes.basis()
                wider = Basis.union(
                    [choice.chosen, every[(self._signs[every.groups] != 0) & (every.groups >= 0)]]
                )[0]
                design = self._design(replace(choice, members=[wider]), fit.design.blocks, False)
                shaped.append(fitter.settle(design, fit, ROUGH))
            else:
                shaped.append(free[-1])
        return free, shaped

    def _design(self, choice: Searched, blocks: list[Block], is_gated: bool = True) -> BlockDesign:
        terms, basis = choice.models[0], choice.members[0]
        gates = np.full(len(basis), -np.inf)
        if not is_gated:
            blocks = [own._replace(gate=-np.inf) for own in blocks]
        elif _is_automatic(choice):
            knots, powers = self._objective.automatic_penalties(self._inputs.count)
            costs = 1 + np.where(basis.is_knot, knots[basis.groups], powers[basis.groups])
            # Powers enter in order, so only a line that has none above it may leave.
            may_leave = basis.is_knot | ((basis.powers == 1) & (choice.axes.degree < 2))
            if choice.axes.unshrunk is not None:
                may_leave &= ~choice.axes.unshrunk[basis.groups]
            gates[may_leave] = _TERM_SHARE * costs[may_leave]
        design = BlockDesign.of(
            terms, choice.bounds, gates, self._objective.spreads, self._pilot, self._is_whole
        )
        if not (terms.amounts or (self._is_shrunk(choice) and self._family.can_separate)):
            design.owners[design.owners == CHOSEN] = UNSHRUNK
        return design.with_blocks(blocks, self._family.width)

    def _settle(
        self,
        source: Source,
        choices: list[Searched],
        fits: list[Settled],
        blocks: list[list[Block]] | None,
        precision: Precision,
    ) -> list[Settled]:
        fitter = self._fitter(source)
        return [
            fitter.settle(
                self._design(choice, fit.design.blocks if blocks is None else blocks[at]),
                replace(fit, bounds=choice.bounds),
                precision,
            )
            for at, (choice, fit) in enumerate(zip(choices, fits, strict=False))
        ]

    def _with_pairs(self, surfaces: Surfaces, fit: Settled) -> Settled:
        pilot, taken, inputs = self._pilot, set[tuple[int, ...]](), self._screened(fit)
        for _ in range(_SCREENINGS):
            gradient = fit.response.local(pilot, fit.parts(pilot)[1]).gradient
            if not (
                new := surfaces.screen(
                    inputs, gradient * fit.response.weights(pilot)[:, None], taken
                )
            ):
                break
            if self._schema.projection is not None and not taken:
                # A curved relation spreads thinly over the leading components' pairs, and the
                # shrunk lines hide most of them from the screening. One that shows vouches for all.
                found = [own.inputs for own in new]
                leading = range(min(_VOUCHED_COMPONENTS, len(self._schema.projection)))
                others = (own for own in combinations(leading, 2) if own not in found)
                new += filter(None, map(surfaces.block, others))
            taken |= {own.inputs for own in new}
            # The terms keep their places until the search has seen the surfaces.
            design = replace(fit.design, gates=np.full(len(fit.design.gates), -np.inf))
            before = len(design.blocks)
            fit = self._fitter(pilot).settle(
                design.with_blocks(design.blocks + new, self._family.width), fit, ROUGH
            )
            if len(fit.design.blocks) <= before:
                break
        return fit

    def _screened(self, fit: Settled) -> IntArray:
        inputs, projection = np.arange(self._inputs.count), self._schema.projection
        if projection is not None:
            return inputs[(inputs < _PAIRED_COMPONENTS) | (inputs >= projection.columns.count)]
        if len(inputs) <= MOST_SCREENED:
            return inputs
        terms = fit.design.terms
        sizes = np.abs(fit.design.on_terms(fit.coefficients)).sum(axis=1) * terms.values(
            self._pilot.X[:1024]
        ).std(axis=0)
        strengths = np.bincount(terms.groups[1:], sizes[1:], len(inputs))
        strengths[[own.margins[0].input for own in fit.design.blocks if own.kind == "category"]] = (
            np.inf
        )
        return np.sort(np.argsort(-strengths, kind="stable")[:MOST_SCREENED])

    def _finish(self, fits: list[Settled], choices: list[Searched]) -> Outcome:
        width, solution = self._family.width, None
        kept = [fit.design.basis[fit.design.owners <= CHOSEN] for fit in fits for _ in range(width)]
        choices = [replace(own, members=[basis]) for own, basis in zip(choices, kept, strict=True)]
        # Errors are weighted together only if they are normal, and each row's are its own.
        is_joint = (
            self._objective.is_joint
            and len(fits) > 1
            and self._family == GAUSSIAN
            and not self._schema.grouping
        )
        if self._options.n_average != 1:
            choices = self._search(self._source, fits, choices, self._options.n_average)
        final = fits
        if is_joint or self._options.n_average != 1:
            solution = fit_splines(
                self._working(self._source, fits),
                choices,
                replace(self._objective, is_joint=is_joint),
            )
            final = [
                self._adopting(fit, solution.splines[at * width : (at + 1) * width])
                for at, fit in enumerate(fits)
            ]
        splines = [
            own
            for fit, choice in zip(final, choices, strict=False)
            for own in splines_of(fit, choice.axes.degree)
        ]
        return Finisher(self._source, self._pilot, fits, choices, solution, self._signs).outcome(
            splines
        )

    def _adopting(self, fit: Settled, splines: list[Spline]) -> Settled:
        """With these splines beside its blocks, made monotone by the least change."""
        basis, places = Basis.union([own.basis for own in splines])
        values = np.zeros((len(basis), len(splines)))
        for column, own, spline in zip(values.T, places, splines, strict=True):
            column[own] = spline.coefficients
        owners, sizes = np.append(-1, np.full(len(basis) - 1, UNSHRUNK)), np.ones(len(basis))
        design = replace(
            fit.design,
            basis=basis,
            owners=owners,
            sizes=sizes,
            gates=-np.inf * sizes,
            rotation=None,
        )
        adopted = replace(
            fit,
            design=design,
            coefficients=np.vstack([values, fit.coefficients[fit.design.starts[0] :]]),
        )
        return adopted if self._signs is None else self._fitter(self._source).projected(adopted)


def _is_automatic(choice: Searched) -> bool:
    return choice.plan is not None and choice.plan.counts is None
