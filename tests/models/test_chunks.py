import pickle
import uuid
from functools import partial

import dask.array
import dask.dataframe
import numpy as np
import pandas as pd
import pytest
from dask.distributed import Client, LocalCluster
from sklearn.base import clone

import splinefast as sf
from brute_force import assert_same_knots, awkward_data

MODELS = [
    sf.ABSRegressor(),
    sf.ABSRegressor(fit_intercept=False),
    sf.SplineRegressor(),
    sf.SplineRegressor(degree=3, n_average=3),
    sf.SplineRegressor(2, layout="aligned", grid=12),
    sf.SplineRegressor([2, 0, 1, 1], degree=3, grid=8),
    sf.SplineRegressor(knots=[[0], [], [1, 1.001], []], degree=3),
    sf.BiresponseSplineRegressor(degree=[1, 2]),
    sf.BiresponseSplineRegressor(share_knots=True),
    sf.PCASplineRegressor(),
    sf.PCASplineRegressor(2, method="two-stage", max_knots=3),
]


def data(kind="normal", rows=1500):
    """Sorted, so that no chunk is like the whole, and with weights that are 0 for a long run."""
    X, y = awkward_data(0, rows, 4, kind)
    random = np.random.default_rng(1)
    Y = np.column_stack([y, 50 * (X[:, 1] ** 2 + y + 0.5 * random.standard_normal(rows)) + 1e4])
    weights = random.uniform(0.5, 2, rows)
    weights[400:800] = 0
    order = np.argsort(X[:, 0])
    return X[order], Y[order], weights


def assert_same_fit(model, expected, X):
    np.testing.assert_allclose(model.predict(X), expected.predict(X), rtol=1e-9, atol=1e-8)
    np.testing.assert_allclose(model.rss_, expected.rss_, rtol=1e-8)
    if isinstance(model, sf.SplineRegressor):
        np.testing.assert_equal(model.knots_, expected.knots_)


@pytest.mark.parametrize("model", MODELS, ids=str)
@pytest.mark.parametrize("kind", ["normal", "collinear"])
def test_chunks_give_the_fit_in_memory(model, kind):
    X, Y, weights = data(kind)
    chunked = clone(model).fit_chunks(sf.row_chunks(X, Y, weights, rows=333))
    assert_same_fit(chunked, clone(model).fit(X, Y, weights), X)


@pytest.mark.parametrize("rows", [100, 200, 450])
def test_rounding_does_not_decide_how_far_two_close_knots_move(rows):
    (X, Y, weights), model = data("collinear"), sf.BiresponseSplineRegressor(degree=[1, 2])
    chunked = clone(model).fit_chunks(sf.row_chunks(X, Y, weights, rows=rows))
    assert_same_fit(chunked, model.fit(X, Y, weights), X)


def test_a_memory_map_and_a_function_are_sources(tmp_path):
    X, Y, _ = data()
    np.save(tmp_path / "X.npy", X.astype(np.float32))
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    model = sf.SplineRegressor().fit_chunks(lambda: iter(sf.row_chunks(mapped, Y[:, 0], rows=500)))
    assert_same_fit(model, sf.SplineRegressor().fit(mapped, Y[:, 0]), X)


@pytest.mark.parametrize("degree", [1, 3])
def test_more_rows_than_the_sample_give_the_same_knots_on_the_same_grid(degree):
    X, Y, weights = data(rows=90_000)
    model = sf.SplineRegressor(grid=sf.knot_grid(X, 15), degree=degree)
    chunked = clone(model).fit_chunks(sf.row_chunks(X, Y, weights, rows=20_000))
    assert_same_fit(chunked, model.fit(X, Y, weights), X[::50])


@pytest.mark.parametrize("model", [sf.SplineRegressor, sf.BiresponseSplineRegressor])
@pytest.mark.parametrize(
    "options",
    [{}, {"degree": 3}, {"degree": 0, "linear": ["b"]}, {"n_knots": [1, 2, 0, 1], "degree": 2}],
)
def test_moments_add_and_pickle(model, options):
    X, Y, weights = data()
    X, Y, weights = pd.DataFrame(X, columns=list("abcd")), pd.DataFrame(Y), weights
    grid = [*sf.knot_grid(X.iloc[:, :2], 9), [], [-1, 0, 1]]
    shared = {name: options[name] for name in ("degree", "linear") if name in options}
    parts = [
        sf.Moments.of(*chunk[:2], grid, weights=chunk[2], **shared)
        for chunk in sf.row_chunks(X, Y, weights, rows=400)
    ]
    total = pickle.loads(pickle.dumps(sum(parts)))
    assert total.rows == np.count_nonzero(weights)
    assert_same_fit(
        model(**options).fit_moments(total), model(grid=grid, **options).fit(X, Y, weights), X
    )


def test_moments_of_collinear_predictors_give_the_fit_in_memory():
    X, Y, _ = data("collinear")
    grid = sf.knot_grid(X, 6)
    model = sf.SplineRegressor(1).fit_moments(sf.Moments.of(X, Y[:, 0], grid))
    expected = sf.SplineRegressor(1, grid=grid).fit(X, Y[:, 0])
    assert_same_fit(model, expected, X)
    assert model.df_ == expected.df_


def test_bad_chunks_are_explained():
    X, Y, _ = data()
    model, chunks = sf.SplineRegressor(), sf.row_chunks(X, Y, rows=500)
    with pytest.raises(TypeError, match="read more than once"):
        model.fit_chunks(iter(chunks))
    with pytest.raises(ValueError, match="same columns"):
        model.fit_chunks([*chunks, (X[:, :2], Y)])
    with pytest.raises(ValueError, match="chunk 3: X contains infinity in column 0"):
        model.fit_chunks([*chunks, (X + np.inf, Y)])
    with pytest.raises(ValueError, match="chunks are empty"):
        model.fit_chunks([])
    with pytest.raises(ValueError, match="changed between readings, from 1500 rows to 1000"):
        model.fit_chunks(partial(next, iter([chunks, chunks[:2]])))
    with pytest.raises(ValueError, match="not in the moments' grid"):
        sf.SplineRegressor(knots=[0.5]).fit_moments(sf.Moments.of(X[:, 0], Y, [0]))
    with pytest.raises(ValueError, match="same columns, grid and degree"):
        sf.Moments.of(X[:, 0], Y, [0]) + sf.Moments.of(X[:, 0], Y, [1])
    with pytest.raises(ValueError, match="degree is 1, but the moments have 2"):
        model.fit_moments(sf.Moments.of(X[:, 0], Y, [0], degree=2))


@pytest.fixture(scope="module")
def cluster():
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with LocalCluster(processes=True, **options) as cluster, Client(cluster):
        yield


@pytest.mark.cluster
@pytest.mark.usefixtures("cluster")
@pytest.mark.parametrize("model", [MODELS[index] for index in (0, 2, 7, 9)], ids=str)
def test_dask_arrays_on_two_processes_give_the_fit_in_memory(model):
    X, Y, weights = data()
    lazy = dask.array.from_array(X, chunks=(350, 3))
    fitted = clone(model).fit(lazy, dask.array.from_array(Y, chunks=(700, 1)), weights)
    expected = clone(model).fit(X, Y, weights)
    assert_same_fit(fitted, expected, X)
    predictions = fitted.predict(lazy)
    assert isinstance(predictions, dask.array.Array)
    np.testing.assert_allclose(predictions.compute(), expected.predict(X), rtol=1e-9, atol=1e-8)


def test_dask_arrays_of_unknown_length():
    X, Y, _ = data()
    lazy, y = dask.array.from_array(X, chunks=(400, 4)), dask.array.from_array(Y[:, 0], chunks=400)
    kept = lazy[:, 0] > 0
    model = sf.SplineRegressor().fit(lazy[kept], y[kept])
    expected = sf.SplineRegressor().fit(X[X[:, 0] > 0], Y[X[:, 0] > 0, 0])
    assert_same_knots(model.knots_, expected.knots_)
    np.testing.assert_allclose(
        model.predict(lazy[kept]).compute(), expected.predict(X[X[:, 0] > 0])
    )


def test_a_lazy_prediction_outlives_a_later_fit_and_y_may_be_a_frame():
    X, Y, _ = data()
    lazy, model = dask.array.from_array(X, chunks=500), sf.ABSRegressor()
    first = model.fit(lazy, pd.DataFrame(Y)).predict(lazy)
    expected = model.predict(X)
    model.fit(X, -Y)
    np.testing.assert_allclose(first.compute(), expected)


@pytest.mark.parametrize("degree", [1, 3])
def test_moments_give_no_knots_to_few_values(degree):
    random = np.random.default_rng(0)
    X = np.column_stack([random.random(100), np.arange(100) // 50, np.arange(100) // 10 / 9])
    y = np.sin(5 * X).sum(axis=1) + 0.1 * random.standard_normal(100)
    grid = [np.linspace(0.1, 0.9, 9)] * 3
    model = sf.SplineRegressor(2, degree=degree, grid=grid)
    expected = model.fit(X, y).gcv_
    parts = sf.row_chunks(X, y, rows=20)
    model.fit_moments(sum(sf.Moments.of(*part, grid, degree=degree) for part in parts))
    assert list(map(len, model.knots_)) == [2, 0, 2]
    assert model.gcv_ == pytest.approx(expected, rel=1e-8)


def test_checking_the_order_of_dask_frames_costs_no_reading(tmp_path):
    X, Y, _ = data()
    table = pd.DataFrame(np.column_stack([X, Y[:, 0]]), columns=list("abcdy"))

    def read(start):
        (tmp_path / uuid.uuid4().hex).touch()  # as Dask would copy a list
        return table[start : start + 500]

    lazy = dask.dataframe.from_delayed(list(map(dask.delayed(read), [0, 500, 1000])), table[:0])
    sf.ABSRegressor().fit(lazy[list("abcd")], lazy.y)
    assert len(list(tmp_path.iterdir())) == 3


def test_moments_that_no_rows_could_have_are_refused():
    random = np.random.default_rng(0)
    X = random.standard_normal((50, 3))
    moments = sf.Moments.of(X, X[:, 0] ** 2, [[-1, 0, 1, 2]] * 3)
    moments.products[:] = np.random.default_rng(0).standard_normal(moments.products.shape)
    with pytest.raises(ValueError, match="damaged"):
        sf.SplineRegressor().fit_moments(moments)
