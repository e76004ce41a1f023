"""Where an effect's knots lie, and whether it bends at all."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from splinefast._inputs import Array, BoolArray
from splinefast.inference.distributions import combined, t_multiplier
from splinefast.inference.linearised import SPAN_RTOL, Linearised, orthonormal, without
from splinefast.model.evidence import Bends
from splinefast.terms.basis import Basis, Factor, Term
from splinefast.terms.spline import Spline

# A knot is tried at these shares of the way to each neighbour.
_TRIAL_SHARES = np.geomspace(1e-5, 0.98, 24)
# "No bend" is tested with a knot at each of these quantiles.
_TESTED_SHARES = np.array([0.03, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.97])
# The errors' size is that of the rows which a move to this trial on either side would change.
_SIZING_TRIAL = 18
# A trial is nothing new if the others leave under this share of its squared length.
_DEPENDENT = 1e-16
# A slope is determined if a direction gives its weights to within this share of the largest.
_MISS = 1e-4
_HINGE = Basis.of([Term(0, (Factor(0, 1, 1, 0.0, 1.0),))])


def bends_of(
    problem: Linearised, index: int, is_given: bool, is_average: bool, keeps_line: bool
) -> Bends:
    """The chosen terms are fitted again for each trial, and the rest of the fit is held."""
    effect = _Effect(problem, index, is_average, keeps_line)
    p_value = effect.bend_p_value(is_given)
    if is_average:
        return Bends(p_value, np.empty((0, 0)), np.empty((0, 0)), np.empty(0), 0)
    return effect.placed(p_value, is_given)


class _Effect:
    """One input's knots, and the response cleared of its powers and of the other chosen terms."""

    def __init__(self, problem: Linearised, index: int, is_average: bool, keeps_line: bool) -> None:
        fit, spline, basis = problem.fit, problem.fit.spline, problem.fit.spline.basis
        self._problem, self._x, self._degree = (
            problem,
            problem.inputs[:, index, None],
            spline.degree,
        )
        is_own, is_free = basis.groups == index, np.ones(len(basis), bool)
        if is_average:
            is_free[1:] = False
        elif fit.only_shrunk is not None:
            is_free[1:] = ~fit.only_shrunk[basis.groups[1:]]
        is_fitted = is_free | is_own
        values = basis[is_fitted].values(problem.inputs)
        y = problem.errors + values[:, 1:] @ spline.coefficients[is_fitted][1:]
        self._others = problem.whitened(values[:, ~is_own[is_fitted]].T)

        self._bounds, knots = spline.bounds[index], basis[is_own & basis.is_knot]
        # A basis may list its knots by the way that they face.
        (lower, upper), self._knots = self._bounds, knots[np.argsort(knots.origins)]
        self._scale, self._keeps_line = 1 / (upper - lower), keeps_line
        powers, middle = range(1, self._degree * keeps_line + 1), lower / 2 + upper / 2
        self._powers = Basis.of(
            [Term(0, (Factor(0, at, 0, middle, self._scale),)) for at in powers]
        )
        self._vectors = orthonormal(np.vstack([self._others, self._columns(self._powers)]))
        self._y = without(problem.whitened(y), self._vectors)

    def _columns(self, terms: Basis) -> Array:
        by_column = np.empty((len(terms), len(self._x))).T
        return self._problem.whitened(terms.values(self._x, out=by_column).T)

    def _knotted(self, places: Array, power: int, sides: Any) -> Basis:
        hinges = _HINGE[np.zeros(len(places), np.intp)]
        return hinges.replaced(power=power, side=sides, origin=places, scale=self._scale)

    def _trials(self, places: Array, sides: Any, vectors: Array) -> Array:
        return _novel(self._columns(self._knotted(places, self._degree, sides)), vectors)

    def bend_p_value(self, is_given: bool) -> float:
        """For "no bend"."""
        problem, knots, ordered = self._problem, self._knots, np.sort(self._x[:, 0])
        places = ordered[(_TESTED_SHARES * len(ordered)).astype(np.intp)]
        if is_given and len(knots):
            places = knots.origins
        sides = np.where(places < ordered[len(ordered) // 2], -1, 1)
        if len(knots) and not self._keeps_line:
            sides = knots.sides[0]
        trials = self._trials(places, sides, self._vectors)
        variances = problem.variances(trials, self._y, problem.freedoms(self._vectors))
        p_values = special.chdtrc(1, (trials @ self._y) ** 2 / variances)
        return float(combined(np.where(trials.any(axis=1), p_values, np.nan), np.ones(len(places))))

    def placed(self, p_value: float, is_given: bool) -> Bends:
        """With each knot's profile, and the errors of the slopes."""
        problem, degree, vectors = self._problem, self._degree, self._vectors
        knots, sides = self._knots.origins, self._knots.sides
        # Moving a knot a little adds a multiple of the next lower truncated power.
        terms = self._knotted(knots, degree, sides)
        moves = self._knotted(knots, degree - 1, sides) if degree and not is_given else terms[:0]
        local = without(self._columns(terms + moves), vectors)
        whole = np.vstack([vectors, _spanning(local)])
        residuals, freedoms = without(self._y, whole[len(vectors) :]), problem.freedoms(whole)

        tried = np.empty((len(knots), 0)) if is_given else self._tried_places()
        statistics, own = np.empty(tried.shape), len(_TRIAL_SHARES)
        for at in range(0 if is_given else len(knots)):
            others = _spanning(np.delete(local, np.s_[at :: len(knots)], axis=0))
            trials = self._trials(tried[at], sides[at], np.vstack([vectors, others]))
            moved = trials[[own - _SIZING_TRIAL, own + _SIZING_TRIAL]] - trials[own]
            gains, variances = (
                (trials @ self._y) ** 2,
                problem.variances(moved, residuals, freedoms),
            )
            statistics[at] = (gains.max() - gains) / variances.mean()

        directions, is_known = self._slope_directions(terms, moves, whole)
        # The knots move to fit the rows, so leverages count twice, as in a jackknife.
        variances = problem.variances(directions, residuals, freedoms**2)
        errors = np.where(is_known, np.sqrt(np.vecdot(directions, directions) * variances), np.inf)
        spare = max(len(self._y) - max(len(whole), problem.fit.df), 1)
        df = len(problem.sizes) - 1 if problem.has_groups else spare
        return Bends(p_value, tried, statistics, errors, float(df))

    def _tried_places(self) -> Array:
        """(knots, trials), with each knot in the middle of its row."""
        shares = np.concatenate([-_TRIAL_SHARES[::-1], [0], _TRIAL_SHARES])
        gaps = np.diff(np.insert(self._bounds, 1, self._knots.origins))[:, None]
        return self._knots.origins[:, None] + shares * np.where(shares < 0, gaps[:-1], gaps[1:])

    def _slope_directions(
        self, terms: Basis, moves: Basis, whole: Array
    ) -> tuple[Array, BoolArray]:
        """Each segment's slope is y's product with one direction, if the rows determine it."""
        ends, own = segment_ends(terms.origins, self._bounds)[:, None], self._powers + terms
        design = np.vstack([self._columns(own + moves), self._others])
        rises = np.diff(own.values(ends), axis=0) / np.diff(ends, axis=0)
        weights = np.pad(rises * (self._degree > 0), ((0, 0), (0, len(design) - len(own))))
        lengths = np.linalg.norm(design, axis=1)[:, None]
        lengths[lengths == 0] = 1
        system, sides = design @ whole.T / lengths, weights.T / lengths
        solution = np.linalg.lstsq(system, sides, rcond=SPAN_RTOL)[0]
        misses = np.abs(system @ solution - sides).max(axis=0)
        return solution.T @ whole, misses <= _MISS * np.abs(sides).max(axis=0)


def segment_ends(knots: Array, bounds: Array) -> Array:
    """For sorted knots. Past one that is not inside the range, a segment is as long as that."""
    ends, width = np.insert(bounds, 1, knots), bounds[1] - bounds[0]
    if ends[1] <= ends[0]:
        ends[0] = ends[1] - width
    if ends[-2] >= ends[-1]:
        ends[-1] = ends[-2] + width
    return ends


def _spanning(columns: Array) -> Array:
    return orthonormal(columns) if columns.any() else columns[:0]


def _novel(columns: Array, vectors: Array) -> Array:
    """What the vectors leave of each column, at length 1, or 0 if that is rounding."""
    rest = without(columns, vectors)
    squares = np.vecdot(rest, rest)
    is_new = squares > _DEPENDENT * np.vecdot(columns, columns)
    rest /= np.sqrt(np.where(is_new, squares, np.inf))[:, None]
    return rest


@dataclass(frozen=True)
class Limits:
    """The knots of an effect with their intervals, and its mean slope in each segment."""

    knots: Array
    lower: Array
    upper: Array
    slopes: Array

    @classmethod
    def of(cls, part: Spline, bends: Bends, level: float) -> Limits:
        """Each interval spans the places that an F test does not reject."""
        knots = part.knots()[0]
        ends = segment_ends(knots, part.bounds[0])
        slopes = np.diff(part(ends[:, None], "continue")) / np.diff(ends)
        limit = t_multiplier(1 - level, bends.df)
        if not part.degree:
            # The profile of a step is a random walk, whose limit is Hansen's (Econometrica, 2000).
            slopes, limit = np.zeros(len(slopes)), np.sqrt(-2 * np.log1p(-np.sqrt(level)))
        lower, upper, roots = knots.copy(), knots.copy(), np.sqrt(bends.statistics)
        for at, (places, statistics) in enumerate(zip(bends.places, roots, strict=True)):
            if len(places):
                lower[at] = min(_crossing(places, statistics, limit), knots[at])
                upper[at] = max(_crossing(places[::-1], statistics[::-1], limit), knots[at])
        return cls(knots, lower, upper, slopes)


def _crossing(places: Array, statistics: Array, limit: float) -> float:
    """The first place at which the statistics have fallen to the limit."""
    inside = int(np.argmax(statistics <= limit))
    pair = [inside, max(inside - 1, 0)]
    return float(np.interp(limit, statistics[pair], places[pair]))
