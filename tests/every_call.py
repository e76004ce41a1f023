"""The regressors and kernels on which each pitfall is tried."""

import numpy as np
import pytest

import splinefast as sf
from brute_force import awkward_data
from every_estimator import fitted

SPLINES = [
    sf.SplineRegressor(),
    sf.SplineRegressor(1),
    sf.SplineRegressor(1, layout="aligned", grid=9),
    sf.SplineRegressor(n_average=3),
    sf.BiresponseSplineRegressor(),
    sf.BiresponseSplineRegressor(share_knots=True),
]
PCA_SPLINES = [sf.PCASplineRegressor(), sf.PCASplineRegressor(method="two-stage", max_knots=2)]
LINEAR = [sf.ABSRegressor(), sf.PCRegressor(), sf.PLSRegressor()]
splines = pytest.mark.parametrize("model", SPLINES + PCA_SPLINES, ids=str)
regressors = pytest.mark.parametrize("model", SPLINES + PCA_SPLINES + LINEAR, ids=str)


def two_responses(rows=90):
    X, y = awkward_data(0, rows, 2, "normal")
    return X, np.column_stack([y, X[:, 1] ** 2 + np.random.default_rng(1).normal(0, 0.3, rows)])


# Each takes X, y and weights, and returns an array.
KERNELS = {
    "lstsq": lambda X, y, w: sf.lstsq(X, y, weights=w).x,
    "Factorization": lambda X, y, w: sf.Factorization(X, weights=w).solve(y).x,
    "knot_grid": lambda X, y, w: np.concatenate(sf.knot_grid(X, 4, weights=w)),
    "truncated_basis": lambda X, y, w: sf.truncated_basis(X, [[0.5], [1]], degree=2),
    "gcv_scores": lambda X, y, w: sf.gcv_scores(X, y, [[[0.5], [1]]] * 3, weights=w).gcv,
    "search_knots": lambda X, y, w: sf.search_knots(X, y, weights=w).table.gcv,
    "Moments": lambda X, y, w: sf.Moments.of(X, y, [[0.5], [1]], weights=w).products,
    "transformer": lambda X, y, w: sf.TruncatedSplineTransformer().fit(X, y, w).transform(X),
} | {
    str(model): lambda X, y, w, model=model: fitted(model, X, y, w).predict(X)
    for model in [SPLINES[0], SPLINES[4], *PCA_SPLINES, *LINEAR]
}
everything = pytest.mark.parametrize("name", KERNELS)
