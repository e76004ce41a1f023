"""A factored design, and which functions of its coefficients the data determine."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from splinefast._inputs import Array, BoolArray, IntArray
from splinefast.kernels.sample import Reduced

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

    def contains(self, functions: Any) -> BoolArray:
        """For each row of a dense or sparse (functions, terms) matrix."""
        scaled = functions * (self.lengths.min() / self.lengths)
        inside = ((scaled @ self.basis) ** 2).sum(axis=1)
        return inside >= (scaled * scaled).sum(axis=1) * (1 - self.leak**2)

    def within(self, columns: IntArray) -> Array:
        """The (functions, columns) basis of those that involve these coefficients alone."""
        own = self.basis[columns]
        shares, directions = np.linalg.eigh(own @ own.T)
        return directions[:, shares >= 1 - self.leak**2].T * self.lengths[columns]


@dataclass(frozen=True)
class Design:
    """The least-squares coefficients of any y are `factor @ vectors.T @ y`."""

    factor: Array  # (terms, rank)
    vectors: Array  # (rows of the root, rank), orthonormal
    row_space: RowSpace | None  # None at full rank

    @classmethod
    def of(cls, reduced: Reduced, columns: IntArray | slice = slice(None)) -> Design:
        """Factor some terms of a root."""
        factorization, lengths = reduced.factor(columns)
        row_space = None
        if factorization.rank < len(lengths):
            row_space = RowSpace(np.linalg.qr(factorization.root().T).Q, lengths)
        factor = factorization.covariance_factor() / lengths[:, None]
        return cls(factor, factorization.search_vectors(), row_space)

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
