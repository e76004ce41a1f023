from functools import partial

import numpy as np
from scipy import stats

import splinefast as sf
from bench.cases.basis import broadcast_basis
from bench.harness import Case, close, plain
from bench.sweep.estimators import name_of


def least_squares(X, y, knots):
    from statsmodels.regression.linear_model import OLS

    return OLS(y, broadcast_basis(plain(X), knots, 1)).fit()


def our_summary(model, X, y, is_printed):
    summary = model.fit(X, y).summary("classical")
    if is_printed:
        repr(summary)
    table = [summary.std_error, summary.p_values, summary.lower]
    return np.hstack([*table, summary.adjusted_r2, summary.p_value, summary.predictor_p_values])


def their_summary(X, y, knots, is_printed):
    fit = least_squares(X, y, knots)
    each = fit.pvalues[1:]
    if knots.size:
        blocks = np.split(np.eye(len(fit.params))[1:], len(knots))
        each = [fit.f_test(rows).pvalue for rows in blocks]
    if is_printed:
        str(fit.summary())
    table = [fit.bse, fit.pvalues, np.asarray(fit.conf_int())[:, 0]]
    return np.hstack([*table, fit.rsquared_adj, fit.f_pvalue, each])


def their_checks(fit):
    from statsmodels.regression.linear_model import OLS
    from statsmodels.stats.stattools import durbin_watson

    errors = np.asarray(fit.resid)
    scores = stats.zscore(errors, ddof=1)
    return np.hstack(
        [
            fit.get_influence().resid_studentized_internal,
            OLS(np.abs(errors), fit.model.exog).fit().fvalue,
            stats.shapiro(scores[:: -(-len(scores) // 5000)]).statistic,
            stats.ks_1samp(scores, stats.norm.cdf, method="asymp").statistic,
            durbin_watson(errors),
        ]
    )


def our_checks(model):
    checks = model.residual_checks()
    statistics = checks.glejser_f, checks.shapiro_w, checks.ks_d, checks.durbin_watson
    return np.append(checks.standardized, statistics)


def given_cases(data, model, knots):
    """For a model whose terms are given, so that statsmodels can fit it too."""
    X, y = data.X, data.y
    for is_printed in (False, True):
        yield Case(
            name_of(model, "summary") + ", classical" + ", printed" * is_printed,
            partial(our_summary, model, X, y, is_printed),
            {"statsmodels": partial(their_summary, X, y, knots, is_printed)},
            close(1e-8),
        )
    yield Case(name_of(model, "summary"), lambda: model.fit(X, y).summary(), {}, None)
    model.fit(X, y).summary()
    fit = least_squares(X, y, knots)

    def their_intervals(is_new):
        return fit.get_prediction(broadcast_basis(plain(X), knots, 1)).conf_int(is_new)

    def same_centres(ours, theirs):
        close(1e-8)(ours.fit, theirs.mean(axis=1))

    for is_new, method in enumerate(("confidence_interval", "prediction_interval")):
        yield Case(
            name_of(model, method),
            partial(getattr(model, method), X),
            {"statsmodels": partial(their_intervals, is_new)},
            same_centres,
        )
    peers = {"statsmodels": partial(their_checks, fit)}
    yield Case(name_of(model, "residual_checks"), partial(our_checks, model), peers, close(1e-7))


def cases(data):
    X, y, knots = data.X, data.y, data.knots
    yield from given_cases(data, sf.ABSRegressor(), knots[:, :0])
    model = sf.SplineRegressor(knots=knots)
    yield from given_cases(data, model, knots)

    x = X["x1"] if data.is_frame else X[:, 1]
    effect = partial(model.partial_effect, 1, x)
    yield Case(
        name_of(model, "partial_effect"),
        effect,
        {"`PPoly`": partial(model.ppoly(1), x)},
        close(1e-9),
    )

    chosen = sf.SplineRegressor().fit(X, y)
    # Their tests are made once and kept, which must not fall in a timed run.
    summary, pls = chosen.summary(), sf.PLSRegressor(4).fit(X, y)
    classes = y > np.median(y)
    for name, call in {
        name_of(chosen, "breakpoints"): partial(chosen.breakpoints, 2),
        name_of(chosen, "effect_interval"): partial(chosen.effect_interval, 1, x),
        name_of(chosen, "contributions"): partial(chosen.contributions, X),
        name_of(chosen, "importances"): chosen.importances,
        "`Summary.to_latex`": summary.to_latex,
        name_of(pls, "vip_") + ", with the fit": lambda: pls.fit(X, y).vip_,
        name_of(pls, "outliers") + ", with the fit": lambda: pls.fit(X, y).outliers(X),
        "`SplineClassifier.summary`": lambda: sf.SplineClassifier().fit(X, classes).summary(),
        name_of(model, "ppoly"): partial(chosen.ppoly, 1),
        name_of(model, "equation") + ", printed": lambda: repr(chosen.equation()),
        name_of(model, "summary") + ", after a search": lambda: chosen.fit(X, y).summary(),
        "`PCASplineRegressor.summary`": lambda: sf.PCASplineRegressor().fit(X, data.Y).summary(),
        "`PLSRegressor.summary`": lambda: sf.PLSRegressor().fit(X, y).summary(),
        "`classic_study`, 5 knotted predictors": lambda: sf.classic_study(
            X, y, grid=20, linear=range(5, len(knots))
        ),
    }.items():
        yield Case(name, call, {}, None)
