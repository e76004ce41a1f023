"""Rejection rates, power and coverage of the default tests and intervals, by simulation."""

from typing import Any, NamedTuple

import numpy as np
from scipy import special
from sklearn.base import clone

import splinefast as sf

TITLE = "Calibration of tests and intervals"
NOTE = """Predictors are standard normal with correlation 0.5, and errors are standard normal,
unless "Errors" says otherwise. Tests are at the 5% level and intervals at 95%. "Overall" is the
rejection rate when y is pure noise, and "classical" is that of `tests="classical"` on the same
fits. The other columns have y = 1.5 sin 2x₀ + 1.5|x₁| + noise for the splines, and y = x₀ − x₁ +
noise for PCR and PLS. In the "dense" rows, y = (x₀ + … + x₃₅)/√2 + noise. The logit is that
function less 1, and the Poisson's log mean is half of it. "Null predictor" is the rate for the
predictors that are not in y, and "power" that for those that are. Coverage is of the true mean and
of new observations, at 100 new rows. "Width" is the prediction interval's mean where it is finite,
over ±1.96 times the RMSE at those rows. A rate from 500 runs has a standard error of 1 point, and
one from 200 runs 1.5."""

DENSE_EFFECTS, NEW_ROWS, GROUP_SIZE = 36, 100, 10
CLUSTERED, SKEWED_X = "groups of 10, in X too", "log-normal, as are x₂ onward"


def curved(X):
    return 1.5 * np.sin(2 * X[:, 0]) + 1.5 * np.abs(X[:, 1])


def straight(X):
    return X[:, 0] - X[:, 1]


def dense(X):
    return X[:, :DENSE_EFFECTS].sum(axis=1) / np.sqrt(2)


class Scenario(NamedTuple):
    name: str
    model: Any
    rows: int
    count: int
    errors: str = "normal"
    truth: Any = curved
    runs: int = 500


AUTOMATIC = sf.SplineRegressor()
TEXTBOOK = sf.SplineRegressor(2, grid=10, layout="aligned", knot_penalty=0, min_segment=0)
SCENARIOS = [
    Scenario("automatic", AUTOMATIC, 100, 4),
    Scenario("automatic", AUTOMATIC, 400, 13),
    Scenario("automatic", AUTOMATIC, 60, 80),
    Scenario("2 knots", sf.SplineRegressor(2, grid=10), 100, 4, runs=200),
    Scenario("2 knots, textbook search", TEXTBOOK, 50, 4),
    Scenario("automatic degree", sf.SplineRegressor(degree="auto"), 100, 4),
    Scenario("mean of 8", sf.SplineRegressor(n_average=8), 100, 4),
    Scenario("PCA spline", sf.PCASplineRegressor(), 200, 5),
    Scenario("PCR", sf.PCRegressor(), 100, 10, truth=straight),
    Scenario("PLS", sf.PLSRegressor(), 100, 10, truth=straight),
    Scenario("automatic, dense", AUTOMATIC, 80, 73, truth=dense, runs=200),
    Scenario("PLS, dense", sf.PLSRegressor(2), 80, 73, truth=dense, runs=200),
    Scenario("automatic", AUTOMATIC, 80, 73, "t₃", runs=200),
    Scenario("automatic", AUTOMATIC, 80, 73, SKEWED_X, runs=200),
    Scenario("automatic", AUTOMATIC, 200, 5, "log-normal"),
    Scenario("automatic", AUTOMATIC, 200, 5, "t₃"),
    Scenario("automatic", AUTOMATIC, 200, 5, "times exp(x₂/2)"),
    Scenario("mean of 8", sf.SplineRegressor(n_average=8), 200, 5, "times exp(x₂/2)", runs=200),
    Scenario("automatic", AUTOMATIC, 200, 5, CLUSTERED),
    Scenario("logit", sf.SplineClassifier(), 300, 5, "binomial", runs=200),
    Scenario("Poisson", sf.SplineRegressor(family="poisson"), 200, 5, "Poisson", runs=200),
]


def predictors(random, rows, count):
    return (random.standard_normal((rows, count)) + random.standard_normal((rows, 1))) / np.sqrt(2)


def sample(random, rows, count, errors, truth):
    """X, any groups, the true mean, y, and a y that X has no part in."""
    X, noise, groups = predictors(random, rows, count), random.standard_normal(rows), None
    if errors in ("log-normal", SKEWED_X):
        noise = (np.exp(noise) - np.exp(0.5)) / 2
    if errors == SKEWED_X:
        X[:, 2:] = np.exp(X[:, 2:])
    elif errors == "t₃":
        noise = random.standard_t(3, rows) / np.sqrt(3)
    elif errors == "times exp(x₂/2)":
        noise *= np.exp(X[:, 2] / 2)
    elif errors == CLUSTERED:
        groups = np.arange(rows) // GROUP_SIZE
        X = (X + predictors(random, rows, count)[groups]) / np.sqrt(2)
        noise = (noise + random.standard_normal(rows)[groups]) / np.sqrt(2)
    elif errors == "binomial":
        mean = special.expit(truth(X) - 1)
        return X, None, mean, random.random(rows) < mean, random.random(rows) < 0.2
    elif errors == "Poisson":
        mean = np.exp(truth(X) / 2)
        return X, None, mean, random.poisson(mean), random.poisson(1, rows)
    return X, groups, truth(X), truth(X) + noise, noise


def covered(interval, values):
    return np.mean((interval.lower <= values) & (values <= interval.upper))


def simulate(scenario, random):
    """One run's rejections, coverages and width."""
    _, model, rows, count, errors, truth, _ = scenario
    X, groups, _, y, noise = sample(random, rows, count, errors, truth)
    new, _, mean, observed, _ = sample(random, NEW_ROWS, count, errors, truth)
    null, real = (clone(model).fit(X, own, groups=groups) for own in (noise, y))
    # The PCA spline tests its components, which all have a part in y.
    is_real = np.arange(count) < (DENSE_EFFECTS if truth is dense else 2)
    is_rotated = isinstance(model, sf.PCASplineRegressor)
    rejected = np.full(count, np.nan) if is_rotated else real.summary().predictor_p_values < 0.05
    result = {
        "Overall": null.summary().p_value < 0.05,
        "Classical": null.summary("classical").p_value < 0.05,
        "Null predictor": rejected[~is_real].mean(),
        "Power": rejected[is_real].mean(),
        "Mean covered": covered(real.confidence_interval(new), mean),
    }
    if errors == "binomial":
        return result | {"New y covered": np.nan, "Width": np.nan}
    interval = real.prediction_interval(new)
    error = np.sqrt(np.mean((interval.fit - observed) ** 2))
    width = np.ma.masked_invalid(interval.upper - interval.lower).mean() / 3.92 / error
    return result | {"New y covered": covered(interval, observed), "Width": width}


def row_of(scenario, seed):
    random = np.random.default_rng(seed)
    results = [simulate(scenario, random) for _ in range(scenario.runs)]
    row = {"Model": scenario.name, "Data": f"{scenario.rows} × {scenario.count}"}
    row |= {"Errors": scenario.errors, "Runs": scenario.runs}
    for key in results[0]:
        mean = np.mean([result[key] for result in results])
        row[key] = "" if np.isnan(mean) else f"{mean:.2f}" if key == "Width" else f"{mean:.1%}"
    return row


def table():
    return [row_of(scenario, seed) for seed, scenario in enumerate(SCENARIOS)]
