"""Rows that repeat one observation, such as scans of one sample."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from splinefast._inputs import Array, BoolArray, IntArray
from splinefast.data.schema import Grouping, Schema
from splinefast.data.source import Rows

# Fewer sets could be chance, and would leave too few groups to fit to.
_FEWEST_SETS = 8
# Larger sets of equal responses are more often a rounded or a discrete response.
_LARGEST_MEAN = 12
# With most rows in pairs there are at most three sets for four rows.
_MOST_SETS_PER_ROW = 0.75
# Twins are nearer than other rows by at least this factor, in squared distance.
_NEARER = 10
# These bound the cost on a large table.
_COMPARED_ROWS, _KEYED_COLUMNS = 2000, 8


def _find_twins(X: Array, Y: Array, keys: Array) -> IntArray | None:
    """A group for each row, if most rows have twins: the same key and Y, and nearly the same X."""
    ordered, rows = np.sort(keys), len(keys)
    is_same = ordered[1:] == ordered[:-1]
    sets = rows - np.count_nonzero(is_same)
    if not max(_FEWEST_SETS, rows / _LARGEST_MEAN) <= sets <= _MOST_SETS_PER_ROW * rows:
        return None
    order = np.argsort(keys, kind="stable")
    if (Y[order[1:]] != Y[order[:-1]])[is_same].any() or not _are_near(X, order, is_same):
        return None
    groups = np.empty(rows, np.intp)
    groups[order] = np.append(0, np.cumsum(~is_same))
    # One large pile of equal rows is a floor, such as no dose and no response, and not a design.
    singles = np.count_nonzero(np.bincount(groups) == 1)
    return groups if 2 * singles < rows and 3 * singles < 2 * sets else None


def _are_near(X: Array, order: IntArray, is_same: BoolArray) -> bool:
    """Whether neighbours in an order are much nearer where `is_same` than elsewhere."""
    first = max(len(X) - _COMPARED_ROWS, 0) // 2
    compared = X[order[first : first + _COMPARED_ROWS]]
    is_same = is_same[first : first + len(compared) - 1]
    if is_same.all() or not is_same.any():
        return False
    ranges = np.ptp(compared, axis=0)
    steps = np.diff(compared, axis=0) / np.where(ranges > 0, ranges, 1)
    distances = np.einsum("ij,ij->i", steps, steps)
    return bool(_NEARER * distances[is_same].mean() < np.median(distances[~is_same]))


def _row_keys(X: Array) -> Array:
    """Equal for rows that are equal, and seldom otherwise."""
    keys = np.zeros(len(X))
    for index, column in enumerate(X.T[:: max(X.shape[1] // _KEYED_COLUMNS, 1)]):
        keys += column * np.sqrt(index + np.pi)  # irrational, so that whole numbers do not cancel
    return keys


def _repeats_response(Y: Array, groups: IntArray) -> bool:
    """Whether the rows of each group all have one response, and some group has several."""
    one = np.empty(groups.max() + 1, np.intp)
    one[groups] = np.arange(len(groups))
    return len(one) < len(groups) and bool((Y[one[groups]] == Y).all())


def with_grouping(schema: Schema, rows: Rows) -> tuple[Schema, Rows]:
    """With any twins as groups, if none were declared, and with what the groups are like."""
    if rows.groups is not None:
        is_repeated = _repeats_response(rows.Y, rows.groups)
        return replace(schema, grouping=Grouping(int(rows.groups.max()) + 1, is_repeated)), rows
    # Classes repeat by chance, so their twins must be exact.
    keys = rows.Y[:, 0] if schema.classes is None else _row_keys(rows.X)
    if (groups := _find_twins(rows.X, rows.Y, keys)) is None:
        return schema, rows
    rows.groups = groups
    grouping = Grouping(int(groups.max()) + 1, is_repeated=True, was_found=True)
    return replace(schema, grouping=grouping), rows
