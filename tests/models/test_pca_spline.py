import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

import brute_force
import splinefast as sf
from brute_force import held_out_errors
from reference_data import manifest, regression_set


def latent_data(rows=200):
    random = np.random.default_rng(0)
    factors = random.standard_normal((rows, 2))
    X = np.repeat(factors, [5, 3], axis=1) + 0.2 * random.standard_normal((rows, 8))
    Y = np.column_stack([np.abs(factors[:, 0]), factors[:, 1] ** 2 + factors[:, 0]])
    return X, Y + 0.2 * random.standard_normal((rows, 2))


def test_scores_form_is_a_biresponse_spline_on_the_components():
    X, Y = latent_data()
    model = sf.PCASplineRegressor(3).fit(X, Y)
    pca = PCA(3).fit(StandardScaler().fit_transform(X))
    np.testing.assert_allclose(np.abs(model.components_), np.abs(pca.components_), atol=1e-10)
    np.testing.assert_allclose(model.explained_variance_ratio_, pca.explained_variance_ratio_)
    scores = model.scores(X)
    np.testing.assert_allclose(model.loadings_, np.corrcoef(scores.T, X.T)[:3, 3:], atol=1e-10)
    expected = sf.BiresponseSplineRegressor().fit(scores, Y).predict(scores)
    np.testing.assert_allclose(model.predict(X), expected, atol=1e-12)


@pytest.mark.parametrize("n_components", ["auto", 0.9])
def test_the_count_is_that_of_the_factors(n_components):
    X, Y = latent_data()
    model = sf.PCASplineRegressor(n_components).fit(X, Y)
    assert model.n_components_ == 2
    assert model.score(X, Y) > 0.85


def test_two_stage_exposes_each_stage():
    X, Y = latent_data()
    model = sf.PCASplineRegressor(2, method="two-stage", max_predictors=3, max_knots=4).fit(X, Y)
    fitted = []
    for stage, loadings, scores in zip(
        model.component_splines_, model.loadings_, model.scores(X).T, strict=True
    ):
        assert set(stage.predictors) == set(np.argsort(-np.abs(loadings))[:3])
        kept = X[:, stage.predictors]
        for x, knots in zip(kept.T, stage.knots, strict=True):
            np.testing.assert_allclose(knots, np.linspace(x.min(), x.max(), len(knots) + 2)[1:-1])
        design = brute_force.basis(kept, stage.knots, 1)
        expected = np.linalg.lstsq(design, scores)[0]
        np.testing.assert_allclose([stage.intercept, *stage.coef], expected, atol=1e-9)
        fitted.append(design @ expected)
        assert stage.gcv == pytest.approx(stage.gcv_by_count.min())
        changed = [sf.knot_grid(kept[:, 0], 3, spacing="uniform")[0], *stage.knots[1:]]
        rss, rank, _ = brute_force.fit(kept, scores, changed)
        assert stage.mse_by_count[0, 2] == pytest.approx(rss / 200)
        assert stage.gcv_by_count[0, 2] == pytest.approx(brute_force.gcv(rss, rank, 200))

    design = np.column_stack([np.ones(200), *fitted])
    expected = np.linalg.lstsq(design, Y)[0]
    np.testing.assert_allclose(model.coef_, expected[1:].T, atol=1e-9)
    np.testing.assert_allclose(model.predict(X), design @ expected, atol=1e-9)
    composed = (
        sf.truncated_basis(X, model.composed_knots_, intercept=False) @ model.composed_coef_.T
    )
    np.testing.assert_allclose(model.composed_intercept_ + composed, design @ expected, atol=1e-9)


def test_the_threshold_chooses_the_predictors():
    X, Y = latent_data()
    kept = [
        sf.PCASplineRegressor(1, method="two-stage", loading_threshold=threshold)
        .fit(X, Y)
        .component_splines_[0]
        .predictors
        for threshold in (0, 0.5, 1)
    ]
    assert list(map(len, kept)) == [8, 5, 1]


@pytest.mark.parametrize("method", ["scores", "two-stage"])
@pytest.mark.parametrize("name", ["nhanes_dxa", "nhanes_dxa_80x73", "nhanes_dxa_80x73_exact"])
def test_the_main_job_runs_on_body_composition(name, method):
    X, Y = regression_set(name)
    model = sf.PCASplineRegressor(method=method).fit(X, Y)
    np.testing.assert_allclose(model.rss_, ((Y - model.predict(X)) ** 2).sum(), rtol=1e-8)
    assert (model.rss_ <= (1 + 1e-12) * len(Y) * Y.var(ddof=0)).all()


def test_beats_cross_validated_pls_on_tecator():
    X, Y = regression_set("tecator")
    ours, theirs = (
        held_out_errors(model, X, Y["fat"])
        for model in (sf.PCASplineRegressor(), sf.PLSRegressor())
    )
    assert ours < min(theirs, manifest()["tecator"]["cv_rmse"]["ridge"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_components": 0}, "n_components must be at least 1"),
        ({"n_components": 1.5}, "as a share of the variance"),
        ({"method": "paper"}, "method must be one of"),
        ({"method": "two-stage", "loading_threshold": 2}, "loading_threshold must be"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        sf.PCASplineRegressor(**options).fit(*latent_data(30))


@pytest.mark.parametrize("options", [{}, {"n_knots": 1}, {"n_average": 3}, {"family": "huber"}])
def test_rounding_puts_no_training_row_on_the_other_side_of_a_step(options):
    X, Y = latent_data()
    model = sf.PCASplineRegressor(degree=0, **options).fit(X, Y[:, 0])
    assert len(np.concatenate(model.knots_))
    for factor in (1 - 1e-15, 1 + 1e-15):
        np.testing.assert_allclose(model.predict(X * factor), model.predict(X), atol=1e-12)
