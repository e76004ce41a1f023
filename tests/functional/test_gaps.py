"""Gaps are filled from the components."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import splinefast as sf
from reference_curves import sites, stations
from splinefast.curves.basis import CurveBasis
from splinefast.curves.gaps import _regress
from stored_objects import unpickled


def stopping_early(seed, count=200):
    """Whole noisy curves, the same with most cut short, and the truth."""
    random, times = np.random.default_rng(seed), np.linspace(0, 1, 30)
    level, wave = random.standard_normal((2, count, 1))
    truth = 10 + 3 * times + 2 * level + wave * np.sin(2 * np.pi * times)
    whole = truth + 0.1 * random.standard_normal(truth.shape)
    ends = np.where(random.random(count) < 0.8, random.integers(3, 30, count), 30)
    return whole, np.where(np.arange(30) < ends[:, None], whole, np.nan), truth


def rmse(model, scores, truth):
    return np.sqrt(np.mean((model.inverse_transform(scores) - truth) ** 2))


@pytest.mark.parametrize("count", [None, 2])
@pytest.mark.parametrize("seed", range(3))
def test_curves_that_stop_early(seed, count):
    whole, cut, truth = stopping_early(seed)
    model = sf.FunctionalPCA(count)
    assert rmse(model, model.fit_transform(cut[:100]), truth[:100]) < 0.18
    assert rmse(model, model.transform(cut[100:]), truth[100:]) < 0.18
    assert rmse(model, model.fit(whole[:100]).transform(cut[100:]), truth[100:]) < 0.18
    assert rmse(model, model.set_params(gaps="mean").fit_transform(cut), truth) > 0.5


def test_real_temperatures_that_stop_early():
    truth = stations("canada", ["temp_c"])[0][:, 0]
    cut = truth.copy()
    cut[::2, 200:] = np.nan
    models = sf.FunctionalPCA(), sf.FunctionalPCA(gaps="mean")
    filled, parallel = (rmse(own, own.fit_transform(cut), truth) for own in models)
    assert filled < 0.5 * parallel


def test_a_gap_gets_its_conditional_normal_mean():
    cut = stopping_early(0)[1]
    function = sf.FunctionalPCA().fit(cut)._model.function
    (filler,), basis = function.fillers, function.smoother.basis
    shared = filler.factors.T @ filler.factors
    for curve, filled in zip(cut[:10], filler(function.smoother, cut[:10]), strict=True):
        seen = ~np.isnan(curve)
        covariance, design = shared[seen][:, seen] + np.eye(seen.sum()), basis.design[seen]
        mean = filler.mean + shared[:, seen] @ np.linalg.solve(
            covariance, (curve - filler.mean)[seen]
        )
        gram = design.T @ design + filler.smoothing * basis.penalty
        rest = basis.design @ np.linalg.solve(gram, design.T @ (curve - mean)[seen])
        assert_allclose(filled, np.where(seen, curve, mean + rest))


def test_the_banded_regression_equals_a_dense_one():
    random, basis = np.random.default_rng(0), CurveBasis.of(np.arange(12.0), 7)
    terms, values = random.standard_normal((20, 3)), random.standard_normal((20, 12))
    design = np.kron(terms, basis.design)
    gram = design.T @ design + 0.3 * np.kron(np.eye(3), basis.penalty)
    expected = np.linalg.solve(gram, design.T @ values.ravel()).reshape(3, 7)
    grams = np.tile(terms.T @ terms, (12, 1, 1))
    assert_allclose(_regress(basis.bands(), grams, terms.T @ values @ basis.design, 0.3), expected)


def test_complete_curves_give_the_factors_that_one_gap_would_hardly_change():
    whole = stopping_early(0)[0]
    nearly = whole.copy()
    nearly[0, 10] = np.nan
    shared, own = (sf.FunctionalPCA().fit(X)._model.function.fillers[0] for X in (whole, nearly))
    assert_allclose(shared.mean, own.mean, atol=1e-3)
    assert_allclose(shared.factors.T @ shared.factors, own.factors.T @ own.factors, rtol=1e-2)


def test_complete_curves_do_not_depend_on_the_rule():
    curves = sites(missing=0)[0]
    assert_array_equal(
        sf.FunctionalPCA().fit_transform(curves),
        sf.FunctionalPCA(gaps="mean").fit_transform(curves),
    )
    with pytest.raises(ValueError, match="gaps must be one of"):
        sf.SpatialFunctionalLogit(gaps="zero").fit(*sites())


@pytest.mark.parametrize("smoothing", ["gcv", 0])
def test_curves_without_noise_and_times_that_none_has(smoothing):
    truth = stopping_early(0, 60)[2]
    cut = truth.copy()
    cut[::2, 15:] = cut[:, 7] = np.nan
    model = sf.FunctionalPCA(smoothing=smoothing)
    assert rmse(model, model.fit_transform(cut), truth) < 0.01


def test_stored_models_fill_as_they_did(tmp_path):
    cut = stopping_early(0)[1]
    model = sf.FunctionalPCA(2).fit(cut[:100])
    model.save(tmp_path / "model", reports=False)
    for stored in pickle.loads(pickle.dumps(model)), sf.load(tmp_path / "model"):
        assert_array_equal(stored.transform(cut), model.transform(cut))
    pairs = unpickled("0.1.0-variety")
    assert pairs["one curve"][0].gaps == pairs["field"][0].fpca_.gaps == "mean"
