"""A model in a given language."""

from __future__ import annotations

from typing import Any

from splinefast._inputs import as_choice
from splinefast.export.expression import program_of
from splinefast.export.printers import PRINTERS
from splinefast.model.model import Model


def source_text(model: Model[Any], language: str, extrapolation: str, at: int | None) -> str:
    """For the response `at`, or for all."""
    kind, schema = PRINTERS[as_choice(language, "language", PRINTERS)], model.schema
    chosen = list(range(schema.responses.count)) if at is None else [at]
    responses = schema.responses.labels if at is None and not schema.is_flat else None
    printer = kind(schema.predictors.labels, schema.predictors.names is not None, responses)
    return printer.document(program_of(model, extrapolation, chosen))
