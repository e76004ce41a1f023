"""Inputs for the benchmarks."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd

from bench.harness import Missing


def data_path(name):
    path = Path(os.environ.get("SPLINEFAST_DATA", ""), name)
    if not path.exists():
        raise Missing(f"{name} (set SPLINEFAST_DATA)")
    return path


def manifest():
    return json.loads(data_path("regression/manifest.json").read_text())


def regression_set(name, responses=None):
    """The predictors and the responses, as arrays."""
    entry = manifest()[name]
    table = pd.read_csv(data_path(f"regression/{name}.csv"))
    columns = entry["predictors"], responses or entry["responses"]
    return tuple(np.ascontiguousarray(table[names], dtype=float) for names in columns)


EFFECTS = (
    lambda x: np.sin(2 * x),
    np.abs,
    lambda x: 0.4 * x**2,
    lambda x: 1.5 * np.maximum(x - 0.5, 0),
    lambda x: np.tanh(2 * x),
    lambda x: 0.7 * x,
)


def additive(rows, predictors, seed=0):
    """Normal predictors with correlation 0.5, the true function of up to 12, and it with noise."""
    random = np.random.default_rng(seed)
    X = random.standard_normal((rows, predictors))
    X += random.standard_normal((rows, 1))
    X *= np.sqrt(0.5)
    truth = sum(EFFECTS[j % len(EFFECTS)](X[:, j]) for j in range(min(predictors, 12)))
    return X, truth, truth + random.standard_normal(rows)
