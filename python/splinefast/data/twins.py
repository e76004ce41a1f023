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
    """Whether two rows of one set are much nearer than two of neighbouring sets.

    The distances are means over all such pairs, so the order within a set does not matter.
    """
    edges = np.flatnonzero(np.concatenate([[True], ~is_same, [True]]))
    edges = edges[np.abs(edges - len(X) / 2) <= _COMPARED_ROWS / 2]
    if len(sizes := np.diff(edges)) < 2 or sizes.max() < 2:
        return False
    compared, starts = X[order[edges[0] : edges[-1]]], edges[:-1] - edges[0]
    ranges = np.ptp(compared, axis=0)
    compared = (compared - compared.min(axis=0)) / np.where(ranges > 0, ranges, 1)
    means = np.add.reduceat(compared, starts) / sizes[:, None]
    offsets, steps = compared - means.repeat(sizes, axis=0), np.diff(means, axis=0)
    squares = np.add.reduceat(np.vecdot(offsets, offsets), starts)
    between = np.vecdot(steps, steps) + (squares / sizes)[1:] + (squares / sizes)[:-1]
    return bool(_NEARER * 2 * squares.sum() / (sizes - 1).sum() < np.median(between))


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
