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
    if isinstance(shown, list):
        return [without(own, keys) for own in shown]
    if isinstance(shown, dict):
        return {key: without(own, keys) for key, own in shown.items() if key not in keys}
    return shown


# A stored report keeps its figures. A stored estimator's default tests and intervals are computed,
# by today's methods, which the changelog describes.
@pytest.mark.parametrize(("release", "improved"), [("0.1.0", {"summary", "intervals"})])
def test_every_class_still_shows_what_it_did(release, improved):
    pairs = pickle.loads((FOLDER / f"{release}-variety.pickle").read_bytes())
    for name, (stored, before) in pairs.items():
        assert_still_shows(now := shown(stored), without(before, improved), name)
        if hasattr(stored, "residual_checks") and "intervals" in before:
            assert np.shape(now["intervals"]) == np.shape(before["intervals"]), name
