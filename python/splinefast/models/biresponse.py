"""Splines for responses with correlated errors, by weighted least squares."""

from __future__ import annotations

from typing import Any

import numpy as np

from splinefast._inputs import Array, Data, as_floats, column_names, require_finite
from splinefast.kernels.options import Predictors, is_labelled, is_sequence
from splinefast.kernels.table import Table
from splinefast.models.joint_fit import search_whitening
from splinefast.models.knot_choice import Chooser
from splinefast.models.spline import SplineRegressor
from splinefast.models.spline_fit import SplineFit, fit_splines

# How deeply each option is nested when it is given once for all the responses.
_DEPTHS = {"degree": 0, "n_knots": 1, "knots": 2}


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
    knots_, degree_, coef_, intercept_, active_, gcv_, rss_, df_
        Those of `SplineRegressor`, with one entry for each response.
    covariance_ : (responses, responses), the Σ used
    coupled_ : (responses,)
        Whether each was weighted with the others. One is fitted alone if all have the same terms,
        if it has no residual variance, or if its errors nearly repeat the others'.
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
        n_average: int = 1,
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
            n_average=n_average,
            extrapolation=extrapolation,
            progress=progress,
            n_threads=n_threads,
        )
        self.share_knots = share_knots
        self.covariance = covariance
        self.iterate = iterate

    def _fit_options(self, table: Table, options: dict[str, Any]) -> None:
        covariance = _read_covariance(self.covariance, self._response_names)
        fit = fit_biresponse(
            table, self._predictors, options, self.share_knots, covariance, self.iterate
        )
        self._store(fit)
        self.covariance_, self.coupled_ = fit.covariance, fit.coupled


def fit_biresponse(
    table: Table,
    predictors: Predictors,
    options: dict[str, Any],
    share_knots: bool,
    covariance: Array | None = None,
    iterate: bool = False,
) -> SplineFit:
    """Choose each response's terms, and fit them together."""
    count = table.shape[2]
    chooser = Chooser(table, predictors)
    listed = [name for name in _DEPTHS if _is_per_response(name, options[name], predictors.count)]
    for name in listed:
        if share_knots:
            raise ValueError(f"share_knots=True needs one {name} for all the responses")
        if len(options[name]) != count:
            raise ValueError(
                f"{name} is given for {len(options[name])} responses, but y has {count}"
            )

    if count == 1 and not listed:
        choices = [chooser.choose(options)]
    elif share_knots:
        # Σ is fixed across the candidates: estimated for each, it would make GCV a constant.
        sigma = covariance
        if sigma is None:
            sigma = fit_splines(
                table, [chooser.choose({**options, "n_average": 1})] * count
            ).covariance
        scales = table.responses.scales
        choices = [
            chooser.choose(options, search_whitening(sigma * scales * scales[:, None]))
        ] * count
    else:
        choices = [
            chooser.choose(
                {**options, **{name: options[name][index] for name in listed}}, unit[:, None]
            )
            for index, unit in enumerate(np.eye(count))
        ]
    return fit_splines(table, choices, weighted=True, covariance=covariance, iterate=iterate)


def _is_per_response(name: str, value: Any, predictors: int) -> bool:
    if is_labelled(value) or not is_sequence(value):
        return False
    if any(isinstance(entry, str) or is_labelled(entry) for entry in value):
        return True
    # A single predictor needs no level of its own.
    return _depth(value) > _DEPTHS[name] or (
        predictors == 1 and _depth(value) == _DEPTHS[name] and len(value) > 1
    )


def _depth(value: Any) -> int:
    return 1 + max(map(_depth, value), default=0) if is_sequence(value) else 0


def _read_covariance(covariance: Data, names: list[str]) -> Array | None:
    if covariance is None:
        return None
    count = len(names)
    matrix = as_floats(covariance, "covariance")
    if matrix.shape != (count, count):
        raise ValueError(f"covariance must have shape {count, count}, not {matrix.shape}")
    require_finite(matrix, "covariance")
    labels = list(map(str, column_names(covariance) or ()))
    if len(set(labels) & set(names)) == count:
        order = list(map(labels.index, names))
        matrix = matrix[np.ix_(order, order)]
    sizes = np.sqrt(np.abs(np.diag(matrix)))
    sizes[sizes == 0] = 1
    correlation = matrix / sizes / sizes[:, None]
    if (
        np.abs(correlation - correlation.T).max() > 1e-8
        or np.linalg.eigvalsh(correlation)[0] < -1e-8
    ):
        raise ValueError("covariance must be symmetric and positive semi-definite")
    return matrix
