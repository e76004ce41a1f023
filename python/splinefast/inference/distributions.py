"""Tail probabilities. These are the functions behind `scipy.stats`, without its cost per call."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import special

from splinefast._inputs import Array
from splinefast._numbers import TINY


def ratio(numerator: Any, denominator: Any) -> Any:
    """A quotient that is quietly infinite or NaN for perfect and saturated fits."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.divide(numerator, denominator)


def f_tail(statistic: Any, df: Any, residual_df: Any) -> Any:
    """The upper tail of F, or NaN without degrees of freedom."""
    return special.fdtrc(df, residual_df, statistic)


def t_multiplier(miss: Any, df: float) -> Any:
    """The half-width, in standard errors, of an interval that misses with this probability."""
    return -special.stdtrit(df, miss / 2)


def combined(p_values: Array, weights: Array) -> Array:
    """One p-value from dependent tests of one hypothesis, along the last axis. NaNs are skipped.

    For correlated tests Simes's rule rejects a little too seldom, and the Cauchy combination a
    little too often. This is their harmonic mean, which also stops a p-value near 1 from cancelling
    the others, as it can in the Cauchy combination alone.
    """
    order = np.argsort(p_values, axis=-1)
    ordered = np.take_along_axis(p_values, order, axis=-1)
    shares = weights[order] * ~np.isnan(ordered)
    shares = ratio(shares, shares.sum(axis=-1, keepdims=True))
    simes = np.fmin.reduce(ordered / np.cumsum(shares, axis=-1), axis=-1)
    scores = shares / np.tan(np.pi * np.maximum(ordered, TINY))
    cauchy = np.arctan2(1, np.nansum(scores, axis=-1)) / np.pi
    return np.minimum(2 * simes / (1 + simes / cauchy), 1)


def studentised_tail(statistic: Any, df: Any, units: Any) -> Any:
    """The tail of a sum of squared scores whose variances come from the same `units` errors.

    That is lighter than χ²'s. The statistic is a beta variable if the errors weigh equally, and
    this is the likelihood ratio's expansion for that, with Bartlett's factor.
    """
    units = np.maximum(units, df + 2)
    # An expansion says nothing of the far tail, which is left as cautious as χ².
    near = np.minimum(statistic, 2 * df + 8)
    return special.chdtrc(df, statistic + near * (near - df - 2) / (2 * units + df + 2))
