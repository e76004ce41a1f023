"""Choosing knots by GCV."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from splinefast._frames import column_names
from splinefast._inputs import Array, BoolArray, IntArray, as_integer
from splinefast._splinefast import gcv_of
from splinefast.data.columns import Columns, as_degree
from splinefast.data.source import Rows
from splinefast.fitting.objective import Objective
from splinefast.search.plan import Options, SearchPlan
from splinefast.search.searcher import Searcher
from splinefast.storage.state import Stored
from splinefast.terms.basis import knots_of
from splinefast.terms.grids import unpadded

if TYPE_CHECKING:
    from splinefast._types import ArrayLike, ColumnList, DataFrame, Knots, PerColumn

_LARGEST_TABLE = 1_000_000


@dataclass(frozen=True)
class Candidates(Stored):
    """The best candidates of a search, best first. Only the first is refined.

    Attributes
    ----------
    knots : (candidates, predictors, knots), padded with NaN
    gcv, rss, rank, df : (candidates,)
        `df` is the rank plus the penalties that GCV was charged.
    """

    knots: Array  # (candidates, predictors, knots), padded with NaN, as `gcv_scores` takes
    gcv: Array
    rss: Array
    rank: IntArray
    df: Array

    def __len__(self) -> int:
        return len(self.gcv)

    def to_frame(self) -> DataFrame:
        """A pandas data frame with a row for each candidate."""
        import pandas

        knots = [[vector.tolist() for vector in unpadded(matrix)] for matrix in self.knots]
        return pandas.DataFrame({**vars(self), "knots": knots})


@dataclass(frozen=True)
class KnotSearch(Stored):
    """What `search_knots` returns.

    Attributes
    ----------
    knots : a sorted array for each predictor
    active : (predictors,), whether the model uses each
    gcv, rss : float
        In the response's units. With several responses, the mean for them at unit variance.
    rank : int, of the columns used
    df : float, what GCV was charged
    exact : bool, whether every candidate on the grid was considered
    table : Candidates
    """

    knots: list[Array]
    active: BoolArray
    gcv: float
    rss: float
    rank: int
    df: float
    exact: bool
    table: Candidates


def search_knots(
    X: ArrayLike,
    y: ArrayLike,
    n_knots: int | str | PerColumn[int] = "auto",
    *,
    degree: int = 1,
    grid: int | Knots | None = None,
    spacing: str | None = None,
    layout: str = "free",
    linear: ColumnList = (),
    knot_penalty: float | None = None,
    min_segment: int | None = None,
    refine: bool | None = None,
    weights: ArrayLike | None = None,
    keep: int = 10,
    progress: bool = False,
    n_threads: int | None = None,
) -> KnotSearch:
    """Find the knots of an additive truncated spline that minimise GCV.

    Options for each predictor may be mappings, and may name a data frame's columns.

    Parameters
    ----------
    X : (rows, predictors), or (rows,) for one predictor
    y : (rows,) or (rows, responses)
        Several responses share the knots, and are first brought to unit variance.
    n_knots : "auto", an integer, or one for each predictor
        "auto" also chooses which predictors enter. A predictor with too few distinct values for
        its count gets fewer knots.
    degree : int, 0 to 5
    grid : a size, or a sequence of possible knots for each predictor
        A mapping may give either, and leaves the other predictors their default grid.
    spacing : "quantile" or "uniform"; by default uniform when aligned
    layout : "free" or "aligned"
        Aligned predictors all use the same grid indices, and are always searched in full.
    linear : the predictors that contribute x alone
    knot_penalty : float, a knot's degrees of freedom beyond its rank
    min_segment : int, the fewest rows between two knots, or between a knot and an end
        `knot_penalty=0, min_segment=0` is the textbook search.
    refine : bool
        Whether the best model's knots leave the grid for their least-squares places. An automatic
        search then drops those that only made up for the grid. By default they do, unless `grid`
        is given or the layout is aligned.
    weights : (rows,), precision weights
    keep : int, the most candidates in the result's table
    progress : bool, whether to show a tqdm bar
    n_threads : int, default the cores that the process is allowed
    """
    source = Rows.read(X, y, weights, n_threads)
    rows, count, _ = source.shape
    options = Options(n_knots, grid, spacing, layout, linear, min_segment, refine)
    predictors, objective = Columns.of(column_names(X), count), Objective.read(knot_penalty)
    plan = SearchPlan.read(predictors, rows, options, objective)
    degree, keep = as_degree(degree), as_integer(keep, "keep", 1, _LARGEST_TABLE)
    profile = plan.profile(source)
    searcher = Searcher(source, plan, plan.axes(profile, degree), progress=progress)
    models, exact = searcher.run(keep)
    models[0] = searcher.refined(models[0], profile)

    bases, totals, ranks, charges, _ = zip(*models, strict=True)
    rss, df = searcher.sample.mean_rss(np.array(totals)), np.array(charges)
    knots = knots_of(bases, count)
    best = Candidates(knots, gcv_of(rss, df, rows), rss, np.array(ranks), df)
    active = bases[0].sizes(count) > 0
    first = best.gcv.item(0), rss.item(0), ranks[0], charges[0]
    return KnotSearch(unpadded(knots[0]), active, *first, exact, best)
