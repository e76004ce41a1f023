"""The linear inequalities under which a fit rises or falls with some inputs, in every row."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from splinefast._inputs import Array, IntArray
from splinefast.data.columns import Columns
from splinefast.fitting.blocks import BlockDesign
from splinefast.kernels.inequalities import least_norm

# Shares of a column's largest value, and of the largest step, that are rounding.
_ROUNDING = 1e-12


def read_signs(inputs: Columns, monotonic_cst: Any) -> IntArray | None:
    """1, −1 or 0 for each input, or None if all are 0."""
    if monotonic_cst is None:
        return None
    entries = inputs.each(monotonic_cst, "monotonic_cst", 0)
    for index, entry in enumerate(entries):
        if entry not in (1, -1, 0):
            raise ValueError(
                f"monotonic_cst for {inputs.label(index)} must be 1, -1 or 0, not {entry!r}"
            )
    return np.array(entries, np.intp) if any(entries) else None


class Monotone:
    """The inequalities for one design.

    Between its knots and nodes an effect is a polynomial, which rises if its Bernstein control
    points do. Up to degree 2 that is also necessary. A surface adds a slope that depends on its
    other input, so a step must hold for the worst cell of each surface. Those are too many
    combinations to list, and are added as they are violated.
    """

    def __init__(self, design: BlockDesign, bounds: Array, signs: IntArray) -> None:
        self._parts = [
            _Steps(design, bounds[index], index, signs[index])
            for index in signs.nonzero()[0].tolist()
        ]

    def holds(self, coefficients: Array) -> bool:
        return all((own.worst(coefficients) @ coefficients >= 0).all() for own in self._parts)

    def change(self, coefficients: Array, factor: Array) -> Array:
        """The shortest that makes them hold, given a factor of the coefficients' covariance."""
        rows, change = np.empty((0, len(coefficients))), np.zeros(len(coefficients))
        while True:
            worst = np.vstack([own.worst(coefficients + change) for own in self._parts])
            steps, sizes = worst @ (coefficients + change), np.abs(worst) @ np.abs(coefficients)
            is_new = steps < -_ROUNDING * sizes.max(initial=0)
            is_new &= np.array([not (rows == own).all(axis=1).any() for own in worst], bool)
            if not is_new.any():
                return change
            rows = np.vstack([rows, worst[is_new]])
            found = least_norm(rows @ factor, -rows @ coefficients)
            if not found.feasible:
                raise ValueError(
                    "monotonic_cst cannot be met to within rounding: use a lower degree"
                )
            change = factor @ found.x


class _Steps:
    """The steps between one input's control points, as rows of weights on the columns."""

    def __init__(self, design: BlockDesign, bounds: Array, index: int, sign: int) -> None:
        is_own = design.terms.groups == index
        terms = design.terms[is_own].replaced(predictor=0)
        surfaces = [
            (own, span, axis)
            for own, span in zip(design.blocks, design.spans, strict=True)
            for axis, margin in enumerate(own.margins)
            if own.kind == "pair" and margin.input == index
        ]
        knots = terms.origins[terms.is_knot]
        before_jumps = np.nextafter(terms.origins[terms.is_knot & (terms.powers == 0)], -np.inf)
        nodes = [own.margins[axis].nodes for own, _, axis in surfaces]
        edges = np.unique(np.concatenate([bounds, knots, before_jumps, *nodes]).clip(*bounds))
        degree = max(terms.powers.max(initial=0), 1)
        x = edges[:-1, None] + np.diff(edges)[:, None] * np.linspace(0, 1, degree + 1)
        x[:, -1] = edges[1:]
        differences = sign * _control_steps(degree)

        def steps(values: Array) -> Array:
            width = values.shape[1]
            found = (differences @ values.reshape(*x.shape, width)).reshape(degree * len(x), width)
            return found * (np.abs(found) > _ROUNDING * np.abs(values).max(axis=0, initial=0))

        on_terms, plain = np.zeros((degree * len(x), len(is_own))), len(design.basis)
        on_terms[:, is_own] = steps(terms.values(x.reshape(-1, 1)))
        self._main = np.zeros((len(on_terms), design.size))
        self._main[:, :plain] = on_terms[:, :plain]
        if design.rotation is not None:
            self._main[:, plain : design.starts[0]] = on_terms[:, plain:] @ design.rotation.matrix
        self._surfaces = []
        for own, span, axis in surfaces:
            assert own.directions is not None
            cells = own.directions.reshape(*(part.size for part in own.margins), -1)
            weights = steps(own.margins[axis].weights(x.ravel()))
            each = np.einsum("sn,nck->sck", weights, np.moveaxis(cells, axis, 0))
            # A last cell of zeros stands for another input that is unknown.
            self._surfaces.append((span, np.pad(each, ((0, 0), (0, 1), (0, 0)))))

    def worst(self, coefficients: Array) -> Array:
        rows = self._main.copy()
        for span, each in self._surfaces:
            rows[:, span] = each[np.arange(len(each)), (each @ coefficients[span]).argmin(axis=1)]
        return rows


def _control_steps(degree: int) -> Array:
    """From a polynomial's evenly spaced values to the steps between its control points."""
    powers, shares = np.arange(degree + 1), np.linspace(0, 1, degree + 1)[:, None]
    binomials = [math.comb(degree, power) for power in powers]
    bernstein = binomials * shares**powers * (1 - shares) ** powers[::-1]
    return np.diff(np.linalg.inv(bernstein), axis=0)
