"""A Schema's steps, from the user's predictors to a model's inputs, as expressions."""

from __future__ import annotations

import math
from itertools import pairwise

import numpy as np

from splinefast._inputs import Array
from splinefast.data.schema import Schema
from splinefast.export.nodes import (
    ByLevel,
    Clip,
    Column,
    IfMissing,
    Named,
    Node,
    less,
    product,
    total,
)


class Inputs:
    """An input is one of the `categories`, one of the schema's flags, or a number."""

    def __init__(self, schema: Schema) -> None:
        self.schema, self._coding, count = schema, schema.coding, schema.predictors.count
        self._fills = dict(self._coding.gaps)
        # The predictor of each coded column.
        self._owners = (
            self._coding.owners(count).tolist() if schema.is_expanded else list(range(count))
        )
        self._first_flag = len(self._owners) - len(self._fills) * schema.is_expanded
        # Those whose unseen levels are left for the spline to pass over.
        self.categories = {} if self._coding.expands else schema.levels
        self._numbers: dict[int, Node] = {}
        self._ramps: dict[tuple[int, float, float], Node] = {}

    def by_level(self, predictor: int, values: Array, unseen: float) -> Node:
        """Given a value for each of a category's codes."""
        code, each = self._coding.levels[predictor].by_label.get(None), values.tolist()
        missing = unseen if self._coding.takes_gaps else math.nan
        if self._coding.takes_gaps and set(each) == {unseen}:
            return unseen
        return ByLevel(predictor, each, unseen, missing if code is None else each[code])

    def line(self, level: float, slopes: Array, means: Array) -> Node:
        """In the coded columns. Where the model takes a gap that the fit did not see, it adds 0."""
        parts: list[Node] = [level]
        for column, predictor in enumerate(self._owners):
            slope, mean = slopes.item(column), means.item(column)
            if predictor in self.schema.passed:
                continue
            if (levels := self._coding.levels.get(predictor)) is None:
                centred = less(self._filled(predictor, mean), mean)
                parts.append(product(slope, centred))
            elif column == 0 or self._owners[column - 1] != predictor:
                own = slice(column, column + max(len(levels.shares) - 1, 1))
                values = np.append(0, slopes[own])[: len(levels.shares)] - slopes[own] @ means[own]
                unseen = float(levels.shares @ values) if self._coding.expands else 0.0
                parts.append(self.by_level(predictor, values, unseen))
        return total(parts)

    def number(self, index: int) -> Node:
        """An input's value, which must be wrapped by `unless_missing`."""
        if index not in self._numbers:
            self._numbers[index] = self._number(index)
        return self._numbers[index]

    def unless_missing(self, index: int, node: Node, missing: float = 0.0) -> Node:
        """`missing` takes the node's place where an input has a gap that the fit did not see."""
        column = self._column(index)
        if column is None or not self._coding.takes_gaps or node == missing:
            return node
        predictor = self._owners[column]
        is_known = predictor in self._fills or predictor in self._coding.levels
        return node if is_known else IfMissing(predictor, missing, node)

    def ramps(self, index: int, places: list[float]) -> list[Node]:
        """How far an input is into each interval between some places."""
        keys = [(index, *ends) for ends in pairwise(places)]
        for key in keys:
            if key not in self._ramps:
                ramp = Clip(less(self.number(index), key[1]), 0.0, key[2] - key[1])
                self._ramps[key] = Named(f"ramp{len(self._ramps)}", ramp)
        return [self._ramps[key] for key in keys]

    def _column(self, index: int) -> int | None:
        """The coded column that an input is, or None for a score."""
        if (projection := self.schema.projection) is None:
            return index
        place = index - projection.columns.count
        return self.schema.passed[place] if place >= 0 else None

    def _filled(self, predictor: int, otherwise: float) -> Node:
        if not self._coding.takes_gaps:
            return Column(predictor)
        return IfMissing(predictor, self._fills.get(predictor, otherwise), Column(predictor))

    def _number(self, index: int) -> Node:
        column, projection = self._column(index), self.schema.projection
        if column is None:
            assert projection is not None
            if not len(projection):
                return 0.0
            score = self.line(0.0, projection.directions[:, index], projection.mean)
            # `projected_part` puts zeros for the passed columns.
            passed = self.schema.passed
            level = -projection.mean[passed] @ projection.directions[passed, index]
            return Named(f"pc{index + 1}", total([float(level), score]))
        predictor = self._owners[column]
        value: Node = Column(predictor)
        if column >= self._first_flag:
            value = IfMissing(predictor, 1.0, 0.0)
        elif (levels := self._coding.levels.get(predictor)) is not None:
            is_level = np.arange(len(levels.shares)) == 1 + column - self._owners.index(predictor)
            value = self.by_level(
                predictor, is_level.astype(float), float(levels.shares @ is_level)
            )
        elif predictor in self._fills:
            value = self._filled(predictor, math.nan)
        for limit in self.schema.limits if projection is None else ():
            if limit.input == index:
                value = Clip(value, float(limit.lower), float(limit.upper))
        return value if isinstance(value, Column) else Named(f"input{index}", value)
