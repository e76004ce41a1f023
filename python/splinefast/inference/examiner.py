"""Gathering a model's evidence from its training rows."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from splinefast._inputs import Array, IntArray
from splinefast.data.source import Rows
from splinefast.fitting.families import GAUSSIAN
from splinefast.fitting.linear import Lines
from splinefast.inference.bends import bends_of
from splinefast.inference.linearised import Linearised
from splinefast.inference.overall import overall_p_value
from splinefast.inference.predictors import PredictorTests
from splinefast.inference.refits import Refit, Refits
from splinefast.inference.robust import has_plain_errors, sandwich_factor
from splinefast.inference.significance import bounded, classical, of_components
from splinefast.model.effects import effects_at, weighted_residuals
from splinefast.model.evidence import Bends, Evidence, ResponseEvidence, Significance, Uncertainty
from splinefast.model.model import Model
from splinefast.storage.lazy import Lazy
from splinefast.terms.axes import mean_and_spread

# Effects are sized on about this many values or rows, or without rows on this many even steps.
_SIZING_VALUES, _SIZING_ROWS = 1 << 18, 1000
_SIZING_STEPS = 64
# Residuals under this share of the response's spread are rounding.
_EXACT = 1e-10
# Up to this many inputs have their breakpoints worked out, even if the fit gave them no knot.
_FEW_INPUTS = 20
# This many of the largest effects are given stand-ins, even if they are only shrunk lines.
_LEADING_EFFECTS = 5


def examine(model: Model[Any], rows: Rows | None, refit: Refit) -> Evidence:
    """Each part is worked out when a report first asks for it."""
    return _Examiner(model, rows, refit).evidence()


class _Examiner:
    def __init__(self, model: Model[Any], rows: Rows | None, refit: Refit) -> None:
        self._model, self._rows, self._refit = model, rows, refit
        self._has_components = isinstance(model.function, Lines) and model.components is not None
        self._plain: dict[int, bool] = {}

    def evidence(self) -> Evidence:
        responses, splines = [], getattr(self._model.function, "each", None)
        for at in range(self._model.schema.responses.count):
            knotted = []
            if splines and self._rows is not None and self._model.found.stages is None:
                knotted = self._described(at)
            tests, uncertainty = Lazy(self._tests, at), Lazy(self._uncertainty, at)
            bends = [(own, Lazy(self._bends, at, own)) for own in knotted]
            responses.append(
                ResponseEvidence(tests, uncertainty, Lazy(self._importances, at), bends)
            )
        return Evidence(
            self._rows is not None, responses, Lazy(self._ranges), Lazy(self._residual_products)
        )

    def _described(self, at: int) -> list[int]:
        """The inputs that have knots, and if there are few, the other numbers."""
        spline, schema = self._model.function.each[at], self._model.schema
        is_number = np.ptp(spline.bounds, axis=1) > 0
        is_number[list(schema.levels)] = False
        if is_number.sum() <= _FEW_INPUTS:
            return is_number.nonzero()[0].tolist()
        is_chosen = self._model.attributes["chosen_"].reshape(-1, len(is_number)).any(axis=0)
        is_described = np.isin(np.arange(len(is_number)), spline.basis.groups[spline.basis.is_knot])
        if is_chosen.sum() <= _FEW_INPUTS:
            is_described |= is_chosen
        return (is_number & is_described).nonzero()[0].tolist()

    @cached_property
    def _inputs(self) -> Array:
        assert self._rows is not None
        return self._model.schema.inputs(self._rows.X, self._rows.threads)

    @cached_property
    def _errors(self) -> Array:
        assert self._rows is not None
        return weighted_residuals(self._model, self._rows)

    def _problem(self, at: int) -> Linearised:
        assert self._rows is not None
        return Linearised(self._model, at, self._rows, self._inputs)

    def _is_textbook(self, at: int) -> bool:
        """Whether nothing was chosen, and nothing speaks against the family's own errors."""
        return self._model.fits[at].selection is None and self._has_plain_errors(at)

    def _has_plain_errors(self, at: int) -> bool:
        if at not in self._plain:
            fit, family = self._model.fits[at], self._model.family
            is_plain = not self._model.schema.grouping
            if is_plain and family == GAUSSIAN and fit.rss > _EXACT**2 * fit.tss > 0:
                is_plain = fit.residual_df < 1 or has_plain_errors(
                    self._inputs, self._errors[:, at]
                )
            self._plain[at] = is_plain and (family == GAUSSIAN or not family.has_dispersion)
        return self._plain[at]

    def _tests(self, at: int) -> Significance:
        model, fit, schema = self._model, self._model.tabulated[0][at], self._model.tabulated_schema
        plain = classical(fit, schema)
        tests = bounded(fit, plain, schema)
        if self._has_components:
            tests = of_components(fit, tests)
        if self._rows is None or fit.is_constant:
            return tests
        if (is_textbook := self._is_textbook(at)) and not self._has_components:
            return tests

        problem = self._problem(at)
        tests = replace(tests, method="reference", predictor_f=None, predictor_df=None)
        if not is_textbook:
            tabled = () if schema.coding.expands else model.schema.coding.tabled
            levels = {own.index: len(own.shares) for own in tabled}
            is_linear = isinstance(model.function, Lines)
            tests = replace(
                tests, p_value=overall_p_value(problem, self._rows.X, levels, is_linear)
            )
        if model.found.stages is not None:
            each = plain.predictor_p_values
            each = each if fit.selection is None else np.minimum(each * len(each), 1)
            return replace(tests, predictor_p_values=each)
        if self._takes_sandwich(at):
            tests = replace(tests, robust_factor=sandwich_factor(problem))
        tester = PredictorTests(problem, schema)
        return replace(
            tests,
            predictor_p_values=tester.p_values(),
            holds_every_line=tester.holds_every_line,
            stand_ins=tester.stand_ins(self._leading(at, tester.chosen).tolist()),
        )

    def _takes_sandwich(self, at: int) -> bool:
        """Whether the fit is least squares on its terms alone, with errors that need one."""
        fit = self._model.fits[at]
        if fit.lookups or self._has_components or self._model.family.width > 1:
            return False
        is_unshrunk = fit.is_projection and fit.only_shrunk is None
        needs_one = fit.selection is None or (is_unshrunk and not self._has_plain_errors(at))
        return needs_one and fit.residual_variance > 0

    def _leading(self, at: int, chosen: IntArray) -> IntArray:
        """The predictors whose stand-ins are wanted, from the largest effect down."""
        has_lines = self._model.fits[at].only_shrunk is not None
        if not (has_lines or chosen.size):
            return chosen
        sizes = self._importances(at)[: self._model.schema.tested[0].count]
        is_shown = np.isin(order := np.argsort(-sizes, kind="stable"), chosen)
        is_shown[:_LEADING_EFFECTS] |= has_lines
        return order[is_shown]

    @cached_property
    def _refits(self) -> Refits:
        assert self._rows is not None
        return Refits(self._model, self._rows, self._inputs, self._refit)

    def _uncertainty(self, at: int) -> Uncertainty | None:
        if self._rows is None or self._is_textbook(at):
            return None
        return self._refits.uncertainty(at)

    def _bends(self, at: int, index: int) -> Bends:
        plan, is_given, keeps_line = self._model.found.plans[at], True, True
        if plan is not None:
            held = plan.held
            is_given = held is not None and held.counts[index] == 0
            keeps_line = held is None or not held.sides[index]
        return bends_of(
            self._problem(at), index, is_given, self._model.found.averaged > 1, keeps_line
        )

    def _ranges(self) -> Array:
        if self._rows is None:
            return self._model.fits[0].spline.bounds
        inputs = self._inputs[:, : self._model.schema.input_columns.count]
        return np.column_stack([inputs.min(axis=0), inputs.max(axis=0)])

    def _importances(self, at: int) -> Array:
        spline, schema, weights = self._model.fits[at].spline, self._model.schema, None
        if self._rows is None:
            bounds = np.vstack([spline.bounds, np.tile([0, 2], (len(schema.flags), 1))])
            steps = np.tile((np.arange(_SIZING_STEPS) + 0.5) / _SIZING_STEPS, (len(bounds), 1))
            shares = np.random.default_rng(0).permuted(steps, axis=1).T
            inputs = bounds[:, 0] + shares * np.diff(bounds)[:, 0]
        else:
            step = 1 + len(self._inputs) // max(_SIZING_VALUES // len(spline.bounds), _SIZING_ROWS)
            inputs, weights = self._inputs[::step], self._rows.weights
            weights = None if weights is None else weights[::step]
        return mean_and_spread(effects_at(schema, spline, inputs, "continue"), weights)[1]

    def _residual_products(self) -> Array | None:
        if self._model.schema.responses.count == 1 or self._model.schema.classes is not None:
            return None
        if (known := self._model.found.residual_products) is not None:
            return known()
        return None if self._rows is None else self._errors.T @ self._errors
