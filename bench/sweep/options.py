"""Fits with the options that change the work, and the classifier."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import splinefast as sf
from bench.harness import Case, no_worse, plain
from bench.peers import logit
from bench.sweep.estimators import name_of


def classifier_cases(data):
    X, values = data.X, plain(data.y)
    y = values > np.median(values)
    ours = sf.SplineClassifier().fit(X, y)
    theirs = make_pipeline(StandardScaler(), logit()).fit(X, y)

    def check(chances_of):
        # The classes are nearly separable, where training losses differ widely.
        return no_worse(lambda answer: log_loss(y, chances_of(answer)), 3, "log-loss")

    def likelier_classes(classes, _):
        np.testing.assert_array_equal(classes, ours.decision_function(X) > 0)

    for method, arguments, own in [
        ("fit", (X, y), check(lambda model: model.predict_proba(X))),
        ("predict_proba", (X,), check(np.asarray)),
        ("decision_function", (X,), check(expit)),
        ("predict", (X,), likelier_classes),
    ]:
        peers = {"`LogisticRegressionCV`": partial(getattr(theirs, method), *arguments)}
        yield Case(name_of(ours, method), partial(getattr(ours, method), *arguments), peers, own)
    thirds = np.digitize(values, np.quantile(values, [1 / 3, 2 / 3]))
    fit = partial(sf.SplineClassifier().fit, X, thirds)
    yield Case(name_of(ours, "fit") + ", three classes", fit, {}, None)


def cases(data):
    X, y, rows = data.X, data.y, np.arange(len(data.values))
    amounts = np.exp(0.5 * (plain(y) - y.mean()) / y.std())
    for options, response in [
        ({"shrinkage": 0, "refine": False}, y),
        ({"n_average": 24}, y),
        ({"interactions": "auto"}, y),
        ({"monotonic_cst": {1: 1, 2: 1}}, y),
        ({"family": "huber"}, y),
        ({"family": "poisson"}, np.random.default_rng(0).poisson(amounts)),
        ({"family": "gamma"}, amounts),
    ]:
        text = ", ".join(f"{name}={value!r}" for name, value in options.items())
        fit = partial(sf.SplineRegressor(**options).fit, X, response)
        yield Case(f"`SplineRegressor({text}).fit`", fit, {}, None)

    model = sf.SplineRegressor()
    grouped = partial(model.fit, X, y + np.cos(rows // 5), groups=rows // 5)
    yield Case(name_of(model, "fit") + ", groups of five", grouped, {}, None)
    table = pd.DataFrame(data.values).add_prefix("x")
    table = table.assign(x0=table.x0.mask(rows % 10 == 0), text=np.array(list("abcdef"))[rows % 6])
    raw = partial(model.fit, table, y + rows % 6)
    yield Case(name_of(model, "fit") + ", a frame with text and gaps", raw, {}, None)
    yield from classifier_cases(data)
