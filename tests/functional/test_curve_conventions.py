import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from packaging.version import Version
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

import splinefast as sf
from processes import run_python
from reference_curves import sites


@parametrize_with_checks([sf.FunctionalPCA(), sf.SpatialFunctionalLogit()])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_coords_reach_every_fold():
    curves, y, coords = sites()
    model, accuracies, losses = sf.SpatialFunctionalLogit(2), [], []
    for train, test in KFold(3).split(y):
        fold = clone(model).fit(curves[train], y[train], coords=coords[train])
        accuracies.append(fold.score(curves[test], y[test], coords=coords[test]))
        losses.append(log_loss(y[test], fold.predict_proba(curves[test], coords=coords[test])))
    with sklearn.config_context(enable_metadata_routing=True):
        routed = cross_val_score(model, curves, y, cv=KFold(3), params={"coords": coords})
    assert_allclose(routed, accuracies)
    packed = sf.pack_sites(curves, coords)
    assert_allclose(-cross_val_score(model, packed, y, cv=KFold(3), scoring="neg_log_loss"), losses)


@pytest.mark.skipif(
    Version(sklearn.__version__) < Version("1.8"),
    reason="its pipelines' default scorer routes nothing",
)
def test_coords_are_routed_through_a_pipeline():
    curves, y, coords = sites()
    model = sf.SpatialFunctionalLogit(2)
    pipeline = make_pipeline(FunctionTransformer(), model)
    search = GridSearchCV(pipeline, {"spatialfunctionallogit__n_components": [2]}, cv=KFold(3))
    with sklearn.config_context(enable_metadata_routing=True):
        search.fit(curves, y, coords=coords)
    expected = cross_val_score(model, sf.pack_sites(curves, coords), y, cv=KFold(3))
    assert search.best_score_ == pytest.approx(expected.mean())


def test_components_in_a_pipeline_with_data_frames():
    curves, y, _ = sites(field=0)
    frame = pd.DataFrame(curves[:, 0]).add_prefix("day")
    pipeline = make_pipeline(sf.FunctionalPCA(2), LogisticRegression())
    with sklearn.config_context(transform_output="pandas"):
        assert pipeline.fit(frame, y).score(frame, y) > 0.6
        assert sf.SpatialFunctionalLogit().fit(frame, y).score(frame, y) > 0.6
    assert list(pipeline[1].feature_names_in_) == ["functionalpca0", "functionalpca1"]
    with pytest.raises(ValueError, match="feature names"):
        pipeline.predict(frame.iloc[:, ::-1])


def mapped(array, folder):
    np.save(path := folder / f"{array.ndim}.npy", array)
    return np.load(path, mmap_mode="r")


LAYOUTS = {
    "strided": lambda array, _: np.repeat(array, 2, axis=-1)[..., ::2],
    "reversed": lambda array, _: array[::-1].copy()[::-1],
    "fortran": lambda array, _: np.asfortranarray(array),
    "read-only map": mapped,
    "float32": lambda array, _: array.astype(np.float32),
    "big-endian": lambda array, _: array.astype(">f8"),
    "integers": lambda array, _: np.nan_to_num(100 * array).astype(int),
    "bools": lambda array, _: array > 0.5,
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_array_layouts(layout, tmp_path):
    curves, y, coords = sites(30)
    given = [LAYOUTS[layout](array, tmp_path) for array in (curves, coords)]
    plain = [np.array(array, float, order="C") for array in given]
    model = sf.SpatialFunctionalLogit(2, neighbouring_time=True)
    ours, expected = (model.fit(a, y, b).predict_proba(a, b) for a, b in (given, plain))
    assert_allclose(ours, expected, atol=1e-7)
    assert_array_equal(given[0], plain[0])
    assert_array_equal(given[1], plain[1])


def test_the_model_keeps_no_view_of_its_input():
    curves, y, coords = sites()
    given = curves.copy(), y.copy(), coords.copy()
    model = sf.SpatialFunctionalLogit().fit(*given)
    before = model.predict_proba(curves, coords)
    for array in given:
        array[...] = 0
    assert_array_equal(model.predict_proba(curves, coords), before)


def test_pickle_into_a_new_process():
    curves, y, coords = sites()
    model = sf.SpatialFunctionalLogit(neighbouring_time=True).fit(curves, y, coords)
    script = (
        "import pickle, sys; model, *data = pickle.load(sys.stdin.buffer);"
        "assert 'matplotlib' not in sys.modules;"
        "pickle.dump(model.predict_proba(*data), sys.stdout.buffer)"
    )
    output = run_python(script, input=pickle.dumps((model, curves, coords)))
    assert_allclose(pickle.loads(output), model.predict_proba(curves, coords), atol=1e-14)


def test_four_threads_at_once():
    curves, y, coords = sites()

    def probabilities(_):
        return sf.SpatialFunctionalLogit().fit(curves, y, coords).predict_proba(curves, coords)

    with ThreadPoolExecutor(4) as pool:
        assert_allclose(list(pool.map(probabilities, range(4))), [probabilities(0)] * 4, atol=1e-12)
