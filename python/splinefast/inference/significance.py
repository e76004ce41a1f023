"""Tests that take the terms as given, and bounds on them that allow for a search."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from splinefast._inputs import Array, IntArray
from splinefast.data.schema import Schema
from splinefast.fitting.fit import Fit
from splinefast.inference.distributions import f_tail, ratio, t_multiplier
from splinefast.kernels.least_squares import solve_checked
from splinefast.model.effects import owner_of
from splinefast.model.evidence import Significance

# Keeps a Bonferroni factor finite.
_LARGEST_LOG = 700


def classical(fit: Fit, schema: Schema) -> Significance:
    """F tests, or with a link, Wald's for each predictor and the deviance's overall."""
    overall, each = _overall_test(fit), _predictor_tests(fit, schema)
    p_values = f_tail(*overall, fit.error_df), f_tail(*each, fit.error_df)
    return Significance("classical", *p_values, *overall, *each, factors=np.ones(len(fit.linear)))


def bounded(fit: Fit, tests: Significance, schema: Schema) -> Significance:
    """Times the number of models that could have been chosen. What was left out gets 1."""
    if fit.selection is None:
        return tests
    logs = fit.selection.log_models, fit.selection.log_each
    overall, each = (np.exp(np.minimum(own, _LARGEST_LOG)) for own in logs)

    def bound(p_values: Any, df: Any, factor: Any) -> Any:
        return np.where(df > 0, np.minimum(p_values * factor, 1), 1)[()]

    df: Any = tests.predictor_df
    firsts = np.unique(schema.tested[1], return_index=True)[1]
    if fit.only_shrunk is not None:
        df = df * ~fit.only_shrunk[firsts]  # the search left those out
    return replace(
        tests,
        method="bounded",
        p_value=bound(tests.p_value, tests.df, overall),
        predictor_p_values=bound(tests.predictor_p_values, df, each[firsts]),
        factors=each,
    )


def of_components(fit: Fit, tests: Significance) -> Significance:
    """For lines through some components, whose shrunk coefficients do not test a predictor."""
    blank, p_value = np.full(len(tests.predictor_p_values), np.nan), tests.p_value
    if not fit.has_df:
        # No fit in the predictors' span explains more than least squares on all of them.
        count, room = len(fit.linear), fit.rows - 1 - len(fit.linear)
        p_value = f_tail(ratio(max(fit.tss - fit.rss, 0) * room, fit.rss * count), count, room)
    blanks: dict[str, Any] = {"predictor_f": None, "predictor_df": None, "factors": None}
    return replace(tests, p_value=p_value, predictor_p_values=blank, **blanks)


def undefined(tests: Significance) -> Significance:
    """For a constant response, whose statistics are ratios of rounding errors."""
    each = np.full_like(tests.predictor_p_values, np.nan)
    blanks: dict[str, Any] = {"p_value": np.nan, "f_statistic": np.nan, "predictor_f": None}
    return replace(tests, predictor_p_values=each, factors=None, **blanks)


def coefficient_tests(
    fit: Fit, factors: Array | None, owners: list[int], level: float, df: float
) -> Any:
    """The fields of a summary for the intercept and the textbook's columns, of these inputs."""
    to_textbook = fit.spline.textbook_map()
    coef, variances = to_textbook @ fit.spline.coefficients, fit.variances(to_textbook)
    used = abs(to_textbook).sum(axis=1) > 0
    used[0] = fit.has_intercept
    estimable = used & ~np.isinf(variances)
    std_error = np.sqrt(np.where(estimable, variances, np.nan) * fit.residual_variance)
    each = np.full(len(coef), np.nan)
    if factors is not None:
        # The intercept moves with every predictor's terms.
        each[0], each[1:] = factors.max(), factors[owners]
    t_values = ratio(coef, np.where(np.isnan(each), np.nan, std_error))
    # The quantile is slow, and the factors are often all the same.
    misses = (1 - level) / (each[0] if (each == each[0]).all() else each)
    margins = t_multiplier(misses, df) * std_error
    return {
        "coef": coef,
        "std_error": std_error,
        "t_values": t_values,
        "p_values": np.minimum(each * f_tail(t_values**2, 1, df), 1),
        "lower": coef - margins,
        "upper": coef + margins,
        "used": used,
        "estimable": estimable,
    }


def _overall_test(fit: Fit) -> tuple[float, float]:
    """F and its numerator's degrees of freedom, for dropping every predictor."""
    explained, df = max(fit.tss - fit.rss, 0), fit.df - fit.is_centred
    if fit.deviance is not None:
        explained = max(fit.deviance.null - fit.deviance.value, 0)
        df *= fit.deviance.logits
    # Wald would count every shrunk line as a whole degree of freedom.
    elif not (fit.is_projection or fit.lookups) and fit.only_shrunk is None:
        explained, df = _wald(fit, np.arange(1, len(fit.factor)))
    return ratio(explained if df else np.nan, df * fit.residual_variance), df


def _predictor_tests(fit: Fit, schema: Schema) -> tuple[Array, Array]:
    """The same for dropping each predictor."""
    tested, owners = schema.tested
    owners = owners[fit.spline.basis.groups[1:]]
    sizes = np.bincount(owners, minlength=tested.count)
    order = 1 + np.argsort(owners, kind="stable")
    starts = np.cumsum(sizes) - sizes
    squares, df = np.zeros((2, len(sizes)))
    # A group with one term needs only its t statistic, and there may be thousands.
    is_single = sizes == 1
    columns = order[starts[is_single]]
    variances = (fit.factor[columns] ** 2).sum(axis=1)
    squares[is_single] = ratio(fit.spline.coefficients[columns] ** 2, variances)
    df[is_single] = variances > 0
    if fit.row_space is not None:
        df[is_single] *= fit.row_space.holds((fit.row_space.basis[columns] ** 2).sum(axis=1), 1)
    for index in np.flatnonzero(sizes > 1):
        squares[index], df[index] = _wald(fit, order[starts[index] :][: sizes[index]])
    for lookup, own in zip(fit.spline.lookups, fit.lookups, strict=True):
        if (owner := owner_of(schema, lookup)) is not None:
            squares[owner] += own.squares
            df[owner] += own.df
    return ratio(np.where(df > 0, squares, np.nan), df * fit.residual_variance), df


def _wald(fit: Fit, columns: IntArray) -> tuple[float, int]:
    """The sum of squares and the rank of the hypothesis that these coefficients are 0."""
    factor, values = fit.factor[columns], fit.spline.coefficients[columns]
    if fit.row_space is not None:
        functions = fit.row_space.within(columns)
        factor, values = functions @ factor, functions @ values
    if not factor.size:
        return 0, 0
    sizes = np.sqrt((factor**2).sum(axis=1))
    sizes[sizes == 0] = 1
    shortest = solve_checked(factor / sizes[:, None], values / sizes)
    return float(shortest.x @ shortest.x), shortest.rank
