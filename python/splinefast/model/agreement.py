"""Whether the records of a supervised model agree with each other, as those from a file might not.

Each record's own `check` has passed. These are the sizes that prediction and reports rely on.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from splinefast.data.schema import Schema
from splinefast.fitting.fit import Fit
from splinefast.model.effects import effect_names
from splinefast.model.evidence import ResponseEvidence
from splinefast.model.model import Model
from splinefast.terms.lookups import Margin
from splinefast.terms.spline import Spline


def require_agreement(model: Model[Any], has_classes: bool) -> None:
    for name, holds in _conditions(model, has_classes):
        if not holds:
            raise ValueError(f"the {name} do not agree with the rest of the model")


def _conditions(model: Model[Any], has_classes: bool) -> Iterator[tuple[str, bool]]:
    """Each may rely on those before it."""
    schema, count = model.schema, model.schema.responses.count
    yield "classes", (schema.classes is not None) == has_classes == (model.family.link == "logit")
    yield "splines", all(_fits_schema(own, schema) for own in getattr(model.function, "each", ()))
    if model.components is not None:
        yield "components", len(model.components.mean) == schema.coded_columns.count
    if (found := model.findings) is None:
        yield "findings", model.evidence is None
        return
    yield "fits", _are_fits(model.fits, schema, count)
    yield "plans", len(found.plans) == count or not hasattr(model.function, "each")
    if found.stages is not None:
        yield "stages", model.components is not None
        yield "stages", _are_fits(found.stages.fits(), model.tabulated_schema, count)
        yield "stages", len(found.stages.components) == len(model.projection)
    if model.evidence is None:
        return
    seen = model.seen
    for lazy in (seen.residual_products, found.residual_products):
        yield (
            "products",
            lazy is None or (products := lazy()) is None or products.shape == (count, count),
        )
    yield "ranges", seen.ranges().shape == (schema.input_columns.count, 2)
    yield "tests", len(seen.responses) == count
    for fit, own in zip(model.fits, seen.responses, strict=True):
        yield "importances", own.importances().shape == (len(effect_names(schema, fit.spline)),)
        yield "refits", _has_refits(own, schema)
        yield "bends", _has_bends(own, fit)
    for fit, own in zip(model.tabulated[0], seen.responses, strict=True):
        yield "tests", _has_tests(own, fit, model.tabulated_schema)


def _fits_schema(spline: Spline, schema: Schema) -> bool:
    return (
        len(spline.bounds) == schema.input_columns.count
        and spline.degree >= 0
        and bool(np.isfinite(spline.means).all() and np.isfinite(spline.bounds).all())
        and bool((spline.basis.powers[spline.basis.is_knot] == spline.degree).all())
        and all(
            _is_margin(margin, len(own.margins) == 2, schema)
            for own in spline.lookups
            for margin in own.margins
        )
    )


def _is_margin(margin: Margin, is_paired: bool, schema: Schema) -> bool:
    index, size, nodes = margin
    if index in schema.flags:
        return not is_paired and size == 2 and nodes.shape in ((0,), (2,))
    if index in schema.levels and nodes.shape == (0,):
        return size == len(schema.levels[index].shares)
    return (
        is_paired
        and 0 <= index < schema.input_columns.count
        and nodes.shape == (size,)
        and size > 0
        and bool((np.diff(nodes) > 0).all())
    )


def _are_fits(fits: list[Fit], schema: Schema, count: int) -> bool:
    return len(fits) == count and all(
        _fits_schema(own.spline, schema)
        and own.rows > 0
        and own.total_weight > 0
        and (own.deviance is None or own.deviance.logits > 0)
        for own in fits
    )


def _has_tests(evidence: ResponseEvidence, fit: Fit, schema: Schema) -> bool:
    tests, count = evidence.tests(), schema.tested[0].count
    each = tests.predictor_p_values, tests.predictor_f, tests.predictor_df
    return (
        tests.method in ("classical", "reference", "bounded")
        and (tests.predictor_f is None) == (tests.predictor_df is None)
        and all(own is None or own.shape == (count,) for own in each)
        and (fit.selection is None or fit.selection.log_each.shape == fit.linear.shape)
        and (tests.factors is None or tests.factors.shape == fit.linear.shape)
        and (tests.robust_factor is None or tests.robust_factor.shape[:-1] == fit.factor.shape[:-1])
        and all(0 <= at < count for own in tests.stand_ins for at in (own.predictor, *own.others))
    )


def _has_refits(evidence: ResponseEvidence, schema: Schema) -> bool:
    if (own := evidence.uncertainty()) is None:
        return True
    is_sized = own.size is not None and own.quantiles.ndim == 1 and len(own.quantiles) > 0
    return (
        bool(own.refits)
        and all(_fits_schema(refit, schema) for refit in own.refits)
        and (is_sized or own.size is None)
        and (
            own.sizing is None
            or own.sizing.widths.shape == (len(own.size.bounds) if own.size else -1,)
        )
    )


def _has_bends(evidence: ResponseEvidence, fit: Fit) -> bool:
    knots = fit.spline.knots()
    return all(
        0 <= index < len(knots)
        and (own := bends()).places.ndim == 2
        and own.places.shape == own.statistics.shape
        and own.slope_errors.ndim == 1
        for index, bends in evidence.bends
    )
