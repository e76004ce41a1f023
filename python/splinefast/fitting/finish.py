"""From reweighted fits to splines in the caller's units, and their reports."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from splinefast._inputs import Array, IntArray
from splinefast.data.source import Rows, Source
from splinefast.fitting.blocks import LINES, Block
from splinefast.fitting.design import without_rows
from splinefast.fitting.families import GAUSSIAN
from splinefast.fitting.fit import Deviance, Fit, LookupFit
from splinefast.fitting.outcome import Outcome
from splinefast.fitting.response import Response, Settled
from splinefast.fitting.splines import Choice, Solution
from splinefast.terms.basis import Basis
from splinefast.terms.spline import Spline, unguided, with_reaches

_RUN_ROWS = 8192  # whose terms' values are held at a time
_GUIDING_ROWS = 1024  # on which the inputs' correlations are measured
# So that the degrees of freedom of an unshrunk fit are whole, despite the solver's damping.
_DF_DECIMALS = 6
_SEPARATED = "The data separate, so a weak prior keeps the coefficients finite."


def _reported(fit: Settled, columns: Array, basis: Basis) -> tuple[Array, list[Array]]:
    """Takes the first axis from the columns to the terms of `basis`, and to the blocks' cells.

    A block that is to average 0 gives its mean to the intercept.
    """
    design, cells = fit.design, []
    terms = np.zeros((len(basis), columns.shape[1]))
    np.add.at(terms, Basis.union([basis, design.terms])[1][1], design.on_terms(columns))
    for block, span in zip(design.blocks, design.spans, strict=True):
        if block.kind != "group" and span.start < len(columns):
            cells.append(block.cells(columns[span]))
            if block.shares is not None:
                terms[0] += (mean := block.shares @ cells[-1])
                cells[-1] = cells[-1] - mean
    return terms, cells


def _kept_blocks(fit: Settled) -> list[Block]:
    """New rows are not in the training rows' groups."""
    return [own for own in fit.design.blocks if own.kind != "group"]


def splines_of(fit: Settled, degree: int) -> list[Spline]:
    """One for each of the family's responses, without means or reaches."""
    basis = Basis.union([fit.design.terms, fit.design.terms[:1]])[0]
    terms, cells = _reported(fit, fit.coefficients @ fit.response.family.to_responses(), basis)
    blocks, splines = list(zip(_kept_blocks(fit), cells, strict=True)), []
    for at, own in enumerate(terms.T):
        lookups = [block.lookup(values[:, at].copy()) for block, values in blocks]
        splines.append(Spline(basis, own.copy(), fit.bounds, degree, own, None, lookups))
    return splines


class _Measures(NamedTuple):
    """Weighted sums over the rows."""

    terms: Array  # of all the splines' terms in turn
    products: Array  # of the errors on the scale of y, and then of y less a constant
    sums: Array  # of that difference
    deviances: Array  # (fits, 2): of each fit, and of its constant

    def __add__(self, other: _Measures) -> _Measures:  # type: ignore[override]
        return _Measures(*map(operator.add, self, other))


def _measure(responses: list[Response], splines: list[Spline], whole: Rows, _: int) -> _Measures:
    runs = (_measure_run(responses, splines, rows) for _, rows in whole.runs(_RUN_ROWS))
    return sum(runs, next(runs))


def _measure_run(responses: list[Response], splines: list[Spline], rows: Rows) -> _Measures:
    weights = rows.weights_or_ones()
    latent = np.column_stack([own(rows.X, "continue", rows.threads) for own in splines])
    deviances, family = [], responses[0].family
    for response, own in zip(responses, np.hsplit(latent, len(responses)), strict=True):
        both = own @ np.linalg.inv(family.to_responses()), np.tile(response.level, (len(own), 1))
        deviances.append(
            [np.einsum("i,i", weights, response.local(rows, part).deviances) for part in both]
        )
    Y = rows.Y if family.width == 1 else np.arange(1, family.width + 1) == rows.Y
    means = family.mean(latent if rows.offsets is None else latent + rows.offsets[:, None])
    centres = family.mean(np.hstack([own.level @ family.to_responses() for own in responses])[None])
    errors = np.hstack([Y - means, Y - centres])

    @cache  # the logits of one fit share their basis
    def total(basis: Basis) -> Array:
        by_column = np.empty((len(basis), len(weights))).T
        return np.einsum("i,ij->j", weights, basis.values(rows.X, rows.threads, by_column))

    terms = np.concatenate([total(own.basis) for own in splines])
    sums = np.einsum("i,ij->j", weights, errors[:, len(splines) :])
    return _Measures(terms, (errors.T * weights) @ errors, sums, np.array(deviances))


@dataclass(frozen=True)
class Finisher:
    """`solution` holds the fits of the terms, if they were averaged or weighted together."""

    source: Source
    pilot: Rows
    settled: Sequence[Settled]
    choices: Sequence[Choice]
    solution: Solution | None
    signs: IntArray | None

    def outcome(self, splines: list[Spline]) -> Outcome:
        responses, count = [own.response for own in self.settled], len(splines)
        family, rows = responses[0].family, self.source.shape[0]
        measures = self.source.total(partial(_measure, responses, splines), operator.add)
        weight = measures.terms[0]
        means = np.split(measures.terms / weight, np.cumsum([len(own.basis) for own in splines]))
        splines = [self._finished(own, part) for own, part in zip(splines, means, strict=False)]
        products = measures.products[:count, :count]
        tss = measures.products.diagonal()[count:] - measures.sums**2 / weight
        # Classes have no dispersion to take up the scale of the weights.
        units = [1 if family.has_dispersion else own.weight_unit for own in responses]
        deviances = (measures.deviances / np.array(units)[:, None]).repeat(family.width, axis=0)
        each = [own for own in self.settled for _ in range(family.width)]
        df = np.array([self._df(own, at) for at, own in enumerate(each)])
        has_lines = np.array([own.line_penalty < np.inf for own in self.choices])
        sizes = np.array([own.response.weight_unit * own.response.curvature for own in each])
        penalties = sizes / [own.design.variances[LINES] for own in each]
        rss = products.diagonal().copy()

        def fits() -> list[Fit]:
            given = self.solution.fits() if self.solution else [None] * count
            parts = zip(splines, rss, tss, df, deviances, given, strict=True)
            return [self._fit(at, weight, *own) for at, own in enumerate(parts)]

        solution = self.solution if family == GAUSSIAN else None
        return Outcome(
            splines,
            self.choices,
            rows,
            rss,
            df,
            penalties * has_lines,
            products / rows if solution is None else solution.covariance,
            np.zeros(count, bool) if self.solution is None else self.solution.coupled,
            fits,
            lambda: products,
            None if family == GAUSSIAN else deviances[:, 0],
            [_SEPARATED] * any(own.is_bounded for own in self.settled),
        )

    def _finished(self, spline: Spline, means: Array) -> Spline:
        X = self.pilot.X[:: 1 + len(self.pilot.X) // _GUIDING_ROWS]
        [spline] = with_reaches(
            [replace(spline, means=means)], spline.basis.values(X), spline.basis
        )
        return spline if self.signs is None else unguided(spline, self.signs != 0)

    def _df(self, fit: Settled, at: int) -> float:
        """For one of the family's responses. The groups' intercepts count among the errors."""
        design, width = fit.design, fit.response.family.width
        blocks = sum(
            fit.df[span].sum()
            for own, span in zip(design.blocks, design.spans, strict=True)
            if own.kind != "group"
        )
        terms = self.solution.df[at] if self.solution else fit.df[: design.starts[0]].sum() / width
        return round(float(terms + blocks / width), _DF_DECIMALS)

    def _fit(
        self,
        at: int,
        weight: float,
        spline: Spline,
        rss: float,
        tss: float,
        df: float,
        deviances: Array,
        given: Fit | None,
    ) -> Fit:
        width = self.settled[0].response.family.width
        fit, choice = self.settled[at // width], self.choices[at]
        design, response, family = fit.design, fit.response, fit.response.family
        unit = response.curvature * (response.weight_unit if family.has_dispersion else 1)
        own = family.to_responses()[:, at % width] / np.sqrt(unit)
        columns = np.einsum("jdk,d->jk", fit.factor.reshape(design.size, width, -1), own)
        factor, cells = _reported(fit, columns, splines_of(fit, 1)[0].basis)
        errors = [np.sqrt(np.einsum("ij,ij->i", part, part)) for part in cells]
        dense_blocks = len(design.blocks) - design.has_diagonal
        squares = fit.squares[len(fit.squares) - dense_blocks :].tolist()
        if fit.levels is not None:
            errors.append(fit.levels.errors(own))
            squares.append(fit.levels.squares)
        kept = [
            (fit.df[span].sum() / width, total * unit / width)
            for block, span, total in zip(design.blocks, design.spans, squares, strict=True)
            if block.kind != "group"
        ]
        groups = sum(block.variance for block in design.blocks if block.kind == "group")
        if given is not None:
            # Its weights were the search's, which are relative to a typical row's curvature.
            factor = given.factor / np.sqrt(unit / response.weight_unit)
        deviance = Deviance(family.name, deviances.item(0), deviances.item(1), width)
        return Fit(
            spline,
            without_rows(factor) if factor.shape[1] > len(factor) else factor,
            None,
            self.source.shape[0],
            float(weight),
            float(df),
            float(rss),
            max(float(tss), 0),
            choice.linear,
            choice.extra_df,
            is_projection=False,
            selection=choice.selection(),
            only_shrunk=choice.only_shrunk(spline),
            lookups=[
                LookupFit(part.reshape(lookup.values.shape), float(rank), float(total))
                for lookup, part, (rank, total) in zip(spline.lookups, errors, kept, strict=False)
            ],
            dispersion=fit.dispersion * unit,
            is_dispersion_known=not family.has_dispersion,
            deviance=None if family == GAUSSIAN else deviance,
            group_variance=groups / unit,
        )
