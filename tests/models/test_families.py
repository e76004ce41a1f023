"""Classes, counts and robust fits."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit

import splinefast as sf
from splinefast.fitting import blocks

KNOTS = [[0.0], [-0.5, 0.7], []]


def data(rows=600, seed=0):
    random = np.random.default_rng(seed)
    X = random.standard_normal((rows, 3))
    return X, np.abs(X[:, 0]) - 0.8 + 0.5 * X[:, 1], random


def drawn(family, latent, random):
    if family == "binomial":
        return 1 * (random.random(len(latent)) < expit(2 * latent))
    if family == "poisson":
        return random.poisson(np.exp(latent))
    if family == "gamma":
        return random.gamma(3, np.exp(latent) / 3)
    return latent + 0.3 * random.standard_t(2 if family == "huber" else 50, len(latent))


def model_of(family, **options):
    if family == "binomial":
        return sf.SplineClassifier(**options)
    return sf.SplineRegressor(family=family, **options)


def latent_of(model, X):
    return np.asarray(model.contributions(X)).sum(axis=1)


THEIRS = {
    "binomial": sm.families.Binomial(),
    "poisson": sm.families.Poisson(),
    "gamma": sm.families.Gamma(sm.families.links.Log()),
}
FAMILIES = [*THEIRS, "huber"]


@pytest.mark.parametrize("family", THEIRS)
@pytest.mark.parametrize("has_extras", [False, True])
@pytest.mark.parametrize("degree", [1, 3])
def test_given_knots_agree_with_statsmodels(family, has_extras, degree, instruction_set):
    X, latent, random = data()
    offset = random.normal(0, 0.3, len(X)) if has_extras else None
    weights = random.integers(1, 4, len(X)) if has_extras else None
    y = drawn(family, latent, random)
    model = model_of(family, knots=KNOTS, degree=degree).fit(X, y, weights, offset=offset)
    design = sf.truncated_basis(X, KNOTS, degree=degree)
    theirs = sm.GLM(y, design, THEIRS[family], offset=offset, var_weights=weights)
    theirs = theirs.fit(tol=1e-13, tol_criterion="params", maxiter=200)
    summary = model.summary("classical")
    assert_allclose(summary.coef, theirs.params, rtol=1e-7, atol=1e-9)
    assert_allclose(summary.std_error, theirs.bse, rtol=1e-7)
    assert model.deviance_ == pytest.approx(theirs.deviance, rel=1e-10)
    assert summary.null_deviance == pytest.approx(theirs.null_deviance, rel=1e-7)
    ours = (
        model.predict_proba(X, offset)[:, 1] if family == "binomial" else model.predict(X, offset)
    )
    assert_allclose(ours, theirs.fittedvalues, rtol=1e-7)


def test_several_classes_agree_with_statsmodels():
    X, latent, random = data()
    logits = np.column_stack([0 * latent, latent, X[:, 2], -latent])
    y = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    model = sf.SplineClassifier(knots=KNOTS).fit(X, np.array(list("abcd"))[y])
    theirs = sm.MNLogit(y, sf.truncated_basis(X, KNOTS)).fit(disp=False, tol=1e-12)
    summary = model.summary("classical")
    assert_allclose(summary.coef, theirs.params.T, rtol=1e-7)
    assert_allclose(summary.std_error, theirs.bse.T, rtol=1e-7)
    assert_allclose(model.predict_proba(X), theirs.predict(), rtol=1e-7)
    assert summary[0].p_value == pytest.approx(theirs.llr_pvalue, rel=1e-4, abs=0)


def test_huber_agrees_with_statsmodels():
    X, latent, random = data()
    y = drawn("huber", latent, random)
    theirs = sm.RLM(y, sf.truncated_basis(X, KNOTS)).fit(tol=1e-13, conv="coefs", maxiter=200)
    model = sf.SplineRegressor(knots=KNOTS, family="huber").fit(X, y)
    assert_allclose(np.append(model.intercept_, model.coef_), theirs.params, atol=1e-7)


def test_huber_keeps_the_effects_under_cauchy_noise():
    hits = 0
    for seed in range(100):
        random = np.random.default_rng(seed)
        X = random.standard_normal((500, 4))
        y = np.tanh(X[:, :3]).sum(axis=1) + 0.3 * random.standard_cauchy(500)
        hits += sf.SplineRegressor(family="huber").fit(X, y).chosen_[:3].all()
    assert hits >= 95


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("options", [{}, {"n_average": 6}, {"n_knots": [1, 0, 0]}], ids=str)
@pytest.mark.parametrize("rows", [2000, 50_000])
def test_the_curve_is_found_in_memory_and_from_chunks(family, options, rows):
    X, latent, random = data(rows)
    y, truth = drawn(family, latent, random), latent * (1 + (family == "binomial"))
    model = model_of(family, **options)
    whole = latent_of(model.fit(X, y), X)
    assert np.std(whole - truth) < 10 / rows**0.5
    chunked = latent_of(model.fit_chunks(sf.row_chunks(X, y, rows=rows // 3)), X)
    assert np.std(chunked - whole) < (1e-6 if rows == 2000 else 10 / rows**0.5)


@pytest.mark.parametrize(
    "options", [{}, {"n_average": 6}, {"knots": KNOTS}, {"n_knots": 1}], ids=str
)
@pytest.mark.parametrize("classes", [2, 3])
def test_separable_classes_give_moderate_logits(options, classes):
    X, _, _ = data(200)
    y = np.digitize(X[:, 0], [0, 1][: classes - 1])
    model = sf.SplineClassifier(**options).fit(X, y)
    assert model.score(X, y) > 0.97
    assert np.abs(model.decision_function(X)).max() < 100
    assert np.isfinite(model.predict_proba(1e200 * X)).all()
    assert np.isfinite(model.summary().std_error).any()


def test_rare_classes_and_empty_levels_give_moderate_predictions():
    X, latent, random = data(400)
    frame = pd.DataFrame(X).add_prefix("x").assign(ward=random.choice(list("abcde"), 400))
    y = drawn("binomial", latent, random) * (frame.ward != "a")
    chances = sf.SplineClassifier().fit(frame, y).predict_proba(frame)[:, 1]
    assert 1e-5 < chances[frame.ward == "a"].mean() < 0.08
    y = np.where(np.arange(400) < 3, 2, y)
    assert 1e-3 < sf.SplineClassifier().fit(frame, y).predict_proba(frame)[:, 2].mean() < 0.02
    counts = drawn("poisson", latent + 1, random) * (X[:, 2] > 0)
    means = sf.SplineRegressor(family="poisson").fit(X, counts).predict(X)
    assert 1e-30 < means.min() <= np.median(means[X[:, 2] < -0.5]) < 0.05
    assert means.mean() == pytest.approx(counts.mean(), rel=0.01)


def test_predictions_do_not_overflow():
    X, latent, random = data()
    model = sf.SplineRegressor(family="poisson", extrapolation="continue")
    assert np.isfinite(model.fit(X, drawn("poisson", latent, random)).predict(1e6 * X)).all()


def test_overdispersion_is_not_mistaken_for_effects():
    X, _, random = data(2000)
    y = random.negative_binomial(0.5, 0.1, 2000)
    model = sf.SplineRegressor(family="poisson").fit(X, y)
    assert sum(map(len, model.knots_)) <= 1
    assert model.summary().residual_variance > 7


@pytest.mark.parametrize(
    ("family", "y", "cause"),
    [
        ("poisson", -1, "at least 0.* -1"),
        ("gamma", 0, "above 0.* 0"),
        ("probit", 1, "family must be one of"),
    ],
)
def test_a_response_outside_the_family_is_named(family, y, cause):
    X, _, _ = data(50)
    with pytest.raises(ValueError, match=cause):
        sf.SplineRegressor(family=family).fit(X, np.append(y, np.ones(49)))


@given(
    seed=st.integers(0, 1000), family=st.sampled_from(FAMILIES), unit=st.sampled_from([1e-6, 1e6])
)
def test_units_and_the_scale_of_weights_change_nothing(seed, family, unit):
    X, latent, random = data(150, seed)
    y, weights = drawn(family, latent, random), random.uniform(0.5, 2, 150)
    plain = latent_of(model_of(family).fit(X, y, weights), X)
    assert_allclose(
        latent_of(model_of(family).fit(X * unit, y, weights * unit), X * unit), plain, atol=1e-4
    )


def test_odds_ratios_and_their_plots():
    X, latent, random = data(3000)
    model = sf.SplineClassifier().fit(X, y := drawn("binomial", latent, random))
    band = model.effect_interval(1, [0, 1], reference=0)
    assert band.fit[0] == band.lower[0] == band.upper[0] == 0
    assert band.lower[1] < 1 < band.upper[1]
    assert model.plot_effect(1, reference=0).get_yscale() == "log"
    assert model.plot_calibration(X, y).get_xlabel() == "predicted probability"
    assert "deviance" in str(model.summary())
    found = model.breakpoints(0)
    assert found.lower.min() < 0 < found.upper.max()


@pytest.mark.parametrize("shape", [lambda z: z, np.exp], ids=["normal", "skewed"])
@pytest.mark.parametrize("outliers", [0, 1e6])
@pytest.mark.parametrize("options", [{}, {"n_average": 4}], ids=str)
def test_huber_follows_a_steep_line_into_its_tails(shape, outliers, options):
    random = np.random.default_rng(0)
    x = shape(random.standard_normal((2000, 1)))
    y = 30 * x[:, 0] + random.standard_normal(2000)
    y[::20] += outliers * random.standard_normal(100)
    model = sf.SplineRegressor(family="huber", **options).fit(x, y)
    assert np.sqrt(np.mean((model.predict(x) - 30 * x[:, 0]) ** 2)) < 0.1


@pytest.mark.parametrize("as_groups", [False, True])
def test_many_levels_of_several_classes_are_eliminated_exactly(as_groups, monkeypatch):
    random = np.random.default_rng(0)
    x, level = random.standard_normal(1500), random.integers(80, size=1500)
    logits = np.outer(x, [0, 1, -1, 0.5]) + random.standard_normal((80, 4))[level]
    y = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    X = np.column_stack([x] if as_groups else [x, level])
    options = {} if as_groups else {"categorical": [1]}

    def fitted():
        model = sf.SplineClassifier(0, **options).fit(X, y, groups=level if as_groups else None)
        errors = [own.errors for fit in model._model.fits for own in fit.lookups]
        return model.predict_proba(X), model.df_, np.array(errors)

    quick = fitted()
    monkeypatch.setattr(blocks, "_MANY_LEVELS", 100)
    dense = fitted()
    np.testing.assert_allclose(quick[0], dense[0], atol=1e-6)
    np.testing.assert_allclose(quick[1], dense[1], rtol=1e-4)
    # A diagonal block's errors are not those of its values less their mean.
    np.testing.assert_allclose(quick[2], dense[2], rtol=0.1)


@pytest.mark.parametrize("options", [{}, {"interactions": [(0, 1)]}], ids=str)
def test_a_few_thousand_rows_give_one_fit_in_any_order(options):
    random = np.random.default_rng(0)
    X = np.column_stack([random.lognormal(size=(3500, 2)), random.integers(5, size=3500)])
    y = np.sin(2 * X[:, 0]) + np.log(X[:, 1]) + X[:, 2] % 2 + random.logistic(size=3500) > 1
    model, order = sf.SplineClassifier(categorical=[2], **options), random.permutation(3500)
    first = model.fit(X, y).predict_proba(X)
    np.testing.assert_allclose(model.fit(X[order], y[order]).predict_proba(X), first, atol=1e-6)


def test_huber_takes_its_scale_from_the_other_rows_where_most_are_zero():
    random = np.random.default_rng(0)
    X = random.standard_normal((400, 3))
    y = np.maximum(X[:, 0] + random.standard_normal(400) - 0.7, 0)
    assert np.mean(y == 0) > 0.6
    model = sf.SplineRegressor(knots={0: [0.0]}, family="huber").fit(X, y)
    errors = y - model.predict(X)
    corner = 1.345 * np.median(np.abs(errors[y > 0])) / stats.norm.ppf(0.75)
    design = sf.truncated_basis(X, model.knots_)
    assert np.abs(design.T @ errors.clip(-corner, corner)).max() < 1e-4
