"""What each release stored opens, whole, in this one."""

import json

import numpy as np
import pytest

import splinefast as sf
import stored_files
from stored_objects import FOLDER, results, unpickled
from stored_variety import shown


def assert_still_shows(now, before, place):
    """Later releases may show more."""
    if isinstance(before, dict):
        for key, value in before.items():
            assert_still_shows(now[key], value, f"{place}.{key}")
    elif isinstance(before, list):
        for index, pair in enumerate(zip(now, before, strict=True)):
            assert_still_shows(*pair, f"{place}[{index}]")
    elif np.asarray(before).dtype.kind == "f":
        assert np.shape(now) == np.shape(before), place
        np.testing.assert_allclose(now, before, rtol=1e-7, atol=1e-10, err_msg=place)
    else:
        np.testing.assert_array_equal(now, before, err_msg=place)


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_stored_objects_still_give_their_results(release):
    for stored, expected in unpickled(release):
        assert_still_shows(results(stored), expected, repr(stored))


def without(shown, keys):
    if isinstance(shown, dict):
        return {key: without(value, keys) for key, value in shown.items() if key not in keys}
    return [without(value, keys) for value in shown] if isinstance(shown, list) else shown


def lasting(shown):
    """Release 0.1.0 stored no default tests or intervals, so they follow today's methods."""
    if not isinstance(shown, dict):
        return shown
    if "classical" not in shown:
        return {key: lasting(value) for key, value in shown.items()}
    inferred = {"p_value", "p_values", "predictor_p_values", "notes"}
    if "rmsep_" in shown:  # errors from refits
        inferred |= {"std_error"}
    kept = {key: value for key, value in shown.items() if key != "intervals"}
    return kept | {"summary": without(shown["summary"], inferred)}


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_every_class_still_shows_what_it_did(release):
    pairs = unpickled(f"{release}-variety")
    for name, (stored, before) in pairs.items():
        assert_still_shows(
            now := shown(stored), lasting(before) if release == "0.1.0" else before, name
        )
        if isinstance(before, dict) and isinstance(before.get("intervals"), np.ndarray):
            is_known = np.isfinite(before["intervals"])
            assert np.isfinite(now["intervals"][is_known]).all(), name
            assert (now["intervals"] >= now["predict"][0])[is_known].all(), name


@pytest.mark.parametrize("release", ["0.2.0"])
def test_model_files_still_give_their_results(release):
    for name, before in json.loads((FOLDER / f"{release}-results.json").read_text()).items():
        model = sf.load(FOLDER / release / f"{name.replace(' ', '-')}.json")
        for now, then in zip(stored_files.results(model, name), before, strict=True):
            assert_still_shows(now, np.array(then), name)


@pytest.mark.parametrize("release", ["0.2.0"])
def test_stored_levels_keep_their_order(release):
    model = sf.load(FOLDER / release / "ordered-levels.json")
    _, X, y = stored_files.ordered_levels()
    assert list(model.summary().levels["size"]["level"]) == stored_files.SIZES
    np.testing.assert_allclose(model.predict(X), y, atol=1e-9)


@pytest.mark.parametrize("release", ["0.2.0"])
def test_stored_sizes_of_errors_still_give_their_intervals(release):
    before = json.loads((FOLDER / release / "uneven-errors-limits.json").read_text())
    now = stored_files.limits(sf.load(FOLDER / release / "uneven-errors.json"))
    assert_still_shows(now, np.array(before), "limits")
