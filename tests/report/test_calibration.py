"""Small seeded simulations. bench/studies/calibration.py has the full ones."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import splinefast as sf


def draw(random, rows, count):
    return (random.standard_normal((rows, count)) + random.standard_normal((rows, 1))) / np.sqrt(2)


def truth(X):
    return 2 * np.sin(2 * X[:, 0]) + 2 * np.abs(X[:, 1])


def assert_near_five_percent(p_values):
    rejected = np.less(p_values, 0.05)
    assert stats.binomtest(int(rejected.sum()), rejected.size, 0.05).pvalue > 0.005


@pytest.mark.parametrize(
    "model",
    [
        sf.SplineRegressor(),
        sf.SplineRegressor(2, grid=8, layout="aligned", knot_penalty=0, min_segment=0),
        sf.PCASplineRegressor(),
        sf.PLSRegressor(2),
    ],
    ids=repr,
)
def test_noise_is_rejected_at_the_nominal_rate(model, fit_without_rows):
    random = np.random.default_rng(0)
    honest, classical, bounded = [], [], []
    for _ in range(250):
        model.fit(*(data := (draw(random, 25, 4), random.standard_normal(25))))
        honest.append(model.summary().p_value)
        classical.append(model.summary("classical").p_value)
        bounded.append(fit_without_rows(model, *data).summary().p_value)
    assert_near_five_percent(honest)
    assert np.mean(np.less(bounded, 0.05)) < 0.07
    # An automatic search seldom takes a term from noise, so only the others mislead the textbook.
    if model.get_params().get("n_knots") != "auto":
        assert np.mean(np.less(classical, 0.05)) > 0.07


@pytest.mark.parametrize(
    ("model", "rows", "count", "runs"),
    [
        (sf.SplineRegressor(), 100, 5, 120),
        (sf.SplineRegressor(1, grid=8), 100, 5, 120),
        (sf.SplineRegressor(), 70, 80, 20),
    ],
    ids=repr,
)
def test_null_predictors_power_and_coverage(model, rows, count, runs):
    random = np.random.default_rng(1)
    p_values, covered = [], []
    for _ in range(runs):
        X, new = draw(random, rows, count), draw(random, 50, count)
        model.fit(X, truth(X) + random.standard_normal(rows))
        p_values.append(model.summary().predictor_p_values)
        mean, observed = truth(new), truth(new) + random.standard_normal(50)
        pairs = (model.confidence_interval(new), mean), (model.prediction_interval(new), observed)
        covered.append([(own.lower < values) & (values < own.upper) for own, values in pairs])
    assert_near_five_percent(np.array(p_values)[:, 2:])
    assert np.mean(np.array(p_values)[:, :2] < 0.05) > 0.9
    assert np.mean(covered, axis=(0, 2)).min() > 0.92


def test_a_shrunk_coefficient_does_not_make_a_predictor_significant():
    random = np.random.default_rng(2)
    X = draw(random, 200, 5)
    y = 3 * X[:, 0] + random.standard_normal(200)
    model = sf.PCRegressor(1).fit(X, y)
    assert model.summary("classical").predictor_p_values.max() < 1e-10
    real, *others = model.summary().predictor_p_values
    assert real < 1e-10
    expected = sf.ABSRegressor().fit(X, y).summary("classical").predictor_p_values[1:]
    np.testing.assert_allclose(others, expected, atol=0.05)


@pytest.mark.parametrize("count", [62, 73])
@pytest.mark.parametrize("model", [sf.PLSRegressor(2), sf.SplineRegressor()], ids=repr)
def test_null_predictors_among_many_effects_and_nearly_as_many_rows(model, count):
    random = np.random.default_rng(3)
    rejected = []
    for _ in range(60):
        X = np.sqrt(2) * draw(random, 80, count)
        summary = model.fit(X, X[:, :36].sum(axis=1) / 2 + random.standard_normal(80)).summary()
        assert np.isfinite(summary.predictor_p_values).all()
        rejected.append(summary.predictor_p_values[36:] < 0.05)
    assert 0.03 < np.mean(rejected) < 0.07


@pytest.mark.parametrize("model", [sf.PCRegressor(2), sf.SplineRegressor()], ids=repr)
@pytest.mark.parametrize(("count", "is_noted"), [(12, False), (27, True), (50, True)])
def test_the_summary_says_when_the_others_are_held_shrunk(model, count, is_noted):
    random = np.random.default_rng(4)
    model.fit(draw(random, 30, count), random.standard_normal(30))
    assert any("too few rows" in note for note in model.summary().notes) == is_noted


@pytest.mark.parametrize("spread", [0, 1])
@pytest.mark.parametrize(
    "model", [sf.PCRegressor(), sf.PLSRegressor(), sf.PLSRegressor(2)], ids=repr
)
def test_intervals_follow_the_held_out_error_when_effects_are_dense(model, spread):
    random = np.random.default_rng(5)
    covered, widths = [], []
    for _ in range(30):
        X = np.sqrt(2) * draw(random, 260, 100)
        mean = X @ (1 + spread * random.standard_normal(100)) / 2
        y = mean + random.standard_normal(260)
        model.fit(X[:60], y[:60])
        pairs = (model.confidence_interval(X[60:]), mean), (model.prediction_interval(X[60:]), y)
        covered.append([abs(own.fit - values[60:]) < own.upper - own.fit for own, values in pairs])
        error = np.sqrt(np.mean((model.predict(X[60:]) - y[60:]) ** 2))
        widths.append([np.mean(own.upper - own.fit) / error for own, _ in pairs])
    assert np.mean(covered, axis=(0, 2)).min() > 0.92
    confidence, prediction = np.mean(widths, axis=0)
    assert prediction < 2.6
    assert spread or confidence < 0.9 * prediction


def test_held_out_intervals_depend_on_the_weights_only_through_their_ratios():
    random = np.random.default_rng(6)
    X, weights = draw(random, 60, 100), random.uniform(0.5, 2, 60)
    y = X.sum(axis=1) + random.standard_normal(60) / np.sqrt(weights)
    first, second = (
        sf.PLSRegressor().fit(X, y, own).prediction_interval(X, sample_weight=own).upper
        for own in (weights, 1e6 * weights)
    )
    np.testing.assert_allclose(first, second)


@pytest.mark.parametrize("seed", range(10, 20))
def test_intervals_on_skewed_predictors_are_about_as_wide_as_the_errors(seed):
    random = np.random.default_rng(seed)
    Z = random.standard_normal((600, 3))
    X, y = np.exp(1.5 * Z)[:300], (Z.sum(axis=1) + 0.3 * random.standard_normal(600))[:300]
    band = sf.SplineRegressor().fit(X, y).prediction_interval(X)
    assert 0.5 < np.median(band.upper - band.fit) < 0.8


def test_lines_that_are_all_taken_cost_the_intervals_one_degree_of_freedom_each():
    random = np.random.default_rng(0)
    X = random.standard_normal((170, 100))
    y = X.sum(axis=1) + random.standard_normal(170)
    frame = pd.DataFrame(X, index=np.arange(170)[::-1])
    band = sf.SplineRegressor().fit(frame, y).prediction_interval(frame).to_frame()
    assert band.index.equals(frame.index)
    assert 2 < (band.upper - band.fit).median() < 4
