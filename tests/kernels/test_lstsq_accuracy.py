from functools import partial

import numpy as np
import pytest
import scipy.linalg

import splinefast as sf
from exact import exact_solution, with_condition
from reference_data import nist_problem, regression_set

pytestmark = pytest.mark.usefixtures("instruction_set")


@pytest.fixture(params=["gram", "huang"])
def method(request):
    return request.param


@pytest.fixture
def lstsq(method):
    return partial(sf.lstsq, method=method)


# Digits that the exact solution of the float64 design shares with the certified values.
NIST_DIGITS = {
    "Norris": 14.1,
    "Pontius": 13.5,
    "NoInt1": 14.7,
    "NoInt2": 15,
    "Filip": 7.6,
    "Longley": 14.6,
    "Wampler1": 15,
    "Wampler2": 13.2,
    "Wampler3": 15,
    "Wampler4": 15,
    "Wampler5": 15,
}


@pytest.mark.parametrize("name", NIST_DIGITS)
def test_nist_coefficients_in_any_order(lstsq, name):
    a, b, certified = nist_problem(name)
    expected = np.array(certified["coefficients"], float)
    random = np.random.default_rng(0)
    for _ in range(20):
        rows, columns = random.permutation(len(a)), random.permutation(a.shape[1])
        fit = lstsq(a[rows][:, columns], b[rows])
        assert fit.rank == a.shape[1]
        np.testing.assert_allclose(fit.x, expected[columns], rtol=10 ** (0.5 - NIST_DIGITS[name]))


@pytest.mark.parametrize("name", sorted(set(NIST_DIGITS) - {"Wampler1", "Wampler2"}))
def test_nist_standard_errors(method, name):
    a, b, certified = nist_problem(name)
    factorization = sf.Factorization(a, method=method)
    variance = factorization.solve(b).rss / (len(a) - factorization.rank)
    np.testing.assert_allclose(
        np.sqrt(variance * np.diag(factorization.covariance())),
        np.array(certified["standard_errors"], float),
        rtol=1e-7 if name == "Filip" else 1e-11,
    )


def kahan(size, angle):
    triangle = np.eye(size) - np.cos(angle) * np.triu(np.ones((size, size)), 1)
    return np.sin(angle) ** np.arange(size)[:, None] * triangle


def hard_matrices():
    random = np.random.default_rng(1)
    yield "hilbert", scipy.linalg.hilbert(10)
    yield "tall hilbert", scipy.linalg.hilbert(24)[:, :11]
    yield "vandermonde", np.vander(np.linspace(0, 1, 40), 17)
    yield "läuchli", np.vstack([np.ones(12), 1e-12 * np.eye(12)])
    yield "kahan", kahan(40, 0.95)
    for condition in (1e3, 1e5, 1e7, 1e10, 1e13):
        yield f"condition {condition:g}", with_condition(random, 50, 12, condition)
    yield "graded columns", with_condition(random, 30, 9, 1e8) * np.geomspace(1e-150, 1e150, 9)
    yield "graded rows", random.standard_normal((30, 6)) * np.geomspace(1, 1e-40, 30)[:, None]
    yield "huge", with_condition(random, 20, 5, 1e6) * 1e150
    yield "tiny", with_condition(random, 20, 5, 1e6) * 1e-150


@pytest.mark.parametrize("a", [pytest.param(a, id=name) for name, a in hard_matrices()])
@pytest.mark.parametrize("noise", [0, 1])
def test_hard_matrices_are_solved_to_the_last_digits(lstsq, a, noise):
    random = np.random.default_rng(2)
    b = a @ (1 / np.abs(a).max(axis=0)) + noise * random.standard_normal(len(a))
    fit = lstsq(a, b)
    assert fit.rank == a.shape[1]
    np.testing.assert_allclose(fit.x, exact_solution(a, b), rtol=1e-14)


def test_weighted_solution_is_exact(lstsq):
    random = np.random.default_rng(3)
    a, b = with_condition(random, 40, 8, 1e10), random.standard_normal(40)
    weights = random.lognormal(0, 3, 40)
    expected = exact_solution(a, b, weights)
    np.testing.assert_allclose(lstsq(a, b, weights=weights).x, expected, rtol=1e-14)


@pytest.mark.parametrize("size", [1e-300, 1e-150, 1e150, 1e300])
def test_extreme_scales(lstsq, size):
    random = np.random.default_rng(4)
    a, b = random.standard_normal((12, 3)), random.standard_normal(12)
    np.testing.assert_allclose(lstsq(a * size, b * size).x, lstsq(a, b).x, rtol=1e-13)


@pytest.mark.parametrize("spread", [0, 3, 8])
def test_underdetermined_minimum_norm_in_any_units(lstsq, spread):
    random = np.random.default_rng(5)
    a = random.standard_normal((8, 25)) * 10 ** random.uniform(-spread, spread, 25)
    b = random.standard_normal(8)
    fit, expected = lstsq(a, b), exact_solution(a, b)
    assert fit.compatible
    np.testing.assert_allclose(fit.x, expected, atol=1e-12 * np.abs(expected).max())
    np.testing.assert_allclose(a @ fit.x, b, atol=1e-12)


def test_singularity_that_the_pivots_hide_is_found(lstsq):
    a = kahan(120, 1.2)
    b = np.random.default_rng(6).standard_normal(120)
    fit = lstsq(a, b)
    assert fit.rank == 119
    np.testing.assert_allclose(fit.x, np.linalg.pinv(a, 1e-13) @ b, atol=1e-9 * np.abs(fit.x).max())


@pytest.mark.parametrize("spread", [0, 2, 8])
def test_sum_columns_give_rank_49_in_any_units(lstsq, spread):
    X, Y = (frame.to_numpy() for frame in regression_set("nhanes_dxa_80x73_exact"))
    a, b = X - X.mean(axis=0), Y - Y.mean(axis=0)
    unit = a / np.linalg.norm(a, axis=0)
    fitted = unit @ np.linalg.pinv(unit, 1e-10) @ b
    for seed in range(5):
        scaled = a * 10 ** np.random.default_rng(seed).uniform(-spread, spread, 73)
        fit = lstsq(scaled, b)
        assert fit.rank == 49
        np.testing.assert_allclose(scaled @ fit.x, fitted, atol=1e-9 * np.abs(b).max())
        null = sf.Factorization(scaled).null_space()
        assert np.abs(null.T @ fit.x).max() < 1e-9 * np.abs(fit.x).max()
    expected = np.linalg.pinv(a, 1e-12) @ b
    np.testing.assert_allclose(lstsq(a, b).x, expected, atol=1e-7 * np.abs(expected).max())


@pytest.mark.parametrize("size", [1e2, 1e4, 1e5, 1e6, 1e7, 1e8])
def test_the_fit_comes_before_the_norm(lstsq, size):
    random = np.random.default_rng(7)
    z = random.standard_normal((30, 3))
    large, small = size * z[:, 0], z[:, 1] / size
    a = np.column_stack([large, small, 3 * large, large + small])
    fitted = z[:, :2] @ np.linalg.lstsq(z[:, :2], z.sum(axis=1))[0]
    np.testing.assert_allclose(a @ lstsq(a, z.sum(axis=1)).x, fitted, atol=1e-8)


@pytest.mark.parametrize("spread", [0, 8])
def test_the_least_norm_never_spoils_a_fit_without_a_clear_rank(lstsq, spread):
    random = np.random.default_rng(8)
    for _ in range(6):
        a = np.maximum(random.random((250, 1)) - random.random(250), 0) ** 4
        b = random.standard_normal(250)
        left, singular, _ = scipy.linalg.svd(a, lapack_driver="gesvd")
        reachable = np.linalg.norm(left[:, singular < 1e-10].T @ b)
        a *= 10 ** random.uniform(-spread, spread, 250)
        assert np.linalg.norm(b - a @ lstsq(a, b).x) < reachable + 0.02 * np.linalg.norm(b)


@pytest.mark.parametrize("condition", [10, 500, 1e9])
@pytest.mark.parametrize("size", [1e-200, 1, 1e200])
def test_very_wide_matrices_get_the_least_norm(lstsq, condition, size):
    random = np.random.default_rng(9)
    a, b = with_condition(random, 7, 45, condition), random.standard_normal(7)
    fit, expected = lstsq(a, size * b), exact_solution(a, size * b)
    assert (fit.rank, fit.compatible, sorted(fit.order)) == (7, True, list(range(45)))
    assert np.linalg.matrix_rank(a[:, ~fit.dependent], 1e-11) == 7
    np.testing.assert_allclose(fit.x, expected, atol=1e-15 * condition * np.abs(expected).max())


@pytest.mark.parametrize("condition", [10, 1e4, 1e9])
@pytest.mark.parametrize("noise", [0, 1])
@pytest.mark.parametrize("extras", [False, True])
def test_every_digit_holds_over_many_solves(condition, noise, extras):
    random = np.random.default_rng(10)
    a = with_condition(random, 301, 5, condition)
    b = a @ np.arange(1, 6) + noise * random.standard_normal(301)
    weights, design = None, a
    if extras:
        a, weights, design = np.asfortranarray(a), random.random(301), np.c_[np.ones(301), a]
        b, weights[7] = b + 1, 0
    factorization = sf.Factorization(a, weights=weights, intercept=extras)
    first, *_, last = (factorization.solve(b) for _ in range(9))
    np.testing.assert_allclose(last.x, exact_solution(design, b, weights), rtol=3e-16)
    assert last.rss == pytest.approx(first.rss, rel=1e-14, abs=0)
    assert last.compatible == (noise == 0)


@pytest.mark.parametrize("is_weighted", [False, True])
def test_many_solves_give_the_same_digits_in_any_layout(is_weighted):
    random = np.random.default_rng(12)
    a, b = with_condition(random, 603, 19, 1e3), random.standard_normal(603)
    weights = random.random(603) if is_weighted else None
    expected = sf.lstsq(a, b, weights=weights).x
    for layout in a, np.asfortranarray(a), a.repeat(2, axis=1)[:, ::2]:
        factorization = sf.Factorization(layout, weights=weights, copy=False)
        *_, last = (factorization.solve(b) for _ in range(9))
        np.testing.assert_allclose(last.x, expected, rtol=3e-16)


@pytest.mark.parametrize("condition", [10, 1e6, 1e11])
def test_an_unrefined_solution_is_as_accurate_as_householder_qr(condition):
    a = with_condition(np.random.default_rng(11), 60, 9, condition)
    b = a @ np.ones(9)
    fit = sf.Factorization(a).solve(b, refine=False)
    np.testing.assert_allclose(fit.x, exact_solution(a, b), rtol=1e-15 * condition)
    assert fit.compatible
