"""Fitting the chosen terms."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import repeat
from typing import Self

import numpy as np

from splinefast._inputs import Array, BoolArray, IntArray
from splinefast.data.root import Root
from splinefast.data.source import Source
from splinefast.fitting.design import Design, without_rows
from splinefast.fitting.fit import Fit, Selection
from splinefast.fitting.joint import error_maps, fit_jointly, residuals
from splinefast.fitting.objective import Objective
from splinefast.fitting.outcome import Outcome
from splinefast.fitting.shrinkage import Amounts, Terms, place
from splinefast.terms.axes import Axes, Coordinates
from splinefast.terms.basis import Basis
from splinefast.terms.spline import Spline, with_reaches


@dataclass(frozen=True)
class Choice:
    """The terms of one model, or of several whose fits are to be averaged."""

    axes: Axes
    bounds: Array
    members: list[Basis]
    extra_df: float  # what GCV charges beyond the rank: the mean for the members
    # For each member: those for the responses together, and then for each. Empty if it is plain.
    amounts: Sequence[Sequence[Amounts]] = field(default=(), kw_only=True)

    def by_response(self, count: int) -> list[Self]:
        """For the responses that it was chosen for, each with its own amounts."""
        if count == 1 or not any(self.amounts):
            return [self] * count
        return [
            replace(self, amounts=[own[1 + at : 2 + at] for own in self.amounts])
            for at in range(count)
        ]

    def narrowed(self, count: int) -> Self:
        """On the first inputs, which must have all the terms."""
        return replace(self, axes=self.axes.first(count), bounds=self.bounds[:count])

    @property
    def models(self) -> list[Terms]:
        pairs = zip(self.members, self.amounts or repeat(()), strict=False)
        return [Terms(self.axes, basis, *amounts[:1]) for basis, amounts in pairs]

    @cached_property
    def chosen(self) -> Basis:
        """The terms of any member, without the shrunk lines."""
        return Basis.union(self.members)[0]

    @property
    def inputs(self) -> BoolArray:
        """Which have a chosen term."""
        return self.chosen.sizes(len(self.bounds)) > 0

    @property
    def line_penalty(self) -> float:
        """The harmonic mean of the members'. Infinite if none has the lines."""
        total = sum(1 / amounts[0].lines for amounts in self.amounts if amounts)
        return len(self.members) / total if total else np.inf

    @property
    def linear(self) -> BoolArray:
        """Which inputs could only be given a straight line."""
        return (self.axes.sizes == 0) & (self.axes.powers <= 1)

    def only_shrunk(self, spline: Spline) -> BoolArray | None:
        """Which have only a shrunk line in its fit, if that has such lines."""
        return spline.active() & ~self.inputs if self.line_penalty < np.inf else None

    def selection(self) -> Selection | None:
        """What the response chose. Here the terms were given."""
        return None


@dataclass(frozen=True)
class Solution:
    """A spline for each response in the caller's units, with the factored designs behind them."""

    splines: list[Spline]
    choices: Sequence[Choice]
    rows: int
    rss: Array
    df: Array  # means over the members
    covariance: Array  # of the errors, at unit weight
    coupled: BoolArray  # which responses were weighted together
    # The root of all the terms, the responses' coordinates, and where each spline's terms are.
    root: Root
    responses: Coordinates
    places: Sequence[IntArray]
    # For each member: where each response's terms are, and their design.
    members: list[tuple[Sequence[IntArray], list[Design]]]

    def outcome(self) -> Outcome:
        figures = self.rows, self.rss, self.df, self.ridge_penalties, self.covariance, self.coupled
        return Outcome(self.splines, self.choices, *figures, self.fits, self.residual_products)

    @property
    def ridge_penalties(self) -> Array:
        """For each response, that on lines of unit variance, or 0 if it has no shrunk lines."""
        ones, each = self.root.design[:, 0], [choice.line_penalty for choice in self.choices]
        return np.array([own * (ones @ ones) if own < np.inf else 0.0 for own in each])

    def narrowed(self, count: int) -> Solution:
        """On the first inputs, which must have all the terms."""
        splines = [own.narrowed(count) for own in self.splines]
        return replace(self, splines=splines, choices=[own.narrowed(count) for own in self.choices])

    def fits(self) -> list[Fit]:
        root, is_single = self.root, len(self.members) == 1
        ones, weight = root.design[:, 0], root.means()[1]
        centred = root.responses - np.outer(ones, ones @ root.responses / weight)
        totals = (centred**2).sum(axis=0) / self.responses.scales / self.responses.scales
        parts = zip(self.splines, self._factors(), self.choices, strict=True)
        return [
            Fit(
                spline,
                factor,
                self.members[0][1][at].row_space if is_single else None,
                self.rows,
                weight,
                self.df.item(at),
                self.rss.item(at),
                totals.item(at),
                linear=choice.linear,
                extra_df=choice.extra_df,
                is_projection=is_single and not self.coupled[at] and not any(choice.amounts),
                selection=choice.selection(),
                only_shrunk=choice.only_shrunk(spline),
            )
            for at, (spline, factor, choice) in enumerate(parts)
        ]

    def _factors(self) -> list[Array]:
        """An average's covariance is that of the mean of its members' fits."""
        count = len(self.members)
        if count == 1:
            return error_maps(self.members[0][1], self.covariance, self.coupled, False)
        sums: dict[int, Array] = {}
        for places, designs in self.members:
            for at, part in enumerate(error_maps(designs, self.covariance, self.coupled, True)):
                total = sums.setdefault(at, np.zeros((len(self.places[at]), part.shape[1])))
                total[np.searchsorted(self.places[at], places[at])] += part / count
        return list(map(without_rows, sums.values()))

    def residual_products(self) -> Array:
        """EᵀWE, in the responses' coordinates."""
        coefficients = [spline.coefficients.copy() for spline in self.splines]
        for own, centre, scale in zip(
            coefficients, self.responses.centres, self.responses.scales, strict=True
        ):
            own[0] -= centre
            own *= scale
        errors = residuals(self.root, self.places, coefficients)
        return errors @ errors.T


def fit_splines(source: Source, choices: Sequence[Choice], objective: Objective) -> Solution:
    """Fit each response on its choice of terms."""
    rows, count = source.shape[0], len(choices[0].members)
    centres, scales = source.responses.centres, source.responses.scales
    if objective.covariance is not None:
        objective = replace(objective, covariance=objective.covariance * scales * scales[:, None])
    basis, placed = place([own for choice in choices for own in choice.models], objective.spreads)
    root = source.root(choices[0].axes, basis)
    fits = [fit_jointly(root, placed[member::count], rows, objective) for member in range(count)]

    fit = fits[0]
    if count > 1:
        used, values = [], []
        for at in range(len(choices)):
            own, slots = np.unique(np.hstack([fit.places[at] for fit in fits]), return_inverse=True)
            used.append(own)
            values.append(
                np.bincount(slots, np.hstack([fit.coefficients[at] for fit in fits])) / count
            )
        fit = replace(
            fit,
            places=used,
            coefficients=values,
            errors=residuals(root, used, values),
            covariance=np.mean([fit.covariance for fit in fits], axis=0),
            coupled=np.any([fit.coupled for fit in fits], axis=0),
        )

    splines, means = [], root.means()[0]
    for at, (choice, own) in enumerate(zip(choices, fit.places, strict=True)):
        coefficients = fit.coefficients[at] / scales[at]
        coefficients[0] += centres[at]
        splines.append(
            Spline(basis[own], coefficients, choice.bounds, choice.axes.degree, means[own])
        )
    return Solution(
        with_reaches(splines, root.design, basis),
        choices,
        rows,
        np.vecdot(fit.errors, fit.errors) / scales / scales,
        np.array([sum(own.designs[at].rank for own in fits) / count for at in range(len(choices))]),
        fit.covariance / scales / scales[:, None],
        fit.coupled,
        root,
        source.responses,
        fit.places,
        [(own.places, own.designs) for own in fits],
    )


def mixed_rss(root: Root, design: Design, mixing: Array | None) -> tuple[float, float]:
    """The total RSS of the responses, or of those times `mixing`, and the design's rank."""
    return float(design.solve(root.mixed(mixing))[1].sum()), design.rank
