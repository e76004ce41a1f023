"""Arguments whose indexes are in different orders are refused."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import splinefast as sf
from every_estimator import sites
from table_fits import assert_same, each_estimator, fit, in_dask, plain, shuffled


@each_estimator
@pytest.mark.parametrize("name", ["y", "sample_weight", "groups"])
def test_indexes_in_different_orders_are_an_error(model, name):
    X, y = plain()
    series = pd.Series(1 + (y > 1))
    with pytest.raises(ValueError, match=f"X and {name} have the same index in different orders"):
        clone(model).fit(X, **{"y": series, name: series.sample(frac=1, random_state=0)})
    clone(model).fit(X.set_axis(X.index + 100), series)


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
