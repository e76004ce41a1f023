"""From a model and its evidence to a Summary."""

from __future__ import annotations

from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np

from splinefast._inputs import Array, BoolArray, IntArray
from splinefast.data.schema import Schema
from splinefast.fitting.fit import Fit
from splinefast.inference.distributions import ratio
from splinefast.inference.significance import classical, coefficient_tests, undefined
from splinefast.model.effects import lookup_name, owner_of, separate_lookups
from splinefast.model.evidence import ResponseEvidence, Significance, Uncertainty
from splinefast.model.model import Model
from splinefast.report.labels import term_labels
from splinefast.report.notes import is_component_line, notes_on, notes_on_defaults
from splinefast.report.responses import ByResponse, by_response
from splinefast.report.summary import Summary, defined
from splinefast.report.table import Table, of_rows

_NAMED_STAND_INS = 2  # in the table, which would otherwise grow too wide


def summarise(
    model: Model[Any], title: str, is_classical: bool, level: float
) -> Summary | ByResponse[Summary]:
    summaries = [
        _summary(model, at, title, is_classical, level)
        for at in range(model.schema.responses.count)
    ]
    if (correlation := model.seen.residual_products()) is not None:
        sizes = np.sqrt(np.diag(correlation))
        correlation = ratio(correlation, np.outer(sizes, sizes))
    return by_response(model.schema, summaries, correlation)


def _summary(model: Model[Any], at: int, title: str, is_classical: bool, level: float) -> Summary:
    fit, schema, evidence = model.tabulated[0][at], model.tabulated_schema, model.seen.responses[at]
    if is_classical and model.family.name == "poisson":
        fit = replace(fit, dispersion=1.0, is_dispersion_known=True)
    tests = classical(fit, schema) if is_classical else evidence.tests()
    uncertainty = None if is_classical or tests.method == "classical" else evidence.uncertainty()
    tabled, df, notes = fit, fit.error_df, list(model.found.notes)
    if not is_classical:
        tabled, df = _with_errors(model, fit, tests, uncertainty)
        notes += notes_on_defaults(model, fit)
    tests = undefined(tests) if fit.is_constant else tests
    terms = _term_fields(tabled, df, level, tests, evidence, schema)

    tested, grouping, is_staged = schema.tested[0], model.schema.grouping, bool(model.found.stages)
    is_chosen = fit.selection is not None and not is_staged
    has_importances = is_chosen or (fit.lookups and not is_staged)
    importances = evidence.importances() if has_importances else np.zeros(tested.count)
    own, separate = np.split(importances, [tested.count])
    return Summary(
        model=title,
        response=model.schema.responses.labels[at],
        **terms,
        **_predictor_fields(tests, tested.labels, own if is_chosen and not is_classical else None),
        **_lookup_fields(fit, schema, separate),
        **_measure_fields(fit, fit.has_df or is_classical),
        level=level,
        tests=tests.method,
        f_statistic=np.float64(tests.f_statistic),
        p_value=np.float64(tests.p_value),
        notes=[*notes_on(fit, tests, model.schema, terms["used"], terms["estimable"]), *notes],
        importances=own.copy(),
        chosen=_chosen(fit, schema),
        is_chosen=is_chosen,
        held_out_rmse=uncertainty.error if uncertainty and model.schema.classes is None else np.nan,
        n_groups=grouping.size if grouping else 0,
    )


def _with_errors(
    model: Model[Any], fit: Fit, tests: Significance, uncertainty: Uncertainty | None
) -> tuple[Fit, float]:
    """The fit with the covariance that the default table shows, and its degrees of freedom."""
    factor, df = fit.factor, fit.error_df
    if tests.robust_factor is not None:
        grouping = model.schema.grouping
        factor, df = tests.robust_factor, grouping.size - 1 if grouping else df
    if is_component_line(model) and not fit.has_df:
        factor = _refitted_factor(fit, uncertainty)
    return fit if factor is fit.factor else replace(fit, factor=factor), df


def _refitted_factor(fit: Fit, uncertainty: Uncertainty | None) -> Array:
    """From how far the refits' coefficients lie from the fit's, or NaN without refits."""
    if uncertainty is None:
        return np.full((len(fit.factor), 1), np.nan)
    steps = [own.coefficients - fit.spline.coefficients for own in uncertainty.refits]
    scale = ratio(uncertainty.inflation, len(steps) * fit.residual_variance or np.nan)
    return np.transpose(steps) * scale**0.5


def _term_fields(
    fit: Fit,
    df: float,
    level: float,
    tests: Significance,
    evidence: ResponseEvidence,
    schema: Schema,
) -> dict[str, Any]:
    columns = fit.spline.textbook_columns()
    inputs = [index for index, _, _ in columns]
    each, owners = (
        coefficient_tests(fit, tests.factors, inputs, level, df),
        schema.tested[1][inputs],
    )
    if tests.method == "reference" and tests.factors is not None and fit.selection is not None:
        _test_bends(each, columns, evidence)
        # A term matters only if its predictor, or a stand-in, does. That test assumes less.
        floors = np.nan_to_num(_joint_p_values(tests))[owners]
        each["p_values"][1:] = np.maximum(each["p_values"][1:], floors)
    if fit.only_shrunk is not None:
        each["shrunk"] = shrunk = np.append(False, fit.only_shrunk[inputs]) & each["used"]
        for name in ("t_values", "p_values", "lower", "upper"):
            each[name][shrunk] = np.nan
        each["shrunk_lines"] = _shrunk_lines(
            fit, np.array(inputs)[shrunk[1:]], each["coef"][shrunk], tests, schema
        )
    labels = term_labels(columns, schema.term_names, fit.spline.bounds, schema.dates)
    return each | {"terms": ["intercept", *labels], "owners": np.append(-1, owners)}


def _measure_fields(fit: Fit, has_df: bool) -> dict[str, Any]:
    unexplained, total_df = fit.rss / fit.tss if fit.tss > 0 else np.nan, fit.rows - fit.is_centred
    fields: dict[str, Any] = {
        "df_model": fit.df - fit.is_centred,
        "df_residual": fit.residual_df,
        "adjusted_r2": 1 - unexplained * total_df / (fit.residual_df or np.nan),
        "gcv": fit.gcv,
        "residual_variance": fit.residual_variance,
    }
    if not has_df:  # which all of those need
        fields = dict.fromkeys(fields, np.nan)
    fields |= {"n_samples": fit.rows, "rank": fit.df, "sse": fit.rss, "sst": fit.tss}
    fields |= {"r2": 1 - unexplained, "mse": fit.rss / fit.rows}
    if fit.group_variance:
        fields["group_variance"] = fit.group_variance * fit.residual_variance
    if (deviance := fit.deviance) is not None:
        fields.update(family=deviance.family, deviance=deviance.value, null_deviance=deviance.null)
    return fields


def _chosen(fit: Fit, schema: Schema) -> BoolArray:
    """Which predictors have more than a shrunk line."""
    tested, owners = schema.tested
    is_chosen = fit.spline.active()
    if fit.only_shrunk is not None:
        is_chosen &= ~fit.only_shrunk
    chosen = np.bincount(owners, is_chosen, tested.count) > 0
    chosen[[own.inputs[0] for own in fit.spline.lookups if own.inputs[0] in schema.levels]] = True
    return chosen


def _test_bends(each: dict[str, Any], columns: list[Any], evidence: ResponseEvidence) -> None:
    """A hinge without its line has the slope's t, so its row takes the test of no bend."""
    bends = dict(evidence.bends)
    for row, (index, _, knot) in enumerate(columns, 1):
        if knot is not None and index in bends and bends[index]().p_value > each["p_values"][row]:
            each["p_values"][row] = bends[index]().p_value


def _joint_p_values(tests: Significance) -> Array:
    joint = tests.predictor_p_values.copy()
    for own in tests.stand_ins:
        joint[own.predictor] = own.p_value
    return joint


def _predictor_fields(
    tests: Significance, names: list[str], importances: Array | None
) -> dict[str, Any]:
    # The tests are the model's own, so a caller who edits a summary must not reach them.
    p_values, joint = tests.predictor_p_values.copy(), _joint_p_values(tests)
    columns = {
        "predictor": list(names),
        "importance": copy(importances),
        "df": copy(tests.predictor_df),
        "F": copy(tests.predictor_f),
        "p_value": p_values,
    }
    stand_ins = {names[own.predictor]: [names[at] for at in own.others] for own in tests.stand_ins}
    if stand_ins:
        listed = [_listed(stand_ins.get(name, [])) for name in names]
        columns["joint_p_value"] = np.where(list(map(bool, listed)), joint, np.nan)
        columns["stand_ins"] = listed
    table = Table("Each predictor, given the others", defined(columns))
    return {
        "predictor_p_values": p_values,
        "predictors": table,
        "stand_ins": stand_ins,
        "joint_p_values": joint,
    }


def _listed(names: list[str]) -> str:
    named, rest = ", ".join(names[:_NAMED_STAND_INS]), len(names) - _NAMED_STAND_INS
    return f"{named} and {rest} more" if rest > 0 else named


def _lookup_fields(fit: Fit, schema: Schema, importances: Array) -> dict[str, Any]:
    """`importances` are those of the separate lookups."""
    sizes = dict(zip(map(id, separate_lookups(schema, fit.spline)), importances, strict=True))
    gaps, pairs = [], []
    for lookup, part in zip(fit.spline.lookups, fit.lookups, strict=True):
        name = lookup_name(schema, lookup)
        if len(lookup.margins) > 1:
            pairs.append((name, sizes[id(lookup)], part.df))
        elif (gap := schema.flags.get(lookup.inputs[0])) is not None:
            effect = lookup.values[1]
            if (owner := owner_of(schema, lookup)) is not None:
                effect += fit.spline.effect(owner, np.array([gap.fill]), "continue")[0]
            gaps.append((name, effect, part.errors[1] * np.sqrt(fit.residual_variance)))
    pairs.sort(key=lambda own: -own[1])
    title = "Missing values, against the average effect"
    return {
        "levels": _level_tables(fit, schema),
        "missing": of_rows(title, ["term", "effect", "std_error"], gaps) or None,
        "interactions": of_rows("Interactions", ["pair", "importance", "df"], pairs) or None,
    }


def _level_tables(fit: Fit, schema: Schema) -> dict[str, Table]:
    """For each category that has a lookup, or a line that is more than a shrunk one."""
    effects = {
        own.inputs[0]: (own.values, part.errors)
        for own, part in zip(fit.spline.lookups, fit.lookups, strict=True)
        if len(own.margins) == 1
    }
    tables = {}
    for index, own in schema.levels.items():
        is_shrunk = fit.only_shrunk is not None and fit.only_shrunk[index]
        if own.is_line and fit.spline.active()[index] and not is_shrunk:
            line = fit.effect_at(index, np.arange(len(own.shares), dtype=float))
            effects[index] = line.values, np.sqrt(line.variances)
        if index in effects:
            name, (values, errors) = schema.input_columns.labels[index], effects[index]
            columns = {
                "level": list(own.names),
                "share": own.shares.copy(),
                "effect": values.copy(),
                "std_error": errors * np.sqrt(fit.residual_variance),
            }
            tables[name] = Table(f"Levels of {name}", columns)
    return tables


def _shrunk_lines(
    fit: Fit, inputs: IntArray, slopes: Array, tests: Significance, schema: Schema
) -> Table:
    changes = slopes * np.ptp(fit.spline.bounds[inputs], axis=1)
    columns = {
        "predictor": np.array(schema.term_names, dtype=object)[inputs],
        "slope": slopes,
        "over_range": changes,
        "p_value": tests.predictor_p_values[schema.tested[1][inputs]],
    }
    return Table("Shrunk lines", columns).rows(np.argsort(-np.abs(changes), kind="stable"))
