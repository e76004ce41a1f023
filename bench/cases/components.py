"""PCR and PLS: leave-one-out curves and plain fits."""

import io
from contextlib import redirect_stdout
from functools import partial

import numpy as np

import splinefast as sf
from bench.data import additive, regression_set
from bench.harness import Case, best_time, close, fastest, our_threads
from bench.r import r_peer

TITLE = "PCR and PLS"
NOTE = """Leave-one-out errors are for up to 30 components, and plain fits have 10. "Within" is the
largest relative difference between a peer's curve and ours. R refits every fold, so it is not run
on nhanes_dxa."""

COMPONENTS = 30
# R refits every fold, which takes minutes on more rows than this, so it is then left out.
MANY_ROWS = 250


def r_pls(name, X, Y, method, scale):
    """The peer, if it is quick enough, whose answer is R's RMSEP from one component on."""
    timed = (
        f'pls:::mvrCv(X, Y, {COMPONENTS}, method = "{method}", scale = {str(scale).upper()}, '
        "segments = as.list(seq_len(nrow(X))))"
    )
    peer = r_peer("pls", timed, "sqrt(fit$PRESS / nrow(X))", X=X, Y=Y)
    return {name: peer} if len(X) <= MANY_ROWS else {}


def ikpls_curve(X, Y, algorithm, scale, jobs):
    from ikpls.fast_cross_validation.numpy import PLS

    model = PLS(algorithm=algorithm, scale_X=scale, scale_Y=scale, ddof=1)
    folds = np.arange(len(X))
    with redirect_stdout(io.StringIO()):
        errors = model.cross_validate(
            X, Y, COMPONENTS, folds, lambda y, fit: (y - fit)[:, 0], n_jobs=jobs, verbose=0
        )
    return np.sqrt(np.mean(np.square(list(errors.values())), axis=0))


def fastest_ikpls(X, Y, scale):
    """Over its two algorithms, and one process or all."""
    runs = (
        best_time(partial(ikpls_curve, X, Y, algorithm, scale, jobs))
        for algorithm in ((1, 2) if len(X) <= MANY_ROWS else (2,))
        for jobs in {1, our_threads()}
    )
    return fastest(runs)


def same_curve(ours, theirs):
    # The peers' kernel algorithms lose digits in the last components.
    np.testing.assert_allclose(ours.ravel(), theirs.ravel(), rtol=1e-4)
    return f"within {np.abs(ours.ravel() / theirs.ravel() - 1).max():.0e}"


def curve(estimator, X, Y, scale):
    return estimator(max_components=COMPONENTS, scale=scale).fit(X, Y).rmsep_[1:]


def leave_one_out_cases(name, X, Y):
    wide = X.shape[1] > len(X)
    for scale in (False, True):
        label = f"leave-one-out, {name}, {'scaled' if scale else 'unscaled'}"
        headline = name == "tecator" and not scale
        yield Case(
            f"PCR {label}",
            partial(curve, sf.PCRegressor, X, Y, scale),
            r_pls("R pls", X, Y, "svdpc", scale),
            same_curve,
            goal=20 if headline else 3,
        )
        peers = {"ikpls": partial(fastest_ikpls, X, Y, scale)}
        peers |= r_pls("R pls", X, Y, "kernelpls", scale)
        if wide:
            peers |= r_pls("R pls, wide kernel", X, Y, "widekernelpls", scale)
        yield Case(
            f"PLS {label}",
            partial(curve, sf.PLSRegressor, X, Y, scale),
            peers,
            same_curve,
            goal=10 if headline else 3,
            # R never scales the responses, which makes a different model if there are several.
            shown=("R pls",) if scale and Y.shape[1] > 1 else (),
        )


def plain_cases(name, X, y, count=10):
    from sklearn.cross_decomposition import PLSRegression
    from sklearn.decomposition import PCA
    from sklearn.linear_model import LinearRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    solvers = ["full", "arpack"] if X.shape[1] > len(X) else ["covariance_eigh"]

    pipelines = {
        f"scikit-learn {solver}": make_pipeline(
            StandardScaler(), PCA(count, svd_solver=solver), LinearRegression()
        )
        for solver in solvers
    }
    for method, ours, peers in (
        ("PCR", sf.PCRegressor(count), pipelines),
        ("PLS", sf.PLSRegressor(count), {"scikit-learn": PLSRegression(count)}),
    ):
        yield Case(
            f"{method} fit, {name}",
            partial(ours.fit, X, y),
            {peer: partial(model.fit, X, y) for peer, model in peers.items()},
            lambda ours, theirs: close(1e-7)(ours.predict(X), theirs.predict(X)),
        )


def cases():
    for name in ("tecator", "gasoline_nir", "nhanes_dxa"):
        X, Y = regression_set(name)
        yield from leave_one_out_cases(name, X, Y)
        yield from plain_cases(name, X, Y[:, 0].copy())
    for rows, predictors in ((350, 700), (200_000, 73)):
        X, _, y = additive(rows, predictors)
        yield from plain_cases(f"{rows:,} × {predictors}", X, y)
