"""Penalised least squares on some chosen terms and every input's line."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from splinefast import _splinefast
from splinefast._inputs import Array, IntArray
from splinefast.data.root import Root
from splinefast.fitting.design import Design
from splinefast.terms.axes import Axes
from splinefast.terms.basis import Basis

# A direction with under this share of the largest one's squared length is rounding.
_LEAST_SHARE = 1e-24
# Shrinks a term by the inverse of this, over the share of it that the others leave.
_UNSHRUNK_VARIANCE = 1e12


class Amounts(NamedTuple):
    """See cpp/shrinkage/penalties.hpp."""

    lines: float
    chosen: float
    exponent: float

    @property
    def has_lines(self) -> bool:
        return self.lines < math.inf


class Terms(NamedTuple):
    """A model before its fit. Its amounts say whether the axes' lines are in it too."""

    axes: Axes
    chosen: Basis
    amounts: Amounts | None = None


class Placed(NamedTuple):
    """Where a model's terms are in a basis. The intercept is first, and has no penalty."""

    places: IntArray
    # Each multiplies a term's squared coefficient and its sum of squares about the mean.
    penalties: Array | None = None

    def design(self, root: Root) -> Design:
        if self.penalties is None:
            return Design(root, self.places)
        return ShrunkDesign(root, self.places, self.penalties)


def place(models: Sequence[Terms], spreads: Array | None) -> tuple[Basis, list[Placed]]:
    """The union of some models' terms, and each model in it. `spreads` are an `Objective`'s."""
    lined = {id(axes): axes for axes, _, amounts in models if amounts and amounts.has_lines}
    bases = [model.chosen for model in models] + [axes.lines for axes in lined.values()]
    basis, places = Basis.union(bases)
    lines = dict(zip(lined, places[len(models) :], strict=True))

    def placed(model: Terms, chosen: IntArray) -> Placed:
        if (amounts := model.amounts) is None or (len(chosen) == 1 and not amounts.has_lines):
            return Placed(chosen)
        # A line that is also chosen has the sum of the two prior variances.
        variances = np.zeros(len(basis))
        variances[chosen] = 1 / amounts.chosen
        if (unshrunk := model.axes.unshrunk) is not None:
            variances[chosen[unshrunk[basis.groups[chosen]]]] = _UNSHRUNK_VARIANCE
        if amounts.has_lines:
            own = lines[id(model.axes)][1:]
            sizes = 1 if spreads is None else spreads[basis.groups[own]]
            variances[own] += sizes ** (2 * amounts.exponent) / amounts.lines
        own = variances.nonzero()[0]
        return Placed(own, 1 / variances[own[1:]])

    return basis, list(map(placed, models, places))


def ridge_vectors(tall: Array) -> tuple[Array, Array]:
    """The search vectors of a matrix stacked on I, in those two parts. See `ShrunkDesign`."""
    stacked = np.vstack([tall, np.eye(tall.shape[1])])
    vectors = _splinefast.Solver(stacked, None, np.finfo(float).eps, False, None, 0).search_vectors(
        0
    )
    return vectors[: len(tall)], vectors[len(tall) :]


class ShrunkDesign(Design):
    """Its `rank` is the trace of the hat matrix.

    With the terms centred and scaled to a penalty of 1 as A, the fit is (AᵀA + I)⁻¹Aᵀy, which is
    also Aᵀ(AAᵀ + I)⁻¹y. The search vectors of A, or of Aᵀ if that is taller, stacked on I give it
    without the cross-products, at a cost in the square of A's shorter side.
    """

    def __init__(self, root: Root, columns: IntArray, penalties: Array) -> None:
        ones, terms = root.design[:, 0], root.design[:, columns[1:]]
        self._ones, self._mean = ones, ones / (ones @ ones)
        self._means = self._mean @ terms
        rounding = root.tolerances[columns[1:]] ** 2 * np.einsum("ij,ij->j", terms, terms)
        terms -= np.outer(ones, self._means)
        squares = np.einsum("ij,ij->j", terms, terms)
        self._scales = np.where(squares > rounding, squares * penalties, np.inf) ** -0.5
        terms *= self._scales
        self._terms = terms

        is_wide = terms.shape[1] > len(terms)
        top, bottom = ridge_vectors(terms.T if is_wide else terms)
        self._of_terms, self._of_rows = (top, bottom) if is_wide else (bottom, top)
        self.rank = 1 + float(np.einsum("ij,ij", top, top))

    def solve(self, sides: Array) -> tuple[Array, Array]:
        levels = self._mean @ sides
        centred = sides - np.multiply.outer(self._ones, levels)
        scaled = self._of_terms @ (self._of_rows.T @ centred)
        return self._coefficients(levels, scaled).T, ((centred - self._terms @ scaled) ** 2).sum(0)

    @property
    def on_rows(self) -> Array:
        return self._coefficients(self._mean, self._of_terms @ self._of_rows.T)

    @cached_property
    def vectors(self) -> Array:
        return np.column_stack([self._ones / np.linalg.norm(self._ones), self._principal[0]])

    @cached_property
    def shares(self) -> Array:
        squares = self._principal[1] ** 2
        return np.append(1, squares / (1 + squares))

    @cached_property
    def factor(self) -> Array:
        _, values, directions = self._principal
        scaled = np.pad(directions.T * (values / (1 + values**2)), ((0, 0), (1, 0)))
        return self._coefficients(
            np.eye(1, 1 + len(values))[0] / np.linalg.norm(self._ones), scaled
        )

    @cached_property
    def row_space(self) -> None:
        """The penalty determines every coefficient."""
        return None

    @cached_property
    def _principal(self) -> tuple[Array, Array, Array]:
        left, values, right = np.linalg.svd(self._terms, full_matrices=False)
        kept = values**2 > _LEAST_SHARE * values[0] ** 2
        return left[:, kept], values[kept], right[kept]

    def _coefficients(self, levels: Array, scaled: Array) -> Array:
        """Of the terms as they stand, from those of the centred and scaled ones."""
        slopes = (scaled.T * self._scales).T
        return np.concatenate([[levels - self._means @ slopes], slopes])
