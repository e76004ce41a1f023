import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import RidgeCV

import splinefast as sf
from exact import exact_solution, with_condition, with_rank

pytestmark = pytest.mark.usefixtures("instruction_set")


def ridge_operator(a, weights, penalty):
    """The matrix that takes b to x."""
    roots, penalties = np.sqrt(weights), np.broadcast_to(penalty, a.shape[1])
    stacked = np.vstack([a * roots[:, None], np.diag(np.sqrt(penalties))])
    return np.linalg.pinv(stacked, 1e-11)[:, : len(a)] * roots


def exact_ridge(a, b, penalty):
    size = a.shape[1]
    weights = np.r_[np.ones(len(a)), np.broadcast_to(penalty, size)]
    return exact_solution(np.vstack([a, np.eye(size)]), np.r_[b, np.zeros(size)], weights)


@given(
    rows=st.integers(2, 14),
    columns=st.integers(1, 14),
    rank=st.integers(0, 20),
    seed=st.integers(0, 999),
)
def test_the_path_matches_refitting_without_each_row(rows, columns, rank, seed):
    random = np.random.default_rng(seed)
    a, b = with_rank(random, rows, columns, rank), random.standard_normal((rows, 2))
    weights = random.uniform(0.2, 5, rows) * np.r_[1, random.random(rows - 1) < 0.9]
    penalties, count = [3, 0.01, 0][: 2 + seed % 2], np.count_nonzero(weights)
    path = sf.ridge_path(a, b, penalties, weights=weights)
    for index, penalty in enumerate(penalties):
        operator = ridge_operator(a, weights, penalty)
        x, df = operator @ b, np.trace(a @ operator)
        np.testing.assert_allclose(path.x[index], x, atol=1e-9 * np.abs(x).max())
        assert path.df[index] == pytest.approx(df, rel=1e-9)
        rss = weights @ (b - a @ x) ** 2
        gcv = count * rss / (count - df) ** 2 if count - df > 1e-9 else np.inf
        np.testing.assert_allclose(path.gcv[index], gcv, rtol=1e-7)
        errors = [
            b[row] - a[row] @ ridge_operator(a, weights * others, penalty) @ b
            for row, others in enumerate(1 - np.eye(rows))
        ]
        np.testing.assert_allclose(path.loo[index], weights @ np.square(errors) / count, rtol=1e-7)


@pytest.mark.threads
@pytest.mark.parametrize("shape", [(9001, 41), (57, 1203)])
def test_the_path_matches_scikit_learn(shape):
    random = np.random.default_rng(0)
    a, b, penalties = (
        random.standard_normal(shape),
        random.random(shape[0]),
        np.geomspace(1, 1e5, 9),
    )
    peer = RidgeCV(penalties, fit_intercept=False, store_cv_results=True).fit(a, b)
    path = pickle.loads(pickle.dumps(sf.ridge_path(a, b, penalties, n_threads=3)))
    np.testing.assert_allclose(path.loo, peer.cv_results_.mean(axis=0), rtol=1e-10)
    np.testing.assert_allclose(path.x[path.loo.argmin()], peer.coef_, atol=1e-13)


@pytest.mark.parametrize("shape", [(30, 10), (8, 13)])
@pytest.mark.parametrize(("condition", "spread", "error"), [(10, 9, 1e-12), (1e8, 0, 1e-7)])
def test_the_path_keeps_its_digits_in_any_units(shape, condition, spread, error):
    random = np.random.default_rng(1)
    a = with_condition(random, *shape, condition) * 10 ** random.uniform(-spread, spread, shape[1])
    b, penalties = random.standard_normal(len(a)), [1e-24, 1e-12, 1, 1e12]
    for x, penalty in zip(sf.ridge_path(a, b, penalties).x, penalties, strict=True):
        expected = exact_ridge(a, b, penalty)
        np.testing.assert_allclose(x, expected, atol=error * np.abs(expected).max())
        np.testing.assert_allclose(a @ x, a @ expected, atol=error)


def test_a_row_with_a_column_of_its_own_has_a_leave_one_out_error():
    random = np.random.default_rng(2)
    a, b = np.c_[random.standard_normal((12, 2)), np.eye(12)[0]], random.standard_normal(12)
    at_zero, near_zero = sf.ridge_path(a, b, [0, 1e-9]).loo
    assert at_zero == pytest.approx(near_zero, rel=1e-8)


@pytest.mark.parametrize("size", [1e-140, 1e140])
def test_the_path_at_extreme_scales(size):
    a = np.random.default_rng(3).standard_normal((6, 9))
    path, expected = (sf.ridge_path(a * own, a[:, 0] * own, [own**2]) for own in (size, 1))
    np.testing.assert_allclose(path.x, expected.x, atol=1e-13)
    np.testing.assert_allclose(path.loo, expected.loo * size**2, rtol=1e-12)


@pytest.mark.parametrize("method", ["gram", "huang"])
@pytest.mark.parametrize("shape", [(400, 9), (7, 20), (12, 190)])
@pytest.mark.parametrize("free", [0, 3])
def test_a_penalty_for_each_column(method, shape, free):
    random = np.random.default_rng(4)
    a, b = random.standard_normal(shape), random.standard_normal((shape[0], 2))
    a[:, 2] = a[:, 0] + a[:, 1]
    weights, penalty = random.uniform(0.5, 2, len(a)), random.lognormal(0, 2, shape[1])
    weights[3], penalty[:free] = 0, 0
    fit = sf.lstsq(a, b, weights=weights, penalty=penalty, method=method)
    np.testing.assert_allclose(fit.x, ridge_operator(a, weights, penalty) @ b, atol=1e-12)
    np.testing.assert_allclose(fit.rss, weights @ (b - a @ fit.x) ** 2, rtol=1e-9)
    assert (fit.rank, fit.method) == (sf.lstsq(a, b, weights=weights).rank, method)


@pytest.mark.parametrize(("size", "dtype"), [(2.0**22, "f4"), (2.0**46, "f8")])
@pytest.mark.parametrize("penalty", [[1, 9, 4, 2], [1, 1, 0, 1], [0, 3, 1, 0]])
def test_penalties_under_the_tolerance_still_share_out_a_total(size, dtype, penalty):
    random = np.random.default_rng(6)
    a = size * random.integers(-99, 99, (30, 4))
    a[:, 2] = a[:, 0] + a[:, 1]
    b = size * random.standard_normal(30)
    expected = exact_ridge(a, b, penalty)
    x = sf.lstsq(a.astype(dtype), b, penalty=penalty).x
    np.testing.assert_allclose(x, expected, atol=1e-12 * np.abs(expected).max())


@pytest.mark.parametrize("columns", [9, 150])
@pytest.mark.parametrize("size", [1, 1e-170, 1e140])
def test_a_penalty_leaves_the_facts_of_a_tall_matrix(columns, size):
    random = np.random.default_rng(7)
    a, b = with_rank(random, 640, columns, columns - 2), random.standard_normal(640)
    a[:, 0] *= size
    penalty = np.r_[size**2, np.ones(columns - 1)]
    fit, plain = sf.lstsq(a, b, penalty=penalty), sf.lstsq(a, b)
    assert fit.order.tolist() == plain.order.tolist()
    np.testing.assert_allclose(fit.pivots, plain.pivots, atol=1e-10)
    other = sf.lstsq(a, b, penalty=penalty, method="huang")
    np.testing.assert_allclose(fit.x, other.x, rtol=1e-13)


def test_a_penalised_solution_is_exact():
    random = np.random.default_rng(5)
    a, b = with_condition(random, 30, 8, 1e11), random.standard_normal(30)
    np.testing.assert_allclose(
        sf.lstsq(a, b, penalty=3e-19).x, exact_ridge(a, b, 3e-19), rtol=1e-14
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda a: sf.lstsq(a, a, penalty=-1), "penalty must not be negative"),
        (lambda a: sf.lstsq(a, a, penalty=[1, 2]), "one for each of the 3 columns"),
        (lambda a: sf.lstsq(a, a * np.nan, penalty=1), "b contains NaN"),
        (lambda a: sf.ridge_path(a, a, []), "penalties must be a list"),
        (lambda a: sf.ridge_path(a, a, [1, np.inf]), "penalties contains infinity at index 1"),
        (lambda a: sf.ridge_path(a * np.nan, a, [1]), "a contains NaN"),
        (lambda a: sf.ridge_path(a, [1, np.nan, 1], [1], weights=[1, 0, 1]), "b contains NaN"),
        (lambda a: sf.ridge_path(a * [1, 1, 1e-40], a, [0]), "differ in size by more than 1e30"),
    ],
)
def test_bad_penalties_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(np.eye(3))
