import _thread
import signal
import threading

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import brute_force
import splinefast as sf
from brute_force import TEXTBOOK, assert_same_knots, awkward_data


@settings(max_examples=12)
@given(
    seed=st.integers(0, 999),
    rows=st.sampled_from([45, 300]),
    kind=st.sampled_from(brute_force.KINDS),
)
def test_local_search_beats_aligned_and_no_single_move_improves_it(seed, rows, kind):
    X, y = awkward_data(seed, rows, 5, kind)
    grids = sf.knot_grid(X, 14, spacing="uniform")
    free = sf.search_knots(X, y, 2, grid=grids, **TEXTBOOK)
    assert not free.exact
    assert free.gcv <= sf.search_knots(X, y, 2, grid=grids, layout="aligned", **TEXTBOOK).gcv
    neighbours = np.tile(free.knots, (5, 2, 14, 1, 1))
    for predictor, place in np.ndindex(5, 2):
        neighbours[predictor, place, :, predictor, place] = grids[predictor]
    neighbours = neighbours.reshape(-1, 5, 2)
    neighbours = neighbours[(neighbours[..., 0] != neighbours[..., 1]).all(axis=1)]
    assert free.gcv <= sf.gcv_scores(X, y, neighbours).gcv.min() * (1 + 1e-8)


def test_local_search_places_many_knots():
    X = np.random.default_rng(0).uniform(0, 1, (900, 2))
    grid = np.arange(1, 40) / 40
    knots = [grid[[3, 9, 14, 20, 25, 30, 35]], grid[[12]]]
    y = sf.truncated_basis(X, knots) @ [0, 1, -2, 2, -2, 2, -2, 2, -2, 0, 3]
    assert_same_knots(sf.search_knots(X, y, [7, 1], grid=[grid, grid]).knots, knots)


def test_automatic_search_finds_the_predictors_and_their_kinks():
    random = np.random.default_rng(1)
    X = random.uniform(-1, 1, (60, 200))
    y = 3 * np.maximum(X[:, 7], 0) + 2 * np.maximum(-0.5 - X[:, 150], 0) - X[:, 30]
    found = sf.search_knots(X, y, grid=[[-0.5, 0, 0.5]] * 200)
    assert np.flatnonzero(found.active).tolist() == [7, 30, 150]
    assert_same_knots([found.knots[index] for index in (7, 30, 150)], [[0], [], [-0.5]])
    # The left-facing hinge costs one rank.
    assert found.rank == 4
    assert found.rss < 1e-25


@settings(max_examples=25)
@given(
    seed=st.integers(0, 999),
    rows=st.sampled_from([8, 50, 600]),
    degree=st.integers(0, 5),
    kind=st.sampled_from(brute_force.KINDS),
)
def test_automatic_results_describe_a_real_fit(instruction_set, seed, rows, degree, kind):
    X, y = awkward_data(seed, rows, 4, kind)
    found = sf.search_knots(X, y, degree=degree, knot_penalty=3, min_segment=3)
    model = sf.SplineRegressor(degree=degree, knot_penalty=3, min_segment=3, shrinkage=0)
    model.fit(X, y)
    assert_same_knots(model.knots_, found.knots)
    assert found.rss == pytest.approx(((y - model.predict(X)) ** 2).sum(), rel=1e-8)
    knots = sum(map(len, found.knots))
    assert found.df == found.rank + 3 * knots + (found.rank - 1 - knots)
    assert found.gcv == pytest.approx(brute_force.gcv(found.rss, found.df, rows))
    assert found.gcv <= found.table.gcv.min() * (1 + 1e-6)
    for x, own in zip(X.T, found.knots, strict=True):
        assert np.bincount(np.digitize(x, own), minlength=len(own) + 1).min() >= 3


@pytest.mark.parametrize(
    "options", [{}, {"n_knots": 2}, {"n_knots": 2, "layout": "aligned"}, {"degree": 3}]
)
@pytest.mark.parametrize("rows", [150, 6000])
@pytest.mark.threads
def test_threads_row_order_and_instruction_set_change_no_knot(options, rows):
    X, y = awkward_data(2, rows, 14, "skewed")
    expected = sf.search_knots(X, y, grid=10, n_threads=1, **options).knots
    order = np.random.default_rng(2).permutation(rows)
    for name in sf.instruction_sets():
        with sf.use_instruction_set(name):
            found = sf.search_knots(X[order], y[order], grid=10, n_threads=3, **options)
        assert_same_knots(found.knots, expected)


def test_default_options_leave_a_small_study_feasible():
    X, y = awkward_data(3, 34, 6, "skewed")
    found = sf.search_knots(X, y, 3, layout="aligned")
    assert np.isfinite(found.gcv)
    assert list(map(len, found.knots)) == [3] * 6


def test_the_table_is_a_frame_best_first():
    X, y = awkward_data(4, 60, 2, "normal")
    found = sf.search_knots(X, y, [2, 1], keep=4)
    frame = found.table.to_frame()
    assert len(frame) == 4
    assert frame["gcv"].is_monotonic_increasing
    assert_same_knots(frame["knots"][0], found.knots)


@pytest.mark.parametrize("n_threads", [1, 2])
@pytest.mark.threads
def test_a_long_search_can_be_interrupted(n_threads, request):
    # A shell starts background jobs with the signal ignored.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, previous))
    X, y = awkward_data(5, 400, 1, "normal")
    timer = threading.Timer(0.2, _thread.interrupt_main)
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        sf.search_knots(X, y, 6, grid=195, n_threads=n_threads, **TEXTBOOK)
    timer.join()


def test_progress_shows_a_bar(capsys):
    sf.search_knots(*awkward_data(6, 60, 1, "normal"), 2, progress=True)
    assert "Knot search: 100%" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_knots": -1}, "n_knots must be from 0"),
        ({"n_knots": "many"}, "n_knots, if not a count, must be one of 'auto'"),
        ({"n_knots": [1]}, "n_knots needs an entry for each of the 2 predictors"),
        ({"n_knots": 5, "grid": 4}, "n_knots is 5 for column 0, but its grid has only 4"),
        ({"n_knots": 3, "knot_penalty": 100}, "n_knots is too large for 200 sample"),
        ({"n_knots": 3, "min_segment": 60}, "min_segment leaves no way to place 3 knots"),
        ({"n_knots": [1, 2], "layout": "aligned"}, "needs the same n_knots"),
        ({"n_knots": 1, "layout": "aligned", "grid": [[0], [0, 1]]}, "grids of the same length"),
        ({"layout": "aligned"}, "needs a count for n_knots"),
        ({"n_knots": [9, 0], "grid": 150, "min_segment": 0}, r"8.29e\+13 candidates.*smaller grid"),
        ({"n_knots": 7, "grid": 150, "layout": "aligned", "min_segment": 0}, "Use layout='free'"),
        ({"linear": [2]}, "a column in linear must be from -2 to 1"),
        ({"linear": ["age"]}, "linear names the column 'age'"),
        ({"spacing": "even"}, "spacing must be one of"),
        ({"knot_penalty": -1}, "knot_penalty must be a number"),
        ({"keep": 0}, "keep must be from 1"),
    ],
)
def test_impossible_requests_are_explained(options, message):
    with pytest.raises(ValueError, match=message):
        sf.search_knots(*awkward_data(7, 200, 2, "normal"), **options)
