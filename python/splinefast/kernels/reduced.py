"""Least squares on a few rows that stand in for many."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from splinefast import _splinefast
from splinefast._inputs import Array, IntArray


@dataclass(frozen=True)
class Reduced:
    """A few rows with the same weighted inner products as some terms and the responses.

    Any least-squares problem on those columns has the same solution here. The responses are in
    their coordinates.
    """

    design: Array  # (few, terms)
    responses: Array  # (few, responses)
    tolerances: Array  # the `rtol` of each term; the first, the intercept's, is the least

    def mixed(self) -> Reduced:
        """Rotated to a triangle. The rows of a small sample are otherwise its own."""
        triangle = np.linalg.qr(np.hstack([self.design, self.responses]), mode="r")
        design, responses = np.hsplit(triangle, [len(self.tolerances)])
        return replace(self, design=design, responses=responses)


class TermSolver:
    """Some terms of a root, factored at unit length so that units do not choose among fits."""

    def __init__(self, reduced: Reduced, columns: IntArray | slice = slice(None)) -> None:
        design, least = reduced.design[:, columns], reduced.tolerances[0]
        self.lengths = np.sqrt(np.vecdot(design.T, design.T))
        self.lengths[self.lengths == 0] = 1
        scales = (reduced.tolerances[columns] / least) ** 2
        self.native = _splinefast.Solver(design / self.lengths, None, least, False, scales, 0)
        self.rank = self.native.rank()

    def solve(self, sides: Array) -> tuple[Array, Array]:
        """The coefficients, with the terms on the last axis, and the RSS."""
        x, rss, *_ = self.native.solve(sides, 0)
        return x.T / self.lengths, rss
