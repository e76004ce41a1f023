"""Printers for the languages in which a model is a function."""

from __future__ import annotations

import math
from typing import Any

from splinefast.export.nodes import ByLevel, Program
from splinefast.export.printers import Printer


class _Function(Printer):
    """A category is read once, as its place in a table: its code, or unseen, or missing."""

    def table(self, node: ByLevel) -> str:
        return ", ".join(map(self.number, [*node.values, node.unseen, node.missing]))

    def step(self, value: str, threshold: str) -> str:
        # A comparison alone would turn NaN into 0.
        return f"(({value} >= {threshold}) + 0 * {value})"


class Python(_Function):
    nan = "math.nan"

    def exponential(self, value: str) -> str:
        return f"math.exp({value})"

    def if_missing(self, index: int, missing: str, present: str) -> str:
        return f"({missing} if x{index} != x{index} else {present})"

    def by_level(self, node: ByLevel) -> str:
        return f"({self.table(node)})[x{node.index}]"

    def power(self, base: str, power: int) -> str:
        return f"{base} ** {power}"

    def clip(self, value: str, lower: str | None, upper: str | None) -> str:
        # With the value first, NaN passes through.
        value = f"max({value}, {lower})" if lower else value
        return f"min({value}, {upper})" if upper else value

    def document(self, program: Program) -> str:
        lines = ["def predict(row):"]
        for index in program.columns:
            key = ascii(self.names[index])
            if not self.has_names:
                key = f"{key} if hasattr(row, 'keys') and {key} in row else {index}"
            lines.append(f"x{index} = {self._read(index, f'row[{key}]')}")
        lines += [f"{own.name} = {self.write(own.value)}" for own in program.variables]
        for test in self.inside(program):
            lines += [f"if not {test}:", "    raise ValueError('outside the training range')"]
        results = ", ".join(self.results(program, 8))
        lines.append(f"return {results}" if self.responses is None else f"return [{results}]")
        kinds = {self.coding.kinds.get(index) for index in program.columns}
        helpers = [_PYTHON_START, *[_PYTHON_LABEL] * ("label" in kinds)]
        helpers += [_PYTHON_DAYS] * bool(kinds & {"date", "duration"})
        return "\n\n".join([*helpers, "\n    ".join(lines) + "\n"])

    def _read(self, index: int, value: str) -> str:
        if (levels := self.coding.levels.get(index)) is None:
            return f"{'_days' if index in self.coding.kinds else 'float'}(_or({value}, math.nan))"
        count = len(levels.shares)
        pairs = (
            f"{_python_label(own)}: {code}"
            for own, code in ({None: count + 1} | levels.by_label).items()
        )
        return f"{{{', '.join(pairs)}}}.get(_label({value}), {count})"


def _python_label(label: Any) -> str:
    return f"float('{label}')" if label in (math.inf, -math.inf) else ascii(label)


_PYTHON_START = """\
import math


def _or(value, missing):
    # NaN and NaT differ from themselves, and the comparison of pandas's NA is no boolean.
    return missing if value is None or str(value != value) != "False" else value
"""
_PYTHON_LABEL = """\
def _label(value):
    value = _or(value, None)
    if value is None or isinstance(value, (str, int, float)):
        return value
    return value.item() if hasattr(value, "item") else str(value).removesuffix(" 00:00:00")
"""
_PYTHON_DAYS = """\
def _days(value):
    from datetime import date, datetime, timedelta, timezone

    if hasattr(value, "dtype") and value.dtype.kind in "mM":
        value = value.astype(value.dtype.kind + "8[us]").item()
    if isinstance(value, datetime):
        value -= datetime(1970, 1, 1, tzinfo=value.tzinfo and timezone.utc)
    elif isinstance(value, date):
        value -= date(1970, 1, 1)
    if isinstance(value, timedelta):
        return value.days + (value - timedelta(value.days)) / timedelta(1)
    return float(value)
"""


class R(_Function):
    def if_missing(self, index: int, missing: str, present: str) -> str:
        return f"ifelse(is.na(x{index}), {missing}, {present})"

    def by_level(self, node: ByLevel) -> str:
        return f"c({self.table(node)})[x{node.index}]"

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
            lines += self._read(index, f"x{index}")
        lines += [f"{own.name} <- {self.write(own.value)}" for own in program.variables]
        lines += [f"stopifnot({test})" for test in self.inside(program)]
        results = self.results(program, 4)
        if not program.columns:
            results = [f"rep({result}, NROW(row[[1]]))" for result in results]
        if self.responses is not None:
            names = ", ".join(map(_quoted, self.responses))
            results = [f"`colnames<-`(cbind({', '.join(results)}), c({names}))"]
        return "\n  ".join([*lines, *results]) + "\n}\n"

    def _read(self, index: int, x: str) -> list[str]:
        """Statements that turn a column into numbers, or into places in its tables."""
        if (levels := self.coding.levels.get(index)) is None:
            times = _R_TIMES.get(self.coding.kinds.get(index, ""), ())
            return [
                *(own.format(x=x) for own in times),
                f"stopifnot(is.numeric({x}) || is.logical({x}))",
            ]
        known, count = self.labels(index), len(levels.shares)
        if self.is_text(index):
            value, labels = f"as.character({x})", ", ".join(map(_quoted, known))
        else:
            # A factor's own numbers are its codes.
            value = (
                f"if (is.numeric({x})) {x} else type.convert(as.character({x}), as.is = TRUE) + 0"
            )
            labels = ", ".join(float(own).hex().replace("inf", "Inf") for own in known)
        codes = ", ".join(str(code + 1) for code in [*known.values(), count])
        place = f"match({value}, c({labels}), {len(known) + 1})"
        return [f"{x} <- ifelse(is.na({x}), {count + 2}, c({codes})[{place}])"]


_R_TIMES = {
    "date": [
        'if (inherits({x}, "POSIXt")) {x} <- as.numeric({x}) / 86400',
        'if (inherits({x}, "Date")) {x} <- as.numeric({x})',
    ],
    "duration": ['if (inherits({x}, "difftime")) {x} <- as.numeric({x}, units = "days")'],
}


class C(_Function):
    nan = "NAN"

    def if_missing(self, index: int, missing: str, present: str) -> str:
        return f"(isnan(row[{index}]) ? {missing} : {present})"

    def by_level(self, node: ByLevel) -> str:
        return f"(const double[]){{{self.table(node)}}}[x{node.index}]"

    def column(self, index: int) -> str:
        return f"row[{index}]"

    def power(self, base: str, power: int) -> str:
        return f"power({base}, {power})"

    def clip(self, value: str, lower: str | None, upper: str | None) -> str:
        return f"clip({value}, {lower or '-INFINITY'}, {upper or 'INFINITY'})"

    def document(self, program: Program) -> str:
        lines = [
            line for at in program.columns if at in self.coding.levels for line in self._read(at)
        ]
        lines += [
            f"const double {own.name} = {self.write(own.value)};" for own in program.variables
        ]
        results, tests = self.results(program, 6), " &&\n      ".join(self.inside(program))
        if tests:
            lines.append(f"const int is_inside = {tests};")
            results = [f"is_inside ? {result} : NAN" for result in results]
        # The arguments follow from the table, and not from which predictors the fit kept.
        has_text = any(map(self.is_text, self.coding.levels))
        arguments = "const double *row" + ", const char *const *text" * has_text
        if self.responses is None:
            head, lines = f"double predict({arguments})", [*lines, f"return {results[0]};"]
        else:
            head = f"void predict({arguments}, double *y)"
            lines += [f"y[{at}] = {result};" for at, result in enumerate(results)]
        read = set(map(self._source, program.columns))
        unused = [f"(void){own};" for own in ("row", "text")[: 1 + has_text] if own not in read]
        body = "\n  ".join([f"{head} {{", *unused, *lines]) + "\n}\n"
        # The closing quote keeps a name from continuing the comment on the next line.
        legend = "".join(
            f"// {self._source(at)}[{at}]: {_quoted(self.names[at])}\n" for at in program.columns
        )
        helpers = [text for call, text in _C_HELPERS.items() if call in body]
        includes = "#include <math.h>\n" + "#include <string.h>\n" * has_text
        return "\n".join([includes, *helpers, legend + body])

    def _source(self, index: int) -> str:
        return "text" if self.is_text(index) else "row"

    def _read(self, index: int) -> list[str]:
        """Statements that find a category's place in its tables."""
        known, count, x = self.labels(index), len(self.coding.levels[index].shares), f"x{index}"
        if self.is_text(index):
            kind, labels = "char *const", list(map(_c_string, known))
            is_missing, is_same = f"!text[{index}]", f"!strcmp(text[{index}], {x}_labels[i])"
        else:
            kind, labels = "double", [repr(float(own)).replace("inf", "INFINITY") for own in known]
            is_missing, is_same = f"isnan(row[{index}])", f"row[{index}] == {x}_labels[i]"
        return [
            f"static const {kind} {x}_labels[] = {{{', '.join(labels)}}};",
            f"static const int {x}_codes[] = {{{', '.join(map(str, known.values()))}}};",
            f"int {x} = {is_missing} ? {count + 1} : {count};",
            f"for (int i = 0; i < {len(known)} && {x} == {count}; ++i)",
            f"  if ({is_same}) {x} = {x}_codes[i];",
        ]


def _c_string(text: str) -> str:
    """In UTF-8. Escapes also keep a label from forming a trigraph, or a helper's call."""
    plain = (
        chr(byte) if 32 <= byte < 127 and byte not in b'"\\?(' else f"\\{byte:03o}"
        for byte in text.encode()
    )
    return f'"{"".join(plain)}"'


_C_HELPERS = {
    "clip(": "static double clip(double x, double lower, double upper) {\n"
    "  return x < lower ? lower : x > upper ? upper : x;\n}\n",
    "power(": "static double power(double x, int n) { return n ? x * power(x, n - 1) : 1; }\n",
}


def _quoted(text: str) -> str:
    """In ASCII, as R reads it. All but plain characters are escaped, so it is safe in C too."""
    plain = (
        letter if " " <= letter <= "~" and letter not in '"\\' else f"\\U{{{ord(letter):x}}}"
        for letter in text
    )
    return f'"{"".join(plain)}"'
