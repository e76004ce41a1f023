"""What the classic study returns."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from splinefast._inputs import Array
from splinefast.fitting.objective import EXACT
from splinefast.report import plots
from splinefast.report.labels import knot_digits
from splinefast.report.table import Report, Table
from splinefast.search.mixtures import knot_counts
from splinefast.terms.grids import unpadded

if TYPE_CHECKING:
    from splinefast._types import Axes, DataFrame
    from splinefast.estimators.spline import SplineRegressor


@dataclass(frozen=True, repr=False, eq=False)
class Study(Report):
    """The best knots for each count and for their mixtures, and the winner.

    With several responses, GCV and MSE are means over them at unit variance, and so is R².

    Attributes
    ----------
    model : the fitted winner, whose reports allow for the search
    winner : its count of knots, or "combination"
    comparison : Table, with the best candidate of each kind
    candidates : for each count and for "combination", a Table of its best candidates
        The columns are `gcv`, `r2`, `mse` (SSE / n), `rank` and `knots`.
    knots : for the same keys, a (candidates, predictors, knots) array padded with NaN
    degrees : if several were compared, a Table of each one's winner
    loo_rmse, linear_loo_rmse : for each response
        The leave-one-out error of the winner with its knots held, and of linear regression.
    """

    model: SplineRegressor
    winner: int | str
    comparison: Table
    candidates: dict[int | str, Table]
    knots: dict[int | str, Array]
    response_names: list[str]
    loo_rmse: float | Array
    linear_loo_rmse: float | Array
    notes: list[str]
    degrees: Table | None = None

    def to_frame(self) -> DataFrame:
        """The comparison as a pandas data frame."""
        return self.comparison.to_frame()

    def knots_frame(self) -> DataFrame:
        """A pandas data frame with a row for each knot of each candidate."""
        import pandas

        names = self.model._model.schema.predictors.labels
        rows = [
            (_label(key), place + 1, names[predictor], knots[place, predictor, order])
            for key, knots in self.knots.items()
            for place, predictor, order in np.argwhere(knots == knots).tolist()
        ]
        return pandas.DataFrame(rows, columns=["search", "place", "predictor", "knot"])

    def plot_gcv(self, *, ax: Axes | None = None) -> Axes:
        """The least GCV for each count of knots, beside that of the best combination."""
        least = {key: table["gcv"][0] for key, table in self.candidates.items()}
        mixed = least.pop("combination", None)
        curves = [list(least.values())] + [[mixed] * len(least)] * (mixed is not None)
        marks = [min(least, key=least.__getitem__), -1][: len(curves)]
        labels, names = ["same count for all", "best combination"], ("knots", "GCV")
        return plots.error_curves(
            np.array(list(least)), np.array(curves), labels[: len(curves)], marks, names, ax
        )

    def _parts(self) -> list[Table | str]:
        errors = {
            "response": self.response_names,
            "winner": np.atleast_1d(self.loo_rmse),
            "linear regression": np.atleast_1d(self.linear_loo_rmse),
        }
        notes = ["The winner's knots were chosen on all the rows, which flatters its error."]
        if np.any(self.loo_rmse > self.linear_loo_rmse):
            notes[0] += " Even so, linear regression predicts better: the winner overfits."
        return [
            *filter(None, [self.degrees]),
            self.comparison,
            Table("Leave-one-out RMSE", errors),
            *notes,
            *self.notes,
        ]


def tabulate(key: int | str, candidates: Any, total: float, rows: int, bounds: Array) -> Table:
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


def compare(
    found: dict[int | str, Any], tables: dict[int | str, Table], winner: int | str
) -> Table:
    columns: dict[str, Any] = {"search": list(map(_label, found))}
    for name in ("gcv", "r2", "mse", "rank"):
        columns[name] = np.array([table[name][0] for table in tables.values()])
    columns["counts"] = [",".join(map(str, knot_counts(own.knots)[0])) for own in found.values()]
    columns["note"] = ["winner" * (key == winner) for key in found]
    return Table("Knot study", columns)


def best_degree(studies: dict[int, Study]) -> Study:
    """The one whose winner has the least GCV, with a table of them all."""
    if not studies:
        raise ValueError("degree is empty")
    gcv = np.array([own.candidates[own.winner]["gcv"][0] for own in studies.values()])
    best = list(studies)[EXACT.best(gcv)]
    columns = {
        "degree": list(studies),
        "winner": [_label(own.winner) for own in studies.values()],
        "gcv": gcv,
        "note": ["best" * (degree == best) for degree in studies],
    }
    return replace(studies[best], degrees=Table("Degrees", columns))
