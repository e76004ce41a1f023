"""How the size of a model's errors changes from row to row, and their shape apart from that."""

from __future__ import annotations

import numpy as np
from scipy import special

from splinefast._inputs import Array, IntArray
from splinefast._numbers import TINY, largest_first
from splinefast.data.columns import Columns
from splinefast.data.schema import Schema
from splinefast.data.source import Rows
from splinefast.fitting.families import Gamma
from splinefast.fitting.objective import Objective
from splinefast.inference.features import curves, unit
from splinefast.model.evidence import Sizing, Uncertainty
from splinefast.search.plan import Options
from splinefast.search.rounds import fit_model
from splinefast.terms.spline import Spline

# The normal scores at which the errors' quantiles are kept.
SCORES = np.linspace(-3.5, 3.5, 29)
# The errors' quantiles are drawn toward the normal's, as if by this many rows.
_NORMAL_ROWS = 40
# The size may follow the fit and this many inputs, each if its χ² reaches the second.
_MOST_INPUTS, _LEAST_SCORE = 6, 4
_SIZING_ROWS = 1 << 14
# Of the mean size. It keeps an error of nearly 0 from being strong evidence of a small size.
_FLOOR = 0.05
# Sizes are noisy, so their curve is kept stiff: by dear knots, and by few and long segments.
_KNOT_PENALTY, _MOST_SEGMENTS, _SHORTEST_SEGMENT = 8, 10, 10
# A column's bulk reaches this many times the median distance from its median, ties apart.
_BULK_WIDTH = 4
_FEWEST_LARGEST = 5  # the rows whose mean size can set the largest


def fit_sizes(
    X: Array, errors: Array, units: IntArray, categories: list[int], threads: int
) -> tuple[Spline, Array, Sizing]:
    """The log of the size, the quantiles of the errors over it, and its limits.

    The fit is the last column of X. `units` numbers the rows' groups, or else the rows.
    """
    sizes, rows = np.abs(errors), slice(None, None, 1 + len(errors) // _SIZING_ROWS)
    sizes += _FLOOR * sizes.mean()
    count, chosen = len(np.unique(units)), _sizing(X[rows], sizes[rows], units[rows], categories)
    centres, widths = np.zeros(X.shape[1]), np.ones(X.shape[1])
    for index in chosen.tolist():
        centres[index] = np.median(X[rows, index])
        distances = np.abs(X[rows, index] - centres[index])
        widths[index] = _BULK_WIDTH * np.median(distances[distances > 0])
    values = np.arcsinh((X[rows, chosen] - centres[chosen]) / widths[chosen])
    if not len(chosen):
        # A column of zeros leaves the size constant.
        values, chosen = np.zeros((len(values), 1)), np.zeros(1, np.intp)
    schema = Schema(Columns(len(chosen)), Columns(1, ["y"]), True)
    segment = max(len(values) // _MOST_SEGMENTS, _SHORTEST_SEGMENT)
    options = Options(refine=False, min_segment=segment)
    # The rows of a group may all tell the same.
    objective = Objective(knot_penalty=_KNOT_PENALTY * max(len(values) / count, 1))
    source = Rows(values, sizes[rows, None], None, threads)
    [size] = fit_model(source, schema, options, objective, Gamma()).splines
    bounds = np.zeros((X.shape[1], 2))
    bounds[chosen] = size.bounds
    size = size.widened(chosen, bounds)
    free = _sizes_at(size, Sizing(centres, widths, np.inf, 1), X[:, :-1], X[:, -1], threads)
    # The rows with the largest fitted sizes show how large those can really be.
    means = sizes[np.argsort(-free, kind="stable")].cumsum() / np.arange(1, len(sizes) + 1)
    fitted = np.minimum(free, most := float(means[_FEWEST_LARGEST - 1 :].max()))
    sizing = Sizing(centres, widths, most, float(np.mean(fitted**2)))
    return size, _quantiles(errors / fitted, count, len(size.basis)), sizing


def sizes_at(uncertainty: Uncertainty, inputs: Array, latent: Array, threads: int) -> Array | None:
    """At unit weight, or None if the errors have no size."""
    if uncertainty.size is None:
        return None
    return _sizes_at(uncertainty.size, uncertainty.sizing, inputs, latent, threads)


def _sizes_at(
    size: Spline, sizing: Sizing | None, inputs: Array, latent: Array, threads: int
) -> Array:
    used, spline = size.compact
    columns = np.array(
        [latent if at == inputs.shape[1] else inputs[:, at] for at in used.tolist()]
    ).T
    if sizing is not None:
        columns = np.arcsinh((columns - sizing.centres[used]) / sizing.widths[used])
    sizes = np.exp(spline.around_gaps(columns, "constant", threads))
    return sizes if sizing is None else np.minimum(sizes, sizing.most)


def _sizing(X: Array, sizes: Array, units: IntArray, categories: list[int]) -> IntArray:
    """The columns along which the errors' size trends or bends more than by chance."""
    order = np.argsort(units, kind="stable")
    starts, logs = np.flatnonzero(np.diff(units[order], prepend=-1)), np.log(sizes[order])
    scores = unit(curves(X[order].T, 2), np.ones(len(X))) * (logs - logs.mean())
    if len(starts) < len(X):
        scores = np.add.reduceat(scores, starts, axis=2)
    strengths = (scores.sum(axis=2) ** 2 / (np.vecdot(scores, scores) + TINY)).max(axis=1)
    strengths[categories] = 0
    # The fit is the likeliest cause, so it is not charged for the number of inputs.
    strengths[:-1] -= 2 * np.log(X.shape[1])
    best = np.append(np.sort(largest_first(strengths[:-1])[:_MOST_INPUTS]), X.shape[1] - 1)
    return best[strengths[best] > _LEAST_SCORE]


def _quantiles(ratios: Array, count: int, terms: int) -> Array:
    """At the `SCORES`, from `count` independent units and a size with that many terms."""
    ratios = np.sort(ratios)
    df = max(count - 2 * terms, 2)
    normal = np.sqrt(np.mean(ratios**2)) * special.stdtrit(df, special.ndtr(SCORES))
    # Beyond the rows, the outermost error is moved out as a normal quantile would be.
    scores = special.ndtri(np.arange(1, len(ratios) + 1) / (len(ratios) + 1))
    seen = np.interp(SCORES, scores, ratios) * np.maximum(np.abs(SCORES) / scores[-1], 1)
    return (count * seen + _NORMAL_ROWS * normal) / (count + _NORMAL_ROWS)
