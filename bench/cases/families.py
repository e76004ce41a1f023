from functools import partial

import numpy as np
from sklearn.metrics import log_loss, mean_gamma_deviance, mean_poisson_deviance
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import splinefast as sf
from bench.cases.spline_fits import NEW_ROWS, bam
from bench.data import with_family
from bench.harness import Case, no_worse
from bench.peers import logit

TITLE = "Fits of classes, counts and amounts"
NOTE = """`SplineClassifier()` and `SplineRegressor(family=...)` on the predictors and the function
of the default fits. `bam` has the same family, and the settings given there. `LogisticRegressionCV`
has standardised predictors. Losses are log-loss or mean deviance at 5,000 new rows."""

# For each family: its name in R, and its loss.
FAMILIES = {
    "binomial": ("binomial", log_loss),
    "poisson": ("poisson", mean_poisson_deviance),
    "gamma": ('Gamma("log")', mean_gamma_deviance),
}


def means_at(new, fit):
    if isinstance(fit, np.ndarray):
        return fit
    return fit.predict_proba(new)[:, 1] if hasattr(fit, "predict_proba") else fit.predict(new)


def family_case(family, rows, predictors, peer):
    X, y = with_family(family, rows, predictors)
    new, observed = with_family(family, NEW_ROWS, predictors, seed=1)
    in_r, loss = FAMILIES[family]
    model = sf.SplineClassifier() if family == "binomial" else sf.SplineRegressor(family=family)
    if peer == "bam":
        theirs, goal = bam(X, y, new, in_r), 15
    else:
        theirs, goal = partial(make_pipeline(StandardScaler(), logit()).fit, X, y), 1
    check = no_worse(lambda fit: loss(observed, means_at(new, fit)), 1.1, "loss")
    name = f"{family}, {rows:,} × {predictors}"
    return Case(name, partial(model.fit, X, y), {peer: theirs}, check, goal)


def cases():
    for family in FAMILIES:
        for shape in (2000, 73), (100_000, 10):
            yield family_case(family, *shape, "bam")
    for shape in (200, 7), (200, 750), (2000, 73), (100_000, 10):
        yield family_case("binomial", *shape, "`LogisticRegressionCV`")
