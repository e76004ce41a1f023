"""The blocks that a table's categories, gaps and groups bring to a fit."""

from __future__ import annotations

import numpy as np

from splinefast._inputs import Array, BoolArray
from splinefast.data.schema import Schema
from splinefast.fitting.blocks import MOST_VARIANCE, Block
from splinefast.terms.lookups import Margin

# The log of the Bayes factor that a category needs. A useless one passes about once in twelve.
_CATEGORY_GATE = 1.0
# A gap always has its term, whose variance is at least this.
_LEAST_GAP_VARIANCE = 0.05
# Up to this many unshrunk levels are dense columns, without the first. More are a diagonal block,
# which repeats the intercept, so its variance must stay well short of rounding.
_MOST_DENSE_LEVELS, _DIAGONAL_VARIANCE = 1000, 1e4


def table_blocks(
    schema: Schema, is_included: BoolArray, shrinks: bool, is_automatic: bool
) -> list[Block]:
    """For the categories and the gaps. Only an automatic model may drop a category."""
    gate = _CATEGORY_GATE if is_automatic else -np.inf
    blocks = [
        Block("category", [Margin(index, len(own.shares))], gate=gate, shares=own.shares)
        if shrinks and not is_included[index]
        else _unshrunk_category(index, own.shares)
        for index, own in schema.levels.items()
        if not own.is_line
    ]
    least, when_missing = _LEAST_GAP_VARIANCE if shrinks else MOST_VARIANCE, np.eye(2, 1, -1)
    return blocks + [
        Block("gap", [Margin(flag, 2)], 1.0, least, directions=when_missing)
        for flag in schema.flags
    ]


def group_block(column: int, groups: int) -> Block:
    """An intercept for each group, whose number is in that column."""
    return Block("group", [Margin(column, groups)], 1.0)


def _unshrunk_category(index: int, shares: Array) -> Block:
    size, variance, directions = len(shares), _DIAGONAL_VARIANCE, None
    if size <= _MOST_DENSE_LEVELS:
        variance, directions = MOST_VARIANCE, np.eye(size, size - 1, -1)
    fixed = variance, variance, variance
    return Block("category", [Margin(index, size)], *fixed, directions=directions, shares=shares)
