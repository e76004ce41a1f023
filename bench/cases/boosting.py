from functools import partial

import numpy as np

import splinefast as sf
from bench.cases.spline_fits import NEW_ROWS, error_at
from bench.data import interacting, raw_table
from bench.harness import Case, best_time, close, fastest, no_worse, once, our_threads

TITLE = "Against boosting"
NOTE = """Times faster than LightGBM's defaults, and then our time. It gets all threads, or up to
50,000 rows the better of one and all. The goal is 2 for a fit and 5 for predicting the training
rows. The simulated data are those of the default fits, plus two pairs that act together. pd_speech
predicts DFA from the other speech features, in its first 200 rows. Our error at new rows is checked
to be under 1.5 times LightGBM's."""

SHAPES = (50, 1500), (500, 7), (2000, 73), (100_000, 10), (20_000, 73)


# Past this many rows, LightGBM is not also tried on one thread, which is slower and takes long.
MANY_ROWS = 50_000


def lightgbm(X, y):
    """Its best time over one thread and all."""
    from lightgbm import LGBMRegressor

    counts = {our_threads()} if len(X) > MANY_ROWS else {1, our_threads()}
    models = (LGBMRegressor(n_jobs=count, verbose=-1) for count in counts)
    return fastest(best_time(partial(model.fit, X, y)) for model in models)


def lightgbm_predictions(model, X):
    counts = {1, our_threads()}
    return fastest(best_time(partial(model.predict, X, num_threads=count)) for count in counts)


def speech():
    """200 training rows, and the rest as new rows."""
    table, y = raw_table("modeldata::pd_speech", "DFA", "class")
    X = np.ascontiguousarray(table, dtype=float)
    return X[:200], y[:200], X[200:], y[200:]


def simulated(rows, predictors):
    X, _, y = interacting(rows, predictors)
    return X, y, *interacting(NEW_ROWS, predictors, seed=1)[:2]


def boosting_cases(X, y, new, truth, prefix=""):
    name = f"{prefix}{len(X):,} × {X.shape[1]:,}"
    theirs, check = once(partial(lightgbm, X, y)), no_worse(error_at(new, truth), 1.5)
    paired = sf.SplineRegressor(interactions="auto")
    for column, model in ("Default fit", sf.SplineRegressor()), ('`interactions="auto"`', paired):
        yield Case(name, partial(model.fit, X, y), {"LightGBM": theirs}, check, column=column)

    # The fit's case has not been run if a pattern left it out.
    if not hasattr(paired, "knots_"):
        paired.fit(X, y)

    def adds_up(ours, theirs):
        """The models differ, so ours is checked against the sum of its own terms."""
        assert ours.shape == theirs.shape
        close(1e-9)(ours[:NEW_ROWS], np.sum(paired.contributions(X[:NEW_ROWS]), axis=1))

    peers = {"LightGBM": once(lambda: lightgbm_predictions(theirs().answer, X))}
    yield Case(name, partial(paired.predict, X), peers, adds_up, 5, column="Its `predict`")


def cases():
    for shape in SHAPES:
        yield from boosting_cases(*simulated(*shape))
    yield from boosting_cases(*speech(), prefix="pd_speech, ")
