import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import brute_force
import splinefast as sf


@given(
    rows=st.integers(1, 300),
    counts=st.lists(st.integers(0, 20), min_size=1, max_size=5),
    degree=st.integers(0, 5),
    intercept=st.booleans(),
    order=st.sampled_from("CF"),
)
def test_basis_matches_its_definition(instruction_set, rows, counts, degree, intercept, order):
    random = np.random.default_rng(rows)
    X = random.standard_normal((rows, len(counts))).round(1)
    knots = [random.standard_normal(count).round(1) for count in counts]
    expected = brute_force.basis(X, knots, degree)[:, 0 if intercept else 1 :]
    out = np.full(expected.shape, np.nan, order=order)
    assert sf.truncated_basis(X, knots, degree=degree, intercept=intercept, out=out) is out
    np.testing.assert_allclose(out, expected, rtol=1e-14)


@pytest.mark.threads
def test_a_large_basis_is_threaded_correctly():
    X = np.random.default_rng(0).standard_normal((30_001, 3))
    knots = [[0, 1], [], [-1]]
    result = sf.truncated_basis(X, knots, degree=3, n_threads=3)
    np.testing.assert_allclose(result, brute_force.basis(X, knots, 3), rtol=1e-14)


def test_one_predictor_takes_flat_knots_and_a_frame_takes_names():
    expected = [[1, 1, 0], [1, 3, 1]]
    assert sf.truncated_basis([1, 3], [2]).tolist() == expected
    assert sf.truncated_basis(pd.DataFrame({"age": [1, 3]}), {"age": [2]}).tolist() == expected


def test_out_may_be_strided_or_overlap_the_input():
    store = np.arange(60.0).reshape(10, 6)
    expected = sf.truncated_basis(store[:, 0].copy(), [20])
    np.testing.assert_array_equal(
        sf.truncated_basis(store[:, 0], [20], out=store[:, ::2]), expected
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"knots": [[1]]}, "knots needs an entry for each of the 2 predictors"),
        ({"knots": [1, 2]}, "knots for column 0 must be a flat sequence"),
        ({"degree": 6}, "degree must be from 0 to 5"),
        ({"degree": 1.5}, "degree must be an integer"),
        ({"out": np.empty((3, 3))}, r"out must be a float64 array of shape \(3, 4\)"),
        ({"out": np.broadcast_to(0.0, (3, 4))}, "out is read-only"),
        ({"X": np.ones((0, 2))}, "X is empty"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        sf.truncated_basis(**{"X": np.ones((3, 2)), "knots": [[1], []], **options})


@pytest.mark.parametrize("rows", [7, 61, 140_000])
def test_grids_match_numpy(rows):
    X = np.random.default_rng(1).lognormal(size=(rows, 3))
    shares = np.arange(1, 6) / 6
    np.testing.assert_allclose(sf.knot_grid(X, 5), np.quantile(X, shares, axis=0).T, rtol=1e-14)
    uniform = np.linspace(X.min(axis=0), X.max(axis=0), 7)[1:-1].T
    np.testing.assert_allclose(sf.knot_grid(X, 5, spacing="uniform"), uniform, rtol=1e-14)


def test_the_maximum_is_a_knot_only_at_degree_zero():
    x = [0, 0, 0, 1, 1, 1, 1]
    assert sf.knot_grid(x, 2, degree=0)[0].tolist() == [1]
    assert sf.knot_grid(x, 2, degree=1)[0].tolist() == []
