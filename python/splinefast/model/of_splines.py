"""The Model of a search's solution."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from splinefast._inputs import BoolArray
from splinefast._splinefast import gcv_of
from splinefast.data.schema import Projection, Schema
from splinefast.data.source import Source
from splinefast.fitting.families import Family
from splinefast.fitting.fit import Fit, Selection
from splinefast.fitting.outcome import Outcome
from splinefast.model.model import Findings, Model, Splines, Stages
from splinefast.search.two_stage import ComponentSpline, composed, composed_fits
from splinefast.storage.lazy import Lazy
from splinefast.terms.axes import Axes
from splinefast.terms.spline import Spline, with_reaches


def spline_model(
    schema: Schema,
    outcome: Outcome,
    family: Family,
    is_joint: bool,
    chosen: int | None = None,
    **more: Any,
) -> Model[Splines]:
    """`chosen` counts the components, if the responses chose how many. `more` are attributes."""
    choices, like_y, count = outcome.choices, schema.like_y, len(outcome.choices[0].members)
    df = outcome.df + [choice.extra_df for choice in choices]
    chosen_inputs = np.array([choice.inputs for choice in choices])
    if any(own.lookups for own in outcome.splines):
        chosen_inputs |= [looked_up(schema, own) for own in outcome.splines]
    attributes = {
        "gcv_": like_y(
            gcv_of(outcome.rss if outcome.deviance is None else outcome.deviance, df, outcome.rows)
        ),
        "rss_": like_y(outcome.rss),
        "df_": like_y(df),
        "n_samples_": outcome.rows,
        "shrinkage_": like_y(outcome.penalties),
        "chosen_": like_y(chosen_inputs) if is_joint else chosen_inputs.any(axis=0),
        **more,
    }
    if outcome.deviance is not None:
        attributes["deviance_"] = (
            like_y(outcome.deviance) if schema.classes is None else outcome.deviance[0]
        )
    if is_joint:
        attributes |= {"covariance_": outcome.covariance, "coupled_": outcome.coupled}
    notes = []
    if count > 1:
        notes.append(f"The model is the mean of {count} fits, and its rank is their mean rank.")
    if is_joint and outcome.coupled.any():
        coupled = ", ".join(np.compress(outcome.coupled, schema.responses.labels))
        notes.append(f"Fitted together by weighted least squares: {coupled}.")
    if notes and not outcome.penalties.any():
        notes[-1] += " F is Wald's, and not the ratio of the mean squares."
    plans = [getattr(choice, "plan", None) for choice in choices]
    products = Lazy(outcome.residual_products)
    findings = Findings(Lazy(_fits, outcome, chosen), notes + outcome.notes, plans, count, products)
    return Model(schema, Splines(outcome.splines, family.name), None, attributes, findings)


def looked_up(schema: Schema, spline: Spline) -> BoolArray:
    """Which inputs have a table of levels, or a part in a surface."""
    inputs = [index for own in spline.lookups for index in own.inputs]
    return np.isin(np.arange(schema.input_columns.count), inputs)


def _fits(outcome: Outcome, chosen: int | None) -> list[Fit]:
    if chosen is None:
        return outcome.fits()
    return [
        replace(fit, selection=Selection.of_components(chosen, len(fit.linear), fit.selection))
        for fit in outcome.fits()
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
