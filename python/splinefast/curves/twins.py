"""Sites that are listed more than once, and would otherwise count as independent evidence."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from splinefast._inputs import Array, IntArray

# The share of the repeated rows whose twins must all have their class. Neighbours that only share a
# place or a curve agree far less often, and this leaves room for a few wrong labels.
_LEAST_AGREEMENT = 0.9


@dataclass(frozen=True)
class Twins:
    """Which rows are one site."""

    firsts: IntArray  # each site's first row, in increasing order
    sites: IntArray  # each row's site

    @classmethod
    def among(cls, values: Array | None, labels: IntArray) -> Twins:
        """Rows with the same values and class are one site, if most rows have such twins."""
        rows = np.arange(len(labels))
        if values is None:
            return cls(rows, rows)
        same = _first_equals(values)
        is_repeated = np.bincount(same)[same] > 1
        agrees = is_repeated & ~np.isin(same, same[labels != labels[same]])
        if 2 * agrees.sum() <= len(rows) or agrees.sum() < _LEAST_AGREEMENT * is_repeated.sum():
            return cls(rows, rows)
        keys = _first_equals(np.column_stack([same, labels]).astype(float))
        firsts, sites = np.unique(keys, return_inverse=True)
        # With one site for each class, the values only spell out the classes.
        return cls(firsts, sites) if len(firsts) > labels.max() + 1 else cls(rows, rows)

    def first(self, values: Array) -> Array:
        """Each site's first row."""
        return values if len(self.firsts) == len(values) else values[self.firsts]

    def average(self, values: Array) -> Array:
        """Each site's mean row."""
        sums = np.zeros((len(self.firsts), values.shape[1]))
        np.add.at(sums, self.sites, values)
        return sums / np.bincount(self.sites)[:, None]


def _first_equals(values: Array) -> IntArray:
    """For each row, the first that has the same values and gaps. An empty row equals no other."""
    flat = values.reshape(len(values), -1)
    firsts = np.arange(len(flat))
    seen: dict[bytes, int] = {}
    # Zeros and NaNs each have more than one pattern of bits.
    bits = np.where(missing := np.isnan(flat), np.inf, flat + 0.0)
    for index in np.flatnonzero(~missing.all(axis=1)).tolist():
        firsts[index] = seen.setdefault(bits[index].tobytes(), index)
    return firsts
