import numpy as np
import pandas as pd
import pytest
import scipy.linalg
from linearmodels.system import SUR

import brute_force
import splinefast as sf
from brute_force import assert_same_knots, held_out_errors
from reference_data import manifest, regression_set

KNOTS = [[[0.0], [-0.5, 0.5]], [[-0.3, 0.8], []]]
DEGREES = [1, 2]


def two_responses(rows=150, correlation=0.7, seed=0):
    random = np.random.default_rng(seed)
    X = random.standard_normal((rows, 2))
    errors = random.multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], rows)
    means = np.column_stack([np.abs(X[:, 0]) + X[:, 1], 2 * np.maximum(X[:, 1] - 0.6, 0)])
    return X, (3 * means + errors) * [1, 20]


def designs(X):
    return [
        brute_force.basis(X, knots, degree) for knots, degree in zip(KNOTS, DEGREES, strict=True)
    ]


def coefficients(model):
    return np.concatenate(
        [[first, *rest] for first, rest in zip(model.intercept_, model.coef_, strict=True)]
    )


@pytest.mark.parametrize("covariance", [None, np.array([[2, 40], [40, 830.0]])])
def test_agrees_with_linearmodels(covariance):
    X, Y = two_responses()
    model = sf.BiresponseSplineRegressor(knots=KNOTS, degree=DEGREES, covariance=covariance).fit(
        X, Y
    )
    equations = {f"y{index}": (Y[:, index], design) for index, design in enumerate(designs(X))}
    expected = SUR(equations, sigma=covariance).fit(method="gls")
    np.testing.assert_allclose(coefficients(model), expected.params, rtol=1e-8)
    np.testing.assert_allclose(model.covariance_, expected.sigma, rtol=1e-10)
    assert model.coupled_.all()


@pytest.mark.parametrize("iterate", [False, True])
def test_minimises_the_kronecker_weighted_sum_of_squares(iterate):
    X, Y = two_responses(60)
    weights = np.random.default_rng(1).uniform(0.2, 5, 60)
    model = sf.BiresponseSplineRegressor(knots=KNOTS, degree=DEGREES, iterate=iterate).fit(
        X, Y, weights
    )
    design = scipy.linalg.block_diag(*designs(X))
    weighted = design.T @ np.kron(np.linalg.inv(model.covariance_), np.diag(weights))
    expected = np.linalg.solve(weighted @ design, weighted @ Y.T.ravel())
    np.testing.assert_allclose(coefficients(model), expected, rtol=1e-9)
    errors = Y - model.predict(X)
    is_settled = np.allclose(errors.T * weights @ errors / 60, model.covariance_, rtol=1e-8, atol=0)
    assert is_settled == iterate


def test_each_response_gets_the_knots_that_it_would_alone():
    X, Y = two_responses()
    model = sf.BiresponseSplineRegressor([[1, 0], [0, 2]], degree=[1, 2]).fit(X, Y)
    assert_same_knots(model.knots_[0], sf.search_knots(X, Y[:, 0], [1, 0]).knots)
    assert_same_knots(model.knots_[1], sf.search_knots(X, Y[:, 1], [0, 2], degree=2).knots)
    assert model.degree_ == [1, 2]


def test_shared_knots_minimise_gcv_of_the_whitened_responses():
    X, Y = two_responses()
    covariance = np.array([[1, 16], [16, 400]])
    options = {"grid": 9, "knot_penalty": 0, "min_segment": 0}
    model = sf.BiresponseSplineRegressor(1, share_knots=True, covariance=covariance, **options).fit(
        X, Y
    )
    candidates = brute_force.free_candidates(sf.knot_grid(X, 9), [1, 1])
    whitened = Y @ np.linalg.cholesky(np.linalg.inv(covariance))
    best = candidates[brute_force.ranking(X, whitened, candidates)[1]]
    assert_same_knots(model.knots_[0], best)
    assert_same_knots(model.knots_[1], best)
    np.testing.assert_allclose(
        model.predict(X), sf.SplineRegressor(knots=best).fit(X, Y).predict(X)
    )


def test_of_three_responses_only_the_near_duplicates_are_fitted_alone():
    X, Y = two_responses()
    noise = np.random.default_rng(2).standard_normal((150, 2))
    Y = np.column_stack(
        [Y, np.sin(3 * X[:, 0]) + noise[:, 0], np.sin(3 * X[:, 0]) + noise @ [1, 0.01]]
    )
    knots = [*KNOTS, [[-1, -0.5, 0.5, 1], []], [[-1, -0.5, 0.5, 1], [0]]]
    assert sf.BiresponseSplineRegressor(knots=knots).fit(X, Y).coupled_.tolist() == [
        True,
        True,
        False,
        False,
    ]


def test_an_average_is_weighted_member_by_member():
    X, Y = two_responses(300)
    model = sf.BiresponseSplineRegressor(n_average=6).fit(X, Y)
    assert model.coupled_.all()
    np.testing.assert_allclose(model.rss_, ((Y - model.predict(X)) ** 2).sum(axis=0))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"covariance": np.eye(3)}, r"covariance must have shape \(2, 2\)"),
        ({"covariance": [[1, 2], [2, 1]]}, "positive semi-definite"),
        ({"degree": [1, 2, 3]}, "degree is given for 3 responses, but y has 2"),
        ({"degree": [1, 2], "share_knots": True}, "needs one degree for all"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        sf.BiresponseSplineRegressor(**options).fit(*two_responses())


def test_weighting_never_costs_more_than_two_percent_on_real_data():
    names = [name for name, entry in manifest().items() if len(entry["responses"]) > 1]
    assert names
    for name in names:
        X, Y = regression_set(name)
        separate = [held_out_errors(sf.SplineRegressor(), X, Y[column]) for column in Y]
        assert (
            held_out_errors(sf.BiresponseSplineRegressor(), X, Y) <= 1.02 * np.array(separate)
        ).all(), name


def test_a_labelled_covariance_is_matched_by_name():
    X = np.random.default_rng(0).standard_normal((100, 2))
    Y = pd.DataFrame(np.abs(X) + np.sin(9 * X[:, :1]), columns=["u", "v"])
    sigma = pd.DataFrame([[4, 1], [1, 0.5]], index=["v", "u"], columns=["v", "u"])
    model = sf.BiresponseSplineRegressor(covariance=sigma).fit(X, Y)
    np.testing.assert_allclose(model.covariance_, [[0.5, 1], [1, 4]])


def test_iterating_towards_a_singular_covariance_keeps_the_first_fit():
    random = np.random.default_rng(4)
    X, Y = random.random((30, 5)), random.standard_normal((30, 3))
    once, iterated = (sf.BiresponseSplineRegressor(2, iterate=flag).fit(X, Y) for flag in (0, 1))
    assert once.coupled_.all()
    np.testing.assert_allclose(iterated.predict(X), once.predict(X))
