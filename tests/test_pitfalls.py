"""Kinds of fault that other libraries have had, tried on everything here that they could reach."""

import os
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import splinefast as sf
from brute_force import assert_same_knots, awkward_data, held_out_errors
from processes import run_python
from reference_data import regression_set

SPLINES = [
    sf.SplineRegressor(),
    sf.SplineRegressor(1),
    sf.SplineRegressor(1, layout="aligned", grid=9),
    sf.SplineRegressor(n_average=3),
    sf.BiresponseSplineRegressor(),
    sf.BiresponseSplineRegressor(share_knots=True),
]
PCA_SPLINES = [sf.PCASplineRegressor(), sf.PCASplineRegressor(method="two-stage", max_knots=2)]
LINEAR = [sf.ABSRegressor(), sf.PCRegressor(), sf.PLSRegressor()]
splines = pytest.mark.parametrize("model", SPLINES + PCA_SPLINES, ids=str)
regressors = pytest.mark.parametrize("model", SPLINES + PCA_SPLINES + LINEAR, ids=str)


def fitted(model, *arguments, **options):
    return clone(model).set_params(**options).fit(*arguments)


def two_responses(rows=90):
    X, y = awkward_data(0, rows, 2, "normal")
    return X, np.column_stack([y, X[:, 1] ** 2 + np.random.default_rng(1).normal(0, 0.3, rows)])


# Each takes X, y and weights, and returns an array.
KERNELS = {
    "lstsq": lambda X, y, w: sf.lstsq(X, y, weights=w).x,
    "Factorization": lambda X, y, w: sf.Factorization(X, weights=w).solve(y).x,
    "knot_grid": lambda X, y, w: np.concatenate(sf.knot_grid(X, 4, weights=w)),
    "truncated_basis": lambda X, y, w: sf.truncated_basis(X, [[0.5], [1]], degree=2),
    "gcv_scores": lambda X, y, w: sf.gcv_scores(X, y, [[[0.5], [1]]] * 3, weights=w).gcv,
    "search_knots": lambda X, y, w: sf.search_knots(X, y, weights=w).table.gcv,
    "Moments": lambda X, y, w: sf.Moments.of(X, y, [[0.5], [1]], weights=w).products,
    "transformer": lambda X, y, w: sf.TruncatedSplineTransformer().fit(X, y, w).transform(X),
} | {
    str(model): lambda X, y, w, model=model: fitted(model, X, y, w).predict(X)
    for model in [SPLINES[0], SPLINES[4], *PCA_SPLINES, *LINEAR]
}
everything = pytest.mark.parametrize("name", KERNELS)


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


@regressors
def test_units_do_not_decide_the_rank(model):
    z = np.random.default_rng(0).standard_normal((50, 2))
    X, y = z * [1e4, 1e-3], z.sum(axis=1)
    assert sf.lstsq(X, y).rank == 2
    options = {"loading_threshold": 0} if isinstance(model, sf.PCASplineRegressor) else {}
    assert fitted(model, X, y, **options).score(X, y) == pytest.approx(1, abs=1e-12)


@pytest.mark.parametrize("model", [sf.ABSRegressor(), sf.SplineRegressor(0)], ids=str)
def test_no_null_direction_is_kept(model):
    X, Y = (frame.to_numpy() for frame in regression_set("nhanes_dxa_80x73_exact"))
    random = np.random.default_rng(0)
    weights = random.lognormal(0, 2, 80)
    expected = fitted(sf.ABSRegressor(), X, Y, weights).predict(X)
    for _ in range(10):
        rows, columns = random.permutation(80), random.permutation(73)
        shuffled = X[rows][:, columns], Y[rows]
        assert sf.lstsq(*shuffled, weights=weights[rows]).rank == 49
        assert sf.search_knots(*shuffled, 0, weights=weights[rows]).rank == 50
        assert sf.gcv_scores(*shuffled, np.empty((1, 73, 0)), weights=weights[rows]).rank == [50]
        predictions = fitted(model, *shuffled, weights[rows]).predict(X[:, columns])
        np.testing.assert_allclose(predictions, expected, atol=1e-7)


@pytest.mark.parametrize("rows", [40, 50_000])
def test_a_sum_column_with_an_offset(rows):
    random = np.random.default_rng(0)
    parts = 1e6 + random.standard_normal((rows, 2))
    X, y = np.column_stack([parts, parts.sum(axis=1)]), random.standard_normal(rows)
    assert sf.lstsq(np.column_stack([np.ones(rows), X]), y).rank == 3
    assert sf.search_knots(X, y, 1, grid=5).rank == 6
    assert (sf.gcv_scores(X, y, [np.median(X, axis=0)[:, None]] * 9).rank == 6).all()
    assert sf.ABSRegressor().fit(X, y).rank_ == 2
    with pytest.warns(UserWarning, match="rank, 2"):
        sf.PCASplineRegressor(3).fit(X, y)
    for model in [sf.ABSRegressor(), sf.SplineRegressor(0), sf.SplineRegressor(1, grid=5)]:
        assert np.abs(fitted(model, X, y).coef_).max() < 20
        assert np.abs(clone(model).fit_chunks(sf.row_chunks(X, y, rows=rows // 3)).coef_).max() < 20


@regressors
def test_a_constant_column_beside_a_tiny_one(model):
    z = np.random.default_rng(0).standard_normal(77)
    X, y = np.column_stack([np.full(77, 36.6), 1e-20 * z]), 2 + 3 * z
    model = fitted(model, X, y)
    np.testing.assert_allclose(model.predict(X), y, atol=1e-12)
    if not isinstance(model, sf.PCASplineRegressor):
        assert model.coef_[0] == 0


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


@splines
@pytest.mark.parametrize("size", [1e-200, 7, 1e200])
def test_scaling_all_weights_changes_no_prediction(model, size):
    X, Y = two_responses()
    weights = np.random.default_rng(2).uniform(0.5, 2, len(X))
    expected = fitted(model, X, Y, weights).predict(X)
    np.testing.assert_allclose(fitted(model, X, Y, size * weights).predict(X), expected, atol=1e-10)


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


@splines
@pytest.mark.parametrize(("x_unit", "y_unit"), [(1e3, 1e-8), (1e-3, 1e8), (1e-100, 1e100)])
def test_selection_does_not_depend_on_units(model, x_unit, y_unit):
    X, Y = (frame.to_numpy() for frame in regression_set("lidar"))
    plain, scaled = fitted(model, X, Y[:, 0]), fitted(model, X * x_unit, Y[:, 0] * y_unit)
    np.testing.assert_allclose(scaled.predict(X * x_unit) / y_unit, plain.predict(X), atol=1e-11)
    if isinstance(model, sf.SplineRegressor):
        np.testing.assert_allclose(scaled.knots_[0] / x_unit, plain.knots_[0], rtol=1e-13)


@regressors
def test_outside_the_training_range(model):
    x = np.linspace(0, 10, 50)[:, None]
    model = fitted(model, x, np.sin(x[:, 0]), **({"degree": 3} if hasattr(model, "degree") else {}))
    new = np.array([[10.5], [-5], [1000]])
    assert np.isfinite(model.predict(new)).all()
    np.testing.assert_allclose(
        model.predict(new), [model.predict([row])[0] for row in new], rtol=1e-14
    )
    np.testing.assert_allclose(
        model.predict([[-1e-9], [10 + 1e-9]]), model.predict([[0], [10]]), atol=1e-7
    )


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
@pytest.mark.parametrize("constant", [3, 0, 0.1])
def test_a_constant_response(model, constant):
    X, Y = two_responses()
    both = fitted(model, X, np.column_stack([Y[:, 0], np.full(len(X), constant)])).predict(X)
    np.testing.assert_allclose(both[:, 1], constant, atol=1e-14)
    np.testing.assert_allclose(both[:, 0], fitted(model, X, Y[:, 0]).predict(X), atol=1e-10)


@pytest.mark.parametrize("model", PCA_SPLINES, ids=str)
def test_more_components_than_the_rank(model):
    X = [[1, 5], [-1, 5], [1, 5], [-1, 5]]
    with pytest.warns(UserWarning, match="components stop at the predictors' rank, 1"):
        model = fitted(model, X, [1, 2, 1, 2], n_components=2)
    assert model.n_components_ == 1
    np.testing.assert_allclose(model.predict(X), [1, 2, 1, 2])


@regressors
def test_constant_predictors_leave_the_mean(model):
    y = np.arange(9.0)
    np.testing.assert_allclose(fitted(model, np.full((9, 2), 0.1), y).predict([[0.1, 7]]), 4)


@pytest.mark.parametrize(
    "options", [{}, {"share_knots": True}, {"iterate": True}, {"degree": [1, 2]}]
)
@pytest.mark.parametrize("noise", [0, 1e-9, 1e-2])
def test_a_singular_covariance(options, noise):
    X, y = awkward_data(0, 200, 3, "normal")
    Y = np.column_stack([y, 2 * y + noise * np.random.default_rng(1).standard_normal(200)])
    model = sf.BiresponseSplineRegressor(**options)
    alone = [
        held_out_errors(sf.SplineRegressor(degree=degree), X, column)
        for degree, column in zip(options.get("degree", [1, 1]), Y.T, strict=True)
    ]
    np.testing.assert_allclose(held_out_errors(model, X, Y), alone, rtol=0.02)
    assert not model.fit(X, Y).coupled_.any()
    assert np.isfinite(model.set_params(covariance=[[1, 2], [2, 4]]).fit(X, Y).predict(X)).all()


@regressors
def test_a_response_s_units_change_nothing_else(model):
    X, Y = (frame.to_numpy() for frame in regression_set("diabetes_virginia"))
    plain, scaled = fitted(model, X, Y), fitted(model, X, Y / [18, 1])
    np.testing.assert_allclose(scaled.predict(X) * [18, 1], plain.predict(X), rtol=1e-9)
    np.testing.assert_allclose(scaled.rss_ * [18**2, 1], plain.rss_, rtol=1e-9)
    for name in {"knots_", "n_components_"} & set(vars(plain)):
        np.testing.assert_equal(getattr(scaled, name), getattr(plain, name))


def read_only(values, _):
    values = values.copy()
    values.flags.writeable = False
    return values


def memory_map(values, folder):
    path = folder / f"{len(list(folder.iterdir()))}.npy"
    np.save(path, values)
    return np.load(path, mmap_mode="r")


def unaligned(values, _):
    result = np.zeros(values.nbytes + 1, np.uint8)[1:].view(float).reshape(values.shape)
    result[...] = values
    return result


LAYOUTS = {
    "column view": lambda values, _: np.repeat(values, 3, axis=-1)[..., ::3],
    "reversed": lambda values, _: np.flip(np.flip(values).copy()),
    "Fortran": lambda values, _: np.asfortranarray(values),
    "read-only": read_only,
    "memory map": memory_map,
    "unaligned": unaligned,
    "float32": lambda values, _: values.astype(np.float32),
    "big-endian": lambda values, _: values.astype(">f8"),
    "integers": lambda values, _: values.astype(np.int16),
    "bools": lambda values, _: values > 1,
    "objects": lambda values, _: values.astype(object),
    "lists": lambda values, _: values.tolist(),
    "nullable frame": lambda values, _: (pd.DataFrame if values.ndim == 2 else pd.Series)(
        values
    ).astype("Int64"),
    "nothing masked": lambda values, _: np.ma.array(values),
}


@everything
@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_gives_the_result_of_a_plain_copy(name, layout, tmp_path):
    X, Y = two_responses(45)
    given = [
        LAYOUTS[layout](values, tmp_path)
        for values in (np.round(4 * X), np.round(4 * Y), 2.0 + np.arange(45) % 3)
    ]
    plain = [np.array(values, dtype=float, order="C") for values in given]
    np.testing.assert_allclose(KERNELS[name](*given), KERNELS[name](*plain), rtol=1e-12, atol=1e-12)
    for values, before in zip(given, plain, strict=True):
        np.testing.assert_array_equal(np.array(values, dtype=float), before)


def spoiled(values, fault):
    if fault == "complex":
        return values + 1j
    values = np.ma.array(values.copy()) if fault is np.ma.masked else values.copy()
    values[(7, 1)[: values.ndim]] = fault
    return values


@everything
@pytest.mark.parametrize("fault", [np.nan, -np.inf, np.ma.masked, "complex"], ids=str)
def test_a_value_that_is_not_a_finite_number_is_named(name, fault):
    arguments = [*two_responses(30), np.ones(30)]
    names = ["a", "b", "weights"] if name in ("lstsq", "Factorization") else ["X", "y", "weight"]
    unused = {"knot_grid": [1], "truncated_basis": [1, 2], "transformer": [1]}.get(name, [])
    if "Spline" in name and (fault is np.nan or fault is np.ma.masked):
        unused = [0]  # a spline model takes gaps in its predictors
    for index in set(range(3)) - set(unused):
        place = "" if fault == "complex" else "index 7" if index == 2 else "column 1, row 7"
        with pytest.raises(ValueError, match=rf"{names[index]}s? .*{place}"):
            KERNELS[name](
                *[spoiled(v, fault) if i == index else v for i, v in enumerate(arguments)]
            )


@regressors
@pytest.mark.parametrize("fault", [np.nan, np.inf])
def test_new_rows_are_checked_even_in_an_unused_column(model, fault):
    X, Y = two_responses()
    frame = pd.DataFrame({"used": X[:, 0], "unused": 1.0})
    model = fitted(model, frame, Y[:, 0])
    expected = model.predict(frame)
    frame.loc[3, "unused"] = fault
    if "Spline" in str(model) and np.isnan(fault):
        with pytest.warns(UserWarning, match="column 'unused'"):
            np.testing.assert_allclose(model.predict(frame), expected)
        return
    with pytest.raises(ValueError, match=r"X contains .* in column 'unused', row 3"):
        model.predict(frame)


@pytest.mark.parametrize("fault", [np.nan, np.inf])
def test_knots_must_be_finite(fault):
    X, Y = two_responses()
    knots = [[0], [1, fault]]
    for call in (
        lambda: sf.truncated_basis(X, knots),
        lambda: sf.search_knots(X, Y, grid=knots),
        lambda: sf.Moments.of(X, Y, knots),
        lambda: sf.SplineRegressor(knots=knots).fit(X, Y),
        lambda: sf.BiresponseSplineRegressor(knots=knots).fit(X, Y),
        lambda: sf.TruncatedSplineTransformer(knots=knots).fit(X),
    ):
        with pytest.raises(ValueError, match=r"(knots|grid) for column 1 contains"):
            call()


SEARCH = """
import multiprocessing, os, numpy as np, splinefast as sf
X = np.random.default_rng(0).standard_normal((20_000, 4))
def search(n_threads):
    found = sf.search_knots(X, np.sin(X).sum(axis=1), 2, grid=12, n_threads=n_threads)
    return np.concatenate(found.knots).tolist()
"""


@pytest.mark.threads
@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs fork and CPU affinity")
def test_forked_workers_and_one_allowed_cpu_find_the_same_knots():
    script = """
first = search(2)
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(pool.map(search, [2, 2]) == [first] * 2)
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
print(search(None) == first)
sf.show_config()
"""
    lines = run_python(SEARCH + script, text=True).splitlines()
    assert [*lines[:2], lines[-1]] == ["True", "True", "threads: 1"]


@pytest.mark.threads
@regressors
def test_four_python_threads_at_once(model):
    X, Y = two_responses(3000)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: fitted(model, X, Y, n_threads=2).predict(X), range(4)))
    np.testing.assert_allclose(
        results, [fitted(model, X, Y, n_threads=1).predict(X)] * 4, atol=1e-10
    )


def test_pickles_load_in_a_new_process():
    X, Y = two_responses()
    frame = pd.DataFrame(X, columns=["age", "mass"])
    models = [fitted(model, frame, Y) for model in SPLINES + PCA_SPLINES + LINEAR]
    script = """
import pickle, sys
models, frame = pickle.load(sys.stdin.buffer)
facts = [(m.predict(frame), getattr(m, "knots_", None), list(m.feature_names_in_)) for m in models]
pickle.dump(facts, sys.stdout.buffer)
"""
    loaded = pickle.loads(run_python(script, input=pickle.dumps((models, frame))))
    for model, facts in zip(models, loaded, strict=True):
        np.testing.assert_equal(
            facts, (model.predict(frame), getattr(model, "knots_", None), ["age", "mass"])
        )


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
