"""Mixtures of several sets of knots, in which each predictor takes its own from any one."""

from __future__ import annotations

from typing import Any

import numpy as np

from splinefast._inputs import Array, IntArray
from splinefast._splinefast import gcv_of
from splinefast.data.sample import Sample
from splinefast.fitting.objective import EXACT
from splinefast.terms.grids import stacked

_BATCH = 20_000  # the mixtures whose knots are held at a time


def best_mixtures(sample: Sample, winners: list[Array], keep: int, total: float) -> tuple[Any, ...]:
    """The fields of a `Candidates`, from (predictors, knots) winners. `total` is the null RSS."""
    options = stacked(winners)
    _, width, places = options.shape
    radices = np.where(sample.axes.sizes > 0, len(winners), 1)
    strides, count = np.cumprod(radices[::-1])[::-1] // radices, int(radices.prod())

    def mixtures(numbers: Any) -> Array:
        return options[numbers[:, None] // strides % radices, np.arange(width)]

    rss, (ranks, sizes) = np.empty(count), np.empty((2, count), dtype=np.intp)
    for first in range(0, count, _BATCH):
        batch = np.arange(first, min(first + _BATCH, count))
        knots = mixtures(batch)
        rss[batch], ranks[batch] = sample.native.score(knots.reshape(len(batch), -1), places)
        sizes[batch] = knot_counts(knots).sum(axis=1)
    rss = sample.mean_rss(rss)
    df = ranks.astype(float)
    gcv = gcv_of(rss, df, sample.rows)
    best = ranking(gcv, sizes, total / sample.rows)[:keep]
    return mixtures(best), gcv[best], rss[best], ranks[best], df[best]


def knot_counts(knots: Array) -> Any:
    return (~np.isnan(knots)).sum(axis=2)


def ranking(gcv: Array, sizes: Any, variance: float) -> IntArray:
    """Best first. Of those that tie with the least GCV, the fewest knots win."""
    scores = np.maximum(gcv, EXACT.perfect * variance)
    return np.lexsort((sizes, np.where(EXACT.beats(scores.min(), scores), scores, 0)))
