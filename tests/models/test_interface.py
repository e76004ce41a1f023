"""What callers and scikit-learn's tools expect of the estimators' methods."""

import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import special
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.metrics import r2_score
from sklearn.pipeline import make_pipeline

import splinefast as sf
from every_estimator import predictions
from table_fits import ESTIMATORS, assert_same, each_estimator, fit, plain


def test_other_warnings_point_at_the_callers_line_too():
    X, y = plain()
    for call in (
        lambda: make_pipeline(sf.PLSRegressor()).fit(X, y).transform(X.to_numpy()),
        lambda: sf.ABSRegressor().fit(X.to_numpy(), y).score(X, y),
        lambda: sf.SplineClassifier().fit(X, y[:, None] > 1),
        lambda: sf.PCASplineRegressor(5).fit(X, y),
        lambda: sf.PCASplineRegressor(5).fit_chunks([(X, y)]),
        lambda: sf.PLSRegressor(5).fit_transform(X, y),
    ):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            call()
        assert [own.filename for own in caught] == [__file__]


def test_a_score_takes_an_offset():
    X, y = plain()
    offset = 10 * np.sin(np.arange(len(X)))
    model = sf.ABSRegressor().fit(X, y + offset, offset=offset)
    expected = r2_score(y + offset, sf.ABSRegressor().fit(X, y).predict(X) + offset)
    assert_same(model.score(X, y + offset, offset=offset), expected)


@pytest.mark.parametrize("cuts", [[1], [0, 1]])
def test_probabilities_and_classes_follow_from_the_log_odds_however_large(cuts):
    X, y = plain()
    model = sf.SplineClassifier(extrapolation="continue").fit(X, np.digitize(y, cuts))
    X = pd.concat([X, 1e6 * X])
    odds = model.decision_function(X)
    logits = odds if len(cuts) > 1 else np.column_stack([0 * odds, odds])
    assert_same(model.predict_proba(X), special.softmax(logits, axis=1))
    assert_same(model.predict_log_proba(X), special.log_softmax(logits, axis=1))
    assert_array_equal(model.predict(X), logits.argmax(axis=1))


def test_three_classes_take_no_offset_in_a_prediction():
    X, y = plain()
    with pytest.raises(ValueError, match="offset needs two classes"):
        sf.SplineClassifier().fit(X, np.digitize(y, [0, 1])).predict(X, offset=1)


@pytest.mark.parametrize("model", ESTIMATORS, ids=repr)
def test_selectors_choose_the_right_features(model):
    random = np.random.default_rng(0)
    X = random.standard_normal((200, 4))
    y = 3 * X[:, 3] + np.abs(X[:, 1]) + 2 * X[:, 1] + 0.3 * random.standard_normal(200)
    y = y > 1 if isinstance(model, sf.SplineClassifier) else y
    for selector in (
        RFE(model, n_features_to_select=2),
        SelectFromModel(model, max_features=2, threshold=-np.inf),
    ):
        assert selector.fit(X, y).get_support().tolist() == [False, True, False, True]


@each_estimator
def test_one_weight_serves_for_all_rows(model):
    X, y = plain()
    each = predictions(fit(model, X, y, sample_weight=np.full(len(y), 2.0)), X)
    assert_array_equal(predictions(fit(model, X, y, sample_weight=2.0), X), each)
