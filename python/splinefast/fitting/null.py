"""The fit of a constant, from which every reweighted fit starts."""

from __future__ import annotations

import operator
from dataclasses import replace
from functools import partial

import numpy as np

from splinefast._inputs import Array
from splinefast.data.source import Rows
from splinefast.fitting.blocks import NO_PRIOR, BlockDesign
from splinefast.fitting.families import Family
from splinefast.fitting.mixed import Fitter
from splinefast.fitting.response import Response, Settled
from splinefast.terms.basis import Basis

_MOST_STEPS = 30
# On the scale of the link. A class that is absent from the rows goes no further than these allow.
_LONGEST_STEP, _LAST_STEP = 1.0, 1e-7


def _totals(response: Response, name: str, rows: Rows, _: int) -> Array:
    """Of the weights, of those that are not whole, of y, and of the gradient and the curvature."""
    y, weights = rows.Y[:, response.index], rows.weights_or_ones()
    response.family.check(y, name)
    local = response.local(rows, np.tile(response.level, (len(y), 1)))
    counts = weights.sum(), np.count_nonzero(weights % 1), np.count_nonzero(y)
    parts = (np.einsum("i,i...->...", weights, own) for own in (local.gradient, local.curvature))
    return np.concatenate([counts, *map(np.ravel, parts)])


def null_fit(fitter: Fitter, family: Family, index: int, name: str, inputs: int) -> Settled:
    """Checks the response's range."""
    source, pilot, rows = fitter.source, fitter.pilot, fitter.rows
    y, width = pilot.Y[:, index], family.width
    family.check(y, name)
    offsets = 0 if pilot.offsets is None else pilot.offsets
    if family.ratio is None:
        level = family.guess(y - offsets, pilot.weights)
    else:
        level = family.guess(y, pilot.weights) - np.mean(offsets)
    response = Response(family.tuned(y, y - offsets - level[0]), index, level)
    for _ in range(_MOST_STEPS):
        totals = source.total(partial(_totals, response, name), operator.add)
        (weight, fractions, nonzero), gradient, curvature = np.split(totals, [3, 3 + width])
        if family.name == "poisson" and not nonzero:
            raise ValueError(f"{name} is 0 in every row, so it has no rate to model")
        curvature = curvature.reshape(width, width)
        if family.ratio is None:
            break
        step = np.linalg.solve(curvature, gradient).clip(-_LONGEST_STEP, _LONGEST_STEP)
        if np.abs(step).max() < _LAST_STEP:
            break
        response = replace(response, level=response.level + step)
    # A dispersion makes the scale of the weights moot. For classes, whole weights count cases.
    is_counted = not (family.has_dispersion or fractions) and rows == source.shape[0]
    unit = 1.0 if is_counted else weight / rows
    response = replace(
        response, weight_unit=unit, curvature=np.trace(curvature) / width / (unit * rows)
    )
    one = np.ones(1)
    intercept = Basis.lines(np.empty(0, np.intp), one[:0])
    design = BlockDesign(intercept, np.array([NO_PRIOR]), one, -np.inf * one, np.ones(3), None, [])
    state = design, np.zeros((inputs, 2)), response.level[None]
    return Settled(*state, response, width * one, np.eye(width), None, 1.0, one[:0])
