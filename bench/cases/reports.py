from functools import partial

import numpy as np
import pandas as pd

import splinefast as sf
from bench.data import additive, data_path
from bench.harness import Case, close

TITLE = "Reports"
NOTE = """Each comparison fits a model with given terms, and then finds the coefficient table, the
overall test and a test for each predictor. "Printed" cases also format the summary as text. The
peer is statsmodels' OLS, with `f_test` for a spline's predictors. The classic study and the default
summary after a search have no peer, only a time limit."""

SIZES = [(40, 3), (400, 13), (4000, 13), (4000, 130)]


def ours(model, X, y, is_printed):
    summary = model.fit(X, y).summary()
    if is_printed:
        repr(summary)
    table = [summary.std_error, summary.p_values, summary.lower]
    return np.hstack([*table, summary.adjusted_r2, summary.p_value, summary.predictor_p_values])


def statsmodels(X, y, knots, is_printed):
    from statsmodels.regression.linear_model import OLS

    blocks = [
        np.column_stack([x, np.maximum(x[:, None] - own, 0)])
        for x, own in zip(X.T, knots, strict=True)
    ]
    fit = OLS(y, np.column_stack([np.ones(len(y)), *blocks])).fit()
    each = fit.pvalues[1:]
    if knots.size:
        each = [
            fit.f_test(rows).pvalue for rows in np.split(np.eye(len(fit.params))[1:], len(knots))
        ]
    if is_printed:
        str(fit.summary())
    table = [fit.bse, fit.pvalues, fit.conf_int()[:, 0]]
    return np.hstack([*table, fit.rsquared_adj, fit.f_pvalue, each])


def cases():
    for rows, predictors in SIZES:
        X, _, y = additive(rows, predictors)
        quartiles = np.quantile(X, [0.25, 0.75], axis=0).T
        for name, model, knots in [
            ("linear", sf.ABSRegressor(), quartiles[:, :0]),
            ("spline", sf.SplineRegressor(knots=quartiles), quartiles),
        ]:
            for is_printed in (False, True):
                yield Case(
                    f"{name} summary{', printed' * is_printed}, {rows:,} × {predictors}",
                    partial(ours, model, X, y, is_printed),
                    {"statsmodels": partial(statsmodels, X, y, knots, is_printed)},
                    close(1e-9),
                )

    X, _, y = additive(400, 13)
    for name, model in [
        ("automatic knots", sf.SplineRegressor()),
        ("2 knots", sf.SplineRegressor(2)),
        ("PCA spline", sf.PCASplineRegressor()),
        ("PLS", sf.PLSRegressor()),
    ]:
        yield Case(
            f"default summary, {name}, 400 × 13 (limit 0.2 s)", model.fit(X, y).summary, {}, None
        )

    table = pd.read_csv(data_path("published/idi.csv"))
    study = partial(sf.classic_study, table.iloc[:, 2:], table["Y_IDI"], grid=28)
    yield Case("classic study, democracy index (limit 50 ms)", study, {}, None)
