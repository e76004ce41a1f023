"""The whole fit of a spline model: searches by least squares, in turn with reweighted fits.

A Gaussian model of plain numbers is one search. Anything else is searched as the least-squares
problem that its last fit makes of it: first on a sample of the rows, and last on all of them.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from splinefast.data.schema import Schema
from splinefast.data.source import Rows, Source, gathered
from splinefast.fitting.blocks import CHOSEN, UNSHRUNK, Block, BlockDesign
from splinefast.fitting.families import GAUSSIAN, Family
from splinefast.fitting.finish import Finisher, splines_of
from splinefast.fitting.mixed import EXACT_FIT, FINE, ROUGH, Fitter, Precision
from splinefast.fitting.monotone import Monotone, read_signs
from splinefast.fitting.null import null_fit
from splinefast.fitting.objective import Objective
from splinefast.fitting.outcome import Outcome
from splinefast.fitting.response import Settled
from splinefast.fitting.splines import fit_splines
from splinefast.search.choice import Searched
from splinefast.search.interactions import with_pairs
from splinefast.search.levels import group_block, table_blocks
from splinefast.search.pairs import Surfaces, read_pairs
from splinefast.search.plan import Options
from splinefast.search.splines import choose_terms
from splinefast.search.working import Working
from splinefast.terms.basis import Basis

# The sample has about this many values, within these numbers of rows.
_PILOT_VALUES, _PILOT_ROWS = 1 << 20, (1 << 14, 1 << 15)
# One that only gives all the rows a start is this many times smaller.
_STARTING_FACTOR = 4
# A chosen term stays if it is worth this share of what the search charged for it.
_TERM_SHARE = 0.8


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
    return rows.changed(X, rows.Y, rows.rtol)


def _inputs_alone(count: int, rows: Rows) -> Rows:
    return rows.changed(rows.X[:, :count], rows.Y, rows.rtol)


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
            size //= _STARTING_FACTOR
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
        fits = self._null_fits()
        choices = self._search(self._pilot, fits)
        is_given = all(own.plan is None and not own.chose_degree for own in choices)
        offered, screened = self._offered(choices[0])
        fits = self._settle(self._pilot, choices, fits, [offered] * len(fits), ROUGH)
        if not (self._family == GAUSSIAN or is_given):
            choices = self._search(self._pilot, fits, choices)
            fits = self._settle(self._pilot, choices, fits, None, ROUGH)
        if screened is not None:
            fitter = self._fitter(self._pilot)
            fits = [with_pairs(fitter, self._schema, screened, own) for own in fits]

        blocks = [own.design.blocks for own in fits]
        if not self._is_whole:
            # More rows may show what the sample could not.
            blocks = [
                own + [new for new in offered if all(new.margins is not old.margins for old in own)]
                for own in blocks
            ]
        is_least_squares = self._family == GAUSSIAN and self._signs is None
        if is_least_squares and not (any(blocks) or self._is_repeated):
            if not self._is_whole or self._options.n_average != 1:
                choices = self._search(self._source, fits, n_average=self._options.n_average)
            working = self._working(self._source, fits)
            return fit_splines(working, choices, self._objective).outcome()
        if not (is_given and self._is_whole):
            choices = self._search(self._source, fits, choices)
        precision = FINE if self._is_shrunk(choices[0]) else EXACT_FIT
        return self._finish(self._settle(self._source, choices, fits, blocks, precision), choices)

    def _null_fits(self) -> list[Settled]:
        labels = ["y"] if self._schema.classes is not None else self._schema.responses.labels
        names = [own if own == "y" else repr(own) for own in labels]
        fitter, inputs = self._fitter(self._source), self._inputs.count
        return [null_fit(fitter, self._family, at, name, inputs) for at, name in enumerate(names)]

    def _offered(self, choice: Searched) -> tuple[list[Block], Surfaces | None]:
        """The blocks that are known in advance, and the surfaces among which to screen for more."""
        schema, options = self._schema, self._options
        is_included = self._inputs.mask(options.include, "include")
        blocks = table_blocks(schema, is_included, self._objective.shrinks, _is_automatic(choice))
        if self._has_intercepts and schema.grouping:
            blocks.append(group_block(self._pilot.X.shape[1] - 1, schema.grouping.size))
        if options.interactions is None:
            return blocks, None
        sizes = {at: len(own.shares) for at, own in self._levels.items()}
        surfaces = Surfaces(self._pilot, sizes, self._fitter(self._source).rows)
        if (listed := read_pairs(self._inputs, options.interactions)) is None:
            return blocks, surfaces
        return [*blocks, *filter(None, map(surfaces.block, listed))], None

    def _is_shrunk(self, choice: Searched) -> bool:
        return self._objective.shrinks and _is_automatic(choice)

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
        working = self._working(source, fits, shapes)
        options = self._options._replace(n_average=n_average)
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
            monotone = Monotone(design, fit.bounds, self._signs)
            if monotone.holds(free[-1].coefficients[: design.size, 0]):
                shaped.append(free[-1])
                continue
            every = choice.axes.basis()
            is_monotone = (self._signs[every.groups] != 0) & (every.groups >= 0)
            wider = Basis.union([choice.chosen, every[is_monotone]])[0]
            design = self._design(replace(choice, members=[wider]), fit.design.blocks, False)
            shaped.append(fitter.settle(design, fit, ROUGH))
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
        if self._pilot.rtol is not None:
            design = self._made_exact(design, choice)
        return design.with_blocks(blocks, self._family.width)

    def _made_exact(self, design: BlockDesign, choice: Searched) -> BlockDesign:
        """No prior holds the terms that the user asked for, so they would fit their rounding."""
        is_asked = design.owners <= UNSHRUNK
        if not self._is_shrunk(choice):
            is_asked |= design.owners == CHOSEN
        is_asked &= design.gates == -np.inf
        if is_asked.sum() <= 2:
            return design
        inputs = self._source.reworked(partial(_inputs_alone, self._inputs.count))
        return design.with_dependencies(is_asked, inputs.root(choice.axes, design.basis[is_asked]))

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
            objective = replace(self._objective, is_joint=is_joint)
            solution = fit_splines(self._working(self._source, fits), choices, objective)
            final = [
                fit.adopting(solution.splines[at * width : (at + 1) * width])
                for at, fit in enumerate(fits)
            ]
            if self._signs is not None:
                final = list(map(self._fitter(self._source).projected, final))
        splines = [
            own
            for fit, choice in zip(final, choices, strict=False)
            for own in splines_of(fit, choice.axes.degree)
        ]
        finisher = Finisher(self._source, self._pilot, fits, choices, solution, self._signs)
        return finisher.outcome(splines)


def _is_automatic(choice: Searched) -> bool:
    return choice.plan is not None and choice.plan.counts is None
