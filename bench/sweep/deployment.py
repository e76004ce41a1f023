"""Saving, loading and exporting a fitted model."""

import tempfile
from functools import partial
from pathlib import Path

import splinefast as sf
from bench.harness import Case
from bench.sweep.estimators import name_of


def cases(data):
    model = sf.SplineRegressor().fit(data.X, data.y)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        for reports, suffix in (True, ""), (False, ", without reports"):
            save = partial(model.save, path, reports=reports)
            save()
            yield Case(name_of(model, "save") + suffix, save, {}, None)
            yield Case("`load`" + suffix, partial(sf.load, path), {}, None)
    yield Case(name_of(model, "export") + ", SQL", partial(model.export, "sql"), {}, None)
