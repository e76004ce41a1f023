"""A model's predictions as expressions."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from splinefast._inputs import Array
from splinefast.export.inputs import Inputs
from splinefast.export.nodes import (
    Clip,
    Exponential,
    IfMissing,
    Named,
    Node,
    Power,
    Product,
    Program,
    Reciprocal,
    Step,
    Sum,
    less,
    product,
    total,
)
from splinefast.fitting.families import LARGEST_LOG
from splinefast.fitting.linear import Lines
from splinefast.model.model import Model
from splinefast.terms.basis import NO_GROUP, Factor
from splinefast.terms.lookups import Lookup, Margin
from splinefast.terms.spline import Spline


def program_of(model: Model[Any], extrapolation: str, chosen: list[int]) -> Program:
    """For some of the responses, or of a classifier's classes."""
    function, inputs = model.function, Inputs(model.schema)
    if isinstance(function, Lines):
        lines = [
            inputs.line(function.levels.item(at), function.slopes[at], function.means)
            for at in chosen
        ]
        return Program.of(lines, [])

    is_strict = extrapolation == "error"
    limits = [
        (inputs.unless_missing(index, inputs.number(index), lower), lower, upper)
        for index, (lower, upper) in enumerate(function.each[0].bounds.tolist())
        if is_strict and index not in inputs.categories
    ]

    def latent(at: int) -> Node:
        return _spline(function.each[at], inputs, "continue" if is_strict else extrapolation)

    if model.schema.classes is None:
        results = [latent(at) for at in chosen]
        return Program.of(
            list(map(_exponential, results)) if model.family.link else results, limits
        )
    logits: list[Node] = [
        0.0,
        *(Named(f"logit{at + 1}", latent(at)) for at in range(len(function.each))),
    ]
    return Program.of([_probability(logits, at) for at in chosen], limits)


def _exponential(value: Node) -> Node:
    return Exponential(Clip(value, -LARGEST_LOG, LARGEST_LOG))


def _probability(logits: list[Node], at: int) -> Node:
    """From the odds against one class, as the logits' own exponentials may overflow."""
    own, others = product(-1.0, logits[at]), logits[:at] + logits[at + 1 :]
    return Reciprocal(Sum([1.0, *(_exponential(total([other, own])) for other in others)]))


def _spline(spline: Spline, inputs: Inputs, extrapolation: str) -> Node:
    """As `Spline.around_gaps` computes it."""
    groups, coefficients = spline.basis.groups, spline.coefficients.tolist()
    terms: dict[int, list[tuple[Factor, float]]] = {}
    for (group, factors), value in zip(spline.basis.terms(), coefficients, strict=True):
        if group != NO_GROUP:
            terms.setdefault(group, []).append((factors[0], value))
    parts: list[Node] = [coefficients[0]]
    for index, own in terms.items():
        mean = float(spline.coefficients[groups == index] @ spline.means[groups == index])
        if (levels := inputs.categories.get(index)) is None:
            effect = _effect(spline, index, own, inputs, extrapolation)
            parts.append(inputs.unless_missing(index, effect, mean))
        else:
            codes = np.arange(len(levels.shares), dtype=float)[:, None]
            parts.append(inputs.by_level(levels.index, mean + spline.part(index)(codes), mean))
    return total(parts + [_lookup(own, inputs) for own in spline.lookups])


def _effect(
    spline: Spline,
    index: int,
    terms: list[tuple[Factor, float]],
    inputs: Inputs,
    extrapolation: str,
) -> Node:
    """Each factor is held at the ends of the range, and the input's end slopes are then added."""
    bounds, reaches = spline.limits(extrapolation)
    x, ends, reach = inputs.number(index), bounds[index].tolist(), reaches[index].tolist()

    def beyond(end: int, start: float) -> Node:
        """`start` moved outward by the reach at the lower (0) or the upper (1) end."""
        outward, guide, rate = 2 * end - 1, int(reach[2]), reach[3 + end]
        parts: list[Node] = [start + outward * reach[end]]
        # A category is never outside its range.
        if guide >= 0 and rate and guide not in inputs.categories:
            side = end if rate > 0 else 1 - end
            span = (0.0, math.inf) if side else (-math.inf, 0.0)
            excess = Clip(less(inputs.number(guide), bounds.item(guide, side)), *span)
            parts.append(product(rate, inputs.unless_missing(guide, excess)))
        return total(parts)

    is_held, (first, value) = math.isfinite(ends[0]), terms[0]
    if is_held and (len(terms), first.power, first.side) == (1, 1, 0):
        # A lone line is its own end slope, which keeps a wide model's text short.
        held = (beyond(end, ends[end] - first.origin) for end in (0, 1))
        return product(value, first.scale, Clip(less(x, first.origin), *held))
    parts = [product(value, *_factor(factor, x, *ends)) for factor, value in terms]
    for end in (0, 1) if is_held else ():
        slope = sum(value * factor.end_slope(ends[end], 1 - 2 * end) for factor, value in terms)
        if (far := beyond(end, 0.0)) != 0.0:
            span = (0.0, far) if end else (far, 0.0)
            parts.append(product(slope, Clip(less(x, ends[end]), *span)))
    return total(parts)


def _factor(factor: Factor, x: Node, lower: float, upper: float) -> list[Node]:
    """What multiplies to the factor's value at x clipped to a range."""
    _, power, side, origin, scale = factor
    if not power:
        step: Node = Step(x, origin) if lower < origin <= upper else float(origin <= lower)
        return [step if side > 0 else Sum([1.0, Product([-1.0, step])])]
    ends = [end - origin for end in (lower, upper)]
    if side:
        ends = [max(end, 0.0) if side > 0 else min(end, 0.0) for end in ends]
    base = less(x, origin) if all(map(math.isinf, ends)) else Clip(less(x, origin), *ends)
    scale = -scale if side < 0 else scale
    return [scale, base] if power == 1 else [Power(Product([scale, base]), power)]


def _lookup(lookup: Lookup, inputs: Inputs) -> Node:
    margins, values = lookup.margins, lookup.values
    if len(margins) == 1:
        node = _along(margins[0], values, inputs)
    else:
        # The inner margin is written once for each cell of the outer, and a table is the shorter.
        outer, inner = sorted(margins, key=lambda own: (own.input in inputs.categories, own.size))
        values = values if outer is margins[0] else values.T
        if _is_number(outer, inputs):
            weights, values = _pieces(outer, values, inputs)
        else:
            weights = [_along(outer, unit, inputs) for unit in np.eye(outer.size)]
        pairs = zip(weights, values, strict=True)
        node = total([product(weight, _along(inner, row, inputs)) for weight, row in pairs])
    for margin in margins:
        node = inputs.unless_missing(margin.input, node) if _is_number(margin, inputs) else node
    return node


def _is_number(margin: Margin, inputs: Inputs) -> bool:
    return margin.input not in inputs.categories and margin.input not in inputs.schema.flags


def _along(margin: Margin, values: Array, inputs: Inputs) -> Node:
    """One margin's values at its input."""
    if _is_number(margin, inputs):
        weights, slopes = _pieces(margin, values, inputs)
        return total(list(map(product, slopes.tolist(), weights)))
    levels = inputs.categories.get(margin.input)
    codes = np.arange(2 if levels is None else len(levels.shares))
    each = np.interp(codes, margin.nodes if len(margin.nodes) else np.arange(margin.size), values)
    if levels is None:
        return IfMissing(inputs.schema.flags[margin.input].predictor, each.item(1), each.item(0))
    return inputs.by_level(levels.index, each, 0.0)


def _pieces(margin: Margin, values: Array, inputs: Inputs) -> tuple[list[Node], Array]:
    """1 and a ramp for each interval, and what they multiply: the first value, and the slopes."""
    slopes = (np.diff(values, axis=0).T / np.diff(margin.nodes)).T
    ramps = inputs.ramps(margin.input, margin.nodes.tolist())
    return [1.0, *ramps], np.concatenate([values[:1], slopes])
