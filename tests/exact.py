"""Least squares in arbitrary precision."""

import mpmath
import numpy as np


def exact_solution(a, b, weights=None, digits=120):
    """The minimum-norm solution, for a matrix of full column or row rank."""
    with mpmath.workdps(digits):
        matrix, side = mpmath.matrix(a.tolist()), mpmath.matrix(b.tolist())
        if len(a) < a.shape[1]:
            solution = matrix.T * mpmath.lu_solve(matrix * matrix.T, side)
        else:
            # Equilibrated, so that the solver's pivot threshold is not met through units alone.
            scale = mpmath.diag([1 / mpmath.mpf(size) for size in np.abs(a).max(axis=0)])
            matrix = matrix * scale
            left = matrix.T if weights is None else matrix.T * mpmath.diag(weights.tolist())
            solution = scale * mpmath.lu_solve(left * matrix, left * side)
        return np.array(solution.tolist(), dtype=float)[:, 0]


def with_condition(random, rows, columns, condition):
    """A random matrix whose singular values fall geometrically from 1 to 1 / condition."""
    size = min(rows, columns)
    left = np.linalg.qr(random.standard_normal((rows, size))).Q
    right = np.linalg.qr(random.standard_normal((columns, size))).Q
    return left * np.geomspace(1, 1 / condition, size) @ right.T


def with_rank(random, rows, columns, rank):
    return random.standard_normal((rows, rank)) @ random.standard_normal((rank, columns))
