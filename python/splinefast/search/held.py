"""The terms that a user asks for, beside those that a search chooses."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any

import numpy as np

from splinefast._inputs import Array, BoolArray, IntArray, as_choice, as_integer
from splinefast.data.columns import Columns, is_sequence
from splinefast.terms.axes import Axes
from splinefast.terms.basis import Basis
from splinefast.terms.grids import LARGEST_GRID
from splinefast.terms.spline import HIGHEST_DEGREE

AUTOMATIC = -1
# The way that hinges face to leave each segment flat.
_FLAT_SIDES = {"first": 1, "last": -1}


class Freedom(IntEnum):
    """What refinement may change in an effect. See cpp/refine/effect.hpp."""

    NONE = 0
    PLACES = 1
    KNOTS = 2
    ALL = 3


@dataclass(frozen=True)
class Held:
    """For each predictor."""

    counts: IntArray  # of knots to be placed, or AUTOMATIC
    knots: Array  # given, or once the counts are placed, as padded rows
    is_included: BoolArray
    sides: IntArray  # the way that its hinges must face, without powers, or 0

    @classmethod
    def read(
        cls, predictors: Columns, n_knots: Any, knots: Any, include: Any, flat: Any
    ) -> Held | None:
        """None if all predictors are searched alike, or all have given knots."""
        is_automatic = isinstance(n_knots, str)
        if is_sequence(n_knots):
            entries = predictors.each(n_knots, "n_knots", None)
            is_mixed = any(isinstance(entry, str) for entry in entries)
        else:
            entries, is_mixed = [], False
        is_included = predictors.mask(include, "include")
        is_mixed |= bool(is_included.any()) and knots is None if is_automatic else knots is not None
        if not (is_mixed or flat):
            return None

        given = predictors.grids({} if knots is None else knots, "knots")
        has_given = (given == given).any(axis=1)
        if knots is not None and predictors.count > 1:
            has_given |= [own is not None for own in predictors.each(knots, "knots", None)]
        if not entries:
            default = None if is_automatic and knots is not None else n_knots
            entries = [None if own else default for own in has_given]
        counts = np.array(list(map(_as_count, entries)), np.intp)
        for index in np.flatnonzero(has_given & (counts > 0))[:1]:
            raise ValueError(
                f"{predictors.label(index)} has both given knots and a count in n_knots"
            )
        sides = np.zeros(predictors.count, np.intp)
        for index, segment in enumerate(predictors.each(flat or {}, "flat", None)):
            if segment is not None:
                sides[index] = _FLAT_SIDES[as_choice(segment, "an entry of flat", _FLAT_SIDES)]
                if counts[index] < 0 or not (counts[index] or has_given[index]):
                    raise ValueError(
                        f"flat names {predictors.label(index)}, which then needs knots or a count "
                        "in n_knots"
                    )
        return cls(counts, given, is_included, sides)

    @property
    def is_closed(self) -> BoolArray:
        """Which take no further terms."""
        return self.counts != AUTOMATIC

    @property
    def has_knots(self) -> BoolArray:
        return (self.knots == self.knots).any(axis=1)

    @property
    def freedoms(self) -> IntArray:
        automatic = np.where(self.is_included, Freedom.KNOTS, Freedom.ALL)
        others = np.where(self.has_knots | (self.counts == 0), Freedom.NONE, automatic)
        return np.where(self.counts > 0, Freedom.PLACES, others)

    def with_knots(self, knots: Array) -> Held:
        """Of the predictors that have counts, from a search for those."""
        placed = np.where((self.counts > 0)[:, None], knots, np.nan)
        return replace(self, knots=np.sort(np.hstack([self.knots, placed])))

    def points(self, grid: Array, knots: Array) -> Array:
        """The grid with these `knots`, and nothing else for a predictor whose knots are settled."""
        is_settled = self.is_closed & (self.has_knots | (self.counts == 0))
        points = np.sort(np.hstack([np.where(is_settled[:, None], np.nan, grid), knots]))
        points[:, 1:][points[:, 1:] == points[:, :-1]] = np.nan
        return points

    @property
    def unshrunk(self) -> BoolArray:
        return self.is_closed | self.is_included | self.has_knots

    def basis(self, axes: Axes) -> Basis:
        """The intercept and the held terms."""
        every = axes.basis()
        groups, is_knot = every.groups, every.is_knot
        powers = np.where(self.is_closed | self.has_knots, HIGHEST_DEGREE, self.is_included)
        is_given = (self.knots[groups] == every.origins[:, None]).any(axis=1)
        is_held = np.where(is_knot, is_given, every.powers <= (powers * (self.sides == 0))[groups])
        sides = np.where(is_knot & (self.sides[groups] != 0), self.sides[groups], every.sides)
        return every.replaced(side=sides)[is_held]


def _as_count(entry: Any) -> int:
    if isinstance(entry, str):
        as_choice(entry, "n_knots, if not a count,", ("auto",))
        return AUTOMATIC
    return 0 if entry is None else as_integer(entry, "n_knots", 0, LARGEST_GRID)
