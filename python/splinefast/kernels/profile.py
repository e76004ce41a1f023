"""What grids and bases need to know about each predictor's values."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from splinefast import _splinefast
from splinefast._inputs import Array, IntArray

# Columns are sorted in groups of about this many values, which bounds the extra memory.
_GROUP_VALUES = 1 << 22
_PARALLEL_VALUES = 1 << 18
# A range this small, relative to the values, is rounding.
_CONSTANT = 8 * np.finfo(float).eps


@dataclass(frozen=True)
class Profile:
    """One entry, or one row, for each predictor."""

    lower: Array
    upper: Array
    median: Array
    distinct: IntArray
    quantiles: Array

    @property
    def bounds(self) -> Array:
        """The (predictors, 2) ends of the ranges."""
        return np.array([self.lower, self.upper]).T


def profile_of(X: Array, probabilities: Array, threads: int = 0) -> Profile:
    """Sort each column once. Quantiles interpolate linearly, as NumPy's do by default."""
    rows, columns = X.shape
    positions = np.concatenate([(0, 1, 0.5), probabilities]) * (rows - 1)
    # A position that is whole but for rounding must give the value there exactly, ties and all.
    below = (positions * (1 + _CONSTANT)).astype(np.intp)
    above = np.minimum(below + 1, rows - 1)
    shares = positions - below
    shares[shares <= _CONSTANT * positions] = 0
    values = np.empty((columns, len(positions)))
    distinct = np.empty(columns, dtype=np.intp)

    def describe(group: slice) -> None:
        ordered = X[:, group].T.copy()
        ordered.sort()
        start = ordered[:, below]
        values[group] = start + shares * (ordered[:, above] - start)
        changes = ordered[:, 1:] != ordered[:, :-1]
        distinct[group] = (
            changes.sum(axis=1) if rows < 1000 else list(map(np.count_nonzero, changes))
        )

    if X.size < _PARALLEL_VALUES:
        describe(slice(None))
    else:
        workers = threads or _splinefast.default_threads()
        width = max(
            1,
            min(
                _GROUP_VALUES // (rows * workers),
                _PARALLEL_VALUES // rows + 2,
                -(-columns // workers),
            ),
        )
        with ThreadPoolExecutor(workers) as pool:  # NumPy sorts without the GIL
            list(pool.map(describe, (slice(at, at + width) for at in range(0, columns, width))))
    lower, upper = values[:, 0], values[:, 1]
    distinct[upper - lower <= _CONSTANT * np.abs(upper)] = 0
    return Profile(lower, upper, values[:, 2], distinct + 1, values[:, 3:])
