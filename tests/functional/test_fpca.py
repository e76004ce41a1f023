import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import simpson
from scipy.interpolate import BSpline

import splinefast as sf
from reference_curves import sites
from splinefast.curves.basis import CurveBasis
from splinefast.curves.smoothing import Smoother

UNEVEN = np.sort(np.random.default_rng(0).uniform(3, 40, 24))


def smoother_for(times, size=10):
    basis = CurveBasis.of(times, size)
    return basis, Smoother.of(basis)


def slow_smooth(basis, deviations, smoothing):
    """Each curve's coefficients from its own normal equations, and the GCV of them all."""
    coefficients, residual, spare = [], 0, 0
    for curve in deviations:
        seen = ~np.isnan(curve)
        design = basis.design[seen]
        solve = np.linalg.solve(design.T @ design + smoothing * basis.penalty, design.T)
        coefficients.append(solve @ curve[seen])
        residual += np.sum((curve[seen] - design @ coefficients[-1]) ** 2)
        spare += seen.sum() - np.trace(design @ solve)
    return np.array(coefficients), residual / spare**2


def test_basis_integrals_match_quadrature():
    basis = CurveBasis.of(UNEVEN, 10)
    breaks = np.quantile(UNEVEN, np.linspace(0, 1, 8))
    splines = BSpline(np.pad(breaks, 3, mode="edge"), np.eye(10), 3)
    fine = np.linspace(UNEVEN[0], UNEVEN[-1], 20001)

    def integral(values):
        return simpson(values[:, :, None] * values[:, None], x=fine, axis=0)

    assert_allclose(basis.design, splines(UNEVEN), atol=1e-12)
    assert_allclose(basis.root @ basis.root.T, integral(splines(fine)), atol=1e-9)
    assert_allclose(basis.penalty, np.ptp(UNEVEN) * integral(splines(fine, 1)), atol=1e-8)


@pytest.mark.parametrize("missing", [0, 0.3])
def test_smoothing_solves_each_curve_and_minimises_gcv(missing):
    values = sites(25, missing=missing)[0][:, 0]
    basis, smoother = smoother_for(np.linspace(0, 1, 24))
    mean, smoothing, coefficients = smoother.fit(values, None)
    expected, score = slow_smooth(basis, values - mean, smoothing)
    assert_allclose(coefficients, expected, atol=1e-10)
    assert_allclose(smoother.deviations(values, mean, smoothing), expected, atol=1e-10)
    for power in (-3, -1, -0.25, 0.25, 1, 3):
        assert score < slow_smooth(basis, values - mean, smoothing * 10**power)[1]


def test_a_gap_follows_the_mean_curve():
    random = np.random.default_rng(1)
    truth = 10 * np.sin(np.linspace(0, 12, 200)) + random.normal(size=(40, 1))
    curves = truth + 0.2 * random.standard_normal(truth.shape)
    curves[0, 50:150] = curves[1, :120] = curves[2, 1:] = np.nan
    model = sf.FunctionalPCA()
    assert np.abs(model.inverse_transform(model.fit_transform(curves)) - truth).max() < 0.6


def test_unbounded_smoothing_leaves_each_curve_its_level():
    curves = sites()[0][:, 0]
    model = sf.FunctionalPCA(1, smoothing=1e30)
    smooth = model.inverse_transform(model.fit_transform(curves))
    assert_allclose(smooth - np.nanmean(curves, axis=1, keepdims=True), 0, atol=1e-4)


def test_components_match_the_svd_of_finely_sampled_curves():
    times = np.linspace(2, 7, 2001)
    random = np.random.default_rng(2)
    # Cubics, which the basis holds exactly.
    curves = random.standard_normal((30, 2, 4)) @ np.vander(times - 4, 4).T * [[1], [50]]
    model = sf.FunctionalPCA(5, times=times, n_basis=8, smoothing=0).fit(curves)
    quadrature = np.r_[1, np.tile([4, 2], 999), 4, 1] * (times[1] - times[0]) / 3
    weights = 1 / (curves.var(axis=0, ddof=1) @ quadrature)
    root = np.sqrt(np.outer(weights, quadrature))
    centred = ((curves - curves.mean(axis=0)) * root).reshape(30, -1)
    left, singular, axes = np.linalg.svd(centred, full_matrices=False)
    signs = np.sign((model.transform(curves) * left[:, :5]).sum(axis=0))
    assert_allclose(model.variable_weights_, weights, rtol=1e-8)
    assert_allclose(model.explained_variance_ratio_, singular[:5] ** 2 / 29 / 2, rtol=1e-7)
    assert_allclose(model.transform(curves) * signs, left[:, :5] * singular[:5], atol=1e-8)
    assert_allclose((model.components_ * root).reshape(5, -1).T * signs, axes[:5].T, atol=1e-8)
    assert_allclose(model.mean_, curves.mean(axis=0), atol=1e-7)


def test_a_site_scores_the_same_alone_as_beside_curves_with_gaps():
    curves = sites()[0]
    curves[0] = sites(missing=0)[0][0]
    model = sf.FunctionalPCA(3, times=UNEVEN)
    together = model.fit_transform(curves)
    assert_allclose([model.transform(site[None])[0] for site in curves], together, atol=1e-10)


@pytest.mark.parametrize("missing", [0, 0.2])
def test_units_and_offsets_change_no_score(missing):
    curves = sites(missing=missing)[0]
    expected = sf.FunctionalPCA(3).fit_transform(curves)
    rescaled = sf.FunctionalPCA(3, times=1e-3 * np.arange(24))
    assert_allclose(rescaled.fit_transform(curves * [[1e-20], [1e8]]), expected, atol=1e-9)
    shifted = sf.FunctionalPCA(3, times=1_800_000_000 + np.arange(24))
    assert_allclose(shifted.fit_transform(curves + 1e9), expected, atol=1e-6)


def test_a_constant_variable_is_ignored():
    curves = sites()[0]
    curves[:, 0] *= 1e-20
    curves[:, 1] = 36.6 + 0 * curves[:, 1]
    model = sf.FunctionalPCA(2)
    scores = model.fit_transform(curves)
    assert model.variable_weights_[1] == 0
    assert_allclose(scores, sf.FunctionalPCA(2).fit_transform(curves[:, 0]), atol=1e-10)
    assert_allclose(model.inverse_transform(scores)[:, 1], 36.6)


@pytest.mark.parametrize("offset", [0, 1e9])
def test_stops_at_the_rank_and_says_so(offset):
    curves = offset + np.outer(np.random.default_rng(3).normal(size=9), np.sin(np.arange(30) / 5))
    with pytest.warns(UserWarning, match="exceeds the rank of the curves: 1 are kept"):
        assert sf.FunctionalPCA(3).fit_transform(curves).shape == (9, 1)


def test_identical_curves_have_no_components():
    curves = np.tile(np.linspace(1, 2, 12), (5, 1))
    model = sf.FunctionalPCA().fit(curves)
    assert model.transform(curves).shape == (5, 0)
    assert_allclose(model.inverse_transform(np.zeros((5, 0))), curves, atol=1e-4)


def test_a_share_keeps_the_fewest_components_that_reach_it():
    ratios = sf.FunctionalPCA(0.9).fit(sites()[0]).explained_variance_ratio_
    assert ratios[:-1].sum() < 0.9 <= ratios.sum()


def test_an_empty_curve_is_the_pooled_mean():
    curves = sites()[0]
    curves[4] = np.nan
    model = sf.FunctionalPCA(3)
    assert np.abs(model.fit_transform(curves)[4] / np.sqrt(model.explained_variance_)).max() < 0.05


def test_sparse_curves_and_crowded_times():
    random = np.random.default_rng(4)
    times = np.geomspace(1e-9, 1, 60)
    levels = random.standard_normal(80)
    curves = levels[:, None] + times + 0.1 * random.standard_normal((80, 60))
    curves[random.random(curves.shape) < 0.9] = np.nan
    scores = sf.FunctionalPCA(1, times=times).fit_transform(curves)
    assert abs(np.corrcoef(scores[:, 0], levels)[0, 1]) > 0.98


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"times": np.arange(5)}, r"times must have shape \(24,\)"),
        ({"times": np.minimum(np.arange(24), 9)}, "times must increase, but does not at index 10"),
        ({"times": np.full(24, np.nan)}, "times contains NaN"),
        ({"n_basis": 3}, "n_basis must be from 4"),
        ({"smoothing": "auto"}, "smoothing must be 'gcv' or a number"),
        ({"smoothing": -1}, "smoothing must be a number, at least 0"),
        ({"n_components": 0}, "n_components must be at least 1"),
        ({"n_components": 1.5}, "n_components.*less than 1"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        sf.FunctionalPCA(**options).fit(sites()[0])


def test_bad_curves():
    curves = sites()[0]
    model = sf.FunctionalPCA(2).fit(curves)
    infinite = curves.copy()
    infinite[3, 1, 5] = np.inf
    for bad, message in [
        (infinite, "curves contains infinity at index 3, 1, 5"),
        (curves * 1e200, "change its units"),
        (curves * [[1], [1e-170]], "variable 1 of curves is within .* change its units"),
        (curves * [[1], [np.nan]], "no observation of variable 1"),
        (curves + 0j, "curves must be real"),
        (np.ma.masked_invalid(curves), "curves has a masked entry"),
        (curves[0, 0], "curves must have shape"),
        (curves[:1], "at least 2 sites"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.fit(bad)
    with pytest.raises(ValueError, match=r"fitted with \(2, 24\)"):
        model.transform(curves[..., :20])
    with pytest.raises(ValueError, match=r"scores must have shape \(sites, 2\)"):
        model.inverse_transform(np.ones((4, 3)))
