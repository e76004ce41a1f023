"""A model's predictions as expressions, which every language prints."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

from splinefast.fitting.linear import Lines
from splinefast.model.model import Model
from splinefast.terms.basis import Factor
from splinefast.terms.spline import Spline


@dataclass(frozen=True)
class Column:
    """One of the user's predictors."""

    index: int


@dataclass(frozen=True, eq=False)
class Named:
    """A value that is used several times. A language without variables repeats it."""

    name: str
    value: Node


@dataclass(frozen=True)
class Sum:
    parts: list[Node]


@dataclass(frozen=True)
class Product:
    parts: list[Node]


@dataclass(frozen=True)
class Power:
    base: Node
    power: int


@dataclass(frozen=True)
class Clip:
    """Either end may be infinite."""

    value: Node
    lower: Node
    upper: Node


@dataclass(frozen=True)
class Step:
    """1 if value ≥ threshold, and otherwise 0."""

    value: Node
    threshold: float


Node: TypeAlias = float | Column | Named | Sum | Product | Power | Clip | Step


@dataclass(frozen=True)
class Program:
    """Expressions for some responses, and the ranges outside which there is no prediction."""

    columns: list[int]  # the predictors that are read
    variables: list[Named]
    results: list[Node]
    limits: list[tuple[Node, float, float]]


def program_of(model: Model[Any], extrapolation: str, responses: list[int]) -> Program:
    function, projection, read = model.function, model.schema.projection, set()

    def line(level: float, slopes: list[float], means: list[float]) -> Node:
        used = [index for index, slope in enumerate(slopes) if slope]
        read.update(used)
        return _sum([level, *(_product(slopes[at], _from(Column(at), means[at])) for at in used)])

    if isinstance(function, Lines):
        levels, slopes, means = function.levels.tolist(), function.slopes, function.means.tolist()
        results = [line(levels[at], slopes[at].tolist(), means) for at in responses]
        return Program(sorted(read), [], results, [])

    splines = [function.each[at] for at in responses]
    bounds, is_strict = splines[0].bounds.tolist(), extrapolation == "error"
    inputs: dict[int, Named] = {}

    def input_at(index: int) -> Node:
        if projection is None:
            read.add(index)
            return Column(index)
        if index not in inputs:
            slopes = projection.directions[:, index].tolist() if len(projection) else []
            inputs[index] = Named(f"pc{index + 1}", line(0.0, slopes, projection.mean.tolist()))
        return inputs[index]

    results = [
        _spline(spline, input_at, "continue" if is_strict else extrapolation) for spline in splines
    ]
    limits = [
        (input_at(index), lower, upper) for index, (lower, upper) in enumerate(bounds) if is_strict
    ]
    return Program(sorted(read), [inputs[index] for index in sorted(inputs)], results, limits)


def _spline(spline: Spline, input_at: Callable[[int], Node], extrapolation: str) -> Node:
    """Each factor is held at the ends of its range, and each input's end slopes are then added."""
    bounds, reaches = (own.tolist() for own in spline.limits(extrapolation))

    def beyond(index: int, end: int, start: float) -> Node:
        """`start` moved outward by the reach at the lower (0) or the upper (1) end."""
        outward, guide, rate = 2 * end - 1, int(reaches[index][2]), reaches[index][3 + end]
        parts: list[Node] = [start + outward * reaches[index][end]]
        if guide >= 0 and rate:
            side = end if rate > 0 else 1 - end
            ends = (0.0, math.inf) if side else (-math.inf, 0.0)
            parts.append(_product(rate, Clip(_from(input_at(guide), bounds[guide][side]), *ends)))
        return _sum(parts)

    parts: list[Node] = []
    slopes: dict[tuple[int, int], float] = {}
    sizes = spline.basis.sizes(len(bounds))
    for (_, factors), value in zip(spline.basis.terms(), spline.coefficients.tolist(), strict=True):
        nodes: list[Node] = []
        for factor in factors:
            (index, power, side, origin, scale), ends = factor, bounds[factor.input]
            if math.isinf(ends[0]):
                nodes += _factor(factor, input_at(index), *ends)
            elif (sizes[index], power, side) == (1, 1, 0):
                # A lone line is its own end slope, which keeps a wide model's text short.
                held = (beyond(index, end, ends[end] - origin) for end in (0, 1))
                nodes += [scale, Clip(_from(input_at(index), origin), *held)]
            else:
                nodes += _factor(factor, input_at(index), *ends)
                for end in 0, 1:
                    slope = value * factor.end_slope(ends[end], 1 - 2 * end)
                    slopes[index, end] = slopes.get((index, end), 0) + slope
        parts.append(_product(value, *nodes))
    for (index, end), slope in slopes.items():
        if (far := beyond(index, end, 0.0)) != 0.0:
            span = (0.0, far) if end else (far, 0.0)
            parts.append(_product(slope, Clip(_from(input_at(index), bounds[index][end]), *span)))
    return _sum(parts)


def _factor(factor: Factor, x: Node, lower: float, upper: float) -> list[Node]:
    """What multiplies to the factor's value at x clipped to a range."""
    _, power, side, origin, scale = factor
    if not power:
        step: Node = Step(x, origin) if lower < origin <= upper else float(origin <= lower)
        return [step if side > 0 else Sum([1.0, Product([-1.0, step])])]
    ends = [end - origin for end in (lower, upper)]
    if side:
        ends = [max(end, 0.0) if side > 0 else min(end, 0.0) for end in ends]
    base = _from(x, origin) if all(map(math.isinf, ends)) else Clip(_from(x, origin), *ends)
    scale = -scale if side < 0 else scale
    return [scale, base] if power == 1 else [Power(Product([scale, base]), power)]


def _from(x: Node, origin: float) -> Node:
    return Sum([x, -origin]) if origin else x


def _product(*parts: Node) -> Node:
    number = math.prod(part for part in parts if isinstance(part, float))
    others = [part for part in parts if not isinstance(part, float)]
    return Product([number, *others]) if others and number else float(number)


def _sum(parts: list[Node]) -> Node:
    kept = [part for part in parts if part != 0.0] or [0.0]
    return Sum(kept) if len(kept) > 1 else kept[0]
