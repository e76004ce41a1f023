"""Cross-products that add across chunks and machines."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from splinefast import _splinefast
from splinefast._inputs import Array, Data, Terms, column_names
from splinefast.kernels.axes import Axes, Coordinates
from splinefast.kernels.options import HIGHEST_DEGREE, Predictors, as_degree, unpadded
from splinefast.kernels.profile import Profile
from splinefast.kernels.reduced import Reduced
from splinefast.kernels.sample import Sample
from splinefast.kernels.table import Rows, is_blank
from splinefast.kernels.taming import Compression

# Their cross-products then take 2 GB.
_MOST_COLUMNS = 16_000
# Past this, far values can make a poor candidate look perfect. See `taming`.
_MOST_EXCESS = 1e7
_LACKING = "the options ask for a knot or a power that is not in the moments' grid"


@dataclass(frozen=True)
class Moments:
    """All that a knot search needs from some rows, in a size that does not depend on them.

    Make one for each chunk with `Moments.of`, add them with `+` or `sum`, and pass the total to an
    estimator's `fit_moments`.
    """

    axes: Axes
    responses: Coordinates
    products: Array  # of the intercept, the axes' columns and the responses, weighted
    tallies: Array  # (2, columns): the rows below and above each knot
    bounds: Array  # (predictors, 2)
    rows: int
    predictor_names: list[Any] | None = None
    response_names: list[Any] | None = None
    flat_response: bool = False
    # The values of the predictors that have too few to take knots at some degree.
    levels: dict[int, Array] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        X: Data,
        y: Data,
        grid: Data,
        *,
        degree: int = 1,
        linear: Any = (),
        weights: Data = None,
        n_threads: int | None = None,
    ) -> Moments:
        """The moments of some rows. The arguments are those of `search_knots`.

        `grid` lists each predictor's possible knots, and is the same for every chunk.
        """
        if is_blank(X, weights):
            names = Predictors(np.shape(X)[1] if np.ndim(X) > 1 else 1, column_names(X))
            one = cls.of(
                np.zeros((1, names.count)),
                np.zeros((1, *np.shape(y)[1:])),
                names.points(grid, "grid"),
                degree=degree,
                linear=names.mask(linear, "linear"),
            )
            return replace(
                one,
                products=0 * one.products,
                tallies=0 * one.tallies,
                rows=0,
                predictor_names=column_names(X),
                response_names=column_names(y),
            )
        table = Rows.read(X, y, weights, n_threads)
        predictors = Predictors(table.shape[1], column_names(X))
        is_linear = predictors.mask(linear, "linear")
        points = predictors.grids(grid, "grid")
        points[is_linear] = np.nan
        profile = table.profile(np.empty(0))
        # The way that each truncated power faces must not depend on the chunk.
        pairs = zip(unpadded(points), profile.median, strict=True)
        centres = np.array([own[len(own) // 2] if len(own) else median for own, median in pairs])
        # Other chunks may have more distinct values, so every power is kept.
        varied = Profile.about(centres, profile.bounds, HIGHEST_DEGREE + 1)
        axes = Axes.of(varied, points, as_degree(degree), is_linear)
        return replace(
            cls.measure(table, axes, table.responses, profile.bounds),
            predictor_names=column_names(X),
            response_names=column_names(y),
            flat_response=np.ndim(y) == 1,
            levels=_few(
                {
                    index: table.X[:, index]
                    for index in profile.is_polynomial(HIGHEST_DEGREE).nonzero()[0].tolist()
                }
            ),
        )

    @classmethod
    def measure(cls, table: Rows, axes: Axes, responses: Coordinates, bounds: Array) -> Moments:
        """The moments in given coordinates."""
        if (columns := axes.sizes.sum() + axes.powers.sum()) > _MOST_COLUMNS:
            raise ValueError(
                f"the grid gives {columns} columns, but moments may have at most {_MOST_COLUMNS}: "
                "use a smaller grid"
            )
        sample = table.sample_in(axes, responses)
        products, tallies = sample.native.moments(sample.weight_unit)
        return cls(axes, responses, products, tallies, bounds, sample.rows)

    @property
    def grid(self) -> list[Array]:
        """The possible knots of each predictor."""
        return unpadded(self.axes.points)

    def __add__(self, other: Moments) -> Moments:
        if not isinstance(other, Moments):
            return NotImplemented
        if not (
            self.axes.has_columns_of(other.axes)
            and len(self.responses.centres) == len(other.responses.centres)
            and (self.predictor_names, self.response_names)
            == (other.predictor_names, other.response_names)
        ):
            raise ValueError("moments add only if they have the same columns, grid and degree")
        if not (self.rows and other.rows):
            return self if self.rows else other
        other = other.expressed_in(self.axes, self.responses)
        lower = np.minimum(self.bounds[:, 0], other.bounds[:, 0])
        upper = np.maximum(self.bounds[:, 1], other.bounds[:, 1])
        return replace(
            self,
            products=self.products + other.products,
            tallies=self.tallies + other.tallies,
            bounds=np.column_stack([lower, upper]),
            rows=self.rows + other.rows,
            levels=_few(
                {
                    index: np.append(own, other.levels[index])
                    for index, own in self.levels.items()
                    if index in other.levels
                }
            ),
        )

    def __radd__(self, other: int) -> Moments:
        return self if other == 0 else NotImplemented

    def profile(self) -> Profile:
        """The ranges, with these moments' own centres."""
        distinct = np.where(self.bounds[:, 0] < self.bounds[:, 1], self.rows, 1.0)
        for index, values in self.levels.items():
            distinct[index] = len(values)
        return Profile.about(self.axes.coordinates.centres, self.bounds, distinct)

    def standardising(self) -> Coordinates:
        """The coordinates in which the responses have mean 0 and variance 1."""
        first = -len(self.responses.centres)
        means = self.products[0, first:] / self.products[0, 0]
        variances = np.maximum(np.diag(self.products)[first:] / self.products[0, 0] - means**2, 0)
        scales = self.responses.scales
        return Coordinates.standard(
            self.responses.centres + means / scales, np.sqrt(variances) / scales
        )

    def holds(self, terms: Terms) -> bool:
        """Whether each term is one of the columns, or a knot's column facing the other way."""
        return set(map(_identity, terms.tolist())) <= set(
            map(_identity, self.axes.terms().tolist())
        )

    def has_terms(self, terms: Terms) -> bool:
        """Whether it also has their powers about the same centres."""
        powers = terms[(terms["side"] == 0) & (terms["power"] > 0)]
        is_centred = self.axes.coordinates.centres[powers["predictor"]] == powers["origin"]
        return self.holds(terms) and bool(is_centred.all())

    def has_axes(self, axes: Axes) -> bool:
        """Whether it has all their columns, facing the same way."""
        is_centred = np.array_equal(self.axes.coordinates.centres, axes.coordinates.centres)
        return is_centred and self.holds(axes.terms())

    def expressed_in(self, axes: Axes, responses: Coordinates) -> Moments:
        """The moments of some of the columns, in other coordinates. Knots keep their facing."""
        old, new = _all_terms(self.axes, self.responses), _all_terms(axes, responses)
        if old == new:
            return self
        places = {_identity(term): place for place, term in enumerate(old)}
        if not all(_identity(term) in places for term in new):
            raise ValueError(_LACKING)
        sources = [places[_identity(term)] for term in new]
        products = self.products[np.ix_(sources, sources)]
        for side in (products, products.T):
            # Downwards, so that the lower powers are still in the old coordinates.
            for place in range(len(new) - 1, 0, -1):
                _, power, facing, origin, scale = new[place]
                *_, old_origin, old_scale = old[sources[place]]
                ratio, shift = scale / old_scale, (old_origin - origin) * scale
                side[place] *= ratio**power
                for lower in range(0 if facing or not shift else power):
                    factor = math.comb(power, lower) * ratio**lower * shift ** (power - lower)
                    side[place] += factor * side[place - power + lower if lower else 0]
        return replace(
            self,
            axes=axes,
            responses=responses,
            products=products,
            tallies=self.tallies[:, sources],
        )

    def sample(self, mixing: Array | None, threads: int) -> Sample:
        """For a search on the responses in their coordinates, or on those times `mixing`."""
        products, tallies, responses = self.products, self.tallies, self.responses
        if mixing is not None:
            first = len(products) - len(mixing)
            products = np.hstack([products[:, :first], products[:, first:] @ mixing])
            products = np.vstack([products[:first], mixing.T @ products[first:]])
            tallies = np.hstack([tallies[:, :first], np.zeros((2, mixing.shape[1]))])
            responses = responses.mixed(mixing)
        unit = products[0, 0] / self.rows
        dictionary = self.axes.dictionary(responses)
        native = _splinefast.Sample.from_moments(
            dictionary, products, 1 / unit, tallies, self.rows, threads
        )
        return Sample(native, self.axes, responses, self.rows, unit)


def _few(columns: dict[int, Array]) -> dict[int, Array]:
    """The distinct values of those that have few."""
    distinct = {index: np.unique(values) for index, values in columns.items()}
    return {
        index: values for index, values in distinct.items() if len(values) <= HIGHEST_DEGREE + 1
    }


def _identity(term: tuple[Any, ...]) -> tuple[Any, ...]:
    predictor, power, side, origin, _ = term
    return predictor, power, origin if side else None


def _all_terms(axes: Axes, responses: Coordinates) -> list[tuple[Any, ...]]:
    pairs = enumerate(zip(responses.centres, responses.scales, strict=True), len(axes.powers))
    return axes.terms().tolist() + [(axis, 1, 0, centre, scale) for axis, (centre, scale) in pairs]


class MomentTable:
    """A table of which only the moments are known."""

    def __init__(self, moments: Moments, threads: int) -> None:
        if not moments.rows:
            raise ValueError("the moments are empty: they have no row of positive weight")
        self._moments, self._threads = moments, threads
        self.responses = moments.standardising()
        self.shape = (moments.rows, len(moments.bounds), len(self.responses.centres))

    def profile(self, probabilities: Array, spread_ties: bool = False) -> Profile:
        return self._moments.profile()

    def sample(self, axes: Axes, mixing: Array | None = None) -> Sample:
        sample = self._moments.expressed_in(axes, self.responses).sample(mixing, self._threads)
        for index, _, _ in sample.native.hidden_bulks(_MOST_EXCESS)[:1]:
            label = Predictors(self.shape[1], self._moments.predictor_names).label(index)
            raise ValueError(
                f"{label} has values so far out that its moments have lost the others: remove or "
                "transform them, or use fit_chunks"
            )
        return sample

    def reduced(self, axes: Axes, terms: Terms) -> Reduced:
        if not self._moments.holds(terms):
            raise ValueError(_LACKING)
        every = replace(axes, powers=self._moments.axes.powers, points=self._moments.axes.points)
        return self.sample(every).reduced(terms)

    def mapped(self, function: Any) -> MomentTable:
        raise TypeError("this model needs the rows, and not only their moments: use fit_chunks")

    def tamed(self, compression: Compression) -> None:
        return None
