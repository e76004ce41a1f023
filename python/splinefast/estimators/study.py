"""The routine of the truncated-spline literature, in one call."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from splinefast._frames import column_names
from splinefast._inputs import Array, BoolArray, Data, as_integer, as_threads, as_weights
from splinefast.data.columns import as_degree, is_sequence
from splinefast.data.reading import Arguments, Reading, read_rows
from splinefast.data.sample import Sample
from splinefast.data.schema import Schema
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
from splinefast.terms.axes import Axes
from splinefast.terms.grids import LARGEST_GRID, unpadded

if TYPE_CHECKING:
    from splinefast._types import ArrayLike, ColumnList, Knots

# Three counts for each of 12 predictors.
_MOST_COMBINATIONS = 3**12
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
        Without missing values, or categories of over two levels.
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
    given: Any = n_knots if is_sequence(n_knots) else [n_knots]
    counts = sorted({as_integer(count, "n_knots", 1, LARGEST_GRID) for count in given})
    if not counts:
        raise ValueError("n_knots is empty")
    schema, source = _read(X, y, weights, n_threads)
    predictors = schema.predictors
    points = predictors.points(grid, "grid") if is_sequence(grid) else as_integer(grid, "grid", 1)
    routine = _Routine(schema, source, counts, points, linear, combine, keep, n_threads)
    if is_sequence(degree):
        return best_degree({own: routine.study(own) for own in sorted(set(map(as_degree, degree)))})
    return routine.study(as_degree(degree))


def _read(X: Data, y: Data, weights: Data, n_threads: int | None) -> tuple[Schema, Rows]:
    """Without gaps, or categories that need more than a line, as the textbook has neither."""
    X = _as_table(X)
    as_weights(weights, (len(X),))  # or a fault would be called that of `sample_weight`
    reading = Reading(expands=False, threads=as_threads(n_threads))
    schema, source = read_rows(Arguments(X, y, weights), reading)
    if tabled := schema.coding.tabled:
        raise ValueError(
            f"{schema.predictors.label(tabled[0].index)} is a category of over two levels, which "
            "the classic study cannot take: pass numbers or indicators, or use SplineRegressor"
        )
    # The winner is a spline estimator, which takes gaps in new rows.
    return replace(schema, coding=replace(schema.coding, takes_gaps=True)), source


def _as_table(X: Data) -> Data:
    """With two dimensions, and a series' name."""
    if np.ndim(X) == 2:
        return X
    return X.to_frame() if column_names(X) else np.reshape(X, (-1, 1))


@dataclass(frozen=True)
class _Routine:
    """A study's checked arguments, but for the degree."""

    schema: Schema
    source: Rows
    counts: list[int]
    grid: int | list[Array]
    linear: Any
    combine: bool
    keep: int
    n_threads: int | None

    def study(self, degree: int) -> Study:
        schema, source, rows = self.schema, self.source, self.source.shape[0]
        is_linear = schema.predictors.mask(self.linear, "linear")
        options = Options(self.counts[-1], self.grid, linear=is_linear, **_TEXTBOOK)
        plan = SearchPlan.read(schema.predictors, rows, options, Objective(0.0))
        profile = source.profile(plan.shares)
        axes = plan.axes(profile, degree)
        knotted = int(np.count_nonzero(axes.sizes))
        self._require_feasible(knotted)

        found, notes = self._search_counts(degree, is_linear)
        sample = source.sample(axes)
        total = _total_squares(sample, axes)
        if self.combine and len(found) > 1 and knotted > 1:
            winners = [candidates.knots[0] for candidates in found.values()]
            found["combination"] = Candidates(*best_mixtures(sample, winners, self.keep, total))
        least = np.array([candidates.gcv[0] for candidates in found.values()])
        sizes = np.array([knot_counts(candidates.knots[:1]).sum() for candidates in found.values()])
        winner = list(found)[ranking(least, sizes, total / rows)[0]]

        knots = found[winner].knots[:1]
        plan = replace(plan, counts=knot_counts(knots)[0], is_aligned=winner != "combination")
        model, design = self._fit_winner(knots[0], axes, plan)
        tables = {
            key: tabulate(key, own, total, rows, profile.bounds) for key, own in found.items()
        }
        return Study(
            model=model,
            winner=winner,
            comparison=compare(found, tables, winner),
            candidates=tables,
            knots={key: own.knots for key, own in found.items()},
            response_names=list(schema.responses.labels),
            loo_rmse=schema.like_y(leave_one_out(design, source)),
            linear_loo_rmse=schema.like_y(leave_one_out(source.X, source)),
            notes=notes,
        )

    def _require_feasible(self, knotted: int) -> None:
        if not knotted:
            raise ValueError("no predictor can take a knot: each is linear, or has too few values")
        if self.combine and (counts := len(self.counts)) ** knotted > _MOST_COMBINATIONS:
            raise ValueError(
                f"{counts} counts for {knotted} predictors make {counts}^{knotted} combinations, "
                "and the limit is 3^12: list some in linear, or pass combine=False"
            )

    def _search_counts(
        self, degree: int, is_linear: BoolArray
    ) -> tuple[dict[int | str, Candidates], list[str]]:
        """The best candidates for each count that the rows allow, and a note on any others."""
        found: dict[int | str, Candidates] = {}
        for count in self.counts:
            try:
                found[count] = search_knots(
                    self.source.X,
                    self.source.Y,
                    count,
                    degree=degree,
                    grid=self.grid,
                    linear=is_linear,
                    knot_penalty=0,
                    weights=self.source.weights,
                    keep=self.keep,
                    n_threads=self.n_threads,
                    **_TEXTBOOK,
                ).table
            except ValueError as error:
                if not found:
                    raise
                return found, [f"Counts from {count} up are left out, as {error}."]
        return found, []

    def _fit_winner(
        self, knots: Array, axes: Axes, plan: SearchPlan
    ) -> tuple[SplineRegressor, Array]:
        """The estimator, and its design without the intercept."""
        schema, source, predictors = self.schema, self.source, self.schema.predictors
        keys, responses = predictors.names or range(predictors.count), source.shape[2]
        model = (SplineRegressor if schema.is_flat else BiresponseSplineRegressor)(
            knots=dict(zip(keys, unpadded(knots), strict=True)),
            degree=axes.degree,
            linear=self.linear,
            n_threads=self.n_threads,
        )
        choice = Chooser(source, predictors, Objective()).choose(model._options())
        solution = fit_splines(source, [choice] * responses, Objective())
        # The knots were searched for, and the model's reports must know it.
        solution = replace(solution, choices=[replace(choice, axes=axes, plan=plan)] * responses)
        model._keep(spline_model(schema, solution.outcome(), GAUSSIAN, not schema.is_flat), source)
        return model, choice.members[0][1:].values(source.X, source.threads)


def _total_squares(sample: Sample, axes: Axes) -> float:
    """The residual sum of squares of a constant, on the scale of the candidates'."""
    intercept = sample.root(axes.basis()[:1])
    unit_total = mixed_rss(intercept, Design(intercept), None)[0]
    return float(sample.mean_rss(np.array(unit_total / sample.weight_unit)))
