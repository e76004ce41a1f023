"""Run at each release: objects of every class that a pickle can name, and what they then showed."""

import dataclasses
import pickle

import numpy as np
from sklearn.model_selection import KFold

import splinefast as sf
from stored_objects import FOLDER, data


def inputs():
    X, Y, curves = data()
    curves[::3, 0, 4:7] = np.nan
    return X, Y, 1 + np.arange(40) % 3, curves, X.to_numpy()[:, 1:]


def regressors():
    X, Y, weights, _, _ = inputs()
    y, chunks = Y[:, 0], sf.row_chunks(X, Y, rows=15)
    moments = sf.Moments.of(X, Y, [[0.3, 0.5, 0.7]] * 3)
    knots = [[[0.5], [], []], [[], [0.5], [0.3]]]
    return {
        "flat line": sf.ABSRegressor().fit(X, y, weights),
        "line through zero": sf.ABSRegressor(fit_intercept=False, rtol=1e-9).fit(X, Y),
        "line from chunks": sf.ABSRegressor().fit_chunks(chunks),
        "deficient line": sf.ABSRegressor().fit(X[:3], y[:3]),
        "flat spline": sf.SplineRegressor(degree="auto").fit(X, y, weights),
        "steps": sf.SplineRegressor(degree=0, linear=["mass"], extrapolation="constant").fit(X, y),
        "given knots": sf.SplineRegressor(knots={"age": [0.5, 2]}, degree=3).fit(X, Y),
        "aligned": sf.SplineRegressor(1, layout="aligned", grid=7).fit(X, y),
        "mixed grid": sf.SplineRegressor(1, grid={"age": [0.4, 0.5], "mass": 5}).fit(X, y),
        "forgetful spline": sf.SplineRegressor(n_average=3).fit(X, Y).forget_rows(),
        "spline from chunks": sf.SplineRegressor().fit_chunks(chunks),
        "spline from moments": sf.SplineRegressor(1).fit_moments(moments),
        "coupled": sf.BiresponseSplineRegressor(knots=knots, iterate=True).fit(X, Y, weights),
        "coupled average": sf.BiresponseSplineRegressor(degree=[1, 2], n_average=2).fit(X, Y),
        "scores": sf.PCASplineRegressor(scale=False).fit(X, y),
        "two-stage": sf.PCASplineRegressor(method="two-stage", max_knots=2).fit(X, y, weights),
        "folded PCR": sf.PCRegressor(cv=KFold(4)).fit(X, y, weights),
        "fixed PLS": sf.PLSRegressor(2, scale=False).fit(X, y),
        "forgetful PLS": sf.PLSRegressor().fit(X, Y).forget_rows(),
    }


def objects():
    X, Y, weights, curves, coords = inputs()
    models, classes = regressors(), np.array(["rural", "town", "city"])[(3 * X.mass).astype(int)]
    flat, several = models["flat spline"], models["coupled"]
    found = sf.search_knots(X, Y, 1, grid=5)
    spatial = {"neighbouring_time": True, "field_sd": 1, "kernel": "matern32"}
    return models | {
        "unfitted": sf.SplineRegressor(2, grid=np.array([[0.2, 0.4]] * 3)),
        "transformer": sf.TruncatedSplineTransformer(2, degree=0).fit(X),
        "one curve": sf.FunctionalPCA(0.9, times=np.arange(12) ** 2).fit(curves[:, 0]),
        "field": sf.SpatialFunctionalLogit(**spatial).fit(curves, classes, coords=coords),
        "no field": sf.SpatialFunctionalLogit().fit(curves, classes),
        "component": models["two-stage"].component_splines_[0],
        "study": sf.classic_study(X, Y[:, 0], (1, 2), grid=6),
        "biresponse study": sf.classic_study(X, Y, (1, 2), grid=6),
        "summary": flat.summary(),
        "summaries": several.summary(),
        "table": flat.summary().coefficients,
        "checks": flat.residual_checks(),
        "several checks": several.residual_checks(),
        "intervals": dataclasses.replace(several.prediction_interval(X), index=None),
        "equation": flat.equation(),
        "segments": several.equation("segments"),
        "solution": sf.lstsq(X, Y),
        "factorization": sf.Factorization(X, weights=weights, intercept=True, rtol=[1e-9] * 4),
        "gcv": sf.gcv_scores(X, Y, found.table.knots),
        "search": found,
        "candidates": found.table,
        "moments": sf.Moments.of(X.assign(mass=X.mass > 0.5), Y[:, 0], [[0.5]] * 3, degree=2),
    }


def shown(stored):
    """Everything that a user can read from an object, as nested builtins and arrays."""
    X, Y, _, curves, coords = inputs()
    if isinstance(stored, list | tuple):
        return list(map(shown, stored))
    if isinstance(stored, dict):
        return {key: shown(value) for key, value in stored.items()}
    if not type(stored).__module__.startswith("splinefast"):
        return stored
    if isinstance(stored, sf.Factorization):
        return [stored.solve(Y).x, stored.leverages()]
    if isinstance(stored, sf.Moments):
        model = sf.SplineRegressor(1, degree=2).fit_moments(stored + stored)
        return [stored.rows, stored.grid, model.predict(X)]
    if isinstance(stored, sf.Equations):
        return [stored.latex, shown(stored.segments)]
    if dataclasses.is_dataclass(stored):
        fields = {name: value for name, value in vars(stored).items() if name != "spline"}
        return shown(fields)

    seen = {name: value for name, value in vars(stored).items() if name.endswith("_")}
    seen["options"] = {name: repr(value) for name, value in stored.get_params().items()}
    if not hasattr(stored, "n_features_in_"):
        return seen
    if isinstance(stored, sf.SpatialFunctionalLogit):
        seen["predict_proba"] = stored.predict_proba(curves, coords)
    elif isinstance(stored, sf.FunctionalPCA):
        scores = stored.transform(curves[:, 0] if len(stored.mean_) == 1 else curves)
        seen["inverse_transform"] = stored.inverse_transform(scores)
    elif isinstance(stored, sf.TruncatedSplineTransformer):
        seen["transform"] = stored.transform(X)
    else:
        seen["predict"] = stored.predict(X), stored.predict(3 * X - 1)
        seen["classical"], seen["summary"] = stored.summary("classical"), stored.summary()
        seen["equation"] = stored.equation()
        for name, call in [
            ("checks", stored.residual_checks),
            ("intervals", lambda: stored.prediction_interval(X).upper),
        ]:
            try:
                seen[name] = call()
            except ValueError:
                seen[name] = "needs the rows"
    return shown(seen)


if __name__ == "__main__":
    opened = pickle.loads(pickle.dumps(objects()))
    pairs = {name: (stored, shown(stored)) for name, stored in opened.items()}
    with (FOLDER / f"{sf.__version__}-variety.pickle").open("xb") as file:
        pickle.dump(pairs, file, protocol=4)
