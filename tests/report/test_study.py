import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import splinefast as sf
from reference_data import data_path


@pytest.fixture
def data():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.uniform(0, 4, (70, 3)), columns=["a", "b", "c"])
    y = 2 * np.sin(2.2 * X.a) + np.abs(X.b - 2) + X.c + 0.3 * random.standard_normal(70)
    return X, y.rename("y")


def test_the_published_democracy_index_study():
    table = pd.read_csv(data_path("published/idi.csv"))
    X, y = table.iloc[:, 2:], table["Y_IDI"]
    study = sf.classic_study(X, y, grid=28)
    assert_allclose(study.comparison["gcv"], [33.46436, 34.39340, 20.30691, 20.30691], atol=5e-6)
    assert study.comparison["rank"].tolist() == [13, 14, 25, 25]
    grids = np.array(sf.knot_grid(X, 28, spacing="uniform"))
    published = {1: [26], 2: [26, 27], 3: [2, 15, 18], "combination": [2, 15, 18]}
    for key, places in published.items():
        assert_allclose(study.knots[key][0], grids[:, places], rtol=1e-14)
    assert study.loo_rmse > study.linear_loo_rmse
    assert "overfits" in repr(study)

    summary, checks = study.model.summary("classical"), study.model.residual_checks()
    assert (summary.df_model, summary.df_residual) == (24, 9)
    assert (round(summary.sse, 3), round(summary.r2, 6)) == (48.378, 0.967849)
    assert (round(summary.f_statistic, 4), round(checks.glejser_f, 4)) == (11.2887, 2.5716)
    assert (round(checks.ks_d, 7), round(checks.durbin_watson, 6)) == (0.1386613, 2.506165)
    expected = pd.read_csv(data_path("published/idi_coefficients.csv"))[["beta", "se", "t"]]
    assert_allclose(summary.to_frame()[["estimate", "std_error", "t"]], expected, rtol=1e-6)

    everything = sf.classic_study(X, y, 3, grid=28, keep=4000).candidates[3]
    assert (len(everything), np.sum(everything["rank"] < 25)) == (3276, 2423)


@pytest.mark.parametrize("degree", [1, 2])
def test_the_combination_is_the_best_mixture(data, degree):
    X, y = data
    study = sf.classic_study(X, y, degree=degree, grid=12, linear="c")
    scores = []
    for first, second in itertools.product([1, 2, 3], repeat=2):
        knots = [study.knots[first][0, 0], study.knots[second][0, 1], []]
        scores.append(sf.SplineRegressor(knots=knots, degree=degree, linear="c").fit(X, y).gcv_)
    assert_allclose(study.candidates["combination"]["gcv"], sorted(scores), rtol=1e-9)
    assert_allclose(study.model.gcv_, min(scores), rtol=1e-9)
    assert_allclose(study.to_frame()["r2"].iloc[-1], study.model.score(X, y), rtol=1e-9)
    assert study.model.summary().tests == "reference"


def test_leave_one_out_errors_are_those_of_refits(data):
    X, y = (part.to_numpy() for part in data)
    weights = np.linspace(0.5, 2, 70)
    study = sf.classic_study(X, y, grid=6, weights=weights)
    fixed = sf.SplineRegressor(knots=study.model.knots_, extrapolation="continue")
    for model, found in (fixed, study.loo_rmse), (sf.ABSRegressor(), study.linear_loo_rmse):
        held_out = [
            model.fit(X, y, weights * (np.arange(70) != row)).predict(X[[row]])[0]
            for row in range(70)
        ]
        assert_allclose(found**2, np.average((y - held_out) ** 2, weights=weights), rtol=1e-9)


def test_two_responses_share_knots_whatever_their_units(data):
    X, y = data
    Y = pd.DataFrame({"first": y, "second": np.cos(X.a) + np.sin(40 * X.b) / 4})
    study, rescaled = sf.classic_study(X, Y, grid=9), sf.classic_study(X, Y * [1, 1e6], grid=9)
    assert_allclose(study.comparison["gcv"], rescaled.comparison["gcv"], rtol=1e-9)
    assert_allclose(study.loo_rmse * [1, 1e6], rescaled.loo_rmse, rtol=1e-8)
    assert_allclose(study.comparison["r2"][-1], study.model.summary().r2.mean(), rtol=1e-9)


def test_one_predictor_needs_no_combination(data):
    study = sf.classic_study(data[0].a.to_numpy(), data[1])
    assert list(study.candidates) == [1, 2, 3]


def test_counts_that_the_rows_cannot_hold_are_left_out(data):
    study = sf.classic_study(data[0][:9], data[1][:9], (1, 8), grid=8)
    assert study.winner == 1
    assert "from 8 up are left out" in study.notes[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, r"3\^13 combinations"),
        ({"n_knots": ()}, "n_knots is empty"),
        ({"n_knots": (0, 1)}, "n_knots must be"),
        ({"grid": 2}, "only 2 points"),
        ({"linear": range(13)}, "no predictor can take a knot"),
        ({"linear": ["z"]}, "linear names the column 'z'"),
    ],
)
def test_bad_options(options, message):
    X = np.random.default_rng(0).random((100, 13))
    with pytest.raises(ValueError, match=message):
        sf.classic_study(X, X[:, 0], **options)


def test_a_series_keeps_its_name_and_knots_their_digits(data):
    X, y = data
    study = sf.classic_study((1.8e9 + X.a).rename("time"), y, grid=9)
    assert study.model.summary().terms[1] == "time"
    printed = [np.array(text.split(), float) for text in study.candidates[2]["knots"]]
    assert_allclose(printed, study.knots[2][:, 0], rtol=0, atol=1e-3)


def test_a_category_of_numbers_is_coded_alike_in_the_study_and_in_its_model():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"x": random.random(90), "dose": random.choice([10, 50], 90)})
    y = np.abs(X.x - 0.5) + X.dose / 10 + 0.05 * random.standard_normal(90)
    expected, coded = sf.classic_study(X, y).model.predict(X), X.astype({"dose": "category"})
    np.testing.assert_allclose(sf.classic_study(coded, y).model.predict(coded), expected)
    with pytest.raises(ValueError, match="'dose' is a category of over two levels"):
        sf.classic_study(X.assign(dose=pd.Categorical(10 * (np.arange(90) % 3))), y)
