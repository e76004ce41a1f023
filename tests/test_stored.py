"""What each release stored opens, whole, in this one."""

import pickle

import numpy as np
import pytest

from stored_objects import FOLDER, results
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


def test_the_first_stored_objects_still_give_their_results():
    for stored, expected in pickle.loads((FOLDER / "0.1.0.pickle").read_bytes()):
        assert_still_shows(results(stored), expected, repr(stored))


def without(shown, keys):
    if isinstance(shown, dict):
        return {key: without(value, keys) for key, value in shown.items() if key not in keys}
    return [without(value, keys) for value in shown] if isinstance(shown, list) else shown


def lasting(shown):
    """A model's default tests and intervals follow the release that opens it. Its fit does not."""
    if not isinstance(shown, dict):
        return shown
    if "classical" not in shown:
        return {key: lasting(value) for key, value in shown.items()}
    inferred = {"p_value", "p_values", "predictor_p_values", "notes"}
    if "rmsep_" in shown:  # errors from refits
        inferred |= {"std_error"}
    kept = {key: value for key, value in shown.items() if key != "intervals"}
    return kept | {"summary": without(shown["summary"], inferred)}


@pytest.mark.parametrize("release", ["0.1.0"])
def test_every_class_still_shows_what_it_did(release):
    pairs = pickle.loads((FOLDER / f"{release}-variety.pickle").read_bytes())
    for name, (stored, before) in pairs.items():
        assert_still_shows(now := shown(stored), lasting(before), name)
        if isinstance(before, dict) and isinstance(before.get("intervals"), np.ndarray):
            is_known = np.isfinite(before["intervals"])
            assert np.isfinite(now["intervals"][is_known]).all(), name
            assert (now["intervals"] >= now["predict"][0])[is_known].all(), name
