"""Tables as they come: categories, gaps, times and names, from each library and in chunks."""

import datetime
import decimal
import re
import tracemalloc
import warnings

import dask.array
import dask.dataframe
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special
from sklearn.base import clone
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.metrics import r2_score
from sklearn.pipeline import make_pipeline

import splinefast as sf
from every_estimator import (
    MIXED,
    fitted_mixed,
    mixed_arguments,
    mixed_table,
    new_rows_for,
    predictions,
    sites,
    table,
)

KINDS = ["spline", "two classes", "scores", "two-stage", "line", "PCR", "PLS"]
ESTIMATORS = [
    sf.SplineRegressor(),
    sf.SplineClassifier(),
    sf.PCASplineRegressor(),
    sf.PCASplineRegressor(method="two-stage", max_knots=1),
    sf.ABSRegressor(),
    sf.PCRegressor(),
    sf.PLSRegressor(),
]
each_estimator = pytest.mark.parametrize("model", ESTIMATORS, ids=repr)


def fit(model, X, y, **more):
    is_classifier = isinstance(model, sf.SplineClassifier)
    return clone(model).fit(X, y > np.median(y) if is_classifier else y, **more)


def plain():
    X, Y, _ = table()
    return X, Y[:, 0]


def assert_same(first, second):
    assert_allclose(first, second, rtol=1e-9, atol=1e-9)


def in_arrow(X):
    grade = pa.array(X.grade.astype("Int64")).dictionary_encode()
    return pa.Table.from_pandas(X, preserve_index=False).set_column(5, "grade", grade)


def in_polars(X):
    return pl.from_pandas(X.astype({"grade": "Int64"}))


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


@pytest.mark.parametrize("way", ["chunks", "polars chunks", "dask"])
@pytest.mark.parametrize("name", [own for own in MIXED if hasattr(MIXED[own][0], "fit_chunks")])
def test_chunks_and_dask_give_the_model_in_memory(name, way):
    arguments, new, whole = mixed_arguments(name), new_rows_for(name), fitted_mixed(name)
    model, X = clone(whole), arguments["X"]
    if way == "dask":
        lazy = {
            key: dask.dataframe.from_pandas(pd.DataFrame(own).squeeze(), 3 + (key == "offset"))
            for key, own in arguments.items()
        }
        model.fit(**lazy)
        assert_array_equal(model.predict(lazy["X"]).compute().shape, model.predict(X).shape)
        method = getattr(model, "predict_proba", model.predict)
        assert_same(method(lazy["X"]).compute(), method(X))
    else:
        if way != "chunks":
            arguments["X"], model = in_polars(X), model.set_params(categorical=["grade"])
        model.fit_chunks(sf.row_chunks(**arguments, rows=79))
    assert_allclose(predictions(model, new), predictions(whole, new), rtol=1e-6, atol=1e-6)
    assert repr(model.summary())


def test_a_chunk_may_lack_a_level_or_every_value_of_a_column():
    X, y = mixed_table()
    X = X.sort_values(["city", "dose"]).astype({"city": object})
    X, y = X.reset_index(drop=True), y[X.index]
    chunks = [
        (pd.DataFrame(own.to_dict("list")).astype({"grade": "category"}), part)
        for own, part in sf.row_chunks(X, y, rows=10)
    ]
    assert chunks[-1][0].city.isna().all()
    whole = sf.SplineRegressor().fit(X, y)
    assert_allclose(sf.SplineRegressor().fit_chunks(chunks).predict(X), whole.predict(X), atol=1e-6)
    chunks[1] = chunks[1][0].assign(age="old"), chunks[1][1]
    with pytest.raises(ValueError, match="'age' holds numbers in one chunk, and labels"):
        sf.SplineRegressor().fit_chunks(chunks)


def test_a_category_is_one_predictor_whose_rare_levels_share_an_effect():
    X, y = mixed_table()
    model = sf.SplineRegressor().fit(X, y)
    assert len(model.summary().predictor_p_values) == len(model.active_) == X.shape[1]
    rare, rarer, usual = model.partial_effect("city", ["rare", "rarer", "Oslo"])
    assert rare == rarer != usual


def test_thousands_of_levels_form_no_indicator_matrix():
    codes = np.arange(50_000) % 5000
    X = pd.DataFrame({"shop": pd.Categorical(codes), "x": np.sin(np.arange(50_000.0) ** 2)})
    tracemalloc.start()
    model = sf.SplineRegressor().fit(X, y := np.sin(codes) + X.x + np.cos(X.index**2.0) / 10)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6
    assert model.score(X, y) > 0.98


def test_a_gap_has_its_own_term_and_no_row_is_dropped():
    X, y = plain()
    is_gap = X.index % 4 == 0
    model = sf.SplineRegressor().fit(X := X.assign(mass=X.mass.mask(is_gap)), y + 5 * is_gap)
    assert model.n_samples_ == len(X)
    assert "missing" in repr(model.summary())
    change = model.predict(X[is_gap]) - model.predict(X[is_gap].fillna(0))
    assert_allclose(change, 5, atol=0.5)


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


@pytest.mark.parametrize("name", ["spline", "complete", "two-stage", "line", "PCR"])
@pytest.mark.parametrize("column", ["city", "sex"])
def test_an_unseen_level_gets_the_average_effect(name, column):
    model, X = fitted_mixed(name), mixed_arguments(name)["X"]
    unseen = predictions(model, X.assign(**{column: "other"})).mean()
    assert unseen == pytest.approx(model.predict(X).mean(), abs=0.02)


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


@each_estimator
def test_rows_of_weight_zero_bring_no_level_and_no_gap(model):
    X, y = mixed_table(has_gaps=False)
    weights, odd = 1.0 * (X.index >= 10), X.assign(city=X.city.mask(X.index < 10, "Lima"))
    if model.__sklearn_tags__().input_tags.allow_nan:
        odd.loc[:9, "age"] = np.nan
    y = y > 2
    first, second = clone(model).fit(odd, y, weights), clone(model).fit(X[10:], y[10:])
    assert_same(predictions(first, odd), predictions(second, odd))


@each_estimator
@pytest.mark.parametrize("names", [[1, 2, 7], ["a", 1, "c"], [("a", 1), ("a", 2), ("b", 1)]])
def test_columns_are_matched_by_label(model, names):
    X, y = plain()
    model = fit(model, X := X.set_axis(names, axis=1), y)
    try:
        swapped = predictions(model, X.iloc[:, [1, 0, 2]])
    except ValueError:
        assert isinstance(names[0], tuple)
    else:
        assert_same(swapped, predictions(model, X))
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


@each_estimator
@pytest.mark.parametrize("name", ["y", "sample_weight", "groups"])
def test_indexes_in_different_orders_are_an_error(model, name):
    X, y = plain()
    series = pd.Series(1 + (y > 1))
    with pytest.raises(ValueError, match=f"X and {name} have the same index in different orders"):
        clone(model).fit(X, **{"y": series, name: series.sample(frac=1, random_state=0)})
    clone(model).fit(X.set_axis(X.index + 100), series)


def shuffled(values):
    return values.sample(frac=1, random_state=0)


def in_dask(values, parts=3):
    return dask.dataframe.from_pandas(values, parts, sort=False)


@each_estimator
def test_every_call_that_pairs_rows_checks_their_order(model):
    X, y = plain()
    model, ones = fit(model, X, y), pd.Series(np.ones(len(X)))
    y = pd.Series(model.predict(X))
    calls = [
        ("score", "y", {}),
        ("score", "sample_weight", {"y": y}),
        ("score", "offset", {"y": y}),
        ("restore_rows", "y", {}),
        ("plot_calibration", "y", {}),
        ("plot_predictions", "y", {}),
        ("prediction_interval", "sample_weight", {}),
        *[
            (own, "offset", {})
            for own in ("predict", "predict_proba", "confidence_interval", "prediction_interval")
        ],
    ]
    for method, name, others in calls:
        if hasattr(model, method):
            with pytest.raises(ValueError, match=f"X and {name} have the same index"):
                getattr(model, method)(X, **others, **{name: shuffled(y if name == "y" else ones)})
    with pytest.raises(ValueError, match="y and sample_weight have the same index"):
        clone(model).fit(X.to_numpy(), y, shuffled(ones))
    assert model.score(shuffled(X), shuffled(y)) == model.score(in_dask(X), in_dask(y, 2)) == 1


@pytest.mark.parametrize(
    "call",
    [
        sf.lstsq,
        sf.search_knots,
        sf.pack_sites,
        lambda X, y: sf.lstsq(X.to_numpy(), X["a"], weights=y),
        lambda X, y: sf.Factorization(X, weights=y),
        lambda X, y: sf.ridge_path(X, y, [1]),
        lambda X, y: sf.knot_grid(X, 3, weights=y),
        lambda X, y: sf.gcv_scores(X, y, [[[0], [0]]]),
        lambda X, y: sf.Moments.of(X, y, [[0], [0]]),
    ],
)
def test_the_kernels_check_the_order_of_rows(call):
    X = pd.DataFrame(np.random.default_rng(0).random((30, 2)), columns=["a", "b"])
    other = X if call is sf.pack_sites else X["b"]
    call(X, other)
    with pytest.raises(ValueError, match="have the same index in different orders"):
        call(X, shuffled(other))


def test_sites_and_their_coordinates_must_be_in_one_order():
    curves, y, coords = sites()
    X, y, coords = pd.DataFrame(curves[:, 0]), pd.Series(y), pd.DataFrame(coords)
    model = sf.SpatialFunctionalLogit(1).fit(X, y, coords)
    for call in (clone(model).fit, model.restore_rows, model.score):
        with pytest.raises(ValueError, match="X and y have the same index"):
            call(X, shuffled(y), coords=coords)
        with pytest.raises(ValueError, match="y and coords have the same index"):
            call(curves[:, 0], y, coords=shuffled(coords))
    with pytest.raises(ValueError, match="X and coords have the same index"):
        model.predict(X, shuffled(coords))


@pytest.mark.parametrize("model", [sf.ABSRegressor(), sf.PLSRegressor()], ids=repr)
@pytest.mark.parametrize("labels", [range(60), [f"row {at}" for at in range(60)]])
@pytest.mark.parametrize("parts", [(3, 0), (3, 3), (3, 4), (0, 3)], ids=str)
def test_the_order_of_a_dask_index_is_checked_across_partitions(model, labels, parts):
    def pair(*values):
        return [in_dask(own, n) if n else own for own, n in zip(values, parts, strict=True)]

    X, y = plain()
    X, y = X.set_axis(labels), pd.Series(y, labels)
    fitted = clone(model).fit(*pair(shuffled(X), shuffled(y)))
    assert_same(fitted.coef_, clone(model).fit(X, y).coef_)
    for call in (clone(model).fit, fitted.score):
        for other in (shuffled(y), pd.concat([y.iloc[20:], y.iloc[:20]])):
            with pytest.raises(ValueError, match="X and y have the same index"):
                call(*pair(X, other))
    assert_same(clone(model).fit(*pair(X, y.set_axis(range(5, 65)))).coef_, fitted.coef_)


def test_responses_in_another_order_are_an_error():
    X, Y, _ = table()
    Y = pd.DataFrame(Y, columns=["fat", "water"])
    model = sf.PLSRegressor().fit(X, Y)
    for call in (model.score, model.plot_predictions):
        with pytest.raises(ValueError, match="responses in another order"):
            call(X, Y[["water", "fat"]])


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


@pytest.mark.parametrize("name", ["PCR", "PLS"])
def test_components_gather_a_dask_data_frame(name):
    arguments, whole = mixed_arguments(name), fitted_mixed(name)
    X, y = arguments["X"], dask.array.from_array(arguments["y"], 50)
    model = clone(whole).fit(lazy := in_dask(X), y)
    assert_same(model.predict(lazy).compute(), whole.predict(X))
    assert_same(model.transform(lazy), whole.transform(X))
    assert_same(model.forget_rows().restore_rows(lazy, y).scores_, whole.scores_)
    rows = shuffled(X).assign(other=0)
    for report in ("outliers", "confidence_interval", "contributions"):
        pd.testing.assert_frame_equal(
            getattr(model, report)(in_dask(rows)).to_frame(),
            getattr(whole, report)(rows).to_frame(),
        )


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


@pytest.mark.parametrize("model", ESTIMATORS[:4], ids=repr)
@pytest.mark.parametrize("blank", [None, np.nan, pd.NaT])
def test_a_column_that_the_fit_saw_empty_may_later_hold_anything(model, blank):
    """As a mostly missing one does in some fold."""
    X, y = plain()
    model, scope = fit(model, empty := X.assign(pool=blank), y), {}
    exec(model.export("python"), scope)
    for value in ("heated", 3.5, pd.Timestamp(0)):
        assert_same(predictions(model, new := X.assign(pool=value)), predictions(model, empty))
        assert_same(scope["predict"](new.iloc[0]), predictions(model, new)[0])
    chunked = clone(model).fit_chunks(sf.row_chunks(empty, y > 1, rows=25))
    assert_allclose(
        predictions(chunked, empty), predictions(clone(model).fit(empty, y > 1), empty), atol=1e-6
    )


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


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_column_of_lists_is_named(convert):
    with pytest.raises((TypeError, ValueError), match=r"column 'a' .*one value in each row"):
        sf.SplineRegressor().fit(convert({"a": [[1], [2, 3]] * 5}), np.arange(10))


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("others", [{}, {"b": ["u", "v"] * 10}])
def test_decimals_and_integers_with_gaps_are_numbers(convert, others):
    values, y = [*range(19), None], np.arange(20.0) ** 2
    expected = sf.SplineRegressor().fit(X := pd.DataFrame({"a": values, **others}), y).predict(X)
    for own in values, [None if own is None else decimal.Decimal(own) for own in values]:
        X = convert({"a": own, **others})
        assert_same(sf.SplineRegressor().fit(X, y).predict(X), expected)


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


def test_curves_take_dates_as_times():
    days = np.arange(12) ** 2
    curves = np.random.default_rng(0).standard_normal((20, 12)).cumsum(axis=1)
    dated = sf.FunctionalPCA(
        2, times=np.datetime64("2020-01-01") + days.astype("m8[D]")
    ).fit_transform(curves)
    assert_allclose(dated, sf.FunctionalPCA(2, times=days).fit_transform(curves), atol=1e-6)


def test_chunks_are_cut_by_position():
    X, y = plain()
    X = X.set_axis(np.arange(60) * 2.5)
    chunks = sf.row_chunks(X, pd.Series(y, X.index), rows=25)
    assert pd.concat([own for own, _ in chunks]).equals(X)
    assert_array_equal(np.concatenate([own for _, own in chunks]), y)


def test_a_data_set_on_disk_is_read_a_chunk_at_a_time(tmp_path, monkeypatch):
    h5py = pytest.importorskip("h5py")
    X, y = plain()
    with h5py.File(tmp_path / "rows.h5", "w") as file:
        file["X"], file["y"] = X.to_numpy(), y
        monkeypatch.setattr(h5py.Dataset, "__array__", None)
        model = sf.ABSRegressor().fit_chunks(sf.row_chunks(file["X"], file["y"], rows=25))
    assert_same(model.coef_, sf.ABSRegressor().fit(X, y).coef_)


@each_estimator
def test_an_xarray_is_an_array(model):
    xarray = pytest.importorskip("xarray")
    X, y = plain()
    wrapped = xarray.DataArray(X := X.to_numpy())
    result = predictions(fit(model, wrapped, xarray.DataArray(y)), wrapped)
    assert_same(result, predictions(fit(model, X, y), X))


@pytest.mark.parametrize("dtype", [bool, "boolean", "Int64", "bool[pyarrow]", "polars", "pyarrow"])
def test_one_odd_column_makes_no_table_of_objects(dtype):
    def peak(X):
        tracemalloc.start()
        sf.ABSRegressor().fit(X, y).predict(X)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    X = pd.DataFrame(np.random.default_rng(0).standard_normal((10_000, 20))).add_prefix("x")
    y, flagged = X.x1.to_numpy(), X.assign(x0=X.x0 > 0)
    convert = {"polars": pl.from_pandas, "pyarrow": pa.table}.get(dtype)
    odd = convert(flagged) if convert else flagged.astype({"x0": dtype})
    sf.ABSRegressor().fit(odd, y)  # its imports are no part of the peak
    # The table must be copied once. As objects it would take four times its size.
    assert peak(odd) < peak(X) + 1.5 * 8 * X.size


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


@pytest.mark.parametrize(
    "model", [sf.SplineRegressor(), sf.ABSRegressor(), sf.PLSRegressor()], ids=repr
)
def test_a_selector_takes_a_category_as_one_feature(model):
    X, y = mixed_table(has_gaps=False)
    X = X[["city", "age", "grade"]]
    selector = SelectFromModel(model, max_features=1, threshold=-np.inf)
    assert selector.fit(X, y + 50 * (X.grade == 10)).get_support().tolist() == [False, False, True]


@each_estimator
def test_one_weight_serves_for_all_rows(model):
    X, y = plain()
    each = predictions(fit(model, X, y, sample_weight=np.full(len(y), 2.0)), X)
    assert_array_equal(predictions(fit(model, X, y, sample_weight=2.0), X), each)


def test_one_weight_serves_for_all_chunks():
    X, y = plain()
    model = sf.ABSRegressor().fit_chunks(sf.row_chunks(X, y, 2.0, rows=25))
    assert_same(model.rss_, 2 * sf.ABSRegressor().fit(X, y).rss_)


def test_the_transformer_gives_indicators_with_their_names():
    X, _ = mixed_table(has_gaps=False)
    model = sf.TruncatedSplineTransformer(1).set_output(transform="pandas").fit(X)
    columns = model.transform(X)
    assert_array_equal(columns["grade[10]"], X.grade == 10)
    assert_array_equal(columns["sex[m]"], X.sex == "m")
    assert any("2020-0" in name for name in columns)


SIZES = ["small", "medium", "large", "huge"]


def ordered_sizes(rows=120):
    """With a level that no row has, and effects in neither the levels' order nor the alphabet's."""
    codes = (np.arange(rows) + 2) % 4
    sizes = pd.Categorical.from_codes(codes + 1, ["tiny", *SIZES], ordered=True)
    y = np.array([1, 3, 0, 2])[codes] + np.sin(np.arange(rows) ** 2) / 10
    return pd.DataFrame({"size": sizes}), y


ORDERED_FORMS = {
    "pandas": lambda X: X,
    "Arrow-backed": lambda X: pa.table(X).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": lambda X: pl.DataFrame(X.to_dict("list"), {"size": pl.Enum(["tiny", *SIZES])}),
    "pyarrow": lambda X: pa.concat_tables([pa.table(X)[:1], pa.table(X)[1:]]),
    "dask": in_dask,
}


@pytest.mark.parametrize("form", ORDERED_FORMS)
def test_ordered_levels_are_listed_in_their_order(form, tmp_path):
    X, y = ordered_sizes()
    sf.SplineRegressor().fit(ORDERED_FORMS[form](X), y).save(tmp_path / "model.json")
    model = sf.load(tmp_path / "model.json")
    assert_same(model.predict(X), sf.SplineRegressor().fit(X.astype(str), y).predict(X))
    assert list(model.summary().levels["size"]["level"]) == SIZES
    ax = model.plot_effect("size", ax=Figure().subplots())
    assert [label.get_text() for label in ax.get_xticklabels()] == SIZES
    for text in (model.equation().text, *map(model.export, ["python", "r", "c", "sql", "excel"])):
        assert sorted(SIZES, key=text.index) == SIZES
    line = sf.ABSRegressor().fit(ORDERED_FORMS[form](X), y)
    assert line.summary().terms == ["intercept", *(f"size[{own}]" for own in SIZES[1:])]


def test_the_bins_of_a_cut_keep_their_order_before_a_gap():
    x = np.append(np.arange(1.0, 121), [np.nan] * 10)
    X = pd.DataFrame({"bin": pd.cut(x, [0, 20, 100, 120])})
    levels = sf.SplineRegressor().fit(X, np.nan_to_num(x)).summary().levels["bin"]["level"]
    assert list(levels) == ["(0, 20]", "(20, 100]", "(100, 120]", "(missing)"]


def test_a_monotone_effect_follows_the_order_of_two_levels():
    y = np.arange(60) % 2
    X = pd.DataFrame({"dose": pd.Categorical.from_codes(y, ["low", "high"], ordered=True)})
    model = sf.SplineRegressor(monotonic_cst=[1]).fit(X, y + np.sin(np.arange(60) ** 2) / 100)
    assert_allclose(model.predict(X), y, atol=0.02)


def test_chunks_that_disagree_on_an_order_have_sorted_levels():
    X, y = ordered_sizes()
    other = X.assign(size=X["size"].cat.set_categories(SIZES[::-1]))
    model = sf.SplineRegressor().fit_chunks([(X, y), (other, y), (X, y)])
    assert list(model.summary().levels["size"]["level"]) == sorted(SIZES)


def test_a_state_holds_the_order_of_levels_only_if_there_is_one(tmp_path):
    """So a state from before there were orders is that of an unordered category."""
    X, y = ordered_sizes()
    for table_of_sizes, is_ordered in (X, True), (X.astype(str), False):
        sf.SplineRegressor().fit(table_of_sizes, y).save(tmp_path / "model.json")
        assert ("is_ordered" in (tmp_path / "model.json").read_text()) == is_ordered
        assert sf.load(tmp_path / "model.json").predict(X).shape == y.shape


def test_a_date_without_a_knot_is_one_segment():
    X, y = mixed_table(has_gaps=False)
    for model in (sf.ABSRegressor(), sf.SplineRegressor(0)):
        equation = model.fit(X[["day"]], y).equation("segments")
        assert "(day - '20" in equation.text
        assert len(equation.segments) == 1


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
