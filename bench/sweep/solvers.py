"""The Huang recurrence, inequalities and penalties."""

import numpy as np
import scipy.linalg
import scipy.optimize
from sklearn.linear_model import Ridge, RidgeCV

import splinefast as sf
from bench.cases.least_squares import lapack
from bench.harness import Case, close, plain

PENALTIES = np.geomspace(1e-3, 1e3, 50)


def huang(a, b):
    solver = sf.Huang(a.shape[1])
    solver.add(a, b)
    return solver.x


def least_distance(g, h):
    """Lawson and Hanson's reduction of the least-norm problem to non-negative least squares."""
    stacked, target = np.vstack([g.T, h]), np.append(np.zeros(g.shape[1]), 1)
    residuals = stacked @ scipy.optimize.nnls(stacked, target)[0] - target
    return -residuals[:-1] / residuals[-1]


def cases(data):
    X, y, count = data.X, data.y, data.values.shape[1]
    yield Case(
        '`lstsq(method="huang")`',
        lambda: sf.lstsq(X, y, method="huang").x,
        {"gelsy": lambda: lapack("gelsy", plain(X), plain(y))},
        close(1e-9),
    )
    yield Case(
        "`lstsq(penalty=1)`",
        lambda: sf.lstsq(X, y, penalty=1).x,
        {"`Ridge`": lambda: Ridge(fit_intercept=False).fit(X, y).coef_},
        close(1e-7),
    )
    yield Case(
        "`lstsq(constraints=...)`",
        lambda: sf.lstsq(X, y, constraints=(np.eye(count), 0)).x,
        {"`nnls`": lambda: scipy.optimize.nnls(plain(X), plain(y))[0]},
        close(1e-8),
    )
    yield Case(
        "`ridge_path`",
        lambda: sf.ridge_path(X, y, PENALTIES).loo.min(),
        {"`RidgeCV`": lambda: -RidgeCV(PENALTIES, fit_intercept=False).fit(X, y).best_score_},
        close(1e-6),
    )
    wide, sides = data.held(data.values.T.copy()), data.responses[:count, 0].copy()
    yield Case(
        "`Huang.add`, the transposed matrix",
        lambda: huang(wide, sides),
        {"gelsy": lambda: lapack("gelsy", plain(wide), sides)},
        close(1e-8),
    )
    # Bounds under the rows' sums, so that a vector of ones is a solution.
    bounds = data.values.sum(axis=1) - np.abs(data.responses[:, 0])
    yield Case(
        "`least_norm`",
        lambda: sf.least_norm(X, bounds).x,
        {"`nnls`": lambda: least_distance(plain(X), bounds)},
        close(1e-6),
    )
