"""Cutting tables into chunks."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from splinefast._frames import rows_between
from splinefast._inputs import Data, as_integer
from splinefast.data.reading import Arguments, require_one_order

if TYPE_CHECKING:
    from splinefast._types import Chunk, Sliceable

# 64 MB. A narrow row counts as this wide, for what a fit holds beside it.
_CHUNK_VALUES, _LEAST_WIDTH = 1 << 23, 8


@dataclass(frozen=True)
class _RowChunks(Sequence[Any]):
    """Each chunk is cut when it is wanted, as cutting a data set on disk reads it."""

    arrays: list[Data]
    tops: range

    def __len__(self) -> int:
        return len(self.tops)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[at] for at in range(len(self))[index]]
        span = self.tops[index], self.tops[index] + self.tops.step
        return tuple(rows_between(own, *span) if _has_rows(own) else own for own in self.arrays)

    def __add__(self, other: Sequence[Any]) -> list[Any]:
        return [*self, *other]


def _has_rows(value: Data) -> bool:
    return not (value is None or np.isscalar(value))


def row_chunks(
    X: Sliceable,
    y: Sliceable,
    weights: Sliceable | float | None = None,
    *,
    groups: Sliceable | None = None,
    offset: Sliceable | float | None = None,
    rows: int | None = None,
) -> Sequence[Chunk]:
    """Runs of rows for `fit_chunks`, each read only when it is wanted.

    Parameters
    ----------
    X, y, weights, groups, offset : arrays, memory maps, HDF5 data sets or data frames
        They are cut by position.
    rows : int, optional
        The rows in a chunk. By default a chunk of X has about 64 MB.
    """
    others: dict[str, Any] = {"y": y, "weights": weights, "groups": groups, "offset": offset}
    for name, array in others.items():
        if _has_rows(array) and len(array) != len(X):
            raise ValueError(f"{name} has {len(array)} rows, but X has {len(X)}")
    require_one_order(Arguments(X, *others.values()))  # which no one chunk would show
    step = (
        max(1, _CHUNK_VALUES // max(np.shape(X)[-1], _LEAST_WIDTH))  # type: ignore[call-overload]
        if rows is None
        else as_integer(rows, "rows", 1)
    )
    arrays = [X, *others.values()]
    while len(arrays) > 2 and arrays[-1] is None:
        arrays.pop()
    return _RowChunks(arrays, range(0, len(X), step))
