"""A fitted additive spline."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from splinefast import _splinefast
from splinefast._inputs import Array, BoolArray, Terms

EXTRAPOLATIONS = ("bounded", "continue", "constant", "error")
# "bounded" follows the end slope for this share of the training range.
BOUNDED_REACH = 0.5


@dataclass(frozen=True)
class Spline:
    """A combination of centred and scaled terms, which is accurate where raw powers are not.

    The first term is the intercept, and the rest are in order of predictor.
    """

    terms: Terms
    coefficients: Array
    bounds: Array  # (predictors, 2): the training ranges
    degree: int
    means: Array  # of the terms over the training rows

    @classmethod
    def constant(cls, bounds: Array, degree: int) -> Spline:
        """The spline that is 1 everywhere."""
        return cls(
            np.array([(0, 0, 0, 0, 1)], _splinefast.term_dtype),
            np.ones(1),
            bounds,
            degree,
            np.ones(1),
        )

    @classmethod
    def combination(cls, splines: Sequence[Spline], factors: Sequence[float]) -> Spline:
        """The sum of each factor times its spline. The splines share their rows and degree."""
        terms, places = merge_terms([spline.terms for spline in splines])
        coefficients, means = np.zeros((2, len(terms)))
        for spline, factor, place in zip(splines, factors, places, strict=True):
            coefficients[place] += factor * spline.coefficients
            means[place] = spline.means
        return cls(terms, coefficients, splines[0].bounds, splines[0].degree, means)

    def __call__(self, X: Array, extrapolation: str = "bounded", threads: int = 0) -> Array:
        """The values at a finite (rows, predictors) array. "error" is the caller's to check."""
        return _splinefast.evaluate_spline(X, *self._arguments(extrapolation), threads)

    def forms(
        self, X: Array, extrapolation: str, factor: Array, scales: Array | None, threads: int
    ) -> Array:
        """Three rows: the values, |f @ factor|² and |f * scales|², where f holds the terms."""
        return _splinefast.evaluate_forms(
            X, *self._arguments(extrapolation), factor, scales, threads
        )

    def _arguments(self, extrapolation: str) -> tuple[Terms, Array, Array, float]:
        bounds = self.bounds
        if extrapolation == "continue":
            bounds = np.empty(bounds.shape)
            bounds[:] = -np.inf, np.inf
        return self.terms, self.coefficients, bounds, BOUNDED_REACH * (extrapolation == "bounded")

    def active(self) -> BoolArray:
        """For each predictor, whether it has a term."""
        return np.bincount(self.terms["predictor"][1:], minlength=len(self.bounds)) > 0

    def knots(self) -> list[Array]:
        """The sorted knots of each predictor."""
        return [np.array(knots) for knots in self._knot_lists]

    @cached_property
    def _knot_lists(self) -> list[list[float]]:
        found: dict[int, set[float]] = {}
        for predictor, _, side, origin, _ in self.terms.tolist():
            if side:
                found.setdefault(predictor, set()).add(origin)
        return [sorted(found.get(predictor, ())) for predictor in range(len(self.bounds))]

    def textbook_columns(self) -> list[tuple[int, int, float | None]]:
        """(predictor, power, knot) for each column of `truncated_basis` but the intercept.

        At degree 0, a linear predictor has a column too.
        """
        linear = set(self.terms["predictor"][self.terms["power"] > 0].tolist())
        columns: list[tuple[int, int, float | None]] = []
        for predictor, knots in enumerate(self._knot_lists):
            powers = self.degree or int(predictor in linear)
            for power in range(1, powers + 1):
                columns.append((predictor, power, None))
            for knot in knots:
                columns.append((predictor, self.degree, knot))
        return columns

    def textbook_map(self, centres: Array | None = None) -> Array:
        """The matrix that turns the coefficients into an intercept and those of the textbook basis.

        With `centres`, the powers are those of x − centre.
        """
        columns = self.textbook_columns()
        matrix = np.zeros((1 + len(columns), len(self.terms)))
        for row, column, value in self._textbook_entries(columns, centres):
            matrix[row, column] += value
        return matrix

    def textbook_coefficients(self) -> Array:
        """`textbook_map() @ coefficients`, without the matrix."""
        columns = self.textbook_columns()
        result = [0.0] * (1 + len(columns))
        coefficients = self.coefficients.tolist()
        for row, column, value in self._textbook_entries(columns, None):
            result[row] += value * coefficients[column]
        return np.array(result)

    def _textbook_entries(
        self, columns: list[tuple[int, int, float | None]], centres: Array | None
    ) -> Iterator[tuple[int, int, float]]:
        rows = {column: row for row, column in enumerate(columns, 1)}
        for index, (predictor, power, side, origin, scale) in enumerate(self.terms.tolist()):
            # A left-facing truncated power is the whole power less the right-facing one.
            factor = math.prod([-scale if side < 0 else scale] * power, start=1.0)
            if side:
                yield rows[predictor, power, origin], index, side * factor
            if side <= 0:
                shift = (0.0 if centres is None else float(centres[predictor])) - origin
                for lower in range(power, -1, -1):
                    row = rows[predictor, lower, None] if lower else 0
                    yield row, index, factor * math.comb(power, lower)
                    factor *= shift

    def part(self, predictor: int) -> Spline:
        """One predictor's terms, as a spline in it alone that averages 0 over the training rows."""
        own = self.terms["predictor"] == predictor
        own[0] = True
        terms, coefficients, means = self.terms[own], self.coefficients[own], self.means[own]
        terms["predictor"] = 0
        coefficients[0] = -coefficients[1:] @ means[1:]
        return Spline(
            terms, coefficients, self.bounds[predictor : predictor + 1], self.degree, means
        )

    def ppoly(self, extrapolation: str = "bounded") -> Any:
        """A spline in one predictor as a `scipy.interpolate.PPoly`, with its extrapolation."""
        from scipy.interpolate import PPoly

        lower, upper = self.bounds[0]
        width = upper - lower or abs(upper) or 1.0
        knots = self.knots()[0]
        if extrapolation != "continue":
            knots = knots[(knots > lower) & (knots < upper)]
        starts = np.unique([lower, *knots])
        if extrapolation == "continue":
            starts = np.array([starts[0] - width, *starts])
            return PPoly(self._pieces(starts), [*starts, max(upper, starts[-1]) + width])
        if extrapolation == "error" and upper > lower:
            if self.degree == 0 and upper in self.knots()[0]:
                starts, upper = np.append(starts, upper), np.nextafter(upper, np.inf)
            return PPoly(self._pieces(starts), [*starts, upper], extrapolate=False)

        # Outside the range: a level piece, and between that and the range a straight one.
        reach = BOUNDED_REACH * width
        outer = lower - 2 * reach, lower - reach, lower, upper, upper + reach, upper + 2 * reach
        values = self(np.array(outer)[:, None], extrapolation)
        pieces = self._pieces(starts)
        lines = np.zeros((len(pieces), 5))
        lines[-1], lines[-2] = values[:-1], np.diff(values) / reach
        pieces = np.hstack([lines[:, :2], pieces, lines[:, 3:]])
        return PPoly(pieces, [*outer[:2], *starts, *outer[3:]])

    def _pieces(self, starts: Array) -> Array:
        """Taylor coefficients just right of each start, highest power first."""
        pieces = np.zeros((max(self.degree, 1) + 1, len(starts)))
        for (_, power, side, origin, scale), coefficient in zip(
            self.terms.tolist(), self.coefficients, strict=True
        ):
            step = -scale if side < 0 else scale
            is_on = (starts >= origin) == (side > 0) if side else True
            for order in range(power + 1):
                taylor = math.comb(power, order) * ((starts - origin) * step) ** (power - order)
                pieces[-1 - order] += coefficient * step**order * taylor * is_on
        return pieces


def merge_terms(lists: Sequence[Terms]) -> tuple[Terms, list[Any]]:
    """The distinct terms, in order of predictor, and where each list's are among them."""
    if all(terms is lists[0] for terms in lists):
        return lists[0], [np.arange(len(lists[0]))] * len(lists)
    records = [terms.tolist() for terms in lists]
    distinct = sorted(set().union(*records), key=lambda term: (term[0], abs(term[2]), *term[1:]))
    places = {record: place for place, record in enumerate(distinct)}
    merged = np.array(distinct, dtype=_splinefast.term_dtype)
    return merged, [np.array([places[record] for record in own]) for own in records]
