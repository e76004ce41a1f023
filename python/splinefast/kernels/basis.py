"""The truncated power basis."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from splinefast._frames import column_names
from splinefast._inputs import Array, as_columns, as_threads
from splinefast.data.columns import Columns, as_degree
from splinefast.terms.basis import Basis

if TYPE_CHECKING:
    from splinefast._types import ArrayLike, Knots


def truncated_basis(
    X: ArrayLike,
    knots: Knots,
    *,
    degree: int = 1,
    intercept: bool = True,
    out: Array | None = None,
    n_threads: int | None = None,
) -> Array:
    """The intercept, then for each predictor x, …, x^degree and (x − k)₊^degree for each knot.

    Parameters
    ----------
    X : (rows, predictors), or (rows,) for one predictor
    knots : a sequence for each predictor, or a mapping from columns to sequences
    degree : int, 0 to 5
        Degree 0 gives the steps 1{x ≥ k}.
    intercept : bool
    out : a writable float64 array of the result's shape, in any layout
    n_threads : int, default the cores that the process is allowed
    """
    threads = as_threads(n_threads)
    values = as_columns(X, "X", threads=threads)
    vectors = Columns(values.shape[1], column_names(X)).points(knots, "knots")
    basis = Basis.textbook(vectors, as_degree(degree))
    basis = basis if intercept else basis[1:]
    if out is None:
        return basis.values(values, threads)
    shape = (len(values), len(basis))
    if not (isinstance(out, np.ndarray) and out.dtype == np.float64 and out.shape == shape):
        raise ValueError(f"out must be a float64 array of shape {shape}")
    if not out.flags.writeable:
        raise ValueError("out is read-only")
    if out.flags.forc and out.flags.aligned and not np.may_share_memory(out, values):
        return basis.values(values, threads, out)
    out[...] = basis.values(values, threads)
    return out
