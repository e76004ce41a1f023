"""A place for a model file, and one that is already saved there."""

import pytest

import splinefast as sf
from every_estimator import table


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


@pytest.fixture
def saved(path):
    X, Y, _ = table()
    sf.SplineRegressor().fit(X, Y[:, 0]).save(path)
    return path
