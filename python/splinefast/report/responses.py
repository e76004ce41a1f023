"""The reports of several responses, side by side."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np

from splinefast._inputs import Array
from splinefast.data.columns import Columns
from splinefast.data.schema import Schema
from splinefast.report.table import Report, Table
from splinefast.report.text import for_spreadsheet

if TYPE_CHECKING:
    from splinefast._types import DataFrame
    from splinefast.report.residuals import ResidualChecks
    from splinefast.report.summary import Summary

Part = TypeVar("Part", bound="Summary | ResidualChecks | Table")


@dataclass(frozen=True, repr=False, eq=False)
class ByResponse(Report, Generic[Part]):
    """A report for each response, found by position or by name.

    Any attribute of those reports is also an attribute here, with one entry for each response.
    """

    names: list[str]
    reports: Sequence[Part]
    residual_correlation: Array | None = None

    def __getitem__(self, response: int | str) -> Part:
        return self.reports[Columns(len(self.names), self.names).index(response, "response")]

    def __len__(self) -> int:
        return len(self.reports)

    def __iter__(self) -> Iterator[Part]:
        return iter(self.reports)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        values = [getattr(report, name) for report in self.reports]
        is_numeric = all(isinstance(value, int | float | np.ndarray) for value in values)
        return np.array(values) if is_numeric and len(set(map(np.shape, values))) == 1 else values

    def to_frame(self) -> DataFrame:
        """The reports' data frames, one under another."""
        import pandas

        frames = [report.to_frame() for report in self.reports]
        return pandas.concat(
            frames, keys=list(map(for_spreadsheet, self.names)), names=["response"]
        )

    def _parts(self) -> list[Table | str]:
        parts: list[Table | str] = [
            part
            for own in self.reports
            for part in (own._parts() if isinstance(own, Report) else [own])
        ]
        # A note that the responses share is printed once, at its last place.
        parts = list(dict.fromkeys(parts[::-1]))[::-1]
        if self.residual_correlation is not None:
            first, second = np.triu_indices(len(self.names), 1)
            columns = {
                "response": [self.names[index] for index in first],
                "with": [self.names[index] for index in second],
                "correlation": self.residual_correlation[first, second],
            }
            parts.append(Table("Residual correlation", columns))
        return parts


def by_response(
    schema: Schema, reports: list[Part], correlation: Array | None = None
) -> Part | ByResponse[Part]:
    """The one report, if y had one dimension."""
    return (
        reports[0] if schema.is_flat else ByResponse(schema.responses.labels, reports, correlation)
    )
