"""Where an effect's knots lie, and whether it bends at all."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from splinefast._inputs import Array
from splinefast.inference.distributions import combined, t_multiplier
from splinefast.inference.linearised import Linearised, orthonormal, without
from splinefast.model.evidence import Bends
from splinefast.terms.basis import Basis, Factor, Term
from splinefast.terms.spline import Spline

# A knot is tried at these shares of the way to each neighbour.
_TRIAL_SHARES = np.geomspace(1e-5, 0.98, 24)
# "No bend" is tested with a knot at each of these quantiles.
_TESTED_SHARES = np.array([0.03, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.97])
_DEPENDENT = 1e-16
_HINGE = Basis.of([Term(0, (Factor(0, 1, 1, 0.0, 1.0),))])


def bends_of(
    problem: Linearised, index: int, is_given: bool, is_average: bool, keeps_line: bool
) -> Bends:
    """The chosen terms are fitted again for each trial, and the rest of the fit is held."""
    fit, spline, x = problem.fit, problem.fit.spline, problem.inputs[:, index, None]
    basis, degree, (lower, upper) = spline.basis, spline.degree, spline.bounds[index]
    is_own, is_free = basis.groups == index, np.ones(len(basis), bool)
    if fit.only_shrunk is not None:
        is_free[1:] = ~fit.only_shrunk[basis.groups[1:]]
    if is_average:
        is_free[1:] = False
    values = basis[is_free | is_own].values(problem.inputs)
    y = problem.whitened(problem.errors + values[:, 1:] @ spline.coefficients[is_free | is_own][1:])
    others, own = values[:, ~is_own[is_free | is_own]].T, basis[is_own & basis.is_knot]
    scale, middle = 1 / (upper - lower), lower / 2 + upper / 2

    def columns(terms: Basis) -> Array:
        return problem.whitened(terms.values(x, out=np.empty((len(terms), len(x))).T).T)

    def knotted(places: Array, power: int, sides: Any) -> Basis:
        return _HINGE[np.zeros(len(places), np.intp)].replaced(
            power=power, side=sides, origin=places, scale=scale
        )

    powers = Basis.of(
        [
            Term(0, (Factor(0, power, 0, middle, scale),))
            for power in range(1, degree * keeps_line + 1)
        ]
    )
    vectors = orthonormal(np.vstack([problem.whitened(others), columns(powers)]))
    y, knots = without(y, vectors), own.origins
    ordered = np.sort(x[:, 0])
    places = (
        knots if is_given and len(knots) else ordered[(_TESTED_SHARES * len(x)).astype(np.intp)]
    )
    facing = (
        own.sides[0]
        if len(own) and not keeps_line
        else np.where(places < ordered[len(x) // 2], -1, 1)
    )
    trials = _novel(columns(knotted(places, degree, facing)), vectors)
    variances = problem.variances(trials, y, problem.freedoms(vectors))
    p_values = np.where(
        trials.any(axis=1), special.chdtrc(1, (trials @ y) ** 2 / variances), np.nan
    )
    p_value = float(combined(p_values, np.ones(len(places))))
    if is_average:
        return Bends(p_value, np.empty((0, 0)), np.empty((0, 0)), np.empty(0), 0)

    # Moving a knot a little adds a multiple of the next lower truncated power.
    terms = knotted(knots, degree, own.sides)
    moves = knotted(knots, degree - 1, own.sides) if degree and not is_given else terms[:0]
    local = without(columns(terms + moves), vectors)
    whole = np.vstack([vectors, _spanning(local)])
    residuals, freedoms = without(y, whole[len(vectors) :]), problem.freedoms(whole)
    df = float(
        len(problem.sizes) - 1 if problem.has_groups else max(len(y) - max(len(whole), fit.df), 1)
    )

    ends = np.concatenate([[lower], knots, [upper]])
    shares = np.concatenate([-_TRIAL_SHARES[::-1], [0], _TRIAL_SHARES])[
        None, : 0 if is_given else None
    ]
    tried = knots[:, None] + shares * np.where(
        shares < 0, np.diff(ends)[:-1, None], np.diff(ends)[1:, None]
    )
    statistics = np.empty(tried.shape)
    for at in range(len(knots) * (not is_given)):
        rest = np.vstack([vectors, _spanning(np.delete(local, np.s_[at :: len(knots)], axis=0))])
        trials = _novel(columns(knotted(tried[at], degree, own.sides[at])), rest)
        gains, centre = (trials @ y) ** 2, trials[len(_TRIAL_SHARES)]
        # The errors that matter are those of the rows that a move of the knot would change.
        moved = trials[[len(_TRIAL_SHARES) - 18, len(_TRIAL_SHARES) + 18]] - centre
        statistics[at] = (gains.max() - gains) / problem.variances(
            moved, residuals, freedoms
        ).mean()

    # A segment's slope is a sum of coefficients, and so the product of y with one direction.
    design = np.vstack([columns(powers + terms + moves), problem.whitened(others)])
    rises = np.diff((powers + terms).values(ends[:, None]), axis=0) / np.diff(ends)[:, None]
    weights = np.pad(rises * (degree > 0), ((0, 0), (0, len(design) - rises.shape[1])))
    lengths = np.linalg.norm(design, axis=1) + 1e-300
    directions = (
        np.linalg.lstsq(design @ whole.T / lengths[:, None], (weights / lengths).T, rcond=1e-10)[
            0
        ].T
        @ whole
    )
    # The knots move to fit the rows, so leverages count twice, as in a jackknife.
    errors = np.sqrt(
        np.vecdot(directions, directions) * problem.variances(directions, residuals, freedoms**2)
    )
    return Bends(p_value, tried, statistics, errors, df)


def _spanning(columns: Array) -> Array:
    return orthonormal(columns) if columns.any() else columns[:0]


def _novel(columns: Array, vectors: Array) -> Array:
    """What the vectors leave of each column, at length 1, or 0 if that is rounding."""
    rest = without(columns, vectors)
    squares = np.vecdot(rest, rest)
    rest /= np.sqrt(np.where(squares > _DEPENDENT * np.vecdot(columns, columns), squares, np.inf))[
        :, None
    ]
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
        ends = np.concatenate([part.bounds[0, :1], knots, part.bounds[0, 1:]])
        slopes = (
            np.diff(part(ends[:, None], "continue"))
            / np.diff(ends).clip(1e-300)
            * (part.degree > 0)
        )
        # The profile of a step is a random walk, whose limit is Hansen's (Econometrica, 2000).
        limit = (
            t_multiplier(1 - level, bends.df)
            if part.degree
            else np.sqrt(-2 * np.log1p(-np.sqrt(level)))
        )
        lower, upper = knots.copy(), knots.copy()
        for at, (places, statistics) in enumerate(
            zip(bends.places, np.sqrt(bends.statistics), strict=True)
        ):
            if len(places):
                lower[at] = min(_crossing(places, statistics, limit), knots[at])
                upper[at] = max(_crossing(places[::-1], statistics[::-1], limit), knots[at])
        return cls(knots, lower, upper, slopes)


def _crossing(places: Array, statistics: Array, limit: float) -> float:
    """The first place at which the statistics have fallen to the limit."""
    inside = int(np.argmax(statistics <= limit))
    pair = [inside, max(inside - 1, 0)]
    return float(np.interp(limit, statistics[pair], places[pair]))
