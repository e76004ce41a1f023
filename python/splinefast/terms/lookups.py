"""Effects that are tables of values. See cpp/blocks/cells.hpp."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from splinefast import _splinefast
from splinefast._inputs import Array

_NO_NODES = np.empty(0)


class Margin(NamedTuple):
    """An input's levels, or the nodes between which its values are interpolated."""

    input: int
    size: int
    nodes: Array = _NO_NODES

    def weights(self, x: Array) -> Array:
        """(values, cells)"""
        places = self.nodes if len(self.nodes) else np.arange(self.size)
        return np.column_stack([np.interp(x, places, unit) for unit in np.eye(self.size)])


@dataclass(frozen=True)
class Lookup:
    """A category's levels, a gap's flag, or the surface of a pair. An input of NaN gives 0."""

    margins: list[Margin]
    values: Array  # an axis for each margin

    def check(self) -> bool:
        shape = tuple(own.size for own in self.margins)
        return (
            self.values.shape == shape
            and len(shape) in (1, 2)
            and bool(np.isfinite(self.values).all())
        )

    @property
    def inputs(self) -> tuple[int, ...]:
        return tuple(own.input for own in self.margins)


def look_up(X: Array, lookups: Sequence[Lookup], threads: int = 0) -> Array:
    """The sum of at least one."""
    values = np.concatenate([own.values.ravel() for own in lookups])
    return _splinefast.look_up(X, [own.margins for own in lookups], values, threads)
