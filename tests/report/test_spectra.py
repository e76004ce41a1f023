"""VIP scores, T² and Q, and the plots of PCR and PLS."""

import pickle

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA

import splinefast as sf
from reference_components import linear_data
from stored_objects import data, unpickled

both = pytest.mark.parametrize("estimator", [sf.PCRegressor, sf.PLSRegressor])


def spectra(rows, columns, seed=0):
    """Three bands, five faint ones and noise. The response follows two of the bands."""
    random = np.random.default_rng(seed)
    amounts = random.standard_normal((rows, 8)) * [3, 2, 1, 0.1, 0.1, 0.05, 0.05, 0.05]
    centres = np.array([[0.2, 0.5, 0.8, 0.1, 0.3, 0.6, 0.7, 0.9]]).T
    bands = np.exp(-(((np.linspace(0, 1, columns) - centres) / 0.2) ** 2))
    X = amounts @ bands + 0.05 * random.standard_normal((rows, columns))
    return X, amounts[:, 0] - amounts[:, 2] + 0.1 * random.standard_normal(rows)


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("responses", [1, 3])
def test_pls_matches_scikit_learns_weights_and_reconstruction(scale, responses):
    X, Y = linear_data(50, 12, responses)
    ours = sf.PLSRegressor(4, scale=scale).fit(X[:40], Y[:40])
    theirs = PLSRegression(4, scale=scale, tol=1e-26, max_iter=10_000).fit(X[:40], Y[:40])
    explained = (theirs.x_scores_**2).sum(axis=0) * (theirs.y_loadings_**2).sum(axis=0)
    assert_allclose(ours.vip_**2, 12 * theirs.x_weights_**2 @ explained / explained.sum())
    found, scores = ours.outliers(X[40:]), theirs.transform(X[40:])
    left = (X[40:] - theirs.inverse_transform(scores)) / (X[:40].std(0, ddof=1) if scale else 1)
    assert_allclose(found.q, (left**2).sum(axis=1))
    inverse = np.linalg.inv(np.cov(theirs.x_scores_.T))
    assert_allclose(found.t2, np.einsum("ij,jk,ik->i", scores, inverse, scores))


def test_pcr_matches_pca_and_the_stated_limits():
    X, y = spectra(40, 15)
    model, pca = sf.PCRegressor(3, scale=False).fit(X, y), PCA(3).fit(X)
    explained = np.corrcoef(y, pca.transform(X).T)[0, 1:] ** 2
    assert_allclose(model.vip_**2, 15 * explained @ pca.components_**2 / explained.sum())

    def q(fit, rows):
        return ((rows - fit.inverse_transform(fit.transform(rows))) ** 2).sum(axis=1)

    folds = y.argsort().argsort() % 10
    held = np.hstack([q(PCA(3).fit(X[folds != own]), X[folds == own]) for own in range(10)])
    df, found = 2 * held.mean() ** 2 / held.var(), model.outliers(2 * X, level=0.99)
    assert_allclose(found.q, q(pca, 2 * X))
    assert_allclose(found.q_limit, held.mean() * stats.f.ppf(0.99, df, 39 * df))
    assert_allclose(found.t2_limit, 3 * 39 * 41 / (40 * 37) * stats.f.ppf(0.99, 3, 37))


@both
@pytest.mark.parametrize(("rows", "columns", "scans"), [(200, 20, 1), (30, 200, 1), (30, 200, 3)])
def test_limits_hold_their_level(estimator, rows, columns, scans):
    rates = []
    for seed in range(20):
        X, y = spectra(rows + 500, columns, seed)
        model = estimator(3).fit(X[:rows].repeat(scans, axis=0), y[:rows].repeat(scans))
        found = model.outliers(X[rows:])
        rates.append([np.mean(found.t2 > found.t2_limit), np.mean(found.q > found.q_limit)])
    t2_rate, q_rate = np.mean(rates, axis=0)
    assert 0.025 < q_rate < 0.075
    assert scans > 1 or 0.025 < t2_rate < 0.075


@both
def test_each_distance_finds_its_kind_of_outlier(estimator):
    X, y = spectra(60, 50)
    new = pd.DataFrame(np.tile(X.mean(axis=0), (3, 1)), index=["usual", "strong", "spike"])
    new.iloc[1] += 15 * np.exp(-(((np.linspace(0, 1, 50) - 0.2) / 0.2) ** 2))
    new.iloc[2, 25] += 3
    frame = estimator(3).fit(X, y).outliers(new).to_frame()
    assert list(frame.index[frame.t2 > frame.t2_limit]) == ["strong"]
    assert list(frame.index[frame.q > frame.q_limit]) == ["spike"]
    assert list(frame.is_outlier) == [False, True, True]


@both
def test_rounding_is_no_outlier_but_a_broken_relation_is(estimator):
    X, Y = linear_data(60, 6, 1)
    X[:, 4], X[:, 5] = X[:, 0] + X[:, 1], 7
    model = estimator(4).fit(X[:40] + 1e6, Y[:40])
    assert model.vip_[5] == 0
    X[40, 4] += 0.01
    found = model.outliers(X[40:] + 1e6)
    assert_array_equal(found.q > found.q_limit, np.arange(20) == 0)


@both
def test_no_components_and_two_classes(estimator):
    X, y = spectra(40, 10)
    model = estimator(0).fit(X, y)
    assert not model.vip_.any()
    assert_allclose(model.outliers(X).q, (stats.zscore(X, ddof=1) ** 2).sum(axis=1))
    assert not model.outliers(X).t2.any()
    first, second = (estimator(3).fit(X[::step], y[::step] > 0).outliers(X) for step in (1, -1))
    assert first.q_limit == pytest.approx(second.q_limit)


@both
def test_storing_changes_nothing(estimator, tmp_path):
    X, y = spectra(40, 30)
    model = estimator(3).fit(X, y, 1 + np.arange(40) % 3)
    model.save(tmp_path / "full")
    for stored in pickle.loads(pickle.dumps(model)), sf.load(tmp_path / "full"):
        assert_array_equal(stored.vip_, model.vip_)
        found = pickle.loads(pickle.dumps(stored.outliers(X)))
        assert found.to_frame().equals(model.outliers(X).to_frame())
        assert len(stored.plot_scores(X).collections) == 1
        stored.plot_predictions(X, y)
        for plot in stored.plot_scores, stored.plot_predictions:
            with pytest.raises(ValueError, match="has not kept its training rows"):
                plot()
    model.save(tmp_path / "bare", reports=False)
    bare = sf.load(tmp_path / "bare")
    assert not hasattr(bare, "vip_")
    assert not hasattr(estimator(), "vip_")
    with pytest.raises(ValueError, match="reports=False"):
        bare.outliers(X)


@both
def test_without_rows_the_limit_of_q_is_cautious(estimator, fit_without_rows):
    X, y = spectra(40, 100)
    model, usual = fit_without_rows(estimator(3), X, y), estimator(3).fit(X, y).outliers(X)
    rough = model.outliers(X)
    assert rough.is_q_limit_rough
    assert not usual.is_q_limit_rough
    assert usual.q_limit < rough.q_limit < 4 * usual.q_limit
    assert model.restore_rows(X, y).outliers(X).q_limit == pytest.approx(usual.q_limit)


def test_models_of_the_first_release():
    X, Y, _ = data()
    pairs = unpickled("0.1.0-variety")
    for name, y, weights in [
        ("folded PCR", Y[:, 0], 1 + np.arange(40) % 3),
        ("fixed PLS", Y[:, 0], None),
        ("forgetful PLS", Y, None),
    ]:
        old = pairs[name][0]
        new = type(old)(old.n_components_, scale=old.scale).fit(X, y, weights)
        assert_allclose(old.vip_, new.vip_)
        found, expected = old.outliers(X), new.outliers(X)
        assert_allclose([found.t2, found.q], [expected.t2, expected.q])
        assert found.is_q_limit_rough == (name == "forgetful PLS")
        assert found.is_q_limit_rough or found.q_limit == pytest.approx(expected.q_limit)
        old.plot_coefficients()
        old.plot_predictions(X, y)


def test_the_ellipse_is_the_limit_of_the_two_scores():
    X, y = spectra(40, 20)
    model = sf.PLSRegressor(3).fit(X, y)
    ax = model.plot_scores(2 * X[:5], components=[2, 0], level=0.9)
    assert_allclose(ax.collections[0].get_offsets(), model.scores_[:, [2, 0]])
    assert_allclose(ax.collections[1].get_offsets(), model.transform(2 * X[:5])[:, [2, 0]])
    t2 = (ax.lines[0].get_xydata() ** 2 / model.explained_variance_[[2, 0]]).sum(axis=1)
    assert_allclose(t2, 2 * 39 * 41 / (40 * 38) * stats.f.ppf(0.9, 2, 38))
    assert sf.PLSRegressor(1).fit(X, y).plot_scores().get_xlabel() == "row"


@pytest.mark.parametrize(
    ("names", "places", "label"),
    [
        (["nm900", "nm902.5", "nm910"], [900, 902.5, 910], "nm"),
        (["900", "902", "910"], [900, 902, 910], "wavelength"),
        (["a1", "b2", "b3"], [0, 1, 2], "predictor"),
        (None, [0, 1, 2], "predictor"),
    ],
)
def test_coefficients_follow_the_wavelengths(names, places, label):
    X, Y = linear_data(20, 3, 2)
    model = sf.PCRegressor(2).fit(pd.DataFrame(X, columns=names), Y)
    ax = model.plot_coefficients(response=1)
    assert_array_equal(ax.lines[0].get_xydata().T, [places, model.coef_[1]])
    assert ax.get_xlabel() == label
    assert_array_equal(
        model.plot_coefficients([3, 2, 1]).lines[0].get_ydata(), model.coef_[0, ::-1]
    )


def test_predictions_against_measurements():
    X, Y = linear_data(30, 5, 2)
    model = sf.PLSRegressor(2).fit(X[:20], Y[:20])
    pairs = np.c_[Y[:, 1], model.predict(X)[:, 1]]
    assert_allclose(model.plot_predictions(response=1).collections[0].get_offsets(), pairs[:20])
    ax = model.plot_predictions(X[20:], Y[20:], response=1)
    assert_allclose(ax.collections[0].get_offsets(), pairs[20:])
    assert ax.texts[0].get_text() == f"RMSE {np.sqrt(np.mean(np.diff(pairs[20:]) ** 2)):.3g}"


def test_bad_arguments():
    X, Y = linear_data(30, 5, 2)
    model = sf.PLSRegressor(3).fit(X, Y)
    for call, message in [
        (lambda: model.outliers(X, level=95), "level must be"),
        (lambda: model.outliers(X * np.nan), "X contains NaN"),
        (lambda: model.plot_scores(components=[0, 1, 2]), "one or two different"),
        (lambda: model.plot_scores(components=3), "components must be from 0 to 2"),
        (lambda: model.plot_coefficients([1, 2]), r"wavelengths must have shape \(5,\)"),
        (lambda: model.plot_predictions(X), "both X and y"),
        (lambda: model.plot_predictions(X, Y[:, 0]), "y has 1 columns"),
        (sf.PLSRegressor(0).fit(X, Y).plot_scores, "no components"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_a_response_s_name_is_never_given_to_latex():
    X = np.random.default_rng(0).random((30, 4))
    model = sf.PLSRegressor(2).fit(X, pd.Series(X[:, 0], name=r"fat_% \input{a}"))
    with matplotlib.rc_context({"text.usetex": True}):
        for plot in (model.plot_predictions, model.plot_coefficients):
            assert not plot(ax=Figure().subplots()).yaxis.label.get_usetex()
