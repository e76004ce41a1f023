"""Five-fold losses, with row i in fold i mod 5."""

import time
import warnings

import numpy as np
from sklearn.base import clone
from sklearn.metrics import log_loss, mean_poisson_deviance, root_mean_squared_error

from bench.data import CLASSES, CONTINUOUS, COUNTS, raw_tables, reference_sets

FOLDS = 5

# For each task: its data sets, its loss, and the method whose output the loss takes.
TASKS = {
    "reference": (reference_sets, root_mean_squared_error, "predict"),
    "tables": (lambda: raw_tables(CONTINUOUS), root_mean_squared_error, "predict"),
    "classes": (lambda: raw_tables(CLASSES), log_loss, "predict_proba"),
    "counts": (lambda: raw_tables(COUNTS), mean_poisson_deviance, "predict"),
}


def sets_of(task):
    return TASKS[task][0]()


def held_out(task, model, X, y):
    """The loss, and the mean CPU seconds of a fit."""
    _, loss, method = TASKS[task]
    folds = np.arange(len(y)) % FOLDS
    if hasattr(model, "held_out"):
        predictions, seconds = model.held_out(X, y, folds)
        return loss(y, predictions), seconds
    predictions, seconds = [], []
    for fold in range(FOLDS):
        fitted, rows = clone(model), X[folds != fold]
        start = time.process_time()
        fitted.fit(rows, y[folds != fold])
        seconds.append(time.process_time() - start)
        # A held-out fold may have levels that the others lack.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            predictions.append(getattr(fitted, method)(X[folds == fold]))
    return loss(y[np.argsort(folds, kind="stable")], np.concatenate(predictions)), np.mean(seconds)
