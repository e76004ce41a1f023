"""Predictors with few values, or with values that differ only by rounding."""

import numpy as np
import pytest

import splinefast as sf
from brute_force import assert_same_knots
from every_call import PCA_SPLINES
from every_estimator import fitted
from reference_data import regression_set


@pytest.mark.parametrize("layout", ["free", "aligned"])
def test_a_binary_column_takes_one_degree_of_freedom(layout):
    x, y = np.arange(40)[:, None] % 2, np.random.default_rng(0).standard_normal(40)
    found = sf.search_knots(x, y, 4, degree=3, layout=layout)
    assert (found.df, len(found.knots[0])) == (2, 0)
    assert sf.gcv_scores(x, y, [[0.2, 0.4, 0.6, 0.8]], degree=3).rank == [2]
    assert len(sf.TruncatedSplineTransformer(4, degree=3).fit(x).knots_[0]) == 0
    for model in (sf.SplineRegressor, sf.BiresponseSplineRegressor, sf.PCASplineRegressor):
        fit = model(n_knots=4, degree=3, layout=layout).fit(x, y)
        assert (fit.df_, len(fit.knots_[0])) == (2, 0)
        np.testing.assert_allclose(fit.predict([[0], [1]]), [y[::2].mean(), y[1::2].mean()])


def test_tied_quantiles_are_dropped():
    x = np.concatenate([np.zeros(70), np.arange(1, 31)])[:, None]
    grid = sf.knot_grid(x, 9)[0]
    np.testing.assert_allclose(grid, [0.3, 10.2, 20.1])
    assert_same_knots(sf.TruncatedSplineTransformer(9).fit(x).knots_, [grid])
    model = sf.SplineRegressor(5, grid=9).fit(x, np.sin(x[:, 0] / 5))
    assert_same_knots(model.knots_, [grid])
    assert len(model.coef_) == 4


@pytest.mark.parametrize("degree", [0, 1, 3])
@pytest.mark.parametrize("options", [{}, {"n_knots": 3}, {"knots": [0.3, 0.1 + 0.2, 0.6]}])
def test_no_knot_divides_values_that_differ_by_rounding(degree, options):
    levels = [0.3, 0.1 + 0.2, 0.4, 0.5, 0.7 - 0.2, 0.8, 0.9, 0.3 * 3]
    x = np.repeat(levels, 50)[:, None]
    y = (
        x[:, 0]
        + 0.2 * np.repeat(np.arange(8) % 2, 50)
        + np.random.default_rng(0).normal(0, 0.01, 400)
    )
    predictions = sf.SplineRegressor(degree=degree, **options).fit(x, y).predict(x[::50])
    np.testing.assert_allclose(predictions[[0, 3, 6]], predictions[[1, 4, 7]], atol=1e-9)
    assert sf.gcv_scores(x, y, [[0.1 + 0.2, 0.3 * 3]]).rank == [2]


@pytest.mark.parametrize("model", PCA_SPLINES, ids=str)
def test_scores_that_tie_but_for_rounding(model):
    X, Y = (frame.to_numpy() for frame in regression_set("energy_efficiency"))
    order = np.random.default_rng(0).permutation(len(X))
    expected = fitted(model, X, Y).predict(X)
    shuffled = fitted(model, X[order], Y[order])
    np.testing.assert_allclose(shuffled.predict(X), expected, atol=1e-7)
    np.testing.assert_allclose(shuffled.predict(X.astype(np.float32)), expected, atol=1e-2)
