"""Knots off the grid, against dense scans and a general optimiser."""

import dask.array
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import least_squares

import brute_force
import splinefast as sf
from brute_force import KINDS, assert_same_knots, awkward_data, missed
from reference_data import data_path


def kinked(rows, degree=1, noise=0.1, seed=0):
    """With knots at 0.313 and 0.677 in the first predictor, and at 0.5123 in the second."""
    random = np.random.default_rng(seed)
    X = random.random((rows, 2))
    knots = [[0.313, 0.677], [0.5123]]
    basis = brute_force.basis(X, knots, degree)
    sizes = np.ones(basis.shape[1])
    sizes[[degree + 1, degree + 2, -1]] = np.multiply([1, -2, 1.5], 4**degree)
    return X, basis @ sizes + noise * random.standard_normal(rows), knots


def assert_close_knots(first, second, atol):
    assert list(map(len, first)) == list(map(len, second))
    assert_allclose(np.concatenate(first), np.concatenate(second), rtol=0, atol=atol)


@pytest.mark.parametrize(
    "degree",
    [
        0,
        1,
        *(pytest.param(own, marks=missed("a second minimum can be 0.03% lower")) for own in (2, 3)),
    ],
)
@given(
    seed=st.integers(0, 10_000),
    rows=st.integers(20, 45),
    kind=st.sampled_from(KINDS),
    responses=st.integers(1, 3),
    is_weighted=st.booleans(),
)
def test_no_place_is_better_for_one_knot(seed, rows, kind, degree, responses, is_weighted):
    X, y = awkward_data(seed, rows, 1, kind)
    random = np.random.default_rng(seed)
    Y = y[:, None] + 0.3 * random.standard_normal((rows, responses))
    weights = random.uniform(0.2, 5, rows) if is_weighted else np.ones(rows)
    Y /= np.sqrt(np.average((Y - np.average(Y, 0, weights)) ** 2, 0, weights))
    found = sf.search_knots(X, Y, 1, degree=degree, weights=weights, min_segment=1)
    assert found.rss == pytest.approx(brute_force.fit(X, Y, found.knots, degree, weights)[0])
    values = np.unique(X)
    places = np.interp(np.arange(1, len(values) - 2, 0.25), np.arange(len(values)), values)
    scanned = [brute_force.fit(X, Y, [[place]], degree, weights)[0] for place in places]
    assert found.rss <= min(scanned) * (1 + 1e-6)


@pytest.mark.parametrize("degree", [1, 2, 3])
@pytest.mark.parametrize("rows", [300, 20_000])
def test_an_optimiser_started_at_the_truth_does_no_better(degree, rows, instruction_set):
    X, y, knots = kinked(rows, degree, noise=0.02)

    def residuals(places):
        basis = brute_force.basis(X, [places[:2], places[2:]], degree)
        return y - basis @ np.linalg.solve(basis.T @ basis, basis.T @ y)

    theirs = least_squares(residuals, np.concatenate(knots), method="lm")
    ours = sf.search_knots(X, y, [2, 1], degree=degree)
    assert ours.rss <= 2 * theirs.cost * (1 + 0.01 / rows)
    assert ours.rss < sf.search_knots(X, y, [2, 1], degree=degree, refine=False).rss


@pytest.mark.parametrize(
    ("n_knots", "degree"),
    [
        ("auto", 1),
        ([2, 1], 1),
        ([2, 1], 2),
        pytest.param("auto", 2, marks=missed("without noise, small spare knots stay")),
    ],
)
def test_exact_knots_are_recovered_without_noise(n_knots, degree):
    X, y, knots = kinked(300, degree, noise=0)
    assert_close_knots(sf.SplineRegressor(n_knots, degree=degree).fit(X, y).knots_, knots, 1e-6)


def test_the_breakpoint_of_stagnant_band_heights():
    table = pd.read_csv(data_path("users/stagnant.csv"))
    assert_allclose(sf.search_knots(table.x, table.y, 1).knots, [[0.04111]], atol=5e-6)


@pytest.mark.parametrize("n_knots", ["auto", 2])
@pytest.mark.parametrize("degree", [0, 1, 3])
@pytest.mark.parametrize("kind", KINDS)
def test_refining_never_raises_gcv_and_keeps_min_segment(n_knots, degree, kind):
    X, y = awkward_data(degree, 150, 3, kind)
    options = {"degree": degree, "min_segment": 12}
    found = sf.search_knots(X, y, n_knots, **options)
    start = sf.search_knots(X, y, n_knots, grid=15, refine=False, **options)
    refined = sf.search_knots(X, y, n_knots, grid=15, refine=True, **options)
    assert refined.gcv <= start.gcv * (1 + 1e-13)
    for x, knots in zip(X.T, found.knots, strict=True):
        assert np.diff([0, *np.searchsorted(np.sort(x), knots), len(x)]).min() >= 12
    assert_same_knots([own[~np.isnan(own)] for own in found.table.knots[0]], found.knots)
    assert (np.diff(found.table.gcv) >= -1e-9 * found.gcv).all()


@pytest.mark.parametrize("rows", [200, 6000])
@pytest.mark.parametrize("degree", [0, 1, 2])
def test_knots_do_not_depend_on_units_order_or_threads(rows, degree, instruction_set):
    X, y, _ = kinked(rows, degree)
    weights = np.random.default_rng(1).uniform(0.5, 2, rows)
    expected = sf.search_knots(X, y, degree=degree, weights=weights, n_threads=1).knots
    units, offsets = np.array([1e-30, 1e4]), np.array([0, 1.8e9])
    X, y, weights = X[::-1] * units + offsets, y[::-1] * 1e20, weights[::-1] * 1e-50
    knots = sf.search_knots(X, y, degree=degree, weights=weights, n_threads=2).knots
    restored = [
        (own - offset) / unit for own, offset, unit in zip(knots, offsets, units, strict=True)
    ]
    assert_close_knots(restored, expected, 1e-7)


def test_knots_stay_on_a_given_grid_unless_asked():
    X, y, knots = kinked(300, noise=0.01)
    grids = sf.knot_grid(X, 9, spacing="uniform")
    for options in (
        {"grid": grids},
        {"grid": 9, "spacing": "uniform"},
        {"grid": 9, "layout": "aligned", "n_knots": 2},
        {"knots": [grids[0][[2, 6]], grids[1][[4]]]},
    ):
        model = sf.SplineRegressor(**options).fit(X, y)
        assert all(np.isin(own, grid).all() for own, grid in zip(model.knots_, grids, strict=True))
        assert_allclose(model.set_params(refine=True).fit(X, y).knots_[0], knots[0], atol=0.005)
    aligned = sf.search_knots(X, y, 1, layout="aligned").knots
    assert_same_knots(aligned, sf.search_knots(X, y, 1, layout="aligned", refine=False).knots)


def test_bad_options_are_named():
    X, y, _ = kinked(50)
    with pytest.raises(TypeError, match="refine must be True, False or None"):
        sf.search_knots(X, y, refine="yes")
    with pytest.raises(ValueError, match="refine=True needs the rows"):
        sf.SplineRegressor(refine=True).fit_moments(sf.Moments.of(X, y, sf.knot_grid(X, 5)))


@pytest.mark.parametrize(("rows", "most_readings"), [(3000, 2), (70_000, 8)])
@pytest.mark.parametrize(("n_knots", "degree"), [("auto", 0), ("auto", 1), ([2, 1], 2)])
def test_chunks_and_dask_find_the_knots_of_memory(rows, most_readings, n_knots, degree):
    X, y, _ = kinked(rows, degree, noise=0.02)
    Y = np.column_stack([y, -3 * kinked(rows, degree, noise=0)[1] + np.sin(np.arange(rows)) / 50])
    weights = np.tile([1e-3, 3e-3], rows // 2)
    weights[: rows // 4] *= 2
    model, readings = sf.BiresponseSplineRegressor(n_knots, degree=degree, share_knots=True), []
    expected = model.fit(X, Y, weights).knots_[0]

    def chunks():
        readings.append(1)
        return sf.row_chunks(X, Y, weights, rows=rows // 4)

    assert_close_knots(model.fit_chunks(chunks).knots_[0], expected, 1e-4)
    lazy = dask.array.from_array(X, chunks=(rows // 3, 2))
    assert_close_knots(model.fit(lazy, Y, weights).knots_[0], expected, 1e-4)
    readings.clear()
    sf.SplineRegressor(n_knots, degree=degree).fit_chunks(chunks)
    assert len(readings) <= most_readings + (degree == 2)


def test_an_average_has_the_refined_knots_to_choose_from():
    X, y, knots = kinked(1000, noise=0.002)
    model = sf.SplineRegressor(n_average=8).fit(X, y)
    assert np.abs(model.knots_[1] - knots[1]).min() < 1e-3
    assert np.std(model.predict(X) - y) < 0.0021
