"""Offsets, units and the scale of the weights change no fit."""

import numpy as np
import pytest

import splinefast as sf
from brute_force import assert_same_knots
from every_call import KERNELS, regressors, splines, two_responses
from every_estimator import fitted
from reference_data import regression_set


@pytest.mark.parametrize("dtype", [float, np.int64])
def test_large_offset_in_the_kernels(dtype):
    k = np.arange(60)
    x, y = (1_800_000_000 + k).astype(dtype), 5 + k / 2
    fit = sf.lstsq(np.column_stack([np.ones(60, dtype), x]), y)
    assert (fit.rank, fit.x[1]) == (2, pytest.approx(0.5, rel=1e-15))
    y = y + np.sin(k / 5)
    for degree in (1, 3):
        near, far = (sf.search_knots(v, y, 2, degree=degree, grid=v[5:55:5]) for v in (k, x))
        assert_same_knots(far.knots, [near.knots[0] + 1.8e9])
        assert (far.rank, far.gcv) == (degree + 3, pytest.approx(near.gcv, rel=1e-10))
        assert sf.gcv_scores(x, y, [far.knots], degree=degree).rss[0] == pytest.approx(near.rss)


@regressors
@pytest.mark.parametrize("dtype", [float, np.int64])
def test_large_offset(model, dtype):
    k = np.arange(60)[:, None]
    x = (1_800_000_000 + k).astype(dtype)
    for options in [{"degree": 1}, {"degree": 3}] if hasattr(model, "degree") else [{}]:
        line = fitted(model, x, 5 + k[:, 0] / 2, **options)
        np.testing.assert_allclose(line.predict(x), 5 + k[:, 0] / 2, atol=1e-9)
        y = np.sin(k[:, 0] / 9) + np.cos(k[:, 0] * 7) / 9
        near, far = fitted(model, k, y, **options), fitted(model, x, y, **options)
        # Knots near 1.8e9 are rounded to 2e-7.
        np.testing.assert_allclose(far.predict(x), near.predict(k), atol=1e-7)


@pytest.mark.parametrize("is_chunked", [False, True])
def test_pca_with_a_large_mean(is_chunked):
    X = np.random.default_rng(0).standard_normal((500, 3)) * [3, 2, 1]
    model = sf.PCASplineRegressor(3, scale=False)
    if is_chunked:
        model.fit_chunks(sf.row_chunks(X + 1e9, X[:, 0], rows=200))
    else:
        model.fit(X + 1e9, X[:, 0])
    np.testing.assert_allclose(
        model.explained_variance_, np.linalg.eigvalsh(np.cov(X.T))[::-1], rtol=1e-7
    )


@regressors
def test_units_do_not_decide_the_rank(model):
    z = np.random.default_rng(0).standard_normal((50, 2))
    X, y = z * [1e4, 1e-3], z.sum(axis=1)
    assert sf.lstsq(X, y).rank == 2
    options = {"loading_threshold": 0} if isinstance(model, sf.PCASplineRegressor) else {}
    assert fitted(model, X, y, **options).score(X, y) == pytest.approx(1, abs=1e-12)


@splines
@pytest.mark.parametrize(("x_unit", "y_unit"), [(1e3, 1e-8), (1e-3, 1e8), (1e-100, 1e100)])
def test_selection_does_not_depend_on_units(model, x_unit, y_unit):
    X, Y = (frame.to_numpy() for frame in regression_set("lidar"))
    plain, scaled = fitted(model, X, Y[:, 0]), fitted(model, X * x_unit, Y[:, 0] * y_unit)
    np.testing.assert_allclose(scaled.predict(X * x_unit) / y_unit, plain.predict(X), atol=1e-11)
    if isinstance(model, sf.SplineRegressor):
        np.testing.assert_allclose(scaled.knots_[0] / x_unit, plain.knots_[0], rtol=1e-13)


@regressors
def test_a_response_s_units_change_nothing_else(model):
    X, Y = (frame.to_numpy() for frame in regression_set("diabetes_virginia"))
    plain, scaled = fitted(model, X, Y), fitted(model, X, Y / [18, 1])
    np.testing.assert_allclose(scaled.predict(X) * [18, 1], plain.predict(X), rtol=1e-9)
    np.testing.assert_allclose(scaled.rss_ * [18**2, 1], plain.rss_, rtol=1e-9)
    for name in {"knots_", "n_components_"} & set(vars(plain)):
        np.testing.assert_equal(getattr(scaled, name), getattr(plain, name))


@splines
@pytest.mark.parametrize("size", [1e-200, 7, 1e200])
def test_scaling_all_weights_changes_no_prediction(model, size):
    X, Y = two_responses()
    weights = np.random.default_rng(2).uniform(0.5, 2, len(X))
    expected = fitted(model, X, Y, weights).predict(X)
    np.testing.assert_allclose(fitted(model, X, Y, size * weights).predict(X), expected, atol=1e-10)


@regressors
def test_rows_of_weight_zero_affect_nothing(model):
    x = np.arange(12.0)[:, None]
    y, weights = x[:, 0] + np.sin(3 * x[:, 0]), np.repeat([1, 0], [8, 4])
    whole, part = fitted(model, x, y, weights), fitted(model, x[:8], y[:8])
    np.testing.assert_allclose(whole.predict(x), part.predict(x), atol=1e-12)
    for name in {"knots_", "df_", "gcv_", "n_samples_"} & set(vars(part)):
        np.testing.assert_allclose(getattr(whole, name), getattr(part, name), rtol=1e-12)


@pytest.mark.parametrize(
    "name", ["lstsq", "Factorization", "knot_grid", "gcv_scores", "search_knots", "Moments"]
)
def test_rows_of_weight_zero_affect_no_kernel(name):
    X, Y = two_responses(30)
    X[-4:], Y[-4:] = 1e300, -1e300
    expected = KERNELS[name](X[:26], Y[:26], None)
    np.testing.assert_allclose(
        KERNELS[name](X, Y, np.repeat([1, 0], [26, 4])), expected, atol=1e-12
    )
