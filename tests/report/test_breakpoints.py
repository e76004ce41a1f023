"""Knots with intervals, and the slopes between them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize

import splinefast as sf


def broken_line(x, level, slope, change, knot):
    return level + slope * x + change * np.maximum(x - knot, 0)


def draw(random, is_uneven=False):
    x = random.uniform(0, 10, 200)
    noise = random.standard_normal(200) * (0.2 + x / 6 if is_uneven else 1)
    return x[:, None], broken_line(x, 0, 0.5, 1.5, 6) + noise


@pytest.mark.parametrize("is_uneven", [False, True])
def test_intervals_cover_the_knot_and_the_slopes(is_uneven):
    random, hits = np.random.default_rng(0), []
    for _ in range(1000):
        own = sf.SplineRegressor(1).fit(*draw(random, is_uneven)).breakpoints(0)
        slopes = np.abs(own.slopes - [0.5, 2]) < 1.96 * own.slope_errors
        hits.append([own.lower[0] <= 6 <= own.upper[0], *slopes])
    assert_allclose(np.mean(hits, axis=0), 0.945, atol=0.025)


def test_the_estimates_are_those_of_nonlinear_least_squares():
    X, y = draw(np.random.default_rng(1))
    own = sf.SplineRegressor(1).fit(X, y).breakpoints(0)
    best, covariance = optimize.curve_fit(broken_line, X[:, 0], y, [0, 0.5, 1.5, 6])
    assert_allclose([*own.slopes, *own.knots], [best[1], best[1] + best[2], best[3]], rtol=1e-5)
    # Ours are robust, so they differ by chance.
    expected = np.sqrt([covariance[1, 1], covariance[1:3, 1:3].sum()])
    assert_allclose(own.slope_errors, expected, rtol=0.2)
    assert own.p_value < 1e-10


def test_the_level_sets_the_width_and_the_plot_shows_it():
    model = sf.SplineRegressor(1).fit(*draw(np.random.default_rng(2)))
    narrow, wide = model.breakpoints(0, 0.5), model.breakpoints(0)
    assert wide.lower < narrow.lower < narrow.knots < narrow.upper < wide.upper
    [segment] = model.plot_effect(0).collections[-1].get_segments()
    assert_allclose(segment[:, 0], [*wide.lower, *wide.upper])
    assert not model.plot_effect(0, level=None, residuals=False).collections


def test_a_given_knot_has_no_interval():
    own = sf.SplineRegressor(knots=[6]).fit(*draw(np.random.default_rng(3))).breakpoints(0)
    assert own.lower == own.knots == own.upper == 6


def test_what_has_no_breakpoints_says_why():
    X, y = draw(np.random.default_rng(4))
    with pytest.raises(ValueError, match="n_average=1"):
        sf.SplineRegressor(n_average=2).fit(X, y).breakpoints(0)
    frame = pd.DataFrame({"x": X[:, 0], "ward": list("abcd") * 50})
    with pytest.raises(ValueError, match="is a category"):
        sf.SplineRegressor().fit(frame, y).breakpoints("ward")


def test_a_step_at_the_last_value():
    x = np.arange(90.0) % 3
    y = (x == 2) + 0.1 * np.random.default_rng(0).standard_normal(90)
    found = sf.SplineRegressor(degree=0).fit(x[:, None], y).breakpoints(0)
    assert found.knots == found.upper == 2
    assert np.isfinite(found.slope_errors).all()


def test_each_knot_has_its_own_interval_whichever_way_it_faces():
    crossed = 0
    for seed in range(20):
        random = np.random.default_rng(seed)
        x, site = random.uniform(0, 10, 600), random.integers(3, size=600)
        y = np.interp(x, [0, 2, 4, 6, 8, 10], random.uniform(-9, 9, 6))
        X = pd.DataFrame({"x": x, "site": pd.Categorical(site)})
        model = sf.SplineRegressor().fit(X, y + site + 0.1 * random.standard_normal(600))
        basis, own = model._model.function.each[0].basis, model.breakpoints("x")
        crossed += (np.diff(basis.origins[basis.is_knot]) < 0).any()
        assert (own.lower < own.knots).all()
        assert (own.knots < own.upper).all()
        assert (own.upper[:-1] < own.knots[1:]).all()
        assert (own.knots[:-1] < own.lower[1:]).all()
    assert crossed


def test_segments_beyond_the_data_have_slopes_that_are_not_determined():
    X, y = draw(np.random.default_rng(0))
    own = sf.SplineRegressor(knots=[-3, 6, 12]).fit(X, y).breakpoints(0)
    inside = sf.SplineRegressor(knots=[6]).fit(X, y).breakpoints(0)
    assert_allclose(own.slopes[1:3], inside.slopes)
    assert_allclose(own.slope_errors, [np.inf, *inside.slope_errors, np.inf])
    ends = own.segments.to_frame()["end"]
    assert (ends.index < ends).all()
