"""The textbook tables, against statsmodels and NIST."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import linalg, stats

import splinefast as sf
from reference_data import nist_problem
from splinefast.data.columns import Columns
from splinefast.data.source import Rows
from splinefast.fitting.objective import Objective
from splinefast.search.choice import Chooser
from splinefast.search.plan import Options


def assert_close(ours, theirs):
    assert_allclose(ours, theirs, rtol=1e-9)


@pytest.fixture
def data():
    random = np.random.default_rng(0)
    X = random.uniform(-1, 3, (120, 4))
    y = np.abs(X[:, 0] - 1) + np.minimum(X[:, 1], 1) + 0.3 * random.standard_normal(120)
    return X, y, random.uniform(0.5, 3, 120)


def assert_same_table(summary, fit):
    assert_close(summary.coef, fit.params)
    assert_close(summary.std_error, fit.bse)
    assert_close(summary.t_values, fit.tvalues)
    assert_close(summary.p_values, fit.pvalues)
    assert_close(np.transpose([summary.lower, summary.upper]), fit.conf_int())
    assert_same_totals(summary, fit)


def assert_same_totals(summary, fit):
    assert_close([summary.r2, summary.adjusted_r2], [fit.rsquared, fit.rsquared_adj])
    assert_close([summary.f_statistic, summary.p_value], [fit.fvalue, fit.f_pvalue])
    assert_close([summary.mse, summary.residual_variance], [fit.ssr / fit.nobs, fit.scale])
    assert_close(summary.anova["sum_of_squares"][:2], [fit.ess, fit.ssr])
    assert (summary.df_model, summary.df_residual) == (fit.df_model, fit.df_resid)


def assert_same_intervals(model, X, fit, design):
    frame = fit.get_prediction(design, weights=np.full(len(X), 2.0)).summary_frame(0.1)
    mean = model.confidence_interval(X, level=0.9)
    new = model.prediction_interval(X, level=0.9, sample_weight=np.full(len(X), 2.0))
    assert_close(mean.to_frame(), frame[["mean", "mean_ci_lower", "mean_ci_upper"]])
    assert_close(new.to_frame(), frame[["mean", "obs_ci_lower", "obs_ci_upper"]])


def test_linear_regression(data):
    X, y, weights = data
    model = sf.ABSRegressor().fit(X, y, weights)
    fit = sm.WLS(y, sm.add_constant(X), weights).fit()
    summary = model.summary()
    assert_same_table(summary, fit)
    assert_close(summary.predictor_p_values, fit.pvalues[1:])
    assert_close(summary.gcv, 120 * fit.ssr / 115**2)
    assert_same_intervals(model, X[:7] * 3, fit, sm.add_constant(X[:7] * 3))


def test_without_an_intercept(data):
    X, y, weights = data
    model = sf.ABSRegressor(fit_intercept=False).fit(X, y, weights)
    summary, fit = model.summary(), sm.WLS(y, X, weights).fit()
    assert_same_totals(summary, fit)
    assert_close(summary.to_frame()["std_error"], fit.bse)
    assert summary.coef[0] == 0
    assert_same_intervals(model, X[:7], fit, X[:7])


def test_many_predictors():
    random = np.random.default_rng(1)
    X, y = random.standard_normal((300, 170)), random.standard_normal(300)
    assert_same_table(sf.ABSRegressor().fit(X, y).summary(), sm.OLS(y, sm.add_constant(X)).fit())


@pytest.mark.parametrize("degree", [0, 1, 2])
def test_fixed_counts(data, degree):
    X, y, weights = data
    model = sf.SplineRegressor(2, degree=degree, grid=6).fit(X, y, weights)
    design = sf.truncated_basis(X, model.knots_, degree=degree)
    fit = sm.WLS(y, design, weights).fit()
    summary = model.summary("classical")
    assert_same_table(summary, fit)
    blocks = np.split(np.eye(design.shape[1])[1:], 4)
    assert_close(summary.predictor_p_values, [fit.f_test(block).pvalue for block in blocks])
    assert "conditional on the knots" in summary.notes[0]

    given = sf.SplineRegressor(knots=model.knots_, degree=degree).fit(X, y, weights)
    assert_same_table(given.summary("classical"), fit)


@pytest.mark.parametrize("degree", [0, 1, 2])
def test_given_knots_keep_the_textbook_unless_the_errors_are_uneven(data, degree):
    X, _, weights = data
    noise, knots = np.random.default_rng(1).standard_normal(120) / np.sqrt(weights), [[0, 1.5]] * 4
    design = sf.truncated_basis(X, knots, degree=degree)
    model = sf.SplineRegressor(knots=knots, degree=degree).fit(X, noise, weights)
    assert_same_table(model.summary(), fit := sm.WLS(noise, design, weights).fit())
    assert_same_intervals(model, X[:7], fit, design[:7])

    uneven = noise * np.exp(X[:, 0])
    robust = sm.OLS(uneven * np.sqrt(weights), design * np.sqrt(weights)[:, None]).fit(
        cov_type="HC2"
    )
    assert_close(model.fit(X, uneven, weights).summary().std_error, robust.bse)


def test_an_automatic_model_counts_only_its_own_terms(data):
    X, y, _ = data
    model = sf.SplineRegressor().fit(X, y)
    spline = model._model.function.each[0]
    assert (spline.basis.records["side"] < 0).any()
    summary = model.summary("classical")
    fit = sm.OLS(y, spline.basis.values(X)).fit()
    assert_same_totals(summary, fit)
    assert_close(summary.coef, [model.intercept_, *model.coef_])
    to_textbook = spline.textbook_map()
    errors = np.sqrt(np.diag(to_textbook @ fit.cov_params() @ to_textbook.T))
    assert_close(summary.std_error, np.where(errors > 0, errors, np.nan))
    assert np.array_equal(np.isnan(summary.predictor_p_values), ~model.active_)
    assert len(summary.coefficients) == summary.used.sum() < len(summary.coef)


def test_an_average_has_the_covariance_of_its_mean_fit(data):
    X, y, _ = data
    model = sf.SplineRegressor(n_average=5, shrinkage=0).fit(X, y)
    textbook = sf.truncated_basis(X, model.knots_)
    hats = []
    chooser = Chooser(Rows.read(X, y, None, 1), Columns(X.shape[1]), Objective())
    for basis in chooser.choose(Options(n_average=5)).members:
        design = basis.values(X)
        hats.append(design @ np.linalg.pinv(design))
    to_coefficients = np.linalg.pinv(textbook) @ np.mean(hats, axis=0)
    summary = model.summary("classical")
    errors = np.linalg.norm(to_coefficients, axis=1) * np.sqrt(summary.residual_variance)
    assert_allclose(summary.std_error[summary.used], errors[summary.used], rtol=1e-7)


def test_a_joint_fit_has_the_errors_of_generalised_least_squares(data):
    X, y, weights = data
    Y = np.column_stack([y, 100 * (X[:, 2] + y - np.abs(X[:, 0] - 1) + np.sin(50 * X[:, 3]) / 2)])
    knots = [[[1], [1], [], []], [[], [0.5], [2], [0]]]
    model = sf.BiresponseSplineRegressor(knots=knots).fit(X, Y, weights)
    assert model.coupled_.all()
    designs = [sf.truncated_basis(X, own) for own in knots]
    sigma = np.kron(model.covariance_, np.diag(1 / weights))
    fit = sm.GLS(Y.T.ravel(), linalg.block_diag(*designs), sigma).fit()
    summary = model.summary("classical")
    units = np.repeat(summary.residual_variance / np.diag(model.covariance_), [7, 8])
    assert_close(np.concatenate(summary.coef), fit.params)
    covariance = fit.normalized_cov_params
    assert_close(np.concatenate(summary.std_error), np.sqrt(np.diag(covariance) * units))
    wald = fit.f_test(np.eye(15)[1:7], cov_p=covariance * units[0])
    assert_close(summary["y0"].f_statistic, wald.fvalue)
    errors = (Y - model.predict(X)) * np.sqrt(weights)[:, None]
    products = errors.T @ errors
    expected = products[0, 1] / np.sqrt(products[0, 0] * products[1, 1])
    assert_close(summary.residual_correlation[0, 1], expected)


@pytest.mark.parametrize("estimator", [sf.PCRegressor, sf.PLSRegressor])
def test_components_are_regressed_on_as_given(data, estimator):
    X, y, weights = data
    model = estimator(2).fit(X, y, weights)
    fit = sm.WLS(y, sm.add_constant(model.scores_), weights).fit()
    summary = model.summary("classical")
    assert_same_totals(summary, fit)
    slopes = (model.components_ / model.scale_).T
    to_units = np.block([[1, -model.mean_ @ slopes], [np.zeros((4, 1)), slopes]])
    assert_close(summary.coef, [model.intercept_, *model.coef_])
    assert_close(summary.std_error, np.sqrt(np.diag(to_units @ fit.cov_params() @ to_units.T)))


def test_partial_least_squares_errors_match_the_spread_of_its_coefficients():
    random, slopes, errors = np.random.default_rng(0), [], []
    for _ in range(100):
        X = random.standard_normal((80, 4)) + random.standard_normal((80, 1))
        summary = sf.PLSRegressor(2).fit(X, X[:, 0] + random.standard_normal(80)).summary()
        slopes.append(summary.coef)
        errors.append(summary.std_error)
    assert_allclose(np.mean(errors, axis=0), np.std(slopes, axis=0), rtol=0.25)
    assert np.isnan([summary.adjusted_r2, summary.gcv, *summary.p_values]).all()


def test_two_stage_is_a_regression_on_the_fitted_components(data):
    X, y, _ = data
    model = sf.PCASplineRegressor(2, method="two-stage", max_knots=2).fit(X, y)
    design = sm.add_constant(np.transpose([own.spline(X) for own in model.component_splines_]))
    fit = sm.WLS(y, design).fit()
    assert_same_table(model.summary(), fit)
    assert_same_intervals(model, X[:7], fit, design[:7])


@pytest.mark.parametrize("offset", [0, 1e6])
def test_dependent_columns_are_marked(data, offset):
    X, y, _ = data
    X = X + offset
    wide = np.column_stack([X, X[:, 0] + X[:, 1], np.full(120, 36.6)])
    model = sf.ABSRegressor().fit(wide, y)
    summary, fit = model.summary(), sm.OLS(y, sm.add_constant(X - offset)).fit()
    assert_allclose([summary.f_statistic, summary.df_model], [fit.fvalue, 4], rtol=1e-8)
    assert summary.estimable[1:].tolist() == [False, False, True, True, False, False]
    assert_allclose(summary.std_error[3:5], fit.bse[3:], rtol=1e-8)
    assert np.isnan(summary.predictor_p_values).tolist() == [True, True, False, False, True, True]
    assert "not estimable" in repr(summary.coefficients)
    assert np.isfinite(model.confidence_interval(wide).upper).all()
    assert np.isinf(model.confidence_interval(wide + np.eye(6)[0]).upper).all()


def test_a_predictors_test_has_the_rank_that_it_adds(data):
    X, y, _ = data
    X = np.column_stack([X[:, :2], X[:, 0]])
    knots = [[0, 1], [1, 7], [2]]
    summary = sf.SplineRegressor(knots=knots).fit(X, y).summary()
    design = sf.truncated_basis(X, knots)
    rss = sf.lstsq(design, y).rss
    for index, (columns, df) in enumerate([([1, 2, 3], 2), ([4, 5, 6], 2), ([7, 8], 1)]):
        gain = sf.lstsq(np.delete(design, columns, axis=1), y).rss - rss
        assert summary.predictors["df"][index] == df
        assert_close(summary.predictors["F"][index], gain / df / (rss / 113))


def test_residual_checks(data):
    X, y, weights = data
    model = sf.SplineRegressor(1, grid=5).fit(X, y, weights)
    design, roots = sf.truncated_basis(X, model.knots_), np.sqrt(weights)
    fit = sm.OLS(y * roots, design * roots[:, None]).fit()
    checks, glejser = model.residual_checks(), sm.OLS(np.abs(fit.resid), design).fit()
    assert_close(checks.leverage, fit.get_influence().hat_matrix_diag)
    assert_close(checks.standardized, fit.get_influence().resid_studentized_internal)
    assert_close([checks.glejser_f, checks.glejser_p], [glejser.fvalue, glejser.f_pvalue])
    assert_close([checks.shapiro_w, checks.shapiro_p], list(stats.shapiro(fit.resid)))
    assert_close(checks.durbin_watson, sm.stats.durbin_watson(fit.resid))
    assert_close(checks.ks_d, stats.kstest(stats.zscore(fit.resid, ddof=1), "norm").statistic)


# Rounding Filip's powers to float64 leaves about 7 digits. Wampler 1 and 2 are exact fits.
NIST_DIGITS = {"Norris": 13, "Pontius": 13, "NoInt1": 14, "NoInt2": 14, "Filip": 7, "Longley": 12}
NIST_DIGITS |= {f"Wampler{number}": 12 for number in range(1, 6)}


@pytest.mark.parametrize(("name", "digits"), NIST_DIGITS.items())
def test_nist_standard_errors(name, digits):
    design, y, certified = nist_problem(name)
    has_intercept = (design[:, 0] == 1).all()
    x = design[:, int(has_intercept) :]
    summary = sf.ABSRegressor(fit_intercept=has_intercept).fit(x, y).summary()
    expected = np.array(certified["standard_errors"], float)
    tolerance = 10.0**-digits
    atol = 0 if expected.any() else tolerance
    assert_allclose(summary.std_error[summary.used], expected, rtol=tolerance, atol=atol)
