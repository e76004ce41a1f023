"""Peers' held-out losses and CPU times, kept in stored.json because they take hours.

`python -m bench.stored [pattern]` adds the missing figures of the peers that match, on one thread,
quickest first. It can be stopped at any time. To measure a figure again, delete it from the file.
"""

import json
import re
import sys
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import PoissonRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from bench import peers
from bench.held_out import FOLDS, held_out, sets_of
from bench.r import r_version

PATH = Path(__file__).with_suffix(".json")
R_PACKAGES = "earth", "mgcv"
SLOWEST = "bam", "APLR", "EBM"
BINOMIAL = "glm = list(family = binomial)"

# For each task and peer: the package, the settings in words, and a function that makes the model.
PEERS = {
    "reference": {
        "Ridge": (
            "scikit-learn",
            "`RidgeCV`, standardised, 45 penalties from 1e-6 to 1e5",
            lambda: make_pipeline(StandardScaler(), peers.ridge()),
        ),
        "LightGBM": (
            "lightgbm",
            "defaults",
            lambda: import_module("lightgbm").LGBMRegressor(n_jobs=1, verbose=-1),
        ),
        "earth": ("earth", "defaults", peers.earth),
        "earth, more terms": (
            "earth",
            f"`{peers.EARTH_TERMS}`",
            lambda: peers.earth(peers.EARTH_TERMS),
        ),
        "APLR": ("aplr", "defaults", lambda: import_module("aplr").APLRRegressor(n_jobs=1)),
        "EBM": (
            "interpret-core",
            "defaults",
            lambda: import_module("interpret.glassbox").ExplainableBoostingRegressor(n_jobs=1),
        ),
    },
    "tables": {
        "Ridge": (
            "scikit-learn",
            "`RidgeCV`, 45 penalties from 1e-6 to 1e5",
            lambda: peers.encoded(peers.ridge()),
        ),
        "Boosting": (
            "scikit-learn",
            "`HistGradientBoostingRegressor`, defaults, with its own categories and gaps",
            lambda: peers.with_categories(HistGradientBoostingRegressor(random_state=0)),
        ),
    },
    "classes": {
        "Logit": (
            "scikit-learn",
            "`LogisticRegressionCV`, tuned for log-loss",
            lambda: peers.encoded(peers.logit()),
        ),
        "Boosting": (
            "scikit-learn",
            "`HistGradientBoostingClassifier`, defaults, with its own categories and gaps",
            lambda: peers.with_categories(HistGradientBoostingClassifier(random_state=0)),
        ),
        "earth": (
            "earth",
            f"`{BINOMIAL}, {peers.EARTH_TERMS}`",
            lambda: peers.earth(BINOMIAL, peers.EARTH_TERMS),
        ),
        "bam": (
            "mgcv",
            "`discrete = TRUE`, a cubic regression spline for each column with ten values or more",
            lambda: peers.bam("binomial"),
        ),
    },
    "counts": {
        "GLM": (
            "scikit-learn",
            "`PoissonRegressor` with no penalty",
            lambda: peers.encoded(PoissonRegressor(alpha=0, max_iter=500)),
        ),
    },
}


def stored():
    """By task and peer: its package, its settings, and each set's loss and CPU seconds a fit."""
    return json.loads(PATH.read_text()) if PATH.exists() else {}


def record(task, peer, name, loss, seconds):
    figures = stored()
    package, settings, _ = PEERS[task][peer]
    entries = figures.setdefault(task, {})
    if peer not in entries:
        release = r_version(package) if package in R_PACKAGES else version(package)
        entries[peer] = {"package": f"{package} {release}", "settings": settings, "sets": {}}
    entries[peer]["sets"][name] = {"loss": float(f"{loss:.6g}"), "seconds": float(f"{seconds:.3g}")}
    # One line for each set.
    text = re.sub(r'\s+("loss".*,)\s+(.*)\s+}', r"\1 \2}", json.dumps(figures, indent=1))
    PATH.write_text(text + "\n")


def is_too_wide(peer, X):
    """Whether `bam` would have more coefficients than a fold has rows, at nine for a spline."""
    return peer == "bam" and 9 * (X.nunique() >= 10).sum() > len(X) * (1 - 1 / FOLDS)


def main(pattern=""):
    figures = stored()
    wanted = [
        (task, peer, name, X, y)
        for task, own in PEERS.items()
        for name, X, y in sets_of(task)
        for peer in own
        if re.search(pattern, f"{peer} {name}")
        and name not in figures.get(task, {}).get(peer, {}).get("sets", {})
        and not is_too_wide(peer, X)
    ]
    # The slowest peers' times grow with the pairs of predictors.
    wanted.sort(key=lambda job: (job[1] in SLOWEST, job[3].size * job[3].shape[1]))
    for task, peer, name, X, y in wanted:
        model = PEERS[task][peer][2]()
        with threadpool_limits(1):
            loss, seconds = held_out(task, model, X, y)
        record(task, peer, name, loss, seconds)
        print(f"{peer}, {name}: {loss:.4g} in {seconds:.3g} s", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
