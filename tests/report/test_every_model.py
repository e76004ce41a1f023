"""What holds for the reports of every regressor."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import splinefast as sf

MODELS = [
    sf.ABSRegressor(),
    sf.SplineRegressor(),
    sf.SplineRegressor(1, degree=3, grid=5),
    sf.SplineRegressor(degree=0, linear=[2]),
    sf.SplineRegressor(degree="auto", n_average=3),
    sf.BiresponseSplineRegressor(),
    sf.BiresponseSplineRegressor(n_average=3),
    sf.PCASplineRegressor(),
    sf.PCASplineRegressor(method="two-stage", max_knots=2),
    sf.PCRegressor(),
    sf.PLSRegressor(),
]


@pytest.fixture(params=MODELS, ids=repr)
def model(request):
    return clone(request.param)


@pytest.fixture
def data():
    random = np.random.default_rng(0)
    X = random.standard_normal((90, 3)) + random.standard_normal((90, 1))
    noise = 0.4 * (random.standard_normal((90, 2)) + random.standard_normal((90, 1)))
    Y = np.column_stack([np.abs(X[:, 0]) + X[:, 2], np.maximum(X[:, 1], 0)]) + noise
    return X, Y, random.uniform(0.5, 2, 90)


def figures(model, X):
    """Numbers from each report, in a list that does not depend on the units of X."""
    summary, mean = model.summary(), model.confidence_interval(X)
    return np.hstack(
        [summary.p_value, summary.r2, *summary.predictor_p_values, (mean.upper - mean.fit).ravel()]
    )


def test_reports_describe_the_fitted_model(model, data):
    X, Y, weights = data
    summary = model.fit(X, Y, weights).summary()
    for index, own in enumerate(summary):
        expected = [model.intercept_[index], *model.coef_[index]]
        assert_allclose(own.coef, expected, rtol=1e-9, atol=1e-12)
        assert (own.std_error[own.used] > 0).all()
    errors = Y - model.predict(X)
    assert_allclose(summary.sse, weights @ errors**2)
    assert_allclose(summary.r2.mean(), model.score(X, Y, weights))
    assert_allclose(model.residual_checks().residuals, errors.T, atol=1e-10)
    correlation = weights @ errors.prod(axis=1) / np.sqrt(summary.sse.prod())
    assert_allclose(summary.residual_correlation[0, 1], correlation)
    assert summary.p_value.max() < 1e-5
    assert summary.to_frame().index.names == ["response", "term"]
    interval = model.prediction_interval(4 * X)
    assert_allclose(interval.fit, model.predict(4 * X), atol=1e-9)
    assert interval.to_frame().shape == (90, 6)
    assert repr(pickle.loads(pickle.dumps(summary))) == repr(summary) == repr(model.summary())


def test_zero_weights_units_and_offsets_change_nothing(model, data):
    X, Y, weights = data
    expected = figures(model.fit(X[:70], Y[:70], weights[:70]), X)
    moved = X * [1e-6, 1, 1e5] + [0, 1e6, 0]
    model.fit(moved, Y, 1e4 * weights * (np.arange(90) < 70))
    assert_allclose(figures(model, moved), expected, rtol=1e-5)


def test_a_model_that_never_saw_its_rows_can_be_given_them(model, data, fit_without_rows):
    X, Y, weights = data
    expected = figures(model.fit(X, Y, weights), X)
    classical = model.summary("classical")
    fit_without_rows(model, X, Y, weights)
    assert repr(model.summary("classical")[0]) == repr(classical[0])
    assert model.summary().p_value[0] < 1e-3
    assert (model.summary().p_value >= classical.p_value).all()
    with pytest.raises(ValueError, match="restore_rows"):
        model.residual_checks()
    with pytest.raises(ValueError, match="not the training rows"):
        model.restore_rows(X, Y[::-1], weights)
    with pytest.raises(ValueError, match=r"\(90, 2\), not \(89, 2\)"):
        model.restore_rows(X[1:], Y[1:])
    assert_allclose(figures(model.restore_rows(X, Y, weights), X), expected)


@pytest.mark.parametrize("estimator", [sf.ABSRegressor(), sf.SplineRegressor(1, grid=4)], ids=repr)
def test_a_chunked_fit_has_the_same_table(estimator, data):
    X, Y, _ = data
    if isinstance(estimator, sf.SplineRegressor):
        estimator = clone(estimator).set_params(spacing="uniform")
    expected = clone(estimator).fit(X, Y[:, 0]).summary("classical").to_frame()
    model = clone(estimator).fit_chunks([(X[:40], Y[:40, 0]), (X[40:], Y[40:, 0])])
    pd.testing.assert_frame_equal(model.summary("classical").to_frame(), expected, rtol=1e-7)
    assert np.isfinite(model.prediction_interval(X).upper).all()


@pytest.mark.parametrize("case", ["constant y", "constant X", "exact", "few rows", "duplicates"])
def test_degenerate_data_give_reports_without_warnings(model, data, case):
    X, Y, _ = data
    X, Y = {
        "constant y": (X, Y * [0, 1] + 3),
        "constant X": (X * 0 + 36.6, Y),
        "exact": (X, X[:, :2] * 2),
        "few rows": (X[:3], Y[:3]),
        "duplicates": (np.sign(X[:, [0, 0, 1]]), Y),
    }[case]
    if case == "few rows" and model.get_params().get("n_knots") == 1:
        model.set_params(n_knots="auto")
    model.fit(X, Y)
    for tests in ("auto", "classical"):
        summary = model.summary(tests)
        p_values = np.hstack([summary.p_value, *summary.predictor_p_values])
        assert not ((p_values < 0) | (p_values > 1)).any()
        assert "nan" not in repr(summary).replace("covariance", "")
    if case == "constant y":
        assert not model.summary().p_value[0] < 0.5
    assert len(model.residual_checks().to_frame()) == 12
    assert_allclose(model.confidence_interval(X).fit, model.predict(X), atol=1e-9)
    assert model.equation("segments").text.startswith("y0 = ")


def test_bad_arguments(model, data):
    X, Y, _ = data
    for method in (model.summary, model.residual_checks, model.equation, model.plot_qq):
        with pytest.raises(NotFittedError):
            method()
    model.fit(X, Y)
    for call, message in [
        (lambda: model.summary("exact"), "tests must be one of"),
        (lambda: model.summary(level=95), "level must be"),
        (lambda: model.summary()["z"], "response names the column 'z'"),
        (lambda: model.equation("short"), "form must be one of"),
        (lambda: model.confidence_interval(X * np.inf), "X contains .*infinit"),
        (lambda: model.prediction_interval(X, sample_weight=[1]), "sample_weight must have"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_intervals_refuse_to_extrapolate_when_predictions_do(data):
    X, Y, _ = data
    with pytest.raises(ValueError, match="outside the training range"):
        sf.SplineRegressor(extrapolation="error").fit(X, Y).confidence_interval(2 * X)


@pytest.mark.parametrize("tests", ["auto", "classical"])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_a_constant_response_has_no_tests(model, data, tests, is_weighted):
    X, _, weights = data
    summary = model.fit(X, np.full(90, 36.6), weights if is_weighted else None).summary(tests)
    overall = summary.f_statistic, summary.p_value
    values = *overall, summary.t_values, summary.p_values, summary.predictor_p_values
    assert np.isnan(np.hstack(values)).all()
    assert np.isnan(model.residual_checks().durbin_watson)


@pytest.mark.parametrize("offset", [1, 1e6])
@pytest.mark.parametrize(
    "estimator", [sf.ABSRegressor(), sf.SplineRegressor(), sf.PLSRegressor(3)], ids=repr
)
def test_rounding_is_not_checked_as_if_it_were_error(estimator, data, offset):
    X, Y, _ = data
    y = 3 * X[:, 0] + offset
    checks = estimator.fit(X, y).residual_checks()
    assert np.isnan([*checks.table["statistic"][:4], *checks.table["p_value"]]).all()
    assert np.isnan(checks.standardized).all()
    assert np.isfinite(checks.leverage).all()
    checks = estimator.fit(X, y + 1e-7 * Y[:, 1]).residual_checks()
    assert np.isfinite(checks.table["statistic"]).all()


@pytest.mark.parametrize(
    ("estimator", "options"),
    [
        (sf.PLSRegressor(2), {"scale": False}),
        (sf.SplineRegressor(knots={0: [0]}), {"degree": "auto"}),
        (sf.ABSRegressor(), {"rtol": 0.5}),
        (sf.PCASplineRegressor(), {"n_components": 2}),
    ],
    ids=repr,
)
def test_options_set_after_the_fit_wait_for_a_refit(estimator, options, data):
    X, Y, _ = data
    X = X * [1, 10, 100] + [5, 0, 0]
    expected = repr(estimator.fit(X, Y).summary())
    assert repr(estimator.set_params(**options).summary()) == expected
    with pytest.raises(ValueError, match="infinit"):
        estimator.fit(X * np.inf, Y)
    assert repr(estimator.summary()) == expected
    assert repr(estimator.fit(X, Y).summary()) == repr(clone(estimator).fit(X, Y).summary())


def test_the_refits_are_made_once_for_each_fit(data, monkeypatch):
    X, Y, _ = data
    fits, original = [], sf.SplineRegressor._refit
    monkeypatch.setattr(sf.SplineRegressor, "_refit", lambda *own: fits.append(1) or original(*own))
    model = sf.SplineRegressor().fit(X, Y)
    model.predict(X)
    assert not fits
    model.confidence_interval(X)
    assert (count := len(fits))
    pickle.loads(pickle.dumps(model)).prediction_interval(X)
    model.forget_rows().restore_rows(X, Y).confidence_interval(X)
    assert len(fits) == count
    expected = clone(model).fit(X, -Y).confidence_interval(X)
    assert_allclose(model.fit(X, -Y).confidence_interval(X).upper, expected.upper)


@pytest.mark.parametrize("estimator", [sf.BiresponseSplineRegressor, sf.PCASplineRegressor])
@pytest.mark.parametrize("seed", range(8))
def test_leverages_sum_to_about_the_rank_whichever_way_the_knots_face(estimator, seed):
    random = np.random.default_rng(seed)
    x = random.standard_normal((500, 1))
    Y = np.hstack([np.abs(x), np.sin(2 * x)]) + 0.3 * random.standard_normal((500, 2))
    model = estimator().fit(x, Y)
    assert_allclose(model.residual_checks().leverage.sum(axis=1), model.summary().rank, rtol=0.02)
