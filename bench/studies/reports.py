"""Intervals on public data, and for breakpoints."""

import numpy as np

import splinefast as sf
from bench.data import manifest, regression_set
from bench.studies.calibration import covered

TITLE = "Intervals on public data, and for breakpoints"
NOTE = """Intervals are at 95%, for `SplineRegressor()`. Prediction intervals are held out, with row
i in fold i mod 5, and their width is over ±1.96 times the RMSE there. A band's half-width is the
largest of any effect, averaged over its predictor's range, as a share of the response's range.
Breakpoints have x uniform on 0 to 10 and y = x/2 + 1.5(x − 6)₊ + standard normal noise."""

FOLDS, BREAKPOINT_RUNS, KNOT, SLOPES = 5, 1000, 6, (0.5, 2)


def row(figure, data, value):
    return {"Figure": figure, "Data": data, "Measured": value}


def one_response(name):
    X, Y = regression_set(name, [manifest()[name]["cv_response"]])
    return X, Y[:, 0]


def prediction_intervals():
    for name in (name for name, entry in manifest().items() if "cv_rmse" in entry):
        X, y = one_response(name)
        folds, ends = np.arange(len(y)) % FOLDS, np.empty((3, len(y)))
        for is_out in (folds == fold for fold in range(FOLDS)):
            own = sf.SplineRegressor().fit(X[~is_out], y[~is_out]).prediction_interval(X[is_out])
            ends[:, is_out] = own.fit, own.lower, own.upper
        fit, lower, upper = ends
        width = np.mean(upper - lower) / 3.92 / np.sqrt(np.mean((y - fit) ** 2))
        share = np.mean((lower <= y) & (y <= upper))
        yield row("New y covered, and width", name, f"{share:.1%}, {width:.2f}")


def bands():
    for name, model in [("nhanes_dxa", sf.SplineRegressor()), ("tecator", sf.PLSRegressor())]:
        X, y = one_response(name)
        model.fit(X, y)
        places = np.linspace(X.min(axis=0), X.max(axis=0), 20).T
        intervals = [model.effect_interval(index, x) for index, x in enumerate(places)]
        share = max(np.mean(own.upper - own.fit) for own in intervals) / np.ptp(y)
        yield row("A band's half-width", f"{name}, {type(model).__name__}", f"{share:.2f}")


def broken_line(random, rows):
    x = random.uniform(0, 10, rows)
    mean = SLOPES[0] * x + np.diff(SLOPES) * np.maximum(x - KNOT, 0)
    return x[:, None], mean + random.standard_normal(rows)


def breakpoint_coverage():
    random, hits = np.random.default_rng(0), []
    for _ in range(BREAKPOINT_RUNS):
        own = sf.SplineRegressor(1).fit(*broken_line(random, 200)).breakpoints(0)
        hits.append([covered(own, KNOT), *(abs(own.slopes - SLOPES) < 1.96 * own.slope_errors)])
    shares = ", ".join(f"{share:.1%}" for share in np.mean(hits, axis=0))
    yield row("The knot and each slope covered", "200 × 1", shares)


def table():
    for part in (breakpoint_coverage, prediction_intervals, bands):
        yield from part()
