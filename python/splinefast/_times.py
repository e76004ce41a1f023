"""Dates and durations as numbers: days since 1970 began in UTC, and days."""

from __future__ import annotations

import datetime
from collections.abc import Sequence
from typing import Any

import numpy as np

from splinefast._inputs import Array, Data, as_floats

_DAY = np.timedelta64(1, "D")
_MICROSECONDS_A_DAY = 86_400_000_000
TIME_TYPES = datetime.date, datetime.timedelta, np.datetime64, np.timedelta64


def days_of(values: Any) -> Array:
    """For an array of NumPy's times. Whole days are taken first, so that every unit agrees."""
    spans = values - np.datetime64(0, "D") if values.dtype.kind == "M" else values
    whole = spans.astype("m8[D]")
    return whole / _DAY + (spans - whole) / _DAY


def as_time_array(times: Sequence[Any]) -> Any:
    """From Python's, pandas's or NumPy's own. One without a zone is taken to be in UTC."""
    if all(isinstance(time, datetime.timedelta | np.timedelta64) for time in times):
        return np.array(times, "m8[us]")
    return np.array([_in_utc(time) for time in times], "M8[us]")


def times_in(array: Any) -> Any:
    """NumPy's times for an array of objects that are all times, and otherwise None."""
    if array.dtype != object or not array.size:
        return None
    if not all(isinstance(own, TIME_TYPES) for own in array.flat):
        return None
    return as_time_array(array.ravel().tolist()).reshape(array.shape)


def _in_utc(time: Any) -> Any:
    offset = time.utcoffset() if isinstance(time, datetime.datetime) else None
    return time if offset is None else time.replace(tzinfo=None) - offset


def as_days_or_floats(value: Data, name: str) -> Array:
    """As `as_floats`, for places along a predictor, which may be times."""
    try:
        return as_floats(value, name)
    except (TypeError, ValueError):
        array = np.asarray(value, None if hasattr(value, "dtype") else object)
        if array.dtype.kind in "mM":
            return days_of(array)
        if (times := times_in(array)) is None:
            raise
        return days_of(times)


def as_dates(days: Any) -> Any:
    """NumPy's dates, to the microsecond."""
    return np.round(np.multiply(days, _MICROSECONDS_A_DAY)).astype(np.int64).astype("M8[us]")


def date_text(days: float, precision: float) -> str:
    """In ISO's form, with the time of day if the precision, in days, calls for it."""
    for unit in "D", "m", "s", "ms":
        step = np.timedelta64(1, unit) / _DAY
        if step <= precision or unit == "ms":
            break
    return str(np.datetime_as_string(np.datetime64(round(days / step), unit), "auto"))
