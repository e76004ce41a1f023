"""The thresholds in one predictor's effect."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from splinefast._inputs import Array
from splinefast._times import date_text
from splinefast.inference.bends import Limits, segment_ends
from splinefast.model.model import Model
from splinefast.report.table import Report, Table

if TYPE_CHECKING:
    from splinefast._types import DataFrame

# Dates show the time of day only if this share of their range is under a day.
_DATE_PRECISION = 0.005


@dataclass(frozen=True, repr=False, eq=False)
class Breakpoints(Report):
    """A predictor's knots, and the segments between them.

    Attributes
    ----------
    knots, lower, upper : (knots,)
        Each with the ends of its interval. Given knots have none, and dates are days since 1970.
    slopes, slope_errors : (knots + 1,)
        Each segment's mean slope on the scale of the link, with an error that allows for the knots.
    jumps : (knots,), or None unless the degree is 0
        The rise at each knot.
    p_value : float
        For "no bend". It allows for the search.
    """

    predictor: str
    level: float
    knots: Array
    lower: Array
    upper: Array
    slopes: Array
    slope_errors: Array
    p_value: float
    bounds: Array
    is_date: bool
    jumps: Array | None = None

    def _places(self, values: Array) -> Any:
        precision = np.ptp(self.bounds) * _DATE_PRECISION
        return [date_text(own, precision) for own in values.tolist()] if self.is_date else values

    @property
    def table(self) -> Table:
        """Each knot, with the ends of its interval."""
        columns = {name: self._places(getattr(self, name)) for name in ("knots", "lower", "upper")}
        title = f"Knots of {self.predictor}, with {100 * self.level:g}% intervals"
        jumps = {} if self.jumps is None else {"jump": self.jumps}
        return Table(title, {"knot": columns.pop("knots"), **columns, **jumps})

    @property
    def segments(self) -> Table:
        """Each segment's ends, and its slope with a standard error."""
        ends = self._places(segment_ends(self.knots, self.bounds))
        return Table(
            "Segments",
            {
                "start": ends[:-1],
                "end": ends[1:],
                "slope": self.slopes,
                "std_error": self.slope_errors,
            },
        )

    def to_frame(self) -> DataFrame:
        """The knots as a pandas data frame."""
        return self.table.to_frame()

    def _parts(self) -> list[Table | str]:
        parts: list[Table | str] = [self.table] if len(self.knots) else []
        if self.jumps is None:
            parts.append(self.segments)
        if not np.isnan(self.p_value):
            parts.append(f"Test of no bend: p = {self.p_value:.3g}")
        return parts


def breakpoints(model: Model[Any], at: int, predictor: Any, level: float) -> Breakpoints:
    schema = model.schema
    index = schema.input_index(predictor, "predictor")
    if index in schema.levels:
        raise ValueError(
            f"{schema.input_columns.label(index)} is a category, so it has no breakpoints"
        )
    if model.found.averaged > 1 or model.found.stages is not None:
        raise ValueError(
            "breakpoints need the knots of one search: fit with n_average=1, and not in two stages"
        )
    if not model.seen.saw_rows:
        raise ValueError("breakpoints need the training rows: call restore_rows(X, y) first")
    part, name = model.function.each[at].part(index), schema.input_columns.labels[index]
    if (known := dict(model.seen.responses[at].bends).get(index)) is None:
        raise ValueError(
            f"{schema.input_columns.label(index)} has no knot in this model: give it a count in "
            "n_knots"
        )
    bends = known()
    own, jumps = Limits.of(part, bends, level), None
    if not part.degree:
        jumps = np.diff(part(np.append(part.bounds[0, 0], own.knots)[:, None], "continue"))
    return Breakpoints(
        name,
        level,
        own.knots,
        own.lower,
        own.upper,
        own.slopes,
        bends.slope_errors,
        bends.p_value,
        part.bounds[0].copy(),
        index in schema.dates,
        jumps,
    )
