"""A knot search's options, checked, and with every default decided."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from splinefast._inputs import Array, BoolArray, IntArray, as_choice, as_integer
from splinefast.data.columns import Columns, is_labelled, is_sequence
from splinefast.data.source import Source
from splinefast.fitting.objective import Objective
from splinefast.search.held import Held
from splinefast.terms.axes import Axes
from splinefast.terms.grids import (
    LARGEST_GRID,
    SPACINGS,
    even_shares,
    grid_points,
    without_slivers,
)
from splinefast.terms.profile import Profile

# The points of a default grid, unless the rows call for more or the work for fewer.
USUAL_GRID = 20
# An automatic grid has up to this many even points. Cross-products grow with the square of all the
# grids together, so those share `_ALL_POINTS`, down to the least.
_LEAST_EVEN_POINTS, _MOST_EVEN_POINTS, _ALL_POINTS = 10, 50, 2200
_MOST_HALVINGS = 6
# The finest grid for a fixed count, by the most predictors that may take knots on it.
_FINEST_GRIDS = {1: 100, 12: 48, math.inf: USUAL_GRID}
# In multiplications: a candidate on one predictor, a way of placing all but three knots, and a
# search that takes a small part of a second.
_CANDIDATE_WORK, _START_WORK, _QUICK_WORK = 20, 5e3, 1e9


class Options(NamedTuple):
    """What a user says about the terms of a spline. See `search_knots` and `SplineRegressor`."""

    n_knots: Any = "auto"
    grid: Any = None
    spacing: str | None = None
    layout: str = "free"
    linear: Any = ()
    min_segment: int | None = None
    refine: bool | None = None
    degree: Any = 1
    knots: Any = None
    n_average: int = 1
    progress: bool = False
    include: Any = ()
    flat: Any = None
    share_knots: bool = True
    interactions: Any = None
    monotonic_cst: Any = None
    # The inputs that are categories of over two levels, and so get no terms.
    skipped: BoolArray | None = None
    # The inputs whose last digits change with the code that computes them: components' scores.
    computed: BoolArray | None = None
    may_limit: bool = False  # whether a search may raise `NeedsLimits`


@dataclass(frozen=True)
class SearchPlan:
    """Everything about a search but the degree, which estimators may try several of."""

    objective: Objective
    counts: IntArray | None  # None lets the search choose
    linear: BoolArray
    is_aligned: bool
    spacing: str
    shares: Array  # of the range or of the rows, where the grid's points are
    points: Array | None  # the caller's own grid
    # The predictors that a mapping gives only a size, or nothing, with their spans of `shares`.
    own_shares: list[tuple[int, int, int]]
    is_default_grid: bool
    min_segment: int  # the fewest rows between two knots, or between a knot and an end
    is_default_segment: bool
    refines: bool = False
    held: Held | None = None
    skipped: BoolArray | None = None

    @classmethod
    def read(
        cls, predictors: Columns, rows: int, options: Options, objective: Objective
    ) -> SearchPlan:
        """Check the options."""
        n_knots, grid, spacing, layout, linear, min_segment, *_ = options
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
        own_shares: list[tuple[int, int, int]] = []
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
            for index, start, stop in own_shares:
                sizes[index] = stop - start
            # One count for all is an upper limit where ties have shortened some of the grids.
            room = sizes if is_sequence(n_knots) else np.max(sizes)
            for index in np.flatnonzero(counts > room)[:1]:
                raise ValueError(
                    f"n_knots is {counts[index]} for {predictors.label(index)}, "
                    f"but its grid has only {np.broadcast_to(sizes, len(counts))[index]} points"
                )
        return cls(
            objective,
            counts,
            is_linear,
            is_aligned,
            as_choice(spacing, "spacing", SPACINGS),
            shares,
            points,
            own_shares,
            grid is None,
            safe_segment(rows, predictors.count)
            if min_segment is None
            else as_integer(min_segment, "min_segment", 0, 2**62),
            min_segment is None,
            wants_refinement(options.refine, grid is None and not is_aligned),
            None,
            options.skipped,
        )

    def narrowed(self, count: int) -> SearchPlan:
        """An automatic plan, for the first predictors."""
        spreads = None if self.objective.spreads is None else self.objective.spreads[:count]
        return replace(
            self,
            objective=replace(self.objective, spreads=spreads),
            linear=self.linear[:count],
            points=None if self.points is None else self.points[:count],
            own_shares=[own for own in self.own_shares if own[0] < count],
        )

    def profile(self, source: Source) -> Profile:
        """The source's profile, with this plan's quantiles."""
        profile = source.profile(
            self.shares,
            spread_ties=self.is_default_grid and self.spacing == "quantile",
            skip_gaps=self.is_default_grid and self.refines and self.counts is None,
        )
        return profile if self.skipped is None else profile.without(self.skipped)

    def axes(self, profile: Profile, degree: int) -> Axes:
        """The dictionary, given a profile that has this plan's quantiles."""
        if self.points is None:
            points = grid_points(profile, self.spacing, self.shares, degree)
        else:
            points = without_slivers(profile, self.points, degree)
            for index, start, stop in self.own_shares:
                own = slice(start, stop)
                row = grid_points(profile.part(index, own), self.spacing, self.shares[own], degree)
                points[index, : row.size] = row
        is_plain = self.linear | profile.is_polynomial(degree)
        points[is_plain if self.counts is None else is_plain | (self.counts == 0)] = np.nan
        if (held := self.held) is None:
            return Axes.of(profile, points, degree, self.linear)
        points = held.points(points, without_slivers(profile, held.knots, degree))
        # An included predictor needs its line even where the others have only steps.
        linear = self.linear | (held.is_included & np.isnan(points).all(axis=1) & (degree == 0))
        return replace(Axes.of(profile, points, degree, linear), unshrunk=held.unshrunk)


def wants_refinement(refine: Any, default: bool) -> bool:
    """Check the option."""
    if refine is not None and not isinstance(refine, bool | np.bool_):
        raise TypeError(f"refine must be True, False or None, not {refine!r}")
    return default if refine is None else bool(refine)


def safe_segment(rows: int, predictors: int) -> int:
    """Long enough that few runs of errors of one sign, at any predictor's end, fill a segment.

    Such a run has the chance 2⁻⁷ over the number of predictors. Small tables keep ten segments.
    """
    return max(2, min(rows // 10, 7 + int(math.log2(predictors))))


def _mixed_grid(
    predictors: Columns, grid: Any, default: Array
) -> tuple[Array, Array, list[tuple[int, int, int]]]:
    """The given points, with room for the others; every size's shares; and whose those are."""
    given, own_shares, parts = {}, [], [default]
    spans: dict[int | None, tuple[int, int]] = {None: (0, len(default))}
    for index, entry in enumerate(predictors.each(grid, "grid", None)):
        if entry is not None and not isinstance(entry, int | np.integer):
            given[index] = entry
            continue
        size = None if entry is None else as_integer(entry, "a size in grid", 0, LARGEST_GRID)
        if size is not None and size not in spans:
            first = sum(map(len, parts))
            parts.append(even_shares(size))
            spans[size] = first, first + size
        own_shares.append((index, *spans[size]))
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
    most = min(_MOST_EVEN_POINTS, max(_ALL_POINTS // predictors, _LEAST_EVEN_POINTS))
    even = even_shares(min(rows - 1, most, max(USUAL_GRID, int(1.5 * rows ** (1 / 3)))))
    outermost = rows / (len(even) + 1) / safe_segment(rows, predictors)
    halvings = min(_MOST_HALVINGS, int(math.log2(max(outermost, 1))))
    if not halvings:
        return even
    tail = even[0] / 2.0 ** np.arange(1, halvings + 1)
    shares = np.concatenate([tail[::-1], even, 1 - tail])
    shares.flags.writeable = False
    return shares


def _grid_size(counts: IntArray, rows: int) -> int:
    """The finest grid on which the aligned search takes a small part of a second."""
    knotted, most = int(np.count_nonzero(counts)), int(counts.max())
    size = min(next(own for limit, own in _FINEST_GRIDS.items() if knotted <= limit), rows - 2)
    while size > most + 2:
        work = _CANDIDATE_WORK if knotted <= 1 else knotted**2 * min(rows, knotted * size)
        starts = math.comb(size - 3, most - 3) if most > 3 else 0
        if math.comb(size, most) * work + _START_WORK * starts <= _QUICK_WORK:
            break
        size -= 1
    return max(size, most + 2)
