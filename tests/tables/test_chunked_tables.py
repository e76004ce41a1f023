"""Tables in chunks, in Dask and on disk."""

import dask.array
import dask.dataframe
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import splinefast as sf
from every_estimator import (
    MIXED,
    fitted_mixed,
    mixed_arguments,
    mixed_table,
    new_rows_for,
    predictions,
)
from table_fits import assert_same, in_dask, in_polars, plain, shuffled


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
    ours, expected = (own.summary("classical").to_frame().estimate for own in (model, whole))
    assert_allclose(ours, expected, rtol=1e-6, atol=1e-6)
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


def test_one_weight_serves_for_all_chunks():
    X, y = plain()
    model = sf.ABSRegressor().fit_chunks(sf.row_chunks(X, y, 2.0, rows=25))
    assert_same(model.rss_, 2 * sf.ABSRegressor().fit(X, y).rss_)
