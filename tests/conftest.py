import os
import sys

import hypothesis
import pytest

import splinefast as sf

os.environ["MPLBACKEND"] = "agg"

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=[hypothesis.HealthCheck.function_scoped_fixture],
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(params=sf.instruction_sets())
def instruction_set(request):
    """Runs a test on each build of the kernels that the processor has."""
    with sf.use_instruction_set(request.param):
        yield request.param


@pytest.fixture
def fit_without_rows(monkeypatch):
    """Fits a model as if its data were too large to keep."""

    def fit(model, *data):
        with monkeypatch.context() as patch:
            patch.setattr("splinefast.estimators.supervised._KEPT_VALUES", 0)
            return model.fit(*data)

    return fit


@pytest.fixture(autouse=True)
def _closed_figures():
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")
