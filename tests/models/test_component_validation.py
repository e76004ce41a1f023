"""The held-out errors of PCR and PLS, and the count that they choose."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GroupKFold, KFold, LeaveOneOut, PredefinedSplit, ShuffleSplit

import reference_components as reference
import splinefast as sf
from reference_components import linear_data
from reference_data import regression_set

pytestmark = [
    pytest.mark.parametrize("scale", [False, True], ids=["unscaled", "scaled"]),
    pytest.mark.parametrize("estimator", [sf.PCRegressor, sf.PLSRegressor]),
]


def assert_refitted_curve(model, X, Y, weights=None, splits=None, rtol=1e-8):
    partial = isinstance(model, sf.PLSRegressor)
    count = len(model.rmsep_) - 1
    expected = reference.rmsep(
        X, Y, count, weights=weights, splits=splits, partial=partial, scale=model.scale
    )
    assert_allclose(model.rmsep_, expected, rtol=rtol)


@settings(max_examples=15)
@given(
    rows=st.integers(2, 22),
    columns=st.integers(1, 18),
    responses=st.integers(1, 5),
    weighted=st.booleans(),
)
def test_leave_one_out_equals_refitting(
    estimator, scale, instruction_set, rows, columns, responses, weighted
):
    X, Y = linear_data(rows, columns, responses)
    weights = np.random.default_rng(1).uniform(0.1, 5, rows) if weighted else None
    model = estimator(scale=scale).fit(X, Y, weights)
    assert len(model.rmsep_) == min(rows - 1, columns) + 1
    assert_refitted_curve(model, X, Y, weights)


def awkward_data(kind):
    X, Y = linear_data(*((10, 15) if kind.startswith("wide") else (25, 5)), 2)
    weights = np.ones(len(X))
    if kind.endswith("outlier"):
        X[3, 1] = 1e5
    elif kind.endswith("repeats"):
        X[:2] = X[2:4]
    elif kind.endswith("indicator"):
        X[:, 2] = np.arange(len(X)) == 4
    elif kind == "outlying response":
        Y[3, 0] = 1e9
    elif kind == "heavy row":
        weights[2] = 1e7
    elif kind == "dependent":
        X[:, 3], X[:, 4] = X[:, 0] + X[:, 1], 36.6
    elif kind == "dependent but for one row":
        X[1:, 3] = X[1:, 0] - X[1:, 1]
    return X, Y, weights


@pytest.mark.parametrize(
    "kind",
    [
        "outlier",
        "repeats",
        "indicator",
        "wide outlier",
        "wide repeats",
        "wide indicator",
        "outlying response",
        "heavy row",
        "dependent",
        "dependent but for one row",
    ],
)
def test_awkward_rows(estimator, scale, kind):
    X, Y, weights = awkward_data(kind)
    assert_refitted_curve(estimator(scale=scale).fit(X, Y, weights), X, Y, weights, rtol=1e-7)


def test_all_components_give_least_squares_on_a_graded_factorial(estimator, scale):
    levels = np.array(list(itertools.product([-1.0, 0, 1], repeat=3)))
    y = levels @ [1, 2, 3] + np.random.default_rng(0).standard_normal(27)
    design = np.column_stack([np.ones(27), levels])
    hat = design @ np.linalg.pinv(design)
    expected = np.sqrt(np.mean(((y - hat @ y) / (1 - np.diag(hat))) ** 2))
    model = estimator(scale=scale).fit(levels * [1, 1e-3, 1e-11], y)
    assert_allclose(model.rmsep_[-1], expected, rtol=1e-8)


@pytest.mark.parametrize("name", ["tecator", "gasoline_nir", "nhanes_dxa_80x73_exact"])
def test_real_data(estimator, scale, name):
    X, Y = (frame.to_numpy()[:40] for frame in regression_set(name))
    assert_refitted_curve(estimator(scale=scale, max_components=25).fit(X, Y), X, Y)


def test_many_rows_at_any_thread_count(estimator, scale):
    X, Y = linear_data(5000, 6, 2)
    model = estimator(scale=scale, n_threads=1).fit(X, Y)
    assert_array_equal(estimator(scale=scale, n_threads=3).fit(X, Y).rmsep_, model.rmsep_)
    basis = np.linalg.qr(np.column_stack([np.ones(5000), X]))[0]
    errors = (Y - basis @ (basis.T @ Y)) / (1 - np.sum(basis**2, axis=1))[:, None]
    assert_allclose(model.rmsep_[-1], np.sqrt(np.mean(errors**2, axis=0)), rtol=1e-10)


@pytest.mark.parametrize(
    "cv", [KFold(4), ShuffleSplit(3, test_size=5, random_state=0), GroupKFold(3), LeaveOneOut()]
)
@pytest.mark.parametrize("columns", [6, 30])
def test_splitters(estimator, scale, cv, columns):
    X, Y = linear_data(18, columns, 2)
    weights = np.linspace(1, 3, 18)
    groups = np.arange(18) // 3 if isinstance(cv, GroupKFold) else None
    model = estimator("cv", scale=scale, cv=cv).fit(X, Y, weights, groups)
    assert_refitted_curve(model, X, Y, weights, list(cv.split(X, Y, groups)))


def test_rows_of_weight_zero_affect_nothing(estimator, scale):
    X, Y = linear_data(20, 4, 2)
    used = np.arange(20) % 5 != 1
    Y[~used] = 1e9
    folds = np.arange(20) % 3
    kept = PredefinedSplit(folds[used])
    given = PredefinedSplit(folds)
    for cv, same in [(None, None), (4, KFold(4)), (given, kept), (list(given.split()), kept)]:
        model = estimator(scale=scale, cv=cv).fit(X, Y, 3.0 * used)
        expected = estimator(scale=scale, cv=same).fit(X[used], Y[used])
        assert_allclose(model.rmsep_, expected.rmsep_, rtol=1e-11)
        assert_allclose(model.coef_, expected.coef_, rtol=1e-10)
        assert_allclose(model.rss_, 3 * expected.rss_)
        assert model.n_samples_ == 16


def test_the_count_minimises_the_standardised_error(estimator, scale):
    X, Y = linear_data(30, 20, 2)
    Y *= [1, 1000]
    model = estimator(scale=scale).fit(X, Y)
    assert model.n_components_ == np.argmin(np.sum(model.rmsep_**2 / Y.var(axis=0), axis=1))
    assert_array_equal(model.coef_, estimator(model.n_components_, scale=scale).fit(X, Y).coef_)


def test_the_default_search_goes_as_far_as_needed(estimator, scale):
    random = np.random.default_rng(0)
    X = random.standard_normal((120, 45))
    y = X.sum(axis=1) + 0.01 * random.standard_normal(120)
    rotation = np.linalg.qr(random.standard_normal((45, 45)))[0]
    model = estimator(scale=scale).fit(X * np.geomspace(1, 1e-6, 45) @ rotation, y)
    assert model.n_components_ == 45


def test_counts_stop_at_the_rank(estimator, scale):
    X, y = np.array([[1, 5], [-1, 5], [1, 5], [-1, 5]]), np.array([2, 0, 2, 0])
    with pytest.warns(UserWarning, match="n_components=2, but the data have only 1") as caught:
        model = estimator(2, scale=scale).fit(X, y)
    assert caught[0].filename == __file__
    assert model.n_components_ == 1
    assert_allclose(model.coef_, [1, 0])
    for cv in (None, 2):
        with pytest.warns(UserWarning, match="max_components=2, but a fold has only 1") as caught:
            model = estimator(max_components=2, scale=scale, cv=cv).fit(X, y)
        assert caught[0].filename == __file__
        assert_allclose(model.rmsep_[1:], [0], atol=1e-14)
