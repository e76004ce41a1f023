"""Run at each release, to store a model file of each kind beside what it then computed."""

import json

import numpy as np
import pandas as pd

import splinefast as sf
from every_estimator import MIXED, fitted_mixed, new_rows_for, predictions
from stored_objects import FOLDER

SIZES = ["small", "medium", "large"]


def results(model, name):
    summary = model.summary()
    first = summary[0] if isinstance(summary, sf.ByResponse) else summary
    found = predictions(model, new_rows_for(name)), first.predictor_p_values, first.std_error
    return [np.asarray(own, float).tolist() for own in found]


def ordered_levels():
    """A model whose category has an order that is not the alphabet's, its rows and their means."""
    X = pd.DataFrame({"size": pd.Categorical(SIZES * 10, SIZES, ordered=True)})
    y = np.arange(30) % 3
    return sf.SplineRegressor(shrinkage=0), X, y


def limits(model):
    """Along a long tail, where the errors' sizes are held."""
    X = np.array([[0.1], [1], [5], [40]])
    pair = model.confidence_interval(X), model.prediction_interval(X)
    return [[own.lower.tolist(), own.upper.tolist()] for own in pair]


def store_uneven_errors(folder):
    random = np.random.default_rng(0)
    x = random.lognormal(size=300)
    model = sf.ABSRegressor().fit(x[:, None], np.sqrt(x) + x * random.standard_normal(300) / 5)
    model.save(folder / "uneven-errors.json")
    (folder / "uneven-errors-limits.json").write_text(json.dumps(limits(model)))


if __name__ == "__main__":
    (folder := FOLDER / sf.__version__).mkdir()
    expected = {}
    for name in MIXED:
        (model := fitted_mixed(name, rows=120)).save(folder / f"{name.replace(' ', '-')}.json")
        expected[name] = results(model, name)
    store_uneven_errors(folder)
    model, X, y = ordered_levels()
    model.fit(X, y).save(folder / "ordered-levels.json")
    (FOLDER / f"{sf.__version__}-results.json").write_text(json.dumps(expected))
