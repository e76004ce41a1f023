"""Truncated-spline and least-squares regression for wide, collinear data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from splinefast._config import __version__, instruction_sets, show_config, use_instruction_set
from splinefast.data.moments import Moments
from splinefast.kernels.basis import truncated_basis
from splinefast.kernels.chunks import row_chunks
from splinefast.kernels.grids import knot_grid
from splinefast.kernels.huang import Huang
from splinefast.kernels.inequalities import LeastNorm, least_norm
from splinefast.kernels.least_squares import Factorization, LeastSquares, lstsq
from splinefast.kernels.ridge import RidgePath, ridge_path
from splinefast.kernels.scores import Scores, gcv_scores
from splinefast.kernels.search import Candidates, KnotSearch, search_knots
from splinefast.storage.migration import register_stand_ins

if TYPE_CHECKING:
    from splinefast.curves.inputs import pack_sites
    from splinefast.estimators.biresponse import BiresponseSplineRegressor
    from splinefast.estimators.classifier import SplineClassifier
    from splinefast.estimators.components import PCRegressor, PLSRegressor
    from splinefast.estimators.fpca import FunctionalPCA
    from splinefast.estimators.linear import ABSRegressor
    from splinefast.estimators.pca_spline import PCASplineRegressor
    from splinefast.estimators.site_classifier import SpatialFunctionalLogit
    from splinefast.estimators.spline import SplineRegressor
    from splinefast.estimators.study import classic_study
    from splinefast.estimators.transformer import TruncatedSplineTransformer
    from splinefast.inference.intervals import Intervals
    from splinefast.inference.outliers import Outliers
    from splinefast.report.breakpoints import Breakpoints
    from splinefast.report.effects import Contributions
    from splinefast.report.equation import Equations
    from splinefast.report.residuals import ResidualChecks
    from splinefast.report.responses import ByResponse
    from splinefast.report.study import Study
    from splinefast.report.summary import Summary
    from splinefast.report.table import Table
    from splinefast.search.two_stage import ComponentSpline
    from splinefast.storage.files import load

# These are slow to import, so each is loaded when it is first named.
_LAZY = {
    "ABSRegressor": "estimators.linear",
    "BiresponseSplineRegressor": "estimators.biresponse",
    "SplineClassifier": "estimators.classifier",
    "Breakpoints": "report.breakpoints",
    "Contributions": "report.effects",
    "ByResponse": "report.responses",
    "ComponentSpline": "search.two_stage",
    "Equations": "report.equation",
    "FunctionalPCA": "estimators.fpca",
    "Intervals": "inference.intervals",
    "Outliers": "inference.outliers",
    "PCASplineRegressor": "estimators.pca_spline",
    "PCRegressor": "estimators.components",
    "PLSRegressor": "estimators.components",
    "ResidualChecks": "report.residuals",
    "SpatialFunctionalLogit": "estimators.site_classifier",
    "SplineRegressor": "estimators.spline",
    "Study": "report.study",
    "Summary": "report.summary",
    "Table": "report.table",
    "TruncatedSplineTransformer": "estimators.transformer",
    "classic_study": "estimators.study",
    "load": "storage.files",
    "pack_sites": "curves.inputs",
}

__all__ = [
    "ABSRegressor",
    "BiresponseSplineRegressor",
    "Breakpoints",
    "ByResponse",
    "Candidates",
    "ComponentSpline",
    "Contributions",
    "Equations",
    "Factorization",
    "FunctionalPCA",
    "Huang",
    "Intervals",
    "KnotSearch",
    "LeastNorm",
    "LeastSquares",
    "Moments",
    "Outliers",
    "PCASplineRegressor",
    "PCRegressor",
    "PLSRegressor",
    "ResidualChecks",
    "RidgePath",
    "Scores",
    "SpatialFunctionalLogit",
    "SplineClassifier",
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
    "least_norm",
    "load",
    "lstsq",
    "pack_sites",
    "ridge_path",
    "row_chunks",
    "search_knots",
    "show_config",
    "truncated_basis",
    "use_instruction_set",
]

register_stand_ins()


def _blank(kind: str | type) -> Any:
    """An instance for a pickle to fill in. Stored pickles name this function, so it must stay."""
    return object.__new__(getattr(import_module(__name__), kind) if isinstance(kind, str) else kind)


def __dir__() -> list[str]:
    return list(__all__)


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _LAZY:
            raise AttributeError(f"module 'splinefast' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"splinefast.{_LAZY[name]}"), name)
        return value
