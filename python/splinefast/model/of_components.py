"""The Model of PCR or PLS."""

from __future__ import annotations

from typing import Any

import numpy as np

from splinefast._inputs import Array
from splinefast.data.schema import Projection, Schema
from splinefast.fitting.components import ComponentFit, ComponentProblem
from splinefast.fitting.fit import Fit, Selection
from splinefast.fitting.linear import Lines
from splinefast.model.model import Findings, Model
from splinefast.storage.lazy import Lazy

_NOTE = (
    "The coefficients are shrunk onto the components, so one can be far from 0 for a predictor "
    "that has no effect of its own."
)


def component_model(
    schema: Schema, problem: ComponentProblem, fit: ComponentFit, rmsep: Array | None
) -> Model[Lines]:
    """`rmsep` holds the errors that chose the count, if it was not given."""
    rows, like_y = len(problem.X), schema.like_y
    # Squares of data beyond 1e154 are infinite, which does the model no harm.
    with np.errstate(over="ignore"):
        weight = 1.0 if problem.weights is None else float(problem.weights.mean())
        root = fit.response_deviation * np.sqrt(weight * (rows - 1))
        attributes = {
            "rmsep_": None if rmsep is None else like_y(rmsep, axis=1),
            "n_samples_": rows,
            "loadings_": fit.loadings,
            "y_loadings_": like_y(fit.response_loadings, axis=1),
            "y_explained_variance_ratio_": like_y(fit.response_shares, axis=1),
            "tss_": like_y(root**2),
            "rss_": like_y((root * np.sqrt(fit.residual_shares)) ** 2),
        }
    parts = fit.lines(), fit.projection, attributes
    return Model(
        schema, *parts, component_findings(*parts, fit.deviation, weight * rows, problem.partial)
    )


def component_findings(*arguments: Any) -> Findings:
    """For the arguments of `_fits`."""
    return Findings(Lazy(_fits, *arguments), [_NOTE])


def _fits(
    lines: Lines,
    projection: Projection,
    attributes: dict[str, Any],
    spreads: Array,
    weight: float,
    is_partial: bool,
) -> list[Fit]:
    rows, count, width = attributes["n_samples_"], len(projection), len(spreads)
    selection = None if attributes["rmsep_"] is None else Selection.of_components(count, width)
    # The scores are uncorrelated, so each coefficient's variance is its own.
    lengths = np.sqrt(projection.variances * (weight * (rows - 1) / rows))
    factor = np.zeros((1 + width, 1 + count))
    factor[0, 0], factor[1:, 1:] = weight**-0.5, projection.directions / lengths
    return lines.fits(
        spreads,
        np.arange(width),
        attributes["rss_"],
        attributes["tss_"],
        factor=factor,
        row_space=None,
        rows=rows,
        total_weight=weight,
        df=1 + count,
        selection=Selection("components", 0, np.zeros(width), None) if is_partial else selection,
    )
