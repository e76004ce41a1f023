"""No argument crashes the interpreter."""

import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import splinefast as sf
from splinefast import _splinefast
from splinefast.terms.basis import Basis

EXTREMES = [0.0, 1.0, -1.0, 2.0, 5e-324, 1e-200, 1e200, -1.7e308, 1.7e308]
finite = st.one_of(st.sampled_from(EXTREMES), st.floats(-9, 9))
anything = st.one_of(finite, finite, finite, st.sampled_from([np.nan, np.inf]))
integers = st.one_of(st.integers(-1, 6), st.integers(0, 3), st.sampled_from([-(2**62), 2**62]))
numbers = st.one_of(st.floats(0, 4), anything)


@st.composite
def strided(draw, shape, elements=anything):
    """An array of that shape, or now and then of any other, with any strides."""
    if elements is anything:
        elements = draw(st.sampled_from([finite, finite, anything]))
        if draw(st.integers(0, 19)) == 7:
            shape = draw(array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=4))
    values = draw(arrays(float, shape, elements=elements, fill=st.nothing()))
    if values.size == 0 or values.ndim == 0:
        return values
    views = values, np.asfortranarray(values), values[::-1], np.broadcast_to(values[:1], shape)
    return draw(st.sampled_from(views))


@contextlib.contextmanager
def refusals_allowed():
    with np.errstate(all="ignore"), contextlib.suppress(ValueError):
        yield


@pytest.fixture
def attempt():
    """Makes calls that may refuse. Each must also succeed once, or it tests only its checks."""
    tried, finished = set(), set()

    def attempt(*calls):
        for call in calls:
            tried.add(line := call.__code__.co_firstlineno)
            with refusals_allowed():
                call()
                finished.add(line)

    yield attempt
    assert tried
    assert not tried - finished, "the calls on these lines were always refused"


@settings(max_examples=100)
@given(data=st.data(), rows=st.integers(1, 12), columns=st.integers(1, 4), degree=st.integers(0, 5))
def test_extreme_values_give_a_result_or_a_value_error(attempt, data, rows, columns, degree):
    X, y = data.draw(strided((rows, columns), finite)), data.draw(strided((rows,), finite))
    weights = data.draw(st.none() | strided((rows,), finite).map(np.abs))
    with refusals_allowed():
        assert sf.lstsq(X, y, weights=weights).rank <= min(rows, columns)
    attempt(
        lambda: sf.lstsq(X, y, weights=weights, method="huang", penalty=np.abs(X[0])),
        lambda: sf.lstsq(X, y, weights=weights, constraints=(X[::-1], y)),
        lambda: sf.lstsq(X.T, X[0]),
        lambda: sf.Factorization(X, weights=weights).solve(y, refine=False),
        lambda: sf.ridge_path(X, y, np.abs(y), weights=weights),
        lambda: sf.least_norm(X, y),
        lambda: sf.Huang(columns).add(X, y),
    )
    with refusals_allowed():
        assert len(sf.truncated_basis(X, sf.knot_grid(X, 3), degree=degree)) == rows
    with refusals_allowed():
        assert sf.gcv_scores(X, y, X[:, :, None], degree=degree, weights=weights).rank.max() <= rows
    for n_knots in ("auto", 1):
        with refusals_allowed():
            assert sf.search_knots(X, y, n_knots, degree=degree, weights=weights).rank <= rows
    for model in (sf.ABSRegressor(), sf.BiresponseSplineRegressor(), sf.PCASplineRegressor()):
        with refusals_allowed():
            Y = np.column_stack([y, X[:, 0]])
            assert model.fit(X, Y, weights).predict(X).shape == Y.shape


def terms(draw):
    records = draw(
        st.lists(st.tuples(integers, integers, st.integers(-2, 1), anything, anything), max_size=3)
    )
    return np.array(records, dtype=_splinefast.term_dtype)


@settings(max_examples=150)
@given(data=st.data(), rows=st.integers(0, 10), columns=st.integers(0, 4))
def test_direct_calls_to_the_solver_and_the_basis_are_safe(attempt, data, rows, columns):
    draw = data.draw
    a, b = draw(strided((rows, columns))), draw(strided((rows, 2)))
    weights, before = draw(st.none() | strided((rows,))), a.copy()
    with refusals_allowed():
        _splinefast.least_squares(a, b, weights, draw(numbers), draw(st.booleans()), 0)
    with refusals_allowed():
        scales = draw(st.none() | strided((columns,)))
        solver = _splinefast.Solver(a, weights, draw(numbers), draw(st.booleans()), scales, -1)
        for method in ("search_vectors", "leverages", "dependencies"):
            getattr(solver, method)(0)
        solver.covariance_factor(draw(st.booleans()), 0)
        solver.solve(b, 0)
    with refusals_allowed():
        _splinefast.profile_columns(
            a, draw(strided((2,))), *draw(st.tuples(st.booleans(), st.booleans())), 0
        )
    profiles, degree, is_long = draw(strided((rows, 7))), draw(integers), draw(st.booleans())
    candidates = draw(strided((3, 2 * columns + is_long)))
    tolerances = draw(st.none() | strided((columns,)))
    attempt(
        lambda: _splinefast.place_grids(profiles, draw(strided((2,))), rows % 2, degree),
        lambda: _splinefast.without_slivers(profiles, a, degree),
        lambda: _splinefast.place_axes(profiles, a, degree, np.ones(rows + is_long, bool)),
        lambda: _splinefast.unpadded(a),
        lambda: _splinefast.as_grids([draw(strided((3,))), draw(strided((rows,)))]),
        lambda: _splinefast.spreads(a, weights),
        lambda: _splinefast.score_candidates(a, b, weights, 1, candidates, degree, tolerances, 0),
    )
    # Random terms seldom pass the checks, so some are those of a real basis.
    is_real = columns and draw(st.booleans())
    chosen = Basis.textbook([np.zeros(1)] * columns, 1).records if is_real else terms(draw)
    coefficients, bounds = draw(strided(chosen.shape)), draw(strided((columns, 2)))
    reaches = draw(strided((columns, 5)))
    root = draw(strided((rows, len(chosen))))
    factor, scales = draw(strided((len(chosen), 3))), draw(st.none() | strided(chosen.shape))

    def place_reaches():
        nonlocal reaches
        (reaches,) = _splinefast.reaches_of(root, chosen, bounds, [(chosen, coefficients)], 0)

    attempt(
        lambda: _splinefast.fill_basis(a, chosen, np.empty((rows, len(chosen))), 0),
        lambda: _splinefast.evaluate_spline(a, chosen, coefficients, bounds, reaches, 0),
        place_reaches,
        lambda: _splinefast.evaluate_forms(
            a, chosen, coefficients, bounds, reaches, factor, scales, 0
        ),
        lambda: _splinefast.knots_of([chosen, terms(draw)], draw(integers)),
        lambda: _splinefast.union_of([chosen, terms(draw)]),
        lambda: _splinefast.textbook_map(chosen, draw(integers), degree, 0),
    )
    np.testing.assert_array_equal(a, before)


@settings(max_examples=300)
@given(data=st.data(), rows=st.integers(0, 12), columns=st.integers(1, 3), degree=st.integers(0, 3))
def test_direct_calls_to_the_searches_are_safe(attempt, data, rows, columns, degree):
    draw = data.draw
    ordinary = arrays(float, (rows, columns + 1), elements=st.floats(-3, 3), fill=st.nothing())
    X, y = draw(
        ordinary.map(lambda table: np.hsplit(table, [columns]))
        | st.tuples(strided((rows, columns)), strided((rows, 1)))
    )
    knots, before = np.tile([-1.0, 0, 1, 2], (columns, 1)), X.copy()
    with refusals_allowed():
        centres = np.atleast_1d(draw(st.just(np.zeros(columns + 1)) | strided((columns + 1,))))
        scales = np.atleast_1d(draw(st.just(np.ones(columns + 1)) | strided((columns + 1,))))
        dictionary = _splinefast.Dictionary(
            centres[1:],
            scales[1:],
            np.full(columns, degree),
            knots,
            degree,
            centres[:1],
            scales[:1],
        )
        if draw(st.integers(0, 3)) < 3:
            sample = _splinefast.Sample(dictionary, X, y, draw(st.none() | strided((rows,))), 0)
        else:
            size = len(dictionary.terms()) + 1
            gram = np.random.default_rng(rows).standard_normal((size, size)) * draw(finite)
            sample = _splinefast.Sample.from_moments(
                dictionary, gram, 1, gram[:2], draw(integers), 0
            )
        counts = np.array(draw(st.lists(integers, min_size=columns, max_size=columns)))
        penalty, segment, keep, flag = draw(st.tuples(numbers, integers, integers, st.booleans()))
        places = draw(integers)
        # Random options seldom pass the checks, so most are replaced by sound ones.
        if draw(st.integers(0, 2)) < 2:
            counts, penalty, segment, keep, places = counts % 2, 1.0, segment % 2, 1 + keep % 3, 1
        each = np.atleast_1d(draw(st.just(np.ones(columns)) | strided((columns,))))

        def options():
            held = terms(draw) if draw(st.booleans()) else dictionary.terms()[:0]
            return _splinefast.AutomaticSearch(each * (rows % 4), each, segment, held)

        attempt(
            lambda: sample.search_fixed(counts, flag, penalty, segment, rows % 2, keep, None),
            lambda: sample.score(draw(strided((5, columns))), places),
            lambda: sample.root(terms(draw), penalty),
            lambda: sample.root(dictionary.terms(), penalty),
            lambda: sample.moments(1),
            lambda: sample.hidden_bulks(penalty),
            lambda: sample.search_automatic(options(), keep, None),
            lambda: sample.search_shrunk(
                options(), _splinefast.Prior(-each, -each, each, [1]), keep % 4, None
            ),
        )
    np.testing.assert_array_equal(X, before)
