"""The terms on which a predictor is tested. They are bounded, and do not depend on the response."""

from __future__ import annotations

import numpy as np

from splinefast._inputs import Array

# A category's levels are tested in at most this many sets.
MOST_SETS = 24
_ROUNDING = 1e-24  # as a share of a squared length


def curves(columns: Array, count: int) -> Array:
    """(columns, count, rows): Legendre polynomials in the ranks of (columns, rows) values."""
    ranks = np.empty_like(columns, order="C")
    for target, own in zip(ranks, columns, strict=True):
        order = np.argsort(own)
        ordered = own[order]
        # Twice the mean rank of each run of ties.
        edges = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1], [True]]))
        target[order] = (edges[:-1] + edges[1:]).repeat(np.diff(edges))
    x, values = ranks / columns.shape[1] - 1, np.empty((len(ranks), count, columns.shape[1]))
    values[:, 0], before = x, np.ones(1)
    for degree in range(1, count):
        last = values[:, degree - 1]
        values[:, degree] = ((2 * degree + 1) * x * last - degree * before) / (degree + 1)
        before = last
    return values


def indicators(codes: Array, size: int) -> Array:
    """(sets, rows), for all of a category's sets of levels but the first."""
    sets = min(size, MOST_SETS)
    return 1.0 * (codes.astype(np.intp) % sets == np.arange(1, sets)[:, None])


def unit(values: Array, ones: Array) -> Array:
    """Without their part along `ones`, and of length 1, or 0 if only rounding was left."""
    centred = values - (np.einsum("...i,i", values, ones) / (ones @ ones))[..., None] * ones
    squares = np.vecdot(centred, centred)
    is_left = squares > _ROUNDING * np.vecdot(values, values)
    centred /= np.sqrt(np.where(is_left, squares, np.inf))[..., None]
    return centred
