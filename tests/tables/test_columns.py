"""New columns are matched with those of the fit."""

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import splinefast as sf
from every_estimator import mixed_table, predictions, table
from table_fits import assert_same, each_estimator, fit, plain


@each_estimator
@pytest.mark.parametrize("names", [[1, 2, 7], ["a", 1, "c"], [("a", 1), ("a", 2), ("b", 1)]])
def test_columns_are_matched_by_label(model, names):
    X, y = plain()
    model = fit(model, X := X.set_axis(names, axis=1), y)
    swapped = X.iloc[:, [1, 0, 2]]
    if isinstance(names[0], tuple):
        with pytest.raises(ValueError, match="same order"):
            model.predict(swapped)
    else:
        assert_same(predictions(model, swapped), predictions(model, X))
    with pytest.raises(ValueError, match="now missing"):
        model.predict(X.set_axis([*names[:2], 9], axis=1))


def test_an_integer_in_an_option_is_a_label_where_the_labels_are_integers():
    X, y = plain()
    model = sf.SplineRegressor(knots={1: [0.5]}).fit(X.set_axis([1, 2, 3], axis=1), y)
    assert [own.tolist() for own in model.knots_] == [[0.5], [], []]


@each_estimator
@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.table])
def test_extra_columns_are_matched_by_name_and_a_reordering_is_an_error(model, convert):
    X, y = plain()
    model, backward = fit(model, X, y), X.iloc[:, ::-1]
    assert_same(predictions(model, convert(backward.assign(note="a"))), predictions(model, X))
    with pytest.raises(ValueError, match="same order"):
        model.predict(convert(backward))


def test_responses_in_another_order_are_an_error():
    X, Y, _ = table()
    Y = pd.DataFrame(Y, columns=["fat", "water"])
    model = sf.PLSRegressor().fit(X, Y)
    for call in (model.score, model.plot_predictions):
        with pytest.raises(ValueError, match="responses in another order"):
            call(X, Y[["water", "fat"]])


def test_a_column_that_changes_its_kind_is_an_error():
    X, y = mixed_table()
    model = sf.SplineRegressor().fit(X, y)
    for name, values in [
        ("age", "old"),
        ("age", X.day),
        ("day", 3.0),
        ("day", X.wait),
        ("day", "2020-01-01"),
    ]:
        with pytest.raises(ValueError, match=f"column '{name}' holds .* but the fit had"):
            model.predict(X.assign(**{name: values}))
