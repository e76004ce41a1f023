"""A factored design, and which functions of its coefficients the data determine."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from splinefast import _splinefast
from splinefast._inputs import Array, BoolArray, IntArray
from splinefast.data.root import Root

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


class Design:
    """Some terms of a root, factored at unit length so that units do not choose among fits.

    Least-squares coefficients for any y are `factor @ vectors.T @ y`.
    """

    def __init__(self, root: Root, columns: IntArray | slice = slice(None)) -> None:
        design, least = root.design[:, columns], root.tolerances[0]
        self._lengths = np.sqrt(np.vecdot(design.T, design.T))
        self._lengths[self._lengths == 0] = 1
        scales = (root.tolerances[columns] / least) ** 2
        self._solver = _splinefast.Solver(design / self._lengths, None, least, False, scales, 0)
        self.rank: float = self._solver.rank()

    def solve(self, sides: Array) -> tuple[Array, Array]:
        """The coefficients, with the terms on the last axis, and the RSS."""
        x, rss, *_ = self._solver.solve(sides, 0)
        return x.T / self._lengths, rss

    @cached_property
    def vectors(self) -> Array:
        """(rows of the root, rank), orthonormal."""
        return self._solver.search_vectors(0)

    @cached_property
    def shares(self) -> Array:
        """How much of y's part along each of the vectors the fit follows."""
        return np.ones(self.vectors.shape[1])

    @property
    def on_rows(self) -> Array:
        """(terms, rows of the root): the map from y to the coefficients."""
        return self.factor @ self.vectors.T

    @cached_property
    def factor(self) -> Array:
        """(terms, rank)"""
        # Every solution gives the same estimable functions. The least norm would spoil them where
        # the design is also ill conditioned, as it cancels large entries by inexact dependencies.
        return self._solver.covariance_factor(True, 0) / self._lengths[:, None]

    @cached_property
    def row_space(self) -> RowSpace | None:
        """None at full rank."""
        if self.rank == len(self._lengths):
            return None
        return RowSpace(np.linalg.qr(self._solver.root().T).Q, self._lengths)

    @property
    def projector(self) -> Array | None:
        """(terms, terms): takes the columns to the nearest of exactly this rank. None if full."""
        if (space := self.row_space) is None:
            return None
        return (space.basis / self._lengths[:, None]) @ (space.basis.T * self._lengths)

    def residuals(self, values: Array) -> Array:
        """What the design leaves of some columns."""
        return values - self.vectors @ (self.vectors.T @ values)


def without_rows(factor: Array) -> Array:
    """A factor of the same covariance, whose columns no longer stand for single rows of data."""
    return np.transpose(np.linalg.qr(factor.T, mode="r"))
