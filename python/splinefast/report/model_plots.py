"""Plots of a model."""

from __future__ import annotations

from typing import Any

import numpy as np

from splinefast._inputs import as_integer
from splinefast.data.columns import is_sequence
from splinefast.data.source import Rows
from splinefast.inference.distributions import ratio
from splinefast.model.model import Model
from splinefast.report import plots
from splinefast.search.plan import SearchPlan
from splinefast.search.sensitivity import gcv_by_place, gcv_by_size

_PLOTTED_LOADINGS = 3


def _plan_of(model: Model[Any], at: int) -> SearchPlan:
    if model.fits[at].dispersion is not None:
        raise ValueError(
            "GCV plots need a Gaussian model of numbers alone, without groups or constraints"
        )
    if (plan := model.found.plans[at]) is None:
        raise ValueError("this model's knots did not come from a search on the response")
    return plan


def gcv_of_places(model: Model[Any], predictor: Any, at: int, rows: Rows, ax: Any) -> Any:
    """`rows` has the inputs and this response."""
    plan, fit, columns = _plan_of(model, at), model.fits[at], model.schema.input_columns
    index, basis = model.schema.input_index(predictor, "predictor"), fit.spline.basis
    if model.found.averaged > 1:
        raise ValueError("an average of searches has no single set of knots to move")
    if not len(own := np.flatnonzero((basis.groups == index) & basis.is_knot)):
        raise ValueError(f"{columns.label(index)} has no knots in this model")
    own = own[np.argsort(basis.origins[own])]
    labels = [f"knot {number + 1}" for number in range(len(own))]
    names = f"knot in {columns.labels[index]}", "GCV"
    points, curves = gcv_by_place(rows, plan, fit, own)
    return plots.error_curves(points, curves, labels, basis.origins[own], names, ax)


def gcv_of_sizes(model: Model[Any], at: int, rows: Rows, ax: Any) -> Any:
    plan, fit = _plan_of(model, at), model.fits[at]
    sizes, curve = gcv_by_size(rows, plan, fit.spline.degree)
    label, chosen = "terms", round(fit.df) - 1
    if plan.counts is not None:
        label, chosen = "knots for each predictor", plan.counts.max()
    return plots.error_curves(sizes, curve[None], [""], chosen, (label, "GCV"), ax)


def count_components(model: Model[Any]) -> int:
    if not (count := len(model.projection)):
        raise ValueError("there is nothing to plot: the model has no components")
    return count


def chosen_components(model: Model[Any], components: Any, default: int) -> list[int]:
    """The positions that the user gave, or else up to `default` of the first."""
    count = count_components(model)
    components = range(min(count, default)) if components is None else components
    keys = components if is_sequence(components) else [components]
    return [as_integer(key, "components", 0, count - 1) for key in keys]


def loadings(model: Model[Any], components: Any, ax: Any) -> Any:
    if not (chosen := chosen_components(model, components, _PLOTTED_LOADINGS)):
        raise ValueError("components is empty")
    labels, values = [f"component {index + 1}" for index in chosen], model.attribute("loadings_")
    return plots.loadings(values[chosen], labels, model.schema.coded_columns.labels, ax)


def rmsep(model: Model[Any], ax: Any) -> Any:
    if (errors := model.attribute("rmsep_")) is None:
        raise ValueError("n_components was given, so no held-out errors were computed")
    curves, label = np.atleast_2d(errors.T), "RMSEP"
    if len(curves) > 1:
        curves, label = ratio(curves, curves[:, :1]), "RMSEP, relative to the mean's"
    counts, labels = np.arange(curves.shape[1]), model.schema.responses.labels
    return plots.error_curves(
        counts, curves, labels, len(model.projection), ("components", label), ax
    )


def component_gcv(model: Model[Any], component: int, ax: Any) -> Any:
    count = count_components(model)
    if (stages := model.found.stages) is None:
        raise ValueError("only method='two-stage' fits splines to the components")
    own = stages.components[as_integer(component, "component", 0, count - 1)]
    labels = [model.schema.coded_columns.labels[index] for index in own.predictors]
    chosen, names = list(map(len, own.knots)), ("knots", f"GCV of PC{component + 1}")
    return plots.error_curves(own.knot_counts, own.gcv_by_count, labels, chosen, names, ax)
