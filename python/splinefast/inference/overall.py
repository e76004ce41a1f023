"""The test of "no predictor matters", by permutation.

Each term t has the score z² = (Σ t·r)² / Σ t²r², which skewed, heavy or uneven errors cannot
inflate. The statistic is the mean of exp(z²/2), so one strong term counts as do many weak ones.
"""

from __future__ import annotations

import math

import numpy as np
from scipy import special

from splinefast._inputs import Array
from splinefast._numbers import TINY
from splinefast.inference.features import curves, indicators, unit
from splinefast.inference.linearised import Linearised

# Of a trend, a bend, and two shapes with more turns.
_SHAPE_WEIGHTS = np.array([0.5, 0.25, 0.15, 0.1])
_DRAWS = 499  # so that 5% and 1% are among the p-values
_BATCH_VALUES = 1 << 21
# A draw this close to the observed statistic equals it.
_TIE = 1e-9
# Beyond this many of the largest draws, the statistic's tail is taken to fall as its inverse.
_TAIL_DRAWS = 10
# A bound under this needs no draws.
_PLAIN_P_VALUE = 1e-6


def overall_p_value(
    problem: Linearised, X: Array, levels: dict[int, int], is_linear: bool
) -> float:
    """`levels` has the size of each column of X that is a category."""
    family, y = problem.family, problem.y
    level = family.guess(y if family.ratio else y - problem.offsets, problem.prior)[0]
    latent = np.full(len(y), level) + problem.offsets
    if family.ratio:
        latent -= np.mean(problem.offsets)
    local = (family := family.tuned(y, y - latent)).at(y, latent[:, None])
    information = family.information(local)
    roots = np.sqrt(problem.prior * information)
    residuals = unit(roots * local.gradient[:, 0] / information, roots)

    shapes = _SHAPE_WEIGHTS[: 1 if is_linear else None]
    numeric = np.delete(X[problem.order].T, list(levels), axis=0)
    parts = [curves(numeric, len(shapes)).reshape(-1, len(y))]
    parts += [indicators(X[problem.order, index], size) for index, size in levels.items()]
    terms = unit(np.vstack(parts) * roots, roots)
    weights = np.concatenate(
        [np.tile(shapes, len(numeric)), *(np.full(len(own), 1 / len(own)) for own in parts[1:])]
    )
    is_used = terms.any(axis=1)
    if not (is_used.any() and residuals.any()):
        return np.nan if residuals.any() else 1.0
    terms, weights = terms[is_used], weights[is_used] / weights[is_used].sum()

    def statistic(sums: Array, squares: Array) -> Array:
        halves = sums * sums / (2 * squares + TINY)
        largest = halves.max(axis=-1)
        return largest + np.log(np.exp(halves - largest[..., None]) @ weights)

    scores = problem.sums(terms * residuals)
    sums, squares = scores.sum(axis=1), np.vecdot(scores, scores)
    bound = (special.chdtrc(1, sums * sums / (squares + TINY)) / weights).min()
    if bound < _PLAIN_P_VALUE:
        return float(bound)
    random, draws = np.random.default_rng(0), list[Array]()
    squared, step = terms * terms, max(_BATCH_VALUES // max(terms.shape), 1)
    for done in range(0, _DRAWS, step):
        count = min(step, _DRAWS - done)
        if problem.has_groups:
            signs = random.choice([-1.0, 1.0], (count, scores.shape[1]))
            draws.append(statistic(signs @ scores.T, squares))
        else:
            shuffled = random.permuted(np.tile(residuals, (count, 1)), axis=1)
            draws.append(statistic(shuffled @ terms.T, shuffled**2 @ squared.T))
    null, seen = np.sort(np.concatenate(draws)), statistic(sums, squares) - _TIE
    if (above := np.count_nonzero(null >= seen)) >= _TAIL_DRAWS:
        return (1 + above) / (1 + _DRAWS)
    return _TAIL_DRAWS / (1 + _DRAWS) * math.exp(null[-_TAIL_DRAWS] - seen)
