import inspect
import re
from typing import get_args

import pytest
from sklearn.base import BaseEstimator
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

import splinefast as sf
from splinefast._types import AnyEstimator

ESTIMATORS = [
    sf.ABSRegressor(),
    sf.SplineRegressor(),
    sf.BiresponseSplineRegressor(),
    sf.PCASplineRegressor(),
    sf.PCASplineRegressor(method="two-stage", max_knots=2, loading_threshold=0.1),
    sf.TruncatedSplineTransformer(),
]


def expected_failures(estimator):
    if isinstance(estimator, sf.ABSRegressor):
        return {}
    return {"check_sample_weight_equivalence_on_dense_data": "weights are precisions, not counts"}


@parametrize_with_checks(ESTIMATORS, expected_failed_checks=expected_failures)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=str)
def test_column_names_are_checked_as_scikit_learn_does(estimator):
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


PUBLIC = [own for name in sf.__all__ if callable(own := getattr(sf, name))]
CLASSES = [own for own in PUBLIC if inspect.isclass(own) and issubclass(own, BaseEstimator)]


@pytest.mark.parametrize("kind", CLASSES)
def test_a_docstring_stands_alone_with_one_entry_for_each_parameter(kind):
    text = inspect.getdoc(kind)
    section = text.partition("Parameters\n----------")[2].partition("\nAttributes")[0]
    names = ", ".join(re.findall(r"^(\w.*?) : ", section, re.MULTILINE)).split(", ")
    assert sorted(names) == sorted(kind().get_params())
    assert " : see " not in text
    assert not re.search(r"\n\n", section.strip())


def test_the_type_of_a_loaded_model_names_every_estimator():
    assert set(get_args(AnyEstimator)) == set(CLASSES)


@pytest.mark.parametrize("public", PUBLIC, ids=lambda own: own.__name__)
def test_no_public_signature_takes_or_gives_just_anything(public):
    functions = [public]
    if inspect.isclass(public):
        members = inspect.getmembers(public)
        functions = [getattr(own, "fget", own) for name, own in members if name[0] != "_"]
        functions += [public.__init__] if public in CLASSES else []
    for own in filter(inspect.isfunction, functions):
        if own.__module__.startswith("splinefast"):
            assert not {"Any", "Data"} & set(own.__annotations__.values()), own.__qualname__
