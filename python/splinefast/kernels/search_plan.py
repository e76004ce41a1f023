"""A knot search's options, checked, and with every default decided."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from splinefast._inputs import Array, BoolArray, IntArray, as_choice, as_integer, as_number
from splinefast.kernels.axes import Axes
from splinefast.kernels.grids import (
    SPACINGS,
    even_shares,
    grid_points,
    without_slivers,
)
from splinefast.kernels.options import LARGEST_GRID, Predictors, is_labelled, is_sequence
from splinefast.kernels.profile import Profile
from splinefast.kernels.table import Table


@dataclass(frozen=True)
class SearchPlan:
    """Everything about a search but the degree, which estimators may try several of."""

    predictors: Predictors
    rows: int
    counts: IntArray | None  # None lets the search choose
    linear: BoolArray
    is_aligned: bool
    spacing: str
    shares: Array  # of the range or of the rows, where the grid's points are
    points: Array | None  # the caller's own grid
    # Where a mapping gives some predictors only a size, or nothing: which of `shares` each takes.
    own_shares: dict[int, slice]
    is_default_grid: bool
    knot_penalty: float | None
    min_segment: int | None

    @classmethod
    def read(
        cls,
        predictors: Predictors,
        rows: int,
        *,
        n_knots: Any,
        grid: Any,
        spacing: str | None,
        layout: str,
        linear: Any,
        knot_penalty: float | None,
        min_segment: int | None,
    ) -> SearchPlan:
        """Check the options of `search_knots`."""
        is_aligned = as_choice(layout, "layout", ("free", "aligned")) == "aligned"
        if spacing is None:
            spacing = "uniform" if is_aligned else "quantile"
        is_linear = predictors.mask(linear, "linear")
        counts = None
        if isinstance(n_knots, str):
            as_choice(n_knots, "n_knots, if not a count,", ("auto",))
            if is_aligned:
                raise ValueError("layout='aligned' needs a count for n_knots, not 'auto'")
        else:
            counts = np.where(is_linear, 0, predictors.counts(n_knots, "n_knots"))

        points = None
        own_shares: dict[int, slice] = {}
        if is_labelled(grid):
            points, shares, own_shares = _mixed_grid(
                predictors, grid, _default_shares(counts, rows, predictors.count)
            )
        elif is_sequence(grid):
            points = predictors.grids(grid, "grid")
            shares = np.empty(0)
        elif grid is not None:
            shares = even_shares(as_integer(grid, "grid", 1, LARGEST_GRID))
        else:
            shares = _default_shares(counts, rows, predictors.count)
        if counts is not None:
            sizes: Any = len(shares) if points is None else (points == points).sum(axis=1)
            for index, own in own_shares.items():
                sizes[index] = len(shares[own])
            # One count for all is an upper limit where ties have shortened some of the grids.
            room = sizes if is_sequence(n_knots) else np.max(sizes)
            for index in np.flatnonzero(counts > room)[:1]:
                raise ValueError(
                    f"n_knots is {counts[index]} for {predictors.label(index)}, "
                    f"but its grid has only {np.broadcast_to(sizes, len(counts))[index]} points"
                )
        return cls(
            predictors,
            rows,
            counts,
            is_linear,
            is_aligned,
            as_choice(spacing, "spacing", SPACINGS),
            shares,
            points,
            own_shares,
            grid is None,
            None if knot_penalty is None else as_number(knot_penalty, "knot_penalty"),
            None if min_segment is None else as_integer(min_segment, "min_segment", 0, 2**62),
        )

    @classmethod
    def automatic(
        cls,
        table: Table,
        *,
        linear: Any = (),
        knot_penalty: float | None = None,
        min_segment: int | None = None,
    ) -> SearchPlan:
        """The default search of a table's predictors."""
        rows, count, _ = table.shape
        return cls.read(
            Predictors(count),
            rows,
            n_knots="auto",
            grid=None,
            spacing=None,
            layout="free",
            linear=linear,
            knot_penalty=knot_penalty,
            min_segment=min_segment,
        )

    def profile(self, table: Table) -> Profile:
        """The table's profile, with this plan's quantiles."""
        return table.profile(
            self.shares, spread_ties=self.is_default_grid and self.spacing == "quantile"
        )

    def axes(self, profile: Profile, degree: int) -> Axes:
        """The dictionary, given a profile that has this plan's quantiles."""
        if self.points is None:
            points = grid_points(profile, self.spacing, self.shares, degree)
        else:
            points = without_slivers(profile, self.points, degree)
            for index, own in self.own_shares.items():
                row = grid_points(profile.part(index, own), self.spacing, self.shares[own], degree)
                points[index, : row.size] = row
        is_plain = self.linear | profile.is_polynomial(degree)
        points[is_plain if self.counts is None else is_plain | (self.counts == 0)] = np.nan
        return Axes.of(profile, points, degree, self.linear)

    def segment(self) -> int:
        """The fewest rows between two knots, or between a knot and an end."""
        if self.min_segment is not None:
            return self.min_segment
        return _safe_segment(self.rows, self.predictors.count)

    def automatic_penalties(self, predictors: int) -> tuple[float, float]:
        """The extra degrees of freedom for a knot and for a power, when choosing among so many."""
        if self.knot_penalty is not None:
            return self.knot_penalty, self.knot_penalty / 3
        # The best of p useless terms gains about 2 log p error variances, which is log p degrees of
        # freedom. A knot also chooses its place, and that alone is worth about 2.
        choice = math.log(predictors)
        return 2 + 0.75 * choice, 0.5 * choice

    def fixed_penalty(self, columns: int, knots: int) -> float:
        """A knot's extra degrees of freedom, when candidates have this many columns and knots."""
        if self.knot_penalty is not None:
            return self.knot_penalty
        # It is the same for every candidate, so it must not use up the rows and rule out all.
        return min(3.0, max(self.rows - columns, 0) / (2 * max(knots, 1)))


def _safe_segment(rows: int, predictors: int) -> int:
    """Long enough that few runs of errors of one sign, at any predictor's end, fill a segment."""
    return max(2, min(rows // 10, 7 + int(math.log2(predictors))))


def _mixed_grid(
    predictors: Predictors, grid: Any, default: Array
) -> tuple[Array, Array, dict[int, slice]]:
    """The given points, with room for the others; every size's shares; and whose those are."""
    given, own_shares, parts = {}, {}, [default]
    slices: dict[int | None, slice] = {None: slice(len(default))}
    for index, entry in enumerate(predictors.each(grid, "grid", None)):
        if entry is not None and not isinstance(entry, int | np.integer):
            given[index] = entry
            continue
        size = None if entry is None else as_integer(entry, "a size in grid", 0, LARGEST_GRID)
        if size is not None and size not in slices:
            first = sum(map(len, parts))
            parts.append(even_shares(size))
            slices[size] = slice(first, first + size)
        own_shares[index] = slices[size]
    room = np.full((predictors.count, max(map(len, parts))), np.nan)
    return np.hstack([predictors.grids(given, "grid"), room]), np.concatenate(parts), own_shares


def _default_shares(counts: IntArray | None, rows: int, predictors: int) -> Array:
    if counts is None:
        return _automatic_shares(rows, predictors)
    return even_shares(_grid_size(counts, rows))


@lru_cache(maxsize=64)
def _automatic_shares(rows: int, predictors: int) -> Array:
    """An even grid that grows with the rows, and halves its way into the tails."""
    # Cross-products grow with the square of all the grids together.
    most = min(50, max(2200 // predictors, 20))
    even = even_shares(min(rows - 1, most, max(20, int(1.5 * rows ** (1 / 3)))))
    outermost = rows / (len(even) + 1) / _safe_segment(rows, predictors)
    halvings = min(6, int(math.log2(max(outermost, 1))))
    if not halvings:
        return even
    tail = even[0] / 2.0 ** np.arange(1, halvings + 1)
    shares = np.concatenate([tail[::-1], even, 1 - tail])
    shares.flags.writeable = False
    return shares


def _grid_size(counts: IntArray, rows: int) -> int:
    """The finest grid on which the aligned search takes a small part of a second."""
    knotted, most = int(np.count_nonzero(counts)), int(counts.max())
    size = min(100 if knotted <= 1 else 48 if knotted <= 12 else 20, rows - 2)
    while size > most + 2:
        work = 20 if knotted <= 1 else knotted**2 * min(rows, knotted * size)
        # Each way of placing all but three knots has a cost of its own.
        starts = math.comb(size - 3, most - 3) if most > 3 else 0
        if math.comb(size, most) * work + 5e3 * starts <= 1e9:
            break
        size -= 1
    return max(size, most + 2)
