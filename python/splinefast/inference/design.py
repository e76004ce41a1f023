"""A factored design, and which functions of its coefficients the data determine."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from splinefast._inputs import Array, BoolArray, IntArray
from splinefast.kernels.reduced import Reduced, TermSolver

# The share of a function that may lie outside the row space. Its square is well above rounding.
LEAK = 1e-6


@dataclass(frozen=True)
class RowSpace:
    """The functions of the coefficients that a rank-deficient design determines.

    The null space would say the same, but on wide data it is far larger.
    """

    basis: Array  # (terms, rank), orthonormal, for the columns at unit length
    lengths: Array
    leak: float = LEAK

    @property
    def scales(self) -> Array:
        """What brings a function of the coefficients to the columns at unit length."""
        return self.lengths.min() / self.lengths

    def contains(self, functions: Any) -> BoolArray:
        """For each row of a dense or sparse (functions, terms) matrix."""
        scaled = functions * self.scales
        return self.holds(((scaled @ self.basis) ** 2).sum(axis=1), (scaled * scaled).sum(axis=1))

    def holds(self, inside: Array, whole: Array | float) -> BoolArray:
        """Given the squared lengths of some functions: inside this space, and in all."""
        return inside >= whole * (1 - self.leak**2)

    def within(self, columns: IntArray) -> Array:
        """The (functions, columns) basis of those that involve these coefficients alone."""
        own = self.basis[columns]
        shares, directions = np.linalg.eigh(own @ own.T)
        return directions[:, self.holds(shares, 1)].T * self.lengths[columns]


@dataclass(frozen=True)
class Design:
    """Least-squares coefficients for any y are `factor @ vectors.T @ y`."""

    factor: Array  # (terms, rank)
    vectors: Array  # (rows of the root, rank), orthonormal
    row_space: RowSpace | None  # None at full rank

    @classmethod
    def of(cls, reduced: Reduced, columns: IntArray | slice = slice(None)) -> Design:
        """Factor some terms of a root."""
        return cls.of_solver(TermSolver(reduced, columns))

    @classmethod
    def of_solver(cls, solver: TermSolver) -> Design:
        """From terms that are already factored."""
        native, lengths, row_space = solver.native, solver.lengths, None
        if solver.rank < len(lengths):
            row_space = RowSpace(np.linalg.qr(native.root().T).Q, lengths)
        # Every solution gives the same estimable functions. The least norm would spoil them where
        # the design is also ill conditioned, as it cancels large entries by inexact dependencies.
        factor = native.covariance_factor(True, 0) / lengths[:, None]
        return cls(factor, native.search_vectors(0), row_space)

    @property
    def rank(self) -> int:
        return self.factor.shape[1]

    def residuals(self, values: Array) -> Array:
        """What the design leaves of some columns."""
        return values - self.vectors @ (self.vectors.T @ values)

    def own_directions(self, columns: IntArray) -> Array:
        """An orthonormal basis of what is lost by dropping these columns."""
        rows = self.factor[columns]
        if self.row_space is not None:
            rows = self.row_space.within(columns) @ rows
        return self.vectors @ np.linalg.qr(rows.T).Q
