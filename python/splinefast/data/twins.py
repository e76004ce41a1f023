"""Rows that repeat one observation, such as scans of one sample."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from splinefast._inputs import Array, IntArray
from splinefast.data.schema import Grouping, Schema
from splinefast.data.source import Rows

_FEWEST_SETS = 8
# Larger sets of equal responses are more often a rounded or a discrete response.
_LARGEST_MEAN = 12
# Twins are nearer than other rows by at least this factor, in squared distance.
_NEARER = 10
_COMPARED_ROWS = 2000


def find_twins(X: Array, Y: Array, keys: Array) -> IntArray | None:
    """A group for each row, if most rows have twins: the same key and Y, and nearly the same X."""
    ordered, rows = np.sort(keys), len(keys)
    sets = 1 + np.count_nonzero(ordered[1:] != ordered[:-1])
    # With most rows in pairs there are at most three sets for four rows.
    if not max(_FEWEST_SETS, rows / _LARGEST_MEAN) <= sets <= 0.75 * rows:
        return None
    order = np.argsort(keys, kind="stable")
    is_same = ordered[1:] == ordered[:-1]
    if (Y[order[1:]] != Y[order[:-1]])[is_same].any():
        return None
    first = max(rows - _COMPARED_ROWS, 0) // 2
    near = X[order[first : first + _COMPARED_ROWS]]
    is_near = is_same[first : first + len(near) - 1]
    if is_near.all() or not is_near.any():
        return None
    ranges = np.ptp(near, axis=0)
    steps = np.diff(near, axis=0) / np.where(ranges > 0, ranges, 1)
    distances = np.einsum("ij,ij->i", steps, steps)
    if not _NEARER * distances[is_near].mean() < np.median(distances[~is_near]):
        return None
    groups = np.empty(rows, np.intp)
    groups[order] = np.append(0, np.cumsum(~is_same))
    # One large pile of equal rows is a floor, such as no dose and no response, and not a design.
    singles = np.count_nonzero(np.bincount(groups) == 1)
    return groups if 2 * singles < rows and 3 * singles < 2 * sets else None


def row_keys(X: Array) -> Array:
    """Equal for rows that are equal, and almost never otherwise."""
    step = max(X.shape[1] // 8, 1)
    keys = np.zeros(len(X))
    for index, column in enumerate(X.T[::step]):
        keys += column * np.sqrt(index + np.pi)
    return keys


def repeats_response(Y: Array, groups: IntArray) -> bool:
    """Whether the rows of each group all have one response, and some group has several."""
    one = np.empty(groups.max() + 1, np.intp)
    one[groups] = np.arange(len(groups))
    return len(one) < len(groups) and bool((Y[one[groups]] == Y).all())


def with_grouping(schema: Schema, rows: Rows) -> tuple[Schema, Rows]:
    """With any twins as groups, if none were declared, and with what the groups are like."""
    if rows.groups is not None:
        is_repeated = repeats_response(rows.Y, rows.groups)
        return replace(schema, grouping=Grouping(int(rows.groups.max()) + 1, is_repeated)), rows
    # Classes repeat by chance, so their twins must be exact.
    keys = rows.Y[:, 0] if schema.classes is None else row_keys(rows.X)
    if (groups := find_twins(rows.X, rows.Y, keys)) is None:
        return schema, rows
    rows.groups = groups
    return replace(schema, grouping=Grouping(int(groups.max()) + 1, True, True)), rows
