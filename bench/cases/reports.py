from functools import partial

import numpy as np
import pandas as pd

import splinefast as sf
from bench.cases.boosting import speech
from bench.data import additive, data_path, manifest, regression_set
from bench.harness import Case, once
from bench.r import r_peer

TITLE = "Thresholds, reports and time limits"
NOTE = """A threshold is a one-knot fit and the knot's interval, against R's `segmented` and
`confint`. The rest have no peer, and their goal is a time. A summary includes its fit, since a
model keeps its tests once they are made. Its time should grow no faster than the predictors."""


def threshold_case(rows):
    random = np.random.default_rng(0)
    x = random.uniform(0, 10, rows)
    y = 0.2 * x + np.maximum(x - 6, 0) + 0.5 * random.standard_normal(rows)

    def ours():
        model = sf.SplineRegressor(1).fit(x[:, None], y)
        return model.breakpoints(0).knots[0], model.rss_

    def check(ours, theirs):
        assert ours[1] <= theirs[1] * (1 + 1e-6)
        return f"knot {theirs[0]:.4f} against our {ours[0]:.4f}"

    call = "{model <- segmented(lm(y ~ x), ~x); confint(model)}"
    answer, setup = "c(fit[1], deviance(model))", "x <- c(x); y <- c(y); set.seed(0)"
    peers = {"segmented": once(r_peer("segmented", call, answer, setup, x=x, y=y))}
    return Case(f"Threshold, {rows:,} rows", ours, peers, check, goal=50)


def limited(name, call, limit=None):
    return Case(name, call, {}, None, limit=limit)


def summary_case(name, model, X, y, limit=None):
    name = f"Summary, {name}, {len(X):,} × {X.shape[1]:,}"
    return limited(name, lambda: model.fit(X, y).summary(), limit)


def cases():
    yield from map(threshold_case, (200, 5000))
    X, _, y = additive(400, 13)
    for name, model in [
        ("automatic knots", sf.SplineRegressor()),
        ("2 knots", sf.SplineRegressor(2)),
        ("PCA spline", sf.PCASplineRegressor()),
        ("PLS", sf.PLSRegressor()),
    ]:
        yield summary_case(name, model, X, y, 0.2)
    for predictors in 730, 7300:
        X, _, y = additive(80, predictors)
        yield summary_case("automatic knots", sf.SplineRegressor(), X, y)
    X, _, y = additive(800, 730)
    yield limited("Leave-one-out PLS, 800 × 730", partial(sf.PLSRegressor().fit, X, y), 2)
    fit = partial(sf.SplineRegressor(n_threads=1).fit, *speech()[:2])
    yield limited("Default fit on one thread, 200 rows of pd_speech", fit, 0.2)

    X, y = regression_set("nhanes_dxa", [manifest()["nhanes_dxa"]["cv_response"]])
    yield summary_case("nhanes_dxa", sf.SplineRegressor(), X, y[:, 0], 1)
    table = pd.read_csv(data_path("published/idi.csv"))
    study = partial(sf.classic_study, table.iloc[:, 2:], table["Y_IDI"], grid=28)
    yield limited("`classic_study`, democracy index", study, 0.05)
