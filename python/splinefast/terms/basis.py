"""The terms of a model."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from splinefast import _splinefast
from splinefast._inputs import Array, BoolArray, IntArray, Records

# The group of the intercept.
NO_GROUP = -1


class Factor(NamedTuple):
    """A function of one input x, through u = (x − origin) × scale.

    Side 0 is u^power. Side 1 is that where x ≥ origin, and side −1 is (−u)^power where x < origin.
    Both are 0 elsewhere.
    """

    input: int
    power: int
    side: int
    origin: float
    scale: float

    def taylor(self, x: Any) -> Iterator[Any]:
        """The coefficients of the untruncated power in powers of the distance from x, from 0 up."""
        step = -self.scale if self.side < 0 else self.scale
        for order in range(self.power + 1):
            rest = ((x - self.origin) * step) ** (self.power - order)
            yield math.comb(self.power, order) * step**order * rest

    def is_on(self, x: Any) -> Any:
        """Whether the power is in force just right of x."""
        return (x >= self.origin) == (self.side > 0) if self.side else True

    def end_slope(self, x: float, inward: int) -> float:
        """At an end of the range, from inside it. `inward` is 1 at the lower end, and else −1."""
        if not self.power or not self.is_on(math.nextafter(x, inward * math.inf)):
            return 0.0
        return list(self.taylor(x))[1]


class Term(NamedTuple):
    """A product of factors, which for the intercept is empty. A group is tested as a whole."""

    group: int
    factors: tuple[Factor, ...]


_ONE = Factor(0, 0, 0, 0.0, 1.0)


@dataclass(frozen=True, eq=False)
class Basis:
    """Terms in the kernels' form: one factor each, in the group of its input."""

    records: Records

    @classmethod
    def of(cls, terms: Sequence[Term]) -> Basis:
        factors = []
        for group, (factor, *others) in ((group, own or [_ONE]) for group, own in terms):
            if others or group != (NO_GROUP if factor is _ONE else factor.input):
                raise ValueError("a term must have one factor, and be in the group of its input")
            factors.append(tuple(factor))
        return cls(np.array(factors, _splinefast.term_dtype))

    @classmethod
    def textbook(cls, knots: list[Array], degree: int) -> Basis:
        """The intercept, then each input's raw powers and a truncated power at each knot."""
        return cls(_splinefast.textbook_terms(knots, degree))

    @classmethod
    def lines(cls, inputs: IntArray, origins: Array) -> Basis:
        """The intercept, and x − origin for some inputs."""
        records = np.zeros(1 + len(inputs), _splinefast.term_dtype)
        records["scale"], records["power"][1:] = 1, 1
        records["predictor"][1:], records["origin"][1:] = inputs, origins
        return cls(records)

    @classmethod
    def union(cls, bases: Sequence[Basis]) -> tuple[Basis, list[IntArray]]:
        """The distinct terms, in order of group, and where each basis's are among them."""
        if all(basis is bases[0] for basis in bases):
            return bases[0], [np.arange(len(bases[0]))] * len(bases)
        records, places = _splinefast.union_of([basis.records for basis in bases])
        return cls(records), places

    @classmethod
    def shared(cls, functions: Sequence[tuple[Basis, Array]]) -> tuple[Basis, Array]:
        """One basis for some combinations of terms, and their (functions, terms) coefficients.

        Each input's powers are expanded about the centre of its steepest one, so that the
        functions share them and little cancels.
        """
        bases, values = zip(*functions, strict=True)
        every = cls(np.concatenate([own.records for own in bases], dtype=_splinefast.term_dtype))
        owners, factors = np.arange(len(bases)).repeat(list(map(len, bases))), np.hstack(values)
        inputs, powers, scales = every.groups, every.powers, every.records["scale"]
        steepness = np.where(every.is_knot, -1, np.abs(factors) ** (1 / powers.clip(1)) * scales)
        order = np.lexsort([-steepness, inputs])
        leaders = order[inputs[order].searchsorted(inputs)]
        centres, units = every.origins[leaders], scales[leaders]
        shifts, ratios = (centres - every.origins) * scales, scales / units

        parts = [(every.replaced(scale=units), every.is_knot, ratios**powers)]
        for lower in range(powers.max() + 1):
            terms = every.replaced(power=lower, origin=centres, scale=units)
            binomials = np.array([math.comb(own, lower) for own in range(powers.max() + 1)])
            weights = binomials[powers] * shifts ** (powers - lower).clip(0) * ratios**lower
            is_used = ~every.is_knot & (powers >= lower)
            parts.append((terms if lower else every[np.zeros_like(inputs)], is_used, weights))
        basis, places = cls.union([terms[is_used] for terms, is_used, _ in parts])
        coefficients = np.zeros((len(bases), len(basis)))
        for own, (_, is_used, weights) in zip(places, parts, strict=True):
            np.add.at(coefficients, (owners[is_used], own), (factors * weights)[is_used])
        return basis, coefficients

    def is_same(self, other: Basis) -> bool:
        return self is other or self.records.tolist() == other.records.tolist()

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, chosen: Any) -> Basis:
        return Basis(self.records[chosen])

    def __add__(self, other: Basis) -> Basis:
        return Basis(np.concatenate([self.records, other.records]))

    def terms(self) -> list[Term]:
        return [
            Term(factor.input, (factor,)) if factor.power or factor.side else Term(NO_GROUP, ())
            for factor in map(Factor._make, self.records.tolist())
        ]

    @property
    def groups(self) -> IntArray:
        records = self.records
        return np.where(records["power"] | records["side"], records["predictor"], NO_GROUP)

    @property
    def powers(self) -> IntArray:
        return self.records["power"]

    @property
    def is_knot(self) -> BoolArray:
        return self.records["side"] != 0

    @property
    def sides(self) -> IntArray:
        return self.records["side"]

    @property
    def origins(self) -> Array:
        """A knot's place, or the centre of a power."""
        return self.records["origin"]

    def sizes(self, count: int) -> IntArray:
        """The number of terms in each of `count` groups. The intercept must be first."""
        return np.bincount(self.records["predictor"][1:], minlength=count)

    def columns(self) -> list[tuple[int, int, float | None]]:
        """The input, the power and any knot of each term."""
        return [
            (index, power, origin if side else None)
            for index, power, side, origin, _ in self.records.tolist()
        ]

    def knots(self, count: int) -> list[Array]:
        """The sorted knots of each of `count` inputs."""
        return _splinefast.unpadded(knots_of([self], count)[0])

    def replaced(self, **fields: Any) -> Basis:
        """With other values for some of the records' fields. The intercept stays as it is."""
        records, is_intercept = self.records.copy(), self.groups == NO_GROUP
        for name, values in fields.items():
            records[name] = values
        records[is_intercept] = self.records[is_intercept]
        return Basis(records)

    def values(self, X: Array, threads: int = 0, out: Array | None = None) -> Array:
        """(rows, terms) on a checked matrix. `out` is contiguous, and apart from X."""
        out = np.empty((len(X), len(self))) if out is None else out
        if out.size:
            _splinefast.fill_basis(X, self.records, out, threads)
        return out

    def spreads(self, X: Array, threads: int) -> Array:
        """(2, terms): their means on these rows, and their root mean squares about those."""
        by_column = self.values(X, threads, np.empty((len(self), len(X))).T)
        return np.array(_splinefast.spreads(by_column, None))

    def sum_of_lines(self, X: Array, slopes: Array, threads: int) -> Array:
        """`values(X) @ slopes.T`, where the terms are lines in different inputs."""
        inputs, centres = self.records["predictor"], np.zeros(X.shape[1])
        matrix = np.zeros((X.shape[1], len(slopes)))
        centres[inputs], matrix[inputs] = self.origins, (slopes * self.records["scale"]).T
        return _splinefast.project_centred(X, centres, matrix, threads)

    def __state__(self) -> list[Term]:
        return self.terms()

    @classmethod
    def __from_state__(cls, terms: list[Term]) -> Basis:
        return cls.of(terms)


def knots_of(bases: Sequence[Basis], count: int) -> Array:
    """(bases, inputs, knots), padded with NaN."""
    return _splinefast.knots_of([basis.records for basis in bases], count)
