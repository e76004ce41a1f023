"""Grids of possible knots."""

from __future__ import annotations

from typing import TYPE_CHECKING

from splinefast._inputs import (
    Array,
    as_choice,
    as_columns,
    as_integer,
    as_threads,
    as_weights,
    used_rows,
)
from splinefast._order import require_same_order
from splinefast.data.columns import as_degree
from splinefast.terms.grids import LARGEST_GRID, SPACINGS, even_shares, grid_points, unpadded
from splinefast.terms.profile import profile_of

if TYPE_CHECKING:
    from splinefast._types import ArrayLike


def knot_grid(
    X: ArrayLike,
    size: int,
    *,
    spacing: str = "quantile",
    degree: int = 1,
    weights: ArrayLike | None = None,
    n_threads: int | None = None,
) -> list[Array]:
    """One sorted array of up to `size` points for each predictor.

    Parameters
    ----------
    X : (rows, predictors), or (rows,) for one predictor
    size : int
    spacing : "quantile" or "uniform"
        Point j of 1..size is the quantile, or the share of the range, j / (size + 1). Ties and
        end points are dropped, except that at degree 0 the maximum is a valid knot.
    degree : int, 0 to 5
    weights : (rows,)
        Only the rows of positive weight count, and they count equally.
    n_threads : int, default the cores that the process is allowed
    """
    threads = as_threads(n_threads)
    values = as_columns(X, "X", threads=threads)
    size = as_integer(size, "size", 0, LARGEST_GRID)
    as_choice(spacing, "spacing", SPACINGS)
    degree = as_degree(degree)
    if weights is not None:
        require_same_order(X=X, weights=weights)
        values = values[used_rows(as_weights(weights, (len(values),)))]
    shares = even_shares(size)
    return unpadded(grid_points(profile_of(values, shares, threads), spacing, shares, degree))
