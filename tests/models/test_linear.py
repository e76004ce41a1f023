import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

import splinefast as sf
from exact import with_rank
from reference_data import regression_set


@pytest.mark.parametrize(("rows", "columns", "rank"), [(50, 6, 6), (50, 9, 4), (8, 30, 8)])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_matches_scikit_learn(rows, columns, rank, fit_intercept):
    random = np.random.default_rng(0)
    X = with_rank(random, rows, columns, rank) + 3 * fit_intercept
    Y, weights = random.standard_normal((rows, 2)), random.uniform(0.5, 2, rows)
    model = sf.ABSRegressor(fit_intercept=fit_intercept).fit(X, Y, weights)
    expected = LinearRegression(fit_intercept=fit_intercept).fit(X, Y, weights)
    np.testing.assert_allclose(model.coef_, expected.coef_, atol=1e-10)
    np.testing.assert_allclose(model.intercept_, expected.intercept_, atol=1e-10)
    np.testing.assert_allclose(model.predict(X + 1), expected.predict(X + 1), atol=1e-10)
    assert model.rank_ == min(rank, rows - fit_intercept)
    assert model.dependent_.sum() == columns - model.rank_


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_predictors_are_ranked_by_standardised_coefficient(fit_intercept):
    z = np.random.default_rng(1).standard_normal((100, 3))
    X, y = z * [1e3, 1, 1e-3], z @ [2, -3, 1]
    model = sf.ABSRegressor(fit_intercept=fit_intercept).fit(X, y)
    np.testing.assert_allclose(model.standardized_coef_, [2, -3, 1] * z.std(axis=0) / y.std())
    assert model.ranking_.tolist() == [1, 0, 2]


def test_rtol_finds_the_totals_in_body_composition():
    X, Y = regression_set("nhanes_dxa_80x73")
    assert sf.ABSRegressor().fit(X, Y).rank_ == 73
    assert sf.ABSRegressor(rtol=1e-4).fit(X, Y).rank_ == 49
