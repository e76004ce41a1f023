"""One response's coefficients on terms and blocks, and the normal equations of their next step."""

from __future__ import annotations

import operator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from splinefast._inputs import Array
from splinefast.data.source import Rows
from splinefast.fitting.blocks import NO_PRIOR, UNSHRUNK, BlockDesign
from splinefast.fitting.families import Family, Local
from splinefast.terms.basis import Basis
from splinefast.terms.lookups import look_up
from splinefast.terms.spline import Spline

# This many curvatures are held at a time, but those of no fewer rows than this.
_RUN_CURVATURES, _LEAST_RUN_ROWS = 1 << 16, 1024
_LONGEST_FIRST_STEP = 8.0  # that one row may ask for, on the scale of the link


@dataclass(frozen=True)
class State:
    """Coefficients on a design."""

    design: BlockDesign
    bounds: Array
    coefficients: Array  # (columns, d)

    @cached_property
    def splines(self) -> list[Spline]:
        """For each latent value. They serve only to evaluate it inside the ranges."""
        design, splines = self.design, []
        pairs = zip(design.blocks, design.spans, strict=True)
        cells = [(own, own.cells(self.coefficients[span]).T) for own, span in pairs]
        for at, values in enumerate(design.on_terms(self.coefficients).T):
            lookups = [own.lookup(part[at]) for own, part in cells]
            splines.append(
                Spline(design.terms, values.copy(), self.bounds, 1, values, None, lookups)
            )
        return splines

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

    def own_products(self, width: int) -> Array:
        """(levels, d, d): each level's with itself, which are those with the intercept."""
        return self.levels[:, :width].reshape(-1, width, width)

    def diagonalised(self, width: int) -> tuple[Array, Array, Array]:
        """Rotations that make those diagonal, with the levels' equations and that diagonal.

        A level's latent values share one prior variance, so the rotations leave the prior as it is.
        """
        own = self.own_products(width)
        if width == 1:
            return np.ones_like(own), self.levels, own.ravel()
        diagonal, rotations = np.linalg.eigh(own)
        rotated = rotations.mT @ self.levels.reshape(len(own), width, self.levels.shape[1])
        return rotations, rotated.reshape(self.levels.shape), diagonal.clip(0).ravel()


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
        size = max(_RUN_CURVATURES // self.family.width**2, _LEAST_RUN_ROWS)
        runs = (self._run_sums(design, state, rows, top) for top, rows in whole.runs(size))
        return sum(runs, next(runs))

    def _run_sums(self, design: BlockDesign, state: State, rows: Rows, top: int) -> Sums:
        latent, weights, width = state.parts(rows)[1], self.weights(rows), self.family.width
        local = self.local(rows, latent)
        if width == 1 and self.family.ratio is not None and state.design is not design:
            # New terms can reach rows that the state gets badly wrong, where a step would be vast.
            least = np.abs(local.gradient[..., None]) / _LONGEST_FIRST_STEP
            least = least.clip(self.family.least_information * self.curvature)
            local = local._replace(curvature=np.maximum(local.curvature, least))
        sides = local.gradient + np.einsum("ijk,ik->ij", local.curvature, latent - self.level)
        squares = np.einsum("ij,ij->i", local.gradient, local.gradient)
        each = sides[:, 0] ** 2, local.deviances, squares / self.family.information(local)
        # Not by BLAS, whose threads would go on spinning beside the kernel's.
        totals = [float(np.einsum("i,i", weights, own)) for own in each]
        sides *= weights[:, None]

        def products(first: int, second: int) -> tuple[Array, Array]:
            curvatures = weights * local.curvature[:, first, second]
            return design.products(rows.X, top, curvatures, sides, rows.threads)

        if width == 1:
            return Sums(*products(0, 0), *totals)
        size, count = design.size, design.starts[-1]
        equations = np.empty((count, width, size, width))
        for first, second in combinations_with_replacement(range(width), 2):
            own = np.vstack(products(first, second))
            equations[:, first, :, second] = equations[:, second, :, first] = own[:, :size]
        stacked = np.column_stack([equations.reshape(count * width, -1), own[:, size:].ravel()])
        return Sums(stacked[: size * width], stacked[size * width :], *totals)


class LevelFit(NamedTuple):
    """A diagonal block's values, in coordinates that are independent within each level."""

    rotations: Array  # (levels, d, d), which take those to the latent values
    values: Array  # (levels, d)
    variances: Array  # likewise, at unit dispersion

    @property
    def squares(self) -> float:
        """Wald's."""
        return float((self.values**2 / self.variances).sum())

    def errors(self, mixing: Array) -> Array:
        """The standard error of this combination of each level's latent values."""
        return np.sqrt(np.vecdot((mixing @ self.rotations) ** 2, self.variances))


@dataclass(frozen=True)
class Settled(State):
    """A fit. Its covariance is the dispersion times `factor @ factor.T`, in the units of `Sums`."""

    response: Response
    df: Array  # of each column, summed over the latent values
    factor: Array
    levels: LevelFit | None  # if the design has a diagonal block
    dispersion: float
    squares: Array  # Wald's sum of squares for each unit, or −1 where it is to leave
    is_bounded: bool = False  # whether a fit without a prior was wanted, but does not exist

    def adopting(self, splines: list[Spline]) -> Settled:
        """With these splines, one for each latent value, in place of its terms."""
        basis, places = Basis.union([own.basis for own in splines])
        values = np.zeros((len(basis), len(splines)))
        for column, own, spline in zip(values.T, places, splines, strict=True):
            column[own] = spline.coefficients
        owners, sizes = np.append(NO_PRIOR, np.full(len(basis) - 1, UNSHRUNK)), np.ones(len(basis))
        design = replace(
            self.design,
            basis=basis,
            owners=owners,
            sizes=sizes,
            gates=-np.inf * sizes,
            rotation=None,
        )
        blocks = self.coefficients[self.design.starts[0] :]
        return replace(self, design=design, coefficients=np.vstack([values, blocks]))
