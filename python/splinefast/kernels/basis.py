"""The truncated power basis."""

from __future__ import annotations

import numpy as np

from splinefast import _splinefast
from splinefast._inputs import Array, Data, Terms, as_columns, as_threads, column_names
from splinefast.kernels.options import Predictors, as_degree


def truncated_basis(
    X: Data,
    knots: Data,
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
    """
    threads = as_threads(n_threads)
    values = as_columns(X, "X", threads=threads)
    vectors = Predictors(values.shape[1], column_names(X)).points(knots, "knots")
    terms = _splinefast.textbook_terms(vectors, as_degree(degree))[0 if intercept else 1 :]
    return filled_basis(values, terms, out, threads)


def filled_basis(X: Array, terms: Terms, out: Array | None, threads: int) -> Array:
    """The terms' values on a checked matrix."""
    shape = (len(X), len(terms))
    if out is None:
        out = np.empty(shape)
    elif not (isinstance(out, np.ndarray) and out.dtype == np.float64 and out.shape == shape):
        raise ValueError(f"out must be a float64 array of shape {shape}")
    elif not out.flags.writeable:
        raise ValueError("out is read-only")
    elif np.may_share_memory(out, X) or not (out.flags.forc and out.flags.aligned):
        out[...] = filled_basis(X, terms, None, threads)
        return out
    if out.size:
        _splinefast.fill_basis(X, terms, out, threads)
    return out
