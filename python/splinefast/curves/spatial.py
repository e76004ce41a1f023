"""Distances between sites, and the correlation of the spatial field."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from splinefast._blas import product
from splinefast._inputs import Array

GEOMETRIES = ("planar", "lonlat")
_EARTH_RADIUS_KM = 6371.0088
# Correlations past this many ranges are 0 to rounding, and subnormal numbers are slow.
_FARTHEST = 50.0
_BLOCK = 2**15  # pairs of sites
# In degrees. A smaller difference between two spans of longitude may be rounding.
_SAME_SPAN = 1e-9
_MAP_MARGIN = 0.06  # of the longer side


def positions(coords: Array, geometry: str) -> Array:
    """Points whose straight-line distances are the model's.

    On the globe these are chords, in kilometres. With arcs, the smoother Matérn correlations would
    not be positive definite.
    """
    if geometry == "planar":
        return coords.copy()
    if (outside := np.abs(coords) > (360, 90)).any():
        row = int(outside.any(axis=1).argmax())
        raise ValueError(
            f"coords must be (longitude, latitude) in degrees, but row {row} is "
            f"{tuple(coords[row].tolist())}"
        )
    longitude, latitude = np.radians(coords.T)
    ring = np.cos(latitude)
    unit = ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)
    return _EARTH_RADIUS_KM * np.column_stack(unit)


@dataclass(frozen=True)
class Matern:
    """ρ(d/φ) = p(x)·exp(−x), where x = rate·d/φ and p is a polynomial, highest power first."""

    rate: float
    polynomial: tuple[float, ...]

    def correlation(self, distances: Array, range_: float) -> Array:
        return self._damped(np.array(self.polynomial), distances, range_)

    def slope(self, distances: Array, range_: float) -> Array:
        """The derivative of the correlation in log φ, which is x(p − p′)·exp(−x)."""
        difference = np.polysub(self.polynomial, np.polyder(self.polynomial))
        return self._damped(np.append(difference, 0), distances, range_)

    def _damped(self, polynomial: Array, distances: Array, range_: float) -> Array:
        x = distances * (self.rate / range_)
        np.minimum(x, _FARTHEST, out=x)
        values = np.full_like(x, polynomial[0])
        for coefficient in polynomial[1:]:
            values *= x
            values += coefficient
        values *= np.exp(np.negative(x, out=x), out=x)
        return values


KERNELS = {
    "exponential": Matern(1, (1,)),
    "matern32": Matern(3**0.5, (1, 1)),
    "matern52": Matern(5**0.5, (1 / 3, 1, 1)),
}


@dataclass(frozen=True)
class Field:
    """A fitted field: a weighted sum of correlations with the training sites."""

    sites: Array  # positions
    weights: Array  # (sites, classes)
    correlation: Matern
    range: float

    def at(self, points: Array) -> Array:
        """(points, classes), a block of points at a time so that the work stays in cache."""
        values = np.empty((len(points), self.weights.shape[1]))
        rows = max(1, _BLOCK // len(self.sites))
        for first in range(0, len(points), rows):
            block = slice(first, first + rows)
            near = self.correlation.correlation(cdist(points[block], self.sites), self.range)
            values[block] = product(near, self.weights)
        return values


def gathered(coords: Array) -> Array:
    """Sites with their longitudes on the shortest arc that holds them, which may pass 180°."""
    longitudes = coords[:, 0] % 360
    ordered = np.sort(longitudes)
    west = ordered[np.diff(ordered, prepend=ordered[-1] - 360).argmax()]
    longitudes[longitudes < west] += 360
    if np.ptp(longitudes) > np.ptp(coords[:, 0]) - _SAME_SPAN:
        return coords
    return np.column_stack([longitudes - 360 * (longitudes.max() > 360), coords[:, 1]])


def map_corners(coords: Array, is_lonlat: bool) -> Array:
    """The lower left and upper right of a map that covers the sites with a margin."""
    coords = gathered(coords) if is_lonlat else coords
    low, high = coords.min(axis=0), coords.max(axis=0)
    margin = _MAP_MARGIN * ((high - low).max() or 1)
    corners = np.array([low - margin, high + margin])
    return corners.clip((-360, -90), (360, 90)) if is_lonlat else corners
