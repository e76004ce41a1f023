"""Fitted splines as equations, in text and LaTeX."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from splinefast._inputs import Array, as_choice, as_integer
from splinefast.data.schema import Schema
from splinefast.model.model import Model
from splinefast.report.formula import Formula, Tabled
from splinefast.report.labels import FULL_DIGITS, margin_labels
from splinefast.report.notation import LATEX, TEXT, Notation
from splinefast.report.table import Table, of_rows
from splinefast.report.text import for_console
from splinefast.storage.state import StoredRecord
from splinefast.terms.lookups import Lookup
from splinefast.terms.spline import Spline

if TYPE_CHECKING:
    from splinefast._types import DataFrame


@dataclass(frozen=True, repr=False)
class Equations(StoredRecord):
    """Prints as text in a terminal, and is typeset in a notebook.

    Those show only the largest of many shrunk lines. `text` and `latex` have them all.
    """

    formulas: list[Formula]
    is_segmented: bool

    @property
    def text(self) -> str:
        """Every term, as plain text. A hinge is written `max(x - k, 0)`."""
        return self._written(TEXT)

    @property
    def latex(self) -> str:
        """An `aligned` environment, for use in display mathematics with amsmath."""
        return self._written(LATEX)

    @property
    def segments(self) -> Table:
        """Each predictor's segments within its training range, with their slopes at both ends.

        A linear model does not know that range, and gives two standard deviations about the mean.
        """
        rows = []
        for formula in self.formulas:
            for effect in formula.effects:
                for piece in effect.pieces():
                    ends: Array = np.clip(piece[:2], *effect.bounds)
                    slopes = piece.polynomial.deriv()(ends - effect.centre)
                    term = formula.case(effect, piece, TEXT)[0]
                    rows.append((formula.name, effect.name, *ends, *slopes, term))
        names = "response", "predictor", "start", "end", "slope", "end_slope", "term"
        table = of_rows("Segments", names, rows)
        if table["slope"] == table["end_slope"]:
            del table.columns["end_slope"]
        return table

    def to_frame(self) -> DataFrame:
        """The segments as a pandas data frame."""
        return self.segments.to_frame()

    def _written(self, notation: Notation, is_brief: bool = False) -> str:
        write = Formula.segmented if self.is_segmented else Formula.truncated
        return notation.document([write(formula, notation, is_brief) for formula in self.formulas])

    def __repr__(self) -> str:
        return self._written(TEXT, is_brief=True)

    def __str__(self) -> str:
        return for_console(repr(self))

    def _repr_latex_(self) -> str:
        return f"$${self._written(LATEX, is_brief=True)}$$"


def equations(model: Model[Any], form: str, digits: int, by_stage: bool = False) -> Equations:
    """In the inputs, or in the components and then for each of those in the predictors."""
    is_segmented = as_choice(form, "form", ("truncated", "segments")) == "segments"
    digits, schema = as_integer(digits, "digits", 1, FULL_DIGITS), model.schema
    fits, inputs = model.tabulated if by_stage else (model.fits, schema.input_columns)
    named = model.tabulated_schema if by_stage else schema
    formulas = []
    for name, fit in zip(schema.responses.labels, fits, strict=True):
        formula = Formula.of(
            name, fit.spline, named.term_names, fit.spread, digits, fit.only_shrunk, named.dates
        )
        tables = [_tabled(own, named) for own in fit.spline.lookups]
        remarks = _remarks(fit.spline, named, formula.digits)
        formulas.append(replace(formula, tables=tables, remarks=remarks, link=model.family.link))
    if by_stage:
        # Where the components cancel in a response, their own rounding grows as much.
        digits = max(formula.digits for formula in formulas)
        parts = zip(
            inputs.labels, _component_splines(model), model.projection.variances, strict=False
        )
        formulas += [
            Formula.of(name, spline, schema.coded_columns.labels, math.sqrt(variance), digits)
            for name, spline, variance in parts
        ]
    return Equations(formulas, is_segmented)


def _tabled(lookup: Lookup, schema: Schema) -> Tabled:
    if (gap := schema.flags.get(lookup.inputs[0])) is not None:
        name = schema.predictors.labels[gap.predictor]
        return Tabled([name], [["present", "missing"]], lookup.values, "states")
    names = [schema.input_columns.labels[index] for index in lookup.inputs]
    labels = [margin_labels(schema, own) for own in lookup.margins]
    kind = "levels" if lookup.inputs[0] in {*schema.levels, *schema.dates} else "nodes"
    return Tabled(names, labels, lookup.values, kind)


def _remarks(spline: Spline, schema: Schema, digits: int) -> list[str]:
    labels = schema.input_columns.labels
    remarks = [
        f"{labels[index]} is held between {lower!r} and {upper!r}"
        for index, lower, upper in schema.limits
    ]
    remarks += [
        f"a missing {schema.predictors.labels[index]} counts as {fill:.{digits}g} in the "
        "other terms"
        for index, fill in schema.coding.gaps
    ]
    if any(len(part.nodes) for own in spline.lookups for part in own.margins):
        remarks.append("a table is interpolated linearly between numbers, and held beyond them")
    if schema.dates:
        remarks.append("a difference of dates is in days")
    return remarks


def _component_splines(model: Model[Any]) -> list[Spline]:
    if (stages := model.found.stages) is not None:
        return [component.spline for component in stages.components]
    projection = model.projection
    spreads = np.hypot.reduce(model.attribute("loadings_"), axis=0, initial=0) * projection.scale
    return [
        Spline.line(0, row, projection.mean, spreads, np.flatnonzero(row))
        for row in projection.directions.T
    ]
