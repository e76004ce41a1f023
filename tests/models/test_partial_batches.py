"""Leave-one-out PLS at sizes where the folds' kernels are not formed."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import reference_components as reference
import splinefast as sf
from reference_components import linear_data
from reference_data import regression_set

pytestmark = pytest.mark.parametrize("scale", [False, True], ids=["unscaled", "scaled"])


def assert_equals_refitting(X, Y, count, scale, weights=None):
    model = sf.PLSRegressor(max_components=count, scale=scale).fit(X, Y, weights)
    expected = reference.rmsep(X, Y, count, weights=weights, partial=True, scale=scale)
    assert_allclose(model.rmsep_, expected, rtol=1e-8)


@pytest.mark.parametrize(("columns", "responses"), [(48, 1), (73, 2), (77, 3)])
def test_equals_refitting(scale, instruction_set, columns, responses):
    X, Y = linear_data(83, columns, responses)
    assert_equals_refitting(X, Y, 6, scale, np.random.default_rng(1).uniform(0.1, 5, 83))


@pytest.mark.parametrize("kind", ["dependent", "dominant rows", "graded", "wide of low rank"])
def test_awkward_data(scale, kind):
    X, Y = linear_data(90, 70, 2)
    if kind == "dependent":
        X[:, 3], X[:, 40] = X[:, 0] + X[:, 1], 36.6
    elif kind == "dominant rows":
        X[3, 1], X[:, 2] = 1e5, np.arange(90) == 20
    elif kind == "graded":
        X *= np.geomspace(1, 1e-9, 70)
    else:
        X = X[:, :30] @ np.random.default_rng(2).standard_normal((30, 150))
    assert_equals_refitting(X, Y, 6, scale)


def test_spectra(scale):
    X, Y = (frame.to_numpy()[:130] for frame in regression_set("tecator"))
    assert_equals_refitting(X, Y[:, 1:2], 30, scale)


def test_threads_change_nothing(scale):
    X, Y = linear_data(300, 150, 1)
    one, three = (sf.PLSRegressor(scale=scale, n_threads=count).fit(X, Y) for count in (1, 3))
    assert_array_equal(one.rmsep_, three.rmsep_)
