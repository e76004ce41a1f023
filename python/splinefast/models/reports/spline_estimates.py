"""A spline fit, as the reports see it."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from splinefast._inputs import Array, IntArray
from splinefast.inference.design import Design
from splinefast.inference.distributions import log_choose
from splinefast.inference.estimate import Estimate, Selection
from splinefast.kernels.least_squares import Factorization
from splinefast.kernels.spline import Spline, merge_terms
from splinefast.models.joint_fit import stacked_design
from splinefast.models.knot_choice import AUTOMATIC_DEGREES, Choice
from splinefast.models.spline_fit import SplineFit

# About what choosing a term's place takes from the residuals, beyond its rank.
_SPENT_PER_TERM = 3


def spline_estimates(fit: SplineFit, chose_degree: Sequence[bool]) -> list[Estimate]:
    """For each response. An average's covariance is that of the mean of its members' fits."""
    count, reduced = len(fit.choices[0].members), fit.reduced
    _, places = merge_terms([terms for choice in fit.choices for terms in choice.members])
    # Each response's coefficients as a linear function of errors at unit variance.
    factors = [np.zeros((len(own), 0)) for own in fit.places]
    for member in range(count):
        columns = places[member::count]
        designs = _designs(fit, columns)
        for index, part in enumerate(_error_maps(fit, designs, count > 1)):
            own = fit.places[index]
            if not member:
                factors[index] = np.zeros((len(own), part.shape[1]))
            order = np.argsort(own)
            factors[index][order[np.searchsorted(own, columns[index], sorter=order)]] += (
                part / count
            )

    ones = reduced.design[:, 0]
    centred = reduced.responses - np.outer(ones, ones @ reduced.responses / (ones @ ones))
    totals = (centred**2).sum(axis=0) / fit.responses.scales / fit.responses.scales
    return [
        Estimate(
            spline,
            factors[index],
            designs[index].row_space if count == 1 else None,
            spline.textbook_map(),
            fit.rows,
            float(ones @ ones),
            fit.ranks[index],
            fit.rss[index],
            totals[index],
            fit.gcv[index],
            is_projection=count == 1 and not fit.coupled[index],
            selection=_selection(fit.choices[index], spline, chose_degree[index]),
        )
        for index, spline in enumerate(fit.splines)
    ]


def _designs(fit: SplineFit, columns: list[IntArray]) -> list[Design]:
    distinct = {own.tobytes(): own for own in columns}
    designs = {key: Design.of(fit.reduced, own) for key, own in distinct.items()}
    return [designs[own.tobytes()] for own in columns]


def _error_maps(fit: SplineFit, designs: list[Design], is_shared: bool) -> list[Array]:
    """Covariance factors. If `is_shared`, they act on the root's rows, so that members' add."""
    maps = [own.factor @ own.vectors.T if is_shared else own.factor for own in designs]
    group = np.flatnonzero(fit.coupled)
    if len(group):
        sizes = np.sqrt(np.diag(fit.covariance)[group])
        correlation = fit.covariance[np.ix_(group, group)] / sizes / sizes[:, None]
        joint = Factorization(stacked_design([designs[at].vectors for at in group], correlation))
        factor = joint.covariance_factor()
        if is_shared:
            factor = factor @ joint.search_vectors().T
        parts = np.split(factor, np.cumsum([designs[at].rank for at in group])[:-1])
        for index, part in zip(group, parts, strict=True):
            maps[index] = designs[index].factor @ part
    return maps


def _selection(choice: Choice, spline: Spline, chose_degree: bool) -> Selection | None:
    """Counts the models of this size that the search could have returned."""
    axes, plan, terms = choice.axes, choice.plan, spline.terms[1:]
    log_each, log_models, chosen = np.zeros(len(axes.powers)), 0.0, 0.0
    if plan is not None and plan.counts is None:
        # Knots face either way. The factors k(k + 1) share out a test's level among all sizes.
        used = np.bincount(terms["predictor"], minlength=len(log_each))
        offered = 2 * axes.sizes + axes.powers
        used, offered = np.append(used, used.sum()), np.append(offered, offered.sum())
        logs = log_choose(offered, used) + np.log(np.maximum(used * (used + 1), 1))
        log_each, log_models = logs[:-1], logs[-1]
        chosen = sum(len(member) - 1 for member in choice.members) / len(choice.members)
    elif plan is not None and (terms["side"] != 0).any():
        used = np.bincount(terms["predictor"][terms["side"] != 0], minlength=len(log_each))
        log_each = log_choose(axes.sizes, used)
        log_models, chosen = log_each.sum(), used.sum()
    elif chose_degree:
        plan = None
    else:
        return None
    log_degrees = np.log(len(AUTOMATIC_DEGREES)) * chose_degree
    subject = " and ".join(["knots"] * (plan is not None) + ["degree"] * chose_degree)
    spent = _SPENT_PER_TERM * chosen + chose_degree
    return Selection(subject, log_models + log_degrees, log_each + log_degrees, spent)
