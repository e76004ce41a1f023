"""How far a fit may be from the truth, from repeating all of it on parts of the rows.

A fit to half of the rows differs from the fit to all by about as much as that differs from its
expectation, choices and shrinkage included. The other half measures its error.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy import special

from splinefast._inputs import Array, BoolArray, IntArray
from splinefast._numbers import TINY
from splinefast.data.columns import Columns
from splinefast.data.schema import Schema
from splinefast.data.source import Rows
from splinefast.fitting.families import GAUSSIAN, Gamma
from splinefast.fitting.linear import Lines
from splinefast.fitting.objective import Objective
from splinefast.inference.features import curves, unit
from splinefast.model.effects import latent_of, observed
from splinefast.model.evidence import Uncertainty
from splinefast.model.model import Model
from splinefast.search.plan import Options
from splinefast.search.rounds import fit_model
from splinefast.terms.spline import Spline

# Gives a spline for each response, in the model's inputs, from some of its coded rows.
Refit: TypeAlias = Callable[[Model[Any], Rows], list[Spline]]

_REFITS = 16
_FEWEST_UNITS = 6
# The normal scores at which the errors' quantiles are kept.
SCORES = np.linspace(-3.5, 3.5, 29)
# The errors' quantiles are drawn toward the normal's, as if by this many rows.
_NORMAL_ROWS = 40
# The size of the errors may follow the fit and this many inputs.
_SIZING_INPUTS = 6
_SIZING_SCORE = 4  # the χ² that admits one
_SIZING_ROWS = 1 << 14
# With coefficients under this share of the rows, residuals have the shape of new errors.
_FEW_COEFFICIENTS = 1 / 6
_MINOR_SHARE = 1e-3


class _HeldOut(NamedTuple):
    """By row and response, over the refits that left the row out."""

    used: BoolArray  # the rows that any left out
    own: Array  # the fit's latent value
    means: Array  # of theirs
    distances: Array  # their mean squared distance from the fit
    spreads: Array  # their variance
    squares: Array  # their mean squared error


def refit_variance(distances: Array, spreads: Array) -> Array:
    """From the refits' mean squared distance from the fit, and their variance.

    What they all share of that distance is partly the bias of having fewer rows, so they are
    measured from halfway between their mean and the fit.
    """
    return spreads + (distances - spreads) / 4


class Refits:
    def __init__(self, model: Model[Any], rows: Rows, inputs: Array, refit: Refit) -> None:
        self._model, self._rows, self._inputs, self._refit = model, rows, inputs, refit
        self._weights = (
            np.ones(len(inputs)) if rows.weights is None else rows.weights / rows.weights.mean()
        )
        self._units = (
            np.arange(len(inputs))
            if rows.groups is None
            else np.unique(rows.groups, return_inverse=True)[1]
        )
        # A fit with many coefficients needs more than half of the rows, and more still if unshrunk.
        share = max(fit.df for fit in model.fits) / len(inputs)
        is_shrunk = all(fit.only_shrunk is not None for fit in model.fits)
        folds = 2 if share < 1 / 6 else 4 if share < 1 / 3 else _REFITS
        if is_shrunk:
            folds = 2 if share < 1 / 3 else 4
        self._folds = min(folds, self._units.max() + 1)

    @cached_property
    def _parts(self) -> list[tuple[BoolArray, list[Spline]]]:
        """The rows that each refit left out, and its splines. Empty if they cannot be made."""
        random, count, parts = np.random.default_rng(0), self._units.max() + 1, []
        if count < _FEWEST_UNITS:
            return []
        for number in range(_REFITS):
            # The last fold follows from the others, so it would add less than a new one.
            if not (fold := number % (self._folds - 1)):
                folds = random.permutation(count)[self._units] % self._folds
            try:
                splines = self._refit(self._model, self._rows.part(folds != fold))
            except ValueError:
                return []  # the options ask for more than part of the rows allow
            pairs = zip(splines, self._model.fits, strict=True)
            alike = [
                replace(own, bounds=fit.spline.bounds, reaches=fit.spline.reaches)
                for own, fit in pairs
            ]
            parts.append((folds == fold, alike))
        return parts

    @cached_property
    def _held_out(self) -> _HeldOut:
        model, rows = self._model, self._rows
        own, Y = latent_of(model, self._inputs, rows), observed(model, rows)
        (means, distances, squares), counts = np.zeros((3, *own.shape)), np.zeros(len(own))
        for is_out, splines in self._parts:
            inputs = self._inputs[is_out]
            latent = np.column_stack([spline(inputs, "continue") for spline in splines])
            latent += 0 if rows.offsets is None else rows.offsets[is_out, None]
            means[is_out] += latent
            distances[is_out] += (latent - own[is_out]) ** 2
            squares[is_out] += (Y[is_out] - model.family.mean(latent)) ** 2
            counts += is_out
        used = counts > 0
        means, distances, squares = (
            part[used] / counts[used, None] for part in (means, distances, squares)
        )
        own, counts = own[used], counts[used, None]
        spreads = (distances - (means - own) ** 2) * counts / np.maximum(counts - 1, 1)
        spreads = np.where(counts > 1, spreads, distances)
        return _HeldOut(used, own, means, distances, spreads, squares)

    def uncertainty(self, at: int) -> Uncertainty | None:
        if not self._parts or (fit := self._model.fits[at]).is_constant:
            return None
        family, (used, own, means, distances, spreads, squares) = self._model.family, self._held_out
        weights, Y = self._weights[used], observed(self._model, self._rows)[used]
        inflation = float(self._folds - 1)
        variance = inflation * np.average(
            refit_variance(distances, spreads)[:, at], weights=weights
        )
        errors = (Y - family.mean(means))[:, at] * np.sqrt(weights)
        error, bias = np.mean(errors**2), 0.0
        if family == GAUSSIAN:
            noise = fit.rss / max(fit.residual_df, 1) * fit.rows / fit.total_weight
            spent = (fit.df + max(fit.extra_df, 0)) / fit.rows
            least = noise * (1 + min(spent, 1)) * (fit.residual_df > fit.rows / 2)
            is_shrunk = fit.only_shrunk is not None
            if fit.spline.basis.is_knot.any() or not (
                is_shrunk or isinstance(self._model.function, Lines)
            ):
                # Fewer rows find fewer terms, so the refits' mean does worse than the fit. A
                # refit's error is the fit's and its distance from that, which are uncorrelated.
                apart = np.mean((squares - distances)[:, at] * weights)
                # Many shrunk lines follow these rows' noise, which adds to that distance.
                apart += 2 * noise * fit.df / fit.rows * is_shrunk
                error = np.clip(apart, error / 2, error)
            error = max(error, least)
            # Each input that the fit left out may hide an effect as large as its line's error.
            unseen = -np.expm1(-self._left_out(at) / (self._units.max() + 1)) * error
            least_noise = min(noise, self._least_noise(at))
            # The fit has seen these rows, so only the refits' spread is as it would be at new ones.
            shown = inflation * np.average(spreads[:, at], weights=weights)
            # A few wild refits can swell the variance, which must not hide a lack of fit.
            bias = max(max(error - least_noise, unseen) - shown, noise - least_noise)
        size, quantiles = None, np.empty(0)
        if self._model.schema.classes is None and errors.any():
            errors *= np.sqrt(error / np.mean(errors**2))
            residuals = (Y - family.mean(own))[:, at] * np.sqrt(weights)
            # The refits' errors hold what they missed, which would make the size follow the fit.
            if fit.df < _FEW_COEFFICIENTS * (self._units.max() + 1) and residuals.any():
                # The lesser scale, as a few wild errors swell only the mean square. New errors are
                # larger than residuals even so.
                scale = min(
                    np.linalg.norm(errors, order) / np.linalg.norm(residuals, order)
                    for order in (1, 2)
                )
                errors = residuals * max(scale, np.sqrt((fit.rows + fit.df) / fit.residual_df))
            size, quantiles = self._sizes(
                np.column_stack([self._inputs[used], own[:, at]]), errors, self._units[used]
            )
        refits = [splines[at] for _, splines in self._parts]
        return Uncertainty(
            refits,
            inflation,
            float(variance),
            float(bias),
            float(np.sqrt(error)),
            size,
            quantiles,
        )

    def _left_out(self, at: int) -> float:
        """The inputs without a term. Shrunk lines count as far as they are shrunk."""
        fit = self._model.fits[at]
        varies = np.ptp(self._inputs[:, : len(fit.linear)], axis=0) > 0
        if fit.only_shrunk is None and not isinstance(self._model.function, Lines):
            return np.count_nonzero(varies & ~fit.spline.active()) * self._distinct_share
        return max(np.count_nonzero(varies) * self._distinct_share - fit.df, 0)

    @cached_property
    def _distinct_share(self) -> float:
        """Of the principal components, those that hold nearly all the inputs' variance."""
        values = self._inputs[:: 1 + len(self._inputs) // _SIZING_ROWS].T
        values = unit(
            values / (np.abs(values).max(axis=1, keepdims=True) + TINY), np.ones(values.shape[1])
        )
        is_tall = values.shape[1] > len(values)
        squares = np.linalg.eigvalsh(values @ values.T if is_tall else values.T @ values)
        return float(np.mean(squares.cumsum() > _MINOR_SHARE * squares.sum()))

    def _least_noise(self, at: int) -> float:
        """What a spline in the predictors leaves, with interactions that the model may lack."""
        rows, schema = self._rows, self._model.schema
        if schema.grouping and not schema.grouping.is_repeated:
            return np.inf  # the groups' intercepts are part of the noise
        coded = replace(schema, projection=None, passed=[], responses=Columns(1, ["y"]), limits=[])
        options, source = Options(interactions="auto"), rows.of_response(at, rows.X)
        outcome = fit_model(source, coded, options, Objective(shrinks=True), GAUSSIAN)
        # Each choice takes more from the residuals than its rank.
        room = 1 - (outcome.df[0] + outcome.choices[0].extra_df) / outcome.rows
        total = outcome.rows if rows.weights is None else rows.weights.sum()
        return float(outcome.rss[0] / total / room) if room > 0.25 else np.inf

    def _sizing(self, X: Array, sizes: Array, units: IntArray) -> IntArray:
        """The columns along which the errors' size trends or bends more than by chance."""
        order = np.argsort(units, kind="stable")
        starts, ones = np.flatnonzero(np.diff(units[order], prepend=-1)), np.ones(len(X))
        logs = np.log(sizes[order])
        scores = unit(curves(X[order].T, 2), ones) * (logs - logs.mean())
        if len(starts) < len(X):
            scores = np.add.reduceat(scores, starts, axis=2)
        strengths = (scores.sum(axis=2) ** 2 / (np.vecdot(scores, scores) + TINY)).max(axis=1)
        strengths[[at for at, own in self._model.schema.levels.items() if not own.is_line]] = 0
        # The fit is the likeliest cause, so it is not charged for the number of inputs.
        strengths[:-1] -= 2 * np.log(X.shape[1])
        best = np.argsort(-np.round(strengths[:-1], 6), kind="stable")[:_SIZING_INPUTS]
        best = np.append(np.sort(best), X.shape[1] - 1)
        return best[strengths[best] > _SIZING_SCORE]

    def _sizes(self, X: Array, errors: Array, units: IntArray) -> tuple[Spline, Array]:
        """The fit is the last column of X."""
        sizes, step = np.abs(errors), 1 + len(errors) // _SIZING_ROWS
        # The floor keeps an error of nearly 0 from counting as strong evidence of a small size.
        sizes += 0.05 * sizes.mean()
        count = len(np.unique(units))
        chosen = self._sizing(X[::step], sizes[::step], units[::step])
        # A column of zeros leaves the size constant.
        values = X[::step, chosen] if len(chosen) else np.zeros((len(X[::step]), 1))
        chosen = chosen if len(chosen) else np.zeros(1, np.intp)
        schema = Schema(Columns(len(chosen)), Columns(1, ["y"]), True)
        source = Rows(values, sizes[::step, None], None, self._rows.threads)
        options = Options(refine=False, min_segment=max(len(source.X) // 10, 10))
        # The rows of a group may all tell the same.
        objective = Objective(knot_penalty=8 * max(len(values) / count, 1))
        [size] = fit_model(source, schema, options, objective, Gamma()).splines
        bounds = np.zeros((X.shape[1], 2))
        bounds[chosen] = size.bounds
        size = size.widened(chosen, bounds)
        ratios = np.sort(errors / np.exp(size(X, "constant")))
        normal = np.sqrt(np.mean(ratios**2)) * special.stdtrit(
            max(count - 2 * len(size.basis), 2), special.ndtr(SCORES)
        )
        # Beyond the rows, the outermost error is moved out as a normal quantile would be.
        scores = special.ndtri(np.arange(1, len(ratios) + 1) / (len(ratios) + 1))
        seen = np.interp(SCORES, scores, ratios) * np.maximum(np.abs(SCORES) / scores[-1], 1)
        return size, (count * seen + _NORMAL_ROWS * normal) / (count + _NORMAL_ROWS)
