"""What the classic study returns."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from splinefast._inputs import Array
from splinefast.report import plots
from splinefast.report.table import Report, Table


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
    loo_rmse, linear_loo_rmse : for each response
        The leave-one-out error of the winner with its knots held, and of linear regression.
    """

    model: Any
    winner: int | str
    comparison: Table
    candidates: dict[int | str, Table]
    knots: dict[int | str, Array]
    response_names: list[str]
    loo_rmse: Any
    linear_loo_rmse: Any
    notes: list[str]

    def to_frame(self) -> Any:
        """The comparison as a pandas data frame."""
        return self.comparison.to_frame()

    def plot_gcv(self, *, ax: Any = None) -> Any:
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
        return [self.comparison, Table("Leave-one-out RMSE", errors), *notes, *self.notes]
