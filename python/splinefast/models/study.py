"""The routine of the truncated-spline literature, in one call."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from splinefast._inputs import Array, Data, as_integer, column_names, defines
from splinefast._splinefast import gcv_of
from splinefast.kernels.basis import filled_basis
from splinefast.kernels.least_squares import Factorization, solve_checked
from splinefast.kernels.options import LARGEST_GRID, Predictors, as_degree, is_sequence, unpadded
from splinefast.kernels.reduced import TermSolver
from splinefast.kernels.sample import Sample
from splinefast.kernels.search import Candidates, search_knots
from splinefast.kernels.search_plan import SearchPlan
from splinefast.kernels.searcher import TIE
from splinefast.kernels.table import Rows
from splinefast.models.biresponse import BiresponseSplineRegressor
from splinefast.models.spline import SplineRegressor
from splinefast.report.labels import knot_digits
from splinefast.report.study import Study
from splinefast.report.table import Table

# Three counts for each of 12 predictors.
MOST_COMBINATIONS = 3**12
_BATCH = 20_000
# Fits that leave under this share of the variance tie.
_PERFECT = 1e-24
_TEXTBOOK: dict[str, Any] = {
    "layout": "aligned",
    "spacing": "uniform",
    "knot_penalty": 0,
    "min_segment": 0,
}


def classic_study(
    X: Data,
    y: Data,
    n_knots: Any = (1, 2, 3),
    *,
    degree: int = 1,
    grid: int = 48,
    linear: Any = (),
    weights: Data = None,
    combine: bool = True,
    keep: int = 10,
    n_threads: int | None = None,
) -> Study:
    """Search each count of knots by plain GCV, try every mixture of the winners, and fit the best.

    Parameters
    ----------
    X : (rows, predictors)
    y : (rows,) or (rows, responses)
        Several responses share the knots, and are first brought to unit variance.
    n_knots : the counts to try, each for all the predictors at the same places in their grids
    grid : int, the number of equally spaced points inside each predictor's range
    combine : bool
        Whether to let each predictor take its knots from any count's winner. There may be at most
        3^12 such mixtures.
    degree, linear, weights, keep, n_threads
        As for `search_knots`.
    """
    table = Rows.read(X, y, weights, n_threads)
    rows, width, _ = table.shape
    given = n_knots if is_sequence(n_knots) else [n_knots]
    counts = sorted({as_integer(count, "n_knots", 1, LARGEST_GRID) for count in given})
    if not counts:
        raise ValueError("n_knots is empty")
    predictors = Predictors(width, column_names(X))
    options: dict[str, Any] = {
        "grid": as_integer(grid, "grid", 1),
        "linear": predictors.mask(linear, "linear"),
    }
    plan = SearchPlan.read(predictors, rows, n_knots=counts[-1], **options, **_TEXTBOOK)
    profile = table.profile(plan.shares)
    axes = plan.axes(profile, as_degree(degree))
    knotted = int(np.count_nonzero(axes.sizes))
    if not knotted:
        raise ValueError("no predictor can take a knot: each is linear, or has too few values")
    if combine and len(counts) ** knotted > MOST_COMBINATIONS:
        raise ValueError(
            f"{len(counts)} counts for {knotted} predictors make {len(counts)}^{knotted} "
            "combinations, and the limit is 3^12: list some in linear, or pass combine=False"
        )

    options |= {"degree": degree, "weights": table.weights, "keep": keep, "n_threads": n_threads}
    found, notes = _search_counts(table, counts, options)
    sample = table.sample(axes)
    mean = sample.reduced(axes.terms()[:1])
    total = sample.mean_rss(TermSolver(mean).solve(mean.responses)[1]).sum()
    if combine and len(found) > 1 and knotted > 1:
        winners = [candidates.knots[0] for candidates in found.values()]
        found["combination"] = _best_mixtures(sample, winners, keep, total)
    least = np.array([candidates.gcv[0] for candidates in found.values()])
    sizes = np.array([_knot_counts(candidates.knots[:1]).sum() for candidates in found.values()])
    winner = list(found)[_ranking(least, sizes, total / rows)[0]]

    knots = found[winner].knots[:1]
    estimator = SplineRegressor if np.ndim(y) == 1 else BiresponseSplineRegressor
    model = estimator(
        knots=dict(enumerate(unpadded(knots[0]))), degree=degree, linear=linear, n_threads=n_threads
    ).fit(_as_table(X), y, weights)
    # The knots were searched for, and the model's reports must know it.
    plan = replace(plan, counts=_knot_counts(knots)[0], is_aligned=winner != "combination")
    choices = [replace(choice, axes=axes, plan=plan) for choice in model._fit.choices]
    model._fit = replace(model._fit, choices=choices)

    tables = {key: _tabulate(key, own, total, rows, profile.bounds) for key, own in found.items()}
    design = filled_basis(table.X, choices[0].members[0][1:], None, table.threads)
    return Study(
        model,
        winner,
        _compare(found, tables, winner),
        tables,
        {key: own.knots for key, own in found.items()},
        model._response_names,
        model._like_y(_leave_one_out(design, table)),
        model._like_y(_leave_one_out(table.X, table)),
        notes,
    )


def _as_table(X: Data) -> Data:
    """With two dimensions, and a series' name."""
    if np.ndim(X) == 2:
        return X
    return X.to_frame() if column_names(X) and defines(X, "to_frame") else np.reshape(X, (-1, 1))


def _search_counts(
    table: Rows, counts: list[int], options: dict[str, Any]
) -> tuple[dict[int | str, Candidates], list[str]]:
    """The best candidates for each count that the rows allow, and a note if some are too large."""
    found: dict[int | str, Candidates] = {}
    for count in counts:
        try:
            found[count] = search_knots(table.X, table.Y, count, **options, **_TEXTBOOK).table
        except ValueError as error:
            if not found:
                raise
            return found, [f"Counts from {count} up are left out, as {error}."]
    return found, []


def _best_mixtures(sample: Sample, winners: list[Array], keep: int, total: float) -> Candidates:
    """Each predictor takes its row of any one of the (predictors, knots) winners."""
    width, places = winners[-1].shape
    options = np.full((len(winners), width, places), np.nan)
    for option, winner in zip(options, winners, strict=True):
        option[:, : winner.shape[1]] = winner
    radices = np.where(sample.axes.sizes > 0, len(winners), 1)
    strides, count = np.cumprod(radices[::-1])[::-1] // radices, int(radices.prod())

    def mixtures(numbers: Any) -> Array:
        return options[numbers[:, None] // strides % radices, np.arange(width)]

    rss, (ranks, sizes) = np.empty(count), np.empty((2, count), dtype=np.intp)
    for first in range(0, count, _BATCH):
        batch = np.arange(first, min(first + _BATCH, count))
        knots = mixtures(batch)
        rss[batch], ranks[batch] = sample.native.score(knots.reshape(len(batch), -1), places)
        sizes[batch] = _knot_counts(knots).sum(axis=1)
    rss = sample.mean_rss(rss)
    df = ranks.astype(float)
    gcv = gcv_of(rss, df, sample.rows)
    best = _ranking(gcv, sizes, total / sample.rows)[:keep]
    return Candidates(mixtures(best), gcv[best], rss[best], ranks[best], df[best])


def _knot_counts(knots: Array) -> Any:
    return (~np.isnan(knots)).sum(axis=2)


def _ranking(gcv: Array, sizes: Any, variance: float) -> Any:
    """Best first. Of those that tie with the least GCV, the fewest knots win."""
    tied = max(gcv.min() * (1 + TIE), _PERFECT * variance)
    return np.lexsort((sizes, np.maximum(gcv, tied)))


def _tabulate(
    key: int | str, candidates: Candidates, total: float, rows: int, bounds: Array
) -> Table:
    digits = [
        knot_digits([*own[~np.isnan(own)], *ends])
        for own, ends in zip(candidates.knots.swapaxes(0, 1), bounds, strict=True)
    ]
    columns = {
        "place": np.arange(1, len(candidates) + 1),
        "gcv": candidates.gcv,
        "r2": 1 - candidates.rss / (total or np.nan),
        "mse": candidates.rss / rows,
        "rank": candidates.rank,
        "knots": [
            "; ".join(
                " ".join(f"{knot:.{count}g}" for knot in own) or "-"
                for own, count in zip(unpadded(matrix), digits, strict=True)
            )
            for matrix in candidates.knots
        ],
    }
    return Table(f"Best candidates: {_label(key)}", columns)


def _label(key: int | str) -> str:
    return key if isinstance(key, str) else f"{key} knot{'s' * (key > 1)}"


def _compare(
    found: dict[int | str, Candidates], tables: dict[int | str, Table], winner: int | str
) -> Table:
    columns: dict[str, Any] = {"search": list(map(_label, found))}
    for name in ("gcv", "r2", "mse", "rank"):
        columns[name] = np.array([table[name][0] for table in tables.values()])
    columns["counts"] = [",".join(map(str, _knot_counts(own.knots)[0])) for own in found.values()]
    columns["note"] = ["winner" * (key == winner) for key in found]
    return Table("Knot study", columns)


def _leave_one_out(design: Array, table: Rows) -> Array:
    """Each response's weighted root mean squared error, with an intercept added to the design."""
    Y, weights = table.Y, table.weights
    # Standardised, so that the units do not choose among equally good fits.
    spreads = design.std(axis=0)
    design = design / np.where(spreads > 0, spreads, 1)
    factorization = Factorization(design, weights=weights, intercept=True, copy=False)
    x, freedom = factorization.solve(Y).x, 1 - factorization.leverages()
    errors = (Y - x[0] - design @ x[1:]) / np.maximum(freedom, 1e-8)[:, None]
    # The shortcut fails for a row that alone determines a coefficient.
    for row in np.flatnonzero(freedom < 1e-8):
        others = np.ones(len(Y)) if weights is None else weights.copy()
        others[row] = 0
        x = solve_checked(design, Y, others, intercept=True).x
        errors[row] = Y[row] - x[0] - design[row] @ x[1:]
    return np.sqrt(np.average(errors**2, axis=0, weights=weights))
