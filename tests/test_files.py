"""Model files and pickles."""

import hashlib
import io
import json
import math
import os
import pickle
import random
from contextlib import suppress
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
    fitted,
    fitted_mixed,
    mixed_table,
    new_rows_for,
    predictions,
    sites,
    table,
)
from processes import run_python
from splinefast.storage.files import LARGEST_FILE
from stored_objects import FOLDER


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


@pytest.fixture
def saved(path):
    X, Y, _ = table()
    sf.SplineRegressor().fit(X, Y[:, 0]).save(path)
    return path


def strictly(text):
    return json.loads(text, parse_constant=pytest.fail)


def rewrite(path, document):
    """With a checksum that matches, as the docs define it."""
    document.pop("sha256", None)
    text = json.dumps(document, separators=(",", ":"), sort_keys=True)
    path.write_text(json.dumps(document | {"sha256": hashlib.sha256(text.encode()).hexdigest()}))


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
    (X, y), scope = mixed_table(100, has_gaps=False), {}
    X = X[["age", "dose", "city", "sex"]]
    rows = X.assign(**dict.fromkeys(X, 1.0)) if kind == "only constants" else X
    rows = X.assign(age=X.city, dose=X.sex) if kind == "only labels" else rows
    (model := ODD_FITS[kind](clone(model), X, y)).save(path)
    np.testing.assert_array_equal(
        predictions(sf.load(path), rows), expected := predictions(model, rows)
    )
    exec(model.export("python"), scope)
    exported = list(map(scope["predict"], rows.to_dict("records")))
    np.testing.assert_allclose(exported, expected, rtol=1e-9, atol=1e-9)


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


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text[: len(text) // 2], "truncated"),
        (lambda text: b"", "truncated"),
        (lambda text: b"[" * 100_000, "not JSON"),
        (lambda text: b"[1]", "not a model file"),
        (lambda text: pickle.dumps(sf.ABSRegressor()), "is a pickle"),
        (lambda text: text.replace(b'"age"', b'"old"'), "edited"),
        (lambda text: text.replace(b'"format":1', b'"format":2'), "newer.*upgrade"),
        (lambda text: text.replace(b'"format":1', b'"format":"1"'), "unknown format"),
    ],
)
def test_a_bad_file_names_its_fault(saved, change, cause):
    saved.write_bytes(change(saved.read_bytes()))
    with pytest.raises(ValueError, match=cause):
        sf.load(saved)


def test_an_oversized_file_is_not_read(path):
    # Only just too large, as Windows writes out every byte.
    with path.open("wb") as file:
        file.truncate(LARGEST_FILE + 1)
    with pytest.raises(ValueError, match="too large"):
        sf.load(path)


@pytest.mark.parametrize(
    ("place", "value", "cause"),
    [
        (["estimator"], "load", "unknown estimator"),
        (["options", "grid"], {"splitter": ["cross_validate", {}]}, "grid: .* unknown kind"),
        (["model", "attributes", "predict"], 1, "do not agree"),
        (["model", "schema", "predictors"], {"count": 10**12, "names": None}, "do not agree"),
        (["model", "function", "each", 0, "degree"], "1", "degree: should be of type int"),
        (["model", "function", "each", 0, "basis", 1], [7, [[7, 1, 0, 0, 1]]], "do not agree"),
        (["model", "function", "each", 0, "bounds", "shape"], [10**6] * 2, "bounds: has 6 values"),
    ],
)
def test_a_matching_checksum_does_not_excuse_wrong_parts(saved, place, value, cause):
    part = document = json.loads(saved.read_text())
    for key in place[:-1]:
        part = part[key]
    part[place[-1]] = value
    rewrite(saved, document)
    with pytest.raises(ValueError, match=cause):
        sf.load(saved)


def slots(value):
    for key in value if isinstance(value, dict) else range(min(len(value), 2)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from slots(value[key])


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("model", [sf.PCASplineRegressor(2), sf.PLSRegressor(2)], ids=repr)
def test_any_change_of_one_value_loads_or_raises_a_value_error(model, path):
    model.fit(*table(20)).save(path)
    text, draws, refused = path.read_text(), random.Random(0), 0
    for _ in range(150):
        document = json.loads(text)
        holder, key = draws.choice(list(slots(document)))
        holder[key] = draws.choice([None, -1, 10**30, 0.5, "x", [], {}, [[]], True])
        rewrite(path, document)
        try:
            sf.load(path)
        except ValueError:
            refused += 1
    assert refused > 75


def alike(value):
    """Other values of the same type, which only a check of their meaning can refuse."""
    if isinstance(value, dict) and value.get("shape") and value["values"]:
        shapes = [[0], [], [len(value["values"]), 1], [value["shape"][0] - 1, *value["shape"][1:]]]
        return [
            value | {"shape": own, "values": value["values"][: math.prod(own)]} for own in shapes
        ]
    if isinstance(value, list):
        return [[], value[1:], value + value[:1], value[::-1]]
    if isinstance(value, int):
        return [not value] if isinstance(value, bool) else [0, -1, value + 1, 40, 10**30]
    return [0, -1.0, 1e300, "NaN", 10**400] if isinstance(value, float) else [None, "x", "date"]


def uses(model, X):
    yield lambda: model.predict(X)
    yield lambda: model.export("sql")
    yield lambda: repr(model.summary())
    yield lambda: model.equation().text
    yield lambda: model.feature_importances_
    yield lambda: model.contributions(X)
    yield lambda: getattr(model, "prediction_interval", model.confidence_interval)(X)
    yield lambda: hasattr(model, "breakpoints") and model.breakpoints("age")


@pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore:X ")
@pytest.mark.parametrize("name", ["surface", "two classes", "scores", "two-stage", "line"])
def test_an_edited_model_works_or_raises_a_value_error(name, path):
    fitted_mixed(name).save(path)
    text, draws, X = path.read_text(), random.Random(0), new_rows_for(name)[20:]
    for _ in range(40):
        document = json.loads(text)
        part = document["model"][draws.choice(["schema", "function", "findings", "evidence"])]
        holder, key = draws.choice(list(slots(part)))
        holder[key] = draws.choice(alike(holder[key]))
        rewrite(path, document)
        with suppress(ValueError):
            for use in uses(sf.load(path), X):
                with suppress(ValueError):
                    use()


def test_pickles_name_no_internal_module():
    class Watcher(pickle.Unpickler):
        def find_class(self, module, name):
            named.add(module)
            return super().find_class(module, name)

    named, stored = set(), pickle.loads((FOLDER / "0.1.0-variety.pickle").read_bytes())
    opened = Watcher(io.BytesIO(pickle.dumps(stored))).load()
    assert {module for module in named if "splinefast" in module} == {"splinefast"}
    for name in ("moments", "equation", "component", "summaries", "factorization", "field"):
        np.testing.assert_equal(*(stored_variety.shown(own[name][0]) for own in (opened, stored)))


def test_old_models_can_be_saved_with_the_reports_that_their_rows_gave(path):
    for stored, _ in pickle.loads((FOLDER / "0.1.0-variety.pickle").read_bytes()).values():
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


def test_the_manual_names_every_field_of_the_format(path):
    def keys(value):
        if isinstance(value, dict):
            yield from value
            value = [own for key, own in value.items() if key not in ("options", "attributes")]
        for own in value if isinstance(value, list) else ():
            yield from keys(own)

    manual = (Path(__file__).parents[1] / "docs" / "format.md").read_text(encoding="utf-8")
    missing = set()
    models = [own for own in stored_variety.objects().values() if hasattr(own, "n_features_in_")]
    for model in [*models, *map(fitted_mixed, MIXED)]:
        model.save(path)
        missing |= {key for key in keys(json.loads(path.read_text())) if f"`{key}`" not in manual}
    assert not missing
