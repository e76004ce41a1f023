"""A total that was rounded to float32 is still a total, wherever it is passed."""

import dask.array
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone, is_classifier

import splinefast as sf


def totals(offset=0, rows=200):
    random = np.random.default_rng(0)
    parts = (offset + random.standard_normal((rows, 2))).astype(np.float32)
    y = (parts - offset) @ [1.0, 2.0] + 0.1 * random.standard_normal(rows)
    return np.c_[parts, parts.sum(axis=1)], y


def mixed(X):
    return pd.DataFrame(X, columns=list("abc")).astype({"a": float})


FORMS = {
    "array": lambda X: X,
    "big-endian": lambda X: X.astype(">f4"),
    "frame": pd.DataFrame,
    "mixed frame": mixed,
    "nullable": lambda X: mixed(X).astype({"b": "Float32", "c": "Float32"}),
    "polars": lambda X: pl.DataFrame(X).cast({"column_0": pl.Float64}),
}
SHORTEST = [0, 1, 1]


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_the_solvers(form):
    X, y = totals()
    assert sf.lstsq(X.astype(float), y).rank == sf.lstsq(form(X), y, rtol=1e-13).rank == 3
    fits = [sf.lstsq(form(X), y, method=method) for method in ("gram", "huang")]
    fits += [sf.Factorization(form(X)).solve(y), sf.lstsq(form(X), y, constraints=(np.eye(3), -9))]
    for fit in fits:
        assert fit.rank == 2
        np.testing.assert_allclose(fit.x, SHORTEST, atol=0.03)
    assert sf.Factorization(form(X), intercept=True).rank == 3
    np.testing.assert_allclose(sf.ridge_path(form(X), y, [0]).x[0], fits[0].x, atol=1e-6)


def test_equations_and_inequalities():
    rows = totals(rows=6)[0].T
    assert sf.Huang(6).add(rows, [1, 2, 3]).tolist() == ["new", "new", "dependent"]
    assert not sf.least_norm(rows * np.float32([[1], [1], [-1]]), 1).feasible


def test_a_double_keeps_its_precision_beside_a_float():
    X, y = totals()
    frame = mixed(X).assign(c=X[:, 0] + 1e-9 * y)
    assert sf.lstsq(frame, y).rank == sf.ABSRegressor().fit(frame, y).rank_ == 3


FITS = {
    "rows": lambda model, X, y: model.fit(X, y),
    "mixed frame": lambda model, X, y: model.fit(mixed(X), y),
    "chunks": lambda model, X, y: model.fit_chunks(sf.row_chunks(X, y, rows=70)),
    "dask": lambda model, X, y: model.fit(dask.array.from_array(X, (70, 3)), y),
}


@pytest.mark.parametrize("offset", [0, 3000])
@pytest.mark.parametrize("fit", FITS.values(), ids=FITS)
def test_the_estimators(fit, offset):
    X, y = totals(offset)
    linear = fit(sf.ABSRegressor(), X, y)
    assert linear.rank_ == 2
    np.testing.assert_allclose(linear.coef_, SHORTEST, atol=0.03)
    assert linear.summary().rank == 3
    spline = fit(sf.SplineRegressor(1, grid=4, knot_penalty=0), X, y)
    assert spline.df_ == 6
    assert np.abs(spline.coef_).max() < 3
    with pytest.warns(UserWarning, match="n_components"):
        assert fit(sf.PCASplineRegressor(3), X, y).n_components_ == 2


@pytest.mark.parametrize("offset", [0, 3000])
@pytest.mark.parametrize("kind", [sf.PCRegressor, sf.PLSRegressor])
def test_components(kind, offset):
    with pytest.warns(UserWarning, match="n_components"):
        assert kind(3).fit(*totals(offset)).n_components_ == 2


@pytest.mark.parametrize("offset", [0, 3000])
def test_searches_and_moments(offset):
    X, y = totals(offset)
    assert sf.search_knots(X, y, 1, grid=4).rank == 6
    assert sf.gcv_scores(X, y, X[:1, :, None]).rank == 6
    grid = sf.knot_grid(X, 4)
    moments = sum(sf.Moments.of(X[part::2], y[part::2], grid) for part in (0, 1))
    assert sf.SplineRegressor(1, knot_penalty=0).fit_moments(moments).df_ == 6


@pytest.mark.parametrize("rows", [200, 50])
def test_an_offset_keeps_the_precision_of_the_predictors(rows):
    parts = np.random.default_rng(0).random((200, 3), np.float32)
    X, offset = np.column_stack([parts, parts.sum(axis=1)]), np.sin(np.arange(200))
    y = parts[:, 0] + np.cos(np.arange(200))
    assert sf.ABSRegressor().fit(X, y, offset=offset).rank_ == 3
    assert sf.ABSRegressor().fit_chunks(sf.row_chunks(X, y, offset=offset, rows=rows)).rank_ == 3


BESIDE = {
    "flag": np.arange(200) % 2 == 0,
    "category": np.array(list("xyz"))[np.arange(200) % 3],
    "many levels": [f"site {row % 66}" for row in range(200)],
    "gaps": np.where(np.arange(200) % 5, np.sin(np.arange(200)), np.nan),
}
UNSHRUNK = [
    sf.SplineRegressor(0),
    sf.SplineRegressor(include=list("abc")),
    sf.SplineRegressor(0, family="huber"),
    sf.SplineClassifier(0),
    sf.PCASplineRegressor(include=list("abc")),
    sf.PCASplineRegressor(4, n_knots=0),
]


@pytest.mark.filterwarnings("ignore:n_components")
@pytest.mark.parametrize("chunk_rows", [None, 70])
@pytest.mark.parametrize("model", UNSHRUNK, ids=str)
@pytest.mark.parametrize("other", BESIDE.values(), ids=BESIDE)
def test_a_rounded_total_is_fitted_as_an_exact_one_beside_any_column(other, model, chunk_rows):
    X, y = totals(offset=30)
    rounded = pd.DataFrame(X, columns=list("abc")).assign(other=other)
    exact = rounded.astype(dict.fromkeys("abc", float)).eval("c = a + b")
    if is_classifier(model):
        y = np.digitize(y + 2 * np.cos(np.arange(200)), [-1, 1])
    fits = [
        clone(model).fit_chunks(sf.row_chunks(own, y, rows=chunk_rows))
        if chunk_rows
        else clone(model).fit(own, y)
        for own in (rounded, exact)
    ]
    # Only the predictions are determined. Rounding that counts as data gives huge coefficients.
    method = "predict_proba" if is_classifier(model) else "predict"
    np.testing.assert_allclose(*(getattr(own, method)(exact) for own in fits), atol=1e-4)
    assert np.abs(fits[0].coef_).max() < 1.1 * np.abs(fits[1].coef_).max()
