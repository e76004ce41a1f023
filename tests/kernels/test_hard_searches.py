"""Data on which a stepwise search, a quantile grid or cross-products could easily fail."""

import numpy as np
import pandas as pd
import pytest

import brute_force
import splinefast as sf
from brute_force import assert_same_knots


@pytest.mark.parametrize("n_average", [1, 5])
@pytest.mark.parametrize(("rows", "predictors"), [(50, 20), (100, 30), (200, 100)])
def test_many_small_linear_effects_are_all_kept(rows, predictors, n_average):
    random = np.random.default_rng(0)
    X = random.standard_normal((rows + 200, predictors))
    y = X.sum(axis=1) + 0.1 * random.standard_normal(len(X))
    model = sf.SplineRegressor(n_average=n_average).fit(X[:rows], y[:rows])
    assert model.score(X[rows:], y[rows:]) > 0.99


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("degree", [2, 3])
def test_a_long_tail_does_not_hide_the_bulk(degree, sign):
    random = np.random.default_rng(0)
    X = np.exp(1.5 * random.standard_normal((50_000, 2)))
    y = np.log1p(X).sum(axis=1) + 0.1 * random.standard_normal(len(X))
    assert sf.SplineRegressor(degree=degree).fit(sign * X, y).score(sign * X, y) > 0.99
    x = random.uniform(0, 10, (1000, 1))
    y = np.sin(x[:, 0]) + 0.1 * random.standard_normal(1000)
    x[0] = 999
    assert sf.SplineRegressor(degree=degree).fit(sign * x, y).score(sign * x, y) > 0.97


def wavy(rows):
    random = np.random.default_rng(0)
    X = random.standard_normal((rows, 3))
    truth = 2 * np.sin(2 * X[:, 0]) + np.abs(X[:, 1])
    return X, truth, truth + 0.3 * random.standard_normal(rows)


@pytest.mark.parametrize(("rows", "n_average"), [(1000, 1), (1000, 4), (100_000, 1)])
@pytest.mark.parametrize(
    ("degree", "codes"),
    [(1, [1e9]), (1, [9999, -9999]), (1, [1e9, -1e9]), (2, [999999, -999999]), (3, [999, -999])],
)
def test_far_values_do_not_hide_the_bulk(degree, codes, rows, n_average):
    X, truth, y = wavy(rows)
    X[: len(codes), 0] = codes
    model = sf.SplineRegressor(degree=degree, n_average=n_average).fit(X, y)
    fitted = model.predict(X)
    assert np.std((fitted - truth)[2:]) < 0.2
    assert model.rss_ == pytest.approx(((y - fitted) ** 2).sum(), rel=1e-3)


@pytest.mark.parametrize("degree", [1, 3])
def test_very_heavy_rows_do_not_hide_the_others(degree):
    X, truth, y = wavy(1000)
    fitted = sf.SplineRegressor(degree=degree).fit(X, y, np.repeat([1e14, 1], [3, 997])).predict(X)
    assert np.std(fitted - truth) < 0.15
    np.testing.assert_allclose(fitted[:3], y[:3], atol=1e-8)


@pytest.mark.parametrize("degree", [3, 4, 5])
@pytest.mark.parametrize("seed", range(10))
def test_knots_on_skewed_data_do_not_depend_on_the_row_order(seed, degree):
    random = np.random.default_rng(seed)
    X = np.exp(1.5 * random.standard_normal((1000, 4)))
    y = np.sin(X).sum(axis=1) + 0.2 * random.standard_normal(1000)
    searches = (sf.search_knots(X[::step], y[::step], degree=degree) for step in (1, -1))
    assert_same_knots(*(search.knots for search in searches))


def test_the_default_grid_is_not_used_up_by_ties():
    random = np.random.default_rng(0)
    x = random.uniform(0, 10, 20_000) * (random.random(20_000) < 0.03)
    y = np.sin(x) + 0.1 * random.standard_normal(len(x))
    for n_knots in ("auto", 5):
        assert sf.SplineRegressor(n_knots).fit(x[:, None], y).score(x[x > 0, None], y[x > 0]) > 0.9
    levels = np.repeat([0.0, 1, 2], [980, 40, 980])
    assert_same_knots(sf.search_knots(levels, levels == 1).knots, [[1]])
    rare = np.repeat([0.0, 1], [900, 100])[:, None]
    np.testing.assert_array_equal(sf.TruncatedSplineTransformer(degree=0).fit_transform(rare), rare)


def test_with_as_many_columns_as_rows_only_deficient_candidates_can_win():
    grids = [np.linspace(-1, 1, 6)] * 2
    candidates = brute_force.free_candidates(grids, [2, 2])
    for seed in range(300):
        X, y = brute_force.awkward_data(seed, 9, 2, "normal")
        least = sf.gcv_scores(X, y, candidates, degree=2).gcv.min()
        if np.isfinite(least):
            found = sf.search_knots(X, y, 2, degree=2, grid=grids, knot_penalty=0, min_segment=0)
            assert found.gcv == pytest.approx(least, rel=1e-8)


def test_options_keep_their_labels():
    X, y = brute_force.awkward_data(0, 100, 3, "normal")
    frame = pd.DataFrame(X, columns=list("abc"))
    found = sf.search_knots(
        frame, y, pd.Series({"c": 1, "b": 1, "a": 3}), linear={"a": False, "b": True}
    )
    assert list(map(len, found.knots)) == [3, 0, 1]
    for knots in ({"a": 0.5}, [[0.5], None, []]):
        assert_same_knots(sf.SplineRegressor(knots=knots).fit(frame, y).knots_, [[0.5], [], []])
    with pytest.raises(ValueError, match="linear lists column 'a' twice"):
        sf.search_knots(frame, y, linear=[0, 0, 1])
