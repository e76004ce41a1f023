import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.integrate import simpson
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import LeaveOneOut, StratifiedKFold, cross_val_predict

import splinefast as sf
from reference_curves import dense_laplace, sites, stations
from splinefast.curves.roughness import Roughness

Logit = sf.SpatialFunctionalLogit
FIXED = {"n_components": 2, "coefficient_sd": 0.7, "field_sd": 1.2, "range": 0.4}


def fitted_probabilities(curves, y, coords, **options):
    return Logit(**options).fit(curves, y, coords).predict_proba(curves, coords)


def test_new_sites_follow_the_stated_kernel():
    curves, y, coords = sites(70)
    model = Logit(**FIXED, neighbouring_time=True, moderate=False)
    model.fit(curves[:40], y[:40], coords[:40])
    scores = sf.FunctionalPCA(2).fit(curves[:40]).transform(curves)
    features = np.c_[scores, np.log(np.nanmean(np.diff(curves) ** 2, axis=2))]
    features -= features[:40].mean(axis=0)
    features /= np.r_[features[:40, :2].std(axis=0, ddof=1), features[:40, 2:].std(axis=0)]
    kernel = 100 + 0.49 * features @ features.T + 1.44 * np.exp(-cdist(coords, coords) / 0.4)
    dual, evidence, _ = dense_laplace(kernel[:40, :40], y[:40], 3)
    logits = kernel[40:, :40] @ dual
    assert_allclose(model.predict_proba(curves[40:], coords[40:]), softmax(logits, 1), atol=1e-6)
    assert model.log_evidence_ == pytest.approx(evidence, abs=1e-6)
    equation = model.intercept_ + features[40:] @ np.c_[model.coef_, model.neighbouring_coef_].T
    assert_allclose(equation + model.predict_field(coords[40:]), logits - logits[:, 2:], atol=1e-5)


def test_coefficient_curves_integrate_to_the_scores_term():
    times = np.linspace(0, 3, 401)
    curves, y, _ = sites(times=401)
    model = Logit(3, times=times, n_basis=12).fit(curves * [[1], [100]], y)
    fpca = model.fpca_
    scores = fpca.transform(curves * [[1], [100]])
    deviations = fpca.inverse_transform(scores) - fpca.mean_
    integrals = simpson(np.einsum("kvt,svt->skt", model.coef_curves_, deviations), x=times)
    standard = scores[:, :3] / np.sqrt(fpca.explained_variance_[:3])
    assert_allclose(integrals, standard @ model.coef_.T, atol=1e-4)


def test_solvers_agree_through_the_whole_selection():
    data = sites()
    assert_allclose(
        fitted_probabilities(*data, solver="lbfgs"), fitted_probabilities(*data), atol=1e-4
    )


def test_chosen_scales_maximise_the_evidence_times_the_prior():
    curves, y, coords = sites(100)
    centre = [1, 1, np.median(cdist(coords, coords)[np.triu_indices(100, 1)]) / 2]

    def peak(scales):
        options = dict(zip(("coefficient_sd", "field_sd", "range"), scales, strict=True))
        evidence = Logit(2, **options).fit(curves, y, coords).log_evidence_
        return evidence - np.sum(np.log(scales / centre) ** 2) / 2

    model = Logit(2).fit(curves, y, coords)
    chosen = np.array([model.coefficient_sd_, model.field_sd_, model.range_])
    steps = np.r_[np.eye(3), -np.eye(3)] / 2
    assert peak(chosen) > max(peak(chosen * np.exp(step)) for step in steps)


@pytest.mark.parametrize(("field", "gain"), [(3, 0.1), (0, -0.02)])
def test_a_field_is_used_when_there_is_one(field, gain):
    curves, y, coords = sites(600, field=field)
    model = Logit().fit(curves[:150], y[:150], coords[:150])
    scores = sf.FunctionalPCA(2).fit(curves[:150]).transform(curves)
    table = np.c_[scores, coords] if field else scores
    plain = LogisticRegression().fit(table[:150], y[:150]).predict_proba(table[150:])
    ours = model.predict_proba(curves[150:], coords[150:])
    assert log_loss(y[150:], ours) < log_loss(y[150:], plain) - gain
    assert model.n_components_ in (2, 3)
    assert (model.field_sd_ > 0) == (field > 0) == np.isfinite(model.range_)


def test_a_signal_in_a_late_component_is_found():
    random = np.random.default_rng(0)
    factors = random.standard_normal((200, 9))
    waves = np.cos(np.pi * np.outer(np.arange(9), np.linspace(0, 1, 80)))
    curves = (factors * 0.7 ** np.arange(9)) @ waves
    y = factors[:, 8] > 0
    assert Logit().fit(curves, y).score(curves, y) > 0.9


def test_the_neighbouring_time_term_sees_roughness():
    random = np.random.default_rng(0)
    y = np.arange(120) % 2
    curves = random.standard_normal((120, 100)) * (1 + y[:, None])
    model = Logit(neighbouring_time=True).fit(curves[:60], y[:60])
    assert model.score(curves[60:], y[60:]) > 0.95
    assert model.neighbouring_coef_[0, 0] < 0


def test_roughness_of_flat_and_empty_curves():
    curves = sites(missing=0)[0]
    curves[0, 0], curves[1, 0], curves[:, 1] = 5, np.nan, 7
    values = Roughness.of(curves)(curves)
    assert values[0, 0] == values[2:, 0].min()
    assert values[1, 0] == 0
    assert not values[:, 1].any()


def test_no_baseline_order_or_unit_matters():
    curves, y, coords = sites()
    expected = fitted_probabilities(curves, y, coords)
    names = np.array(["z", "a", "m"])
    assert_allclose(
        fitted_probabilities(curves, names[y], coords)[:, [2, 0, 1]], expected, atol=1e-6
    )
    assert_allclose(
        fitted_probabilities(curves[::-1], y[::-1], coords[::-1])[::-1], expected, atol=1e-6
    )
    moved = fitted_probabilities(curves * [[1e-8], [1e8]] + [[0], [1e14]], y, coords * 1e3 + 1.8e9)
    assert_allclose(moved, expected, atol=1e-6)


def test_classes_that_are_noise_give_cautious_probabilities():
    losses = []
    for seed in range(10):
        curves, _, coords = sites(220, seed=seed)
        y = np.random.default_rng(seed + 100).integers(3, size=220)
        model = Logit().fit(curves[:20], y[:20], coords[:20])
        losses.append(log_loss(y[20:], model.predict_proba(curves[20:], coords[20:])))
    assert np.mean(losses) < np.log(3) + 0.15


@pytest.mark.filterwarnings("ignore:The least populated class")
@pytest.mark.parametrize(
    "splitter", [StratifiedKFold(5, shuffle=True, random_state=0), LeaveOneOut()]
)
@pytest.mark.parametrize(
    ("name", "variables", "limit"),
    [("canada", ["temp_c", "log10_precip"], 0.45), ("friuli", ["pm10"], np.log(3) + 0.15)],
)
def test_small_reference_sets(name, variables, limit, splitter):
    curves, y, coords = stations(name, variables)
    packed, model = sf.pack_sites(curves, coords), Logit(geometry="lonlat")
    assert (
        log_loss(y, cross_val_predict(model, packed, y, cv=splitter, method="predict_proba"))
        < limit
    )


@pytest.mark.parametrize("solver", ["newton", "lbfgs"])
def test_awkward_sites_give_a_sound_fit(solver):
    curves, y, coords = sites()
    coords[:20] = coords[20:40]
    curves[3], curves[5, 1], y[7] = np.nan, np.nan, 3
    probabilities = fitted_probabilities(curves, y, coords, solver=solver, kernel="matern52")
    assert_allclose(probabilities.sum(axis=1), 1)
    assert probabilities.min() > 0
    assert np.median(probabilities[:, 3]) < 0.05
    assert np.mean(probabilities.argmax(axis=1) == y) > 0.6


@pytest.mark.parametrize("options", [{}, {"coefficient_sd": 99, "field_sd": 99}])
def test_separable_classes(options):
    curves, _, coords = sites(90)
    y = np.arange(90) % 3
    curves += 30 * y[:, None, None]
    model = Logit(**options).fit(curves[:45], y[:45], coords[:45])
    assert_array_equal(model.predict(curves[45:], coords[45:]), y[45:])
    assert np.isfinite(model.coef_curves_).all()


def test_without_information_the_classes_keep_their_frequencies():
    y = np.repeat([0, 1], [30, 10])
    model = Logit().fit(np.full((40, 12), 36.6), y, np.ones((40, 2)))
    assert (model.n_components_, model.field_sd_) == (0, 0)
    assert_allclose(model.predict_proba(np.zeros((1, 12)), [[5, 5]]), [[0.75, 0.25]], atol=1e-3)


def test_far_outside_the_training_data():
    curves, y, coords = sites()
    model = Logit().fit(curves, y, coords)
    assert model.field_sd_ > 0
    assert_allclose(model.predict_field([[1e6, -1e6]]), 0, atol=1e-15)
    far = model.predict_proba(curves * 1e6, coords)
    assert far.min() > 1e-6
    assert_allclose(model.predict_proba(curves[:1] * 1e6, coords[:1]), far[:1])


def test_more_components_than_the_rank():
    curves, y, _ = sites(6, classes=2)
    with pytest.warns(UserWarning, match="exceeds the rank of the curves: 5 are kept"):
        assert Logit(9).fit(curves, y).n_components_ == 5


def test_the_limit_on_sites_binds_only_a_field():
    curves, y, coords = sites(4001, times=4, missing=0)
    with pytest.raises(ValueError, match="limited to 4000 sites, but there are 4001"):
        Logit().fit(curves, y, coords)
    assert Logit(2, field_sd=0).fit(curves, y, coords).score(curves, y, coords=coords) > 0.5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_components": "auto"}, "n_components.*'loo'"),
        ({"n_components": 0.5}, "n_components must be an integer"),
        ({"max_components": -1}, "max_components must be at least 0"),
        ({"kernel": "gaussian"}, "kernel must be one of"),
        ({"geometry": "sphere"}, "geometry must be one of"),
        ({"solver": "sgd"}, "solver must be one of"),
        ({"field_sd": -1}, "field_sd must be a number"),
        ({"coefficient_sd": 1e6}, "coefficient_sd must be a number"),
        ({"range": 0}, "range must be above 0"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        Logit(**options).fit(*sites())


def test_bad_data_is_named_and_leaves_the_last_fit():
    curves, y, coords = sites()
    model = Logit(**FIXED, geometry="lonlat").fit(curves, y, coords)
    before = model.predict_proba(curves, coords)
    frame = pd.DataFrame(coords, columns=["lon", "lat"])
    frame.loc[2, "lat"] = np.nan
    for arguments, message in [
        ((curves, y, frame), "coords contains NaN in column 'lat', row 2"),
        ((curves, y, coords[1:]), r"coords must have shape \(60, 2\)"),
        ((curves, y, coords + 100), r"\(longitude, latitude\) in degrees, but row 0"),
        ((curves, y), "field_sd=1.2 needs coords"),
        ((sf.pack_sites(curves, coords), y, coords), "coords is given twice"),
        ((curves, y[1:], coords), "y has 59 labels"),
        ((curves, 0 * y, coords), "y has 1 class"),
        ((curves, np.where(y, y, np.nan), coords), "y contains NaN"),
        ((curves, np.where(y, "a", None), coords), "y has a missing class"),
        ((curves, pd.Series(np.where(y, "a", None), dtype="string"), coords), "y has a missing"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.fit(*arguments)
    assert_array_equal(model.predict_proba(curves, coords), before)
    with pytest.raises(ValueError, match="coords is needed"):
        model.predict(curves)
