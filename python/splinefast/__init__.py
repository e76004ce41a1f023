"""Truncated-spline and least-squares regression for wide, collinear data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from splinefast._config import __version__, instruction_sets, show_config, use_instruction_set

if TYPE_CHECKING:
    from splinefast.functional.classifier import SpatialFunctionalLogit
    from splinefast.functional.fpca import FunctionalPCA
    from splinefast.functional.inputs import pack_sites

# These import scikit-learn, so each is loaded when it is first named.
_LAZY: dict[str, str] = {
    "FunctionalPCA": "functional.fpca",
    "SpatialFunctionalLogit": "functional.classifier",
    "pack_sites": "functional.inputs",
}

__all__ = ["__version__", "instruction_sets", "show_config", "use_instruction_set"]
__all__ += ["FunctionalPCA", "SpatialFunctionalLogit", "pack_sites"]


def __dir__() -> list[str]:
    return list(__all__)


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _LAZY:
            raise AttributeError(f"module 'splinefast' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"splinefast.{_LAZY[name]}"), name)
        return value
