"""The parts of an expression, which every language prints."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias


@dataclass(frozen=True)
class Column:
    """One of the user's predictors, as a number. Times are in days."""

    index: int


@dataclass(frozen=True, eq=False)
class Named:
    """A value that is used several times. A language without variables repeats it."""

    name: str
    value: Node


@dataclass(frozen=True)
class Sum:
    parts: list[Node]


@dataclass(frozen=True)
class Product:
    parts: list[Node]


@dataclass(frozen=True)
class Power:
    base: Node
    power: int


@dataclass(frozen=True)
class Clip:
    """Either end may be infinite."""

    value: Node
    lower: Node
    upper: Node


@dataclass(frozen=True)
class Step:
    """1 if value ≥ threshold, and otherwise 0."""

    value: Node
    threshold: float


@dataclass(frozen=True)
class IfMissing:
    """Depends on whether a predictor that is a number has a value."""

    index: int
    missing: Node
    present: Node


@dataclass(frozen=True)
class ByLevel:
    """A value for each of a category's codes."""

    index: int
    values: list[float]
    unseen: float
    missing: float  # NaN if there is then no prediction


@dataclass(frozen=True)
class Exponential:
    value: Node


@dataclass(frozen=True)
class Reciprocal:
    value: Node


Node: TypeAlias = (
    float
    | Column
    | Named
    | Sum
    | Product
    | Power
    | Clip
    | Step
    | IfMissing
    | ByLevel
    | Exponential
    | Reciprocal
)


@dataclass(frozen=True)
class Program:
    """Expressions for some responses, and the ranges outside which there is no prediction."""

    columns: list[int]  # the predictors that are read
    variables: list[Named]  # each after those that it uses
    results: list[Node]
    limits: list[tuple[Node, float, float]]

    @classmethod
    def of(cls, results: list[Node], limits: list[tuple[Node, float, float]]) -> Program:
        columns: set[int] = set()
        variables: dict[Named, None] = {}

        def visit(nodes: Iterable[object]) -> None:
            for node in nodes:
                if isinstance(node, list):
                    visit(node)
                elif isinstance(node, Named):
                    if node not in variables:
                        visit([node.value])
                        variables[node] = None
                elif not isinstance(node, int | float):
                    if isinstance(node, Column | IfMissing | ByLevel):
                        columns.add(node.index)
                    visit(vars(node).values())

        visit([*results, *(own[0] for own in limits)])
        return cls(sorted(columns), list(variables), results, limits)


def less(x: Node, origin: float) -> Node:
    return Sum([x, -origin]) if origin else x


def product(*parts: Node) -> Node:
    number = math.prod(part for part in parts if isinstance(part, float))
    others: list[Node] = [part for part in parts if not isinstance(part, float)]
    if not (others and number):
        return float(number)
    return Product(others if number == 1 else [number, *others])


def total(parts: list[Node]) -> Node:
    kept = [part for part in parts if part != 0.0] or [0.0]
    return Sum(kept) if len(kept) > 1 else kept[0]
