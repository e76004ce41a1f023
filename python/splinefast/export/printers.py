"""What the languages' printers share. Names and labels from the data appear only as quoted text."""

from __future__ import annotations

import math
from typing import Any

from splinefast.data.schema import Schema
from splinefast.export.nodes import (
    ByLevel,
    Clip,
    Column,
    Exponential,
    IfMissing,
    Named,
    Node,
    Power,
    Product,
    Program,
    Reciprocal,
    Step,
    Sum,
)

# Longer sums are nested, as parsers limit the depth of a chain: SQLite's to 1,000.
_LONGEST_CHAIN = 40


class Printer:
    """Arithmetic as every language writes it."""

    has_variables = True
    nan = "NaN"

    def __init__(self, schema: Schema, responses: list[str] | None) -> None:
        """`responses` is None where the result is one number."""
        self.names, self.has_names = schema.predictors.labels, schema.predictors.names is not None
        self.coding, self.responses = schema.coding, responses

    def document(self, program: Program) -> str:
        raise NotImplementedError

    def column(self, index: int) -> str:
        return f"x{index}"

    def number(self, value: float) -> str:
        return repr(value) if value == value else self.nan

    def power(self, base: str, power: int) -> str:
        return f"{base}^{power}"

    def clip(self, value: str, lower: str | None, upper: str | None) -> str:
        raise NotImplementedError

    def step(self, value: str, threshold: str) -> str:
        return f"({value} >= {threshold})"

    def exponential(self, value: str) -> str:
        return f"exp({value})"

    def if_missing(self, index: int, missing: str, present: str) -> str:
        raise NotImplementedError

    def by_level(self, node: ByLevel) -> str:
        raise NotImplementedError

    def labels(self, index: int) -> dict[Any, int]:
        """A category's codes by label. If any label is text, all are, as a column has one type."""
        known = {
            own: code for own, code in self.coding.levels[index].by_label.items() if own is not None
        }
        if not self.is_text(index):
            return known
        if any("\0" in str(own) for own in known):
            raise ValueError(
                f"only Python can match a label of {self.names[index]!r} that has a NUL"
            )
        return {str(own): code for own, code in known.items()}

    def is_text(self, index: int) -> bool:
        levels = self.coding.levels.get(index)
        return levels is not None and any(isinstance(own, str) for own in levels.labels)

    def write(self, node: Node, gap: str = " ") -> str:
        match node:
            case Column(index):
                return self.column(index)
            case Named(name, value):
                return name if self.has_variables else self._operand(value)
            case Sum(parts) if len(parts) > _LONGEST_CHAIN:
                starts = range(0, len(parts), _LONGEST_CHAIN)
                return self.write(Sum([Sum(parts[at : at + _LONGEST_CHAIN]) for at in starts]), gap)
            case Sum(parts):
                first, *rest = (self._operand(part, gap) for part in parts)
                signed = (f"- {own[1:]}" if own.startswith("-") else f"+ {own}" for own in rest)
                return gap.join([first, *signed])
            case Product(parts):
                return " * ".join(map(self._operand, parts))
            case Power(base, power):
                return self.power(f"({self.write(base)})", power)
            case Clip(value, lower, upper):
                ends = (
                    None if end in (-math.inf, math.inf) else self.write(end)
                    for end in (lower, upper)
                )
                return self.clip(self.write(value), *ends)
            case Step(value, threshold):
                return self.step(self.write(value), self.number(threshold))
            case IfMissing(index, missing, present):
                return self.if_missing(index, self.write(missing), self.write(present))
            case ByLevel():
                return self.by_level(node)
            case Exponential(value):
                return self.exponential(self.write(value))
            case Reciprocal(value):
                return f"({self.number(1.0)} / ({self.write(value, gap)}))"
        return self.number(node)

    def _operand(self, node: Node, gap: str = " ") -> str:
        return f"({self.write(node, gap)})" if isinstance(node, Sum) else self.write(node)

    def inside(self, program: Program) -> list[str]:
        """Comparisons that hold where the model has a prediction."""
        return [
            f"{self.write(value)} {sign} {self.number(end)}"
            for value, lower, upper in program.limits
            for sign, end in ((">=", lower), ("<=", upper))
        ]

    def results(self, program: Program, indent: int) -> list[str]:
        gap = "\n" + " " * indent
        return [f"({gap}{self.write(result, gap)})" for result in program.results]
