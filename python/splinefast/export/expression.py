"""A model's predictions as expressions, which every language prints."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, TypeAlias

from splinefast.fitting.linear import Lines
from splinefast.model.model import Model
from splinefast.terms.basis import Factor
from splinefast.terms.spline import BOUNDED_REACH, Spline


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
    lower: float
    upper: float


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
    is_used = [
        is_strict or any(own) for own in zip(*(own.active() for own in splines), strict=True)
    ]
    inputs: dict[int, Any] = {index: Column(index) for index, own in enumerate(is_used) if own}
    if projection is None:
        read.update(inputs)
    else:
        directions, means = projection.directions.T.tolist() or [[]], projection.mean.tolist()
        inputs = {at: Named(f"pc{at + 1}", line(0.0, directions[at], means)) for at in inputs}
    return Program(
        sorted(read),
        [] if projection is None else list(inputs.values()),
        [_spline(spline, inputs, extrapolation) for spline in splines],
        [(inputs[index], lower, upper) for index, (lower, upper) in enumerate(bounds) if is_strict],
    )


def _spline(spline: Spline, inputs: dict[int, Node], extrapolation: str) -> Node:
    """Each factor is held at the ends of its range, and each input's end slopes are then added."""
    bounds, is_free = spline.bounds.tolist(), extrapolation in ("continue", "error")
    parts: list[Node] = []
    slopes: dict[tuple[int, int], float] = {}
    for (_, factors), value in zip(spline.basis.terms(), spline.coefficients.tolist(), strict=True):
        nodes = []
        for factor in factors:
            lower, upper = (-math.inf, math.inf) if is_free else bounds[factor.input]
            nodes += _factor(factor, inputs[factor.input], lower, upper)
            for inward, end in ((1, lower), (-1, upper)) if extrapolation == "bounded" else ():
                key = factor.input, inward
                slopes[key] = slopes.get(key, 0) + value * factor.end_slope(end, inward)
        parts.append(_product(value, *nodes))
    for (index, inward), slope in slopes.items():
        lower, upper = bounds[index]
        reach = BOUNDED_REACH * (upper - lower)
        end, ends = (lower, (-reach, 0.0)) if inward > 0 else (upper, (0.0, reach))
        parts.append(_product(slope, Clip(_from(inputs[index], end), *ends)))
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
