import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import brute_force
import splinefast as sf
from brute_force import awkward_data
from reference_data import manifest, regression_set

OPTIONS = [
    {},
    {"n_knots": 2},
    {"n_knots": 1, "layout": "aligned"},
    {"n_average": 5},
    {"linear": [1]},
]


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("degree", [1, 2, 3, 5])
def test_predictions_equal_the_textbook_basis_times_the_coefficients(options, degree):
    X, y = awkward_data(0, 200, 3, "normal")
    model = sf.SplineRegressor(degree=degree, **options).fit(X, y)
    basis = sf.truncated_basis(X, model.knots_, degree=degree, intercept=False)
    np.testing.assert_allclose(model.predict(X), model.intercept_ + basis @ model.coef_, atol=1e-9)
    rss = ((y - model.predict(X)) ** 2).sum()
    assert model.gcv_ == pytest.approx(brute_force.gcv(rss, model.df_, 200))


@pytest.mark.parametrize("rows", [30, 300, 60_000])
@pytest.mark.parametrize("degree", [0, 1, 3])
def test_given_knots_are_fitted_by_weighted_least_squares(rows, degree):
    X, y = awkward_data(1, rows, 2, "normal")
    Y, weights = np.column_stack([y, X[:, 0] ** 2]), np.random.default_rng(1).lognormal(size=rows)
    knots = [[-0.5, 0.5], [0]]
    model = sf.SplineRegressor(knots=knots, degree=degree).fit(X, Y, weights)
    roots = np.sqrt(weights)[:, None]
    expected = np.linalg.lstsq(brute_force.basis(X, knots, degree) * roots, Y * roots)[0]
    np.testing.assert_allclose(model.intercept_, expected[0], atol=1e-10)
    np.testing.assert_allclose(model.coef_, expected[1:].T, atol=1e-10)


def test_a_large_searched_fit_is_the_least_squares_fit_on_its_knots():
    X, y = awkward_data(2, 150_000, 3, "normal")
    model = sf.SplineRegressor(2, grid=12).fit(X, y)
    expected = sf.lstsq(sf.truncated_basis(X, model.knots_), y)
    np.testing.assert_allclose([model.intercept_, *model.coef_], expected.x, atol=1e-9)
    assert model.rss_ == pytest.approx(expected.rss, rel=1e-10)


def test_steps_predict_the_mean_of_each_bin():
    x = np.array([[1.3], [3.3], [6.3], [9.9], [10.2], [999]])
    model = sf.SplineRegressor(knots=[5, 10], degree=0).fit(x, [1, 3, 10, 20, 5, 7])
    np.testing.assert_allclose(model.predict(x), [2, 2, 15, 15, 6, 6])
    np.testing.assert_allclose(model.predict([[-50], [5], [10], [1e9]]), [2, 15, 6, 6])


@pytest.mark.parametrize(
    ("degree", "function"),
    [(0, lambda x: 1.0 * (x >= 0)), (1, np.abs), (2, np.square), (3, lambda x: x**3 + x**2)],
)
def test_the_automatic_degree_is_that_of_the_function(degree, function):
    x = np.linspace(-1, 1, 201)
    y = function(x) + 1e-3 * np.random.default_rng(3).standard_normal(201)
    assert sf.SplineRegressor(degree="auto", grid=[0]).fit(x[:, None], y).degree_ == degree
    assert sf.SplineRegressor(degree="auto", knots=[0]).fit(x[:, None], y).degree_ == degree


@pytest.mark.parametrize(
    ("extrapolation", "expected"),
    [
        ("bounded", [0, 0, 100 + 20, 100 + 5 * 20]),
        ("continue", [2500, 0, 121, 10_000]),
        ("constant", [0, 0, 100, 100]),
    ],
)
def test_extrapolation(extrapolation, expected):
    x = np.linspace(0, 10, 30)
    model = sf.SplineRegressor(0, degree=2, extrapolation=extrapolation).fit(x[:, None], x**2)
    np.testing.assert_allclose(model.predict([[-50], [0], [11], [100]]), expected, atol=1e-9)


def test_extrapolation_can_be_refused():
    frame = pd.DataFrame({"age": np.arange(10.0)})
    model = sf.SplineRegressor(extrapolation="error").fit(frame, frame["age"])
    np.testing.assert_allclose(model.predict(frame), frame["age"], atol=1e-12)
    with pytest.raises(ValueError, match="X has 12 in column 'age', outside the training range"):
        model.predict(frame + 12)


@pytest.mark.parametrize("extrapolation", ["bounded", "continue", "constant"])
@pytest.mark.parametrize("degree", [0, 1, 3])
def test_partial_effects_add_up_and_match_their_polynomials(degree, extrapolation):
    X, y = awkward_data(4, 300, 3, "normal")
    model = sf.SplineRegressor(degree=degree, extrapolation=extrapolation).fit(X, y)
    new = np.random.default_rng(4).uniform(-12, 12, (200, 3))
    effects = [model.partial_effect(index, x) for index, x in enumerate(new.T)]
    np.testing.assert_allclose(y.mean() + sum(effects), model.predict(new), atol=1e-9)
    for index, x in enumerate(new.T):
        np.testing.assert_allclose(model.ppoly(index)(x), effects[index], atol=1e-9)
        change = model.partial_effect(index, x + 1e-6) - model.partial_effect(index, x - 1e-6)
        np.testing.assert_allclose(
            model.partial_effect(index, x, derivative=1), change / 2e-6, atol=1e-5
        )


@pytest.mark.parametrize("frame_type", [pd.DataFrame, pl.DataFrame])
def test_options_may_name_the_columns_of_a_frame(frame_type):
    X, y = awkward_data(5, 100, 3, "normal")
    frame = frame_type(dict(zip("abc", X.T, strict=True)))
    named = sf.SplineRegressor({"a": 2, "c": 1}, linear=["b"], degree=2).fit(frame, y)
    plain = sf.SplineRegressor([2, 0, 1], linear=[1], degree=2).fit(X, y)
    np.testing.assert_allclose(named.predict(frame), plain.predict(X), atol=1e-12)
    np.testing.assert_allclose(named.partial_effect("c", [0.0]), plain.partial_effect(2, [0.0]))
    with pytest.raises(ValueError, match="same order"):
        named.predict(frame[["c", "b", "a"]])


def test_a_failed_fit_leaves_the_last_one_whole():
    X, y = awkward_data(6, 60, 2, "normal")
    model = sf.SplineRegressor().fit(X, y)
    expected = model.predict(X)
    with pytest.raises(ValueError, match="n_average averages automatic searches"):
        model.set_params(n_knots=1, n_average=3).fit(X[:, :1], y)
    np.testing.assert_array_equal(model.predict(X), expected)


def test_estimators_work_in_pipelines_and_grid_searches():
    X, y = awkward_data(7, 150, 2, "normal", noise=0.05)
    search = GridSearchCV(
        make_pipeline(StandardScaler(), sf.SplineRegressor()), {"splineregressor__n_knots": [0, 3]}
    )
    assert search.fit(X, y).best_params_ == {"splineregressor__n_knots": 3}
    assert make_pipeline(sf.TruncatedSplineTransformer(), Ridge(0.01)).fit(X, y).score(X, y) > 0.98


def test_the_transformer_gives_the_basis_with_readable_names():
    frame = pd.DataFrame({"age": [-3.0, -2, -1, 0, 1], "sex": [0, 1, 0, 1, 1]})
    transformer = sf.TruncatedSplineTransformer(1, degree=2).set_output(transform="pandas")
    result = transformer.fit_transform(frame)
    assert list(result) == ["age", "age^2", "(age + 1)+^2", "sex", "sex^2"]
    np.testing.assert_array_equal(result, brute_force.basis(frame.to_numpy(), [[-1], []], 2)[:, 1:])
    steps = sf.TruncatedSplineTransformer(knots={"age": [0.5]}, degree=0).fit(frame)
    assert list(steps.get_feature_names_out()) == ["[age >= 0.5]"]


@pytest.mark.parametrize(("n_average", "goal"), [(1, 0.94), (24, 0.915)])
def test_defaults_predict_better_than_earth(n_average, goal):
    ratios = []
    for name, entry in manifest().items():
        if "cv_rmse" in entry:
            X, Y = regression_set(name)
            errors = brute_force.held_out_errors(
                sf.SplineRegressor(n_average=n_average), X, Y[entry["cv_response"]]
            )
            ratios.append(errors / entry["cv_rmse"]["earth"])
    assert np.exp(np.log(ratios).mean()) <= goal
    assert max(ratios) <= 1.1


@pytest.mark.parametrize("seed", range(12))
def test_a_plane_has_degree_one_in_any_row_order(seed):
    random = np.random.default_rng(seed)
    X = random.standard_normal((100, 2))
    y = X @ [1, 2] + random.standard_normal(100)
    first, second = (
        sf.SplineRegressor(degree="auto").fit(X[::step], y[::step]) for step in (1, -1)
    )
    assert first.degree_ == second.degree_
    assert first.degree_ == 1 or first.df_ > sf.SplineRegressor(knots={}).fit(X, y).df_ + 1


def test_a_step_at_the_maximum_is_in_the_ppoly():
    x = np.repeat([0.0, 1], [13, 7])
    model = sf.SplineRegressor(degree=0, knots=[[1]], extrapolation="error").fit(x[:, None], 5 * x)
    np.testing.assert_allclose(model.ppoly(0)([0, 1]), [-1.75, 3.25])
