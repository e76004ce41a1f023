"""From a model and its evidence to a Summary."""

from __future__ import annotations

from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np

from splinefast._inputs import Array, IntArray
from splinefast.data.schema import Schema
from splinefast.fitting.fit import Fit
from splinefast.fitting.linear import Lines
from splinefast.inference.distributions import ratio
from splinefast.inference.significance import classical, coefficient_tests, undefined
from splinefast.model.effects import lookup_name, owner_of, separate_lookups
from splinefast.model.evidence import ResponseEvidence, Significance
from splinefast.model.model import Model
from splinefast.report.labels import term_labels
from splinefast.report.notes import EVEN_IMPORTANCES, REFITTED, ROWS_NEEDED, notes_on
from splinefast.report.responses import ByResponse, by_response
from splinefast.report.summary import Summary, defined
from splinefast.report.table import Table

_NAMED_STAND_INS = 2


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
    notes, grouping = list(model.found.notes), model.schema.grouping
    if is_classical and model.family.name == "poisson":
        fit = replace(fit, dispersion=1.0, is_dispersion_known=True)
    tests = classical(fit, schema) if is_classical else evidence.tests()
    uncertainty = None if is_classical or tests.method == "classical" else evidence.uncertainty()
    tabled, df = fit, fit.error_df
    if tests.robust_factor is not None:
        tabled, df = replace(fit, factor=tests.robust_factor), grouping.size - 1 if grouping else df
    if isinstance(model.function, Lines) and model.components is not None and not is_classical:
        notes += [ROWS_NEEDED] * (not model.seen.saw_rows) + [REFITTED] * (not fit.has_df)
        if not fit.has_df:
            factor = np.full((len(fit.factor), 1), np.nan)
            if uncertainty is not None:
                factor = np.transpose(
                    [own.coefficients - fit.spline.coefficients for own in uncertainty.refits]
                )
                factor *= (
                    ratio(uncertainty.inflation, factor.shape[1] * fit.residual_variance or np.nan)
                    ** 0.5
                )
            tabled = replace(fit, factor=factor)
    if fit.selection and not (is_classical or model.seen.saw_rows or model.found.stages):
        notes.append(EVEN_IMPORTANCES)
    tests = undefined(tests) if fit.is_constant else tests

    columns, (tested, owners) = fit.spline.textbook_columns(), schema.tested
    inputs = [index for index, _, _ in columns]
    each = coefficient_tests(tabled, tests.factors, inputs, level, df)
    if tests.method == "reference" and tests.factors is not None and fit.selection is not None:
        _test_bends(each, columns, evidence)
        # A term matters only if its predictor, or a stand-in, does. That test assumes less.
        each["p_values"][1:] = np.maximum(
            each["p_values"][1:], np.nan_to_num(_joint_p_values(tests))[owners[inputs]]
        )
    is_chosen = fit.spline.active() & ~(False if fit.only_shrunk is None else fit.only_shrunk)
    chosen = np.bincount(owners, is_chosen, tested.count) > 0
    chosen[[own.inputs[0] for own in fit.spline.lookups if own.inputs[0] in schema.levels]] = True
    if fit.only_shrunk is not None:
        each["shrunk"] = shrunk = np.append(False, fit.only_shrunk[inputs]) & each["used"]
        for name in ("t_values", "p_values", "lower", "upper"):
            each[name][shrunk] = np.nan
        each["shrunk_lines"] = _shrunk_lines(
            fit, np.array(inputs)[shrunk[1:]], each["coef"][shrunk], tests, schema
        )
    importances = (
        np.zeros(tested.count)
        if model.found.stages or (fit.selection is None and not fit.lookups)
        else evidence.importances()
    )
    unexplained, total_df = fit.rss / fit.tss if fit.tss > 0 else np.nan, fit.rows - fit.is_centred
    # Without a valid count of degrees of freedom, nothing that needs one is given.
    known = 1 if fit.has_df or is_classical else np.nan
    if fit.deviance is not None:
        each |= {
            "family": fit.deviance.family,
            "deviance": fit.deviance.value,
            "null_deviance": fit.deviance.null,
        }
    return Summary(
        model=title,
        response=model.schema.responses.labels[at],
        terms=[
            "intercept",
            *term_labels(columns, schema.term_names, fit.spline.bounds, schema.dates),
        ],
        **each,
        **_predictor_fields(
            tests,
            tested.labels,
            importances[: tested.count]
            if fit.selection and not (model.found.stages or is_classical)
            else None,
        ),
        **_lookup_fields(fit, schema, importances[tested.count :]),
        level=level,
        tests=tests.method,
        f_statistic=np.float64(tests.f_statistic),
        p_value=np.float64(tests.p_value),
        n_samples=fit.rows,
        rank=fit.df,
        df_model=(fit.df - fit.is_centred) * known,
        df_residual=fit.residual_df * known,
        sse=fit.rss,
        sst=fit.tss,
        r2=1 - unexplained,
        adjusted_r2=1 - unexplained * total_df / (fit.residual_df or np.nan) * known,
        gcv=fit.gcv * known,
        mse=fit.rss / fit.rows,
        residual_variance=fit.residual_variance * known,
        notes=[*notes_on(fit, tests, model.schema, each["used"], each["estimable"]), *notes],
        importances=importances[: tested.count].copy(),
        chosen=chosen,
        owners=np.append(-1, owners[inputs]),
        is_chosen=fit.selection is not None and not model.found.stages,
        held_out_rmse=uncertainty.error if uncertainty and model.schema.classes is None else np.nan,
        n_groups=grouping.size if grouping else 0,
        group_variance=fit.group_variance * fit.residual_variance if fit.group_variance else np.nan,
    )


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
    p_values, joint, listed = (
        tests.predictor_p_values.copy(),
        _joint_p_values(tests),
        [""] * len(names),
    )
    columns = {
        "predictor": list(names),
        "importance": copy(importances),
        "df": copy(tests.predictor_df),
        "F": copy(tests.predictor_f),
        "p_value": p_values,
    }
    stand_ins = {names[own.predictor]: [names[at] for at in own.others] for own in tests.stand_ins}
    for index, others, _ in tests.stand_ins:
        rest = len(others) - _NAMED_STAND_INS
        listed[index] = ", ".join(
            stand_ins[names[index]][:_NAMED_STAND_INS]
        ) + f" and {rest} more" * (rest > 0)
    if stand_ins:
        columns |= {
            "joint_p_value": np.where(list(map(bool, listed)), joint, np.nan),
            "stand_ins": listed,
        }
    table = Table("Each predictor, given the others", defined(columns))
    return {
        "predictor_p_values": p_values,
        "predictors": table,
        "stand_ins": stand_ins,
        "joint_p_values": joint,
    }


def _lookup_fields(fit: Fit, schema: Schema, importances: Array) -> dict[str, Any]:
    """`importances` are those of the separate lookups."""
    levels, gaps, pairs, deviation = {}, [], [], np.sqrt(fit.residual_variance)
    sizes = {
        id(own): size
        for own, size in zip(separate_lookups(schema, fit.spline), importances, strict=True)
    }
    tables = {
        own.inputs[0]: (own.values, part.errors)
        for own, part in zip(fit.spline.lookups, fit.lookups, strict=True)
        if len(own.margins) == 1
    }
    for index, own in schema.levels.items():
        if (
            own.is_line
            and fit.spline.active()[index]
            and not (fit.only_shrunk is not None and fit.only_shrunk[index])
        ):
            effect = fit.effect_at(index, np.arange(len(own.shares), dtype=float))
            tables[index] = effect.values, np.sqrt(effect.variances)
        if index in tables:
            name, (values, errors) = schema.input_columns.labels[index], tables[index]
            columns = {
                "level": own.names,
                "share": own.shares,
                "effect": values,
                "std_error": errors * deviation,
            }
            levels[name] = Table(
                f"Levels of {name}", {key: copy(part) for key, part in columns.items()}
            )
    for lookup, part in zip(fit.spline.lookups, fit.lookups, strict=True):
        if len(lookup.margins) > 1:
            pairs.append((lookup_name(schema, lookup), sizes[id(lookup)], part.df))
        elif (gap := schema.flags.get(lookup.inputs[0])) is not None:
            owner = owner_of(schema, lookup)
            filled = (
                0
                if owner is None
                else fit.spline.effect(owner, np.array([gap.fill]), "continue")[0]
            )
            gaps.append(
                (lookup_name(schema, lookup), filled + lookup.values[1], part.errors[1] * deviation)
            )

    def table(title: str, names: tuple[str, ...], rows: list[Any]) -> Table | None:
        return (
            Table(title, dict(zip(names, map(list, zip(*rows, strict=True)), strict=True)))
            if rows
            else None
        )

    return {
        "levels": levels,
        "missing": table(
            "Missing values, against the average effect", ("term", "effect", "std_error"), gaps
        ),
        "interactions": table(
            "Interactions", ("pair", "importance", "df"), sorted(pairs, key=lambda own: -own[1])
        ),
    }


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
