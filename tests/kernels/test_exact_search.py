import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import brute_force
import splinefast as sf
from brute_force import TEXTBOOK, assert_same_knots, awkward_data
from reference_data import data_path

problems = {
    "seed": st.integers(0, 9999),
    "rows": st.sampled_from([14, 30, 70, 400]),
    "degree": st.integers(0, 5),
    "kind": st.sampled_from(brute_force.KINDS),
    "noise": st.sampled_from([0.3, 1e-6]),
    "weighted": st.booleans(),
}


def assert_exact(X, y, counts, grids, layout, degree, weights=None, **options):
    assume(all(len(np.unique(x)) > degree + 1 for x in X.T))
    if layout == "aligned":
        candidates = brute_force.aligned_candidates(grids, counts)
    else:
        candidates = brute_force.free_candidates(grids, counts)
    scores, winner, is_disputed = brute_force.ranking(X, y, candidates, degree, weights)
    assume(not is_disputed and np.isfinite(scores.min()))
    found = sf.search_knots(
        X,
        y,
        counts,
        degree=degree,
        grid=grids,
        layout=layout,
        weights=weights,
        **TEXTBOOK,
        **options,
    )
    assert found.exact
    np.testing.assert_allclose(
        found.table.gcv, np.sort(scores[np.isfinite(scores)])[:10], rtol=1e-8
    )
    assert_same_knots(found.knots, candidates[winner])


def make_weights(seed, rows, weighted):
    return np.random.default_rng(seed).lognormal(size=rows) if weighted else None


@settings(max_examples=30)
@given(predictors=st.integers(2, 4), count=st.integers(1, 3), **problems)
def test_aligned_equals_brute_force(
    instruction_set, predictors, count, seed, rows, degree, kind, noise, weighted
):
    X, y = awkward_data(seed, rows, predictors, kind, noise)
    grids = sf.knot_grid(X, 9, spacing="uniform")
    assert_exact(X, y, count, grids, "aligned", degree, make_weights(seed, rows, weighted))


@settings(max_examples=30)
@given(count=st.integers(1, 5), spacing=st.sampled_from(["uniform", "quantile"]), **problems)
def test_one_predictor_equals_brute_force(
    instruction_set, count, spacing, seed, rows, degree, kind, noise, weighted
):
    X, y = awkward_data(seed, rows, 1, kind, noise)
    grids = sf.knot_grid(X, 11, spacing=spacing, degree=degree)
    assume(len(grids[0]) >= count)
    assert_exact(X, y, [count], grids, "free", degree, make_weights(seed, rows, weighted))


@settings(max_examples=25)
@given(counts=st.sampled_from([[1, 1], [2, 1], [1, 0, 2], [1, 1, 1], [2, 2]]), **problems)
def test_small_products_equal_brute_force(
    instruction_set, counts, seed, rows, degree, kind, noise, weighted
):
    X, y = awkward_data(seed, rows, len(counts), kind, noise)
    grids = sf.knot_grid(X, 6, spacing="uniform")
    assert_exact(X, y, counts, grids, "free", degree, make_weights(seed, rows, weighted))


@pytest.mark.parametrize(("rows", "degree"), [(300, 1), (300, 3), (120_000, 1), (120_000, 3)])
def test_fine_grids_agree_with_scoring_every_candidate(rows, degree):
    X, y = awkward_data(3, rows, 1, "normal")
    grid = sf.knot_grid(X, 40)[0]
    candidates = np.array(list(itertools.combinations(grid, 3)))
    scores = sf.gcv_scores(X, y, candidates, degree=degree).gcv
    found = sf.search_knots(X, y, 3, degree=degree, grid=grid, **TEXTBOOK)
    np.testing.assert_array_equal(found.table.knots[:, 0], candidates[np.argsort(scores)[:10]])
    rss, rank, _ = brute_force.fit(X, y, found.knots, degree)
    assert (found.rss, found.rank) == (pytest.approx(rss, rel=1e-9), rank)


def test_adjacent_cubic_knots_can_win():
    x = np.linspace(0, 1, 400)
    grid = sf.knot_grid(x, 60)[0]
    bump = sf.truncated_basis(x, grid[30:34], degree=3)[:, -4:] @ [1, -3, 3, -1]
    y = bump + 1e-9 * np.random.default_rng(4).standard_normal(400)
    assert_same_knots(
        sf.search_knots(x, y, 4, degree=3, grid=grid, **TEXTBOOK).knots, [grid[30:34]]
    )


def test_of_perfect_fits_the_first_wins():
    x = np.arange(40.0)
    grid = np.arange(2.0, 38)
    search = sf.search_knots(x, 3 + np.abs(x - 20), 4, grid=grid, **TEXTBOOK)
    assert_same_knots(search.knots, [[2, 3, 4, 20]])
    assert_same_knots(sf.search_knots(x, 2 * x, 5, grid=grid, **TEXTBOOK).knots, [grid[:5]])


def test_of_mirror_images_the_first_wins_in_any_row_order(instruction_set):
    x = np.arange(-10.0, 11)
    for seed in range(5):
        order = np.random.default_rng(seed).permutation(21)
        found = sf.search_knots(x[order], np.cos(x[order] / 2), 1, grid=[-7, -5, 5, 7], **TEXTBOOK)
        assert found.table.gcv[0] == pytest.approx(found.table.gcv[1], rel=1e-12)
        assert found.knots[0][0] < 0


def test_several_responses_count_equally_whatever_their_units():
    X, y = awkward_data(5, 80, 1, "normal")
    Y = np.column_stack([y, np.abs(X[:, 0] + 1) + np.cos(40 * y)])
    grids = sf.knot_grid(X, 12)
    candidates = brute_force.free_candidates(grids, [3])
    scores, winner, _ = brute_force.ranking(X, Y / Y.std(axis=0), candidates)
    found = sf.search_knots(X, Y * [1e6, 1e-3], 3, grid=grids, **TEXTBOOK)
    assert_same_knots(found.knots, candidates[winner])
    assert found.gcv == pytest.approx(scores[winner], rel=1e-10)


@pytest.mark.parametrize("degree", [0, 1, 3])
def test_linear_predictors_contribute_x_alone(degree):
    X, y = awkward_data(6, 90, 3, "normal")
    grids = sf.knot_grid(X, 7)
    candidates = brute_force.free_candidates(grids, [1, 0, 1])
    scores, winner, _ = brute_force.ranking(X, y, candidates, degree, knot_penalty=2, linear=[1])
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    found = sf.search_knots(
        frame, y, 1, degree=degree, grid=7, linear="b", knot_penalty=2, min_segment=0
    )
    assert_same_knots(found.knots, candidates[winner])
    assert found.gcv == pytest.approx(scores[winner], rel=1e-10)
    assert found.df == found.rank + 4


@pytest.mark.parametrize("layout", ["aligned", "free"])
def test_min_segment_rules_out_short_segments(layout):
    X, y = awkward_data(7, 100, 2, "normal")
    grids = sf.knot_grid(X, 8, spacing="uniform")
    every = (
        brute_force.aligned_candidates(grids, 2)
        if layout == "aligned"
        else brute_force.free_candidates(grids, [2, 2])
    )
    allowed = [
        knots
        for knots in every
        if all(
            np.bincount(np.digitize(x, own), minlength=3).min() >= 12
            for x, own in zip(X.T, knots, strict=True)
        )
    ]
    found = sf.search_knots(
        X, y, 2, grid=grids, layout=layout, knot_penalty=0, min_segment=12, keep=999
    )
    assert 0 < len(found.table) == len(allowed) < len(every)
    assert_same_knots(found.knots, allowed[brute_force.ranking(X, y, allowed)[1]])


@pytest.mark.parametrize(
    ("count", "gcv", "indices", "rank"),
    [(1, 33.46436, [26], 13), (2, 34.39340, [26, 27], 14), (3, 20.30691, [2, 15, 18], 25)],
)
def test_published_minima(instruction_set, count, gcv, indices, rank):
    table = pd.read_csv(data_path("published/idi.csv"))
    X, y = table.iloc[:, 2:], table["Y_IDI"]
    found = sf.search_knots(X, y, count, grid=28, layout="aligned", **TEXTBOOK)
    assert (found.gcv, found.rank) == (pytest.approx(gcv, abs=5e-6), rank)
    assert_same_knots(
        found.knots, [grid[indices] for grid in sf.knot_grid(X, 28, spacing="uniform")]
    )


def test_every_published_candidate_gets_its_rank():
    table = pd.read_csv(data_path("published/idi.csv"))
    X, y = table.iloc[:, 2:], table["Y_IDI"]
    found = sf.search_knots(X, y, 3, grid=28, layout="aligned", keep=5000, **TEXTBOOK)
    scores = sf.gcv_scores(X, y, found.table.knots)
    assert (len(found.table), (found.table.rank < 25).sum()) == (3276, 2423)
    np.testing.assert_array_equal(scores.rank, found.table.rank)
    np.testing.assert_allclose(scores.gcv, found.table.gcv, rtol=1e-9)
