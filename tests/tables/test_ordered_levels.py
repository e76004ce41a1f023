"""Categories whose levels have an order."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import splinefast as sf
from table_fits import assert_same, in_dask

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
