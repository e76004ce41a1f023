"""Estimators, data and checks that the tests of tables share."""

import tracemalloc

import dask.dataframe
import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

import splinefast as sf
from every_estimator import table

KINDS = ["spline", "two classes", "scores", "two-stage", "line", "PCR", "PLS"]
ESTIMATORS = [
    sf.SplineRegressor(),
    sf.SplineClassifier(),
    sf.PCASplineRegressor(),
    sf.PCASplineRegressor(method="two-stage", max_knots=1),
    sf.ABSRegressor(),
    sf.PCRegressor(),
    sf.PLSRegressor(),
]
each_estimator = pytest.mark.parametrize("model", ESTIMATORS, ids=repr)


def fit(model, X, y, **more):
    is_classifier = isinstance(model, sf.SplineClassifier)
    return clone(model).fit(X, y > np.median(y) if is_classifier else y, **more)


def plain():
    X, Y, _ = table()
    return X, Y[:, 0]


def assert_same(first, second):
    assert_allclose(first, second, rtol=1e-9, atol=1e-9)


def peak_bytes(call):
    """The most that Python and NumPy have allocated at once during the call."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def in_polars(X):
    return pl.from_pandas(X.astype({"grade": "Int64"}))


def in_dask(values, parts=3):
    return dask.dataframe.from_pandas(values, parts, sort=False)


def shuffled(values):
    return values.sample(frac=1, random_state=0)
