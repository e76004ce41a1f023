"""GCV for given candidates."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from splinefast._inputs import Array, Data, IntArray, as_floats, as_number
from splinefast.kernels.grids import without_slivers
from splinefast.kernels.options import LARGEST_GRID, as_degree, padded
from splinefast.kernels.sample import Axes, Coordinates
from splinefast.kernels.table import Rows

# The most columns in one batch's dictionary, whose cross-products then take 130 MB.
_LARGEST_DICTIONARY = 4000


@dataclass(frozen=True)
class Scores:
    """One entry for each candidate."""

    gcv: Array
    rss: Array
    rank: IntArray


def gcv_of(rss: Array, df: Array | IntArray, rows: int) -> Array:
    """n·RSS/(n − df)², or infinity where df ≥ n."""
    room = rows - df
    return np.divide(rows * rss, room * room, out=rss + np.inf, where=room > 0)


def gcv_scores(
    X: Data,
    y: Data,
    candidates: Data,
    *,
    degree: int = 1,
    weights: Data = None,
    knot_penalty: float = 0.0,
    n_threads: int | None = None,
) -> Scores:
    """Score many sets of knots for an additive truncated spline.

    Parameters
    ----------
    X : (rows, predictors), or (rows,) for one predictor
    y : (rows,) or (rows, responses)
        With several responses, the RSS is the mean of theirs.
    candidates : (candidates, predictors, knots), padded with NaN
        With one predictor, (candidates, knots) will do. The values need not lie on a grid, but
        candidates that share values share work.
    degree : int, 0 to 5
    weights : (rows,)
        Precision weights. Rows of weight zero affect nothing.
    knot_penalty : float
        GCV is n·RSS/(n − df)², where df is the design's rank plus this for each knot.
    """
    table = Rows.read(X, y, weights, n_threads)
    rows, predictors, responses = table.shape
    knots = _read_candidates(candidates, predictors)
    degree = as_degree(degree)
    penalty = as_number(knot_penalty, "knot_penalty")
    profile = table.profile(np.empty(0))
    scale = table.responses.scales.min()
    common = Coordinates(table.responses.centres, np.full(responses, scale))

    rss, rank = np.empty(len(knots)), np.empty(len(knots), dtype=np.intp)
    for batch, points in _batches(knots, rows):
        sample = table.sample_in(
            Axes.of(profile, without_slivers(profile, points, degree), degree), common
        )
        flat = knots[batch].reshape(len(rss[batch]), -1)
        total, rank[batch] = sample.native.score(flat, knots.shape[2])
        rss[batch] = total / scale * (sample.weight_unit / responses) / scale
    df = rank + penalty * (knots == knots).sum(axis=(1, 2)) if penalty else rank
    return Scores(gcv_of(rss, df, rows), rss, rank)


def _read_candidates(candidates: Data, predictors: int) -> Array:
    knots = as_floats(candidates, "candidates")
    if predictors == 1 and knots.ndim == 2:
        knots = knots[:, None]
    if knots.ndim != 3 or knots.shape[1] != predictors:
        raise ValueError(
            f"candidates must have shape (candidates, {predictors}, knots), not {knots.shape}"
        )
    if not len(knots):
        raise ValueError(f"candidates is empty: its shape is {knots.shape}")
    if knots.shape[2] > LARGEST_GRID:
        raise ValueError(f"candidates may have at most {LARGEST_GRID} knots for each predictor")
    if np.isinf(knots).any():
        candidate, column, _ = np.argwhere(np.isinf(knots))[0]
        raise ValueError(f"candidates contains infinity in candidate {candidate}, column {column}")
    return knots


def _batches(knots: Array, rows: int) -> list[tuple[slice, Array]]:
    """Runs of candidates, each with the distinct values that it uses."""
    count, predictors, places = knots.shape
    points = _distinct(knots)
    columns = np.count_nonzero(points == points)
    # A batch costs about rows × predictors² to read, and columns² for the cross-products.
    size = max(1, min(math.isqrt(rows + 1000), _LARGEST_DICTIONARY // predictors) // max(places, 1))
    if (
        columns <= _LARGEST_DICTIONARY
        and columns**2 <= (count / size + 1) * (rows + 1000) * predictors**2
    ):
        return [(slice(None), points)]
    runs = (slice(first, first + size) for first in range(0, count, size))
    return [(run, _distinct(knots[run])) for run in runs]


def _distinct(knots: Array) -> Array:
    ordered = knots.transpose(1, 2, 0).copy().reshape(knots.shape[1], -1)
    ordered.sort()
    is_new = ordered == ordered
    is_new[:, 1:] &= ordered[:, 1:] != ordered[:, :-1]
    return padded([row[new] for row, new in zip(ordered, is_new, strict=True)])
