"""Confidence and prediction intervals."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from splinefast._inputs import Array
from splinefast.inference.distributions import t_multiplier
from splinefast.inference.estimate import Pointwise


@dataclass(frozen=True)
class Intervals:
    """Fitted values, and the ends of an interval about each. They share one shape."""

    fit: Array
    lower: Array
    upper: Array
    response_names: list[str]
    index: Any = None  # of the pandas data frame that the rows came in

    def to_frame(self) -> Any:
        """A pandas data frame. With several responses, its columns are (field, response)."""
        import pandas

        fields = {"fit": self.fit, "lower": self.lower, "upper": self.upper}
        if self.fit.ndim == 1:
            return pandas.DataFrame(fields, self.index)
        frames = [pandas.DataFrame(own, self.index, self.response_names) for own in fields.values()]
        return pandas.concat(frames, axis=1, keys=list(fields))


def half_widths(
    fit: Pointwise, level: float, noise: Array | float = 0, reference: Pointwise | None = None
) -> Array:
    """For these values, plus errors of `noise` times the unit variance.

    A chosen model is biased by what it left out, and its residuals are too small. So the error
    variance comes from a `reference` fit of the same values, and the squared distance from that fit
    is added. Without one, the degrees of freedom spent in choosing are charged.
    """
    estimate, values, variances = fit
    if reference is not None:
        other, is_known = reference.estimate, np.isfinite(reference.variances)
        # The two fits may agree by following the same noise, so the larger variance counts.
        variances = np.maximum(variances, np.where(is_known, reference.variances, 0))
        squares = other.residual_variance * (variances + noise)
        squares += is_known * (values - reference.values) ** 2
        return t_multiplier(1 - level, other.residual_df) * np.sqrt(squares)
    spent = (estimate.selection.spent_df or 0) if estimate.selection else 0
    df = max(estimate.residual_df - spent, min(estimate.residual_df, 1))
    if df <= 0:
        return np.full(len(values), np.inf)
    deviation = t_multiplier(1 - level, df) * (estimate.rss / df) ** 0.5
    return deviation * np.sqrt(variances * (1 + spent / max(estimate.rank, 1)) + noise)
