from functools import partial

from sklearn.metrics import root_mean_squared_error

import splinefast as sf
from bench.data import CONTINUOUS, mixed_frame, raw_tables
from bench.harness import Case, no_worse
from bench.peers import encoded, ridge

TITLE = "Fits on raw tables"
NOTE = """`SplineRegressor()` fits a pandas data frame with text and gaps, and predicts it. The peer
is a pipeline that imputes, codes one-hot, standardises and fits `RidgeCV` with 45 penalties."""


def fit_and_predict(model, X, y):
    return model.fit(X, y).predict(X)


def frame_case(name, X, y):
    return Case(
        f"{name}, {len(X):,} × {X.shape[1]}",
        partial(fit_and_predict, sf.SplineRegressor(), X, y),
        {"Ridge": partial(fit_and_predict, encoded(ridge()), X, y)},
        no_worse(partial(root_mean_squared_error, y), 1.3, "training RMSE"),
        goal=3,
    )


def cases():
    for table in raw_tables(CONTINUOUS):
        yield frame_case(*table)
    yield frame_case("Simulated, three text columns", *mixed_frame(500_000))
