"""A model's predictions, and their parts."""

from __future__ import annotations

from typing import Any

import numpy as np

from splinefast._inputs import Array
from splinefast.data.schema import Schema
from splinefast.data.source import Rows
from splinefast.model.model import Model
from splinefast.terms.lookups import Lookup, look_up
from splinefast.terms.spline import Spline


def latent_of(model: Model[Any], inputs: Array, rows: Rows) -> Array:
    """The (rows, responses) fit on the scale of the link, at the training rows' inputs."""
    latent = model.function(inputs, "continue", rows.threads)
    return latent if rows.offsets is None else latent + rows.offsets[:, None]


def observed(model: Model[Any], rows: Rows) -> Array:
    """Y, or for classes whether each row is in each but the first."""
    count = model.schema.responses.count
    return rows.Y if model.schema.classes is None else 1.0 * (np.arange(1, count + 1) == rows.Y)


def weighted_residuals(model: Model[Any], rows: Rows) -> Array:
    latent = latent_of(model, model.schema.inputs(rows.X, rows.threads), rows)
    errors = observed(model, rows) - model.family.mean(latent)
    return errors if rows.weights is None else errors * np.sqrt(rows.weights)[:, None]


def pairs_of(spline: Spline) -> list[Lookup]:
    return [own for own in spline.lookups if len(own.margins) == 2]


def owner_of(schema: Schema, lookup: Lookup) -> int | None:
    """The input whose effect a category's or a gap's lookup is part of.

    None for a pair, and for the gap of a predictor that is inside the components.
    """
    index = lookup.inputs[0]
    if len(lookup.margins) > 1:
        return None
    return schema.places.get(schema.flags[index].predictor) if index in schema.flags else index


def lookup_name(schema: Schema, lookup: Lookup) -> str:
    if (gap := schema.flags.get(lookup.inputs[0])) is not None:
        return f"{schema.predictors.labels[gap.predictor]}[missing]"
    return " x ".join(schema.input_columns.labels[index] for index in lookup.inputs)


def separate_lookups(schema: Schema, spline: Spline) -> list[Lookup]:
    """Those that are part of no input's effect."""
    return [own for own in spline.lookups if owner_of(schema, own) is None]


def effect_names(schema: Schema, spline: Spline) -> list[str]:
    """The columns of `effects_at`."""
    return schema.tested[0].labels + [
        lookup_name(schema, own) for own in separate_lookups(schema, spline)
    ]


def effects_at(schema: Schema, spline: Spline, inputs: Array, rule: str) -> Array:
    """(rows, effects). With the mean of the terms, they add up to the spline."""
    (columns, owners), separate = schema.tested, separate_lookups(schema, spline)
    effects = np.zeros((len(inputs), columns.count + len(separate)), order="F")
    for index, values in spline.effects(inputs, rule):
        effects[:, owners[index]] += values
    for own in spline.lookups:
        if (owner := owner_of(schema, own)) is not None:
            effects[:, owner] += look_up(inputs, [own])
    for place, own in enumerate(separate, columns.count):
        effects[:, place] = look_up(inputs, [own])
    return effects
