"""Confidence and prediction intervals."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from splinefast._inputs import Array
from splinefast.inference.distributions import t_multiplier
from splinefast.inference.estimate import Estimate


@dataclass(frozen=True)
class Intervals:
    """Fitted values, and the ends of an interval about each. They share one shape."""

    fit: Array
    lower: Array
    upper: Array
    response_names: list[str]

    def to_frame(self) -> Any:
        """A pandas data frame. With several responses, its columns are (field, response)."""
        import pandas

        fields = {"fit": self.fit, "lower": self.lower, "upper": self.upper}
        if self.fit.ndim == 1:
            return pandas.DataFrame(fields)
        frames = [pandas.DataFrame(own, columns=self.response_names) for own in fields.values()]
        return pandas.concat(frames, axis=1, keys=list(fields))


def half_widths(
    estimate: Estimate,
    functions: Array,
    level: float,
    noise: Array | float = 0,
    reference: tuple[Estimate, Array] | None = None,
) -> Array:
    """For the values `functions @ coefficients`, plus errors of `noise` times the unit variance.

    A chosen model is biased by what it left out, and its residuals are too small. So the error
    variance comes from a `reference` fit, given with its own functions, and the squared distance
    from that fit is added. Without one, the degrees of freedom spent in choosing are charged.
    """
    variances = estimate.variances(functions)
    if reference is not None:
        other, own_functions = reference
        own_variances = other.variances(own_functions)
        is_known = np.isfinite(own_variances)
        distances = functions @ estimate.spline.coefficients
        distances -= own_functions @ other.spline.coefficients
        # The two fits may agree by following the same noise, so the larger variance counts.
        variances = np.maximum(variances, np.where(is_known, own_variances, 0))
        squares = other.residual_variance * (variances + noise) + is_known * distances**2
        return t_multiplier(1 - level, other.residual_df) * np.sqrt(squares)
    spent = (estimate.selection.spent_df or 0) if estimate.selection else 0
    df = max(estimate.residual_df - spent, min(estimate.residual_df, 1))
    if df <= 0:
        return np.full(len(functions), np.inf)
    variances *= 1 + spent / max(estimate.rank, 1)
    return t_multiplier(1 - level, df) * np.sqrt(estimate.rss / df * (variances + noise))
