"""Cutting arrays into chunks."""

from __future__ import annotations

from typing import Any

import numpy as np

from splinefast._inputs import Data, as_integer

_CHUNK_VALUES = 1 << 23


def row_chunks(
    X: Data, y: Data, weights: Data = None, *, rows: int | None = None
) -> list[tuple[Any, ...]]:
    """Slices of arrays, such as memory maps, for `fit_chunks`: by default about 64 MB each."""
    for name, array in (("y", y), ("weights", weights)):
        if array is not None and len(array) != len(X):
            raise ValueError(f"{name} has {len(array)} rows, but X has {len(X)}")
    step = (
        max(1, _CHUNK_VALUES // max(np.shape(X)[-1], 8))
        if rows is None
        else as_integer(rows, "rows", 1)
    )
    arrays = (X, y) if weights is None else (X, y, weights)
    return [tuple(array[top : top + step] for array in arrays) for top in range(0, len(X), step)]
