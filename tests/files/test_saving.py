"""A model that is saved and loaded is the same model."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import KFold, PredefinedSplit

import splinefast as sf
import stored_variety
from every_estimator import (
    MIXED,
    REGRESSORS,
    exported,
    fitted,
    fitted_mixed,
    mixed_table,
    predictions,
    sites,
    table,
)


def strictly(text):
    return json.loads(text, parse_constant=pytest.fail)


def attributes(model):
    own = {name: value for name, value in vars(model).items() if name.endswith("_")}
    return stored_variety.shown(own | {"scores_": None, "fpca_": None})


@pytest.mark.parametrize("is_flat", [False, True])
@pytest.mark.parametrize("model", REGRESSORS, ids=repr)
def test_a_regressor_predicts_bit_for_bit(model, is_flat, path):
    X, Y, weights = table()
    model = fitted(model, X, Y[:, 0] if is_flat else Y, weights)
    model.save(path)
    size, opened = path.stat().st_size, sf.load(path)
    assert strictly(path.read_text())["format"] == 1
    assert repr(opened) == repr(model)
    np.testing.assert_equal(attributes(opened), attributes(model))
    assert opened.predict(3 * X).tobytes() == model.predict(3 * X).tobytes()

    model.save(path, reports=False)
    bare = sf.load(path)
    assert path.stat().st_size < size
    assert bare.predict(3 * X).tobytes() == model.predict(3 * X).tobytes()
    assert bare.export("sql") == model.export("sql")
    for report in (bare.summary, bare.equation, bare.residual_checks, bare.plot_effects):
        with pytest.raises(ValueError, match="reports=False"):
            report()


@pytest.mark.parametrize("reports", [True, False])
def test_the_other_estimators_do_too(reports, path):
    (X, _, _), (curves, y, coords) = table(), sites()
    spatial = {"field_sd": 1, "neighbouring_time": True, "max_components": 3}
    for model, method, data in [
        (sf.TruncatedSplineTransformer(2).set_output(transform="pandas").fit(X), "transform", [X]),
        (sf.TruncatedSplineTransformer(0, degree=0).fit(X), "transform", [X]),
        (sf.PLSRegressor(2).fit(X, X.age), "transform", [X]),
        (sf.FunctionalPCA(times=np.arange(15) ** 2).fit(curves), "transform", [curves]),
        (sf.FunctionalPCA(2).fit(curves[:, 0]), "inverse_transform", [np.eye(2)]),
        (
            sf.SpatialFunctionalLogit(**spatial).fit(curves, y, coords),
            "predict_proba",
            [curves, coords],
        ),
        (sf.SpatialFunctionalLogit(1).fit(curves, y.astype(object)), "predict", [curves]),
        (sf.SpatialFunctionalLogit(1).fit(curves[:, 0], y == "urban"), "predict", [curves[:, 0]]),
    ]:
        model.save(path, reports=reports)
        result, expected = getattr(sf.load(path), method)(*data), getattr(model, method)(*data)
        assert type(result) is type(expected)
        np.testing.assert_array_equal(result, expected, strict=True)
        if reports:
            np.testing.assert_equal(attributes(sf.load(path)), attributes(model))


SIGMA = pd.DataFrame([[2, 0.5], [0.5, 1]], index=["y1", "y0"], columns=["y1", "y0"])


@pytest.mark.parametrize(
    "model",
    [
        sf.SplineRegressor(pd.Series({"mass": 2, "age": 1}), grid=np.int64(6), linear={"height"}),
        sf.SplineRegressor(knots=pd.DataFrame({"mass": [0, 1.0]}), linear=pd.Index(["age"])),
        sf.SplineRegressor(1, grid=[range(-1, 2), (0, np.float32(0.5)), np.array([1])]),
        sf.BiresponseSplineRegressor(covariance=SIGMA),
        sf.BiresponseSplineRegressor(covariance=pl.from_pandas(SIGMA)),
        sf.PCRegressor(cv=KFold(3, shuffle=True, random_state=1)),
        sf.PCRegressor(cv=PredefinedSplit(np.arange(60) % 3)),
        sf.PCRegressor(cv=[(np.arange(40), np.arange(40, 60))]),
    ],
    ids=lambda model: type(model).__name__,
)
def test_options_keep_their_meaning(model, path):
    X, Y, _ = table()
    expected = model.fit(X, Y).predict(X)
    model.save(path)
    np.testing.assert_array_equal(clone(sf.load(path)).fit(X, Y).predict(X), expected)


ODD_FITS = {
    "constant response": lambda model, X, y: model.fit(X, 0 * y + 3),
    "constant predictors": lambda model, X, y: model.fit(X.assign(age=1.0, dose=2.0, sex="f"), y),
    "only constants": lambda model, X, y: model.fit(X.assign(**dict.fromkeys(X, 1.0)), y),
    "only labels": lambda model, X, y: model.fit(X.assign(age=X.city, dose=X.sex), y),
    "four rows": lambda model, X, y: model.fit(X[:4], y[:4]),
    "twins": lambda model, X, y: model.fit(pd.concat([X[:30]] * 3), np.tile(y[:30], 3)),
    "chunks": lambda model, X, y: model.fit_chunks(sf.row_chunks(X, np.c_[y, y**2], rows=50)),
}


@pytest.mark.parametrize("kind", ODD_FITS)
@pytest.mark.parametrize(
    "model",
    [
        sf.SplineRegressor(degree="auto"),
        sf.SplineRegressor(interactions=[("age", "dose"), ("sex", "city")]),
        sf.BiresponseSplineRegressor(n_average=2),
        sf.PCASplineRegressor(interactions="auto"),
        sf.PCASplineRegressor(method="two-stage", max_knots=1),
        sf.ABSRegressor(),
        sf.ABSRegressor(shrinkage="auto"),
        sf.PCRegressor(),
        sf.PLSRegressor(),
    ],
    ids=repr,
)
def test_a_degenerate_model_is_not_taken_for_a_damaged_one(model, kind, path):
    if kind == "chunks" and not hasattr(model, "fit_chunks"):
        pytest.skip("it needs its rows in memory")
    X, y = mixed_table(100, has_gaps=False)
    X = X[["age", "dose", "city", "sex"]]
    rows = X.assign(**dict.fromkeys(X, 1.0)) if kind == "only constants" else X
    rows = X.assign(age=X.city, dose=X.sex) if kind == "only labels" else rows
    (model := ODD_FITS[kind](clone(model), X, y)).save(path)
    np.testing.assert_array_equal(
        predictions(sf.load(path), rows), expected := predictions(model, rows)
    )
    results = list(map(exported(model), rows.to_dict("records")))
    np.testing.assert_allclose(results, expected, rtol=1e-9, atol=1e-9)


def test_what_cannot_be_saved_says_why_and_leaves_the_old_file(saved, monkeypatch):
    class Own(sf.ABSRegressor):
        pass

    (X, Y, _), before = table(), saved.read_bytes()
    with pytest.raises(NotFittedError):
        sf.SplineRegressor().save(saved)
    with pytest.raises(ValueError, match="subclass Own"):
        Own().fit(X, Y).save(saved)
    with pytest.raises(ValueError, match="cannot hold a generator, which cv is"):
        sf.PCRegressor(cv=KFold().split(X)).fit(X, Y).save(saved)

    def full(_):
        raise OSError("No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        sf.ABSRegressor().fit(X, Y).save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


@pytest.mark.skipif(os.name == "nt", reason="Windows has no modes, and links need a privilege")
def test_saving_again_keeps_a_link_and_the_permissions(saved):
    link = saved.with_name("latest.json")
    link.symlink_to(saved)
    saved.chmod(0o600)
    sf.ABSRegressor().fit(*table()).save(str(link))
    assert isinstance(sf.load(saved), sf.ABSRegressor)
    assert saved.stat().st_mode & 0o777 == 0o600


@pytest.mark.skipif(os.name != "nt", reason="only Windows locks a file that is open")
def test_a_file_in_use_is_left_as_it_was(saved):
    before = saved.read_bytes()
    with saved.open("rb"), pytest.raises(PermissionError):
        sf.ABSRegressor().fit(*table()).save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


def test_a_file_may_be_laid_out_again(saved):
    expected = sf.load(saved).coef_
    text = json.dumps(json.loads(saved.read_text()), indent=2, sort_keys=True)
    saved.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    np.testing.assert_array_equal(sf.load(saved).coef_, expected)


def test_the_manual_names_every_field_of_the_format(path):
    def keys(value):
        if isinstance(value, dict):
            yield from value
            value = [own for key, own in value.items() if key not in ("options", "attributes")]
        for own in value if isinstance(value, list) else ():
            yield from keys(own)

    manual = (Path(__file__).parents[2] / "docs" / "format.md").read_text(encoding="utf-8")
    missing = set()
    models = [own for own in stored_variety.objects().values() if hasattr(own, "n_features_in_")]
    for model in [*models, *map(fitted_mixed, MIXED)]:
        model.save(path)
        missing |= {key for key in keys(json.loads(path.read_text())) if f"`{key}`" not in manual}
    assert not missing
