"""Truncated-spline and least-squares regression for wide, collinear data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from splinefast._config import __version__, instruction_sets, show_config, use_instruction_set
from splinefast.kernels.basis import truncated_basis
from splinefast.kernels.chunks import row_chunks
from splinefast.kernels.grids import knot_grid
from splinefast.kernels.least_squares import Factorization, LeastSquares, lstsq
from splinefast.kernels.moments import Moments
from splinefast.kernels.scores import Scores, gcv_scores
from splinefast.kernels.search import Candidates, KnotSearch, search_knots

if TYPE_CHECKING:
    from splinefast.functional.classifier import SpatialFunctionalLogit
    from splinefast.functional.fpca import FunctionalPCA
    from splinefast.functional.inputs import pack_sites
    from splinefast.inference.intervals import Intervals
    from splinefast.models.biresponse import BiresponseSplineRegressor
    from splinefast.models.components import PCRegressor, PLSRegressor
    from splinefast.models.linear import ABSRegressor
    from splinefast.models.pca_spline import PCASplineRegressor
    from splinefast.models.spline import SplineRegressor
    from splinefast.models.study import classic_study
    from splinefast.models.transformer import TruncatedSplineTransformer
    from splinefast.report.equations import Equations
    from splinefast.report.residuals import ResidualChecks
    from splinefast.report.responses import ByResponse
    from splinefast.report.study import Study
    from splinefast.report.summary import Summary
    from splinefast.report.table import Table

# These import scikit-learn or SciPy, so each is loaded when it is first named.
_LAZY = {
    "ABSRegressor": "models.linear",
    "BiresponseSplineRegressor": "models.biresponse",
    "ByResponse": "report.responses",
    "Equations": "report.equations",
    "FunctionalPCA": "functional.fpca",
    "Intervals": "inference.intervals",
    "PCASplineRegressor": "models.pca_spline",
    "PCRegressor": "models.components",
    "PLSRegressor": "models.components",
    "ResidualChecks": "report.residuals",
    "SpatialFunctionalLogit": "functional.classifier",
    "SplineRegressor": "models.spline",
    "Study": "report.study",
    "Summary": "report.summary",
    "Table": "report.table",
    "TruncatedSplineTransformer": "models.transformer",
    "classic_study": "models.study",
    "pack_sites": "functional.inputs",
}

__all__ = [
    "ABSRegressor",
    "BiresponseSplineRegressor",
    "ByResponse",
    "Candidates",
    "Equations",
    "Factorization",
    "FunctionalPCA",
    "Intervals",
    "KnotSearch",
    "LeastSquares",
    "Moments",
    "PCASplineRegressor",
    "PCRegressor",
    "PLSRegressor",
    "ResidualChecks",
    "Scores",
    "SpatialFunctionalLogit",
    "SplineRegressor",
    "Study",
    "Summary",
    "Table",
    "TruncatedSplineTransformer",
    "__version__",
    "classic_study",
    "gcv_scores",
    "instruction_sets",
    "knot_grid",
    "lstsq",
    "pack_sites",
    "row_chunks",
    "search_knots",
    "show_config",
    "truncated_basis",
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
