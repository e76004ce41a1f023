"""The routine of the truncated-spline literature, in one call."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from splinefast._frames import column_names
from splinefast._inputs import Data, as_integer
from splinefast.data.columns import Columns, as_degree, is_sequence
from splinefast.data.reading import Arguments, read_rows
from splinefast.data.source import Rows
from splinefast.estimators.biresponse import BiresponseSplineRegressor
from splinefast.estimators.spline import SplineRegressor
from splinefast.fitting.design import Design
from splinefast.fitting.families import GAUSSIAN
from splinefast.fitting.objective import Objective
from splinefast.fitting.splines import fit_splines, mixed_rss
from splinefast.inference.leave_one_out import leave_one_out
from splinefast.kernels.search import Candidates, search_knots
from splinefast.model.of_splines import spline_model
from splinefast.report.study import Study, best_degree, compare, tabulate
from splinefast.search.choice import Chooser
from splinefast.search.mixtures import best_mixtures, knot_counts, ranking
from splinefast.search.plan import Options, SearchPlan
from splinefast.terms.grids import LARGEST_GRID, unpadded

if TYPE_CHECKING:
    from splinefast._types import ArrayLike, ColumnList, Knots

# Three counts for each of 12 predictors.
MOST_COMBINATIONS = 3**12
_TEXTBOOK: dict[str, Any] = {"layout": "aligned", "spacing": "uniform", "min_segment": 0}


def classic_study(
    X: ArrayLike,
    y: ArrayLike,
    n_knots: int | Sequence[int] = (1, 2, 3),
    *,
    degree: int | Sequence[int] = 1,
    grid: int | Knots = 48,
    linear: ColumnList = (),
    weights: ArrayLike | None = None,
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
    degree : int, or several to compare, of which the one with the least GCV is reported
    grid : a size, or the possible knots of each predictor, which must be equally many
        A size gives that many equally spaced points inside each predictor's range.
    combine : bool
        Whether to let each predictor take its knots from any count's winner. There may be at most
        3^12 such mixtures.
    linear : the predictors that have a line and no knots, by position or by name
    weights : (rows,), precision weights
    keep : int, the most candidates listed for each count
    n_threads : int, default the cores that the process is allowed
    """
    if is_sequence(degree):
        shared: dict[str, Any] = {
            "grid": grid,
            "linear": linear,
            "weights": weights,
            "combine": combine,
        }
        degrees = sorted(set(map(as_degree, degree)))
        return best_degree(
            {
                own: classic_study(
                    X, y, n_knots, degree=own, keep=keep, n_threads=n_threads, **shared
                )
                for own in degrees
            }
        )
    source = Rows.read(X, y, weights, n_threads)
    rows, width, _ = source.shape
    given: Any = n_knots if is_sequence(n_knots) else [n_knots]
    counts = sorted({as_integer(count, "n_knots", 1, LARGEST_GRID) for count in given})
    if not counts:
        raise ValueError("n_knots is empty")
    predictors = Columns.of(column_names(X), width)
    options: dict[str, Any] = {
        "grid": predictors.points(grid, "grid")
        if is_sequence(grid)
        else as_integer(grid, "grid", 1),
        "linear": predictors.mask(linear, "linear"),
    }
    plan = SearchPlan.read(
        predictors, rows, Options(counts[-1], **options, **_TEXTBOOK), Objective(0.0)
    )
    profile = source.profile(plan.shares)
    axes = plan.axes(profile, as_degree(degree))
    knotted = int(np.count_nonzero(axes.sizes))
    if not knotted:
        raise ValueError("no predictor can take a knot: each is linear, or has too few values")
    if combine and len(counts) ** knotted > MOST_COMBINATIONS:
        raise ValueError(
            f"{len(counts)} counts for {knotted} predictors make {len(counts)}^{knotted} "
            "combinations, and the limit is 3^12: list some in linear, or pass combine=False"
        )

    options |= {"degree": degree, "weights": source.weights, "keep": keep, "n_threads": n_threads}
    found, notes = _search_counts(source, counts, options)
    sample = source.sample(axes)
    intercept = sample.root(axes.basis()[:1])
    unit_total = mixed_rss(intercept, Design(intercept), None)[0]
    total = float(sample.mean_rss(np.array(unit_total / sample.weight_unit)))
    if combine and len(found) > 1 and knotted > 1:
        winners = [candidates.knots[0] for candidates in found.values()]
        found["combination"] = Candidates(*best_mixtures(sample, winners, keep, total))
    least = np.array([candidates.gcv[0] for candidates in found.values()])
    sizes = np.array([knot_counts(candidates.knots[:1]).sum() for candidates in found.values()])
    winner = list(found)[ranking(least, sizes, total / rows)[0]]

    knots, is_joint = found[winner].knots[:1], np.ndim(y) != 1
    model = (BiresponseSplineRegressor if is_joint else SplineRegressor)(
        knots=dict(zip(predictors.names or range(width), unpadded(knots[0]), strict=True)),
        degree=degree,  # type: ignore[arg-type]
        linear=linear,
        n_threads=n_threads,
    )
    schema = read_rows(Arguments(_as_table(X), y, weights), model._reading())[0]
    # The knots were searched for, and the model's reports must know it.
    plan = replace(plan, counts=knot_counts(knots)[0], is_aligned=winner != "combination")
    choice = Chooser(source, predictors, Objective()).choose(model._options())
    solution = fit_splines(source, [choice] * source.shape[2], Objective())
    searched = [replace(choice, axes=axes, plan=plan)] * source.shape[2]
    model._keep(
        spline_model(schema, replace(solution, choices=searched).outcome(), GAUSSIAN, is_joint),
        source,
    )

    tables = {key: tabulate(key, own, total, rows, profile.bounds) for key, own in found.items()}
    designs = choice.members[0][1:].values(source.X, source.threads), source.X
    errors = (schema.like_y(leave_one_out(design, source)) for design in designs)
    knots_found = {key: own.knots for key, own in found.items()}
    comparison, names = compare(found, tables, winner), list(schema.responses.labels)
    return Study(
        model, winner, comparison, tables, knots_found, names, next(errors), next(errors), notes
    )


def _as_table(X: Data) -> Data:
    """With two dimensions, and a series' name."""
    if np.ndim(X) == 2:
        return X
    return X.to_frame() if column_names(X) else np.reshape(X, (-1, 1))


def _search_counts(
    source: Rows, counts: list[int], options: dict[str, Any]
) -> tuple[dict[int | str, Candidates], list[str]]:
    """The best candidates for each count that the rows allow, and a note if some are too large."""
    found: dict[int | str, Candidates] = {}
    for count in counts:
        try:
            found[count] = search_knots(
                source.X, source.Y, count, knot_penalty=0, **options, **_TEXTBOOK
            ).table
        except ValueError as error:
            if not found:
                raise
            return found, [f"Counts from {count} up are left out, as {error}."]
    return found, []
