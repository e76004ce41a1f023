"""Truncated-spline and least-squares regression for wide, collinear data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from splinefast._config import __version__, instruction_sets, show_config, use_instruction_set
from splinefast.kernels.least_squares import Factorization, LeastSquares, lstsq

if TYPE_CHECKING:
    from splinefast.models.components import PCRegressor, PLSRegressor

# These import scikit-learn, so each is loaded when it is first named.
_LAZY: dict[str, str] = {
    "PCRegressor": "models.components",
    "PLSRegressor": "models.components",
}

__all__ = [
    "Factorization",
    "LeastSquares",
    "PCRegressor",
    "PLSRegressor",
    "__version__",
    "instruction_sets",
    "lstsq",
    "show_config",
    "use_instruction_set",
]


def __dir__() -> list[str]:
    return list(__all__)


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _LAZY:
            raise AttributeError(f"module 'splinefast' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"splinefast.{_LAZY[name]}"), name)
        return value
