"""Confidence and prediction intervals."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from splinefast._inputs import Array
from splinefast.fitting.fit import Pointwise
from splinefast.inference.distributions import t_multiplier
from splinefast.model.evidence import HeldOutError
from splinefast.model.model import Model
from splinefast.storage.state import Stored


@dataclass(frozen=True)
class Intervals(Stored):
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


def band(
    model: Model[Any], at: int, inputs: Array, rule: str, level: float, noise: Any, threads: int
) -> tuple[Array, Array]:
    """One response's fitted values and half-widths: for the mean, if `noise` is None.

    Otherwise they are for new errors of that variance, which is 1/weight.
    """
    fit, new = model.fits[at], 0 if noise is None else noise
    if not (fit.has_df or model.seen.saw_rows):
        raise ValueError(
            "intervals that allow for the choice of the components need the training rows, which "
            "this model has not kept: call restore_rows(X, y) first"
        )
    own, reference = fit.at(inputs, rule, threads), model.seen.responses[at].reference()
    if reference is None:
        return own.values, half_widths(own, level, new)
    if reference.held_out:
        return own.values, _held_out_widths(own, reference.held_out, level, new)
    # Effects that no fit has seen are already part of the estimated error variance.
    extra = reference.unseen_variance if noise is None else noise
    return own.values, half_widths(own, level, extra, reference.fit.at(inputs, rule, threads))


def _held_out_widths(own: Pointwise, error: HeldOutError, level: float, noise: Any) -> Array:
    fit = own.fit
    usual_noise = fit.rows / fit.total_weight
    # The error was measured at a held-out row's usual leverage. Beyond that, half of it grows.
    usual = usual_noise * fit.df / max(fit.residual_df, 1)
    growth = np.maximum((1 + own.variances / usual) / 2, 1)
    # For a light row, it is safer to take the error in the mean for noise.
    shares = usual_noise * growth + np.maximum(noise - usual_noise, 0)
    squares = (error.total - error.least_noise) * shares + error.least_noise * noise
    return t_multiplier(1 - level, fit.rows - 1) * np.sqrt(squares)


def half_widths(
    own: Pointwise, level: float, noise: Array | float = 0, reference: Pointwise | None = None
) -> Array:
    """For these values, plus errors of `noise` times the unit variance.

    A chosen model is biased by what it left out, and its residuals are too small. So the error
    variance comes from a `reference` fit of the same values, and the squared distance from that fit
    is added. Without one, the degrees of freedom spent in choosing are charged.
    """
    fit, values, variances = own
    if reference is not None:
        other, is_known = reference.fit, np.isfinite(reference.variances)
        # The two fits may agree by following the same noise, so the larger variance counts.
        variances = np.maximum(variances, np.where(is_known, reference.variances, 0))
        squares = other.residual_variance * (variances + noise)
        squares += is_known * (values - reference.values) ** 2
        return t_multiplier(1 - level, other.residual_df) * np.sqrt(squares)
    spent = (fit.selection.spent_df or 0) if fit.selection else 0
    df = max(fit.residual_df - spent, min(fit.residual_df, 1))
    if df <= 0:
        return np.full(len(values), np.inf)
    deviation = t_multiplier(1 - level, df) * (fit.rss / df) ** 0.5
    return deviation * np.sqrt(variances * (1 + spent / max(fit.df, 1)) + noise)
