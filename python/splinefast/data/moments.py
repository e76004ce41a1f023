"""Cross-products that add across chunks and machines."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from splinefast import _splinefast
from splinefast._frames import column_names
from splinefast._inputs import Array
from splinefast._precision import coarser
from splinefast.data.columns import Columns, as_degree
from splinefast.data.root import Root
from splinefast.data.sample import Sample
from splinefast.data.source import Rows, is_blank
from splinefast.storage.state import StoredRecord
from splinefast.terms.axes import Axes, Coordinates, converted
from splinefast.terms.basis import Basis
from splinefast.terms.grids import unpadded
from splinefast.terms.profile import Profile
from splinefast.terms.spline import HIGHEST_DEGREE
from splinefast.terms.taming import Compression

if TYPE_CHECKING:
    from splinefast._types import ArrayLike, ColumnList, Knots

# Their cross-products then take 2 GB.
_MOST_COLUMNS = 16_000
# Past this, far values can make a poor candidate look perfect. See `taming`.
_MOST_EXCESS = 1e7
# Moving a sum of squares to another centre leaves errors far under this share of the largest.
_MOST_ROUNDING = 1e-6
_NEEDS_ROWS = "this model needs the rows, and not only their moments: use fit_chunks"
_LACKING = "the options ask for a knot or a power that is not in the moments' grid"


@dataclass(frozen=True)
class Moments(StoredRecord):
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
        X: ArrayLike,
        y: ArrayLike,
        grid: Knots,
        *,
        degree: int = 1,
        linear: ColumnList = (),
        weights: ArrayLike | None = None,
        n_threads: int | None = None,
    ) -> Moments:
        """The moments of some rows.

        Parameters
        ----------
        X : (rows, predictors), of finite numbers
        y : (rows,) or (rows, responses)
        grid : the possible knots of each predictor, which must be the same for every chunk
        degree : int, 0 to 5
        linear : the predictors that have a line and no knots
        weights : (rows,), precision weights
        n_threads : int, default the cores that the process is allowed
        """
        if is_blank(X, weights):
            names = Columns(np.shape(X)[1] if np.ndim(X) > 1 else 1, column_names(X))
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
        source = Rows.read(X, y, weights, n_threads)
        predictors = Columns(source.shape[1], column_names(X))
        is_linear = predictors.mask(linear, "linear")
        points = predictors.grids(grid, "grid")
        points[is_linear] = np.nan
        profile = source.profile(np.empty(0))
        # The way that each truncated power faces must not depend on the chunk.
        pairs = zip(unpadded(points), profile.median, strict=True)
        centres = np.array([own[len(own) // 2] if len(own) else median for own, median in pairs])
        # Other chunks may have more distinct values, so every power is kept.
        varied = Profile.about(centres, profile.bounds, HIGHEST_DEGREE + 1).with_rtol(source.rtol)
        axes = Axes.of(varied, points, as_degree(degree), is_linear)
        return replace(
            cls.measure(source, axes, source.responses, profile.bounds),
            predictor_names=column_names(X),
            response_names=column_names(y),
            flat_response=np.ndim(y) == 1,
            levels=_few(
                {
                    index: source.X[:, index]
                    for index in profile.is_polynomial(HIGHEST_DEGREE).nonzero()[0].tolist()
                }
            ),
        )

    @classmethod
    def measure(cls, source: Rows, axes: Axes, responses: Coordinates, bounds: Array) -> Moments:
        """The moments in given coordinates."""
        if (columns := axes.sizes.sum() + axes.powers.sum()) > _MOST_COLUMNS:
            raise ValueError(
                f"the grid gives {columns} columns, but moments may have at most {_MOST_COLUMNS}: "
                "use a smaller grid"
            )
        sample = source.sample_in(axes, responses)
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
        axes = replace(self.axes, rtol=coarser(self.axes.rtol, other.axes.rtol))
        other = other.expressed_in(axes, self.responses)
        lower = np.minimum(self.bounds[:, 0], other.bounds[:, 0])
        upper = np.maximum(self.bounds[:, 1], other.bounds[:, 1])
        return replace(
            self,
            axes=axes,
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
        return Profile.about(self.axes.coordinates.centres, self.bounds, distinct).with_rtol(
            self.axes.rtol
        )

    def standardising(self) -> Coordinates:
        """The coordinates in which the responses have mean 0 and variance 1."""
        first = -len(self.responses.centres)
        means = self.products[0, first:] / self.products[0, 0]
        variances = np.maximum(np.diag(self.products)[first:] / self.products[0, 0] - means**2, 0)
        scales = self.responses.scales
        return Coordinates.standard(
            self.responses.centres + means / scales, np.sqrt(variances) / scales
        )

    def expressed_in(self, axes: Axes, responses: Coordinates) -> Moments:
        """The moments of some of the columns, in other coordinates. Knots keep their facing."""
        old, new = self.axes.with_responses(self.responses), axes.with_responses(responses)
        if np.array_equal(old.records, new.records):
            return self
        if (result := converted(self.products, old, new)) is None:
            raise ValueError(_LACKING)
        products, sources = result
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


class MomentSource:
    """A table of which only the moments are known."""

    in_memory = None

    def __init__(self, moments: Moments, threads: int) -> None:
        if not moments.rows:
            raise ValueError("the moments are empty: they have no row of positive weight")
        squares = moments.products.diagonal()
        if squares.min() < -_MOST_ROUNDING * squares.max():
            raise ValueError("the moments are damaged: a sum of squares is negative")
        self._moments, self.threads = moments, threads
        self.responses = moments.standardising()
        self.shape = (moments.rows, len(moments.bounds), len(self.responses.centres))

    @property
    def rtol(self) -> Array | None:
        return self._moments.axes.rtol

    def profile(self, probabilities: Array, **adjustments: bool) -> Profile:
        return self._moments.profile()

    def sample(self, axes: Axes, mixing: Array | None = None) -> Sample:
        sample = self._moments.expressed_in(axes, self.responses).sample(mixing, self.threads)
        for index, _, _ in sample.native.hidden_bulks(_MOST_EXCESS)[:1]:
            label = Columns(self.shape[1], self._moments.predictor_names).label(index)
            raise ValueError(
                f"{label} has values so far out that its moments have lost the others: remove or "
                "transform them, or use fit_chunks"
            )
        return sample

    def root(self, axes: Axes, basis: Basis) -> Root:
        if not self._moments.axes.holds(basis):
            raise ValueError(_LACKING)
        every = replace(axes, powers=self._moments.axes.powers, points=self._moments.axes.points)
        return self.sample(every).root(basis)

    def mapped(self, function: Any) -> MomentSource:
        raise TypeError(_NEEDS_ROWS)

    def reworked(self, function: Any) -> MomentSource:
        raise TypeError(_NEEDS_ROWS)

    def total(self, describe: Any, merge: Any) -> Any:
        raise TypeError(_NEEDS_ROWS)

    def tamed(self, compression: Compression) -> None:
        return None
