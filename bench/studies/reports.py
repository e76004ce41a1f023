"""Intervals on public data, breakpoints, and what a summary costs."""

import time
import tracemalloc

import numpy as np

import splinefast as sf
from bench.data import additive, manifest, regression_set
from bench.r import r_peer
from bench.studies.calibration import covered

TITLE = "Intervals on public data, breakpoints, and the cost of a summary"
NOTE = """Intervals are at 95%, for `SplineRegressor()`. Prediction intervals are held out, with row
i in fold i mod 5, and their width is over ±1.96 times the RMSE there. A band's half-width is the
largest of any effect, averaged over its predictor's range, as a share of the response's range.
Breakpoints have x uniform on 0 to 10 and y = x/2 + 1.5(x − 6)₊ + standard normal noise."""

FOLDS, BREAKPOINT_RUNS, KNOT, SLOPES = 5, 1000, 6, (0.5, 2)


def row(figure, data, value):
    return {"Figure": figure, "Data": data, "Measured": value}


def seconds(function):
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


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


def breakpoint_speed():
    for rows in (200, 5000):
        X, y = broken_line(np.random.default_rng(1), rows)
        model = sf.SplineRegressor(1)
        ours = min(seconds(lambda: model.fit(X, y).breakpoints(0)) for _ in range(20))  # noqa: B023
        theirs = r_peer(
            "segmented",
            "{ own <- segmented(lm(y ~ x, data), seg.Z = ~x); confint(own); own }",
            "sum(resid(fit)^2)",
            "data <- data.frame(x = X[, 1], y = Y[, 1])",
            X=X,
            Y=y,
        )()
        share = np.sum((y - model.predict(X)) ** 2) / theirs.answer[0]
        measured = f"{theirs.seconds / ours:.0f}× as fast ({1000 * ours:.1f} ms), RSS × {share:.6f}"
        yield row("Fit and interval, against R segmented", f"{rows:,} × 1", measured)


def summary_costs():
    shapes = (400, 13), (80, 730), (80, 7300)
    tables = {f"{rows:,} × {count:,}": additive(rows, count)[::2] for rows, count in shapes}
    for name, data in (tables | {"nhanes_dxa": one_response("nhanes_dxa")}).items():
        best = min(seconds(sf.SplineRegressor().fit(*data).summary) for _ in range(3))
        yield row("A summary's time", name, f"{best:.2f} s")
    X, truth, _ = additive(800, 73)
    Y = truth[:, None] + np.random.default_rng(0).standard_normal((800, 200))
    model = sf.SplineRegressor().fit(X, Y)
    tracemalloc.start()
    model.summary()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    yield row("A summary's peak in arrays", "800 × 73, 200 responses", f"{peak / 1e6:.0f} MB")


def table():
    for part in (breakpoint_coverage, prediction_intervals, bands, summary_costs, breakpoint_speed):
        yield from part()
