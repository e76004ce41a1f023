"""Pickles from this release, and from older and newer ones."""

import io
import pickle

import numpy as np
import pytest

import splinefast as sf
import stored_variety
from every_estimator import table
from processes import run_python
from stored_objects import FOLDER, unpickled


def test_pickles_name_no_internal_module():
    class Watcher(pickle.Unpickler):
        def find_class(self, module, name):
            named.add(module)
            return super().find_class(module, name)

    named, stored = set(), unpickled("0.1.0-variety")
    opened = Watcher(io.BytesIO(pickle.dumps(stored))).load()
    assert {module for module in named if "splinefast" in module} == {"splinefast"}
    for name in ("moments", "equation", "component", "summaries", "factorization", "field"):
        np.testing.assert_equal(*(stored_variety.shown(own[name][0]) for own in (opened, stored)))


def test_old_models_can_be_saved_with_the_reports_that_their_rows_gave(path):
    for stored, _ in unpickled("0.1.0-variety").values():
        if hasattr(stored, "n_features_in_"):
            stored.save(path)
            if hasattr(stored, "summary"):
                assert repr(sf.load(path).summary()) == repr(stored.summary())


def test_an_old_pickle_may_be_what_imports_the_package():
    script = f"import pickle; print(len(pickle.load(open({str(FOLDER / '0.1.0.pickle')!r}, 'rb'))))"
    assert run_python(script).strip() == b"13"


def test_a_pickle_from_a_newer_release_is_refused():
    with pytest.raises(ValueError, match="newer"):
        sf.ABSRegressor().__setstate__({"format": 2, "state": {}})


class Annotated(sf.SplineRegressor):
    def fit(self, X, y):
        self.note_ = "mine"
        return super().fit(X, y)


def test_a_subclass_keeps_its_class_and_attributes():
    X, Y, _ = table()
    opened = pickle.loads(pickle.dumps(Annotated().fit(X, Y)))
    assert (type(opened), opened.note_) == (Annotated, "mine")
    assert opened.predict(X).shape == Y.shape
