"""Grids of possible knots, as matrices with a row for each predictor and NaN in unused places."""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from splinefast import _splinefast
from splinefast._inputs import Array
from splinefast.terms.profile import Profile

SPACINGS = ("quantile", "uniform")
LARGEST_GRID = 5000  # see cpp/gcv/binning.cpp


@lru_cache(maxsize=64)
def even_shares(size: int) -> Array:
    """j / (size + 1) for j = 1..size."""
    shares = np.arange(1.0, size + 1) / (size + 1)
    shares.flags.writeable = False
    return shares


def grid_points(profile: Profile, spacing: str, shares: Array, degree: int) -> Array:
    """Without ties and end points. The profile has these quantiles."""
    return _splinefast.place_grids(profile.table, shares, spacing == "uniform", degree)


def without_slivers(profile: Profile, points: Array, degree: int) -> Array:
    """Given points, with NaN for those that are inside the range only by rounding."""
    return _splinefast.without_slivers(profile.table, points, degree)


def unpadded(matrix: Array) -> list[Array]:
    """The rows of a matrix, without their NaNs."""
    return _splinefast.unpadded(matrix)


def stacked(matrices: list[Array]) -> Array:
    """(matrices, predictors, places), with as many places as the widest has."""
    result = np.full(
        (len(matrices), len(matrices[0]), max(own.shape[1] for own in matrices)), np.nan
    )
    for target, own in zip(result, matrices, strict=True):
        target[:, : own.shape[1]] = own
    return result
