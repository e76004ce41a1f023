"""A file that is damaged or edited loads, or is refused with its fault."""

import hashlib
import json
import math
import pickle
import random
from contextlib import suppress

import pytest

import splinefast as sf
from every_estimator import fitted_mixed, new_rows_for, table
from splinefast.storage.files import LARGEST_FILE


def rewrite(path, document):
    """With a checksum that matches, as the docs define it."""
    document.pop("sha256", None)
    text = json.dumps(document, separators=(",", ":"), sort_keys=True)
    path.write_text(json.dumps(document | {"sha256": hashlib.sha256(text.encode()).hexdigest()}))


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
    refused = answered = 0
    for _ in range(40):
        document = json.loads(text)
        part = document["model"][draws.choice(["schema", "function", "findings", "evidence"])]
        holder, key = draws.choice(list(slots(part)))
        holder[key] = draws.choice(alike(holder[key]))
        rewrite(path, document)
        try:
            model = sf.load(path)
        except ValueError:
            refused += 1
            continue
        for use in uses(model, X):
            with suppress(ValueError):
                use()
                answered += 1
    assert refused
    assert answered
