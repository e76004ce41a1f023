"""The Model of a search's solution."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from splinefast._splinefast import gcv_of
from splinefast.data.schema import Projection, Schema
from splinefast.data.source import Source
from splinefast.fitting.fit import Fit, Selection
from splinefast.fitting.splines import Solution
from splinefast.model.model import Findings, Model, Splines, Stages
from splinefast.search.two_stage import ComponentSpline, composed, composed_fits
from splinefast.storage.lazy import Lazy
from splinefast.terms.axes import Axes
from splinefast.terms.spline import Spline, with_reaches


def spline_model(
    schema: Schema, solution: Solution, is_joint: bool, chosen: int | None = None, **more: Any
) -> Model[Splines]:
    """`chosen` counts the components, if the responses chose how many. `more` are attributes."""
    df, like_y, count = solution.charged_df, schema.like_y, len(solution.members)
    chosen_inputs = np.array([choice.inputs for choice in solution.choices])
    attributes = {
        "gcv_": like_y(gcv_of(solution.rss, df, solution.rows)),
        "rss_": like_y(solution.rss),
        "df_": like_y(df),
        "n_samples_": solution.rows,
        "shrinkage_": like_y(solution.ridge_penalties),
        "chosen_": like_y(chosen_inputs) if is_joint else chosen_inputs[0],
        **more,
    }
    if is_joint:
        attributes |= {"covariance_": solution.covariance, "coupled_": solution.coupled}
    notes = []
    if count > 1:
        notes.append(f"The model is the mean of {count} fits, and its rank is their mean rank.")
    if is_joint and solution.coupled.any():
        coupled = ", ".join(np.compress(solution.coupled, schema.responses.labels))
        notes.append(f"Fitted together by weighted least squares: {coupled}.")
    if notes and not solution.ridge_penalties.any():
        notes[-1] += " F is Wald's, and not the ratio of the mean squares."
    plans = [getattr(choice, "plan", None) for choice in solution.choices]
    products = Lazy(solution.residual_products)
    findings = Findings(Lazy(_fits, solution, chosen), notes, plans, count, products)
    return Model(schema, Splines(solution.splines), None, attributes, findings)


def _fits(solution: Solution, chosen: int | None) -> list[Fit]:
    if chosen is None:
        return solution.fits()
    return [
        replace(fit, selection=Selection.of_components(chosen, len(fit.linear), fit.selection))
        for fit in solution.fits()
    ]


def two_stage_model(
    second: Model[Splines],
    projection: Projection,
    components: list[ComponentSpline],
    one: Spline,
    source: Source | None = None,
) -> Model[Splines]:
    """From the model in the fitted components. `one` is the constant spline in the predictors.

    The `source` of those sets the reaches.
    """
    parts, regressions = [one, *(own.spline for own in components)], second.function.each
    splines, stage_fits = [composed(own, parts) for own in regressions], second.found.fits
    if source is not None:
        axes = Axes.of(source.profile(np.empty(0)), np.empty((len(one.bounds), 0)), 1)
        splines = with_reaches(splines, source.root(axes, lines := axes.basis()).design, lines)
    findings = replace(
        second.found,
        fits=Lazy(lambda: composed_fits(stage_fits(), splines, parts)),
        stages=Stages(components, regressions, stage_fits),
    )
    return Model(second.schema, Splines(splines), projection, second.attributes, findings)
