"""A table gives one model, whichever library holds it."""

import decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.base import clone

import splinefast as sf
from every_estimator import fitted_mixed, mixed_arguments, mixed_table, new_rows_for, predictions
from table_fits import (
    KINDS,
    assert_same,
    each_estimator,
    fit,
    in_dask,
    in_polars,
    peak_bytes,
    plain,
)


def in_arrow(X):
    grade = pa.array(X.grade.astype("Int64")).dictionary_encode()
    return pa.Table.from_pandas(X, preserve_index=False).set_column(5, "grade", grade)


def zoned(X):
    return X.assign(day=X.day.dt.tz_localize("UTC").dt.tz_convert("America/Lima"))


FORMS = {
    "nullable": lambda X: X.convert_dtypes(),
    "Arrow-backed": lambda X: in_arrow(zoned(X)).to_pandas(types_mapper=pd.ArrowDtype),
    "categorical": lambda X: X.astype(dict.fromkeys(["city", "sex", "smokes"], "category")),
    "object": lambda X: X.astype(object),
    "zoned": zoned,
    "seconds": lambda X: X.astype({"day": "M8[s]", "wait": "m8[s]"}),
    "polars": in_polars,
    "polars, typed": lambda X: in_polars(zoned(X)).cast(
        {"city": pl.Categorical, "sex": pl.Enum(["x", "m", "f"])}
    ),
    "pyarrow": in_arrow,
    "pyarrow, chunked": lambda X: pa.concat_tables(
        [in_arrow(zoned(X))[:9], in_arrow(zoned(X))[9:]]
    ),
    "NumPy": lambda X: X.to_numpy(),
    "NumPy with NA": lambda X: X.convert_dtypes().to_numpy(),
    "lists": lambda X: X.to_numpy().tolist(),
}


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", KINDS)
def test_every_form_of_a_table_gives_one_model(name, form):
    arguments, new, model = mixed_arguments(name), new_rows_for(name), fitted_mixed(name)
    expected, converted = predictions(model, new), FORMS[form](new)
    assert_same(predictions(model, converted), expected)
    arguments["X"] = FORMS[form](arguments["X"])
    other = clone(model).set_params(categorical=[5])
    if name == "scores":
        other.set_params(include=[0])
    assert_same(predictions(other.fit(**arguments), converted), expected)


@pytest.mark.parametrize("name", KINDS)
def test_a_row_alone_gets_its_prediction_among_others(name):
    model, new = fitted_mixed(name), new_rows_for(name)
    for alone in (lambda row: pd.DataFrame([row])), (lambda row: pl.DataFrame([row])):
        rows = new.astype(object).where(new.notna(), None).to_dict("records")[20:]
        each = [predictions(model, alone(row))[0] for row in rows]
        assert_same(each, predictions(model, new[20:]))


@each_estimator
def test_an_xarray_is_an_array(model):
    xarray = pytest.importorskip("xarray")
    X, y = plain()
    wrapped = xarray.DataArray(X := X.to_numpy())
    result = predictions(fit(model, wrapped, xarray.DataArray(y)), wrapped)
    assert_same(result, predictions(fit(model, X, y), X))


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("others", [{}, {"b": ["u", "v"] * 10}])
def test_decimals_and_integers_with_gaps_are_numbers(convert, others):
    values, y = [*range(19), None], np.arange(20.0) ** 2
    expected = sf.SplineRegressor().fit(X := pd.DataFrame({"a": values, **others}), y).predict(X)
    for own in values, [None if own is None else decimal.Decimal(own) for own in values]:
        X = convert({"a": own, **others})
        assert_same(sf.SplineRegressor().fit(X, y).predict(X), expected)


@pytest.mark.parametrize("dtype", [bool, "boolean", "Int64", "bool[pyarrow]", "polars", "pyarrow"])
def test_one_odd_column_makes_no_table_of_objects(dtype):
    def peak(X):
        return peak_bytes(lambda: sf.ABSRegressor().fit(X, y).predict(X))

    X = pd.DataFrame(np.random.default_rng(0).standard_normal((10_000, 20))).add_prefix("x")
    y, flagged = X.x1.to_numpy(), X.assign(x0=X.x0 > 0)
    convert = {"polars": pl.from_pandas, "pyarrow": pa.table}.get(dtype)
    odd = convert(flagged) if convert else flagged.astype({"x0": dtype})
    sf.ABSRegressor().fit(odd, y)  # its imports are no part of the peak
    # The table must be copied once. As objects it would take four times its size.
    assert peak(odd) < peak(X) + 1.5 * 8 * X.size


def test_a_table_in_the_wrong_form_says_what_to_do():
    X, y = mixed_table()
    for call, cause in [
        (lambda: sf.SplineRegressor().fit(in_polars(X).lazy(), y), "collect"),
        (lambda: sf.SplineRegressor().fit_chunks([(in_dask(X), y)]), "compute"),
        (lambda: sf.SplineRegressor().fit(X.city, y), "to_frame"),
        (
            lambda: sf.SplineRegressor().fit(X, y, groups=X[["sex", "grade"]]),
            "groups must have one",
        ),
        (lambda: sf.SplineRegressor().fit(X, y).predict(X[[*X, "age"]]), "same name"),
        (lambda: sf.row_chunks(X, pd.Series(y)[::-1], rows=50), "different orders"),
    ]:
        with pytest.raises((TypeError, ValueError), match=cause):
            call()


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_column_of_lists_is_named(convert):
    with pytest.raises((TypeError, ValueError), match=r"column 'a' .*one value in each row"):
        sf.SplineRegressor().fit(convert({"a": [[1], [2, 3]] * 5}), np.arange(10))
