"""Tables for the terminal, the notebook and pandas."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from splinefast._inputs import BoolArray, IntArray
from splinefast.report.text import for_console, for_html, for_latex, for_spreadsheet, printable
from splinefast.storage.state import Stored

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from splinefast._types import DataFrame

_WIDTH = 88  # of a printed paragraph


def _cells(name: str, values: Sequence[Any]) -> list[str]:
    layout = ".3g" if name.endswith("p_value") else ".6g"

    def cell(value: Any) -> str:
        if isinstance(value, str):
            return printable(value)
        return "" if math.isnan(value) else format(value, layout)

    return list(map(cell, values.tolist() if isinstance(values, np.ndarray) else values))


def _is_formula(table: Table, name: str) -> bool:
    """A segment's polynomial may start with a minus, and has any odd name in backticks."""
    return name == "term" and "slope" in table.columns


def _latex_number(cell: str) -> str:
    mantissa, _, exponent = cell.replace("inf", r"\infty").partition("e")
    return rf"${mantissa} \times 10^{{{int(exponent)}}}$" if exponent else cell and f"${mantissa}$"


@dataclass(frozen=True, repr=False, eq=False)
class Table(Stored):
    """Named columns of equal length. The first labels the rows. NaN prints as an empty cell."""

    title: str
    columns: dict[str, Any]

    def __getitem__(self, name: str) -> Sequence[Any] | NDArray[Any]:
        return self.columns[name]

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def rows(self, chosen: slice | Sequence[int] | IntArray | BoolArray) -> Table:
        """Some of them: a slice, positions or a mask."""
        return Table(
            self.title, {name: np.asarray(own)[chosen] for name, own in self.columns.items()}
        )

    def to_frame(self) -> DataFrame:
        """A pandas data frame, indexed by the first column.

        A name that a spreadsheet would run as a formula gets a leading apostrophe.
        """
        import pandas

        columns = {
            name: list(map(for_spreadsheet, own))
            if len(own) and isinstance(own[0], str) and not _is_formula(self, name)
            else own
            for name, own in self.columns.items()
        }
        return pandas.DataFrame(columns).set_index(next(iter(self.columns)))

    def to_latex(self) -> str:
        """A `tabular` environment, which needs no package."""
        columns = self._formatted()
        layout = "".join("l" if is_text else "r" for is_text, _ in columns)
        cells = [
            [
                for_latex(cell) if is_text or not row else _latex_number(cell)
                for row, cell in enumerate(own)
            ]
            for is_text, own in columns
        ]
        # The braces keep a row that starts with a bracket from being read as the last one's
        # spacing.
        heading, *rows = (
            "{}" * row[0].startswith(("[", "*")) + " & ".join(row) + r" \\"
            for row in zip(*cells, strict=True)
        )
        lines = rf"\begin{{tabular}}{{{layout}}}", r"\hline", heading, r"\hline", *rows, r"\hline"
        return "\n".join([f"% {printable(self.title)}", *lines, r"\end{tabular}"])

    def __str__(self) -> str:
        return for_console(repr(self))

    def _formatted(self) -> list[tuple[bool, list[str]]]:
        """For each column, whether it holds text, and its heading and cells."""
        return [
            (
                len(values) > 0 and isinstance(values[0], str),
                [printable(name), *_cells(name, values)],
            )
            for name, values in self.columns.items()
        ]

    def __repr__(self) -> str:
        columns = []
        for is_text, cells in self._formatted():
            width = max(map(len, cells))
            columns.append([cell.ljust(width) if is_text else cell.rjust(width) for cell in cells])
        heading, *rows = ("  ".join(row) for row in zip(*columns, strict=True))
        lines = printable(self.title), heading, "-" * len(heading), *rows
        return "\n".join(line.rstrip() for line in lines)

    def _repr_html_(self) -> str:
        columns = []
        for is_text, (heading, *cells) in self._formatted():
            style = f'style="text-align:{"left" if is_text else "right"}"'
            columns.append(
                [f"<th {style}>{for_html(heading)}</th>"]
                + [f"<td {style}>{for_html(cell)}</td>" for cell in cells]
            )
        heading, *rows = (f"<tr>{''.join(row)}</tr>" for row in zip(*columns, strict=True))
        return (
            f'<table><caption style="text-align:left">{for_html(self.title)}</caption>'
            f"<thead>{heading}</thead><tbody>{''.join(rows)}</tbody></table>"
        )


def of_rows(title: str, names: Sequence[str], rows: Sequence[Sequence[Any]]) -> Table:
    return Table(title, {name: [row[at] for row in rows] for at, name in enumerate(names)})


class Report(Stored):
    """Prints as a sequence of tables and paragraphs."""

    def _parts(self) -> Sequence[Table | str]:
        raise NotImplementedError

    def to_latex(self) -> str:
        """Its tables as `tabular` environments, and its notes as paragraphs."""
        return "\n\n".join(
            for_latex(part) if isinstance(part, str) else part.to_latex() for part in self._parts()
        )

    def __str__(self) -> str:
        return for_console(repr(self))

    def __repr__(self) -> str:
        return "\n\n".join(
            textwrap.fill(printable(part), _WIDTH) if isinstance(part, str) else repr(part)
            for part in self._parts()
        )

    def _repr_html_(self) -> str:
        return "\n".join(
            f"<p>{for_html(printable(part))}</p>" if isinstance(part, str) else part._repr_html_()
            for part in self._parts()
        )
