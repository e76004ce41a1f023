import pickle

import numpy as np
import pytest
import scipy.optimize
from hypothesis import given
from hypothesis import strategies as st

import splinefast as sf
from exact import with_condition, with_rank
from reference_data import regression_set

pytestmark = pytest.mark.usefixtures("instruction_set")
sizes, seeds = st.integers(1, 14), st.integers(0, 9999)


def assert_proved(g, h):
    """Either answer of `least_norm` comes with its proof."""
    found = sf.least_norm(g, h)
    u = found.multipliers if found.feasible else found.certificate
    assert u.min() >= 0
    if found.feasible:
        rounding = 1e-12 * (np.abs(g).sum(axis=1) * np.abs(found.x).max() + np.abs(h))
        slack = g @ found.x - h
        assert (slack >= -rounding).all()
        assert (slack <= rounding)[u > 0].all()
        np.testing.assert_allclose(u @ g, found.x, atol=1e-12 * (u @ np.abs(g)).max())
    else:
        assert np.isnan(found.x).all()
        np.testing.assert_allclose(u @ g, 0, atol=1e-12 * (u @ np.abs(g)).max())
        assert u @ h > 1e-12 * (u @ np.abs(h))
    return found


def assert_optimal(a, b, g, h, x):
    """The KKT conditions, with multipliers from SciPy."""
    slack, rounding = g @ x - h, 1e-11 * (np.abs(g).sum(axis=1) * np.abs(x).max() + np.abs(h))
    assert (slack >= -rounding).all()
    normals = np.vstack([g[slack <= rounding], np.zeros(len(x))])
    size = np.linalg.norm(a) * (np.linalg.norm(a) * np.linalg.norm(x) + np.linalg.norm(b))
    assert scipy.optimize.nnls(normals.T, a.T @ (a @ x - b), maxiter=9999)[1] <= 1e-11 * size


@given(rows=st.integers(1, 40), unknowns=sizes, rank=sizes, seed=seeds)
def test_least_norm_proves_its_answer_in_any_units(rows, unknowns, rank, seed):
    random = np.random.default_rng(seed)
    g, h = with_rank(random, rows, unknowns, rank), random.normal(-0.5, 1, rows)
    scales = 10 ** random.uniform(-100, 100, rows)
    found = assert_proved(g * scales[:, None], h * scales)
    program = scipy.optimize.linprog(np.zeros(unknowns), -g, -h, bounds=(None, None))
    assert found.feasible == program.success


@given(rows=st.integers(1, 60), unknowns=sizes, seed=seeds)
def test_many_constraints_through_one_point_do_not_cycle(rows, unknowns, seed):
    random = np.random.default_rng(seed)
    g = random.integers(-1, 2, (rows, unknowns)) / 3
    g = np.vstack([g, g[::2], -g[::5]])
    assert assert_proved(g, g @ random.integers(-2, 3, unknowns)).feasible


def test_least_norm_of_few_or_no_inequalities():
    assert sf.least_norm(np.empty((0, 2)), []).x.tolist() == [0, 0]
    assert sf.least_norm(np.eye(2), [1e10, 1e-10]).x.tolist() == [1e10, 1e-10]
    assert sf.least_norm([[0, 0], [0, 0]], [0, 1]).certificate.tolist() == [0, 1]
    found = pickle.loads(pickle.dumps(sf.least_norm([[1, 1], [3, 0], [-1, -1]], [2, 0, -1])))
    np.testing.assert_allclose(found.certificate, [0.5, 0, 0.5])


@given(rows=st.integers(1, 40), columns=st.integers(1, 30), rank=st.integers(0, 40), seed=seeds)
def test_non_negative_fits_match_scipy(rows, columns, rank, seed):
    random = np.random.default_rng(seed)
    a, b = with_rank(random, rows, columns, rank), random.standard_normal(rows)
    fit = sf.lstsq(a, b, constraints=(np.eye(columns), 0))
    assert fit.x.min() >= 0
    assert_optimal(a, b, np.eye(columns), np.zeros(columns), fit.x)
    assert fit.rss == pytest.approx(((a @ fit.x - b) ** 2).sum(), rel=1e-12, abs=1e-15)
    if rank >= columns <= rows:
        np.testing.assert_allclose(fit.x, scipy.optimize.nnls(a, b)[0], atol=1e-9)


@given(rows=sizes, columns=sizes, rank=sizes, count=st.integers(1, 30), seed=seeds)
def test_degenerate_constraints_on_any_rank_meet_the_kkt_conditions(
    rows, columns, rank, count, seed
):
    random = np.random.default_rng(seed)
    a, b = with_rank(random, rows, columns, rank), 9 * random.standard_normal(rows)
    g = random.integers(-1, 2, (count, columns)) / 3
    g = np.vstack([g, g[::2], -g[::7]])
    h = g @ random.integers(-2, 3, columns) - (random.random(len(g)) < 0.3)
    assert_optimal(a, b, g, h, sf.lstsq(a, b, constraints=(g, h)).x)


@pytest.mark.parametrize("condition", [1, 1e3, 1e8, 1e12])
@pytest.mark.parametrize("spread", [0, 8])
def test_boxes_match_scipy_at_any_condition_and_in_any_units(condition, spread):
    random = np.random.default_rng(0)
    a, b = with_condition(random, 60, 25, condition), random.standard_normal(60)
    weights, units = random.uniform(0.5, 2, 60), 10 ** random.uniform(-spread, spread, 25)
    roots = np.sqrt(weights)
    expected = scipy.optimize.lsq_linear(a * roots[:, None], b * roots, (-1, 2), "bvls", 1e-15).x
    box = np.vstack([np.eye(25), -np.eye(25)]), np.r_[-1 / units, -2 / units]
    x = sf.lstsq(a * units, b, weights=weights, constraints=box).x
    assert (box[0] @ x >= box[1]).all()
    np.testing.assert_allclose(x * units, expected, atol=1e-9)


def test_of_many_minimisers_the_shortest_is_chosen():
    fit = sf.lstsq([[1, 1, 1, -1]], [6], constraints=(np.eye(4), [0, 0, 3, 0]))
    np.testing.assert_allclose(fit.x, [1.5, 1.5, 3, 0], atol=1e-14)
    assert fit.compatible
    a = with_rank(np.random.default_rng(1), 20, 12, 7)
    slack = sf.lstsq(a, a[:, 0], constraints=(np.eye(12), -100))
    np.testing.assert_allclose(slack.x, sf.lstsq(a, a[:, 0]).x, atol=1e-12)


def test_penalties_sides_and_stacks_go_with_constraints():
    random = np.random.default_rng(2)
    a, b = random.standard_normal((2, 6, 9)), random.standard_normal((2, 6, 3))
    penalty = random.random(9)
    fit = sf.lstsq(a, b, penalty=penalty, constraints=(np.eye(9), 0))
    stacked = np.vstack([a[1], np.diag(np.sqrt(penalty))])
    expected = scipy.optimize.nnls(stacked, np.r_[b[1, :, 2], np.zeros(9)])[0]
    np.testing.assert_allclose(fit.x[1, :, 2], expected, atol=1e-13)
    assert fit.rank.tolist() == [6, 6]


@pytest.mark.parametrize("sides", [1, 3])
@pytest.mark.parametrize("penalty", [0, 2])
def test_weighted_constrained_fits_match_scipy_in_any_layout(sides, penalty):
    random = np.random.default_rng(3)
    a, b = random.standard_normal((301, 11)), random.standard_normal((301, sides))
    weights = random.random(301) * (random.random(301) < 0.9)
    stacked = np.vstack([a * np.sqrt(weights)[:, None], np.sqrt(penalty) * np.eye(11)])
    expected = scipy.optimize.nnls(stacked, np.r_[b[:, -1] * np.sqrt(weights), np.zeros(11)])[0]
    for layout in a, np.asfortranarray(a), a.repeat(2, axis=1)[:, ::2]:
        fit = sf.lstsq(layout, b, weights=weights, penalty=penalty, constraints=(np.eye(11), 0))
        np.testing.assert_allclose(fit.x[:, -1], expected, atol=1e-14)
        np.testing.assert_allclose(fit.rss, weights @ (b - a @ fit.x) ** 2, rtol=1e-13)


@pytest.mark.parametrize("name", ["tecator", "nhanes_dxa_80x73_exact"])
def test_collinear_tables(name):
    X, Y = (frame.to_numpy() for frame in regression_set(name))
    a, b, size = X - X.mean(axis=0), Y[:, 0] - Y[:, 0].mean(), X.shape[1]
    for g in np.eye(size), np.diff(np.eye(size), axis=0):
        assert_optimal(a, b, g, np.zeros(len(g)), sf.lstsq(a, b, constraints=(g, 0)).x)


@pytest.mark.parametrize(
    ("constraints", "message"),
    [
        (np.eye(2), "must be a pair"),
        ((np.eye(3), 0), r"g must have shape \(inequalities, 2\)"),
        ((np.eye(2), [1, 2, 3]), "h must be a number, or have shape"),
        (([[1, np.nan]], 0), "g contains NaN in column 1"),
        ((np.eye(2), [0, np.inf]), "h contains infinity at index 1"),
        (([[1, 0], [0, 1], [-1, 0]], [1, 1, 0]), "infeasible: no x satisfies rows 0, 2 "),
    ],
)
def test_bad_constraints_are_named(constraints, message):
    with pytest.raises(ValueError, match=message):
        sf.lstsq(np.eye(2), [1, 1], constraints=constraints)
