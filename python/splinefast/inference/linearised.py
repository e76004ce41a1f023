"""One response's fit as a least-squares problem whose errors are even and independent."""

from __future__ import annotations

from typing import Any

import numpy as np

from splinefast import _splinefast
from splinefast._inputs import Array
from splinefast._numbers import TINY
from splinefast.data.source import Rows
from splinefast.fitting.families import Binomial
from splinefast.model.effects import latent_of
from splinefast.model.model import Model

# A direction's own estimate of the error variance is drawn toward the common one, as if by this
# many rows. That steadies it where few rows carry the direction.
_COMMON_ROWS = 3
# The least information of a row, as a share of the mean.
_LEAST_INFORMATION = 1e-8
# Sums of squares under this share of the response's are rounding.
_ROUNDING = 1e-26
# Of a variance that the family knows. Separated classes leave residuals that show none.
_LEAST_KNOWN_SHARE = 0.1
# A row that a fit all but passes through is taken to keep this share of its error.
_LEAST_FREEDOM = 1e-3
# The solver's tolerance for columns that are themselves projections, and so carry rounding.
SPAN_RTOL = 1e-10


class Linearised:
    """Rows are in order of group. Of several classes, only the response's and the first are kept.

    `whitened` values have the working model's correlations removed. Nothing here relies on that
    model being right: variances come from the residuals, summed within groups.
    """

    def __init__(self, model: Model[Any], at: int, rows: Rows, inputs: Array) -> None:
        self.fit, family = model.fits[at], model.family
        latent, y = latent_of(model, inputs, rows)[:, at], rows.Y[:, at % rows.Y.shape[1]]
        self.order: Any = (
            slice(None) if rows.groups is None else np.argsort(rows.groups, kind="stable")
        )
        if family.width > 1:
            kept = np.arange(len(y))[self.order]
            self.order, y, family = kept[np.isin(y[kept], (0, at + 1))], y.clip(0, 1), Binomial()
        self.inputs, self.y, self.latent = inputs[self.order], y[self.order], latent[self.order]
        self.offsets = 0 if rows.offsets is None else rows.offsets[self.order]
        self.prior = rows.weights_or_ones()[self.order]
        self.family = family.tuned(self.y, self.y - self.latent)
        local = self.family.at(self.y, self.latent[:, None])
        information = self.family.information(local)
        information = np.maximum(information, _LEAST_INFORMATION * information.mean())
        self.errors, self.weights = local.gradient[:, 0] / information, self.prior * information
        self._roots, self._starts = np.sqrt(self.weights), None
        self.sizes = np.ones(len(self.y), np.intp)
        if rows.groups is not None:
            self._starts = np.flatnonzero(np.diff(rows.groups[self.order], prepend=-1))
            self.sizes = np.diff(self._starts, append=len(self.y))
        self._least = _ROUNDING * np.mean(self.weights * (self.latent + self.errors) ** 2) + TINY
        if not family.has_dispersion:
            self._least = _LEAST_KNOWN_SHARE * self.prior.mean()

    @property
    def has_groups(self) -> bool:
        return self._starts is not None

    def sums(self, values: Array) -> Array:
        """Within groups, along the last axis."""
        return values if self._starts is None else np.add.reduceat(values, self._starts, axis=-1)

    def whitened(self, values: Array) -> Array:
        """Along the last axis."""
        if self.has_groups and self.fit.group_variance:
            totals = self.sums(self.weights)
            shares = (1 - (1 + self.fit.group_variance * totals) ** -0.5) / totals
            shared = self.sums(values * self.weights) * shares
            values = values - shared.repeat(self.sizes, axis=-1)
        return values * self._roots

    def freedoms(self, vectors: Array) -> Array:
        """For each group, the share of its error that a fit on these (k, rows) vectors leaves."""
        return 1 - self.leverages(vectors)

    def leverages(self, vectors: Array) -> Array:
        sums = self.sums(vectors)
        return np.einsum("...kg,...kg->...g", sums, sums) / self.sizes

    def scores(self, directions: Array, residuals: Array, freedoms: Array) -> Array:
        """Each group's part of directions · residuals, made up for what the fit took of it."""
        return self.sums(directions * residuals) / np.sqrt(np.maximum(freedoms, _LEAST_FREEDOM))

    def variances(self, directions: Array, residuals: Array, freedoms: Array) -> Array:
        """The error variance along each direction, on the last axis."""
        scores, squares = self.scores(directions, residuals, freedoms), directions * directions
        lengths = squares.sum(axis=-1) + TINY
        own = np.vecdot(scores, scores) / lengths
        if not self.has_groups:
            rows = lengths**2 / (np.vecdot(squares, squares) + TINY)
            common = np.vecdot(residuals, residuals) / np.maximum(
                freedoms.sum(axis=-1), _LEAST_FREEDOM
            )
            own = (rows * own + _COMMON_ROWS * common) / (rows + _COMMON_ROWS)
        return np.maximum(own, self._least)


def orthonormal(columns: Array) -> Array:
    """(rank, rows) vectors that span (k, rows) columns."""
    lengths = np.sqrt(np.vecdot(columns, columns))
    unit = columns / np.where(lengths > 0, lengths, 1)[:, None]
    return _splinefast.Solver(unit.T, None, SPAN_RTOL, False, None, 0).search_vectors(0).T


def without(values: Array, vectors: Array) -> Array:
    """What orthonormal (k, rows) vectors leave of values whose last axis is the rows."""
    return values - (values @ vectors.T) @ vectors
