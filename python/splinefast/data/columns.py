"""Columns by position or by name, and options that take a value for each."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeGuard

import numpy as np

from splinefast import _splinefast
from splinefast._frames import is_pandas
from splinefast._inputs import Array, BoolArray, Data, IntArray, as_integer, require_finite
from splinefast._times import as_days_or_floats
from splinefast.terms.grids import LARGEST_GRID
from splinefast.terms.spline import HIGHEST_DEGREE


def as_degree(degree: Any) -> int:
    """A degree from 0 to 5."""
    return as_integer(degree, "degree", 0, HIGHEST_DEGREE)


def is_sequence(value: Any) -> TypeGuard[Any]:
    """Whether the value holds several others."""
    return (
        isinstance(value, Iterable) and not isinstance(value, str) and getattr(value, "ndim", 1) > 0
    )


def is_labelled(value: Any) -> bool:
    """Whether the value is a mapping, or a series whose labels are names."""
    if type(value) in (tuple, list, np.ndarray):
        return False
    return isinstance(value, Mapping) or (
        is_pandas(value) and all(isinstance(key, str) for key, _ in value.items())
    )


def plain_names(names: list[Any]) -> list[Any]:
    """Labels that a model file can hold."""
    return [name if type(name) in (str, int, float) else _plain_name(name) for name in names]


def _plain_name(name: Any) -> Any:
    return name.item() if isinstance(name, np.number) else str(name)


@dataclass(frozen=True)
class Columns:
    """How many columns there are, and their names if they have any."""

    count: int
    names: list[Any] | None = None

    @classmethod
    def of(cls, names: list[Any] | None, count: int) -> Columns:
        """For a data frame's labels. Those that only number its columns from 0 are no names."""
        if not names or names == list(range(count)):
            return cls(count)
        if len(set(names)) < count:
            raise ValueError("X has two columns with the same name")
        return cls(count, plain_names(names))

    def check(self) -> bool:
        is_plain = all(type(name) in (str, int, float) for name in self.names or ())
        return (
            is_plain and self.count >= 0 and (self.names is None or len(self.names) == self.count)
        )

    @cached_property
    def labels(self) -> list[str]:
        """The names, or x0, x1 and so on."""
        return list(map(str, self.names or ())) or [f"x{index}" for index in range(self.count)]

    @property
    def are_text(self) -> bool:
        """Whether there are names as scikit-learn understands them."""
        return self.names is not None and all(type(name) is str for name in self.names)

    def label(self, index: int) -> str:
        """A predictor as messages call it."""
        return f"column {self.names[index]!r}" if self.names else f"column {index}"

    def index(self, key: Any, option: str) -> int:
        """The position of a predictor that is given by position or by name.

        Where the names include integers, an integer is a name.
        """
        # True would be found as the name 1.
        if isinstance(key, Hashable) and not isinstance(key, bool) and key in self._places:
            return self._places[key]
        if not isinstance(key, str) and not any(type(name) is int for name in self.names or ()):
            position = as_integer(key, f"a column in {option}", -self.count, self.count - 1)
            return position % self.count
        raise ValueError(f"{option} names the column {key!r}, which is not one of the known names")

    @cached_property
    def _places(self) -> dict[Any, int]:
        return {name: place for place, name in reversed(list(enumerate(self.names or ())))}

    def mask(self, keys: Any, option: str) -> BoolArray:
        """Which predictors are listed. One key, or a mask, will also do."""
        if isinstance(keys, tuple) and not keys:
            return np.zeros(self.count, dtype=bool)
        if is_labelled(keys):
            keys = [key for key, is_listed in keys.items() if is_listed]
        keys = list(keys) if is_sequence(keys) else [] if keys is None else [keys]
        if len(keys) == self.count and all(isinstance(key, bool | np.bool_) for key in keys):
            return np.array(keys)
        mask = np.zeros(self.count, dtype=bool)
        for key in keys:
            if mask[index := self.index(key, option)]:
                raise ValueError(f"{option} lists {self.label(index)} twice; a mask needs booleans")
            mask[index] = True
        return mask

    def each(self, values: Any, option: str, default: Any) -> list[Any]:
        """One entry for each predictor, from a sequence, or from a mapping that may omit some."""
        if is_labelled(values):
            entries = [default] * self.count
            for key, value in values.items():
                entries[self.index(key, option)] = value
            return entries
        if not is_sequence(values):
            raise ValueError(f"{option} needs an entry for each predictor, but is {values!r}")
        entries = list(values)
        if len(entries) != self.count:
            raise ValueError(
                f"{option} needs an entry for each of the {self.count} predictors, "
                f"but has {len(entries)}"
            )
        return entries

    def counts(self, values: Any, option: str) -> IntArray:
        """A number of knots for each predictor. One integer serves for all."""
        if not is_sequence(values):
            return np.full(self.count, as_integer(values, option, 0, LARGEST_GRID), dtype=np.intp)
        entries = self.each(values, option, 0)
        return np.array([as_integer(entry, option, 0, LARGEST_GRID) for entry in entries], np.intp)

    def points(self, values: Data, option: str) -> list[Array]:
        """A finite vector for each predictor. With one predictor it need not be nested."""
        if type(values) is np.ndarray and values.ndim == 2 and len(values) == self.count:
            matrix = as_days_or_floats(values, option)
            if _splinefast.all_finite(matrix, 1):
                return list(matrix)
        if self.count == 1 and is_sequence(values) and not is_labelled(values):
            values = list(values)
            values = values if any(map(is_sequence, values)) else [values]
        entries = [() if entry is None else entry for entry in self.each(values, option, ())]
        vectors = [as_days_or_floats(entry, option) for entry in entries]
        if is_labelled(values):
            vectors = list(map(np.atleast_1d, vectors))
        for index, vector in enumerate(vectors):
            if vector.ndim != 1:
                raise ValueError(f"{option} for {self.label(index)} must be a flat sequence")
        if not _splinefast.all_finite(np.concatenate(vectors), 1):
            for index, vector in enumerate(vectors):
                require_finite(vector, f"{option} for {self.label(index)}")
        return vectors

    def grids(self, values: Data, option: str) -> Array:
        """Those vectors' distinct values, as sorted rows that are filled out with NaN."""
        return _splinefast.as_grids(self.points(values, option))
