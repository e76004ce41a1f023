"""How the parts of an equation are written, in plain text and in LaTeX."""

from __future__ import annotations

import math
from collections.abc import Sequence

from splinefast._times import date_text
from splinefast.report.text import for_latex, printable

# In days. A date has been rounded as far as it may be, so it is printed in full.
_DATE_PRECISION = 1e-8


class Notation:
    """Plain text."""

    at_most, at_least, times = "<=", ">=", "*"
    terms_per_line = 3

    def __init__(self, has_dates: bool = False) -> None:
        self.has_dates = has_dates

    def name(self, name: str) -> str:
        """In backticks if it could be read as part of the formula."""
        return name if name.isidentifier() else f"`{printable(name)}`"

    def number(self, value: float, digits: int | None = None) -> str:
        """To some significant digits, or exactly."""
        return f"{value:.{digits}g}" if digits else repr(float(value)).removesuffix(".0")

    def exponent(self, power: int) -> str:
        return f"^{power}" if power > 1 else ""

    def positive_part(self, difference: str) -> str:
        return f"max({difference}, 0)"

    def call(self, index: int, name: str) -> str:
        return f"f{index}({self.name(name)})"

    def quoted(self, text: str) -> str:
        return repr(text)

    def place(self, value: float) -> str:
        """Along a predictor."""
        return (
            self.quoted(date_text(value, _DATE_PRECISION)) if self.has_dates else self.number(value)
        )

    def for_dates(self, has_dates: bool) -> Notation:
        return type(self)(has_dates)

    def difference(self, name: str, origin: float) -> str:
        if self.has_dates:
            return f"{self.name(name)} - {self.place(origin)}"
        return f"{self.name(name)} {'+' if origin < 0 else '-'} {self.number(abs(origin))}"

    def power(self, name: str, centre: float, power: int) -> str:
        if not power:
            return ""
        base = f"({self.difference(name, centre)})" if centre else self.name(name)
        return base + self.exponent(power)

    def truncated(self, name: str, knot: float, degree: int) -> str:
        if not degree:
            return f"[{self.name(name)} {self.at_least} {self.place(knot)}]"
        return self.positive_part(self.difference(name, knot)) + self.exponent(degree)

    def interval(self, name: str, start: float, end: float) -> str:
        """Empty for the whole line."""
        if math.isinf(start) and math.isinf(end):
            return ""
        if math.isinf(end):
            return f"{self.name(name)} {self.at_least} {self.place(start)}"
        above = "" if math.isinf(start) else f"{self.place(start)} {self.at_most} "
        return f"{above}{self.name(name)} < {self.place(end)}"

    def signed(self, terms: Sequence[tuple[float, str]], digits: int) -> list[str]:
        """Coefficients times their factors, each with the sign that joins it to the last."""
        written: list[str] = []
        for value, factor in terms:
            sign = ("- " if value < 0 else "+ ") if written else "-" * bool(value < 0)
            product = self.times + factor if factor else ""
            written.append(sign + self.number(abs(value), digits) + product)
        return written

    def word(self, text: str) -> str:
        return text

    def remark(self, text: str) -> str:
        return f"[{text}]"

    def equation(self, left: str, *runs: Sequence[str]) -> list[str]:
        """Each run of terms starts a line."""
        step = self.terms_per_line
        first, *rest = (
            " ".join(run[at : at + step]) for run in runs for at in range(0, len(run), step)
        )
        return self.aligned(left, first, rest)

    def aligned(self, left: str, first: str, rest: Sequence[str]) -> list[str]:
        return [f"{left} = {first}", *(" " * (len(left) + 3) + line for line in rest)]

    def cases(self, left: str, cases: Sequence[tuple[str, str]]) -> list[str]:
        width = max(len(value) for value, _ in cases)
        first, *rest = (
            f"{value:{width}}  if {where}" if where else value for value, where in cases
        )
        return self.aligned(left, first, rest)

    def document(self, blocks: Sequence[Sequence[str]]) -> str:
        return "\n\n".join("\n".join(lines) for lines in blocks)


class Latex(Notation):
    """LaTeX with amsmath, as MathJax and KaTeX also read it."""

    at_most, at_least, times = r"\le", r"\ge", r"\,"

    def name(self, name: str) -> str:
        text = for_latex(name, r"}}{{{}}}\text{{", r"}}\{}\text{{")
        return rf"\text{{{text}}}"

    def quoted(self, text: str) -> str:
        return self.name(text)

    def number(self, value: float, digits: int | None = None) -> str:
        mantissa, _, exponent = super().number(value, digits).partition("e")
        return rf"{mantissa} \times 10^{{{int(exponent)}}}" if exponent else mantissa

    def positive_part(self, difference: str) -> str:
        return f"({difference})_+"

    def word(self, text: str) -> str:
        return self.name(f" {text}")

    def remark(self, text: str) -> str:
        return self.name(super().remark(text))

    def call(self, index: int, name: str) -> str:
        return f"f_{{{index}}}({self.name(name)})"

    def aligned(self, left: str, first: str, rest: Sequence[str]) -> list[str]:
        return [f"{left} &= {first}", *(rf"&\quad {line}" for line in rest)]

    def cases(self, left: str, cases: Sequence[tuple[str, str]]) -> list[str]:
        if len(cases) == 1:
            return self.aligned(left, cases[0][0], [])
        body = " \\\\\n  ".join(f"{value} & {where}" for value, where in cases)
        return self.aligned(left, f"\\begin{{cases}}\n  {body}\n\\end{{cases}}", [])

    def document(self, blocks: Sequence[Sequence[str]]) -> str:
        body = " \\\\[1ex]\n".join(" \\\\\n".join(lines) for lines in blocks)
        return f"\\begin{{aligned}}\n{body}\n\\end{{aligned}}"


TEXT, LATEX = Notation(), Latex()
