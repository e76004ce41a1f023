"""Dask arrays and data frames as chunks."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from functools import cache, partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from splinefast._config import sharing_threads
from splinefast._frames import is_dask, is_dask_frame, rows_between
from splinefast._inputs import Data
from splinefast._order import order_checks
from splinefast.data.chunks import Reduction
from splinefast.data.reading import Arguments


def whole_rows(X: Data) -> Any:
    """A data frame as it is, or an array in blocks of whole rows whose lengths are known."""
    if X.ndim != 2:
        raise ValueError(f"X must have 2 dimensions, but has shape {X.shape}")
    return X if is_dask_frame(X) else _with_known_sizes(X).rechunk({1: -1})


def map_rows(X: Data, function: Callable[[Any], Any], meta: Any) -> Any:
    """A Dask array of what the function gives for each block of `whole_rows`.

    `meta` is its result for no rows.
    """
    if is_dask_frame(X):
        return X.map_partitions(function, meta=meta)
    layout = {"drop_axis": 1} if meta.ndim == 1 else {"chunks": (X.chunks[0], meta.shape[1])}
    return X.map_blocks(function, meta=meta, **layout)


def _lengths(X: Data) -> tuple[int, ...]:
    return tuple(X.map_partitions(len).compute()) if is_dask_frame(X) else X.chunks[0]


def tree_reduction(arguments: Arguments) -> Reduction:
    """Describes each block where it lies, and merges the results in pairs."""
    import dask

    X = whole_rows(arguments.X)
    lengths = cache(partial(_lengths, X))  # for a data frame, they cost a reading
    names = "X", "y", "sample_weight", "groups", "offset"
    # No one block would show that the rows are out of order. The first reading checks them all.
    checks = order_checks(**dict(zip(names, arguments, strict=True)))
    blocks = map(partial(_blocks, X, lengths), (X, *arguments[1:]), names)
    chunks = list(zip(*blocks, strict=True))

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
        total = dask.compute(parts[0], *checks)[0]
        checks.clear()
        return total

    return reduction


def _blocks(X: Data, lengths: Callable[[], tuple[int, ...]], values: Data, name: str) -> Any:
    """An argument's part for each block of X."""
    import dask

    if values is None or np.isscalar(values):
        return [values] * X.npartitions
    if is_dask_frame(values):
        if is_dask_frame(X) and values.npartitions == X.npartitions:
            return values.to_delayed()
        values = values.to_dask_array(lengths=True)
    if is_dask(values):
        values = _with_known_sizes(values)
    if len(values) != (rows := sum(lengths())):
        raise ValueError(f"{name} has shape {np.shape(values)}, but X has {rows} rows")
    if not is_dask(values):
        spans = pairwise(accumulate(lengths(), initial=0))
        return [dask.delayed(rows_between(values, *own), traverse=False) for own in spans]
    # Unoptimised, so that X and y can share the tasks that they are both made from.
    matched = values.rechunk((lengths(), *values.shape[1:]))
    return matched.to_delayed(optimize_graph=False).ravel()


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
    return array.copy().compute_chunk_sizes() if np.isnan(array.size) else array
