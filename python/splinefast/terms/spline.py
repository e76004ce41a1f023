"""A fitted additive spline."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from splinefast import _splinefast
from splinefast._inputs import Array, BoolArray, IntArray
from splinefast.terms.basis import NO_GROUP, Basis, Term
from splinefast.terms.lookups import Lookup, look_up

EXTRAPOLATIONS = ("bounded", "continue", "constant", "error")
HIGHEST_DEGREE = 5
# Up to this many columns, a dense map to the textbook's is faster than a sparse one.
_MOST_DENSE = 150
# The columns of a table of reaches.
_GUIDE, _REACH_ENTRIES = 2, 5
_EVERYWHERE = np.array([-np.inf, np.inf])


@dataclass(frozen=True)
class Spline:
    """A combination of centred and scaled terms, which is accurate where raw powers are not.

    The first term is the intercept, and the rest are in order of group.
    """

    basis: Basis
    coefficients: Array
    bounds: Array  # (inputs, 2): the training ranges
    degree: int
    means: Array  # of the terms over the training rows
    # How far "bounded" follows the end slopes: see cpp/basis/reach.hpp. None is half of each range.
    reaches: Array | None = None
    # These may also read inputs past the last that has bounds.
    lookups: list[Lookup] = field(default_factory=list)

    @classmethod
    def one(cls, bounds: Array, degree: int) -> Spline:
        """The spline that is 1 everywhere."""
        return cls(Basis.of([Term(NO_GROUP, ())]), np.ones(1), bounds, degree, np.ones(1))

    @classmethod
    def line(
        cls, level: float, slopes: Array, means: Array, spreads: Array, kept: IntArray
    ) -> Spline:
        """level + (x − means) @ slopes, in the inputs `kept`. Its bounds only give their scale."""
        bounds = np.column_stack([means - 2 * spreads, means + 2 * spreads])
        basis, coefficients = Basis.lines(kept, means[kept]), np.append(level, slopes[kept])
        return cls(basis, coefficients, bounds, 1, np.eye(1, len(basis))[0])

    @classmethod
    def combination(cls, splines: Sequence[Spline], factors: Sequence[float]) -> Spline:
        """The sum of each factor times its spline. The splines share their rows and degree."""
        basis, places = Basis.union([spline.basis for spline in splines])
        coefficients, means = np.zeros((2, len(basis)))
        for spline, factor, place in zip(splines, factors, places, strict=True):
            coefficients[place] += factor * spline.coefficients
            means[place] = spline.means
        return cls(basis, coefficients, splines[0].bounds, splines[0].degree, means)

    def check(self) -> bool:
        """Whether the parts agree, as those from a file might not."""
        groups, powers = self.basis.groups, self.basis.powers
        return bool(
            self.coefficients.shape == self.means.shape == groups.shape
            and self.bounds.shape[1:] == (2,)
            and (self.reaches is None or self.reaches.shape == (len(self.bounds), _REACH_ENTRIES))
            and groups[0] == NO_GROUP
            and (groups[1:] >= groups[:-1].clip(0)).all()
            and groups[-1] < len(self.bounds)
            and 0 <= powers.min() <= powers.max() <= max(self.degree, 1) <= HIGHEST_DEGREE
            and np.isfinite(self.coefficients).all()
        )

    def __call__(self, X: Array, extrapolation: str = "bounded", threads: int = 0) -> Array:
        """The values at a finite (rows, inputs) array. "error" is the caller's to check."""
        return self.completed(self.terms_at(X, extrapolation, threads), X, None, threads)

    def terms_at(self, X: Array, extrapolation: str, threads: int) -> Array:
        """Without the lookups."""
        own = X if X.shape[1] == len(self.bounds) else X[:, : len(self.bounds)]
        return _splinefast.evaluate_spline(own, *self._arguments(extrapolation), threads)

    def around_gaps(self, X: Array, extrapolation: str, threads: int) -> Array:
        """The values where an input may be NaN, and then has its average effect."""
        filled, is_gap = self.filled(X, threads)
        return self.completed(self.terms_at(filled, extrapolation, threads), X, is_gap, threads)

    def completed(self, values: Array, X: Array, is_gap: BoolArray | None, threads: int) -> Array:
        """Changes the terms' values at the `filled` rows into the spline's at X."""
        if is_gap is not None:
            for index in (is_gap.any(axis=0) & self.active()).nonzero()[0].tolist():
                values[is_gap[:, index]] -= self.part(index)(self.bounds[index, :1, None])
        if self.lookups:
            values += look_up(X, self.lookups, threads)
        return values

    def effects(self, X: Array, extrapolation: str) -> Iterator[tuple[int, Array]]:
        """Each input that has terms, and their values less their mean, in these rows."""
        (filled, is_gap), groups = self.filled(X), self.basis.groups
        bounds, reaches = self.limits(extrapolation)
        starts = np.flatnonzero(np.diff(groups, prepend=NO_GROUP)).tolist()
        for own in map(slice, starts, [*starts[1:], len(groups)]):
            index = groups.item(own.start)
            # An input's reach may depend on its guide, so the two are evaluated together.
            guide = int(reaches[index, _GUIDE])
            both, pair = [index, max(guide, 0)], reaches[[index, index]]
            pair[:, _GUIDE] = 1 if guide >= 0 else -1, -1
            terms, coefficients = self.basis[own].replaced(predictor=0), self.coefficients[own]
            values = _splinefast.evaluate_spline(
                filled[:, both], terms.records, coefficients, bounds[both], pair, 1
            )
            values -= coefficients @ self.means[own]
            yield index, values if is_gap is None else values * ~is_gap[:, index]

    def filled(self, X: Array, threads: int = 0) -> tuple[Array, BoolArray | None]:
        """The inputs that have bounds, with the lower for each NaN, and where any of those were."""
        own = X[:, : len(self.bounds)]
        if _splinefast.all_finite(own, threads):
            return own, None
        is_gap = np.isnan(own)
        return np.where(is_gap, self.bounds[:, 0], own), is_gap

    def forms(
        self, X: Array, extrapolation: str, factor: Array, scales: Array | None, threads: int
    ) -> Array:
        """Rows of |f @ factor|², |f * scales|² and the values, where f holds the terms."""
        return _splinefast.evaluate_forms(
            X, *self._arguments(extrapolation), factor, scales, threads
        )

    def _arguments(self, extrapolation: str) -> tuple[Any, Array, Array, Array]:
        return self.basis.records, self.coefficients, *self.limits(extrapolation)

    def limits(self, extrapolation: str) -> tuple[Array, Array]:
        """The ranges inside which the terms hold, and the reaches beyond those."""
        if extrapolation == "bounded" and self.reaches is not None:
            return self.bounds, self.reaches
        return self._plain_limits[extrapolation]

    @cached_property
    def _plain_limits(self) -> dict[str, tuple[Array, Array]]:
        none, half = tables = np.zeros((2, len(self.bounds), _REACH_ENTRIES))
        tables[..., _GUIDE], half[:, :_GUIDE] = -1, (self.bounds[:, 1:] - self.bounds[:, :1]) / 2
        held, free = (self.bounds, none), (none[:, :2] + _EVERYWHERE, none)
        return {"bounded": (self.bounds, half), "continue": free, "constant": held, "error": held}

    def active(self) -> BoolArray:
        """For each input, whether it has a term of the basis."""
        return self.basis.sizes(len(self.bounds)) > 0

    def knots(self) -> list[Array]:
        """The sorted knots of each input."""
        return self.basis.knots(len(self.bounds))

    def textbook_columns(self) -> list[tuple[int, int, float | None]]:
        """(input, power, knot) for each column of `truncated_basis` but the intercept.

        At degree 0, a linear predictor has a column too.
        """
        linear = () if self.degree else set(self.basis.groups[self.basis.powers > 0].tolist())
        columns: list[tuple[int, int, float | None]] = []
        for index, knots in enumerate(self.knots()):
            for power in range(1, (self.degree or int(index in linear)) + 1):
                columns.append((index, power, None))
            for knot in knots.tolist():
                columns.append((index, self.degree, knot))
        return columns

    def textbook_map(self) -> Any:
        """The dense or sparse matrix from the coefficients to an intercept and the textbook's."""
        places, terms, values, height = self._textbook_entries(0.0)
        if height > _MOST_DENSE:
            from scipy import sparse

            return sparse.csr_array((values, (places, terms)), shape=(height, len(self.basis)))
        matrix = np.zeros((height, len(self.basis)))
        matrix[places, terms] = values
        return matrix

    def textbook_coefficients(self, centre: float = 0.0) -> Array:
        """`textbook_map() @ coefficients`, for powers of x − centre."""
        places, terms, values, height = self._textbook_entries(centre)
        sums: Any = np.bincount(places, values * self.coefficients[terms], height)
        return sums

    def _textbook_entries(self, centre: float) -> tuple[IntArray, IntArray, Array, int]:
        return _splinefast.textbook_map(self.basis.records, len(self.bounds), self.degree, centre)

    def effect(self, index: int, x: Array, extrapolation: str) -> Array:
        """One input's terms, or its table of levels, at some values."""
        if (table := self.table_of(index)) is not None:
            return self.lookups[table].values[x.astype(np.intp)]
        return self.part(index)(x[:, None], extrapolation)

    def table_of(self, index: int) -> int | None:
        """Which lookup is that of this input alone."""
        return next((at for at, own in enumerate(self.lookups) if own.inputs == (index,)), None)

    def part(self, index: int) -> Spline:
        """One input's terms, as a spline in it alone that averages 0 over the training rows."""
        if index not in self._parts:
            own = self.basis.groups == index
            own[0] = True
            coefficients, means = self.coefficients[own], self.means[own]
            coefficients[0] = -coefficients[1:] @ means[1:]
            basis, bounds = self.basis[own].replaced(predictor=0), self.bounds[index : index + 1]
            if (reaches := self.reaches) is not None:
                reaches = reaches[[index]]
                reaches[:, _GUIDE] = -1
            self._parts[index] = Spline(basis, coefficients, bounds, self.degree, means, reaches)
        return self._parts[index]

    @cached_property
    def _parts(self) -> dict[int, Spline]:
        return {}

    def narrowed(self, count: int) -> Spline:
        """The same function of the first inputs, which must have all the terms."""
        reaches = None if self.reaches is None else self.reaches[:count]
        return replace(self, bounds=self.bounds[:count], reaches=reaches)

    def widened(self, inputs: IntArray, bounds: Array) -> Spline:
        """The same function, where its inputs are these among more that have these ranges."""
        basis = self.basis.replaced(predictor=inputs[self.basis.groups])
        return Spline(basis, self.coefficients, bounds, self.degree, self.means)

    @cached_property
    def compact(self) -> tuple[IntArray, Spline]:
        """The inputs that have terms, or else the first, and the spline in those alone."""
        inputs = np.unique(self.basis.groups[1:] if len(self.basis) > 1 else 0)
        basis = self.basis.replaced(predictor=inputs.searchsorted(self.basis.groups))
        return inputs, Spline(
            basis, self.coefficients, self.bounds[inputs], self.degree, self.means
        )

    def ppoly(self, extrapolation: str = "bounded") -> Any:
        """A spline in one input as a `scipy.interpolate.PPoly`, with its extrapolation."""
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
        below, above = self.limits(extrapolation)[1][0, :_GUIDE]
        start, end = lower - below, upper + above
        outer = np.array([start - width, start, lower, upper, end, end + width])
        values, gaps = self(outer[:, None], extrapolation), np.diff(outer)
        pieces = self._pieces(starts)
        lines = np.zeros((len(pieces), 5))
        lines[-1], lines[-2] = values[:-1], np.diff(values) / np.where(gaps > 0, gaps, 1)
        pieces = np.hstack([lines[:, :2], pieces, lines[:, 3:]])
        return PPoly(pieces, [*outer[:2], *starts, *outer[3:]])

    def _pieces(self, starts: Array) -> Array:
        """Taylor coefficients just right of each start, highest power first."""
        pieces = np.zeros((max(self.degree, 1) + 1, len(starts)))
        pieces[-1] = self.coefficients[0]
        for (_, (factor,)), value in zip(
            self.basis.terms()[1:], self.coefficients[1:], strict=True
        ):
            on = value * factor.is_on(starts)
            for order, taylor in enumerate(factor.taylor(starts)):
                pieces[-1 - order] += taylor * on
        return pieces


class Bundle:
    """Splines in the same inputs. One pass evaluates them all, where none of them extrapolates."""

    def __init__(self, splines: list[Spline]) -> None:
        self._splines = splines
        basis, coefficients = Basis.shared([(own.basis, own.coefficients) for own in splines])
        self._terms = replace(splines[0], basis=basis, coefficients=coefficients)
        self._ranges: dict[str, tuple[Array, Array]] = {}

    def _shared_range(self, extrapolation: str) -> tuple[Array, Array]:
        """For each input, the ends between which every spline is the sum of its terms."""
        if extrapolation not in self._ranges:
            lowers, uppers = np.transpose([_unheld(own, extrapolation) for own in self._splines])
            self._ranges[extrapolation] = lowers.max(axis=1), uppers.min(axis=1)
        return self._ranges[extrapolation]

    def __call__(self, X: Array, extrapolation: str, threads: int) -> Array:
        """(splines, rows): each one's `around_gaps`."""
        filled, is_apart = self._terms.filled(X, threads)
        no_factor = np.empty((len(self._terms.basis), 0))
        each = self._terms.forms(filled, "continue", no_factor, None, threads)[2:]
        if extrapolation != "continue":
            own, (lower, upper) = X[:, : filled.shape[1]], self._shared_range(extrapolation)
            is_apart = ~((own >= lower) & (own <= upper))
        rows = np.empty(0, np.intp) if is_apart is None else np.flatnonzero(is_apart.any(axis=1))
        apart = X[rows]
        for spline, values in zip(self._splines, each, strict=True):
            spline.completed(values, X, None, threads)
            if len(rows):
                values[rows] = spline.around_gaps(apart, extrapolation, threads)
        return each


def _unheld(spline: Spline, extrapolation: str) -> Array:
    """(inputs, 2): ends within which the rule changes nothing."""
    (bounds, reaches), knots = spline.limits(extrapolation), spline.basis[spline.basis.is_knot]
    lower, upper = bounds[knots.groups].T
    if spline.degree <= 1 and ((lower < knots.origins) & (knots.origins < upper)).all():
        bounds = bounds + reaches[:, :_GUIDE] * [-1, 1]  # as the end slopes are its own there
    return np.where(spline.active()[:, None], bounds, _EVERYWHERE)


def with_reaches(splines: list[Spline], design: Array, basis: Basis) -> list[Spline]:
    """`design` has the inner products of `basis`, whose inputs may guide the splines' own."""
    parts = [(own.basis.records, own.coefficients) for own in splines]
    tables = _splinefast.reaches_of(design, basis.records, splines[0].bounds, parts, 1)
    return [
        Spline(own.basis, own.coefficients, own.bounds, own.degree, own.means, reaches, own.lookups)
        for own, reaches in zip(splines, tables, strict=True)
    ]


def unguided(spline: Spline, inputs: BoolArray) -> Spline:
    """In which no other input's reach depends on these."""
    assert spline.reaches is not None
    reaches = spline.reaches.copy()
    reaches[np.isin(reaches[:, _GUIDE], inputs.nonzero()[0]), _GUIDE] = -1
    return replace(spline, reaches=reaches)
