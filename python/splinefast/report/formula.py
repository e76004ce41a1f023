"""One quantity's equation, with as many digits as its terms need."""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.polynomial import Polynomial

from splinefast._inputs import Array, BoolArray
from splinefast.report.labels import FULL_DIGITS, rounded
from splinefast.report.notation import Notation
from splinefast.terms.spline import Spline

# Powers are of x − centre where those of x would cancel more than this.
_MOST_CANCELLATION = 100
# Terms may add up to this many standard deviations before lost digits are counted.
_FREE_SIZE = 40
# Of many shrunk lines, this many are displayed.
_BRIEF_LINES = 6
# Where a hinge cancels a slope, what is left under this share of it is rounding.
_CANCELLED = 1e-13


class Tabled(NamedTuple):
    """A term that is a table: of a value for each label, or for each pair of labels."""

    names: list[str]
    labels: list[list[str]]
    values: Array
    kind: str  # of its first labels: "levels", "nodes" or "states"


class Piece(NamedTuple):
    """A predictor's term from `start` up to `end`, as a polynomial in x − centre."""

    start: float
    end: float
    polynomial: Polynomial


@dataclass(frozen=True)
class Effect:
    """One predictor's term: powers of x − centre, and truncated powers."""

    name: str
    bounds: tuple[float, float]
    centre: float
    degree: int
    powers: dict[int, float]
    knots: dict[float, float]
    is_date: bool = False

    @classmethod
    def of(cls, name: str, part: Spline, is_date: bool) -> tuple[Effect, float]:
        """From a spline in one input. The constant that it leaves out comes second."""
        lower, upper = part.bounds[0].tolist()
        # A centre of 0 is not printed, but a date is a number only as a difference.
        centre = (math.floor(lower) or 1.0) if is_date else _centre(lower, upper, part.degree)
        shift, *values = part.textbook_coefficients(centre).tolist()
        powers, knots = {}, {}
        for (_, power, knot), value in zip(part.textbook_columns(), values, strict=True):
            if knot is not None:
                knots[knot] = value
            elif value:
                powers[power] = value
        return cls(name, (lower, upper), centre, part.degree, powers, knots, is_date), shift

    def size(self) -> float:
        """The sum of the largest values that its parts take."""
        lower, upper = self.bounds
        reach = max(abs(lower - self.centre), abs(upper - self.centre))
        return sum(abs(value) * reach**power for power, value in self.powers.items()) + sum(
            abs(value) * abs(upper - knot) ** self.degree for knot, value in self.knots.items()
        )

    def rise(self) -> float:
        """Of its line, over its range."""
        return abs(self.powers.get(1, 0)) * (self.bounds[1] - self.bounds[0])

    def pieces(self) -> list[Piece]:
        polynomial = Polynomial([self.powers.get(power, 0) for power in range(self.degree + 2)])
        pieces = []
        for start, end in itertools.pairwise([-np.inf, *self.knots, np.inf]):
            if start in self.knots:
                polynomial += (
                    self.knots[start] * Polynomial([self.centre - start, 1]) ** self.degree
                )
            pieces.append(Piece(start, end, polynomial))
        return pieces

    def knot(self, value: float, digits: int, spread: float) -> float:
        """A knot as it is printed, for a quantity of this standard deviation."""
        # A step must stay on its side of the data, so it is exact.
        if not self.degree or value not in self.knots:
            return value
        lower, upper = self.bounds
        slope = abs(self.knots[value]) * self.degree * abs(upper - value) ** (self.degree - 1)
        # Far values can make the range a poor measure of how much a knot's place matters.
        is_steep = slope * (upper - lower) > _FREE_SIZE * spread > 0
        width = _FREE_SIZE * spread / slope if is_steep else upper - lower
        # However few the digits, a knot stays apart from its neighbours and the ends.
        gap = min(abs(value - other) for other in (*self.knots, lower, upper) if other != value)
        if gap < 10.0 ** (2 - digits) * width:
            return rounded(value, gap, 2)
        return rounded(value, width, digits)


@dataclass(frozen=True)
class Formula:
    """One named quantity, as an intercept and its predictors' terms."""

    name: str
    intercept: float
    effects: list[Effect]
    digits: int
    spread: float
    shrunk: int = 0  # how many effects, at the end and from the largest down, are only shrunk lines
    tables: list[Tabled] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    link: str = ""

    @classmethod
    def of(
        cls,
        name: str,
        spline: Spline,
        names: Sequence[str],
        spread: float,
        digits: int,
        only_shrunk: BoolArray | None = None,
        dates: Collection[int] = (),
    ) -> Formula:
        """With enough digits beyond `digits` to make up for cancellation between the terms.

        `spread` is the quantity's standard deviation. The effects of collinear predictors can each
        be far larger, so they are no measure of the error that rounding may cause.
        """
        intercept = float(spline.coefficients @ spline.means)
        effects: list[Effect] = []
        lines: list[Effect] = []
        for index in np.flatnonzero(spline.active()).tolist():
            effect, shift = Effect.of(names[index], spline.part(index), index in dates)
            intercept += shift
            if effect.powers or effect.knots:
                is_shrunk = only_shrunk is not None and only_shrunk[index]
                (lines if is_shrunk else effects).append(effect)
        effects += sorted(lines, key=Effect.rise, reverse=True)
        size: float = abs(intercept) + sum(effect.size() for effect in effects)
        lost = int(math.log10(max(size / spread / _FREE_SIZE, 1))) if spread else 0
        return cls(name, intercept, effects, min(digits + lost, FULL_DIGITS), spread, len(lines))

    @property
    def chosen(self) -> list[Effect]:
        return self.effects[: len(self.effects) - self.shrunk]

    def truncated(self, notation: Notation, is_brief: bool) -> list[str]:
        """The lines of the truncated form."""
        terms = [(self.intercept, "")]
        for effect in self.chosen:
            own = notation.for_dates(effect.is_date)
            terms += [
                (value, own.power(effect.name, effect.centre, power))
                for power, value in effect.powers.items()
            ]
            for knot, value in effect.knots.items():
                printed = effect.knot(knot, self.digits, self.spread)
                terms.append((value, own.truncated(effect.name, printed, effect.degree)))
        return self._whole(notation, notation.signed(terms, self.digits), [], is_brief)

    def segmented(self, notation: Notation, is_brief: bool) -> list[str]:
        """The lines of the sum of the terms, and then of each term case by case."""
        calls = [notation.call(index, effect.name) for index, effect in enumerate(self.chosen, 1)]
        terms = notation.signed([(self.intercept, "")], self.digits) + [f"+ {c}" for c in calls]
        lines = []
        for call, effect in zip(calls, self.chosen, strict=True):
            cases = [self.case(effect, piece, notation) for piece in effect.pieces()]
            lines += notation.cases(call, cases)
        return self._whole(notation, terms, lines, is_brief)

    def _whole(
        self, notation: Notation, terms: list[str], cases: list[str], is_brief: bool
    ) -> list[str]:
        """The sum, with the shrunk lines and the tables, and then what defines its parts."""
        calls = [
            f"g{index}({', '.join(map(notation.name, own.names))})"
            for index, own in enumerate(self.tables, 1)
        ]
        left = notation.name(self.name)
        if self.link:
            left = f"{notation.name(self.link)}({left})"
        lines = notation.equation(
            left, terms, self._shrunk_lines(notation, is_brief), [f"+ {own}" for own in calls]
        )
        for call, own in zip(calls, self.tables, strict=True):
            rows = self._rows(own, notation)
            if is_brief and len(rows) > 2 * _BRIEF_LINES:
                rows = [(notation.remark(f"{own.values.size} values, which .text has"), "")]
            cases += notation.cases(call, rows)
        return lines + cases + [notation.remark(own) for own in self.remarks]

    def _rows(self, table: Tabled, notation: Notation) -> list[tuple[str, str]]:
        """A case for each of its first labels. That of a pair lists the values for its second."""
        relation, show = "=", notation.quoted if table.kind == "levels" else str
        if table.kind == "states":
            relation, show = notation.word("is"), notation.word
        rows = [
            (
                ", ".join(notation.number(own, self.digits) for own in np.ravel(values)),
                f"{notation.name(table.names[0])} {relation} {show(label)}",
            )
            for values, label in zip(table.values, table.labels[0], strict=True)
        ]
        if len(table.names) > 1:
            rows.insert(
                0, (notation.remark(f"at {table.names[1]} = {', '.join(table.labels[1])}"), "")
            )
        return rows

    def _shrunk_lines(self, notation: Notation, is_brief: bool) -> list[str]:
        terms = [
            (own.powers[1], notation.for_dates(own.is_date).power(own.name, own.centre, 1))
            for own in self.effects[len(self.chosen) :]
        ]
        written = notation.signed([(0, ""), *terms], self.digits)[1:]
        if not is_brief or len(written) <= 2 * _BRIEF_LINES:
            return written
        rest = f"{len(written) - _BRIEF_LINES} smaller shrunk lines, which .text has"
        return [*written[:_BRIEF_LINES], f"+ {notation.remark(rest)}"]

    def case(self, effect: Effect, piece: Piece, notation: Notation) -> tuple[str, str]:
        """A piece's polynomial, and where it holds."""
        notation = notation.for_dates(effect.is_date)
        terms = [
            (value, notation.power(effect.name, effect.centre, power))
            for power, value in enumerate(piece.polynomial.coef.astype(float).tolist())
            if abs(value) > _CANCELLED * abs(effect.powers.get(power, 0))
        ]
        start, end = (
            effect.knot(knot, self.digits, self.spread) for knot in (piece.start, piece.end)
        )
        # Multiplying out a steep truncated power cancels more than the truncated form does.
        reach = max(abs(bound - effect.centre) for bound in effect.bounds)
        size = Polynomial(np.abs(piece.polynomial.coef))(reach)
        allowed = max(effect.size(), _FREE_SIZE * self.spread)
        lost = math.ceil(math.log10(size / allowed)) if size > allowed > 0 else 0
        polynomial = " ".join(
            notation.signed(terms or [(0, "")], min(self.digits + lost, FULL_DIGITS))
        )
        return polynomial, notation.interval(effect.name, start, end)


def _centre(lower: float, upper: float, degree: int) -> float:
    middle, width = lower / 2 + upper / 2, upper - lower
    if not width or abs(middle) / width <= _MOST_CANCELLATION ** (1 / max(degree, 1)):
        return 0.0
    return rounded(middle, width, 2)
