"""The coordinates that the kernels work in."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from splinefast import _splinefast
from splinefast._inputs import Array, BoolArray, IntArray
from splinefast.terms.basis import Basis, knots_of
from splinefast.terms.profile import Profile


@dataclass(frozen=True)
class Coordinates:
    """(value − centre) × scale, for each of some columns."""

    centres: Array
    scales: Array

    @classmethod
    def standard(cls, means: Array, spreads: Array) -> Coordinates:
        """Those with mean 0 and variance 1. A spread at rounding level is left there."""
        return cls(means, _splinefast.standard_scales(means, spreads))

    def mixed(self, mixing: Array) -> Coordinates:
        """For the values × scales @ mixing, left uncentred so that their rounding shows."""
        return Coordinates((self.centres * self.scales) @ mixing, np.ones(mixing.shape[1]))


def mean_and_spread(Y: Array, weights: Array | None) -> tuple[Array, Array]:
    """Each column's weighted mean, and root mean square about it. Exact for a constant."""
    return _splinefast.spreads(Y, None if weights is None else weights / weights.max())


@dataclass(frozen=True)
class Axes:
    """The columns that each predictor offers: some powers, and a truncated power at each point."""

    coordinates: Coordinates
    powers: IntArray
    points: Array  # (predictors, places), increasing along each row but for NaNs
    degree: int
    rtol: Array | None = None  # see `coarse_rtol`
    unshrunk: BoolArray | None = None  # the predictors whose terms are never penalised

    @classmethod
    def of(
        cls, profile: Profile, points: Array, degree: int, linear: BoolArray | None = None
    ) -> Axes:
        """Centre and scale the predictors, and leave out powers that could only repeat others."""
        centres, scales, powers = _splinefast.place_axes(profile.table, points, degree, linear)
        if profile.is_centre_fixed:
            centres = profile.median.copy()
        return cls(Coordinates(centres, scales), powers, points, degree, profile.rtol)

    @property
    def sizes(self) -> IntArray:
        """The number of points for each predictor."""
        return self.points.shape[1] - np.isnan(self.points).sum(axis=1)

    def with_knots(self, basis: Basis) -> Axes:
        """With the knots of these terms among the points."""
        points = np.sort(np.hstack([self.points, knots_of([basis], len(self.powers))[0]]))
        points[:, 1:][points[:, 1:] == points[:, :-1]] = np.nan
        return replace(self, points=points)

    def has_columns_of(self, other: Axes) -> bool:
        """Whether the two differ only in their coordinates."""
        return (
            self.degree == other.degree
            and np.array_equal(self.powers, other.powers)
            and np.array_equal(self.points, other.points, equal_nan=True)
        )

    def dictionary(self, responses: Coordinates) -> _splinefast.Dictionary:
        """The extension's form, in which the responses are the last axes."""
        own = self.coordinates.centres, self.coordinates.scales, self.powers, self.points
        return _splinefast.Dictionary(
            *own, self.degree, responses.centres, responses.scales, self.rtol
        )

    def basis(self) -> Basis:
        """The intercept and every column."""
        return Basis(self.dictionary(Coordinates(np.zeros(1), np.ones(1))).terms())

    def first(self, count: int) -> Axes:
        """Those of the first predictors."""
        own = Coordinates(self.coordinates.centres[:count], self.coordinates.scales[:count])
        return Axes(own, self.powers[:count], self.points[:count], self.degree)

    @cached_property
    def lines(self) -> Basis:
        """The intercept and every first power that may be shrunk."""
        powers = self.powers if self.unshrunk is None else self.powers * ~self.unshrunk
        inputs, own = np.flatnonzero(powers), self.coordinates
        lines = Basis.lines(inputs, own.centres[inputs])
        return lines.replaced(scale=np.append(1, own.scales[inputs]))

    def holds(self, basis: Basis) -> bool:
        """Whether each term is one of the columns, or a knot's column facing the other way."""
        return set(basis.columns()) <= set(self.basis().columns())

    def has_terms(self, basis: Basis) -> bool:
        """Whether it also has their powers about the same centres."""
        powers = basis[~basis.is_knot & (basis.powers > 0)]
        is_centred = self.coordinates.centres[powers.groups] == powers.origins
        return self.holds(basis) and bool(is_centred.all())

    def includes(self, other: Axes) -> bool:
        """Whether it has all the other's columns, facing the same way."""
        is_centred = np.array_equal(self.coordinates.centres, other.coordinates.centres)
        return is_centred and self.holds(other.basis())

    def with_responses(self, responses: Coordinates) -> Basis:
        """The basis, and then each response as a line in an input of its own."""
        inputs = len(self.powers) + np.arange(len(responses.centres))
        lines = Basis.lines(inputs, responses.centres)[1:]
        return self.basis() + lines.replaced(scale=responses.scales)


def converted(products: Array, old: Basis, new: Basis) -> tuple[Array, list[int]] | None:
    """Cross-products of some of the old terms in other coordinates, and where those terms were.

    None if a term is lacking. Knots keep their facing, and each input's powers are in order.
    """
    places = {column: place for place, column in enumerate(old.columns())}
    if not places.keys() >= set(columns := new.columns()):
        return None
    sources = [places[column] for column in columns]
    before, after = old.records[sources].tolist(), new.records.tolist()
    products = products[np.ix_(sources, sources)]
    for side in (products, products.T):
        # Downwards, so that the lower powers are still in the old coordinates.
        for place in range(len(new) - 1, 0, -1):
            _, power, facing, origin, scale = after[place]
            *_, old_origin, old_scale = before[place]
            ratio, shift = scale / old_scale, (old_origin - origin) * scale
            side[place] *= ratio**power
            for lower in range(0 if facing or not shift else power):
                factor = math.comb(power, lower) * ratio**lower * shift ** (power - lower)
                side[place] += factor * side[place - power + lower if lower else 0]
    return products, sources
