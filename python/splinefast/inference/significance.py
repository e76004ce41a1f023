"""The p-values of a summary, by each of the three methods."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from splinefast._inputs import Array
from splinefast.inference.distributions import f_tail
from splinefast.inference.estimate import Estimate, Selection

# Keeps a Bonferroni factor finite.
_LARGEST_LOG = 700


@dataclass(frozen=True)
class Significance:
    """Overall, and for each predictor. NaN where there is nothing to test, or too little data."""

    method: str  # "classical", "reference" or "bounded"
    p_value: float
    predictor_p_values: Array
    # The classical statistics. The predictors' are None if the p-values do not come from them.
    f_statistic: float
    df: float
    predictor_f: Array | None
    predictor_df: Array | None
    # Bonferroni's factor for each predictor's coefficients, or None if they have no valid test.
    factors: Array | None
    # Whether a predictor's test allows for all the others, and not only for its neighbours.
    holds_every_line: bool = True

    @classmethod
    def classical(cls, estimate: Estimate) -> Significance:
        """F tests that take the terms as given."""
        overall, each = estimate.overall_test(), estimate.predictor_tests()
        return cls(
            "classical",
            f_tail(*overall, estimate.residual_df),
            f_tail(*each, estimate.residual_df),
            *overall,
            *each,
            factors=np.ones(len(each[0])),
        )

    def bounded(self, selection: Selection) -> Significance:
        """Times the number of models that could have been chosen. What was left out gets 1."""

        def bound(p_values: Any, df: Any, log_factor: Any) -> Any:
            return np.where(df > 0, np.minimum(p_values * _factor(log_factor), 1), 1)[()]

        return replace(
            self,
            method="bounded",
            p_value=bound(self.p_value, self.df, selection.log_models),
            predictor_p_values=bound(
                self.predictor_p_values, self.predictor_df, selection.log_each
            ),
            factors=_factor(selection.log_each),
        )

    def replaced(
        self, p_value: float, predictor_p_values: Array, holds_every_line: bool
    ) -> Significance:
        """With p-values from the reference tests."""
        return replace(
            self,
            method="reference",
            p_value=p_value,
            predictor_p_values=predictor_p_values,
            predictor_f=None,
            predictor_df=None,
            holds_every_line=holds_every_line,
        )

    def undefined(self) -> Significance:
        """For a constant response, whose statistics are ratios of rounding errors."""
        return replace(
            self,
            p_value=np.nan,
            predictor_p_values=np.full_like(self.predictor_p_values, np.nan),
            f_statistic=np.nan,
            predictor_f=None,
            factors=None,
        )


def _factor(logarithm: Any) -> Any:
    return np.exp(np.minimum(logarithm, _LARGEST_LOG))
