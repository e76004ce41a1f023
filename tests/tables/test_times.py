"""Dates as predictors, knots and the times of curves."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import splinefast as sf
from every_estimator import mixed_table, predictions
from table_fits import assert_same, each_estimator, fit


@pytest.mark.parametrize("categorical", ["auto", ["day"]])
@each_estimator
def test_every_unit_of_a_date_gives_one_prediction(model, categorical):
    steps = np.arange(120) % 12
    days = [datetime.date(2020, 1, 1) + datetime.timedelta(30 * int(own)) for own in steps]
    X, y = pl.DataFrame({"day": days}), np.abs(steps - 4) + np.sin(np.arange(120) ** 2) / 10
    model = fit(clone(model).set_params(categorical=categorical), X.cast(pl.Datetime("us")), y)
    forms = [X.cast(pl.Datetime(unit)) for unit in ("ms", "ns")]
    forms += [X.to_arrow(), X.to_pandas(), pd.DataFrame({"day": days})]
    forms.append(X.to_arrow().to_pandas(types_mapper=pd.ArrowDtype))
    assert np.ptp(predictions(model, X)) > 0.5
    for own in forms:
        assert_array_equal(predictions(model, own), predictions(model, X))


def test_knots_are_given_and_printed_as_dates():
    X = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=100)})
    y = np.abs(np.arange(100) - 60)
    for model in sf.SplineRegressor(1), sf.SplineRegressor(knots={"day": [X.day[60]]}):
        assert_same(model.fit(X, y).predict(X), y)
        assert "2020-03-01" in model.equation().text
        assert "2020-03-01" in repr(model.summary())


def test_a_date_without_a_knot_is_one_segment():
    X, y = mixed_table(has_gaps=False)
    for model in (sf.ABSRegressor(), sf.SplineRegressor(0)):
        equation = model.fit(X[["day"]], y).equation("segments")
        assert "(day - '20" in equation.text
        assert len(equation.segments) == 1


def test_curves_take_dates_as_times():
    days = np.arange(12) ** 2
    curves = np.random.default_rng(0).standard_normal((20, 12)).cumsum(axis=1)
    dated = sf.FunctionalPCA(
        2, times=np.datetime64("2020-01-01") + days.astype("m8[D]")
    ).fit_transform(curves)
    assert_allclose(dated, sf.FunctionalPCA(2, times=days).fit_transform(curves), atol=1e-6)
