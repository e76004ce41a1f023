"""Rows are paired by position, which cannot be meant if their indexes pair them otherwise."""

from __future__ import annotations

from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from splinefast._frames import is_dask_frame, is_pandas

_MODULUS = 1 << 64


def require_same_order(**arguments: Any) -> None:
    """Raises if two have the same index labels in different orders. Others may have no index."""
    for check in order_checks(**arguments):
        check.compute()


def order_checks(**arguments: Any) -> list[Any]:
    """Likewise, but with a Dask frame it returns the check, which can then share a reading."""
    indexed = {
        name: own
        for name, own in arguments.items()
        if own is not None and (is_pandas(own) or is_dask_frame(own))
    }
    if len(indexed) < 2:
        return []
    if all(map(is_pandas, indexed.values())):
        for first, second in combinations(indexed, 2):
            if _is_reordering(indexed[first].index, indexed[second].index):
                raise _refusal(first, second, f"use {second}.loc[{first}.index]")
        return []
    from dask.delayed import delayed

    parts = {
        name: [_Digest.of(own)] if is_pandas(own) else [*map(delayed(_Digest.of), own.to_delayed())]
        for name, own in indexed.items()
    }
    return [delayed(_compare_digests)(parts)]


def _refusal(first: str, second: str, remedy: str) -> ValueError:
    return ValueError(
        f"{first} and {second} have the same index in different orders: {remedy}, or pass {second} "
        "as an array if their rows do match by position"
    )


def _is_reordering(one: Any, other: Any) -> bool:
    is_different = len(one) == len(other) and not one.equals(other)
    return is_different and one.isin(other).all() and other.isin(one).all()


class _Digest(NamedTuple):
    """Stands in for an index that may not fit in memory."""

    rows: int
    labels: int  # the sum of their hashes, which any order gives
    order: int  # the same, with each multiplied by its position

    @classmethod
    def of(cls, frame: Any) -> _Digest:
        from pandas.util import hash_pandas_object

        hashes = hash_pandas_object(frame.index).to_numpy()
        positions = np.arange(len(hashes), dtype=np.uint64)
        return cls(len(hashes), int(hashes.sum()), int(hashes @ positions))

    @classmethod
    def of_parts(cls, parts: list[_Digest]) -> _Digest:
        rows = labels = order = 0
        for own in parts:
            order += own.order + rows * own.labels
            rows, labels = rows + own.rows, labels + own.labels
        return cls(rows, labels % _MODULUS, order % _MODULUS)

    def is_reordering_of(self, other: _Digest) -> bool:
        return (self.rows, self.labels) == (other.rows, other.labels) and self.order != other.order


def _compare_digests(parts: dict[str, list[_Digest]]) -> None:
    digests = {name: _Digest.of_parts(own) for name, own in parts.items()}
    for first, second in combinations(digests, 2):
        if digests[first].is_reordering_of(digests[second]):
            raise _refusal(first, second, "sort both by it")
