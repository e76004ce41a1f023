"""Dask arrays as chunks."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

from splinefast._config import sharing_threads
from splinefast._frames import is_dask
from splinefast._inputs import Data, as_floats
from splinefast.data.chunks import Reduction


def whole_rows(X: Data) -> Any:
    """X in blocks of whole rows, whose lengths are known."""
    if X.ndim != 2:
        raise ValueError(f"X must have 2 dimensions, but has shape {X.shape}")
    return _with_known_sizes(X).rechunk({1: -1})


def tree_reduction(X: Data, y: Data, weights: Data) -> Reduction:
    """Describes each block where it lies, and merges the results in pairs."""
    import dask
    import dask.array

    X = whole_rows(X)

    def blocks(values: Data, name: str) -> Any:
        if values is None:
            return [None] * X.numblocks[0]
        values = (
            _with_known_sizes(values)
            if is_dask(values)
            else dask.array.from_array(as_floats(values, name))
        )
        if values.shape[:1] != X.shape[:1]:
            raise ValueError(f"{name} has shape {values.shape}, but X has {len(X)} rows")
        # Unoptimised, so that X and y can share the tasks that they are both made from.
        return (
            values.rechunk((X.chunks[0], *values.shape[1:]))
            .to_delayed(optimize_graph=False)
            .ravel()
        )

    chunks = list(
        zip(blocks(X, "X"), blocks(y, "y"), blocks(weights, "sample_weight"), strict=True)
    )

    def reduction(describe: Callable[..., Any], merge: Callable[[Any, Any], Any]) -> Any:
        side_by_side = min(len(chunks), dask.config.get("num_workers", None) or len(chunks))
        task, join = (
            dask.delayed(partial(_run_task, own, side_by_side, _place()), traverse=False)
            for own in (describe, merge)
        )
        parts = [task(index, *chunk) for index, chunk in enumerate(chunks)]
        while len(parts) > 1:
            pairs = zip(parts[::2], parts[1::2], strict=False)
            parts = [join(*pair) for pair in pairs] + parts[len(parts) // 2 * 2 :]
        return parts[0].compute()

    return reduction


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
