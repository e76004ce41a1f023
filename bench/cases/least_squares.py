from functools import partial

import numpy as np
import scipy.linalg

import splinefast as sf
from bench.harness import Case, close

TITLE = "Least squares"
NOTE = """Two right-hand sides. The peers are `scipy.linalg.lstsq` with `check_finite=False` and a
cut-off of 1e-13, and `numpy.linalg.lstsq`. LAPACK's `gels` does not find the rank, so it is shown
but not counted. Nor are the normal equations with Cholesky, which also square the condition number:
the notes give their error, relative to the largest coefficient."""

SWEEP = [(5, 2), (20, 5), (10, 30), (200, 20), (300, 300), (40, 5000), (10**4, 10), (10**6, 3)]


def matrix(rows, columns, rank=None, condition=None, order="C"):
    random = np.random.default_rng(0)
    a = random.standard_normal((rows, rank or columns))
    if rank:
        a = a @ random.standard_normal((rank, columns))
    if condition:
        rotation = np.linalg.qr(random.standard_normal((columns, columns))).Q
        a = a * np.geomspace(1, 1 / condition, columns) @ rotation
    return np.asarray(a, order=order), random.standard_normal((rows, 2))


def lapack(driver, a, b):
    return scipy.linalg.lstsq(a, b, cond=1e-13, check_finite=False, lapack_driver=driver)[0]


def gels(a, b):
    size = int(scipy.linalg.lapack.dgels_lwork(*a.shape, b.shape[1])[0])
    padded = b if len(a) >= a.shape[1] else np.vstack([b, np.zeros((a.shape[1] - len(a), 2))])
    return scipy.linalg.lapack.dgels(a, padded, lwork=size)[1]


def cholesky(a, b):
    """None where the factorisation fails."""
    is_wide = len(a) < a.shape[1]
    products, side = (a @ a.T, b) if is_wide else (a.T @ a, a.T @ b)
    _, x, failure = scipy.linalg.lapack.dposv(products.T, side, overwrite_a=True)
    return None if failure else a.T @ x if is_wide else x


def error_of(ours, theirs):
    if theirs is None:
        return "fails"
    return f"error {np.abs(ours - theirs).max() / np.abs(ours).max():.0e}"


PEERS = {
    "gelsy": partial(lapack, "gelsy"),
    "gelsd": partial(lapack, "gelsd"),
    "NumPy": lambda a, b: np.linalg.lstsq(a, b, rcond=1e-13)[0],
    "gels": gels,
}


def case(name, a, b, goal, tolerance=1e-8, **options):
    peers = {peer: partial(solve, a, b) for peer, solve in (PEERS | {"Cholesky": cholesky}).items()}
    ours, shown = lambda: sf.lstsq(a, b, **options).x, ("gels", "Cholesky")
    return Case(name, ours, peers, close(tolerance), goal, shown, notes={"Cholesky": error_of})


def cases():
    yield case("80 × 74", *matrix(80, 74), goal=2)
    for rows, columns in [(2000, 100), (100_000, 74), (5000, 1000)]:
        yield case(f"{rows:,} × {columns:,}", *matrix(rows, columns), goal=3)
    yield case("2,000 × 100, condition 1e6", *matrix(2000, 100, condition=1e6), 2, tolerance=1e-6)
    yield case("100,000 × 74, rank 50", *matrix(100_000, 74, rank=50), goal=2)
    ill = matrix(100_000, 74, condition=1e10)
    yield case("100,000 × 74, condition 1e10", *ill, goal=1.5, tolerance=1e-3)
    yield case("2,000 × 2,000, rank 40", *matrix(2000, 2000, rank=40), goal=10)

    a, b = matrix(80_000, 74)
    a, b = a.reshape(1000, 80, 74), b.reshape(1000, 80, 2)
    loops = {peer: lambda f=solve: list(map(f, a, b)) for peer, solve in PEERS.items()}
    yield Case("1,000 of 80 × 74", lambda: sf.lstsq(a, b).x, loops, close(1e-8), 4, ("gels",))

    for rows, columns in SWEEP:
        for order in "CF":
            name = f"{rows:,} × {columns:,}, {order} order"
            yield case(name, *matrix(rows, columns, order=order), goal=2)
    a, b = matrix(80, 1000)
    yield case("80 × 1,000, mixed units", a * np.geomspace(1e-2, 1e2, 1000), b, goal=2)
    a, b = matrix(100_000, 74)
    peers = {"`dsyrk`": lambda: scipy.linalg.blas.dsyrk(1.0, a.T)}
    name = "100,000 × 74, beside BLAS's product AᵀA alone"
    yield Case(name, lambda: sf.lstsq(a, b), peers, None, shown=("`dsyrk`",))
    a, b = matrix(2000, 100)
    yield case("2,000 × 100, 100 right-hand sides", a, a**2, goal=2)
