"""Tables for the terminal, the notebook and pandas."""

from __future__ import annotations

import html
import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from splinefast.storage.state import Stored

_WIDTH = 88


def printable(text: str) -> str:
    """Text with its control characters spelled out, so that it stays on one line."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def _escaped(text: str) -> str:
    # A notebook typesets what lies between delimiters, unless they are in separate elements.
    return html.escape(text).replace("$", "<span>$</span>").replace("\\", "<span>\\</span>")


def _cells(name: str, values: Sequence[Any]) -> list[str]:
    layout = ".3g" if name == "p_value" else ".6g"
    return [
        printable(value)
        if isinstance(value, str)
        else ""
        if math.isnan(value)
        else f"{value:{layout}}"
        for value in (values.tolist() if isinstance(values, np.ndarray) else values)
    ]


@dataclass(frozen=True, repr=False, eq=False)
class Table(Stored):
    """Named columns of equal length. The first labels the rows. NaN prints as an empty cell."""

    title: str
    columns: dict[str, Any]

    def __getitem__(self, name: str) -> Any:
        return self.columns[name]

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def rows(self, chosen: Any) -> Table:
        """Some of them: a slice, positions or a mask."""
        return Table(
            self.title, {name: np.asarray(own)[chosen] for name, own in self.columns.items()}
        )

    def to_frame(self) -> Any:
        """A pandas data frame, indexed by the first column."""
        import pandas

        return pandas.DataFrame(self.columns).set_index(next(iter(self.columns)))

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
                [f"<th {style}>{_escaped(heading)}</th>"]
                + [f"<td {style}>{_escaped(cell)}</td>" for cell in cells]
            )
        heading, *rows = (f"<tr>{''.join(row)}</tr>" for row in zip(*columns, strict=True))
        return (
            f'<table><caption style="text-align:left">{_escaped(self.title)}</caption>'
            f"<thead>{heading}</thead><tbody>{''.join(rows)}</tbody></table>"
        )


class Report(Stored):
    """Prints as a sequence of tables and paragraphs."""

    def _parts(self) -> Sequence[Table | str]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n\n".join(
            textwrap.fill(printable(part), _WIDTH) if isinstance(part, str) else repr(part)
            for part in self._parts()
        )

    def _repr_html_(self) -> str:
        return "\n".join(
            f"<p>{_escaped(printable(part))}</p>" if isinstance(part, str) else part._repr_html_()
            for part in self._parts()
        )
