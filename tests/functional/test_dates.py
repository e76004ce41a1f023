"""Dates and durations as the times of curves."""

import pickle

import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import splinefast as sf
from reference_curves import sites

MONTHS = pd.date_range("2020-01-01", periods=24, freq="MS")
DAYS = (MONTHS - pd.Timestamp("1970-01-01")).days.to_numpy()
TIMES = {
    "index": MONTHS,
    "series": pd.Series(MONTHS),
    "zoned": MONTHS.tz_localize("UTC").tz_convert("Asia/Tokyo"),
    "months": MONTHS.to_numpy().astype("M8[M]"),
    "scalars": list(MONTHS.to_numpy()),
    "timestamps": list(MONTHS),
    "dates": list(MONTHS.date),
    "objects": MONTHS.date,
    "durations": pd.to_timedelta(DAYS, "D"),
    "timedeltas": list(pd.to_timedelta(DAYS, "D").to_pytimedelta()),
}


@pytest.mark.parametrize("kind", TIMES)
def test_times_are_days_and_are_stored(kind, tmp_path):
    curves, y, _ = sites(30)
    for estimator, method in (
        (sf.FunctionalPCA, "transform"),
        (sf.SpatialFunctionalLogit, "predict_proba"),
    ):
        expected = getattr(estimator(2, times=DAYS).fit(curves, y), method)(curves)
        model = estimator(2, times=TIMES[kind]).fit(curves, y)
        model.save(tmp_path / "model")
        loaded = sf.load(tmp_path / "model")
        for own in model, loaded, pickle.loads(pickle.dumps(model)), clone(loaded).fit(curves, y):
            assert_array_equal(getattr(own, "fpca_", own).times_, DAYS)
            assert_allclose(getattr(own, method)(curves), expected)


def test_plots_show_dates():
    model = sf.SpatialFunctionalLogit(2, times=MONTHS).fit(*sites(30))
    for panels in model.plot_components(), model.plot_coefficients():
        assert_array_equal(panels[0].lines[-1].get_xdata(), MONTHS)


@pytest.mark.parametrize(
    ("times", "message"),
    [(MONTHS[::-1], "times must increase"), (MONTHS.insert(3, pd.NaT)[:24], "times contains NaN")],
)
def test_bad_dates(times, message):
    with pytest.raises(ValueError, match=message):
        sf.FunctionalPCA(times=times).fit(sites()[0])
