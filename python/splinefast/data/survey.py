"""What a first reading of some chunks finds out: ranges, moments and a sample of the rows."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from splinefast import _splinefast
from splinefast._inputs import Array, IntArray
from splinefast._precision import coarser
from splinefast.data.source import Rows
from splinefast.terms.axes import mean_and_spread

# Quantiles come from a uniform sample of about `_SAMPLED_VALUES`, within these numbers of rows.
_FEWEST_SAMPLED, _MOST_SAMPLED = 1000, 1 << 16
_SAMPLED_VALUES = 1 << 21


@dataclass(frozen=True)
class Survey:
    rows: int
    weight: float
    means: Array
    spreads: Array
    extremes: Array  # (2, predictors)
    heaviest: float
    sampled: Array
    sampled_weights: Array
    priorities: Array  # of the sampled rows; the lowest of all are a uniform sample
    rtol: Array | None
    responses: Array | None  # for as long as every row is sampled

    @classmethod
    def of(cls, source: Rows, index: int) -> Survey:
        rows = len(source.X)
        priorities = np.random.default_rng(index).random(rows)
        weights = source.weights_or_ones()
        extremes = np.array([source.X.min(axis=0), source.X.max(axis=0)])
        kept = _lowest(priorities, source.X.shape[1])
        spread = mean_and_spread(source.Y, source.weights)
        return cls(
            rows,
            weights.sum(),
            *spread,
            extremes,
            source.weight_unit,
            source.X[kept],
            weights[kept],
            priorities[kept],
            source.rtol,
            _joined([source.Y], len(kept) == rows),
        )

    def __add__(self, other: Survey) -> Survey:
        if (self.extremes.shape, self.means.shape) != (other.extremes.shape, other.means.shape):
            raise ValueError("every chunk must have the same columns in X and in y")
        means, spreads = _splinefast.merge_spreads(
            np.array([self.means, self.spreads]),
            self.weight,
            np.array([other.means, other.spreads]),
            other.weight,
        )
        both = np.vstack([self.extremes, other.extremes])
        priorities = np.concatenate([self.priorities, other.priorities])
        sampled = np.vstack([self.sampled, other.sampled])
        weights = np.concatenate([self.sampled_weights, other.sampled_weights])
        if len(kept := _lowest(priorities, sampled.shape[1])) < len(sampled):
            sampled, weights, priorities = sampled[kept], weights[kept], priorities[kept]
        return Survey(
            self.rows + other.rows,
            self.weight + other.weight,
            means,
            spreads,
            np.array([both.min(axis=0), both.max(axis=0)]),
            max(self.heaviest, other.heaviest),
            sampled,
            weights,
            priorities,
            coarser(self.rtol, other.rtol),
            _joined([self.responses, other.responses], len(kept) == self.rows + other.rows),
        )


def _joined(parts: list[Array | None], is_whole: bool) -> Array | None:
    present = [part for part in parts if part is not None]
    is_small = sum(part.size for part in present) <= _SAMPLED_VALUES
    return np.vstack(present) if is_whole and is_small and len(present) == len(parts) else None


def _lowest(priorities: Array, width: int) -> IntArray:
    """The rows to keep in a sample of this many predictors."""
    size = min(_MOST_SAMPLED, max(_SAMPLED_VALUES // width, _FEWEST_SAMPLED))
    if size >= len(priorities):
        return np.arange(len(priorities))
    return np.argpartition(priorities, size)[:size]
