"""Gaps in a table, and the estimators that take them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

import splinefast as sf
from every_estimator import exported, mixed_table, predictions
from table_fits import ESTIMATORS, assert_same, each_estimator, fit, plain


def test_a_gap_has_its_own_term_and_no_row_is_dropped():
    X, y = plain()
    is_gap = X.index % 4 == 0
    model = sf.SplineRegressor().fit(X := X.assign(mass=X.mass.mask(is_gap)), y + 5 * is_gap)
    assert model.n_samples_ == len(X)
    assert "missing" in repr(model.summary())
    change = model.predict(X[is_gap]) - model.predict(X[is_gap].fillna(0))
    assert_allclose(change, 5, atol=0.5)


@each_estimator
def test_a_missing_response_and_infinity_stay_errors(model):
    X, y = mixed_table(has_gaps=False)
    with pytest.raises(ValueError, match="y contains NaN"):
        clone(model).fit(X, np.append(np.nan, y[1:] > 2))
    far = X.assign(dose=X.dose.mask(X.index == 3, np.inf))
    for call in (lambda: fit(model, far, y)), (lambda: fit(model, X, y).predict(far)):
        with pytest.raises(ValueError, match="infinity in column 'dose'"):
            call()


@pytest.mark.parametrize("model", ESTIMATORS[-3:], ids=repr)
@pytest.mark.parametrize("column", ["dose", "city", "day"])
def test_only_splines_take_gaps(model, column):
    (X, y), gaps = mixed_table(has_gaps=False), mixed_table()[0][column]
    for call in (clone(model).fit, fit(model, X, y).score):
        with pytest.raises(ValueError, match=f"NaN in column '{column}'"):
            call(X.assign(**{column: gaps}), y)


@pytest.mark.parametrize("model", ESTIMATORS[:4], ids=repr)
@pytest.mark.parametrize("blank", [None, np.nan, pd.NaT])
def test_a_column_that_the_fit_saw_empty_may_later_hold_anything(model, blank):
    """As a mostly missing one does in some fold."""
    X, y = plain()
    model = fit(model, empty := X.assign(pool=blank), y)
    for value in ("heated", 3.5, pd.Timestamp(0)):
        assert_same(predictions(model, new := X.assign(pool=value)), predictions(model, empty))
        assert_same(exported(model)(new.iloc[0]), predictions(model, new)[0])
    chunked = clone(model).fit_chunks(sf.row_chunks(empty, y > 1, rows=25))
    assert_allclose(
        predictions(chunked, empty), predictions(clone(model).fit(empty, y > 1), empty), atol=1e-6
    )
