from functools import partial

import pandas as pd

import splinefast as sf
from bench.data import additive, data_path
from bench.harness import Case

TITLE = "Reports after a search"
NOTE = "These have no peer, only a time limit."


def cases():
    X, _, y = additive(400, 13)
    for name, model in [
        ("automatic knots", sf.SplineRegressor()),
        ("2 knots", sf.SplineRegressor(2)),
        ("PCA spline", sf.PCASplineRegressor()),
        ("PLS", sf.PLSRegressor()),
    ]:
        yield Case(
            f"default summary, {name}, 400 × 13 (limit 0.2 s)", model.fit(X, y).summary, {}, None
        )

    table = pd.read_csv(data_path("published/idi.csv"))
    study = partial(sf.classic_study, table.iloc[:, 2:], table["Y_IDI"], grid=28)
    yield Case("classic study, democracy index (limit 50 ms)", study, {}, None)
