"""Categories: their levels, and those that the fit did not see."""

import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.feature_selection import SelectFromModel

import splinefast as sf
from every_estimator import fitted_mixed, mixed_arguments, mixed_table, predictions
from table_fits import KINDS, assert_same, each_estimator, fit, peak_bytes, plain


def test_a_category_is_one_predictor_whose_rare_levels_share_an_effect():
    X, y = mixed_table()
    model = sf.SplineRegressor().fit(X, y)
    assert len(model.summary().predictor_p_values) == len(model.active_) == X.shape[1]
    rare, rarer, usual = model.partial_effect("city", ["rare", "rarer", "Oslo"])
    assert rare == rarer != usual


def test_thousands_of_levels_form_no_indicator_matrix():
    codes = np.arange(50_000) % 5000
    X = pd.DataFrame({"shop": pd.Categorical(codes), "x": np.sin(np.arange(50_000.0) ** 2)})
    model, y = sf.SplineRegressor(), np.sin(codes) + X.x + np.cos(X.index**2.0) / 10
    assert peak_bytes(lambda: model.fit(X, y)) < 50e6
    assert model.score(X, y) > 0.98


@pytest.mark.parametrize(
    "model", [sf.SplineRegressor(), sf.ABSRegressor(), sf.PCRegressor(2)], ids=repr
)
@pytest.mark.parametrize("labels", [[1, 2, 3], ["1", "2", "3"], [0.5, 1.5, 7.0]])
def test_a_category_of_numbers_has_levels(model, labels):
    codes = np.arange(60) % 3
    X = pd.DataFrame({"grade": pd.Categorical.from_codes(codes, labels)})
    model = fit(model, X, (codes == 1) + np.sin(np.arange(60) ** 2) / 100)
    assert_allclose(model.predict(pd.DataFrame({"grade": labels})), [0, 1, 0], atol=0.02)
    assert not any(map(len, getattr(model, "knots_", ())))


@each_estimator
@pytest.mark.parametrize("convert", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (["1,5", "2.0 ", "n/a"] * 20, "numbers as text, with values such as 'n/a'"),
        (["$1,200", "15%", "1e3"] * 20, "numbers as text"),
        (["2020-01-31", "2020-02-01"] * 30, "dates as text"),
        (["31/01/2020", "01/02/2020"] * 30, "dates as text"),
        ([f"P{own}" for own in range(60)], "identifier"),
        (["Male", "male ", "Female"] * 20, "'Male' and 'male '|'male ' and 'Male'"),
    ],
)
def test_text_that_may_be_something_else_is_an_error_unless_listed(model, convert, values, cause):
    X, y = plain()
    X = convert({"age": X.age.to_numpy(), "odd": values})
    with pytest.raises(ValueError, match=f"column 'odd' .*({cause})"):
        fit(model, X, y)
    fit(clone(model).set_params(categorical=["odd"]), X, y).predict(X)


@pytest.mark.parametrize("name", KINDS)
def test_what_the_fit_did_not_see_gets_one_warning_at_the_callers_line(name):
    model, X = fitted_mixed(name), mixed_arguments(name)["X"]
    new = X[:4].assign(city="Lima", sex=["x", "f", "m", "f"])
    named = "column 'city', column 'sex'"
    if model.__sklearn_tags__().input_tags.allow_nan:
        new, named = new.assign(wait=pd.NaT), f"{named}, column 'wait'"
    methods = ["predict", "predict_proba", "transform", "scores", "confidence_interval"]
    for method in [getattr(model, own) for own in methods if hasattr(model, own)]:
        with pytest.warns(UserWarning, match=f"in {named}: it gets the average") as caught:
            result = method(new)
        assert [own.filename for own in caught] == [__file__]
        assert not pd.isna(getattr(result, "fit", result)).any()


@pytest.mark.parametrize("name", ["spline", "complete", "two-stage", "line", "PCR"])
@pytest.mark.parametrize("column", ["city", "sex"])
def test_an_unseen_level_gets_the_average_effect(name, column):
    model, X = fitted_mixed(name), mixed_arguments(name)["X"]
    unseen = predictions(model, X.assign(**{column: "other"})).mean()
    assert unseen == pytest.approx(model.predict(X).mean(), abs=0.02)


@each_estimator
def test_rows_of_weight_zero_bring_no_level_and_no_gap(model):
    X, y = mixed_table(has_gaps=False)
    weights, odd = 1.0 * (X.index >= 10), X.assign(city=X.city.mask(X.index < 10, "Lima"))
    if model.__sklearn_tags__().input_tags.allow_nan:
        odd.loc[:9, "age"] = np.nan
    y = y > 2
    first, second = clone(model).fit(odd, y, weights), clone(model).fit(X[10:], y[10:])
    assert_same(predictions(first, odd), predictions(second, odd))


@pytest.mark.parametrize(
    "model", [sf.SplineRegressor(), sf.ABSRegressor(), sf.PLSRegressor()], ids=repr
)
def test_a_selector_takes_a_category_as_one_feature(model):
    X, y = mixed_table(has_gaps=False)
    X = X[["city", "age", "grade"]]
    selector = SelectFromModel(model, max_features=1, threshold=-np.inf)
    assert selector.fit(X, y + 50 * (X.grade == 10)).get_support().tolist() == [False, False, True]


def test_the_transformer_gives_indicators_with_their_names():
    X, _ = mixed_table(has_gaps=False)
    model = sf.TruncatedSplineTransformer(1).set_output(transform="pandas").fit(X)
    columns = model.transform(X)
    assert_array_equal(columns["grade[10]"], X.grade == 10)
    assert_array_equal(columns["sex[m]"], X.sex == "m")
    assert any("2020-0" in name for name in columns)


@pytest.mark.parametrize(
    ("name", "predictor", "example"), [("line", "grade", "grade[10]"), ("scores", "dose", "PC1")]
)
def test_a_predictor_that_is_no_input_says_what_to_name(name, predictor, example):
    model = fitted_mixed(name)
    with pytest.raises(
        ValueError, match=rf"'{predictor}' enters .* such as '{re.escape(example)}'"
    ):
        model.effect_interval(predictor, [0])
    assert model.effect_interval(example, [0, 1]).fit.shape == (2,)


def test_reports_take_a_category_s_own_labels():
    x = np.linspace(0, 3, 90)
    X = pd.DataFrame({"band": pd.cut(x, [-1, 1, 2, 3])})
    model, bands = sf.SplineRegressor().fit(X, x + np.sin(9 * x)), X.band.cat.categories
    assert_same(
        model.partial_effect("band", bands), model.partial_effect("band", list(map(str, bands)))
    )
    assert model.effect_interval("band", bands, reference=bands[1]).fit[1] == 0
