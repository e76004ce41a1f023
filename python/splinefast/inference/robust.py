"""Whether the textbook's assumptions hold for a fit on given terms, and what serves if not."""

from __future__ import annotations

import math

import numpy as np

from splinefast._inputs import Array
from splinefast._numbers import TINY
from splinefast.fitting.design import without_rows
from splinefast.inference.linearised import Linearised

# Normal errors of one variance pass each of these in over 99 samples of 100.
_MOST_JARQUE_BERA, _MOST_KOENKER = 25, 10
# The variance is checked on about this many values, and on no fewer rows than this.
_CHECKED_VALUES, _LEAST_CHECKED_ROWS = 1 << 16, 1000


def has_plain_errors(inputs: Array, errors: Array) -> bool:
    """Whether weighted residuals could be normal, with a variance that no input moves."""
    step = 1 + len(errors) // max(_CHECKED_VALUES // inputs.shape[1], _LEAST_CHECKED_ROWS)
    rows, size = len(errors), np.abs(errors).max()
    squares = (errors := errors / size) * errors
    variance = squares.sum() / rows
    skew, kurtosis = squares @ errors / rows / variance**1.5, squares @ squares / rows / variance**2
    if rows * (skew**2 / 6 + (kurtosis - 3) ** 2 / 24) > _MOST_JARQUE_BERA:
        return False
    x, squares = inputs[::step] - inputs[0], squares[::step] - squares[::step].mean()
    with np.errstate(over="ignore", invalid="ignore"):
        spreads = np.einsum("ij,ij->j", x, x) / len(x) - (np.einsum("ij->j", x) / len(x)) ** 2
        limit = (_MOST_KOENKER + 2 * math.log(x.shape[1] + 1)) * (squares @ squares) * spreads
        return not (np.einsum("i,ij->j", squares, x) ** 2 > limit + TINY).any()


def sandwich_factor(problem: Linearised) -> Array:
    """In the place of `Fit.factor`: clustered by group with the usual correction, or else HC2."""
    fit = problem.fit
    values = problem.whitened(fit.spline.basis.values(problem.inputs).T)
    vectors = fit.factor.T @ values
    # The weights of classes may have been scaled, which the trace of the hat matrix shows.
    unit = fit.df / np.vecdot(vectors, vectors).sum() if fit.is_dispersion_known else 1.0
    residuals, groups = problem.whitened(problem.errors), len(problem.sizes)
    freedoms = problem.freedoms(vectors * np.sqrt(unit))
    if problem.has_groups:
        freedoms = np.full(groups, (groups - 1) / groups * max(fit.residual_df, 1) / (fit.rows - 1))
    scores = problem.scores(vectors, residuals, freedoms) * unit
    return fit.factor @ without_rows(scores) / np.sqrt(fit.residual_variance)
