from functools import partial

import numpy as np

import splinefast as sf
from bench.data import additive, regression_set
from bench.harness import Case, close, once
from bench.r import r_peer

TITLE = "Biresponse and PCA-spline models"
NOTE = """linearmodels' `SUR` is given the designs ready made, and fits by feasible GLS. The peer of
the PCA spline is `prcomp` and then earth, on the same components. For `"auto"`, earth chooses among
all that we do. Its time when told our count is shown, but not counted."""


def two_responses(rows, predictors):
    X, truth, y = additive(rows, predictors)
    noise = np.random.default_rng(1).standard_normal(rows)
    return X, np.column_stack([y, np.abs(X[:, :3]).sum(axis=1) + 0.7 * (y - truth + noise)])


def biresponse_case(rows, predictors, goal):
    X, Y = two_responses(rows, predictors)
    knots = [sf.knot_grid(X, 3), sf.knot_grid(X, 2)]
    designs = [sf.truncated_basis(X, own) for own in knots]

    def ours():
        model = sf.BiresponseSplineRegressor(knots=knots).fit(X, Y)
        return np.concatenate(
            [np.r_[pair] for pair in zip(model.intercept_, model.coef_, strict=True)]
        )

    def peer():
        from linearmodels.system import SUR

        equations = {f"y{index}": (Y[:, index], design) for index, design in enumerate(designs)}
        return SUR(equations).fit(method="gls", cov_type="unadjusted").params

    name = f"`BiresponseSplineRegressor.fit`, given knots, {rows:,} × {predictors}"
    return Case(name, ours, {"`SUR`": peer}, close(1e-8), goal)


def pca_spline_cases(name, X, Y):
    count = sf.PCASplineRegressor().fit(X, Y).n_components_

    def check(model, fitted):
        ratio = np.sqrt(model.rss_ / ((Y - fitted.reshape(Y.shape, order="F")) ** 2).sum(axis=0))
        # On few rows earth fits more terms than we do, and so has a lower training error.
        assert ratio.max() < 1.6

    def earth(count):
        call = f"earth(prcomp(X, scale. = TRUE, rank. = {count})$x, Y)"
        return once(r_peer("earth", call, "fit$fitted.values", X=X, Y=Y))

    def case(wanted, peers):
        fit = partial(sf.PCASplineRegressor(wanted).fit, X, Y)
        return Case(
            f"`PCASplineRegressor({wanted!r}).fit`, {name}", fit, peers, check, shown=("told",)
        )

    yield case(count, {"earth": earth(count)})
    yield case("auto", {"earth": earth(min(X.shape[1], len(X) // 3)), "told": earth(count)})


def cases():
    yield biresponse_case(100, 3, goal=2)
    yield biresponse_case(5000, 7, goal=10)
    yield biresponse_case(50_000, 7, goal=2)
    yield from pca_spline_cases("300 × 10", *two_responses(300, 10))
    yield from pca_spline_cases("30,000 × 73", *two_responses(30_000, 73))
    for name in ("nhanes_dxa_80x73", "nhanes_dxa"):
        yield from pca_spline_cases(name, *regression_set(name))
