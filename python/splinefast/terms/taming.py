"""A stand-in for data whose extremes hide the rest from the cross-products.

A very far value or a very heavy row acts on a fit as a constraint, and does so just as well when it
merely outweighs the other rows. So far values are drawn in, in order, and weights are capped. The
axes keep their columns, so that a model found on the stand-in names one on the real rows.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from splinefast._inputs import Array
from splinefast.terms.axes import Axes, Coordinates
from splinefast.terms.basis import Basis

# How much the squares of extreme rows outweigh those of all the others: when they start to do harm,
# and for each one once tamed.
HARMFUL_EXCESS = 1e5
_EXCESS = 1e3
# In reaches, for each factor e beyond one. Even 1e15 reaches then come to only about five.
_FAR_SLOPE = 1 / 8


def weight_cap(weights: Array, heaviest: float, rows: int) -> float | None:
    """From a sample of the weights. None unless the heaviest is far too heavy."""
    least = heaviest / (HARMFUL_EXCESS * rows)
    if least <= weights.min() or least <= (usual := float(np.median(weights))):
        return None
    return _EXCESS * rows * usual


class Limit(NamedTuple):
    """A range that an input is held to, where no truncated powers can span its far values."""

    input: int
    lower: float
    upper: float


def limited(limits: list[Limit], X: Array) -> Array:
    X = X.copy(order="K")
    for index, lower, upper in limits:
        X[:, index].clip(lower, upper, out=X[:, index], where=np.isfinite(X[:, index]))
    return X


@dataclass(frozen=True)
class Compression:
    """For some predictors, the identity within a reach of their middles, and logarithmic beyond."""

    # The predictor, its middle and its reach.
    parts: list[tuple[int, float, float]]

    @classmethod
    def of(cls, bulks: list[tuple[int, float, float]], rows: int, degree: int) -> Compression:
        """From each predictor's middle and spread."""
        factor = (_EXCESS * rows) ** (0.5 / max(degree, 1))
        return cls([(predictor, middle, factor * spread) for predictor, middle, spread in bulks])

    def __call__(self, X: Array, Y: Array) -> tuple[Array, Array]:
        return self._drawn_in(X) if self.parts else X, Y

    def _drawn_in(self, X: Array) -> Array:
        X = X.copy(order="K")
        for predictor, middle, reach in self.parts:
            is_far = np.abs(X[:, predictor] - middle) > reach
            offsets = X[is_far, predictor] - middle
            logarithms = np.log(np.abs(offsets)) - np.log(reach)
            X[is_far, predictor] = middle + np.copysign(
                reach * (1 + logarithms * _FAR_SLOPE), offsets
            )
        return X

    def limits(self) -> list[Limit]:
        return [Limit(index, middle - reach, middle + reach) for index, middle, reach in self.parts]

    def axes(self, real: Axes) -> Axes:
        """The same columns, on the stand-in."""
        moved = self._drawn_in(np.vstack([real.coordinates.centres, real.points.T]))
        centres, points, scales = moved[0], moved[1:].T, real.coordinates.scales.copy()
        for predictor, _, reach in self.parts:
            scales[predictor] = 1 / reach
        return replace(real, coordinates=Coordinates(centres, scales), points=points)


def renamed(basis: Basis, old: Axes, new: Axes) -> Basis:
    """The terms on a stand-in that some real ones name, or the reverse.

    A knot off the grid keeps its place between two points, or its distance from the outermost.
    """
    groups = basis.groups
    origins = new.coordinates.centres[groups]
    for term in np.flatnonzero(basis.is_knot):
        is_point, place = ~np.isnan(old.points[groups[term]]), basis.origins[term]
        before, after = old.points[groups[term], is_point], new.points[groups[term], is_point]
        inside = np.clip(place, before[0], before[-1])
        origins[term] = np.interp(inside, before, after) + (place - inside)
    return basis.replaced(origin=origins, scale=new.coordinates.scales[groups])
