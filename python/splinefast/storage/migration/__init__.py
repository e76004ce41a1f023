"""Pickles of release 0.1.0, which name its modules and hold its objects' attributes.

Those modules are gone. Stand-ins give pickle the public classes, whose `__setstate__` calls
`objects.migrate`, and a plain namespace for every other class.
"""

from __future__ import annotations

import sys
from types import ModuleType, SimpleNamespace
from typing import Any

import splinefast

_RETIRED = {
    "functional": "basis classifier fpca roughness smoothing spatial",
    "kernels": "axes moments options reduced search_plan spline",
    "models": "base biresponse components knot_choice linear pca pca_spline spline spline_fit "
    "study transformer two_stage",
    "report": "equations",
}
_INTERNAL = frozenset(
    [
        "Axes",
        "Choice",
        "Coordinates",
        "CurveBasis",
        "Effect",
        "Field",
        "Formula",
        "Matern",
        "Predictors",
        "PrincipalComponents",
        "Reduced",
        "Roughness",
        "SearchPlan",
        "SharedTimes",
        "Smoother",
        "Spline",
        "SplineFit",
        "Training",
    ]
)


class _StandIn(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name in _INTERNAL:
            return SimpleNamespace
        if name in splinefast.__all__:
            return getattr(splinefast, name)
        raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")


def register_stand_ins() -> None:
    modules = [f"{folder}.{name}" for folder, names in _RETIRED.items() for name in names.split()]
    for name in ("functional", "models", *modules):
        sys.modules[f"splinefast.{name}"] = _StandIn(f"splinefast.{name}")
