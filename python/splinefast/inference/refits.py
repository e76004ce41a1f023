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
from numpy.linalg import norm

from splinefast._inputs import Array, BoolArray
from splinefast._numbers import TINY
from splinefast.data.columns import Columns
from splinefast.data.source import Rows
from splinefast.fitting.families import GAUSSIAN
from splinefast.fitting.fit import Fit
from splinefast.fitting.linear import Lines
from splinefast.fitting.objective import Objective
from splinefast.inference.error_sizes import fit_sizes
from splinefast.inference.features import unit
from splinefast.model.effects import latent_of, observed
from splinefast.model.evidence import Sizing, Uncertainty
from splinefast.model.model import Model
from splinefast.search.plan import Options
from splinefast.search.rounds import fit_model
from splinefast.terms.spline import Spline

# Gives a spline for each response, in the model's inputs, from some of its coded rows.
Refit: TypeAlias = Callable[[Model[Any], Rows], list[Spline]]

_REFITS = 16
_FEWEST_UNITS = 6  # rows or groups, so that half of them can still be fitted
# As shares of the rows. With few coefficients, half of the rows will do for a refit, and residuals
# have the shape of new errors. With many, an unshrunk refit needs nearly all of them.
_FEW_COEFFICIENTS, _MANY_COEFFICIENTS = 1 / 6, 1 / 3
# The components that together hold under this share of the variance, on about this many rows.
_MINOR_SHARE, _COMPONENT_ROWS = 1e-3, 1 << 14
# A fit that leaves under this share of the rows to its residuals says nothing of the noise.
_LEAST_ROOM = 0.25
# A refit's held-out prediction is held within this share of the response's range beyond it.
_MARGIN = 0.5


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
        self._weights, self._units = rows.weights_or_ones(), np.arange(len(inputs))
        self._weights = self._weights / self._weights.mean()
        if rows.groups is not None:
            self._units = np.unique(rows.groups, return_inverse=True)[1]
        self._count = int(self._units.max()) + 1
        share = max(fit.df for fit in model.fits) / len(inputs)
        if all(fit.only_shrunk is not None for fit in model.fits):
            folds = 2 if share < _MANY_COEFFICIENTS else 4
        else:
            folds = 2 if share < _FEW_COEFFICIENTS else 4 if share < _MANY_COEFFICIENTS else _REFITS
        self._folds = min(folds, self._count)

    @cached_property
    def _parts(self) -> list[tuple[BoolArray, list[Spline]]]:
        """The rows that each refit left out, and its splines. Empty if they cannot be made."""
        random, parts = np.random.default_rng(0), []
        if self._count < _FEWEST_UNITS:
            return []
        for number in range(_REFITS):
            # The last fold follows from the others, so it would add less than a new one.
            if not (fold := number % (self._folds - 1)):
                folds = random.permutation(self._count)[self._units] % self._folds
            try:
                splines = self._refit(self._model, self._rows.part(folds != fold))
            except ValueError:
                return []  # the options ask for more than part of the rows allow
            parts.append((folds == fold, splines))
        return parts

    @cached_property
    def _held_out(self) -> _HeldOut:
        model, rows = self._model, self._rows
        own, Y = latent_of(model, self._inputs, rows), observed(model, rows)
        (means, distances, squares), counts = np.zeros((3, *own.shape)), np.zeros(len(own))
        rule = "continue" if isinstance(model.function, Lines) else "bounded"
        limits = self._limits(Y, own)
        for is_out, splines in self._parts:
            inputs = self._inputs[is_out]
            latent = np.column_stack([spline(inputs, rule) for spline in splines])
            latent += 0 if rows.offsets is None else rows.offsets[is_out, None]
            latent = latent.clip(*limits)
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

    def _limits(self, Y: Array, own: Array) -> tuple[Any, Any]:
        """Of a refit's latent values. One that lacks a far row can be wild there."""
        if self._model.schema.classes is not None:
            return -np.inf, np.inf
        seen = np.vstack([Y, self._model.family.mean(own)])
        margin = _MARGIN * np.ptp(seen, axis=0)
        lower, upper = seen.min(axis=0) - margin, seen.max(axis=0) + margin
        return (lower, upper) if self._model.family.ratio is None else (-np.inf, np.log(upper))

    def uncertainty(self, at: int) -> Uncertainty | None:
        if not self._parts or (fit := self._model.fits[at]).is_constant:
            return None
        held, inflation = self._held_out, float(self._folds - 1)
        variances = refit_variance(held.distances, held.spreads)[:, at]
        variance = inflation * np.average(variances, weights=self._weights[held.used])
        errors = self._errors(held.means, at)
        error, bias = float(np.mean(errors**2)), 0.0
        if self._model.family == GAUSSIAN:
            error, bias = self._error_and_bias(fit, at, error, inflation)
        size, quantiles, sizing = None, np.empty(0), None
        if self._model.schema.classes is None and errors.any():
            errors *= np.sqrt(error / np.mean(errors**2))
            size, quantiles, sizing = self._sizes(fit, at, errors)
        refits = [splines[at] for _, splines in self._parts]
        figures = float(variance), float(bias), float(np.sqrt(error))
        return Uncertainty(refits, inflation, *figures, size, quantiles, sizing)

    def _errors(self, latent: Array, at: int) -> Array:
        """At unit weight, of some values for the held-out rows."""
        model, used = self._model, self._held_out.used
        errors = observed(model, self._rows)[used] - model.family.mean(latent)
        return errors[:, at] * np.sqrt(self._weights[used])

    def _error_and_bias(
        self, fit: Fit, at: int, error: float, inflation: float
    ) -> tuple[float, float]:
        """Both are mean squares. `error` is that of the refits' mean on the held-out rows."""
        held, is_shrunk = self._held_out, fit.only_shrunk is not None
        weights = self._weights[held.used]
        noise = fit.rss / max(fit.residual_df, 1) * fit.rows / fit.total_weight
        is_dense = is_shrunk or isinstance(self._model.function, Lines)
        if fit.spline.basis.is_knot.any() or not is_dense:
            # Fewer rows find fewer terms, so the refits' mean does worse than the fit. A refit's
            # error is the fit's and its distance from that, which are uncorrelated.
            apart = np.mean((held.squares - held.distances)[:, at] * weights)
            # Many shrunk lines follow these rows' noise, which adds to that distance.
            apart += 2 * noise * fit.df / fit.rows * is_shrunk
            error = np.clip(apart, error / 2, error)
        if fit.residual_df > fit.rows / 2:
            spent = (fit.df + max(fit.extra_df, 0)) / fit.rows
            error = max(error, noise * (1 + min(spent, 1)))
        # Each input that the fit left out may hide an effect as large as its line's error.
        unseen = -np.expm1(-self._left_out(at) / self._count) * error
        least_noise = min(noise, self._least_noise(at))
        # The fit has seen these rows, so only the refits' spread is as it would be at new ones.
        shown = inflation * np.average(held.spreads[:, at], weights=weights)
        # A few wild refits can swell the variance, which must not hide a lack of fit.
        return error, max(max(error - least_noise, unseen) - shown, noise - least_noise)

    def _sizes(self, fit: Fit, at: int, errors: Array) -> tuple[Spline, Array, Sizing]:
        held, levels = self._held_out, self._model.schema.levels
        # The refits' errors hold what they missed, which would make the size follow the fit.
        residuals = self._errors(held.own, at)
        if fit.df < _FEW_COEFFICIENTS * self._count and residuals.any():
            # The lesser scale, as a few wild errors swell only the mean square. New errors are
            # larger than residuals even so.
            scale = min(norm(errors, order) / norm(residuals, order) for order in (1, 2))
            errors = residuals * max(scale, np.sqrt((fit.rows + fit.df) / fit.residual_df))
        X = np.column_stack([self._inputs[held.used], held.own[:, at]])
        categories = [index for index, own in levels.items() if not own.is_line]
        return fit_sizes(X, errors, self._units[held.used], categories, self._rows.threads)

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
        values = self._inputs[:: 1 + len(self._inputs) // _COMPONENT_ROWS].T
        sizes = np.abs(values).max(axis=1, keepdims=True) + TINY
        values = unit(values / sizes, np.ones(values.shape[1]))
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
        total = rows.weights_or_ones().sum()
        return float(outcome.rss[0] / total / room) if room > _LEAST_ROOM else np.inf
