"""PCR and PLS as estimators: their fits, attributes and inputs."""

import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import reference_components as reference
import splinefast as sf
from processes import run_python
from reference_components import linear_data
from reference_data import regression_set
from splinefast import _splinefast


@pytest.fixture(params=[sf.PCRegressor, sf.PLSRegressor])
def estimator(request):
    return request.param


@pytest.fixture(params=[False, True], ids=["unscaled", "scaled"])
def scale(request):
    return request.param


@given(
    rows=st.integers(2, 90),
    columns=st.integers(1, 70),
    responses=st.integers(1, 5),
    count=st.integers(0, 9),
    scale=st.booleans(),
    order=st.sampled_from("CF"),
)
def test_fit_equals_the_reference(
    estimator, instruction_set, rows, columns, responses, count, scale, order
):
    X, Y = linear_data(rows + 11, columns, responses)
    new, X, Y = X[:11].copy(order), X[11:].copy(order), Y[11:]
    weights = np.linspace(0.2, 4, rows)
    count = min(count, rows - 1, columns)
    model = estimator(count, scale=scale).fit(X, Y, weights)
    partial = estimator is sf.PLSRegressor
    expected = reference.predictions(X, Y, weights, new, count, partial=partial, scale=scale)[-1]
    assert_allclose(model.predict(new), expected, atol=1e-8)
    assert_allclose(model.intercept_ + new @ model.coef_.T, expected, atol=1e-8)


@pytest.mark.parametrize("shape", [(60, 8), (20, 50)])
def test_pcr_equals_scikit_learn(shape):
    X, Y = linear_data(*shape, 2)
    steps = StandardScaler(), PCA(4, svd_solver="full"), LinearRegression()
    expected = make_pipeline(*steps).fit(X, Y)
    model = sf.PCRegressor(4).fit(X, Y)
    assert_allclose(model.predict(X), expected.predict(X), rtol=1e-9)
    assert_allclose(model.components_, expected[1].components_, atol=1e-11)
    assert_allclose(model.explained_variance_ratio_, expected[1].explained_variance_ratio_)


@pytest.mark.parametrize("shape", [(60, 8), (20, 50)])
@pytest.mark.parametrize("responses", [1, 3])
def test_pls_equals_scikit_learn(shape, responses, scale):
    X, Y = linear_data(*shape, responses)
    expected = PLSRegression(4, scale=scale, tol=1e-26, max_iter=5000).fit(X, Y)
    model = sf.PLSRegressor(4, scale=scale).fit(X, Y)
    signs = np.sign(np.sum(model.scores_ * expected.x_scores_, axis=0))
    assert_allclose(model.coef_, expected.coef_, atol=1e-9)
    assert_allclose(model.scores_ * signs, expected.x_scores_, atol=1e-9)
    assert_allclose(model.loadings_.T * signs, expected.x_loadings_, atol=1e-9)


@pytest.mark.parametrize("shape", [(60, 8), (20, 50)])
def test_attributes_describe_the_fit(estimator, scale, shape):
    X, Y = linear_data(*shape, 2)
    weights = np.linspace(1, 9, len(X))
    model = estimator(4, scale=scale).fit(X, Y, weights)
    Z = (X - model.mean_) / model.scale_
    scores = model.scores_
    centred = Y - np.average(Y, axis=0, weights=weights)
    assert model.rmsep_ is None
    assert_array_equal(model.transform(X), scores)
    assert_allclose(scores, Z @ model.components_.T, atol=1e-11)
    covariance = (scores.T * weights / weights.mean()) @ scores / (len(X) - 1)
    assert_allclose(covariance, np.diag(model.explained_variance_), atol=1e-10)
    assert_allclose(centred - scores @ model.y_loadings_, Y - model.predict(X), atol=1e-10)
    assert_allclose(model.rss_, weights @ (Y - model.predict(X)) ** 2)
    assert_allclose(model.tss_, weights @ centred**2)
    assert_allclose(model.y_explained_variance_ratio_.sum(axis=0), 1 - model.rss_ / model.tss_)
    left = np.sum(weights @ (Z - scores @ model.loadings_) ** 2) / np.sum(weights @ Z**2)
    assert_allclose(model.explained_variance_ratio_.sum(), 1 - left)


@pytest.mark.parametrize("noise", [1, 1e-3, 1e-9])
@pytest.mark.parametrize("extra", ["none", "constant", "repeat"])
def test_a_few_components_of_many_rows(estimator, scale, noise, extra):
    random = np.random.default_rng(0)
    factors = random.standard_normal((4500, 2))
    X = factors @ random.standard_normal((2, 9)) + noise * random.standard_normal((4500, 9)) + 3
    X[:, 8] = {"none": X[:, 8], "constant": 36.6, "repeat": X[:, 0]}[extra]
    Y = factors + noise * random.standard_normal((4500, 2))
    weights = random.uniform(0.2, 4, 4500)
    partial = estimator is sf.PLSRegressor
    expected = reference.predictions(X, Y, weights, X, 3, partial=partial, scale=scale)
    for count in (2, 3):
        model = estimator(count, scale=scale).fit(X, Y, weights)
        assert_allclose(model.predict(X), expected[count], atol=1e-10)
        assert_allclose(model.rss_, weights @ (Y - expected[count]) ** 2, rtol=1e-6)


def test_a_flat_response_gives_flat_results(estimator):
    X, Y = linear_data(30, 4, 1)
    flat, column = estimator().fit(X, Y[:, 0]), estimator().fit(X, Y)
    assert (flat.coef_.shape, column.coef_.shape) == ((4,), (1, 4))
    assert (flat.rmsep_.shape, column.rmsep_.shape) == ((5,), (5, 1))
    assert (flat.predict(X).shape, column.predict(X).shape) == ((30,), (30, 1))
    assert isinstance(flat.intercept_, float)


@pytest.mark.parametrize("options", [{}, {"scale": False}])
def test_check_estimator(estimator, options):
    reason = "weights are precisions, so a repeated row is not a heavier one"
    expected = {"check_sample_weight_equivalence_on_dense_data": reason}
    results = check_estimator(
        estimator(**options), expected_failed_checks=expected, on_skip=None, on_fail=None
    )
    assert results
    assert [own for own in results if own["status"] == "failed"] == []


def test_pipelines_and_grid_search(estimator):
    X, Y = linear_data(40, 4, 2)
    search = GridSearchCV(estimator(), {"n_components": [1, 4]}, cv=3).fit(X, Y)
    assert search.best_params_ == {"n_components": 4}
    chained = make_pipeline(estimator(2), LinearRegression()).fit(X, Y)
    assert_allclose(chained.predict(X), estimator(2).fit(X, Y).predict(X))


@pytest.mark.parametrize("library", [pd, pl])
def test_data_frames(estimator, library):
    X, Y = linear_data(30, 3, 2)
    frame = library.DataFrame(dict(zip("abc", X.T, strict=True)))
    responses = library.DataFrame(dict(zip("uv", Y.T, strict=True)))
    model = estimator(2).set_output(transform=library.__name__).fit(frame, responses)
    assert_allclose(model.predict(frame), estimator(2).fit(X, Y).predict(X))
    prefix = estimator.__name__.lower()
    assert list(model.transform(frame).columns) == [f"{prefix}0", f"{prefix}1"]
    with pytest.raises(ValueError, match="feature names"):
        model.predict(frame[["b", "a", "c"]])


def test_pickles_load_in_a_new_process():
    X, Y = linear_data(30, 3, 2)
    X = pd.DataFrame(X, columns=list("abc"))
    models = [sf.PCRegressor().fit(X, Y), sf.PLSRegressor().fit(X, Y)]
    script = (
        "import pickle, sys; models, X = pickle.load(sys.stdin.buffer);"
        "pickle.dump([model.predict(X) for model in models], sys.stdout.buffer)"
    )
    output = run_python(script, input=pickle.dumps((models, X)))
    assert_array_equal(pickle.loads(output), [model.predict(X) for model in models])


@pytest.mark.parametrize("dtype", [float, np.int64])
def test_large_offset(estimator, scale, dtype):
    steps = np.arange(60)
    X = (1_800_000_000 + steps).astype(dtype)[:, None]
    model = estimator(scale=scale).fit(X, 5 + steps / 2)
    assert_allclose(model.coef_, [0.5], rtol=1e-14)
    assert_allclose(model.predict(X), 5 + steps / 2, rtol=1e-14)


@pytest.mark.parametrize(
    "sizes", [(1e4, 1e-3), (1, 1e-20), (1, 1e-28), (1e200, 1e195), (1e-200, 1e-195)]
)
def test_units_do_not_decide_the_rank(estimator, scale, sizes):
    Z = np.random.default_rng(0).standard_normal((50, 2))
    model = estimator(scale=scale).fit(Z * sizes, Z.sum(axis=1))
    assert model.n_components_ == 2
    assert_allclose(model.coef_ * sizes, [1, 1], rtol=1e-12)
    assert model.rmsep_[2] < 1e-12


@pytest.mark.parametrize("seed", range(10))
def test_predictors_of_any_size_give_least_squares(estimator, seed):
    X, Y = linear_data(20, 4, 2, seed)
    sizes = [1e-27, 1, 1e-26, 1e-1]
    model = estimator(4, scale=False).fit(X * sizes, Y)
    assert_allclose(model.coef_ * sizes, LinearRegression().fit(X, Y).coef_, atol=1e-11)


def test_null_directions_are_dropped_in_any_order(estimator, scale):
    X, Y = (frame.to_numpy() for frame in regression_set("nhanes_dxa_80x73_exact"))
    random = np.random.default_rng(0)
    weights = random.uniform(0.1, 10, 80)
    fitted = []
    for _ in range(4):
        rows, columns = random.permutation(80), random.permutation(73)
        with pytest.warns(UserWarning, match="only 49"):
            model = estimator(73, scale=scale).fit(X[rows][:, columns], Y[rows], weights[rows])
        fitted.append(model.predict(X[:, columns]))
    assert_allclose(fitted[1:], [fitted[0]] * 3, rtol=1e-8)


def test_a_sum_column_with_an_offset(estimator, scale):
    X, Y = linear_data(50, 2, 1)
    X += 1e6
    model = estimator(scale=scale).fit(np.column_stack([X, X.sum(axis=1)]), Y)
    assert len(model.rmsep_) == 3
    assert np.abs(model.coef_).max() < 10


def test_a_constant_beside_a_tiny_predictor(estimator, scale):
    z = np.random.default_rng(0).standard_normal(77)
    model = estimator(scale=scale).fit(np.column_stack([np.full(77, 36.6), 1e-20 * z]), z)
    assert_allclose(model.coef_, [0, 1e20], rtol=1e-13)


@pytest.mark.parametrize("cv", [None, 3])
def test_constant_responses(estimator, scale, cv):
    X, Y = linear_data(30, 6, 1)
    alone = estimator(scale=scale, cv=cv).fit(X, Y)
    model = estimator(scale=scale, cv=cv).fit(X, np.column_stack([np.full(30, 3), Y]))
    assert_array_equal(model.predict(X)[:, 0], 3)
    assert_allclose(model.predict(X)[:, 1:], alone.predict(X), rtol=1e-10)
    assert_allclose(model.rmsep_[:, 1:], alone.rmsep_, rtol=1e-10)
    only = estimator(scale=scale, cv=cv).fit(X, np.full(30, 3))
    assert only.n_components_ == 0
    assert_array_equal(only.predict(X), 3)


def test_proportional_responses(estimator, scale):
    X, Y = linear_data(30, 6, 1)
    both = estimator(scale=scale).fit(X, Y * [1, 2])
    assert_allclose(both.predict(X), estimator(scale=scale).fit(X, Y).predict(X) * [1, 2])


@pytest.mark.parametrize("factor", [1 / 18, 1e-200, 1e200])
def test_the_units_of_a_response_change_only_its_own_results(estimator, factor):
    X, Y = (frame.to_numpy() for frame in regression_set("diabetes_virginia"))
    model, changed = estimator().fit(X, Y), estimator().fit(X, Y * [factor, 1])
    assert_allclose(changed.components_, model.components_, atol=1e-10)
    assert_allclose(changed.coef_.T, model.coef_.T * [factor, 1], rtol=1e-9)
    assert_allclose(changed.rmsep_, model.rmsep_ * [factor, 1], rtol=1e-10)


def test_layouts_and_types(estimator, tmp_path):
    X, Y = (np.round(values * 4) for values in linear_data(30, 5, 2))
    expected = estimator().fit(X, Y).predict(X)
    np.save(tmp_path / "X.npy", X)
    for variant in (
        np.asfortranarray(X),
        np.repeat(X, 2, axis=1)[:, ::2],
        X[::-1, ::-1].copy()[::-1, ::-1],
        np.load(tmp_path / "X.npy", mmap_mode="r"),
        *(X.astype(dtype) for dtype in ("f4", ">f8", "i2")),
        X.tolist(),
    ):
        assert_allclose(estimator().fit(variant, Y).predict(variant), expected, atol=1e-11)
        assert_array_equal(variant, X)
    flags = X > 8
    assert_allclose(estimator().fit(flags, Y).coef_, estimator().fit(flags * 1.0, Y).coef_)


@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (np.inf, "infinity")])
def test_values_that_are_not_finite_are_named(estimator, value, word):
    X, Y = linear_data(20, 5, 2)
    X[:, 1] = 1
    model = estimator(4).fit(X, Y)
    for name in ("X", "y", "sample_weight"):
        arguments = {"X": X.copy(), "y": Y.copy(), "sample_weight": np.ones(20)}
        arguments[name].flat[1] = value
        with pytest.raises(ValueError, match=f"{name} contains {word}"):
            model.fit(**arguments)
    X[7, 1] = value
    for method in (model.predict, model.transform, estimator(0).fit(X[:5], Y[:5]).transform):
        with pytest.raises(ValueError, match=f"X contains {word} in column 1, row 7"):
            method(X)


@pytest.mark.parametrize(
    ("options", "groups", "message"),
    [
        ({"n_components": "auto"}, None, "n_components must be 'loo'"),
        ({"n_components": 0.9}, None, "n_components must be an integer"),
        ({"max_components": -1}, None, "max_components must be at least 0"),
        ({"scale": "no"}, None, "scale must be True or False"),
        ({"n_threads": 0}, None, "n_threads must be"),
        ({"cv": []}, None, "no test rows"),
        ({"cv": [([], [1])]}, None, "split 0 of cv has no training rows"),
        ({"cv": [([0, 1], [99])]}, None, "split 0 of cv does not index"),
        ({"cv": GroupKFold(2)}, [0, 1], "groups has 2 rows"),
        ({"cv": GroupKFold(2)}, None, "'groups' parameter should not be None"),
    ],
)
def test_bad_options(estimator, options, groups, message):
    X, Y = linear_data(12, 3, 1)
    model = estimator(**options)
    with pytest.raises(ValueError, match=message):
        model.fit(X, Y, groups=groups)
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_the_extension_checks_its_arguments():
    X, Y = linear_data(12, 3, 1)
    for kernel in (_splinefast.fit_components, _splinefast.validate_components):
        for x, y, weights, count, message in [
            (X, Y[1:], None, 1, "different numbers of rows"),
            (X[:0], Y[:0], None, 1, "empty"),
            (X, Y[:, :0], None, 1, "needs a response"),
            (X, Y, np.ones(3), 1, "one weight for each row"),
            (X, Y, np.zeros(12), 1, "positive"),
            (X, Y, None, -1, "negative"),
            (X * np.nan, Y, None, 1, "NaN"),
        ]:
            with pytest.raises(ValueError, match=message):
                kernel(x, y, weights, True, True, count, 0)
    with pytest.raises(ValueError, match="wrong number of columns"):
        _splinefast.project_centred(X, np.zeros(2), np.ones((3, 1)), 0)


def threaded_curve(estimator):
    return estimator(n_threads=2).fit(*linear_data(400, 12, 2)).rmsep_


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_threads_and_forks(estimator):
    expected = threaded_curve(estimator)
    with ThreadPoolExecutor(4) as pool:
        assert_array_equal(list(pool.map(threaded_curve, [estimator] * 4)), [expected] * 4)
    if "fork" not in multiprocessing.get_all_start_methods():
        return
    with multiprocessing.get_context("fork").Pool(2) as pool:
        curves = pool.map_async(threaded_curve, [estimator] * 2).get(timeout=60)
    assert_array_equal(curves, [expected] * 2)
