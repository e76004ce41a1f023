import json

import numpy as np
import scipy.linalg

import splinefast as sf
from bench.data import data_path

TITLE = "Correct digits on NIST's problems"
NOTE = """The fewest digits that any coefficient shares with the certified values of the NIST
Statistical Reference Datasets. Ours is the worst of 50 row and column orders. "No cut-off" is the
best of `gelsy` and `gelsd` when they are told to keep every column."""


def digits(x, certified):
    return f"{max(0, -np.log10(max(np.abs(x / certified - 1).max(), 1e-15))):.1f}"


def table():
    random = np.random.default_rng(0)
    for name, problem in json.loads(data_path("nist/strd.json").read_text()).items():
        model, a, b = problem["model"], np.array(problem["x"], float), np.array(problem["y"], float)
        if model["kind"] == "polynomial":
            a = a ** np.arange(1, model["degree"] + 1)
        if model["intercept"]:
            a = np.column_stack([np.ones(len(a)), a])
        certified = np.array(problem["certified"]["coefficients"], float)
        orders = [tuple(map(random.permutation, a.shape)) for _ in range(50)]
        ours = [digits(sf.lstsq(a[i][:, j], b[i]).x, certified[j]) for i, j in orders]
        uncut = [
            scipy.linalg.lstsq(a, b, cond=1e-30, lapack_driver=d)[0] for d in ("gelsy", "gelsd")
        ]
        yield {
            "Problem": name,
            "splinefast": min(ours, key=float),
            "NumPy": digits(np.linalg.lstsq(a, b)[0], certified),
            "SciPy `gelsy`": digits(scipy.linalg.lstsq(a, b, lapack_driver="gelsy")[0], certified),
            "No cut-off": max((digits(x, certified) for x in uncut), key=float),
        }
