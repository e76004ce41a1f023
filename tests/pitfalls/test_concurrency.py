"""Fits in several threads, and models in other processes."""

import os
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from every_call import LINEAR, PCA_SPLINES, SPLINES, regressors, two_responses
from every_estimator import fitted
from processes import run_python

SEARCH = """
import multiprocessing, os, numpy as np, splinefast as sf
X = np.random.default_rng(0).standard_normal((20_000, 4))
def search(n_threads):
    found = sf.search_knots(X, np.sin(X).sum(axis=1), 2, grid=12, n_threads=n_threads)
    return np.concatenate(found.knots).tolist()
"""


@pytest.mark.threads
@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs fork and CPU affinity")
def test_forked_workers_and_one_allowed_cpu_find_the_same_knots():
    script = """
first = search(2)
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(pool.map(search, [2, 2]) == [first] * 2)
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
print(search(None) == first)
sf.show_config()
"""
    lines = run_python(SEARCH + script, text=True).splitlines()
    assert [*lines[:2], lines[-1]] == ["True", "True", "threads: 1"]


@pytest.mark.threads
@regressors
def test_four_python_threads_at_once(model):
    X, Y = two_responses(3000)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: fitted(model, X, Y, n_threads=2).predict(X), range(4)))
    np.testing.assert_allclose(
        results, [fitted(model, X, Y, n_threads=1).predict(X)] * 4, atol=1e-10
    )


def test_pickles_load_in_a_new_process():
    X, Y = two_responses()
    frame = pd.DataFrame(X, columns=["age", "mass"])
    models = [fitted(model, frame, Y) for model in SPLINES + PCA_SPLINES + LINEAR]
    script = """
import pickle, sys
models, frame = pickle.load(sys.stdin.buffer)
facts = [(m.predict(frame), getattr(m, "knots_", None), list(m.feature_names_in_)) for m in models]
pickle.dump(facts, sys.stdout.buffer)
"""
    loaded = pickle.loads(run_python(script, input=pickle.dumps((models, frame))))
    for model, facts in zip(models, loaded, strict=True):
        np.testing.assert_equal(
            facts, (model.predict(frame), getattr(model, "knots_", None), ["age", "mass"])
        )
