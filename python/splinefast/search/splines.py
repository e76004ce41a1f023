"""From a source, options and an objective to fitted splines."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from splinefast.data.columns import Columns, is_labelled, is_sequence
from splinefast.data.source import Source
from splinefast.fitting.joint import search_whitening
from splinefast.fitting.objective import Objective
from splinefast.fitting.splines import Solution, fit_splines
from splinefast.search.choice import Chooser, Searched
from splinefast.search.plan import Options

# How deeply each option is nested when it is given once for all the responses.
_DEPTHS = {"degree": 0, "n_knots": 1, "knots": 2}


def search_splines(
    source: Source, predictors: Columns, options: Options, objective: Objective
) -> Solution:
    """Choose terms, and fit them by least squares."""
    return fit_splines(source, choose_terms(source, predictors, options, objective), objective)


def choose_terms(
    source: Source, predictors: Columns, options: Options, objective: Objective
) -> list[Searched]:
    """For each response. Those that are weighted together may have their own options."""
    count, chooser = source.shape[2], Chooser(source, predictors, objective)
    listed = {
        name: value
        for name in (_DEPTHS if objective.is_joint else ())
        if _is_per_response(name, value := getattr(options, name), predictors.count, count)
    }
    for name, value in listed.items():
        if options.share_knots:
            raise ValueError(f"share_knots=True needs one {name} for all the responses")
        if len(value) != count:
            raise ValueError(f"{name} is given for {len(value)} responses, but y has {count}")

    if not objective.is_joint or (count == 1 and not listed):
        return chooser.choose(options).by_response(count)
    if options.share_knots:
        # Σ is fixed across the candidates: estimated for each, it would make GCV a constant.
        sigma, scales = objective.covariance, source.responses.scales
        if sigma is None:
            first = chooser.choose(options._replace(n_average=1))
            separately = replace(objective, is_joint=False)
            sigma = fit_splines(source, first.by_response(count), separately).covariance
        return [chooser.choose(options, search_whitening(sigma * scales * scales[:, None]))] * count
    choices = []
    for at, unit in enumerate(np.eye(count)):
        own = options._replace(**{name: value[at] for name, value in listed.items()})
        choices.append(chooser.choose(own, unit[:, None]))
    return choices


def _is_per_response(name: str, value: Any, predictors: int, responses: int) -> bool:
    if is_labelled(value) or not is_sequence(value):
        return False
    if any(map(is_labelled, value)):
        return True
    if any(isinstance(entry, str) for entry in value):
        # A list that mixes counts and "auto" is for the responses, if there is one for each.
        return name != "n_knots" or len(value) == responses or len(value) != predictors
    # A single predictor needs no level of its own.
    return _depth(value) > _DEPTHS[name] or (
        predictors == 1 and _depth(value) == _DEPTHS[name] and len(value) > 1
    )


def _depth(value: Any) -> int:
    return 1 + max(map(_depth, value), default=0) if is_sequence(value) else 0
