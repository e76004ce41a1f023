"""The fitted attributes that follow from a model's splines."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from splinefast.data.schema import Schema
from splinefast.model.effects import pairs_of
from splinefast.model.of_splines import looked_up
from splinefast.terms.spline import Spline


def describe_splines(schema: Schema, splines: list[Spline]) -> dict[str, Any]:
    """Each is a list or an array over the responses."""
    textbook = [spline.textbook_coefficients() for spline in splines]
    each = {
        "knots_": [spline.knots() for spline in splines],
        "degree_": [spline.degree for spline in splines],
        "coef_": [values[1:] for values in textbook],
        "intercept_": np.array([values[0] for values in textbook]),
        "active_": np.array(
            [
                own.active() | looked_up(schema, own) if own.lookups else own.active()
                for own in splines
            ]
        ),
        "interactions_": [_interactions(schema, spline) for spline in splines],
    }
    return {name: schema.like_y(values) for name, values in each.items()}


def shared_description(schema: Schema, splines: list[Spline]) -> dict[str, Any]:
    """Those that change where the responses are reported on the union of their terms."""
    if any(own.basis is not splines[0].basis for own in splines):
        splines = [
            replace(Spline.combination(splines, unit), lookups=own.lookups)
            for own, unit in zip(splines, np.eye(len(splines)).tolist(), strict=True)
        ]
    each = describe_splines(schema, splines)
    return {
        "knots_": each["knots_"][0],
        "degree_": each["degree_"][0],
        "coef_": np.array(each["coef_"]),
        "active_": each["active_"].any(axis=0),
        "interactions_": list(dict.fromkeys(pair for own in each["interactions_"] for pair in own)),
    }


def _interactions(schema: Schema, spline: Spline) -> list[tuple[Any, ...]]:
    """By name, or by position if the columns have none."""
    columns = schema.input_columns
    keys = columns.names or range(columns.count)
    return [tuple(keys[index] for index in own.inputs) for own in pairs_of(spline)]
