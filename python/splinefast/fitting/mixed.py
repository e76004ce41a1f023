"""One response's fit on terms and blocks, by reweighted, penalised least squares."""

from __future__ import annotations

import operator
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from splinefast import _splinefast
from splinefast._inputs import Array, IntArray
from splinefast.data.source import Rows, Source
from splinefast.fitting.blocks import NO_PRIOR, UNSHRUNK, Block, BlockDesign
from splinefast.fitting.families import GAUSSIAN, Family
from splinefast.fitting.monotone import Monotone
from splinefast.fitting.response import LevelFit, Response, Settled, State, Sums

# Where the data could separate, no prior lets a standardised effect vary by more than this on the
# scale of the link. That is the scale of the default prior of Gelman and others (2008).
_WIDEST_DEVIATION = 2.5
_MOST_STEPS = 60
# Without a prior, Newton's method ends in a few steps unless the data separate.
_UNBOUNDED_STEPS = 12
# A step that raises the objective by more than rounding is cut back by this factor.
_LEAST_RISE, _STEP_CUT = 1e-9, 4
# The terms of an average nearly repeat each other, so this share of each diagonal is added.
_PROJECTION_RIDGE = 1e-6
# The products that one estimate of the variances may spend, if that allows the fewest updates.
_VARIANCE_WORK, _FEWEST_UPDATES, _MOST_UPDATES = 3e7, 2, 500
# Between two of Newton's steps the weights are stale, so few updates are worth making.
_UPDATES_PER_STEP, _EXACT_UPDATES_PER_STEP = 3, 23
# A perfect fit's dispersion: this share of the working response's mean square, or else this value.
_LEAST_DISPERSION_SHARE, _LEAST_DISPERSION = 1e-20, 1e-100


class Precision(NamedTuple):
    """When a fit is done."""

    step: float  # the squared length of its last step, in standard errors
    variances: float  # the last move of the logarithm of any variance


ROUGH, FINE, EXACT_FIT = Precision(3, 0.3), Precision(0.05, 0.1), Precision(1e-19, 1e-9)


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
            sums = self._sums(start.response, design, start)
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
        may_diverge = is_exact and fit.response.family.can_separate
        steps = _UNBOUNDED_STEPS if may_diverge else _MOST_STEPS
        last, sums, has_ended = self._iterate(fit.design, fit, precision, steps, not is_exact)
        if may_diverge and not has_ended:
            return replace(fit, is_bounded=True)
        judged = self._solve(last.design.ungated(), last, sums, None, not is_exact, True)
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
            sums = self._sums(fit.response, fit.design, fit)
            sums.gram[:, :-1] += np.diag(_PROJECTION_RIDGE * sums.gram.diagonal())
            free = replace(self, signs=None)._solve(fit.design, fit, sums, None, False)
            own += monotone.change(own, free.factor)
        return replace(fit, coefficients=coefficients)

    def _sums(self, response: Response, design: BlockDesign, state: State) -> Sums:
        sums = self.source.total(partial(response.sums, design, state), operator.add)
        if design.projector is not None:
            projector = np.kron(design.projector, np.eye(response.family.width))
            for equations in sums.gram, sums.gram.T, sums.levels:
                equations[:, : len(projector)] = equations[:, : len(projector)] @ projector
        return sums

    def _iterate(
        self, design: BlockDesign, fit: Settled, precision: Precision, steps: int, is_capped: bool
    ) -> tuple[Settled, Sums, bool]:
        """Newton's method, with the variances estimated on the way. Also says whether it ended."""
        # A step that raises the objective is cut back toward the last point that did not.
        safe = np.zeros((design.starts[-1], len(fit.response.level)))
        safe[0], safe_deviance, good = fit.response.level, np.inf, None
        least_step = precision.step * (self.rows if precision is EXACT_FIT else 1)
        for step in range(steps):
            response = self._tuned(fit)
            sums = self._sums(response, design, fit)
            if good is None:
                # The start is on another design, so the first step only has to stay near it.
                safe_deviance, good = 2 * sums.deviance + self.rows * fit.dispersion, sums
            elif response is fit.response and _is_worse(fit, sums.deviance, safe, safe_deviance):
                fit = replace(fit, coefficients=safe + (fit.coefficients - safe) / _STEP_CUT)
                continue
            else:
                safe, safe_deviance, good = fit.coefficients, sums.deviance, sums
            fit = self._solve(design, replace(fit, response=response), sums, precision, is_capped)
            design, moved = fit.design, fit.coefficients - safe
            if step and _squared_length(moved, sums) <= least_step * fit.dispersion:
                return fit, sums, True
        assert good is not None
        return fit, good, False

    def _tuned(self, fit: Settled) -> Response:
        response = fit.response
        if response.family.name != "huber":
            return response
        y = self.pilot.Y[:, response.index]
        errors = y - fit.parts(self.pilot)[1][:, 0]
        errors -= 0 if self.pilot.offsets is None else self.pilot.offsets
        return replace(response, family=response.family.tuned(y, errors))

    def _dispersion(self, last: Settled, sums: Sums) -> float:
        """0 for normal errors, whose variance is estimated with the others."""
        family = last.response.family
        if not family.has_dispersion:
            return 1 / last.response.curvature
        if family == GAUSSIAN:
            return 0.0
        least = max(_LEAST_DISPERSION_SHARE * sums.squares / self.rows, _LEAST_DISPERSION)
        return max(sums.pearson / max(self.rows - last.df.sum(), 1), least)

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
        width, dispersion = family.width, self._dispersion(last, sums)
        owners, sizes, variances = design.priors()
        if family.can_separate:
            _cap(variances, design.blocks, _WIDEST_DEVIATION**2 / dispersion, is_capped)
        else:
            owners[owners == UNSHRUNK] = NO_PRIOR
        rotations, rotated, diagonal = sums.diagonalised(width)
        equations = sums.gram, rotated, diagonal, sums.squares, self.rows, dispersion
        priors = owners.repeat(width), sizes.repeat(width), variances
        units = _units(design, width) if is_judged else np.empty((0, 4))
        updates = _updates(sums, precision, family) if precision else 0
        effort = updates, precision.variances if precision else 0.0
        values, df, factor, level_variances, dispersion, estimated, squares = (
            _splinefast.solve_mixed(*equations, *priors, units, *effort, self.source.threads)
        )
        design, coefficients = design.with_variances(estimated), values.reshape(-1, width)
        if self.signs is not None:
            change = Monotone(design, last.bounds, self.signs).change(values[: design.size], factor)
            values[: design.size] += change
            values[design.size :] -= rotated[:, :-1] @ change / (diagonal + 1 / estimated[-1])
        levels, own = None, coefficients[design.size :]
        if design.has_diagonal:
            levels = LevelFit(rotations, own.copy(), level_variances.reshape(own.shape))
            own[:] = np.einsum("ijk,ik->ij", rotations, levels.values)
        coefficients[0] += response.level
        df = df.reshape(-1, width).sum(axis=1)
        state = design, last.bounds, coefficients
        return Settled(*state, response, df, factor, levels, dispersion, squares)


def _cap(variances: Array, blocks: list[Block], most: float, is_all: bool) -> None:
    """Lowers the variances and their limits. Unless `is_all`, what is unshrunk stays so."""
    is_capped = np.array([is_all, True, True, *(is_all or own.least != own.most for own in blocks)])
    variances[is_capped] = variances[is_capped].clip(max=most)


def _updates(sums: Sums, precision: Precision, family: Family) -> int:
    """How often the variances may be estimated again from these sums."""
    if precision is EXACT_FIT:
        return _MOST_UPDATES if family == GAUSSIAN else _EXACT_UPDATES_PER_STEP
    work = (len(sums.gram) / 2 + len(sums.levels)) * len(sums.gram) ** 2
    most = _MOST_UPDATES if family == GAUSSIAN else _UPDATES_PER_STEP
    return int(min(max(_VARIANCE_WORK / work, _FEWEST_UPDATES), most))


def _is_worse(fit: Settled, deviance: float, safe: Array, safe_deviance: float) -> bool:
    """By the penalised deviance, than the coefficients `safe`."""
    owners, sizes, variances = fit.design.priors()
    penalties = np.where(owners == NO_PRIOR, 0, 1 / (sizes * variances[owners, 0]))
    penalties = np.append(penalties, np.full(len(safe) - len(owners), 1 / variances[-1, 0]))
    change = penalties @ (fit.coefficients**2 - safe**2).sum(axis=1)
    return not deviance + change <= safe_deviance * (1 + _LEAST_RISE)


def _squared_length(step: Array, sums: Sums) -> float:
    dense, levels = np.split(step.ravel(), [len(sums.gram)])
    each = levels.reshape(-1, step.shape[1])
    own = np.einsum("ij,ijk,ik", each, sums.own_products(step.shape[1]), each)
    mixed = np.einsum("i,i", levels, np.einsum("ij,j->i", sums.levels[:, :-1], dense))
    return float(dense @ np.einsum("ij,j->i", sums.gram[:, :-1], dense) + own + 2 * mixed)


def _units(design: BlockDesign, width: int) -> Array:
    """The terms that may leave, and then the dense blocks. See cpp/blocks/mixed.hpp."""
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
    if fit.levels is not None:
        block = design.blocks[-1]
        gain = (
            fit.levels.squares / fit.dispersion
            + np.log(fit.levels.variances / block.variance).sum()
        )
        blocks = np.append(blocks, gain / 2 >= block.gate)
    if terms.all() and blocks.all():
        return None
    narrower, columns = design.narrowed(terms, blocks)
    kept = np.append(columns[: design.size].repeat(fit.response.family.width), True)
    levels = sums.levels if narrower.has_diagonal else sums.levels[:0]
    return narrower, sums._replace(
        gram=sums.gram[kept[:-1]].compress(kept, axis=1), levels=levels.compress(kept, axis=1)
    )
