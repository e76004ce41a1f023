"""Data on which a stepwise search, a quantile grid or cross-products could easily fail."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import brute_force
import splinefast as sf
from brute_force import assert_same_knots
from splinefast.data.source import Rows
from splinefast.terms.grids import unpadded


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
    chunked = clone(model).fit_chunks(sf.row_chunks(X, y, rows=rows // 3))
    assert np.std((chunked.predict(X) - truth)[2:]) < 0.2


@pytest.mark.parametrize("degree", [1, 3])
def test_very_heavy_rows_do_not_hide_the_others(degree):
    X, truth, y = wavy(1000)
    model, weights = sf.SplineRegressor(degree=degree), np.repeat([1e16, 1], [3, 997])
    chunks = sf.row_chunks(X, y, weights, rows=300)
    for fitted in model.fit(X, y, weights).predict(X), model.fit_chunks(chunks).predict(X):
        assert np.std(fitted - truth) < 0.15
        np.testing.assert_allclose(fitted[:3], y[:3], atol=1e-8)


@pytest.mark.parametrize(("rows", "share"), [(3000, 0.01), (3000, 0.05), (1000, 0.1)])
def test_codes_in_every_predictor_hide_none(rows, share):
    for seed in range(20):
        random = np.random.default_rng(seed)
        X = random.standard_normal((rows, 5))
        y = np.abs(X[:, 0]) + np.sin(2 * X[:, 1]) + X[:, 2] + 0.3 * random.standard_normal(rows)
        is_coded = random.random(X.shape) < share
        X[is_coded] = random.choice([-999, 999], is_coded.sum())
        assert sf.SplineRegressor().fit(X, y).active_[:3].all()


@pytest.mark.parametrize("degree", [3, 4, 5])
@pytest.mark.parametrize("seed", range(10))
def test_knots_on_skewed_data_do_not_depend_on_the_row_order(seed, degree):
    random = np.random.default_rng(seed)
    X = np.exp(1.5 * random.standard_normal((1000, 4)))
    y = np.sin(X).sum(axis=1) + 0.2 * random.standard_normal(1000)
    on_grid, refined = (
        [sf.search_knots(X[::step], y[::step], degree=degree, refine=refine) for step in (1, -1)]
        for refine in (False, True)
    )
    assert_same_knots(*(search.knots for search in on_grid))
    # Off the grid, a high degree leaves the RSS nearly flat in a knot's place.
    assert refined[0].rss == pytest.approx(refined[1].rss, rel=1e-4)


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
    compared = 0
    for seed in range(300):
        X, y = brute_force.awkward_data(seed, 9, 2, "normal")
        least = sf.gcv_scores(X, y, candidates, degree=2).gcv.min()
        if np.isfinite(least):
            found = sf.search_knots(X, y, 2, degree=2, grid=grids, knot_penalty=0, min_segment=0)
            assert found.gcv == pytest.approx(least, rel=1e-8)
            compared += 1
    assert compared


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


def grid_of(model, X, y):
    (plan,) = model._model.found.plans
    return unpadded(plan.axes(plan.profile(Rows.read(X, y, None, 1)), 1).points)


@pytest.mark.parametrize("n_knots", ["auto", 2])
@pytest.mark.parametrize("spacing", ["quantile", "uniform"])
def test_a_grid_mapping_holds_sizes_or_points_and_leaves_the_rest_their_default(n_knots, spacing):
    X, _, y = wavy(200)
    model = sf.SplineRegressor(n_knots, spacing=spacing)
    default = grid_of(model.fit(X, y), X, y)[2]
    whole = [sf.knot_grid(X, 10, spacing=spacing)[0], [-1, 0, 1], default]
    expected = model.set_params(grid=whole).fit(X, y).predict(X)
    model.set_params(grid={0: 10, 1: [1, -1, 0]}).fit(X, y)
    assert_same_knots(grid_of(model, X, y), whole)
    np.testing.assert_allclose(model.predict(X), expected)


def test_candidates_may_be_lists_of_knots():
    X, _, y = wavy(100)
    ragged = [[[0, 1], [], [0.5]], [[0], [0], []]]
    padded = [[[0, 1], [np.nan] * 2, [0.5, np.nan]], [[0, np.nan], [0, np.nan], [np.nan] * 2]]
    np.testing.assert_array_equal(sf.gcv_scores(X, y, ragged).gcv, sf.gcv_scores(X, y, padded).gcv)


@pytest.mark.parametrize("code", [99999, -999999999])
def test_fixed_counts_from_chunks_see_past_a_code_and_moments_refuse_it(code):
    X, _, y = wavy(2000)
    X[:100, 0] = code
    grid = sf.knot_grid(X, 15)
    model = sf.SplineRegressor(2, grid=grid)
    expected = model.fit(X, y).rss_
    assert model.fit_chunks(sf.row_chunks(X, y, rows=700)).rss_ == pytest.approx(expected, rel=1e-3)
    with pytest.raises(ValueError, match="column 0 has values so far out"):
        model.fit_moments(sf.Moments.of(X, y, grid))


def test_the_first_of_a_crowd_of_equal_candidates_wins():
    random = np.random.default_rng(0)
    X = random.integers(4, size=(300, 2)).astype(float)
    y = np.sin(3 * X).sum(axis=1) + 0.1 * random.standard_normal(300)
    grids = [np.linspace(0.1, 2.9, 15)] * 2
    candidates = brute_force.free_candidates(grids, [2, 2])
    scores = sf.gcv_scores(X, y, candidates).gcv
    ties = np.flatnonzero(scores <= scores.min() * (1 + 1e-9))
    assert len(ties) > 1000
    found = sf.search_knots(X, y, 2, grid=grids, knot_penalty=0, min_segment=0)
    assert_same_knots(found.knots, candidates[ties[0]])


def test_a_total_in_single_precision_leaves_the_aligned_search_exact():
    X, _, y = wavy(3000)
    X = np.column_stack([X, X[:, 0] + X[:, 1]]).astype(np.float32)
    grids = np.array(sf.knot_grid(X, 12))
    pairs = np.transpose(np.triu_indices(12, 1))
    least = sf.gcv_scores(X, y, grids[:, pairs].swapaxes(0, 1)).gcv.min()
    found = sf.search_knots(X, y, 2, grid=grids, layout="aligned", knot_penalty=0, min_segment=0)
    assert found.gcv == pytest.approx(least, rel=1e-9)


def test_a_binary_column_may_have_an_empty_grid():
    X, _, y = wavy(200)
    X[:, 2] = X[:, 2] > 0
    found = sf.search_knots(X, y, 2, grid=sf.knot_grid(X, 15))
    assert list(map(len, found.knots)) == [2, 2, 0]
