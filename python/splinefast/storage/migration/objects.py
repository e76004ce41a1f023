"""From the attributes of a 0.1.0 object to today's. Its internal objects are plain namespaces."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np

import splinefast
from splinefast.terms.axes import Axes, Coordinates
from splinefast.terms.basis import Basis
from splinefast.terms.spline import Spline


def migrate(target: Any, old: dict[str, Any]) -> None:
    """Fill in a blank object of a public class."""
    if hasattr(type(target), "get_params"):
        from splinefast.storage.migration.estimators import migrate_estimator

        migrate_estimator(target, old)
    elif isinstance(target, splinefast.Factorization):
        target._restore(old)
    else:
        vars(target).update(old | _changed_fields(target, old))


def _changed_fields(target: Any, old: dict[str, Any]) -> dict[str, Any]:
    if isinstance(target, splinefast.Moments):
        return {"axes": axes_of(old["axes"]), "responses": Coordinates(**vars(old["responses"]))}
    if isinstance(target, splinefast.LeastSquares):
        return {"method": np.full(len(old["rank"]), "gram") if np.ndim(old["rank"]) else "gram"}
    if "spline" in old:  # ComponentSpline
        return {"spline": spline_of(old["spline"])}
    if "leverage" in old:  # ResidualChecks
        return {
            "mean_leverage": np.mean(old["leverage"]),
            "largest_leverage": np.max(old["leverage"]),
        }
    if "predictor_p_values" in old:  # Summary
        lacking = [
            own
            for own in dataclasses.fields(target)
            if own.default_factory is not dataclasses.MISSING
        ]
        return {own.name: own.default_factory() for own in lacking}  # type: ignore[operator]
    if "formulas" in old:  # Equations
        from splinefast.report.formula import Effect, Formula

        def formula(own: Any) -> Formula:
            effects = [Effect(**vars(effect)) for effect in own.effects]
            return Formula(own.name, own.intercept, effects, own.digits, own.spread)

        return {"formulas": list(map(formula, old["formulas"]))}
    return {}


def axes_of(old: Any) -> Axes:
    return Axes(Coordinates(**vars(old.coordinates)), old.powers, old.points, old.degree)


def spline_of(old: Any) -> Spline:
    return Spline(Basis(old.terms), old.coefficients, old.bounds, old.degree, old.means)
