import numpy as np

import splinefast as sf
from bench.data import additive
from bench.harness import Case, no_worse, once, our_threads
from bench.peers import EARTH_TERMS, GAM_FORMULA
from bench.r import r_peer

TITLE = "Default spline fits"
NOTE = f"""`SplineRegressor().fit` on normal predictors with correlation 0.5, up to 12 of them with
smooth or kinked effects, and unit noise. Errors are root mean squares against the true function at
5,000 new rows. `bam` has `discrete=TRUE`, as many threads as we do, and a cubic regression spline
for each predictor. earth's default is its faster setting, and "more terms" is `{EARTH_TERMS}`."""

NEW_ROWS = 5000


def earth(X, y, new, call="earth(X, y)"):
    return once(r_peer("earth", call, "predict(fit, new)", X=X, y=y, new=new))


def longer_earth(X, y, new):
    return earth(X, y, new, f"earth(X, y, {EARTH_TERMS})")


def bam(X, y, new, family="gaussian"):
    call = f"bam(formula, {family}, data, discrete = TRUE, nthreads = {our_threads()})"
    answer = 'predict(fit, data.frame(new), type = "response")'
    return once(r_peer("mgcv", call, answer, GAM_FORMULA, X=X, y=y, new=new))


def pygam(X, y, new):
    def run():
        from pygam import LinearGAM

        return LinearGAM(n_splines=10).fit(X, y)

    return run


def mgcv_rust(X, y, new):
    def run():
        import mgcv_rust

        return mgcv_rust.Gam().fit(X, y)

    return run


def error_at(new, truth):
    """The RMSE of a model at the new rows, or of its predictions there."""

    def error(fit):
        values = fit if isinstance(fit, np.ndarray) else fit.predict(new)
        return np.sqrt(np.mean((values - truth) ** 2))

    return error


def fit_case(rows, predictors, peers, goal):
    X, _, y = additive(rows, predictors)
    new, truth, _ = additive(NEW_ROWS, predictors, seed=1)
    return Case(
        f"{rows:,} × {predictors}",
        lambda: sf.SplineRegressor().fit(X, y),
        {name: make(X, y, new) for name, make in peers.items()},
        no_worse(error_at(new, truth), 2),
        goal,
    )


def cases():
    earths = {"earth": earth, "earth with more terms": longer_earth}
    python = {"pygam": pygam, "mgcv-rust": mgcv_rust}
    yield fit_case(500, 7, earths | {"bam": bam} | python, goal=5)
    yield fit_case(2000, 73, earths | {"bam": bam}, goal=10)
    yield fit_case(100_000, 10, earths | {"bam": bam} | python, goal=10)
    yield fit_case(20_000, 73, earths | {"bam": bam}, goal=10)
    yield fit_case(150, 1, {"earth": earth} | python, goal=2)
    yield fit_case(80, 400, {"earth": earth}, goal=2)
