"""Whether searches find what is there under gross outliers, and leave out what is not."""

import numpy as np

import splinefast as sf
from bench.data import additive
from bench.rows import marked

SAMPLES = 100

TITLE = "Outliers and false pairs"
NOTE = f"""Counts in {SAMPLES} samples of 500 rows. With outliers, there are four independent normal
predictors, and y = tanh x₀ + tanh x₁ + tanh x₂ + 0.3 × Cauchy noise. Pairs are searched among ten
correlated predictors."""


def keeps_the_three(seed, family):
    random = np.random.default_rng(seed)
    X = random.standard_normal((500, 4))
    y = np.tanh(X[:, :3]).sum(axis=1) + 0.3 * random.standard_cauchy(len(X))
    return sf.SplineRegressor(family=family).fit(X, y).active_[:3].all()


def has_no_pair(seed, is_noise):
    X, truth, y = additive(500, 10, seed)
    model = sf.SplineRegressor(interactions="auto").fit(X, y - truth if is_noise else y)
    return not model.interactions_


def table():
    for name, succeeds, option, goal in [
        ('`family="huber"` keeps the three predictors', keeps_the_three, "huber", 95),
        ("Least squares keeps them", keeps_the_three, "gaussian", 0),
        ("No pair enters on pure noise", has_no_pair, True, 90),
        ("No pair enters on an additive truth", has_no_pair, False, 90),
    ]:
        count = sum(succeeds(seed, option) for seed in range(SAMPLES))
        yield {"What": name, "Samples": marked(count, count < goal), "Goal": goal or ""}
