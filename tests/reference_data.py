"""The public data sets under SPLINEFAST_DATA. A test that needs one is skipped without it."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest


def data_path(name):
    folder = os.environ.get("SPLINEFAST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("SPLINEFAST_DATA does not name the reference data")
    return Path(folder, name)


def manifest():
    return json.loads(data_path("regression/manifest.json").read_text())


def regression_set(name):
    """The predictors and the responses, as data frames."""
    table = pd.read_csv(data_path(f"regression/{name}.csv"))
    entry = manifest()[name]
    return table[entry["predictors"]], table[entry["responses"]]


def nist_problem(name):
    """The design, with its intercept if it has one, the response and the certified values."""
    problem = json.loads(data_path("nist/strd.json").read_text())[name]
    model, x = problem["model"], np.array(problem["x"], float)
    if model["kind"] == "polynomial":
        x = x ** np.arange(1, model["degree"] + 1)
    design = np.column_stack([np.ones(len(x)), x]) if model["intercept"] else x
    return design, np.array(problem["y"], float), problem["certified"]
