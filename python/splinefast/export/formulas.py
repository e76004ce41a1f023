"""Printers for the languages in which a model is one expression."""

from __future__ import annotations

import math
import re
from typing import Any

from splinefast.export.nodes import ByLevel, Program
from splinefast.export.printers import Printer

# Excel's limits in characters, and its number for the day that ours count from.
_LONGEST_FORMULA, _LONGEST_STRING = 8192, 255
_SERIAL_OF_1970 = 25569


class Sql(Printer):
    has_variables = False

    def column(self, index: int) -> str:
        if "\0" in (name := self.names[index]):
            raise ValueError(f"SQL cannot name the column {name!r}")
        return '"' + name.replace('"', '""') + '"'

    def number(self, value: float) -> str:
        """With an exponent, a literal is floating-point, and not a decimal of limited scale."""
        if value != value:
            return "NULL"
        return text if "e" in (text := repr(value)) else f"{text}e0"

    def power(self, base: str, power: int) -> str:
        return f"({' * '.join([base] * power)})"

    def clip(self, value: str, lower: str | None, upper: str | None) -> str:
        # Few engines agree on GREATEST, or on what it does with NULL.
        cases = [
            f"WHEN {value} {sign} {end} THEN {end} "
            for sign, end in (("<", lower), (">", upper))
            if end
        ]
        return f"CASE {''.join(cases)}ELSE {value} END"

    def step(self, value: str, threshold: str) -> str:
        return f"CASE WHEN {value} >= {threshold} THEN 1 WHEN {value} < {threshold} THEN 0 END"

    def exponential(self, value: str) -> str:
        return f"EXP({value})"

    def if_missing(self, index: int, missing: str, present: str) -> str:
        if present == (x := self.column(index)):
            return f"COALESCE({x}, {missing})"
        return f"CASE WHEN {x} IS NULL THEN {missing} ELSE {present} END"

    def by_level(self, node: ByLevel) -> str:
        x, by_value = self.column(node.index), dict[float, list[str]]()
        for label, code in self.labels(node.index).items():
            if node.values[code] != node.unseen:
                by_value.setdefault(node.values[code], []).append(self._label(label))
        cases = "".join(
            f"WHEN {x} IN ({', '.join(labels)}) THEN {self.number(value)} "
            for value, labels in by_value.items()
        )
        ends = self.number(node.missing), self.number(node.unseen)
        return f"CASE WHEN {x} IS NULL THEN {ends[0]} {cases}ELSE {ends[1]} END"

    def _label(self, label: Any) -> str:
        if not isinstance(label, str):
            return _finite(label).upper()
        text = "'" + label.replace("'", "''").replace("\\", "\\\\") + "'"
        # Some engines take a backslash as an escape. Doubled and halved, it is the same in all.
        return rf"REPLACE({text}, '\\', SUBSTR('\\', 1, 1))" if "\\" in label else text

    def document(self, program: Program) -> str:
        results = self.results(program, 2)
        if refusals := "".join(f"WHEN NOT ({test}) THEN NULL\n" for test in self.inside(program)):
            results = [f"CASE {refusals}ELSE {result} END" for result in results]
        return ",\n".join(results)


class Excel(Printer):
    has_variables = False

    def column(self, index: int) -> str:
        cell = self._cell(index)
        return f"({cell}-{_SERIAL_OF_1970})" if self.coding.kinds.get(index) == "date" else cell

    def _cell(self, index: int) -> str:
        letters = ""
        while index >= 0:
            letters, index = chr(ord("A") + index % 26) + letters, index // 26 - 1
        return f"{letters}2"

    def number(self, value: float) -> str:
        return repr(value).removesuffix(".0").upper() if value == value else "NA()"

    def exponential(self, value: str) -> str:
        return f"EXP({value})"

    def if_missing(self, index: int, missing: str, present: str) -> str:
        return f'IF({self._cell(index)}="",{missing},{present})'

    def by_level(self, node: ByLevel) -> str:
        x, value = self._cell(node.index), self.number(node.unseen)
        pairs = self.labels(node.index).items()
        steps = {own: step for own, code in pairs if (step := node.values[code] - node.unseen)}
        if steps:
            if self.is_text(node.index):
                # Other ways to match text ignore its case, or take wildcards.
                is_level = f"EXACT({x},{{{','.join(map(_excel_string, steps))}}})"
            else:
                labels = ",".join(_finite(own + 0).upper() for own in steps)
                is_level = f"(IF(ISLOGICAL({x}),N({x}),{x})={{{labels}}})"
            value += f"+SUMPRODUCT({is_level}*{{{','.join(map(self.number, steps.values()))}}})"
        return self.if_missing(node.index, self.number(node.missing), value)

    def clip(self, value: str, lower: str | None, upper: str | None) -> str:
        if lower and upper:
            return f"MEDIAN({lower},{value},{upper})"
        return f"MAX({value},{lower})" if lower else f"MIN({value},{upper})"

    def document(self, program: Program) -> str:
        if len(program.results) > 1:
            raise ValueError("an Excel formula gives one response: say which, with response=")
        tests = [f"({own})" for own in [*self._has_numbers(program), *self.inside(program)]]
        formula = self.write(program.results[0])
        formula = f"=IF({'*'.join(tests)},{formula},NA())" if tests else f"={formula}"
        formula = re.sub(r'("[^"]*")| ', r"\1", formula)  # spaces stay only in labels
        if len(formula) > _LONGEST_FORMULA:
            raise ValueError(
                f"the formula has {len(formula):,} characters, and Excel allows "
                f"{_LONGEST_FORMULA:,}: export a smaller model, or to another language"
            )
        return formula

    def _has_numbers(self, program: Program) -> list[str]:
        """A test for what would count as 0: text, and a blank unless the model takes gaps."""
        numbers = [at for at in program.columns if at not in self.coding.levels]
        spans = [f"{self._cell(first)}:{self._cell(last)}" for first, last in _runs(numbers)]
        found, filled = (
            "+".join(f"{name}({own})" for own in spans) for name in ("COUNT", "COUNTA")
        )
        return [f"{found}={filled if self.coding.takes_gaps else len(numbers)}"] * bool(spans)


def _finite(label: float) -> str:
    if label in (math.inf, -math.inf):
        raise ValueError(f"SQL and Excel cannot match the level {label}")
    return repr(label)


def _excel_string(label: str) -> str:
    if len(label) > _LONGEST_STRING or re.search(r"[\x00-\x08\x0b-\x1f]", label):
        raise ValueError(
            f"Excel cannot match the label {label!r:.40}: it allows {_LONGEST_STRING} characters, "
            "and no control characters"
        )
    return '"' + label.replace('"', '""') + '"'


def _runs(indices: list[int]) -> list[tuple[int, int]]:
    """The ends of each run of consecutive indices."""
    given = set(indices)
    starts, ends = ([at for at in indices if at + step not in given] for step in (-1, 1))
    return list(zip(starts, ends, strict=True))
