import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import brute_force
import splinefast as sf


def compare_with_svd(X, y, candidates, degree, weights=None, knot_penalty=0, checked=40):
    """Returns how many candidates were compared, as a disputed rank leaves one out."""
    scores = sf.gcv_scores(
        X, y, candidates, degree=degree, weights=weights, knot_penalty=knot_penalty
    )
    compared = 0
    for index, candidate in enumerate(candidates[:checked]):
        knots = [own[~np.isnan(own)] for own in candidate]
        rss, rank, is_disputed = brute_force.fit(X, y, knots, degree, weights)
        if is_disputed:
            continue
        assert scores.rank[index] == rank
        expected = brute_force.gcv(rss, rank + knot_penalty * sum(map(len, knots)), len(X))
        assert scores.gcv[index] == pytest.approx(expected, rel=1e-8)
        assert scores.rss[index] == pytest.approx(rss, rel=1e-8, abs=1e-20)
        compared += 1
    return compared


def candidates_from_grid(X, count, places, seed):
    random = np.random.default_rng(seed)
    grids = np.array(sf.knot_grid(X, 12, spacing="uniform"))
    chosen = random.integers(0, 12, (count, X.shape[1], places))
    candidates = grids[np.arange(X.shape[1])[:, None], chosen]
    candidates[random.random(candidates.shape) < 0.2] = np.nan
    return candidates


@settings(max_examples=40)
@given(
    seed=st.integers(0, 9999),
    rows=st.sampled_from([12, 35, 150, 900]),
    predictors=st.integers(1, 4),
    places=st.integers(0, 3),
    degree=st.integers(0, 5),
    kind=st.sampled_from(brute_force.KINDS),
    noise=st.sampled_from([0.3, 1e-5]),
    count=st.sampled_from([1, 9, 300]),
    weighted=st.booleans(),
)
def test_scores_match_the_svd(
    instruction_set, seed, rows, predictors, places, degree, kind, noise, count, weighted
):
    X, y = brute_force.awkward_data(seed, rows, predictors, kind, noise)
    weights = np.random.default_rng(seed).lognormal(size=rows) if weighted else None
    candidates = candidates_from_grid(X, count, places, seed)
    assume(compare_with_svd(X, y, candidates, degree, weights, seed % 3, checked=20))


def test_several_responses_give_the_mean_rss():
    X, y = brute_force.awkward_data(0, 200, 3, "normal")
    Y = np.column_stack([y, 30 * np.cos(X[:, 1]), np.full(200, 4)])
    assert compare_with_svd(X, Y, candidates_from_grid(X, 50, 2, 0), 1)


@pytest.mark.threads
def test_candidates_need_no_grid_and_may_lie_outside_the_data():
    X, y = brute_force.awkward_data(1, 400, 3, "normal")
    candidates = np.random.default_rng(1).normal(0, 2, (3000, 3, 2))
    assert compare_with_svd(X, y, candidates[::-1], 1)


@pytest.mark.parametrize("degree", [1, 3])
def test_rows_in_several_chunks(degree):
    X, y = brute_force.awkward_data(2, 260_000, 17, "normal")
    candidates = np.full((30, 17, 1), np.nan)
    candidates[:, [0, 16], 0] = np.linspace(-1, 1, 30)[:, None]
    scores = sf.gcv_scores(X, y, candidates, degree=degree)
    knots = [own[~np.isnan(own)] for own in candidates[7]]
    assert scores.rss[7] == pytest.approx(
        sf.lstsq(brute_force.basis(X, knots, degree), y).rss, rel=1e-9
    )


@pytest.mark.parametrize(
    ("candidates", "message"),
    [
        (np.ones((4, 3, 1)), r"candidates must have shape \(candidates, 2, knots\)"),
        (np.ones((0, 2, 1)), "candidates is empty"),
        ([[[1], [np.inf]]], "candidates contains infinity in candidate 0, column 1"),
    ],
)
def test_bad_candidates_are_named(candidates, message):
    with pytest.raises(ValueError, match=message):
        sf.gcv_scores(np.eye(5, 2), np.ones(5), candidates)
