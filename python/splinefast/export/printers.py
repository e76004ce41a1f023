"""A printer for each language. Names from the data appear only as quoted text."""

from __future__ import annotations

import math

from splinefast.export.expression import (
    Clip,
    Column,
    Named,
    Node,
    Power,
    Product,
    Program,
    Step,
    Sum,
)

# Longer sums are nested, as parsers limit the depth of a chain: SQLite's to 1,000.
_LONGEST_CHAIN = 40
_LONGEST_FORMULA = 8192


class Printer:
    """Arithmetic as every language writes it."""

    has_variables = True

    def __init__(self, names: list[str], has_names: bool, responses: list[str] | None) -> None:
        """`responses` is None where the result is one number."""
        self.names, self.has_names, self.responses = names, has_names, responses

    def document(self, program: Program) -> str:
        raise NotImplementedError

    def column(self, index: int) -> str:
        return f"x{index}"

    def number(self, value: float) -> str:
        return repr(value)

    def power(self, base: str, power: int) -> str:
        return f"{base}^{power}"

    def clip(self, value: str, lower: str | None, upper: str | None) -> str:
        raise NotImplementedError

    def step(self, value: str, threshold: str) -> str:
        return f"({value} >= {threshold})"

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


class Python(Printer):
    def power(self, base: str, power: int) -> str:
        return f"{base} ** {power}"

    def clip(self, value: str, lower: str | None, upper: str | None) -> str:
        # With the value first, NaN passes through.
        value = f"max({value}, {lower})" if lower else value
        return f"min({value}, {upper})" if upper else value

    def step(self, value: str, threshold: str) -> str:
        return f"(({value} >= {threshold}) + 0 * {value})"

    def document(self, program: Program) -> str:
        lines = ["def predict(row):"]
        for index in program.columns:
            key = ascii(self.names[index])
            if not self.has_names:
                key = f"{key} if hasattr(row, 'keys') and {key} in row else {index}"
            lines.append(f"x{index} = float(row[{key}])")
        lines += [f"{own.name} = {self.write(own.value)}" for own in program.variables]
        for test in self.inside(program):
            lines += [f"if not {test}:", "    raise ValueError('outside the training range')"]
        results = ", ".join(self.results(program, 8))
        lines.append(f"return {results}" if self.responses is None else f"return [{results}]")
        return "\n    ".join(lines) + "\n"


class R(Printer):
    def clip(self, value: str, lower: str | None, upper: str | None) -> str:
        value = f"pmax({value}, {lower})" if lower else value
        return f"pmin({value}, {upper})" if upper else value

    def step(self, value: str, threshold: str) -> str:
        # R does not read every decimal as the nearest double, and a step must stay on its side.
        return f"({value} >= {float(threshold).hex()})"

    def document(self, program: Program) -> str:
        lines = ["predict <- function(row) {"]
        for index in program.columns:
            key = _quoted(self.names[index])
            if not self.has_names:
                key = f"if ({key} %in% names(row)) {key} else {index + 1}"
            lines.append(f"x{index} <- row[[{key}]]")
            lines.append(f"stopifnot(is.numeric(x{index}) || is.logical(x{index}))")
        lines += [f"{own.name} <- {self.write(own.value)}" for own in program.variables]
        lines += [f"stopifnot({test})" for test in self.inside(program)]
        results = self.results(program, 4)
        if not program.columns:
            results = [f"rep({result}, NROW(row[[1]]))" for result in results]
        if self.responses is not None:
            names = ", ".join(map(_quoted, self.responses))
            results = [f"`colnames<-`(cbind({', '.join(results)}), c({names}))"]
        return "\n  ".join([*lines, *results]) + "\n}\n"


class C(Printer):
    def column(self, index: int) -> str:
        return f"row[{index}]"

    def power(self, base: str, power: int) -> str:
        return f"power({base}, {power})"

    def clip(self, value: str, lower: str | None, upper: str | None) -> str:
        return f"clip({value}, {lower or '-INFINITY'}, {upper or 'INFINITY'})"

    def step(self, value: str, threshold: str) -> str:
        return f"(({value} >= {threshold}) + 0 * {value})"

    def document(self, program: Program) -> str:
        lines = [f"const double {own.name} = {self.write(own.value)};" for own in program.variables]
        results, tests = self.results(program, 6), " &&\n      ".join(self.inside(program))
        if tests:
            lines.append(f"const int is_inside = {tests};")
            results = [f"is_inside ? {result} : NAN" for result in results]
        if self.responses is None:
            head, lines = "double predict(const double *row)", [*lines, f"return {results[0]};"]
        else:
            head = "void predict(const double *row, double *y)"
            lines += [f"y[{at}] = {result};" for at, result in enumerate(results)]
        body = (
            "\n  ".join([f"{head} {{", *["(void)row;"] * (not program.columns), *lines]) + "\n}\n"
        )
        # The closing quote keeps a name from continuing the comment on the next line.
        legend = "".join(f"// row[{at}]: {_quoted(self.names[at])}\n" for at in program.columns)
        helpers = [text for call, text in _C_HELPERS.items() if call in body]
        return "\n".join(["#include <math.h>\n", *helpers, legend + body])


_C_HELPERS = {
    "clip(": "static double clip(double x, double lower, double upper) {\n"
    "  return x < lower ? lower : x > upper ? upper : x;\n}\n",
    "power(": "static double power(double x, int n) { return n ? x * power(x, n - 1) : 1; }\n",
}


class Sql(Printer):
    has_variables = False

    def column(self, index: int) -> str:
        if "\0" in (name := self.names[index]):
            raise ValueError(f"SQL cannot name the column {name!r}")
        return '"' + name.replace('"', '""') + '"'

    def number(self, value: float) -> str:
        """With an exponent, a literal is floating-point, and not a decimal of limited scale."""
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

    def document(self, program: Program) -> str:
        results = self.results(program, 2)
        if refusals := "".join(f"WHEN NOT ({test}) THEN NULL\n" for test in self.inside(program)):
            results = [f"CASE {refusals}ELSE {result} END" for result in results]
        return ",\n".join(results)


class Excel(Printer):
    has_variables = False

    def column(self, index: int) -> str:
        letters = ""
        while index >= 0:
            letters, index = chr(ord("A") + index % 26) + letters, index // 26 - 1
        return f"{letters}2"

    def number(self, value: float) -> str:
        return repr(value).removesuffix(".0").upper()

    def clip(self, value: str, lower: str | None, upper: str | None) -> str:
        if lower and upper:
            return f"MEDIAN({lower},{value},{upper})"
        return f"MAX({value},{lower})" if lower else f"MIN({value},{upper})"

    def document(self, program: Program) -> str:
        if len(program.results) > 1:
            raise ValueError("an Excel formula gives one response: say which, with response=")
        # A blank cell would count as 0.
        spans = [
            f"{self.column(first)}:{self.column(last)}" for first, last in _runs(program.columns)
        ]
        tests = [f"({'+'.join(f'COUNT({own})' for own in spans)}={len(program.columns)})"] * bool(
            spans
        )
        tests += [f"({test})" for test in self.inside(program)]
        formula = self.write(program.results[0])
        formula = (f"=IF({'*'.join(tests)},{formula},NA())" if tests else f"={formula}").replace(
            " ", ""
        )
        if len(formula) > _LONGEST_FORMULA:
            raise ValueError(
                f"the formula has {len(formula):,} characters, and Excel allows "
                f"{_LONGEST_FORMULA:,}: export a smaller model, or to another language"
            )
        return formula


def _runs(indices: list[int]) -> list[tuple[int, int]]:
    """The ends of each run of consecutive indices."""
    given = set(indices)
    starts, ends = ([at for at in indices if at + step not in given] for step in (-1, 1))
    return list(zip(starts, ends, strict=True))


def _quoted(text: str) -> str:
    """In ASCII, as R reads it. All but plain characters are escaped, so it is safe in C too."""
    plain = (
        letter if " " <= letter <= "~" and letter not in '"\\' else f"\\U{{{ord(letter):x}}}"
        for letter in text
    )
    return f'"{"".join(plain)}"'


PRINTERS: dict[str, type[Printer]] = {"python": Python, "r": R, "c": C, "sql": Sql, "excel": Excel}
