"""One response's fit on terms and blocks, by reweighted, penalised least squares."""

from __future__ import annotations

import operator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from splinefast import _splinefast
from splinefast._inputs import Array, IntArray
from splinefast.data.source import Rows, Source
from splinefast.fitting.blocks import UNSHRUNK, BlockDesign
from splinefast.fitting.families import GAUSSIAN, Family, Local
from splinefast.fitting.monotone import Monotone
from splinefast.terms.lookups import look_up
from splinefast.terms.spline import Spline

# Where the data could separate, no prior lets a standardised effect vary by more than this on the
# scale of the link. That is the scale of the default prior of Gelman and others (2008).
_WIDEST_DEVIATION = 2.5
# The latent values and curvatures of this many rows are held at a time, for one latent value.
_RUN_ROWS = 1 << 16
# Of a typical row's. A few rows that a fit calls impossible would otherwise rule a search.
LEAST_INFORMATION = 0.05
_LONGEST_FIRST_STEP = 8.0  # that one row may ask for, on the scale of the link
_MOST_STEPS = 60
_PROJECTION_RIDGE = 1e-6
# Without a prior, Newton's method ends in a few steps unless the data separate.
_UNBOUNDED_STEPS = 12
# The products that one estimate of the variances may spend, if that allows the fewest steps.
_VARIANCE_WORK, _FEWEST_UPDATES, _MOST_UPDATES = 3e7, 2, 500


class Precision(NamedTuple):
    """When a fit is done."""

    step: float  # the squared length of its last step, in standard errors
    variances: float  # the last move of the logarithm of any variance


ROUGH, FINE, EXACT_FIT = Precision(3, 0.3), Precision(0.05, 0.1), Precision(1e-19, 1e-9)


@dataclass(frozen=True)
class State:
    """Coefficients on a design."""

    design: BlockDesign
    bounds: Array
    coefficients: Array  # (columns, d)

    @cached_property
    def splines(self) -> list[Spline]:
        """For each latent value. They serve only to evaluate it inside the ranges."""
        design, terms = self.design, self.design.terms
        cells = [
            own.cells(self.coefficients[span]).T
            for own, span in zip(design.blocks, design.spans, strict=True)
        ]
        return [
            Spline(
                terms,
                values.copy(),
                self.bounds,
                1,
                values,
                None,
                [own.lookup(part[at]) for own, part in zip(design.blocks, cells, strict=True)],
            )
            for at, values in enumerate(design.on_terms(self.coefficients).T)
        ]

    def parts(self, rows: Rows) -> tuple[Array, Array]:
        """The (rows, d) values of the terms, and of all the columns."""
        terms, whole = np.empty((2, len(self.splines), len(rows.X)))
        for at, own in enumerate(self.splines):
            terms[at] = whole[at] = (
                own.terms_at(rows.X, "continue", rows.threads)
                if len(own.basis) > 1
                else own.coefficients[0]
            )
            if own.lookups:
                whole[at] += look_up(rows.X, own.lookups, rows.threads)
        return terms.T, whole.T


class Sums(NamedTuple):
    """The normal equations of a step, with a row for each column and latent value in turn."""

    gram: Array
    levels: Array
    squares: float  # of the working response
    deviance: float
    pearson: float

    def __add__(self, other: Sums) -> Sums:  # type: ignore[override]
        return Sums(*map(operator.add, self, other))


@dataclass(frozen=True)
class Response:
    """One of a source's responses, with what all its fits share.

    Picklable, to be sent to workers.
    """

    family: Family
    index: int
    level: Array  # (d,): the latent values that suit all the rows at once
    weight_unit: float = 1  # what the weights are divided by
    curvature: float = 1  # of a typical row, at that level

    def local(self, rows: Rows, latent: Array) -> Local:
        if rows.offsets is not None:
            latent = latent + rows.offsets[:, None]
        return self.family.at(rows.Y[:, self.index], latent)

    def weights(self, rows: Rows) -> Array:
        """With which a typical row's curvature is 1."""
        unit = self.weight_unit * self.curvature
        return np.full(len(rows.X), 1 / unit) if rows.weights is None else rows.weights / unit

    def sums(self, design: BlockDesign, state: State, whole: Rows, _: int) -> Sums:
        """At a state, which may be on another design."""
        step = max(_RUN_ROWS // self.family.width**2, 1024)
        runs = (
            self._run_sums(design, state, whole.part(slice(top, top + step)), top)
            for top in range(0, len(whole.X), step)
        )
        return sum(runs, next(runs))

    def _run_sums(self, design: BlockDesign, state: State, rows: Rows, top: int) -> Sums:
        latent, weights, width = state.parts(rows)[1], self.weights(rows), self.family.width
        local = self.local(rows, latent)
        if width == 1 and self.family.ratio is not None and state.design is not design:
            # New terms can reach rows that the state gets badly wrong, where a step would be vast.
            least = np.abs(local.gradient[..., None]) / _LONGEST_FIRST_STEP
            least = least.clip(LEAST_INFORMATION * self.curvature)
            local = local._replace(curvature=np.maximum(local.curvature, least))
        sides = local.gradient + np.einsum("ijk,ik->ij", local.curvature, latent - self.level)
        pearson = np.einsum("ij,ij->i", local.gradient, local.gradient) / self.family.information(
            local
        )
        # Not by BLAS, whose threads would go on spinning beside the kernel's.
        totals = [
            float(np.einsum("i,i", weights, own))
            for own in (sides[:, 0] ** 2, local.deviances, pearson)
        ]
        sides *= weights[:, None]
        if width == 1:
            return Sums(
                *design.products(
                    rows.X, top, weights * local.curvature[:, 0, 0], sides, rows.threads
                ),
                *totals,
            )
        size = design.size
        gram = np.empty((size, width, size, width))
        for first, second in combinations_with_replacement(range(width), 2):
            own = design.products(
                rows.X, top, weights * local.curvature[:, first, second], sides, rows.threads
            )[0]
            gram[:, first, :, second] = gram[:, second, :, first] = own[:, :size]
        stacked = np.column_stack([gram.reshape(size * width, -1), own[:, size:].ravel()])
        return Sums(stacked, stacked[:0], *totals)


@dataclass(frozen=True)
class Settled(State):
    """A fit. Its covariance is the dispersion times `factor @ factor.T`, in the units of `Sums`."""

    response: Response
    df: Array  # of each column, summed over the latent values
    factor: Array
    level_variances: Array
    dispersion: float
    squares: Array  # Wald's sum of squares for each unit, or −1 where it is to leave
    is_bounded: bool = False  # whether a fit without a prior was wanted, but does not exist


@dataclass(frozen=True)
class Fitter:
    """Fits on a source. Its pilot, a sample of the rows in memory, sets a robust family's scale."""

    source: Source
    pilot: Rows
    rows: int  # how many the source counts for
    signs: IntArray | None = None  # of the monotone inputs

    def settle(self, design: BlockDesign, start: Settled, precision: Precision) -> Settled:
        """From a fit on any design. Terms and blocks that do not pass their gates leave."""
        fit, sums = start, None
        if is_linear := start.response.family == GAUSSIAN:
            sums = self.source.total(partial(start.response.sums, design, start), operator.add)
        else:
            first = FINE if precision is EXACT_FIT else precision
            fit, sums, _ = self._iterate(design, start, first, _MOST_STEPS, True)
            design = fit.design
        size = design.starts[-1]
        while True:
            fit = self._solve(design, fit, sums, precision, True, is_judged=True)
            if (narrower := _pruned(fit, sums)) is None:
                break
            design, sums = narrower
        if is_linear or (precision is not EXACT_FIT and design.starts[-1] == size):
            return fit
        is_exact = precision is EXACT_FIT
        steps = _UNBOUNDED_STEPS if is_exact and fit.response.family.can_separate else _MOST_STEPS
        last, sums, has_ended = self._iterate(fit.design, fit, precision, steps, not is_exact)
        if is_exact and not has_ended and fit.response.family.can_separate:
            return replace(fit, is_bounded=True)
        ungated = last.design.with_blocks(
            [own._replace(gate=-np.inf) for own in last.design.blocks], last.response.family.width
        )
        judged = self._solve(
            replace(ungated, gates=np.full_like(ungated.gates, -np.inf)),
            last,
            sums,
            None,
            not is_exact,
            True,
        )
        return replace(last, squares=judged.squares)

    def projected(self, fit: Settled) -> Settled:
        """The monotone fit that is nearest on the rows."""
        assert self.signs is not None
        monotone, coefficients = (
            Monotone(fit.design, fit.bounds, self.signs),
            fit.coefficients.copy(),
        )
        own = coefficients[: fit.design.size, 0]
        if not monotone.holds(own):
            sums = self.source.total(partial(fit.response.sums, fit.design, fit), operator.add)
            # The terms of an average nearly repeat each other, so a little of each diagonal is
            # added.
            sums.gram[:, :-1] += np.diag(_PROJECTION_RIDGE * sums.gram.diagonal())
            own += monotone.change(
                own, replace(self, signs=None)._solve(fit.design, fit, sums, None, False).factor
            )
        return replace(fit, coefficients=coefficients)

    def _iterate(
        self, design: BlockDesign, fit: Settled, precision: Precision, steps: int, is_capped: bool
    ) -> tuple[Settled, Sums, bool]:
        """Newton's method, with the variances estimated on the way. Also says whether it ended."""
        # A step that raises the objective is cut back toward the last point that did not.
        safe, safe_deviance, good = (
            np.zeros((design.starts[-1], len(fit.response.level))),
            np.inf,
            None,
        )
        safe[0] = fit.response.level
        for step in range(steps):
            response = self._tuned(fit)
            sums = self.source.total(partial(response.sums, design, fit), operator.add)
            if good is None:
                safe_deviance, good = 2 * sums.deviance + self.rows * fit.dispersion, sums
            elif response is fit.response and self._is_worse(
                fit, sums.deviance, safe, safe_deviance
            ):
                fit = replace(fit, coefficients=safe + (fit.coefficients - safe) / 4)
                continue
            else:
                safe, safe_deviance, good = fit.coefficients, sums.deviance, sums
            fit = self._solve(design, replace(fit, response=response), sums, precision, is_capped)
            design = fit.design
            if step and _squared_length(
                fit.coefficients - safe, sums
            ) <= precision.step * fit.dispersion * (self.rows if precision is EXACT_FIT else 1):
                return fit, sums, True
        assert good is not None
        return fit, good, False

    def _tuned(self, fit: Settled) -> Response:
        response = fit.response
        if response.family.name != "huber":
            return response
        errors = self.pilot.Y[:, response.index] - fit.parts(self.pilot)[1][:, 0]
        errors -= 0 if self.pilot.offsets is None else self.pilot.offsets
        return replace(response, family=response.family.tuned(errors))

    @staticmethod
    def _is_worse(fit: Settled, deviance: float, safe: Array, safe_deviance: float) -> bool:
        owners, sizes, variances = fit.design.priors()
        penalties = np.where(owners < 0, 0, 1 / (sizes * variances[owners, 0]))
        penalties = np.append(penalties, np.full(len(safe) - len(owners), 1 / variances[-1, 0]))
        change = penalties @ (fit.coefficients**2 - safe**2).sum(axis=1)
        return not deviance + change <= safe_deviance * (1 + 1e-9)

    def _solve(
        self,
        design: BlockDesign,
        last: Settled,
        sums: Sums,
        precision: Precision | None,
        is_capped: bool,
        is_judged: bool = False,
    ) -> Settled:
        """Without a precision, the variances stay as they are."""
        response, family = last.response, last.response.family
        width, (owners, sizes, variances), dispersion = family.width, design.priors(), 0.0
        if not family.has_dispersion:
            dispersion = 1 / response.curvature
        elif family != GAUSSIAN:
            dispersion = max(
                sums.pearson / max(self.rows - last.df.sum(), 1),
                1e-20 * sums.squares / self.rows,
                1e-100,
            )
        if family.can_separate:
            limited = variances[0 if is_capped else 1 :]
            limited.clip(max=_WIDEST_DEVIATION**2 / dispersion, out=limited)
            if not is_capped:
                is_fixed = [own.least == own.most for own in design.blocks]
                variances[3:][is_fixed] = np.array([own.most for own in design.blocks])[
                    is_fixed, None
                ]
        else:
            owners[owners == UNSHRUNK] = -1
        steps = 0
        if precision is not None:
            work = (len(sums.gram) / 2 + len(sums.levels)) * len(sums.gram) ** 2
            most = _MOST_UPDATES if precision is EXACT_FIT else _VARIANCE_WORK / work
            steps = int(
                np.clip(
                    most,
                    _FEWEST_UPDATES,
                    _MOST_UPDATES if family == GAUSSIAN else 3 + 20 * (precision is EXACT_FIT),
                )
            )
        units = _units(design, width) if is_judged else np.empty((0, 4))
        values, df, factor, level_variances, dispersion, estimated, squares = (
            _splinefast.solve_mixed(
                sums.gram,
                sums.levels,
                sums.squares,
                self.rows,
                dispersion,
                owners.repeat(width),
                sizes.repeat(width),
                variances,
                units,
                steps,
                precision.variances if precision else 0,
                self.source.threads,
            )
        )
        design, coefficients = design.with_variances(estimated), values.reshape(-1, width)
        if self.signs is not None:
            change = Monotone(design, last.bounds, self.signs).change(values[: design.size], factor)
            values[: design.size] += change
            levels = sums.levels
            values[design.size :] -= levels[:, :-1] @ change / (levels[:, 0] + 1 / estimated[-1])
        coefficients[0] += response.level
        df = df.reshape(-1, width).sum(axis=1)
        return Settled(
            design,
            last.bounds,
            coefficients,
            response,
            df,
            factor,
            level_variances,
            dispersion,
            squares,
        )


def _squared_length(step: Array, sums: Sums) -> float:
    dense, levels = np.split(step.ravel(), [len(sums.gram)])
    mixed = levels * (
        sums.levels[:, 0] * levels + 2 * np.einsum("ij,j->i", sums.levels[:, :-1], dense)
    )
    return float(dense @ np.einsum("ij,j->i", sums.gram[:, :-1], dense) + mixed.sum())


def _units(design: BlockDesign, width: int) -> Array:
    """The terms that may leave, and then the blocks but for a diagonal one.

    See cpp/blocks/mixed.hpp.
    """
    gated = np.flatnonzero(design.gates > -np.inf).tolist()
    # Each further latent value gains about a half by chance.
    units = [(at * width, width, design.gates[at] + (width - 1) / 2, 1) for at in gated]
    blocks = design.blocks[: len(design.blocks) - design.has_diagonal]
    units += [
        (start * width, own.width * width, own.gate, 0)
        for own, start in zip(blocks, design.starts, strict=False)
    ]
    return np.array(units, float).reshape(-1, 4)


def _pruned(fit: Settled, sums: Sums) -> tuple[BlockDesign, Sums] | None:
    """Without what failed its gate, or None if nothing did."""
    design, is_gated = fit.design, fit.design.gates > -np.inf
    terms = np.ones(len(is_gated), bool)
    terms[is_gated], blocks = np.split(fit.squares >= 0, [is_gated.sum()])
    if design.has_diagonal:
        values, block = fit.coefficients[design.size :, 0], design.blocks[-1]
        gains = values**2 / fit.dispersion / fit.level_variances + np.log(
            fit.level_variances / block.variance
        )
        blocks = np.append(blocks, gains.sum() / 2 >= block.gate)
    if terms.all() and blocks.all():
        return None
    narrower, columns = design.narrowed(terms, blocks)
    kept = np.append(columns[: design.size].repeat(fit.response.family.width), True)
    levels = sums.levels if narrower.has_diagonal else sums.levels[:0]
    return narrower, sums._replace(
        gram=sums.gram[kept[:-1]].compress(kept, axis=1), levels=levels.compress(kept, axis=1)
    )
