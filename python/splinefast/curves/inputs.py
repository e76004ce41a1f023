"""Checking curves, times and coordinates."""

from __future__ import annotations

import datetime
import math
from typing import TYPE_CHECKING, Any

import numpy as np

from splinefast._inputs import Array, Data, as_floats, as_number, require_finite
from splinefast._order import require_same_order
from splinefast._times import as_days_or_floats

if TYPE_CHECKING:
    from splinefast._types import ArrayLike

_SITE_FIELDS = ("curves", "coords")
# Sums of squares of larger values can overflow.
_LARGEST = 1e140


def as_curves(value: Data) -> Array:
    """(sites, variables, times), or (sites, times) for one variable, with NaN where missing."""
    curves = as_floats(value, "curves")
    if curves.ndim not in (2, 3):
        raise ValueError(
            f"curves must have shape (sites, variables, times) or (sites, times), not "
            f"{curves.shape}. Reshape your data with curves[None] for one site"
        )
    if curves.size == 0:
        raise ValueError(
            f"curves is empty: it has {len(curves)} sample(s) and {curves.shape[-1]} feature(s) "
            f"(shape={curves.shape}) while a minimum of 1 is required."
        )
    if max(np.fmax.reduce(curves, axis=None), -np.fmin.reduce(curves, axis=None)) > _LARGEST:
        require_finite(np.where(np.isnan(curves), 0, curves), "curves", value)
        raise ValueError(f"curves has values beyond ±{_LARGEST:g}: change its units")
    return curves


def as_times(value: Data, count: int) -> Array:
    """`count` increasing times, by default 0, 1, 2, …. Dates and durations become days."""
    if count < 2:
        raise ValueError("curves has 1 time (1 feature(s)), but a curve needs at least 2")
    if value is None:
        return np.arange(count, dtype=float)
    times = as_days_or_floats(value, "times")
    if times.shape != (count,):
        raise ValueError(f"times must have shape ({count},) to match curves, not {times.shape}")
    require_finite(times, "times")
    if not (rising := np.diff(times) > 0).all():
        raise ValueError(f"times must increase, but does not at index {rising.argmin() + 1}")
    return times.copy()


def are_dates(times: Data) -> bool:
    """For what `as_times` has accepted."""
    return times is not None and isinstance(np.asarray(times)[0], datetime.date | np.datetime64)


def as_coords(value: Data, sites: int | None = None) -> Array:
    """Two finite coordinates for each site."""
    coords = as_floats(value, "coords")
    if coords.shape[1:] != (2,) or sites not in (None, len(coords)):
        expected = f"({sites or 'sites'}, 2)"
        raise ValueError(f"coords must have shape {expected}, a row per site, not {coords.shape}")
    require_finite(coords, "coords", value)
    return coords


def number_unless(word: str, value: Any, name: str, below: float = math.inf) -> float | None:
    """A number that is at least 0, or None for the `word` that leaves the choice to the fit."""
    if not isinstance(value, str):
        return as_number(value, name, below=below)
    if value != word:
        raise ValueError(f"{name} must be {word!r} or a number, not {value!r}")
    return None


def pack_sites(curves: ArrayLike, coords: ArrayLike) -> np.ndarray[Any, np.dtype[np.void]]:
    """One record per site, to pass to `SpatialFunctionalLogit` in place of the curves.

    scikit-learn's named scorers and `cross_val_predict` hand nothing but X to `predict_proba`.
    Packed sites bring their coordinates through those.
    """
    require_same_order(curves=curves, coords=coords)
    values = as_curves(curves)
    fields = [("curves", float, values.shape[1:]), ("coords", float, (2,))]
    sites = np.empty(len(values), fields)
    sites["curves"], sites["coords"] = values, as_coords(coords, len(values))
    return sites


def unpack_sites(curves: Data, coords: Data) -> tuple[Data, Data]:
    """The curves and coordinates, whether they come packed or apart."""
    if not (isinstance(curves, np.ndarray) and curves.dtype.names == _SITE_FIELDS):
        return curves, coords
    if coords is not None:
        raise ValueError("coords is given twice: the packed sites already hold coordinates")
    return curves["curves"], curves["coords"]
