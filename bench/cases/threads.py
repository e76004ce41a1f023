from functools import partial

import numpy as np

import splinefast as sf
from bench.data import additive
from bench.harness import Case, once

TITLE = "Two threads against one"
NOTE = "Default spline fits, whose knots must be the same to the last bit."


def knots_of(X, y, n_threads):
    return np.concatenate(sf.SplineRegressor(n_threads=n_threads).fit(X, y).knots_)


def cases():
    for rows, predictors in (100_000, 10), (20_000, 73), (1_000_000, 73):
        X, _, y = additive(rows, predictors)
        ours, peers = partial(knots_of, X, y, 2), {"one thread": once(partial(knots_of, X, y, 1))}
        yield Case(f"{rows:,} × {predictors}", ours, peers, np.testing.assert_array_equal, 1.7)
