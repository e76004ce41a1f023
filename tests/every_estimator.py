"""One small fit of each kind of model, for the tests of storage and export."""

import warnings

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import RepeatedKFold

import splinefast as sf

REGRESSORS = [
    sf.ABSRegressor(),
    sf.ABSRegressor(fit_intercept=False),
    sf.SplineRegressor(),
    sf.SplineRegressor(1, degree=3, grid={0: 4, 1: [-1, 0.5]}, extrapolation="continue"),
    sf.SplineRegressor(degree=0, linear=[2]),
    sf.SplineRegressor(degree=2, n_average=3, extrapolation="constant"),
    sf.SplineRegressor(knots=[[-9, 0, 9], [0.5], []]),
    sf.BiresponseSplineRegressor(),
    sf.BiresponseSplineRegressor(degree="auto", n_average=3),
    sf.PCASplineRegressor(),
    sf.PCASplineRegressor(method="two-stage", max_knots=2),
    sf.PCRegressor(cv=RepeatedKFold(n_splits=3, n_repeats=2, random_state=0)),
    sf.PLSRegressor(),
    sf.PLSRegressor(2, scale=False),
]


def table(rows=60, names=("age", "mass", "height"), seed=0):
    random = np.random.default_rng(seed)
    X = random.standard_normal((rows, 3)) + random.standard_normal((rows, 1))
    noise = 0.3 * (random.standard_normal((rows, 2)) + random.standard_normal((rows, 1)))
    Y = np.column_stack([np.abs(X[:, 0]) + X[:, 2], np.maximum(X[:, 1], 0)]) + noise
    return pd.DataFrame(X, columns=list(names)), Y, random.uniform(0.5, 2, rows)


def fitted(model, *data, **options):
    return clone(model).set_params(**options).fit(*data)


def sites(count=40):
    """Curves with gaps, classes and coordinates."""
    random = np.random.default_rng(0)
    coords, level = random.random((count, 2)), random.standard_normal(count)
    curves = level[:, None, None] + random.standard_normal((count, 2, 15))
    curves[random.random(curves.shape) < 0.1] = np.nan
    return curves, np.where(level + np.sin(6 * coords[:, 0]) > 0, "urban", "rural"), coords


CITIES = ["Oslo", "it's", 'a "b"; -- \\', "Zürich 😀", "*?", "=1+1 ??/ clip(\n", "rare", "rarer"]


def mixed_table(rows=240, seed=0, has_gaps=True):
    """Every kind of column, each with an effect, and a response on the scale of a link."""
    random = np.random.default_rng(seed)
    # Short binary fractions, as a spreadsheet holds 15 digits.
    age, dose = (np.round(64 * random.standard_normal(rows)) / 64 for _ in range(2))
    city, grade = (
        np.append([6, 6, 7], random.integers(6, size=rows - 3)),
        random.integers(3, size=rows),
    )
    day, hours = random.integers(1600, size=rows) / 4, random.integers(100, size=rows)
    smokes, is_male = random.random((2, rows)) < 0.4
    X = pd.DataFrame(
        {
            "age": age,
            "dose": dose,
            "city": np.array(CITIES, object)[city],
            "smokes": smokes,
            "sex": np.where(is_male, "m", "f"),
            "grade": pd.Categorical(10 * grade),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(day, "D"),
            "wait": pd.to_timedelta(3 * hours, "h"),
        }
    )
    y = np.abs(age) + 0.5 * dose * (1 + age + grade) + np.sin(2 * city) + smokes - is_male
    y += np.abs(day - 150) / 100 + hours / 50 + (grade == 1) * (1 + city % 2)
    if has_gaps:
        for name in ("dose", "city", "day"):
            is_gap = random.random(rows) < 0.1
            X[name], y = X[name].mask(is_gap), y + is_gap
    return X, (y + 0.2 * random.standard_normal(rows)) / 2


def strange_rows(X, has_gaps=True):
    """Rows of a mixed table, with far values, unseen levels, and a gap in each column."""
    new = X[:40].astype({"smokes": object, "grade": object})
    new.loc[10:19, ["age", "dose"]] *= 8
    new.loc[15:22, "day"] += pd.Timedelta(days=700)
    new.loc[23, "city"], new.loc[24, "sex"], new.loc[25, "grade"] = "oslo", "x", 5
    for row, name in enumerate(X if has_gaps else (), 26):
        new.loc[[row, 39], name] = None
    return new


# Each model, with how it is fitted to a mixed table.
MIXED = {
    "spline": (sf.SplineRegressor(), "gaps"),
    "complete": (sf.SplineRegressor(degree=2, extrapolation="continue"), ""),
    "steps": (sf.SplineRegressor(degree=0, extrapolation="constant"), "gaps"),
    "two responses": (sf.BiresponseSplineRegressor(), "gaps responses"),
    "surface": (sf.SplineRegressor(interactions=[("age", "dose")]), "gaps"),
    "level surfaces": (
        sf.SplineRegressor(interactions=[("grade", "dose"), ("city", "grade"), ("age", "sex")]),
        "",
    ),
    "counts": (sf.SplineRegressor(family="poisson"), "gaps counts offset"),
    "gamma": (sf.SplineRegressor(family="gamma", n_average=2), "counts"),
    "huber": (sf.SplineRegressor(family="huber", monotonic_cst={"wait": 1}), "gaps groups"),
    "two classes": (sf.SplineClassifier(), "gaps two"),
    "three classes": (sf.SplineClassifier(linear=["age", "dose", "day", "wait"]), "three"),
    "scores": (sf.PCASplineRegressor(1, include=["age"]), "gaps"),
    "two-stage": (sf.PCASplineRegressor(2, method="two-stage", max_knots=1), "gaps"),
    "line": (sf.ABSRegressor(), "offset groups"),
    "shrunk line": (sf.ABSRegressor(shrinkage="auto"), ""),
    "PCR": (sf.PCRegressor(4), ""),
    "PLS": (sf.PLSRegressor(), "responses"),
}


def mixed_arguments(name, rows=240):
    """Those of `fit`, by name."""
    words = MIXED[name][1].split()
    X, y = mixed_table(rows, has_gaps="gaps" in words)
    responses = {
        "responses": np.column_stack([y, y + np.sin(3 * X.age)]),
        "counts": np.ceil(np.exp(y.clip(max=4))),
        "two": np.where(y > np.median(y), "yes", "no"),
        "three": np.digitize(y, np.quantile(y, [0.3, 0.7])) + 1,
    }
    more = {"offset": np.sin(np.arange(rows)) / 5, "groups": np.arange(rows) % 30}
    y = next((responses[word] for word in words if word in responses), y)
    return {"X": X, "y": y} | {word: more[word] for word in words if word in more}


def fitted_mixed(name, rows=240):
    return clone(MIXED[name][0]).fit(**mixed_arguments(name, rows))


def new_rows_for(name):
    has_gaps = MIXED[name][0].__sklearn_tags__().input_tags.allow_nan
    return strange_rows(mixed_arguments(name)["X"], has_gaps)


def exported(model, **options):
    """The function that the model exports to Python."""
    exec(model.export("python", **options), scope := {})
    return scope["predict"]


def predictions(model, X):
    """For a classifier, its probabilities, without the first of two."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X has a level or a missing value")
        if not hasattr(model, "classes_"):
            return model.predict(X)
        chances = model.predict_proba(X)
    return chances[:, 1] if chances.shape[1] == 2 else chances
