import pickle

import numpy as np

import splinefast as sf
from stored_objects import FOLDER, results


def test_what_each_release_stored_still_gives_its_results():
    paths = sorted(FOLDER.glob("*.pickle"))
    assert sf.__version__ in [path.stem for path in paths]
    for path in paths:
        for stored, expected in pickle.loads(path.read_bytes()):
            for value, before in zip(results(stored), expected, strict=True):
                np.testing.assert_allclose(
                    value, before, rtol=1e-7, atol=1e-10, err_msg=repr(stored)
                )
