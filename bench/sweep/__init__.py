"""Every public call, on one family of data, at three sizes and as a data frame.

Each module here has a `cases(data)` generator, whose cases keep their names from size to size.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from bench.sweep import deployment, estimators, kernels, options, reports, solvers

TITLE = "Every public call"
NOTE = """Times faster than the fastest peer, with a goal of 2, and then our time. The predictors
come from four factors and noise, every third one is skewed, and their units span two orders of
magnitude. `Factorization` rows include the factoring, except for `solve`, and `summary` rows
include the fit. Other reports are timed after the model has made and kept its tests. Our intervals
allow for uneven errors and statsmodels' do not, so only their centres are checked. `solve` refines
to the last digit, where its peer makes one product with a stored Q."""

# Rows, predictors, and whether they are in a pandas data frame.
INPUTS = (60, 5, False), (1200, 72, False), (1200, 72, True), (12_000, 72, False)


@dataclass
class Data:
    values: np.ndarray
    responses: np.ndarray
    is_frame: bool

    def held(self, matrix):
        return pd.DataFrame(matrix).add_prefix("x") if self.is_frame else matrix

    @cached_property
    def X(self):
        return self.held(self.values)

    @cached_property
    def Y(self):
        return self.held(self.responses)

    @cached_property
    def y(self):
        return self.Y["x0"] if self.is_frame else self.responses[:, 0].copy()

    @cached_property
    def knots(self):
        return np.quantile(self.values, [0.3, 0.7], axis=0).T


def simulated(rows, predictors):
    random = np.random.default_rng(rows)
    Z = random.standard_normal((rows, 4)) @ random.uniform(-0.7, 0.7, (4, predictors))
    Z += 0.6 * random.standard_normal(Z.shape)
    errors = random.standard_normal((rows, 2)) @ [[1, 0.6], [0, 0.8]]
    first = np.cos(1.5 * Z[:, 0]) + Z[:, 1] + np.maximum(Z[:, 2:8], 0).sum(axis=1)
    second = np.hypot(1, Z[:, 1:5]).sum(axis=1) - Z[:, 0]
    Z[:, ::3] = np.exp(0.6 * Z[:, ::3])
    X = (Z + 2) * 10 ** random.uniform(0, 2, predictors)
    return X, np.column_stack([first, second]) + 0.5 * errors


def cases():
    for rows, predictors, is_frame in INPUTS:
        data = Data(*simulated(rows, predictors), is_frame)
        for module in (kernels, solvers, estimators, options, reports, deployment):
            for case in module.cases(data):
                yield replace(case, column=f"{rows:,} × {predictors}" + ", frame" * is_frame)
