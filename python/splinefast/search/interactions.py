"""Adding surfaces to a fit, by turns of screening its residuals and fitting again."""

from __future__ import annotations

from dataclasses import replace
from itertools import combinations

import numpy as np

from splinefast._inputs import IntArray
from splinefast.data.schema import Schema
from splinefast.fitting.blocks import Block
from splinefast.fitting.mixed import ROUGH, Fitter
from splinefast.fitting.response import Settled
from splinefast.search.pairs import Surfaces

_SCREENINGS = 3
# Past this many inputs, those with the largest effects are screened.
_MOST_SCREENED = 100
# Of principal components, the first are screened. See `_vouched` for the second.
_PAIRED_COMPONENTS, _VOUCHED_COMPONENTS = 10, 6


def with_pairs(fitter: Fitter, schema: Schema, surfaces: Surfaces, fit: Settled) -> Settled:
    """The fit with the pairs that pass their gates. The fitter's source is its pilot."""
    pilot, response, taken = fitter.pilot, fit.response, set[tuple[int, ...]]()
    inputs = _screened(fitter, schema, fit)
    for _ in range(_SCREENINGS):
        gradient = fit.response.local(pilot, fit.parts(pilot)[1]).gradient
        if not (new := surfaces.screen(inputs, gradient * response.weights(pilot)[:, None], taken)):
            break
        if schema.projection is not None and not taken:
            new += _vouched(surfaces, new, len(schema.projection))
        taken |= {own.inputs for own in new}
        # The terms keep their places until the search has seen the surfaces.
        design = replace(fit.design, gates=np.full(len(fit.design.gates), -np.inf))
        wider = design.with_blocks(design.blocks + new, response.family.width)
        fit = fitter.settle(wider, fit, ROUGH)
        if len(fit.design.blocks) <= len(design.blocks):
            break
    return fit


def _vouched(surfaces: Surfaces, found: list[Block], components: int) -> list[Block]:
    """The leading components' other pairs.

    A curved relation spreads thinly over those, and the shrunk lines hide most of them from the
    screening. One that shows vouches for all.
    """
    pairs = combinations(range(min(_VOUCHED_COMPONENTS, components)), 2)
    known = {own.inputs for own in found}
    return list(filter(None, (surfaces.block(own) for own in pairs if own not in known)))


def _screened(fitter: Fitter, schema: Schema, fit: Settled) -> IntArray:
    inputs, projection = np.arange(schema.input_columns.count), schema.projection
    if projection is not None:
        return inputs[(inputs < _PAIRED_COMPONENTS) | (inputs >= projection.columns.count)]
    if len(inputs) <= _MOST_SCREENED:
        return inputs
    design = fit.design
    spreads = design.terms.spreads(fitter.pilot.X, fitter.pilot.threads)[1]
    sizes = np.abs(design.on_terms(fit.coefficients)).sum(axis=1) * spreads
    strengths = np.bincount(design.terms.groups[1:], sizes[1:], len(inputs))
    categories = [own.inputs[0] for own in design.blocks if own.kind == "category"]
    strengths[categories] = np.inf
    return np.sort(np.argsort(-strengths, kind="stable")[:_MOST_SCREENED])
