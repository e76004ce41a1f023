"""Confidence and prediction intervals."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import special

from splinefast._inputs import Array
from splinefast.fitting.families import Family
from splinefast.fitting.fit import Pointwise
from splinefast.inference.distributions import t_multiplier
from splinefast.inference.error_sizes import SCORES, sizes_at
from splinefast.inference.refits import refit_variance
from splinefast.model.evidence import Uncertainty
from splinefast.model.model import Model
from splinefast.storage.state import Stored
from splinefast.terms.spline import Spline

if TYPE_CHECKING:
    from splinefast._types import DataFrame

# A fit's variance at a row is within the usual up to this multiple of its mean.
_USUAL_RANGE = 3
# A refit that is out by this, a factor of 20, already says that the mean is unknown. Further moves,
# even toward 0, would only take an upper limit far past anything seen.
_LONGEST_LOG_MOVE = 3
_RUN_ROWS = 1 << 14  # at which the refits' values are held at a time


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
        return mean, *_textbook_limits(own, family, latent, level, noise)
    variances = _variances(own, _row_variances(uncertainty, own, family, inputs, rule, threads))
    limits = _RefitLimits(family, uncertainty, latent, variances, level, _refit_df(model, at))
    sizes = sizes_at(uncertainty, inputs, latent, threads)
    if noise is None or sizes is None:
        return mean, *limits.of_mean(sizes)
    return mean, *limits.of_new_rows(sizes * np.sqrt(noise))


def _row_variances(
    uncertainty: Uncertainty, own: Pointwise, family: Family, inputs: Array, rule: str, threads: int
) -> Array:
    """Of the fit's latent values, from the refits'."""
    distances = np.empty(len(inputs))
    for top in range(0, len(inputs), _RUN_ROWS):
        run = slice(top, top + _RUN_ROWS)
        moves = uncertainty.bundle(inputs[run], rule, threads)
        moves -= own.values[run]
        if family.link == "log":
            moves.clip(-_LONGEST_LOG_MOVE, _LONGEST_LOG_MOVE, out=moves)
        distances[run] = _distances(moves)
    return uncertainty.inflation * distances


@dataclass(frozen=True)
class _RefitLimits:
    """At some rows, whose latent values have these variances. Limits are on the scale of y."""

    family: Family
    uncertainty: Uncertainty
    latent: Array
    variances: Array
    level: float
    df: float

    def _around(self, variances: Array) -> tuple[Array, Array]:
        widths = t_multiplier(1 - self.level, self.df) * np.sqrt(variances)
        return self.family.mean(self.latent - widths), self.family.mean(self.latent + widths)

    def of_new_rows(self, sizes: Array) -> tuple[Array, Array]:
        """Whose errors have these sizes."""
        score, mean = special.ndtri((1 + self.level) / 2), self.family.mean(self.latent)
        ends = np.interp([-score, score], SCORES, self.uncertainty.quantiles)
        ends *= max(score / SCORES[-1], 1)
        # The errors include the fit's usual variance, but not that of a row far from the others.
        usual = _USUAL_RANGE * self.uncertainty.variance
        lower, upper = self._around(np.maximum(self.variances - usual, 0))
        lower = mean - np.hypot(min(ends[0], 0) * sizes, mean - lower)
        upper = mean + np.hypot(max(ends[1], 0) * sizes, upper - mean)
        return lower if self.family.ratio is None else np.maximum(lower, 0), upper

    def of_mean(self, sizes: Array | None) -> tuple[Array, Array]:
        """What the fit misses is part of its errors: it is large where they are, and no larger."""
        bias, sizing = self.uncertainty.bias, self.uncertainty.sizing
        if sizes is None or sizing is None:
            return self._around(self.variances + bias)
        lower, upper = self._around(self.variances + bias * sizes**2 / sizing.mean_square)
        mean, new = self.family.mean(self.latent), self.of_new_rows(sizes)
        # The errors' quantiles are known only to within about this factor.
        most = (1 + 2 / np.sqrt(self.df)) * np.maximum(mean - new[0], new[1] - mean)
        return np.maximum(lower, mean - most), np.minimum(upper, mean + most)


def _textbook_limits(
    own: Pointwise, family: Family, latent: Array, level: float, noise: Any
) -> tuple[Array, Array]:
    relative = 0 if noise is None else noise * own.fit.rows / own.fit.total_weight
    if noise is None or family.ratio is None:
        widths = textbook_widths(own, level, relative)
        return family.mean(latent - widths), family.mean(latent + widths)
    # An error's variance, and that of the mean, grow with the mean as the family says.
    mean = family.mean(latent)
    information = family.information(family.at(mean, latent[:, None]))
    widths = mean * textbook_widths(own, level, relative / information)
    return np.maximum(mean - widths, 0), mean + widths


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
    distances = _distances(np.array(list(map(effect, uncertainty.refits))) - own.values)
    variances = _variances(own, uncertainty.inflation * distances)
    return own.values, t_multiplier(1 - level, _refit_df(model, at)) * np.sqrt(variances)


def _distances(moves: Array) -> Array:
    """The `refit_variance` of some values, from the (refits, values) differences from the fit."""
    sums, squares, count = moves.sum(axis=0), np.einsum("ij,ij->j", moves, moves), len(moves)
    return refit_variance(squares / count, (squares - sums**2 / count) / (count - 1))


def _variances(own: Pointwise, of_refits: Array) -> Array:
    """The refits', or if that is less, the variance with the choices taken as given."""
    is_counted = own.fit.has_df and own.fit.residual_df > 0
    given = own.variances * own.fit.residual_variance if is_counted else 0
    return np.fmax(of_refits, np.where(np.isinf(own.variances), np.inf, given))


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
    multiplier = t_multiplier(1 - level, fit.error_df - fit.residual_df + df)
    deviation = multiplier * (fit.residual_variance * fit.residual_df / df) ** 0.5
    # What the data do not determine stays unknown, even in a perfect fit.
    return deviation * np.sqrt(squares) if deviation else np.where(np.isinf(squares), np.inf, 0.0)
