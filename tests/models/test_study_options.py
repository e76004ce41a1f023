"""The classic study on a user's own grid, and over several degrees."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import brute_force
import splinefast as sf

GRID = {"dose": [0.2, 0.4, 0.6, 0.8], "age": [30.0, 40.0, 50.0, 60.0]}


def table(degree):
    random = np.random.default_rng(0)
    X = pd.DataFrame({"dose": random.random(150), "age": random.uniform(20, 70, 150)})
    y = np.maximum(X.dose - 0.4, 0) ** degree + np.maximum(X.age / 50 - 0.8, 0) ** degree
    return X, y + 0.003 * random.standard_normal(150)


def test_candidates_are_on_the_given_grid_and_come_as_numbers():
    X, y = table(1)
    study = sf.classic_study(X, y, [1, 2], grid=GRID)
    assert_allclose(study.knots[1][0], [[0.4], [40]])
    for knots, mse in zip(study.knots[2], study.candidates[2]["mse"], strict=True):
        rss = brute_force.fit(X.to_numpy(), y.to_numpy(), knots, 1)[0]
        assert mse == pytest.approx(rss / len(y))
    frame = study.knots_frame()
    assert all(knot in GRID[name] for name, knot in zip(frame.predictor, frame.knot, strict=True))
    assert len(frame) == sum(np.isfinite(own).sum() for own in study.knots.values())


@pytest.mark.parametrize("degree", [1, 2])
def test_the_degree_with_the_least_gcv_is_reported(degree):
    X, y = table(degree)
    study = sf.classic_study(X, y, 1, degree=[1, 2, 3], grid=GRID)
    alone = [sf.classic_study(X, y, 1, degree=own, grid=GRID).model.gcv_ for own in (1, 2, 3)]
    assert study.model.degree_ == degree == 1 + np.argmin(alone)
    assert_allclose(study.degrees["gcv"], alone)
