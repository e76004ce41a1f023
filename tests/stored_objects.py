"""Run at each release, to store its objects beside what they then computed."""

import copy
import pickle
from pathlib import Path

import numpy as np
import pandas as pd

import splinefast as sf

FOLDER = Path(__file__).parent / "stored"


def unpickled(name):
    return pickle.loads((FOLDER / f"{name}.pickle").read_bytes())


def data():
    steps = np.arange(1, 41)[:, None]
    X = np.modf(steps * np.sqrt([2, 3, 5]))[0]
    Y = np.abs(X[:, :2] - 0.5) + 0.05 * np.sin(steps * [7, 11]) + 0.05 * np.cos(13 * steps)
    curves = X[:, :2, None] * np.sin(np.linspace(0, 3, 12)) + 0.1 * np.sin(
        17 * steps[..., None] * np.arange(12)
    )
    return pd.DataFrame(X, columns=["age", "mass", "height"]), Y, curves


def objects():
    X, Y, curves = data()
    estimators = [
        sf.ABSRegressor(),
        sf.SplineRegressor(2, degree=2, grid=6),
        sf.SplineRegressor(n_average=2),
        sf.BiresponseSplineRegressor(),
        sf.PCASplineRegressor(),
        sf.PCASplineRegressor(2, method="two-stage", max_knots=2),
        sf.PCRegressor(),
        sf.PLSRegressor(),
        sf.TruncatedSplineTransformer(2),
    ]
    return [
        *(estimator.fit(X, Y) for estimator in estimators),
        sf.FunctionalPCA(2).fit(curves),
        sf.SpatialFunctionalLogit(2).fit(curves, Y[:, 0] > 0.25, coords=X.to_numpy()[:, 1:]),
        sf.Factorization(X),
        sf.Moments.of(X, Y, [[0.3, 0.5, 0.7]] * 3),
    ]


def results(stored):
    X, Y, curves = data()
    if isinstance(stored, sf.Factorization):
        return [stored.solve(Y).x]
    if isinstance(stored, sf.Moments):
        return [sf.SplineRegressor(1).fit_moments(stored + stored).predict(X)]
    if isinstance(stored, sf.SpatialFunctionalLogit):
        return [stored.predict_proba(curves, coords=X.to_numpy()[:, 1:])]
    if not hasattr(stored, "predict"):
        return [stored.transform(curves if isinstance(stored, sf.FunctionalPCA) else X)]
    if stored._rows is None:
        stored = copy.copy(stored).restore_rows(X, Y)
    return [
        stored.predict(X),
        stored.summary("classical")[0].std_error,
        stored.residual_checks()[0].residuals,
    ]


if __name__ == "__main__":
    pairs = [(stored, results(stored)) for stored in pickle.loads(pickle.dumps(objects()))]
    with (FOLDER / f"{sf.__version__}.pickle").open("xb") as file:
        pickle.dump(pairs, file, protocol=4)
