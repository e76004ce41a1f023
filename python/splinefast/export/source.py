"""A model in a given language."""

from __future__ import annotations

from typing import Any

from splinefast._inputs import as_choice
from splinefast.data.schema import Schema
from splinefast.export.expression import program_of
from splinefast.export.formulas import Excel, Sql
from splinefast.export.functions import C, Python, R
from splinefast.export.printers import Printer
from splinefast.model.model import Model

_PRINTERS: dict[str, type[Printer]] = {"python": Python, "r": R, "c": C, "sql": Sql, "excel": Excel}


def source_text(model: Model[Any], language: str, extrapolation: str, response: Any) -> str:
    """For one response or class, or with None for all."""
    kind = _PRINTERS[as_choice(language, "language", _PRINTERS)]
    chosen, names = _results(model.schema, response)
    return kind(model.schema, names).document(program_of(model, extrapolation, chosen))


def _results(schema: Schema, response: Any) -> tuple[list[int], list[str] | None]:
    """Their positions, and their names unless the result is one number."""
    if schema.classes is None:
        if response is not None or schema.is_flat:
            return [0 if response is None else schema.responses.index(response, "response")], None
        return list(range(schema.responses.count)), schema.responses.labels
    classes = schema.classes.tolist()
    if response is None:
        return (
            ([1], None) if schema.is_flat else (list(range(len(classes))), list(map(str, classes)))
        )
    if response not in classes:
        raise ValueError(f"response is {response!r}, which is not one of the classes {classes}")
    return [classes.index(response)], None
