import warnings

import numpy as np
from scipy.special import softmax
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedStratifiedKFold, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import splinefast as sf
from bench.curves import simulated_sites, station_set

TITLE = "Classifying sites from curves: log-loss (accuracy)"
NOTE = """Held out, for the spatial-functional logit and common classifiers. The peers take the
scores of the same functional PCA. Each is run with and without the coordinates as covariates, with
its number of components chosen by inner cross-validation. So are kNN's neighbours and the SVM's
temperature."""

SIMULATIONS = 30
REPEATS = 3
COUNTS = (1, 2, 3, 4, 6)
# A peer's probabilities are raised to this, or one confident miss would make its loss infinite.
FLOOR = 1e-3


class SoftSVC(SVC):
    """Probabilities by temperature scaling. scikit-learn's calibration refuses tiny classes."""

    def __init__(self, sharpness):
        super().__init__()
        self.sharpness = sharpness

    def predict_proba(self, X):
        margins = self.decision_function(X)
        if margins.ndim == 1:
            margins = np.c_[-margins, margins] / 2
        return softmax(self.sharpness * margins, axis=1)


PEERS = {
    "logit": lambda: [LogisticRegression()],
    "LDA": lambda: [LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto")],
    "kNN": lambda: [KNeighborsClassifier(count) for count in (3, 7, 15)],
    "SVM": lambda: [SoftSVC(sharpness) for sharpness in (0.25, 0.5, 1, 2)],
}


def probabilities(model, X, y, train, test):
    """With a column for every class, even one that the training sites lack."""
    result = np.zeros((len(test), y.max() + 1))
    model.fit(X[train], y[train])
    result[:, model.classes_] = model.predict_proba(X[test])
    result = np.maximum(result, FLOOR)
    return result / result.sum(axis=1, keepdims=True)


def losses(predicted, y):
    return -np.log(predicted[np.arange(len(y)), y])


def tuned(models, tables, y, train, test):
    """Predictions of the model and table of features with the least inner log-loss."""
    folds = [(train[a], train[b]) for a, b in StratifiedKFold(3).split(train, y[train])]
    fewest = min(len(fitted) for fitted, _ in folds)

    def inner_loss(choice):
        return sum(losses(probabilities(*choice, y, a, b), y[b]).sum() for a, b in folds)

    usable = [model for model in models if getattr(model, "n_neighbors", 0) <= fewest]
    best = min(((model, X) for model in usable for X in tables), key=inner_loss)
    return probabilities(*best, y, train, test)


def predictions(curves, y, coords, train, test, geometry):
    """Each method's name and its probabilities at the test sites."""
    ours = sf.SpatialFunctionalLogit(geometry=geometry)
    ours.fit(curves[train], y[train], coords=coords[train])
    yield "splinefast", ours.predict_proba(curves[test], coords=coords[test])
    columns = np.hstack([coords, ours.fpca_.transform(curves)])
    columns = StandardScaler().fit(columns[train]).transform(columns)
    for name, models in PEERS.items():
        for suffix, first in ("", 2), (" + coordinates", 0):
            tables = [columns[:, first : 2 + count] for count in COUNTS]
            with warnings.catch_warnings(action="ignore"):  # classes with fewer sites than folds
                predicted = tuned(models(), tables, y, train, test)
            yield name + suffix, predicted


def simulations(field_sd):
    for seed in range(SIMULATIONS):
        sites = np.arange(650)
        yield *simulated_sites(len(sites), field_sd, seed=seed), sites[:150], sites[150:], "planar"


def cross_validation(name):
    curves, classes, coords = station_set(name)
    y = np.unique(classes, return_inverse=True)[1]
    splitter = RepeatedStratifiedKFold(n_splits=5, n_repeats=REPEATS, random_state=0)
    with warnings.catch_warnings(action="ignore"):
        folds = list(splitter.split(y, y))
    return [(curves, y, coords, train, test, "lonlat") for train, test in folds]


def summary(splits):
    """Each method's log-loss and accuracy over all the test sites."""
    results = {}
    for curves, y, coords, train, test, geometry in splits:
        for name, predicted in predictions(curves, y, coords, train, test, geometry):
            right = predicted.argmax(axis=1) == y[test]
            results.setdefault(name, []).append([losses(predicted, y[test]), right])
    cells = {name: np.hstack(parts).mean(axis=1) for name, parts in results.items()}
    cells["uniform guess"] = np.log(y.max() + 1), 1 / (y.max() + 1)
    return {name: f"{loss:.3f} ({accuracy:.0%})" for name, (loss, accuracy) in cells.items()}


def table():
    problems = {name: cross_validation(name) for name in ("canada", "aemet", "friuli")}
    problems |= {f"simulation, σ = {field_sd}": simulations(field_sd) for field_sd in (2, 0)}
    columns = {name: summary(splits) for name, splits in problems.items()}
    return [
        {"Method": method} | {name: column[method] for name, column in columns.items()}
        for method in columns["canada"]
    ]
