"""Matrix products on SciPy's BLAS.

NumPy has a BLAS of its own, and the two thread pools starve each other when calls alternate.
"""

from __future__ import annotations

from scipy.linalg.blas import dgemm

from splinefast._inputs import Array


def product(left: Array, right: Array) -> Array:
    """left @ right in C order, without copying a matrix that is contiguous in either order."""
    flip_left, flip_right = left.flags.f_contiguous, right.flags.f_contiguous
    first, second = (right if flip_right else right.T), (left if flip_left else left.T)
    return dgemm(1.0, first, second, trans_a=flip_right, trans_b=flip_left).T
