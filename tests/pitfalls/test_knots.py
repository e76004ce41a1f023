"""Data on which a fit can look right with its knots in the wrong places."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import splinefast as sf
from brute_force import missed


@pytest.mark.parametrize(
    "options", [{}, {"degree": "auto"}, {"n_knots": 1}, {"n_knots": 2}, {"n_average": 8}], ids=str
)
@pytest.mark.parametrize("sign", [1, -1])
def test_no_peak_between_levels(options, sign):
    x = np.repeat([0.0, 1, 10, 100], 6)
    for seed in range(10):
        y = np.log1p(x) + 0.1 * np.random.default_rng(seed).standard_normal(len(x))
        model = sf.SplineRegressor(**options).fit(sign * x[:, None], y)
        assert 3 < model.predict([[sign * 50]])[0] < 4.7


@pytest.mark.parametrize("degree", [1, "auto"])
def test_no_peak_between_clusters(degree):
    for seed in range(10):
        random = np.random.default_rng(seed)
        x = np.concatenate([random.random(50), 100 + random.random(50)])
        y = np.minimum(x, 101 - x) + 0.05 * random.standard_normal(len(x))
        model = sf.SplineRegressor(degree=degree).fit(x[:, None], y)
        assert np.abs(model.predict(np.linspace(0, 101, 50)[:, None])).max() < 2.5


def test_a_polynomial_on_few_levels_is_still_found():
    x = np.repeat(np.arange(6.0), 6)
    y = (x - 2.5) ** 2 + 0.1 * np.random.default_rng(0).standard_normal(len(x))
    assert sf.SplineRegressor(degree="auto").fit(x[:, None], y).degree_ == 2


def test_one_kink_is_one_knot():
    hits = 0
    for seed in range(40):
        random = np.random.default_rng(seed)
        x = random.uniform(-40, 40, (1000, 1))
        y = np.abs(x[:, 0] - 4) + 0.1 * random.standard_normal(1000)
        knots = sf.SplineRegressor().fit(x, y).knots_[0]
        hits += len(knots) == 1 and abs(knots[0] - 4) < 0.05
    assert hits >= 36


@pytest.mark.parametrize("n_knots", ["auto", 3])
@pytest.mark.parametrize("rows", [1000, 100_000])
def test_steps_are_at_their_rows(n_knots, rows):
    x, places = np.arange(rows)[:, None], np.array([137, 412, 655]) * (rows // 1000)
    y = (x >= places) @ [10, -7, 5] + 0.1 * np.random.default_rng(0).standard_normal(rows)
    model = sf.SplineRegressor(n_knots, degree=0)
    assert_allclose(model.fit(x, y).knots_, [places], rtol=0)
    assert_allclose(model.breakpoints(0).jumps, [10, -7, 5], atol=0.05)
    assert_allclose(model.fit_chunks(sf.row_chunks(x, y, rows=rows // 3)).knots_, [places], rtol=0)


@pytest.mark.parametrize("n_knots", ["auto", 1])
def test_a_break_between_rows(n_knots):
    x = np.arange(1.0, 13)
    found = sf.search_knots(x, 2 * x + 9 * np.maximum(x - 6.5, 0), n_knots)
    assert_allclose(found.knots, [[6.5]], rtol=1e-12)
    assert found.rss < 1e-20


@pytest.mark.parametrize(
    ("degree", "code"),
    [
        (3, 999999),
        (2, 1e9),
        (5, 999),
        pytest.param(1, 1e15, marks=missed("no knot is offered at the last real value")),
    ],
)
def test_codes_at_both_ends_leave_the_error_of_the_clean_fit(degree, code):
    random = np.random.default_rng(0)
    X = random.standard_normal((500, 2))
    y = np.sin(2 * X[:, 0]) + X[:, 1] + 0.1 * random.standard_normal(500)
    model = sf.SplineRegressor(degree=degree)
    clean = np.std(model.fit(X[10:], y[10:]).predict(X[10:]) - y[10:])
    X[:10, 0] = np.repeat([-code, code], 5)
    for fit in (lambda: model.fit(X, y)), (lambda: model.fit_chunks(sf.row_chunks(X, y, rows=200))):
        errors = fit().predict(X) - y
        assert np.std(errors[10:]) < 1.2 * clean
        assert model.rss_ == pytest.approx(errors @ errors, rel=1e-4)


@pytest.mark.parametrize(
    ("degree", "refine"),
    [
        (1, True),
        (2, False),
        (3, False),
        pytest.param(3, True, marks=missed("rounding moves a knot where the RSS is flat")),
    ],
)
def test_heavy_rows_give_the_same_fit_in_any_order(degree, refine):
    for seed in range(30):
        random = np.random.default_rng(seed)
        X = random.standard_normal((500, 3))
        y = 2 * np.sin(2 * X[:, 0]) + np.abs(X[:, 1]) + 0.3 * random.standard_normal(500)
        weights, model = (
            np.repeat([1e6, 1], [3, 497]),
            sf.SplineRegressor(degree=degree, refine=refine),
        )
        expected, order = model.fit(X, y, weights).predict(X), random.permutation(500)
        assert_allclose(
            model.fit(X[order], y[order], weights[order]).predict(X), expected, atol=1e-4
        )


def test_the_transformer_finds_knots_beside_a_pile():
    x = np.concatenate([np.zeros(930), 1 + np.arange(70) % 6])[:, None]
    for sign in (1, -1):
        knots = sign * sf.TruncatedSplineTransformer().fit(sign * x).knots_[0]
        assert len(knots) >= 4
        assert ((knots >= 1) & (knots <= 6)).all()


def test_chunks_refuse_what_memory_refuses():
    random = np.random.default_rng(0)
    X, y, model = random.random((30, 10)), random.random(30), sf.SplineRegressor(2)
    for fit in (lambda: model.fit(X, y)), (lambda: model.fit_chunks(sf.row_chunks(X, y, rows=9))):
        with pytest.raises(ValueError, match="n_knots is too large"):
            fit()
