import numpy as np
from sklearn.model_selection import PredefinedSplit, cross_val_predict

import splinefast as sf
from bench.data import manifest, regression_set

TITLE = "Prediction on public data"
NOTE = """Five-fold RMSE, with row i in fold i mod 5, over that of R earth 5.3.2 with its defaults.
The figures for earth, mgcv 1.8-41 (`bam`, a cubic regression spline for each predictor) and
`RidgeCV` come with the reference data; mgcv cannot fit more coefficients than rows. The default
penalties were chosen with these sets in view, and checked on other folds and on simulations."""

MODELS = {
    "Spline": sf.SplineRegressor(),
    "`n_average=24`": sf.SplineRegressor(n_average=24),
    "PCA spline": sf.PCASplineRegressor(),
    "PLS": sf.PLSRegressor(),
}


def held_out_error(model, X, y):
    folds = PredefinedSplit(np.arange(len(X)) % 5)
    return np.sqrt(np.mean((cross_val_predict(model, X, y, cv=folds) - y) ** 2))


def table():
    ratios = {}
    for name, entry in manifest().items():
        if peers := entry.get("cv_rmse"):
            X, y = regression_set(name, [entry["cv_response"]])
            errors = [held_out_error(model, X, y[:, 0]) for model in MODELS.values()]
            errors += [peers["mgcv"] or np.nan, peers["ridge"]]
            ratios[f"{name}, {len(X):,} × {X.shape[1]}"] = np.array(errors) / peers["earth"]
    logs = np.log(list(ratios.values()))
    ratios["**Geometric mean**"] = np.exp(logs.mean(axis=0))
    ratios["**The same, where mgcv fits**"] = np.exp(logs[~np.isnan(logs).any(axis=1)].mean(axis=0))
    for name, values in ratios.items():
        cells = ["" if np.isnan(value) else f"{value:.3f}" for value in values]
        yield {"Data": name, **dict(zip([*MODELS, "mgcv", "Ridge"], cells, strict=True))}
