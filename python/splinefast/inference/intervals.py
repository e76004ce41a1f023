"""Confidence and prediction intervals."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import special

from splinefast._inputs import Array
from splinefast.fitting.fit import Pointwise
from splinefast.inference.distributions import t_multiplier
from splinefast.inference.refits import SCORES, refit_variance
from splinefast.model.evidence import Uncertainty
from splinefast.model.model import Model
from splinefast.storage.state import Stored
from splinefast.terms.spline import Spline

if TYPE_CHECKING:
    from splinefast._types import DataFrame

# A fit's variance at a row is within the usual up to this multiple of its mean.
_USUAL_RANGE = 3


@dataclass(frozen=True)
class Intervals(Stored):
    """Fitted values, and the ends of an interval about each.

    Attributes
    ----------
    fit, lower, upper : arrays of one shape, with a last axis for any several responses
    response_names : list of str
    """

    fit: Array
    lower: Array
    upper: Array
    response_names: list[str]
    index: Any = None  # of the pandas data frame that the rows came in

    def to_frame(self) -> DataFrame:
        """A pandas data frame. With several responses, its columns are (field, response)."""
        import pandas

        fields = {"fit": self.fit, "lower": self.lower, "upper": self.upper}
        if self.fit.ndim == 1:
            return pandas.DataFrame(fields, self.index)
        frames = [pandas.DataFrame(own, self.index, self.response_names) for own in fields.values()]
        return pandas.concat(frames, axis=1, keys=list(fields))


def intervals_at(
    model: Model[Any],
    at: int,
    inputs: Array,
    offsets: Array | None,
    rule: str,
    level: float,
    noise: Any,
    threads: int,
) -> tuple[Array, Array, Array]:
    """One response's fit and limits: for the mean, if `noise` is None.

    Otherwise they are for new rows whose errors have that variance, relative to a typical row's.
    """
    fit, family, uncertainty = model.fits[at], model.family, model.seen.responses[at].uncertainty()
    if not (fit.has_df or model.seen.saw_rows):
        raise ValueError(
            "intervals that allow for the choice of the components need the training rows, which "
            "this model has not kept: call restore_rows(X, y) first"
        )
    own = fit.at(inputs, rule, threads)
    latent = own.values if offsets is None else own.values + offsets
    mean = family.mean(latent)
    if uncertainty is None:
        if noise is None or family.ratio is None:
            widths = textbook_widths(
                own, level, 0 if noise is None else noise * fit.rows / fit.total_weight
            )
            return mean, family.mean(latent - widths), family.mean(latent + widths)
        # An error's variance, and that of the mean, grow with the mean as the family says.
        information = family.information(family.at(mean, latent[:, None]))
        widths = mean * textbook_widths(
            own, level, noise * fit.rows / fit.total_weight / information
        )
        return mean, np.maximum(mean - widths, 0), mean + widths

    variances = _variances(
        own, uncertainty, (refit.around_gaps(inputs, rule, threads) for refit in uncertainty.refits)
    )
    multiplier = t_multiplier(1 - level, _refit_df(model, at))
    if noise is None or uncertainty.size is None:
        widths = multiplier * np.sqrt(variances + uncertainty.bias)
        return mean, family.mean(latent - widths), family.mean(latent + widths)
    columns = np.column_stack([inputs, latent])
    sizes = np.exp(uncertainty.size.around_gaps(columns, "constant", threads)) * np.sqrt(noise)
    score = special.ndtri((1 + level) / 2)
    lower, upper = np.interp([-score, score], SCORES, uncertainty.quantiles) * max(
        score / SCORES[-1], 1
    )
    # The errors include the fit's usual variance, but not that of a row far from the others.
    extra = multiplier * np.sqrt(np.maximum(variances - _USUAL_RANGE * uncertainty.variance, 0))
    below, above = mean - family.mean(latent - extra), family.mean(latent + extra) - mean
    lower, upper = (
        mean - np.hypot(min(lower, 0) * sizes, below),
        mean + np.hypot(max(upper, 0) * sizes, above),
    )
    return mean, lower if family.ratio is None else np.maximum(lower, 0), upper


def effect_band(
    model: Model[Any],
    at: int,
    index: int,
    x: Array,
    rule: str,
    level: float,
    reference: float | None,
) -> tuple[Array, Array | None]:
    """An input's effect less that at any reference, and its half-widths if there are any."""
    fit, uncertainty = model.fits[at], model.seen.responses[at].uncertainty()

    def effect(spline: Spline) -> Array:
        places = np.append(x, [] if reference is None else reference)
        values = spline.effect(index, places, rule)
        return values if reference is None else values[:-1] - values[-1]

    own = fit.effect_at(index, x, reference)._replace(values=effect(fit.spline))
    if uncertainty is None:
        return own.values, textbook_widths(own, level) if fit.has_df else None
    variances = _variances(own, uncertainty, map(effect, uncertainty.refits))
    return own.values, t_multiplier(1 - level, _refit_df(model, at)) * np.sqrt(variances)


def _variances(own: Pointwise, uncertainty: Uncertainty, refits: Iterable[Array]) -> Array:
    """The refits', or if that is less, the variance with the choices taken as given."""
    (sums, squares), count = np.zeros((2, len(own.values))), len(uncertainty.refits)
    for values in refits:
        sums += values - own.values
        squares += (values - own.values) ** 2
    distances = refit_variance(squares / count, (squares - sums**2 / count) / (count - 1))
    given = (
        own.variances * own.fit.residual_variance
        if own.fit.has_df and own.fit.residual_df > 0
        else 0
    )
    return np.fmax(
        uncertainty.inflation * distances, np.where(np.isinf(own.variances), np.inf, given)
    )


def _refit_df(model: Model[Any], at: int) -> float:
    grouping = model.schema.grouping
    return max((grouping.size if grouping else model.fits[at].rows) - 1, 1)


def textbook_widths(own: Pointwise, level: float, noise: Array | float = 0) -> Array:
    """Half-widths for these values, plus errors of `noise` times the unit variance.

    Any degrees of freedom that were spent in choosing are charged.
    """
    fit, _, variances = own
    spent = (fit.selection.spent_df or 0) if fit.selection else 0
    df = max(fit.residual_df - spent, min(fit.residual_df, 1))
    squares = variances * (1 + spent / max(fit.df, 1)) + noise
    if df <= 0:
        return np.full(len(variances), np.inf)
    deviation = (
        t_multiplier(1 - level, fit.error_df - fit.residual_df + df)
        * (fit.residual_variance * fit.residual_df / df) ** 0.5
    )
    return np.where(
        np.isinf(squares), np.inf, deviation * np.sqrt(np.where(np.isinf(squares), 0, squares))
    )
