"""What is stored holds no training rows, and gives the reports that the fitted model does."""

import copy
import io
import json
import pickle

import dask.array
import numpy as np
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import splinefast as sf
from every_estimator import (
    MIXED,
    REGRESSORS,
    fitted,
    fitted_mixed,
    mixed_arguments,
    new_rows_for,
    predictions,
    sites,
    table,
)
from splinefast.inference import examiner

pytestmark = pytest.mark.filterwarnings("ignore:X does not have valid feature names")


def pickled_arrays(value):
    class Collector(pickle.Pickler):
        def persistent_id(self, value):
            if isinstance(value, np.ndarray) and value.dtype.kind in "fi":
                arrays.append(value)

    arrays = []
    Collector(io.BytesIO()).dump(value)
    return arrays


def row_vectors(value, rows):
    """Every varying vector of the pickle that has an entry for each row."""
    arrays = pickled_arrays(value)
    assert arrays
    for array in arrays:
        for axis in np.flatnonzero(np.equal(array.shape, rows)):
            for vector in np.moveaxis(array, axis, -1).reshape(-1, rows):
                if np.isfinite(vector).all() and np.ptp(vector):
                    yield vector


def test_rows_in_a_pickle_would_be_noticed():
    X, Y, _ = table(17)
    assert len(list(row_vectors((fitted(REGRESSORS[0], X, Y), Y), 17))) == Y.shape[1]


@pytest.mark.parametrize("rows", [17, 61])
@pytest.mark.parametrize("model", REGRESSORS, ids=repr)
def test_no_array_of_a_pickle_follows_the_rows(model, rows):
    X, Y, _ = table(rows)
    model = fitted(model, X, Y)
    stored = model, model.summary(), model.residual_checks(), model.equation()
    assert not list(row_vectors(stored, rows))


@pytest.mark.parametrize("model", REGRESSORS, ids=repr)
def test_the_order_of_the_rows_leaves_no_trace(model, fit_without_rows):
    """So no stored number belongs to one row, even in a sample that is its own root.

    The fits keep no rows and so make no refits, whose folds follow the order.
    """
    X, Y, _ = table(17)
    model = clone(model).set_params(**({"cv": None} if "cv" in vars(model) else {}))
    forward, backward = (
        pickled_arrays(fit_without_rows(clone(model), X[::step], Y[::step])) for step in (1, -1)
    )
    assert forward
    for first, second in zip(forward, backward, strict=True):
        size = np.abs(first[np.isfinite(first)]).max(initial=0)
        assert_allclose(np.abs(first), np.abs(second), atol=1e-6 * size)


def test_a_study_and_a_classifier_hold_no_rows():
    X, Y, _ = table(23)
    assert not list(row_vectors(sf.classic_study(X, Y, (1, 2), grid=5), 23))
    curves, y, coords = sites(37)
    model = sf.SpatialFunctionalLogit(field_sd=0, max_components=3).fit(curves, y, coords)
    assert not list(row_vectors(model, 37))
    opened = pickle.loads(pickle.dumps(model))
    maps = [
        own.plot_class_map()
        for own in (model, opened, copy.copy(opened).restore_rows(curves, y, coords))
    ]
    assert [sum(len(own.get_offsets()) for own in ax.collections) for ax in maps] == [37, 0, 37]
    assert_array_equal(maps[0].images[0].get_array(), maps[1].images[0].get_array())


def reports(model, X):
    figures = [repr(model.summary(tests)) for tests in ("auto", "classical")]
    figures += [model.summary().std_error[0], model.summary().predictor_p_values]
    figures += [model.confidence_interval(2 * X).upper, model.prediction_interval(X).lower]
    figures.append(model.equation("segments").text)
    for ax in model.plot_effects(response=1):
        band = [path.vertices for path in ax.collections[-1].get_paths()]
        figures += [ax.get_xlabel(), *(line.get_xydata() for line in ax.lines), *band]
    pyplot.close("all")
    return figures


@pytest.mark.parametrize("model", REGRESSORS, ids=repr)
def test_one_model_gives_one_report(model, tmp_path):
    data = table()
    expected = reports(fitted(model, *data), data[0])
    fitted(model, *data).save(tmp_path / "model.json")
    for stored in (
        pickle.loads(pickle.dumps(fitted(model, *data))),
        sf.load(tmp_path / "model.json"),
        fitted(model, *data).forget_rows(),
    ):
        np.testing.assert_equal(reports(stored, data[0]), expected)
        with pytest.raises(ValueError, match="restore_rows"):
            stored.residual_checks()
    stored.restore_rows(*data)
    assert repr(stored.summary()) == expected[0]
    assert repr(stored.residual_checks()) == repr(fitted(model, *data).residual_checks())


@pytest.mark.parametrize("name", MIXED)
def test_a_model_of_a_mixed_table_holds_no_rows_or_groups(name, tmp_path):
    def lengths(value):
        if isinstance(value, dict | list):
            yield len(value)
            for own in value.values() if isinstance(value, dict) else value:
                yield from lengths(own)

    arguments = mixed_arguments(name, 233)
    if "groups" in arguments:
        arguments["groups"] = [f"patient {own}" for own in arguments["groups"]]
    model = clone(MIXED[name][0]).fit(**arguments)
    model.save(path := tmp_path / "model.json")
    assert not [array for array in pickled_arrays(model) if 233 in array.shape]
    assert not [size for size in lengths(json.loads(path.read_text())) if size and not size % 233]
    assert b"patient" not in pickle.dumps(model) + path.read_bytes()


def mixed_reports(model, X):
    shown = [predictions(model, X), model.export("python"), model.equation().text]
    shown += [repr(model.summary(tests)) for tests in ("auto", "classical")]
    shown += [repr(model.importances()), model.feature_importances_]
    shown.append(model.contributions(X).to_frame().to_numpy())
    if len(getattr(model, "classes_", ())) < 3:
        shown.append(model.confidence_interval(X).upper)
    if hasattr(model, "prediction_interval"):
        shown.append(model.prediction_interval(X).lower)
    if getattr(model, "n_average", 0) == 1 and getattr(model, "method", "") != "two-stage":
        shown += [repr(model.breakpoints("age")), model.effect_interval("city", ["Oslo"]).upper]
    return shown


@pytest.mark.filterwarnings("ignore:X has a level or a missing value")
@pytest.mark.parametrize("name", MIXED)
def test_a_model_of_a_mixed_table_gives_one_report(name, tmp_path):
    X, path = new_rows_for(name), tmp_path / "model.json"
    expected = mixed_reports(model := fitted_mixed(name), X)
    fitted_mixed(name).save(path)
    for stored in (
        pickle.loads(pickle.dumps(model)),
        sf.load(path),
        copy.deepcopy(model),
        copy.copy(model).forget_rows(),
        sf.load(path).restore_rows(**mixed_arguments(name)),
    ):
        np.testing.assert_equal(mixed_reports(stored, X), expected)
    assert_array_equal(predictions(clone(stored).fit(**mixed_arguments(name)), X), expected[0])
    model.save(path, reports=False)
    assert_array_equal(predictions(sf.load(path), X), expected[0])
    assert sf.load(path).export("python") == expected[1]


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_copies_keep_the_rows(duplicate):
    X, Y, _ = table()
    model = sf.PLSRegressor().fit(X, Y)
    twin, checks = duplicate(model), model.residual_checks()
    scores = model.scores_
    assert model.forget_rows().scores_ is None
    assert_array_equal(twin.scores_, scores)
    assert_array_equal(twin.residual_checks().residuals, checks.residuals)
    assert_array_equal(duplicate(checks).residuals, checks.residuals)
    assert_array_equal(model.restore_rows(X, Y).scores_, scores)
    study = sf.classic_study(X, Y, 1, grid=4)
    residuals = duplicate(study).model.residual_checks().residuals
    assert_allclose(residuals, (Y - study.model.predict(X)).T, atol=1e-10)


def test_stored_checks_keep_their_table():
    X, Y, _ = table()
    checks = sf.SplineRegressor().fit(X, Y[:, 0]).residual_checks()
    opened = pickle.loads(pickle.dumps(checks))
    assert repr(opened) == repr(checks)
    assert opened.residuals is opened.fitted is None


def test_a_summary_is_the_callers_own():
    X, Y, _ = table()
    model = sf.SplineRegressor().fit(X, Y[:, 0])
    before = repr(model.summary())
    model.summary().predictor_p_values[:] = 0
    assert repr(model.summary()) == before


def test_predicting_on_dask_gathers_no_evidence(monkeypatch):
    X, Y, _ = table()
    monkeypatch.setattr(examiner._Examiner, "__init__", None)
    model = sf.SplineRegressor().fit(X, Y)
    lazy = pickle.loads(pickle.dumps(model.predict(dask.array.from_array(X.to_numpy(), 20))))
    assert_array_equal(lazy.compute(), model.predict(X))
    with pytest.raises(TypeError):
        model.summary()
