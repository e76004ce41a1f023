"""Rejection rates, power and coverage of the default tests and intervals, by simulation."""

import numpy as np
from sklearn.base import clone

import splinefast as sf

TITLE = "Calibration of tests and intervals"
NOTE = """Columns are standard normal with correlation 0.5, and errors are standard normal. Tests
are at the 5% level and intervals at 95%. "Overall" is the rejection rate when y is pure noise, and
"classical" is that of `tests="classical"` on the same fits. The other columns have
y = 1.5 sin 2x₀ + 1.5|x₁| + noise for the splines, and y = x₀ − x₁ + noise for PCR and PLS. In the
"dense" rows, y = (x₀ + … + x₃₅)/√2 + noise. "Null predictor" is the rate for the predictors that
are not in y, and "power" that for those that are. Coverage is of
the true mean and of new observations, at 100 new rows. "Width" is the prediction interval's, over
that of an interval that knows the true mean and variance. A rate from 1,000 runs has a standard
error of 0.7 points, one from 500 runs 1.0, and one from 100 runs 2.2."""

DENSE_EFFECTS = 36


def curved(X):
    return 1.5 * np.sin(2 * X[:, 0]) + 1.5 * np.abs(X[:, 1])


def straight(X):
    return X[:, 0] - X[:, 1]


def dense(X):
    return X[:, :DENSE_EFFECTS].sum(axis=1) / np.sqrt(2)


# The model, its name, rows, predictors, the true function, runs, and whether it keeps its rows.
SCENARIOS = [
    (sf.SplineRegressor(), "automatic", 100, 4, curved, 1000, True),
    (sf.SplineRegressor(), "automatic", 400, 13, curved, 500, True),
    (sf.SplineRegressor(), "automatic", 60, 80, curved, 500, True),
    (sf.SplineRegressor(2, grid=10), "2 knots", 100, 4, curved, 1000, True),
    (
        sf.SplineRegressor(2, grid=10, layout="aligned", knot_penalty=0, min_segment=0),
        "2 knots, textbook search",
        50,
        4,
        curved,
        1000,
        True,
    ),
    (sf.SplineRegressor(degree="auto"), "automatic degree", 100, 4, curved, 500, True),
    (sf.SplineRegressor(n_average=8), "mean of 8", 100, 4, curved, 500, True),
    (sf.SplineRegressor(), "automatic, rows forgotten", 400, 4, curved, 500, False),
    (sf.PCRegressor(), "PCR", 100, 10, straight, 500, True),
    (sf.PLSRegressor(), "PLS", 100, 10, straight, 500, True),
    (sf.SplineRegressor(), "automatic, dense", 80, 73, dense, 100, True),
    (sf.PLSRegressor(2), "PLS, dense", 80, 73, dense, 100, True),
]


def predictors(random, rows, count):
    return (random.standard_normal((rows, count)) + random.standard_normal((rows, 1))) / np.sqrt(2)


def simulate(model, rows, count, truth, keeps_rows, random):
    """One run's rejections, coverages and width."""
    X, new = predictors(random, rows, count), predictors(random, 100, count)
    noise = random.standard_normal(rows)
    fit = (
        (lambda y: clone(model).fit(X, y))
        if keeps_rows
        else lambda y: clone(model).fit_chunks([(X, y)])
    )
    null, real = fit(noise), fit(truth(X) + noise)
    rejected = real.summary().predictor_p_values < 0.05
    effects = DENSE_EFFECTS if truth is dense else 2
    mean, observed = truth(new), truth(new) + random.standard_normal(len(new))
    confidence, prediction = real.confidence_interval(new), real.prediction_interval(new)
    return {
        "Overall": null.summary().p_value < 0.05,
        "Classical": null.summary("classical").p_value < 0.05,
        "Null predictor": rejected[effects:].mean(),
        "Power": rejected[:effects].mean(),
        "Mean covered": np.mean((confidence.lower <= mean) & (mean <= confidence.upper)),
        "New y covered": np.mean((prediction.lower <= observed) & (observed <= prediction.upper)),
        "Width": np.median(prediction.upper - prediction.lower) / 3.92,
    }


def table():
    rows = []
    for seed, (model, name, size, count, truth, runs, keeps_rows) in enumerate(SCENARIOS):
        random = np.random.default_rng(seed)
        results = [simulate(model, size, count, truth, keeps_rows, random) for _ in range(runs)]
        means = {key: np.mean([result[key] for result in results]) for key in results[0]}
        shown = {key: f"{v:.2f}" if key == "Width" else f"{v:.1%}" for key, v in means.items()}
        rows.append({"Model": name, "Data": f"{size} × {count}", "Runs": runs, **shown})
    return rows
