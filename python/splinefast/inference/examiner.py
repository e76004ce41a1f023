"""Gathering a model's evidence from its training rows."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from splinefast._inputs import Array, IntArray
from splinefast.data.source import Rows
from splinefast.fitting.fit import Fit
from splinefast.inference.reference import Reference
from splinefast.inference.significance import bounded, classical
from splinefast.model.evidence import (
    Evidence,
    HeldOutError,
    ReferenceFit,
    ResponseEvidence,
    Significance,
)
from splinefast.model.model import Model
from splinefast.storage.lazy import Lazy

# Effects are sized on about this many rows, or without rows on this many even steps.
_SIZING_ROWS = 1000
_SIZING_STEPS = 17


def weighted_residuals(model: Model[Any], rows: Rows) -> Array:
    inputs = model.schema.inputs(rows.X, rows.threads)
    errors = rows.Y - model.function(inputs, "continue", rows.threads)
    return errors if rows.weights is None else errors * np.sqrt(rows.weights)[:, None]


def from_reference(tests: Significance, p_value: float, each: Array, holds: bool) -> Significance:
    """With p-values from the reference tests."""
    return Significance(
        "reference", p_value, each, tests.f_statistic, tests.df, None, None, tests.factors, holds
    )


class Examiner:
    """Each part of the evidence is worked out when a report first asks for it."""

    def __init__(self, model: Model[Any], rows: Rows | None) -> None:
        self._model, self._rows = model, rows
        self._latest: tuple[int, Reference] | None = None

    @classmethod
    def evidence(cls, model: Model[Any], rows: Rows | None) -> Evidence:
        self = cls(model, rows)
        parts = self._tests, self._reference_fit, self._ranking
        responses = [
            ResponseEvidence(*(Lazy[Any](part, at) for part in parts))
            for at in range(model.schema.responses.count)
        ]
        shared = map(Lazy[Any], (self._ranges, self._residual_products, self._jackknife))
        return Evidence(rows is not None, responses, *shared)

    @cached_property
    def _inputs(self) -> Array:
        assert self._rows is not None
        return self._model.schema.inputs(self._rows.X, self._rows.threads)

    def _reference(self, at: int) -> Reference:
        """The last is kept, as storing asks for a response's tests and then for its fit."""
        assert self._rows is not None
        if (latest := self._latest) is None or latest[0] != at:
            fit, rows = self._model.fits[at], self._rows.of_response(at, self._inputs)
            latest = self._latest = at, Reference(rows, fit.linear, fit.spline.degree)
        return latest[1]

    def _tests(self, at: int) -> Significance:
        model, rows, fit = self._model, self._rows, self._model.tabulated[0][at]
        plain = classical(fit)
        tests = bounded(fit, plain)
        if rows is None or fit.selection is None:
            return tests
        each, holds, is_staged = plain.predictor_p_values, True, model.found.stages is not None
        if not is_staged:
            reference = self._reference(at)
            each, holds = reference.predictor_p_values(), reference.holds_every_line
        if fit.selection.chose_components:
            if (count := len(model.projection)) > 1:
                # The last component is there because it did best of those that were left.
                left = min(rows.shape[1], fit.rows // 3) - count + 1
                each[-1] = np.minimum(each[-1] * left, 1)
            # The components kept depend on the response, but the predictors do not.
            reference = Reference(
                rows.of_response(at, rows.X), np.full(rows.shape[1], is_staged), 1
            )
        return from_reference(tests, reference.overall_p_value(), each, holds)

    def _reference_fit(self, at: int) -> ReferenceFit | None:
        if self._rows is None or self._model.fits[at].selection is None:
            return None
        reference = self._reference(at).fit()
        if reference.fit.residual_df <= 0:
            return None
        # The two fits are compared outside the range too, so they must be held alike.
        spline = replace(reference.fit.spline, reaches=self._model.fits[at].spline.reaches)
        held_out = self._held_out_error(at, reference.fit)
        return replace(reference, fit=replace(reference.fit, spline=spline), held_out=held_out)

    def _held_out_error(self, at: int, reference: Fit) -> HeldOutError | None:
        """The model's cross-validated error, if it has one and predicts better than `reference`."""
        return None

    def _jackknife(self) -> Array | None:
        return None

    def _ranges(self) -> Array:
        if self._rows is None:
            return self._model.fits[0].spline.bounds
        return np.column_stack([self._inputs.min(axis=0), self._inputs.max(axis=0)])

    def _ranking(self, at: int) -> IntArray:
        spline = self._model.fits[at].spline
        if self._rows is None:
            inputs = np.linspace(spline.bounds[:, 0], spline.bounds[:, 1], _SIZING_STEPS)
        else:
            inputs = self._inputs[:: 1 + len(self._inputs) // _SIZING_ROWS]
        groups, starts = np.unique(spline.basis.groups, return_index=True)
        effects = np.add.reduceat(spline.basis.values(inputs) * spline.coefficients, starts, axis=1)
        sizes = np.hypot.reduce(effects - effects.mean(axis=0), initial=0)
        return groups[1:][np.argsort(-sizes[1:], kind="stable")]

    def _residual_products(self) -> Array | None:
        if self._model.schema.responses.count == 1:
            return None
        if (known := self._model.found.residual_products) is not None:
            return known()
        if self._rows is None:
            return None
        errors = weighted_residuals(self._model, self._rows)
        return errors.T @ errors
