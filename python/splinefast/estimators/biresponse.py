"""Splines for responses with correlated errors, by weighted least squares."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from splinefast._frames import column_names
from splinefast._inputs import Array, Data, as_floats, require_finite
from splinefast.data.schema import Schema
from splinefast.estimators.docstrings import with_entries_of
from splinefast.estimators.spline import SplineRegressor
from splinefast.fitting.joint import correlation
from splinefast.fitting.objective import Objective
from splinefast.model.attributes import describe_splines
from splinefast.model.model import Model, Splines

if TYPE_CHECKING:
    from splinefast._types import ArrayLike, ColumnList, KnotCounts, Knots, Pairs, PerColumn

# A covariance may miss symmetry and definiteness by this much, as a correlation matrix.
_ROUNDING = 1e-8


@with_entries_of(SplineRegressor)
class BiresponseSplineRegressor(SplineRegressor):
    """A spline for each of two or more responses, fitted together by minimising eᵀ(Σ⁻¹ ⊗ W)e.

    Here e stacks the responses' errors, Σ is their covariance, and W has the rows' weights. X may
    have categories, dates and missing values. Options name predictors by position or by column
    name, and one with an entry for each may be a sequence or a mapping.

    `degree`, `n_knots` and `knots` may also be lists with one value for each response, as in
    `degree=[1, 3]`. The fitted attributes have an entry for each response.

    Parameters
    ----------
    n_knots, degree, knots : see SplineRegressor
    share_knots : bool
        Whether one search, on the whitened responses, chooses the knots for all. The fit then
        equals separate least squares.
    covariance : (responses, responses)
        Σ, the covariance of the errors at unit weight. By default it is EᵀWE / n, for the residuals
        E of separate fits. A data frame is matched to the responses by name.
    iterate : bool
        Whether to estimate Σ again from the weighted fit, until it settles.
    grid, spacing, layout, linear, knot_penalty, min_segment, shrinkage : see SplineRegressor
    refine, n_average, include, flat, categorical, family, interactions : see SplineRegressor
    monotonic_cst, extrapolation, progress, n_threads : see SplineRegressor

    Attributes
    ----------
    knots_, degree_, coef_, intercept_, active_, chosen_ : see SplineRegressor
    shrinkage_, interactions_, deviance_, gcv_, rss_, df_, n_samples_ : see SplineRegressor
    covariance_ : (responses, responses), the errors' covariance that was used
    coupled_ : (responses,)
        Whether each was weighted with the others. One is fitted alone if all have the same terms,
        if it has no residual variance, or if its errors nearly repeat the others'. All are, with
        groups or with a family other than the Gaussian.
    """

    def __init__(
        self,
        n_knots: KnotCounts | Sequence[KnotCounts] = "auto",
        *,
        degree: int | str | Sequence[int | str] = 1,
        knots: Knots | Sequence[Knots] | None = None,
        share_knots: bool = False,
        covariance: ArrayLike | None = None,
        iterate: bool = False,
        grid: int | Knots | None = None,
        spacing: str | None = None,
        layout: str = "free",
        linear: ColumnList = (),
        knot_penalty: float | None = None,
        min_segment: int | None = None,
        shrinkage: str | int = "auto",
        refine: bool | None = None,
        n_average: int = 1,
        include: ColumnList = (),
        flat: PerColumn[str | None] | None = None,
        categorical: ColumnList = "auto",
        family: str = "gaussian",
        interactions: Pairs | None = None,
        monotonic_cst: PerColumn[int] | None = None,
        extrapolation: str = "bounded",
        progress: bool = False,
        n_threads: int | None = None,
    ) -> None:
        super().__init__(
            n_knots,  # type: ignore[arg-type]
            degree=degree,  # type: ignore[arg-type]
            knots=knots,  # type: ignore[arg-type]
            grid=grid,
            spacing=spacing,
            layout=layout,
            linear=linear,
            knot_penalty=knot_penalty,
            min_segment=min_segment,
            shrinkage=shrinkage,
            refine=refine,
            n_average=n_average,
            include=include,
            flat=flat,
            categorical=categorical,
            family=family,
            interactions=interactions,
            monotonic_cst=monotonic_cst,
            extrapolation=extrapolation,
            progress=progress,
            n_threads=n_threads,
        )
        self.share_knots = share_knots
        self.covariance = covariance
        self.iterate = iterate

    def _objective(self, schema: Schema) -> Objective:
        covariance = _read_covariance(self.covariance, schema.responses.labels)
        return Objective.read(
            self.knot_penalty, True, covariance, bool(self.iterate), shrinkage=self.shrinkage
        )

    def _describe(self, model: Model[Splines]) -> dict[str, Any]:
        return describe_splines(model.schema, model.function.each)


def _read_covariance(covariance: Data, names: list[str]) -> Array | None:
    if covariance is None:
        return None
    count, labels = len(names), column_names(covariance) or []
    if isinstance(covariance, Mapping):
        labels, covariance = list(covariance), _columns_of(covariance)
    matrix, labels = as_floats(covariance, "covariance").copy(), list(map(str, labels))
    if matrix.shape != (count, count):
        raise ValueError(f"covariance must have shape {count, count}, not {matrix.shape}")
    require_finite(matrix, "covariance")
    if len(set(labels) & set(names)) == count:
        order = list(map(labels.index, names))
        matrix = matrix[np.ix_(order, order)]
    unit = correlation(matrix)[0]
    if np.abs(unit - unit.T).max() > _ROUNDING or np.linalg.eigvalsh(unit)[0] < -_ROUNDING:
        raise ValueError("covariance must be symmetric and positive semi-definite")
    return matrix


def _columns_of(frame: Mapping[Any, Any]) -> list[Any]:
    """A model file holds a data frame as a mapping of its columns."""
    return [list(own.values()) if isinstance(own, Mapping) else own for own in frame.values()]
