"""Tests and a comparison fit on knots that do not depend on the response.

Each predictor is tested on nested bases: a line, then knots at its median, its quartiles and so on.
The other predictors are held in the model on such bases too, as far as the rows allow. What those
would miss of a strong effect could pass for an effect of a correlated predictor, so the terms of a
strict pilot search are also held, with a smooth curve in each predictor that it picks.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from splinefast._inputs import Array, BoolArray, IntArray
from splinefast.data.source import Rows
from splinefast.fitting.design import Design
from splinefast.fitting.fit import Fit
from splinefast.fitting.objective import Objective
from splinefast.inference.distributions import combined, f_tail, ratio
from splinefast.model.evidence import ReferenceFit
from splinefast.search.plan import SearchPlan
from splinefast.search.searcher import Searcher
from splinefast.terms.axes import Axes
from splinefast.terms.basis import NO_GROUP, Basis
from splinefast.terms.grids import even_shares, grid_points
from splinefast.terms.spline import Spline

# Level l has 2^l columns for each predictor, and beyond the second needs this many rows for each.
_FINEST_LEVELS = 2, 4
_ROWS_PER_COLUMN = 12
# Shares of the rows that knots may take: when all the predictors are tested together, when they are
# held while one is tested, and in the cubic splines. What is held costs power in proportion.
_TESTED_SHARE = 1 / 3
_HELD_SHARE = 1 / 8
_CURVE_SHARE = 1 / 5
_MOST_COLUMNS = 600
_MOST_KNOTS = 20
_CURVE_DEGREE = 3
# Lines may take this share, or all but this many rows.
_LINE_SHARE = 3 / 4
_SPARE_ROWS = 20
# A predictor's test holds every line while this many degrees of freedom remain. That costs power,
# but an effect that is not held passes for one of any predictor that is correlated with it.
_FEWEST_DF = 3
# Where even the lines do not fit, only those most correlated with the tested predictor are held.
_NEIGHBOURS = 14
# Shares of a column's squared length that are rounding: before and after taking cross-products.
_VANISHED = 1e-22
_DEPENDENT = 1e-10


class Reference:
    """For one response. `linear` marks the predictors that may contribute a line only."""

    def __init__(self, source: Rows, linear: BoolArray, degree: int) -> None:
        self._rows, self._count, _ = source.shape
        self._degree, self._responses = degree, source.responses
        widest = min(self._rows / _ROWS_PER_COLUMN, _MOST_COLUMNS / self._count)
        finest = int(np.clip(np.log2(widest), *_FINEST_LEVELS))
        shares = even_shares(2**finest - 1)
        profile = source.profile(shares)
        points = grid_points(profile, "quantile", shares, 1)
        points[linear | profile.is_polynomial(1)] = np.nan
        axes = Axes.of(profile, points, 1)
        self._bounds = profile.bounds
        pilot = _pilot_terms(source, linear, degree)
        curves = _curve_terms(source, pilot, linear)
        self._basis, (fixed, self._pilot, self._curves) = Basis.union([axes.basis(), pilot, curves])
        self._owners, self._linear = self._basis.groups, linear
        self._root = source.root(axes, self._basis)

        # Entry (predictor, slot) is a term's place, or -1. Slot 0 is the line, and level l ends
        # at slot 2^l.
        present = np.column_stack([axes.powers > 0, ~np.isnan(points)])
        slots = np.full(present.shape, -1)
        slots[present] = fixed[1:]
        positions = np.arange(2**finest)
        self._slots = slots[:, np.argsort(-np.gcd(positions, 2**finest), kind="stable")]
        if linear.all():
            self._slots = self._slots[:, :1]
        self._widths = 2 ** np.arange(int(np.log2(self._slots.shape[1])) + 1)

    def overall_p_value(self) -> float:
        """Combines tests of all the predictors together with tests of each one alone."""
        mean = Design(self._root, np.zeros(1, dtype=np.intp))
        products = self._products(np.arange(self._count), mean)
        total = products[0, -1, -1]
        alone = self._nested_tests(products, np.full(self._count, self._rows - 1))
        together = np.full(len(self._widths), np.nan)
        for level, width in enumerate(self._widths.tolist()):
            if self._has_room(width, _TESTED_SHARE):
                design = Design(self._root, self._fixed(slice(None), width))
                rss, rank = design.solve(self._root.responses[:, 0])[1], design.rank
                together[level] = self._f_test(total, rss, rank - 1, self._rows - rank)
        # The two kinds of test have equal weight.
        weights = np.repeat([self._count, 1], [together.size, alone.size])
        return float(combined(np.append(together, alone), weights))

    @cached_property
    def holds_every_line(self) -> bool:
        """Whether a predictor is tested given all the others, and not only its neighbours."""
        return self._has_room(1) or len(self._fixed(slice(None), 1)) <= self._rows - _FEWEST_DF

    def predictor_p_values(self) -> Array:
        """For the hypothesis that a predictor adds nothing to the others. NaN if they repeat it."""
        everyone = np.arange(self._count)
        products, df = [], []
        for group in [everyone] if self.holds_every_line else everyone[:, None]:
            columns, design = self._shared if self.holds_every_line else self._local(group[0])
            owners = self._owners[columns]
            regained = [design.own_directions(np.flatnonzero(owners == index)) for index in group]
            products.append(self._products(group, design, regained))
            df += [self._rows - design.rank + own.shape[1] for own in regained]
        tests = self._nested_tests(np.concatenate(products), np.array(df))
        return combined(tests, np.ones(len(self._widths)))

    def fit(self) -> ReferenceFit:
        """On the pilot's terms, its curves with half their knots, and a few knots for the rest.

        The tests hold more, but that much would make intervals wide and ragged.
        """
        is_knot = self._basis.is_knot[self._curves]
        curves = np.setdiff1d(self._curves, self._curves[is_knot][::2])
        plain = np.setdiff1d(np.arange(self._count), self._owners[self._curves[is_knot]])
        columns = np.union1d(self._fixed(plain, min(self._held_width, 4)), self._pilot)
        columns = np.union1d(columns, curves)
        design = Design(self._root, columns)
        response, (scale,) = self._root.responses[:, 0], self._responses.scales
        # Not through the factor, whose large entries would leave their rounding in the fit.
        coefficients = design.solve(response)[0] / scale
        coefficients[0] += self._responses.centres[0]
        means, weight = self._root.means()
        degree = max(self._degree, _CURVE_DEGREE)
        spline = Spline(self._basis[columns], coefficients, self._bounds, degree, means[columns])
        rss = (design.residuals(response) ** 2).sum() / scale / scale
        # A chosen term takes more from the residuals than its one degree of freedom.
        rank = design.rank + min(len(self._pilot) - 1, (self._rows - design.rank) / 2)
        totals = self._rows, weight, rank, float(rss), np.nan
        fit = Fit(spline, design.factor, design.row_space, *totals, self._linear)
        # Three knots for every predictor would add this much to the mean leverage.
        missing = np.setdiff1d(self._fixed(plain, 4), columns)
        return ReferenceFit(fit, min(len(missing), self._rows) / weight)

    def _has_room(self, width: int, share: float = _HELD_SHARE) -> bool:
        """Whether every predictor can have this many columns at once."""
        columns = 1 + np.count_nonzero(self._slots[:, :width] >= 0)
        if width == 1:
            return bool(columns <= max(_LINE_SHARE * self._rows, self._rows - _SPARE_ROWS))
        return bool(columns <= min(share * self._rows, _MOST_COLUMNS))

    def _fixed(self, predictors: IntArray | slice, width: int) -> IntArray:
        """The intercept and some predictors' first slots."""
        slots = self._slots[predictors, :width]
        return np.union1d(slots[slots >= 0], [0])

    def _held(self, *columns: IntArray) -> tuple[IntArray, Design]:
        """Some terms with the pilot's and the curves', and their design."""
        union = np.unique(np.concatenate([*columns, self._pilot, self._curves]))
        return union, Design(self._root, union)

    @property
    def _held_width(self) -> int:
        return max(filter(self._has_room, self._widths.tolist()), default=0)

    @cached_property
    def _shared(self) -> tuple[IntArray, Design]:
        """Every line, then the pilot's terms and the curves if they leave the tests enough rows."""
        columns = self._fixed(slice(None), max(self._held_width, 1))
        for extra in (self._pilot, self._curves):
            wider = np.union1d(columns, extra)
            if len(wider) + self._widths[-1] - 1 > self._rows - _FEWEST_DF:
                break
            columns = wider
        return columns, Design(self._root, columns)

    @cached_property
    def _unit_lines(self) -> Array:
        """(predictors, rows of the root): centred, at unit length, and 0 for a constant."""
        ones, lines = self._root.design[:, 0], self._root.design.T[self._slots[:, 0]]
        lines -= np.outer(lines @ ones / (ones @ ones), ones)
        lengths = np.where(self._slots[:, 0] >= 0, np.linalg.norm(lines, axis=1), np.inf)
        return lines / lengths[:, None]

    def _local(self, index: int) -> tuple[IntArray, Design]:
        # Rounded, so that equal correlations are taken in order whatever the units.
        closeness = np.round(np.abs(self._unit_lines @ self._unit_lines[index]), 9)
        closeness[index] = -1
        nearest = np.argsort(-closeness, kind="stable")[: min(_NEIGHBOURS, self._rows // 5)]
        # The pilot may have taken this predictor for a close neighbour, so those get knots.
        return self._held(self._fixed(nearest, 1), self._fixed(nearest[: len(nearest) // 6], 4))

    def _products(self, group: IntArray, design: Design, regained: Sequence[Array] = ()) -> Array:
        """For each of some predictors, the cross-products of its slots and the response.

        They are taken after the design, but for the predictor's own directions in `regained`. What
        is left only by rounding becomes 0.
        """
        slots, root = self._slots[group], self._root
        values = np.empty((len(group), slots.shape[1] + 1, len(root.design)))
        values[:, :-1] = root.design.T[slots] * (slots >= 0)[..., None]
        values[:, -1] = root.responses[:, 0]
        rest = design.residuals(values.reshape(-1, len(root.design)).T).T.reshape(values.shape)
        for own_rest, own_values, directions in zip(rest, values, regained, strict=False):
            own_rest += own_values @ directions @ directions.T
        floors = np.full(values.shape[:2], _VANISHED)
        floors[:, :-1] = np.maximum(root.tolerances[slots] ** 2, _VANISHED)
        rest *= (np.vecdot(rest, rest) > floors * np.vecdot(values, values))[..., None]
        return rest @ rest.mT

    def _nested_tests(self, products: Array, residual_df: IntArray) -> Array:
        """(predictors, levels) p-values, with NaN for a level that adds no column."""
        sizes = np.einsum("ijj->ij", products).copy()
        ranks, rss = np.zeros((2, len(products), self._widths[-1]))
        for slot in range(self._widths[-1]):
            pivots = products[:, slot, slot]
            ranks[:, slot] = is_new = pivots > _DEPENDENT * sizes[:, slot]
            row = products[:, slot] / np.sqrt(np.where(is_new, pivots, np.inf))[:, None]
            products -= row[:, :, None] * row[:, None]
            rss[:, slot] = products[:, -1, -1]
        df = np.cumsum(ranks, axis=1)[:, self._widths - 1]
        tests = self._f_test(sizes[:, -1:], rss[:, self._widths - 1], df, residual_df[:, None] - df)
        return np.where(np.diff(df, prepend=0) > 0, tests, np.nan)

    @staticmethod
    def _f_test(before: Array, after: Array, df: Any, residual_df: Any) -> Array:
        statistic = ratio(np.maximum(before - after, 0) * residual_df, np.maximum(after, 0) * df)
        return f_tail(np.where(before > 0, statistic, 0), df, residual_df)


def _pilot_terms(source: Rows, linear: BoolArray, degree: int) -> Basis:
    """An automatic search whose terms must each beat the best that noise would offer."""
    plan = SearchPlan.automatic(source, Objective(), linear=linear)
    searcher = Searcher(source, plan, plan.axes(source.profile(plan.shares), degree))
    # Under GCV a term enters once its F passes 2(1 + penalty), and the largest of m from noise is
    # about 2 log m. Neighbouring knots are so alike that a predictor's count as a handful.
    penalties = np.full(source.shape[1], np.log(source.shape[1]))
    return searcher.automatic(penalties=(penalties + 2, penalties))[0].basis


def _curve_terms(source: Rows, pilot: Basis, linear: BoolArray) -> Basis:
    """A cubic in each of the pilot's predictors, and knots in those it bends, as the rows allow."""
    rows, pilot = source.shape[0], pilot[1:][~linear[pilot.groups[1:]]]
    active = np.unique(pilot.groups)
    bent = np.unique(pilot.groups[pilot.is_knot | (pilot.powers > 1)])
    room = int(min(rows * _CURVE_SHARE, _MOST_COLUMNS))
    degree = min(room // max(len(active), 1), _CURVE_DEGREE)
    knots = min(
        (room - degree * len(active)) // max(len(bent), 1), int(3 * rows**0.25), _MOST_KNOTS
    )
    shares = even_shares(knots)
    profile = source.profile(np.append(shares, [0.25, 0.75]))
    # Halfway between quantiles and even steps, as misfit is worst in the sparse tails. The steps
    # stop where a normal's values would, or a long tail would leave the bulk without knots.
    first, third = profile.quantiles[:, -2:].T
    reach = np.where(third > first, 2 * (third - first), np.inf)
    lower, upper = profile.bounds.T
    lower, upper = np.maximum(lower, first - reach), np.minimum(upper, third + reach)
    steps = np.outer(lower, 1 - shares) + np.outer(upper, shares)
    points = (grid_points(profile, "quantile", shares, degree) + steps) / 2
    basis = Axes.of(profile, points, degree).basis()
    groups = basis.groups
    return basis[
        np.where(basis.is_knot, np.isin(groups, bent), np.isin(groups, [NO_GROUP, *active]))
    ]
