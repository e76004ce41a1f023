"""Splines for responses with correlated errors, by weighted least squares."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from splinefast._frames import column_names
from splinefast._inputs import Array, Data, as_floats, require_finite
from splinefast.data.schema import Schema
from splinefast.estimators.spline import SplineRegressor
from splinefast.fitting.joint import correlation
from splinefast.fitting.objective import Objective
from splinefast.model.attributes import describe_splines
from splinefast.model.model import Model, Splines


class BiresponseSplineRegressor(SplineRegressor):
    """A spline for each of two or more responses, fitted together by minimising eᵀ(Σ⁻¹ ⊗ W)e.

    Parameters
    ----------
    share_knots : bool
        Whether one search, on the whitened responses, chooses the knots for all. The fit then
        equals separate least squares.
    covariance : (responses, responses)
        Σ, the covariance of the errors at unit weight. By default it is EᵀWE / n, for the residuals
        E of separate fits. A data frame is matched to the responses by name.
    iterate : bool
        Whether to estimate Σ again from the weighted fit, until it settles.

    The others are those of `SplineRegressor`. `degree`, `n_knots` and `knots` may also be lists
    with one such value for each response, as in `degree=[1, 3]` or `n_knots=[[2, 0], [1, 1]]`.

    Attributes
    ----------
    knots_, degree_, coef_, intercept_, active_, chosen_, shrinkage_, gcv_, rss_, df_
        Those of `SplineRegressor`, with one entry for each response.
    covariance_ : (responses, responses), the Σ used
    coupled_ : (responses,)
        Whether each was weighted with the others. One is fitted alone if all have the same terms,
        if it has no residual variance, or if its errors nearly repeat the others'. All are, with
        groups or with a family other than the Gaussian.
    """

    def __init__(
        self,
        n_knots: Any = "auto",
        *,
        degree: Any = 1,
        knots: Any = None,
        share_knots: bool = False,
        covariance: Data = None,
        iterate: bool = False,
        grid: Any = None,
        spacing: str | None = None,
        layout: str = "free",
        linear: Any = (),
        knot_penalty: float | None = None,
        min_segment: int | None = None,
        shrinkage: str | int = "auto",
        refine: bool | None = None,
        n_average: int = 1,
        include: Any = (),
        flat: Any = None,
        categorical: Any = "auto",
        family: str = "gaussian",
        interactions: Any = None,
        monotonic_cst: Any = None,
        extrapolation: str = "bounded",
        progress: bool = False,
        n_threads: int | None = None,
    ) -> None:
        super().__init__(
            n_knots,
            degree=degree,
            knots=knots,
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
    if np.abs(unit - unit.T).max() > 1e-8 or np.linalg.eigvalsh(unit)[0] < -1e-8:
        raise ValueError("covariance must be symmetric and positive semi-definite")
    return matrix


def _columns_of(frame: Mapping[Any, Any]) -> list[Any]:
    """A model file holds a data frame as a mapping of its columns."""
    return [list(own.values()) if isinstance(own, Mapping) else own for own in frame.values()]
