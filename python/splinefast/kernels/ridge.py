"""Ridge regression at many penalties."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from splinefast import _splinefast
from splinefast._inputs import (
    Array,
    as_floats,
    as_threads,
    as_weights,
    require_finite,
    weighted_rows,
)
from splinefast._order import require_same_order
from splinefast._precision import default_rtol, split_rtol
from splinefast.kernels.least_squares import as_matrix, as_penalties, check_shapes, explain
from splinefast.storage.state import Stored

if TYPE_CHECKING:
    from splinefast._types import ArrayLike


@dataclass(frozen=True)
class RidgePath(Stored):
    """What `ridge_path` returns. n counts the rows of positive weight.

    Attributes
    ----------
    x : (penalties, columns) or (penalties, columns, sides)
    df : (penalties,)
        The trace of the hat matrix.
    gcv : (penalties,) or (penalties, sides)
        n·RSS/(n − df)².
    loo : (penalties,) or (penalties, sides)
        The mean squared leave-one-out error: Σwe²/n, where e is a row's error when the others are
        fitted with the same penalty.
    """

    x: Array
    df: Array
    gcv: Array
    loo: Array


def ridge_path(
    a: ArrayLike,
    b: ArrayLike,
    penalties: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    n_threads: int | None = None,
) -> RidgePath:
    """For each penalty, minimise the weighted sum of squares of `b - a @ x` plus penalty·Σx².

    One decomposition serves every penalty, for any shape and rank. No intercept is added.

    Parameters
    ----------
    a : (rows, columns)
    b : (rows,) or (rows, sides)
    penalties : (penalties,), in any order
        Zero gives the minimum-norm least-squares solution.
    weights : (rows,)
        Precision weights. Rows of weight zero affect nothing.
    n_threads : int, default the cores that the process is allowed
    """
    matrix, sides = as_matrix(a), as_floats(b, "b")
    check_shapes(matrix.shape, sides.shape)
    require_same_order(a=a, b=b, weights=weights)
    values = np.atleast_1d(as_penalties(penalties, "penalties"))
    if values.ndim != 1 or not values.size:
        raise ValueError(f"penalties must be a list of numbers, but has shape {values.shape}")
    weights = as_weights(weights, matrix.shape[:1])
    if weights is not None and not weights.all():
        # The kernel will not see every row.
        require_finite(matrix, "a", a)
        require_finite(sides, "b", b)
    rows = weighted_rows(matrix, sides, weights)
    least, scales = split_rtol(default_rtol(a, matrix))
    try:
        x, df, gcv, loo = _splinefast.ridge_path(
            *rows, values, least, scales, as_threads(n_threads)
        )
    except _splinefast.NotFiniteError:
        explain(a=a, b=b)
    side = 0 if sides.ndim == 1 else slice(None)
    return RidgePath(x[..., side], df, gcv[..., side], loo[..., side])
