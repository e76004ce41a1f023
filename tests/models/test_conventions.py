import pytest
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

import splinefast as sf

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
