"""Names for the columns of the truncated power basis."""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Sequence

import numpy as np

from splinefast._inputs import Array
from splinefast._times import date_text
from splinefast.data.schema import Schema
from splinefast.terms.lookups import Margin

# A predictor's position, the power, and the knot if there is one.
Column = tuple[int, int, float | None]

FULL_DIGITS = 17  # that any double needs
_FEWEST_DIGITS = 6
# A printed knot, and a printed date, is right to this share of the least gap between them.
_KNOT_SHARE, _DATE_SHARE = 1e-3, 0.1


def knot_digits(knots: Sequence[float]) -> int:
    """The significant digits, at least 6, that tell these knots well apart."""
    ordered = sorted(set(knots))
    gaps = [upper - lower for lower, upper in itertools.pairwise(ordered)]
    for digits in range(_FEWEST_DIGITS, FULL_DIGITS):
        errors = (abs(float(f"{knot:.{digits}g}") - knot) for knot in ordered)
        if max(errors, default=0) <= _KNOT_SHARE * min(gaps, default=float("inf")):
            return digits
    return FULL_DIGITS


def rounded(value: float, width: float, digits: int) -> float:
    """A value, to as many decimals as `width` needs for these significant digits."""
    return round(value, digits - 1 - math.floor(math.log10(width))) if width > 0 else value


def term_labels(
    columns: Sequence[Column],
    names: Sequence[str],
    bounds: Array | None = None,
    dates: Collection[int] = (),
) -> list[str]:
    """Labels such as `age`, `age^2`, `(age - 40)+^2` and `[age >= 40]`.

    With the predictors' ranges, knots also get the digits that place them in those.
    """
    knots: dict[int, list[float]] = {}
    for predictor, _, knot in columns:
        if knot is not None:
            knots.setdefault(predictor, []).append(knot)
    digits = {
        predictor: knot_digits(own if bounds is None else own + bounds[predictor].tolist())
        for predictor, own in knots.items()
    }
    labels = []
    for predictor, power, knot in columns:
        name, exponent = names[predictor], f"^{power}" if power > 1 else ""
        if knot is None:
            labels.append(f"{name}{exponent}")
        elif predictor in dates:
            ends = knots[predictor] + ([] if bounds is None else bounds[predictor].tolist())
            date = date_text(knot, np.diff(np.unique(ends)).min(initial=np.inf) * _DATE_SHARE)
            labels.append(f"({name} - {date})+{exponent}" if power else f"[{name} >= {date}]")
        elif power == 0:
            labels.append(f"[{name} >= {knot:.{digits[predictor]}g}]")
        else:
            sign = "+" if knot < 0 else "-"
            labels.append(f"({name} {sign} {abs(knot):.{digits[predictor]}g})+{exponent}")
    return labels


def margin_labels(schema: Schema, margin: Margin) -> list[str]:
    """For each of its levels or nodes."""
    if margin.input in schema.levels:
        return schema.levels[margin.input].names
    if margin.input in schema.dates:
        precision = np.diff(margin.nodes).min() * _DATE_SHARE
        return [date_text(own, precision) for own in margin.nodes.tolist()]
    digits = knot_digits(margin.nodes.tolist())
    return [f"{own:.{digits}g}" for own in margin.nodes.tolist()]
