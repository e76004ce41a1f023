import numpy as np

import splinefast as sf
from bench.data import additive
from bench.harness import Case, Timed
from bench.r import r_peer

TITLE = "Default spline fits"
NOTE = """`SplineRegressor().fit` on normal predictors with correlation 0.5, up to 12 of them with
smooth or kinked effects, and unit noise. Errors are root mean squares against the true function at
5,000 new rows. `bam` has `discrete=TRUE`, two threads and a cubic regression spline for each
predictor. For a million rows it is timed on a fifth of them, and its time is multiplied by 5."""

FORMULA = """
data <- data.frame(X, y = y[, 1])
formula <- reformulate(sprintf('s(X%d, bs = "cr")', seq_len(ncol(X))), "y")
"""


def earth(X, y, new):
    return r_peer("earth", "earth(X, y)", "predict(fit, new)", X=X, y=y, new=new)


def bam(X, y, new, share=1):
    rows = len(X) // share
    call = "bam(formula, data = data, discrete = TRUE, nthreads = 2)"
    answer = "predict(fit, data.frame(new))"
    peer = r_peer("mgcv", call, answer, FORMULA, X=X[:rows], y=y[:rows], new=new)

    def scaled():
        timed = peer()
        return Timed(share * timed.seconds, timed.answer)

    return scaled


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


def fit_case(rows, predictors, peers, goal):
    X, _, y = additive(rows, predictors)
    new, truth, _ = additive(5000, predictors, seed=1)

    def error(fit):
        values = fit if isinstance(fit, np.ndarray) else fit.predict(new)
        return np.sqrt(np.mean((values - truth) ** 2))

    def check(ours, theirs):
        assert error(ours) < 2 * error(theirs)
        return f"error {error(theirs):.3f} against our {error(ours):.3f}"

    timed = {name: make(X, y, new) for name, make in peers.items()}
    return Case(
        f"{rows:,} × {predictors}", lambda: sf.SplineRegressor().fit(X, y), timed, check, goal
    )


def threads_case(rows, predictors):
    X, _, y = additive(rows, predictors)

    def fit(n_threads):
        return np.concatenate(sf.SplineRegressor(n_threads=n_threads).fit(X, y).knots_)

    name = f"{rows:,} × {predictors}, two threads against one"
    return Case(
        name, lambda: fit(2), {"one thread": lambda: fit(1)}, np.testing.assert_array_equal, 1.7
    )


def cases():
    every = {"earth": earth, "bam": bam, "pygam": pygam, "mgcv-rust": mgcv_rust}
    yield fit_case(500, 7, every, goal=5)
    yield fit_case(2000, 73, {"earth": earth, "bam": bam}, goal=10)
    yield fit_case(100_000, 10, every, goal=10)
    yield fit_case(20_000, 73, {"earth": earth, "bam": bam}, goal=10)
    yield fit_case(1_000_000, 73, {"bam": lambda *data: bam(*data, share=5)}, goal=10)
    yield fit_case(150, 1, {"earth": earth, "pygam": pygam, "mgcv-rust": mgcv_rust}, goal=2)
    yield fit_case(80, 400, {"earth": earth}, goal=2)
    for shape in [(100_000, 10), (20_000, 73), (1_000_000, 73)]:
        yield threads_case(*shape)
