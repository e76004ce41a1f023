"""Guards against rounding that several layers share."""

from __future__ import annotations

import numpy as np

from splinefast._inputs import Array, IntArray

# Keeps a sum of squares of 0 out of a denominator or a logarithm, and changes no other.
TINY = 1e-300


def largest_first(values: Array, decimals: int = 6) -> IntArray:
    """Those that agree to that many decimals stay in order, whatever the units or the processor."""
    return np.argsort(-np.round(values, decimals), kind="stable")
