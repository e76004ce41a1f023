"""GCV for given candidates."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from splinefast import _splinefast
from splinefast._inputs import Array, Data, IntArray, as_floats, as_number
from splinefast.data.columns import Columns, as_degree
from splinefast.data.source import Rows
from splinefast.storage.state import Stored
from splinefast.terms.grids import LARGEST_GRID, stacked

if TYPE_CHECKING:
    from splinefast._types import ArrayLike, Knots


@dataclass(frozen=True)
class Scores(Stored):
    """What `gcv_scores` returns.

    Attributes
    ----------
    gcv, rss, rank : (candidates,)
        Each one's GCV, its weighted residual sum of squares, and the rank of its design.
    """

    gcv: Array
    rss: Array
    rank: IntArray


def gcv_scores(
    X: ArrayLike,
    y: ArrayLike,
    candidates: ArrayLike | Sequence[Knots],
    *,
    degree: int = 1,
    weights: ArrayLike | None = None,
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
        With one predictor, (candidates, knots) will do. So will a list with a `knots` for each
        candidate. The values need not lie on a grid, but candidates that share values share work.
    degree : int, 0 to 5
    weights : (rows,)
        Precision weights. Rows of weight zero affect nothing.
    knot_penalty : float
        GCV is n·RSS/(n − df)², where df is the design's rank plus this for each knot.
    n_threads : int, default the cores that the process is allowed
    """
    source = Rows.read(X, y, weights, n_threads)
    knots = _read_candidates(candidates, source.X.shape[1])
    degree, penalty = as_degree(degree), as_number(knot_penalty, "knot_penalty")
    flat = knots.reshape(len(knots), -1)
    rss, rank = _splinefast.score_candidates(
        source.X,
        source.Y,
        source.unit_weights,
        source.weight_unit,
        flat,
        degree,
        source.rtol,
        source.threads,
    )
    df = rank + penalty * (flat == flat).sum(axis=1) if penalty else rank
    return Scores(_splinefast.gcv_of(rss, df, len(source.X)), rss, rank)


def _read_candidates(candidates: Data, predictors: int) -> Array:
    try:
        knots = as_floats(candidates, "candidates")
    except ValueError:
        if not isinstance(candidates, list | tuple):
            raise
        knots = stacked([Columns(predictors).grids(own, "a candidate") for own in candidates])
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
    if np.count_nonzero(np.isinf(knots)):
        candidate, column, _ = np.argwhere(np.isinf(knots))[0]
        raise ValueError(f"candidates contains infinity in candidate {candidate}, column {column}")
    return knots
