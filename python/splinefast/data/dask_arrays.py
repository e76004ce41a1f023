"""Dask arrays and data frames as chunks."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from functools import cache, partial
from itertools import pairwise
from typing import Any

import numpy as np

from splinefast._config import sharing_threads
from splinefast._frames import is_dask, rows_between
from splinefast._inputs import Data
from splinefast.data.chunks import Reduction
from splinefast.data.reading import Arguments


def whole_rows(X: Data) -> Any:
    """A data frame as it is, or an array in blocks of whole rows whose lengths are known."""
    if X.ndim != 2:
        raise ValueError(f"X must have 2 dimensions, but has shape {X.shape}")
    return X if _is_frame(X) else _with_known_sizes(X).rechunk({1: -1})


def map_rows(X: Data, function: Callable[[Any], Any], meta: Any) -> Any:
    """A Dask array of what the function gives for each block. `meta` is its result for no rows."""
    X = whole_rows(X)
    if _is_frame(X):
        return X.map_partitions(function, meta=meta)
    layout = {"drop_axis": 1} if meta.ndim == 1 else {"chunks": (X.chunks[0], meta.shape[1])}
    return X.map_blocks(function, meta=meta, **layout)


def _is_frame(value: Data) -> bool:
    return hasattr(type(value), "map_partitions")


def _lengths(X: Data) -> tuple[int, ...]:
    return tuple(X.map_partitions(len).compute()) if _is_frame(X) else X.chunks[0]


def tree_reduction(arguments: Arguments) -> Reduction:
    """Describes each block where it lies, and merges the results in pairs."""
    import dask
    import dask.array

    X = whole_rows(arguments.X)
    lengths = cache(partial(_lengths, X))

    def blocks(values: Data, name: str) -> Any:
        if values is None or np.isscalar(values):
            return [values] * (X.npartitions if _is_frame(X) else X.numblocks[0])
        if _is_frame(values):
            if _is_frame(X) and values.npartitions == X.npartitions:
                return values.to_delayed()
            values = values.to_dask_array(lengths=True)
        if len(values := _with_known_sizes(values) if is_dask(values) else values) != sum(
            lengths()
        ):
            raise ValueError(
                f"{name} has shape {np.shape(values)}, but X has {sum(lengths())} rows"
            )
        if not is_dask(values):
            ends = np.cumsum([0, *lengths()]).tolist()
            return [
                dask.delayed(rows_between(values, *own), traverse=False) for own in pairwise(ends)
            ]
        # Unoptimised, so that X and y can share the tasks that they are both made from.
        matched = values.rechunk((lengths(), *values.shape[1:]))
        return matched.to_delayed(optimize_graph=False).ravel()

    names = "X", "y", "sample_weight", "groups", "offset"
    chunks = list(zip(*map(blocks, (X, *arguments[1:]), names), strict=True))

    def reduction(describe: Callable[..., Any], merge: Callable[[Any, Any], Any]) -> Any:
        side_by_side = min(len(chunks), dask.config.get("num_workers", None) or len(chunks))
        task, join = (
            dask.delayed(partial(_run_task, own, side_by_side, _place()), traverse=False)
            for own in (partial(_describe_block, describe), merge)
        )
        parts = [task(index, *chunk) for index, chunk in enumerate(chunks)]
        while len(parts) > 1:
            pairs = zip(parts[::2], parts[1::2], strict=False)
            parts = [join(*pair) for pair in pairs] + parts[len(parts) // 2 * 2 :]
        return parts[0].compute()

    return reduction


def _describe_block(describe: Callable[..., Any], index: int, *parts: Data) -> Any:
    return describe(index, Arguments(*parts))


def _place() -> tuple[int, int]:
    return os.getpid(), threading.get_ident()


def _run_task(
    function: Callable[..., Any], side_by_side: int, caller: tuple[int, int], *arguments: Any
) -> Any:
    """With a share of the default threads, unless the scheduler runs tasks on the caller's own."""
    with sharing_threads(1 if _place() == caller else side_by_side):
        return function(*arguments)


def _with_known_sizes(array: Any) -> Any:
    return array if array.size == array.size else array.copy().compute_chunk_sizes()
