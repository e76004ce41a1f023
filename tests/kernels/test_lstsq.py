import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import splinefast as sf
from exact import with_condition, with_rank

pytestmark = pytest.mark.usefixtures("instruction_set")


def assert_matches_svd(a, b, weights=None, **options):
    roots = np.sqrt(np.ones(len(a)) if weights is None else weights)[:, None]
    expected, _, rank, _ = np.linalg.lstsq(a * roots, b * roots, rcond=1e-11)
    rss = (((b - a @ expected) * roots) ** 2).sum(axis=0)
    factorization = sf.Factorization(a, weights=weights, **options)
    fits = [sf.lstsq(a, b, weights=weights, method=name, **options) for name in ("gram", "huang")]
    assert [fit.method for fit in fits] == ["gram", "huang"]
    for fit in (*fits, factorization.solve(b), factorization.solve(b, refine=False)):
        assert fit.rank == rank
        np.testing.assert_allclose(fit.x, expected, atol=1e-9 * np.abs(expected).max())
        np.testing.assert_allclose(fit.rss, rss, rtol=1e-9, atol=1e-18)


@given(
    rows=st.integers(1, 45),
    columns=st.integers(1, 45),
    rank=st.integers(0, 45),
    sides=st.integers(1, 40),
    weighted=st.booleans(),
    seed=st.integers(0, 999),
)
def test_any_shape_and_rank_matches_the_svd(rows, columns, rank, sides, weighted, seed):
    random = np.random.default_rng(seed)
    weights = None
    if weighted:
        weights = random.uniform(0.1, 9, rows) * (random.random(rows) < 0.8)
        weights[0] = 1
    a = with_rank(random, rows, columns, rank)
    assert_matches_svd(a, random.standard_normal((rows, sides)), weights)


@pytest.mark.parametrize(
    ("rows", "columns", "rank"),
    [
        (9001, 33, 33),
        (9001, 33, 20),
        (700, 333, 333),
        (400, 410, 90),
        (41, 1501, 41),
        (170, 700, 170),
    ],
)
@pytest.mark.threads
@pytest.mark.parametrize("n_threads", [1, 3])
def test_large_problems_match_the_svd(rows, columns, rank, n_threads):
    random = np.random.default_rng(0)
    a = with_rank(random, rows, columns, rank) if rank < columns else random.random((rows, columns))
    assert_matches_svd(a, random.standard_normal((rows, 2)), n_threads=n_threads)


@pytest.mark.parametrize("rank", [6, 9])
def test_many_sides_at_once_match_the_svd(rank):
    random = np.random.default_rng(0)
    assert_matches_svd(with_rank(random, 700, 9, rank), random.standard_normal((700, 35)))


@pytest.mark.parametrize("size", [1e-200, 1e200, np.nan])
def test_the_recurrence_notices_extreme_values_in_any_block_of_rows(size):
    a = np.random.default_rng(0).standard_normal((5000, 3))
    scaled = a * [1, size, 1]
    if np.isnan(size):
        with pytest.raises(ValueError, match="a contains NaN in column 1"):
            sf.lstsq(scaled, a[:, 1], method="huang")
    else:
        assert sf.lstsq(scaled, a[:, 1], method="huang").x[1] == pytest.approx(1 / size, abs=0)


@pytest.mark.parametrize("method", ["gram", "huang"])
def test_search_vectors_follow_the_textbook_recurrence(method):
    a = with_condition(np.random.default_rng(1), 30, 12, 1e4)
    a[:, 7] = a[:, 2] - a[:, 3]
    factorization = sf.Factorization(a, method=method)
    projector, expected = np.eye(30), []
    for column in a.T[factorization.order]:
        vector = projector @ (projector @ column)
        if np.linalg.norm(vector) > 1e-13 * np.linalg.norm(column):
            projector -= np.outer(vector, vector) / (vector @ vector)
            expected.append(vector / np.linalg.norm(vector))
    np.testing.assert_allclose(factorization.search_vectors().T, expected, atol=1e-11)
    np.testing.assert_allclose(np.transpose(expected) @ factorization.root(), a, atol=1e-12)


@pytest.mark.threads
def test_a_stack_equals_its_problems_solved_singly():
    random = np.random.default_rng(2)
    a, b = random.standard_normal((60, 40, 25)), random.standard_normal((60, 40, 2))
    a[::3, :, 4] = a[::3, :, 0]
    weights = random.random((60, 40))
    stack = sf.lstsq(a, b, weights=weights, n_threads=3)
    for index in range(60):
        single = sf.lstsq(a[index], b[index], weights=weights[index])
        for field in (
            "x",
            "rss",
            "rank",
            "pivots",
            "dependent",
            "condition",
            "compatible",
            "method",
        ):
            np.testing.assert_array_equal(getattr(stack, field)[index], getattr(single, field))
    shared = sf.lstsq(a, b[..., 0], weights=weights[0])
    np.testing.assert_array_equal(shared.x[5], sf.lstsq(a[5], b[5, :, 0], weights=weights[0]).x)


def test_the_result_describes_the_dependence():
    random = np.random.default_rng(3)
    a = random.standard_normal((20, 5))
    a[:, 3] = 2 * a[:, 1]
    fit = sf.lstsq(a, np.column_stack([a[:, 0] + a[:, 3], random.standard_normal(20)]))
    assert fit.dependent.tolist() == [False, False, False, True, False]
    assert fit.compatible.tolist() == [True, False]
    assert fit.pivots[3] > 0.1
    assert fit.pivots[4] < 1e-15


@pytest.mark.parametrize("condition", [10, 1e6, 1e12])
def test_the_condition_estimate_is_within_a_small_factor(condition):
    a = with_condition(np.random.default_rng(4), 90, 30, condition)
    expected = np.linalg.cond(a / np.linalg.norm(a, axis=0))
    assert expected / 3 < sf.lstsq(a, a[:, 0]).condition < 1.01 * expected


def test_rtol_finds_a_sum_that_holds_up_to_rounding():
    parts = np.random.default_rng(5).uniform(100, 900, (50, 3))
    a = np.column_stack([parts, parts.sum(axis=1)]).round(1)
    b = parts @ [1, 2, 3]
    assert sf.lstsq(a, b).rank == 4
    fit = sf.lstsq(a, b, rtol=1e-3)
    assert fit.rank == 3
    assert fit.rss == pytest.approx(((b - a @ fit.x) ** 2).sum())
    np.testing.assert_allclose(fit.x, [-0.5, 0.5, 1.5, 1.5], atol=1e-3)


@pytest.mark.parametrize(("rows", "columns", "rank"), [(400, 9, 9), (30, 12, 7), (6, 15, 6)])
def test_factorization_matches_the_pseudo_inverse(rows, columns, rank):
    random = np.random.default_rng(6)
    a, weights = with_rank(random, rows, columns, rank), random.uniform(0.5, 2, rows)
    factorization = sf.Factorization(a, weights=weights)
    weighted = a * np.sqrt(weights)[:, None]
    inverse = np.linalg.pinv(weighted, 1e-11)
    np.testing.assert_allclose(factorization.covariance(), inverse @ inverse.T, atol=1e-10)
    np.testing.assert_allclose(factorization.leverages(), np.diag(weighted @ inverse), atol=1e-12)
    null = factorization.null_space()
    np.testing.assert_allclose(null @ null.T, np.eye(columns) - inverse @ weighted, atol=1e-11)
    combined = a @ factorization.dependencies()
    np.testing.assert_allclose(combined, a[:, factorization.dependent], atol=1e-11)


def test_factorization_owns_its_matrix_and_pickles():
    random = np.random.default_rng(7)
    a, b = random.standard_normal((15, 4)), random.standard_normal(15)
    expected, factorization = sf.lstsq(a, b), sf.Factorization(a)
    a[:] = 0
    np.testing.assert_allclose(factorization.solve(b).x, expected.x, rtol=1e-15)
    np.testing.assert_allclose(pickle.loads(pickle.dumps(factorization)).solve(b).x, expected.x)


def test_only_columns_outside_every_dependence_are_estimable():
    a = np.random.default_rng(8).standard_normal((15, 5))
    a[:, 4] = a[:, 0] + a[:, 2]
    assert sf.Factorization(a).estimable().tolist() == [False, True, False, True, False]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"a": np.ones(3)}, "a must be a matrix"),
        ({"a": np.ones((3, 0))}, "a is empty"),
        ({"b": np.ones(4)}, r"b must have shape \(3,\)"),
        ({"weights": [1, 2]}, "weights must have shape"),
        ({"weights": [1, -2, 1]}, "weights has a negative value at index 1"),
        ({"weights": [0, 0, 0]}, "weights is all zero"),
        ({"rtol": -1}, "rtol must be"),
        ({"method": "qr"}, "method must be one of 'auto', 'gram', 'huang'"),
        ({"n_threads": 0}, "n_threads must be"),
        ({"a": np.full((3, 2), 1e300), "weights": [1e300] * 3}, "overflow"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        sf.lstsq(**{"a": np.ones((3, 2)), "b": np.ones(3), **arguments})
