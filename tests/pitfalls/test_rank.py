"""Columns and responses that are constant, or that depend on others."""

import numpy as np
import pytest
from sklearn.base import clone

import splinefast as sf
from brute_force import awkward_data, held_out_errors
from every_call import PCA_SPLINES, regressors, two_responses
from every_estimator import fitted
from reference_data import regression_set


@pytest.mark.parametrize("model", [sf.ABSRegressor(), sf.SplineRegressor(0)], ids=str)
def test_no_null_direction_is_kept(model):
    X, Y = (frame.to_numpy() for frame in regression_set("nhanes_dxa_80x73_exact"))
    random = np.random.default_rng(0)
    weights = random.lognormal(0, 2, 80)
    expected = fitted(sf.ABSRegressor(), X, Y, weights).predict(X)
    for _ in range(10):
        rows, columns = random.permutation(80), random.permutation(73)
        shuffled = X[rows][:, columns], Y[rows]
        assert sf.lstsq(*shuffled, weights=weights[rows]).rank == 49
        assert sf.search_knots(*shuffled, 0, weights=weights[rows]).rank == 50
        assert sf.gcv_scores(*shuffled, np.empty((1, 73, 0)), weights=weights[rows]).rank == [50]
        predictions = fitted(model, *shuffled, weights[rows]).predict(X[:, columns])
        np.testing.assert_allclose(predictions, expected, atol=1e-7)


@pytest.mark.parametrize("rows", [40, 50_000])
def test_a_sum_column_with_an_offset(rows):
    random = np.random.default_rng(0)
    parts = 1e6 + random.standard_normal((rows, 2))
    X, y = np.column_stack([parts, parts.sum(axis=1)]), random.standard_normal(rows)
    assert sf.lstsq(np.column_stack([np.ones(rows), X]), y).rank == 3
    assert sf.search_knots(X, y, 1, grid=5).rank == 6
    assert (sf.gcv_scores(X, y, [np.median(X, axis=0)[:, None]] * 9).rank == 6).all()
    assert sf.ABSRegressor().fit(X, y).rank_ == 2
    with pytest.warns(UserWarning, match="rank, 2"):
        sf.PCASplineRegressor(3).fit(X, y)
    for model in [sf.ABSRegressor(), sf.SplineRegressor(0), sf.SplineRegressor(1, grid=5)]:
        assert np.abs(fitted(model, X, y).coef_).max() < 20
        assert np.abs(clone(model).fit_chunks(sf.row_chunks(X, y, rows=rows // 3)).coef_).max() < 20


@regressors
def test_a_constant_column_beside_a_tiny_one(model):
    z = np.random.default_rng(0).standard_normal(77)
    X, y = np.column_stack([np.full(77, 36.6), 1e-20 * z]), 2 + 3 * z
    model = fitted(model, X, y)
    np.testing.assert_allclose(model.predict(X), y, atol=1e-12)
    if not isinstance(model, sf.PCASplineRegressor):
        assert model.coef_[0] == 0


@regressors
def test_constant_predictors_leave_the_mean(model):
    y = np.arange(9.0)
    np.testing.assert_allclose(fitted(model, np.full((9, 2), 0.1), y).predict([[0.1, 7]]), 4)


@pytest.mark.parametrize("model", PCA_SPLINES, ids=str)
def test_more_components_than_the_rank(model):
    X = [[1, 5], [-1, 5], [1, 5], [-1, 5]]
    with pytest.warns(UserWarning, match="components stop at the predictors' rank, 1"):
        model = fitted(model, X, [1, 2, 1, 2], n_components=2)
    assert model.n_components_ == 1
    np.testing.assert_allclose(model.predict(X), [1, 2, 1, 2])


@regressors
@pytest.mark.parametrize("constant", [3, 0, 0.1])
def test_a_constant_response(model, constant):
    X, Y = two_responses()
    both = fitted(model, X, np.column_stack([Y[:, 0], np.full(len(X), constant)])).predict(X)
    np.testing.assert_allclose(both[:, 1], constant, atol=1e-14)
    np.testing.assert_allclose(both[:, 0], fitted(model, X, Y[:, 0]).predict(X), atol=1e-10)


@pytest.mark.parametrize(
    "options", [{}, {"share_knots": True}, {"iterate": True}, {"degree": [1, 2]}]
)
@pytest.mark.parametrize("noise", [0, 1e-9, 1e-2])
def test_a_singular_covariance(options, noise):
    X, y = awkward_data(0, 200, 3, "normal")
    Y = np.column_stack([y, 2 * y + noise * np.random.default_rng(1).standard_normal(200)])
    model = sf.BiresponseSplineRegressor(**options)
    alone = [
        held_out_errors(sf.SplineRegressor(degree=degree), X, column)
        for degree, column in zip(options.get("degree", [1, 1]), Y.T, strict=True)
    ]
    np.testing.assert_allclose(held_out_errors(model, X, Y), alone, rtol=0.02)
    assert not model.fit(X, Y).coupled_.any()
    assert np.isfinite(model.set_params(covariance=[[1, 2], [2, 4]]).fit(X, Y).predict(X)).all()
