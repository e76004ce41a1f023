"""One small fit of each kind of model, for the tests of storage and export."""

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import RepeatedKFold

import splinefast as sf

REGRESSORS = [
    sf.ABSRegressor(),
    sf.ABSRegressor(fit_intercept=False),
    sf.SplineRegressor(),
    sf.SplineRegressor(1, degree=3, grid={0: 4, 1: [-1, 0.5]}, extrapolation="continue"),
    sf.SplineRegressor(degree=0, linear=[2]),
    sf.SplineRegressor(degree=2, n_average=3, extrapolation="constant"),
    sf.SplineRegressor(knots=[[-9, 0, 9], [0.5], []]),
    sf.BiresponseSplineRegressor(),
    sf.BiresponseSplineRegressor(degree="auto", n_average=3),
    sf.PCASplineRegressor(),
    sf.PCASplineRegressor(method="two-stage", max_knots=2),
    sf.PCRegressor(cv=RepeatedKFold(n_splits=3, n_repeats=2, random_state=0)),
    sf.PLSRegressor(),
    sf.PLSRegressor(2, scale=False),
]


def table(rows=60, names=("age", "mass", "height"), seed=0):
    random = np.random.default_rng(seed)
    X = random.standard_normal((rows, 3)) + random.standard_normal((rows, 1))
    noise = 0.3 * (random.standard_normal((rows, 2)) + random.standard_normal((rows, 1)))
    Y = np.column_stack([np.abs(X[:, 0]) + X[:, 2], np.maximum(X[:, 1], 0)]) + noise
    return pd.DataFrame(X, columns=list(names)), Y, random.uniform(0.5, 2, rows)


def fitted(model, *data):
    return clone(model).fit(*data)


def sites(count=40):
    """Curves with gaps, classes and coordinates."""
    random = np.random.default_rng(0)
    coords, level = random.random((count, 2)), random.standard_normal(count)
    curves = level[:, None, None] + random.standard_normal((count, 2, 15))
    curves[random.random(curves.shape) < 0.1] = np.nan
    return curves, np.where(level + np.sin(6 * coords[:, 0]) > 0, "urban", "rural"), coords
