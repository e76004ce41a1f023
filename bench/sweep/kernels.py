from functools import partial

import numpy as np
import scipy.linalg

import splinefast as sf
from bench.cases.basis import broadcast_basis, multiplied_basis
from bench.cases.knot_search import columns_of, gram_scores, relatively_close
from bench.cases.least_squares import PEERS
from bench.harness import Case, close, once, plain
from bench.r import r_peer


def pivoted_qr(a, mode):
    return scipy.linalg.qr(plain(a), mode=mode, pivoting=True, check_finite=False)


def pivoted_triangle(a):
    """The rows of R up to the rank, and the columns' order."""
    (packed, _), _, order = pivoted_qr(a, "raw")
    pivots = np.abs(packed.diagonal())
    return np.triu(packed[: np.count_nonzero(pivots > 1e-12 * pivots[0])]), order


def qr_covariance(a):
    triangle, order = pivoted_triangle(a)
    inverse = scipy.linalg.lapack.dtrtri(triangle)[0][np.argsort(order)]
    return inverse @ inverse.T


def qr_null_space(a):
    triangle, order = pivoted_triangle(a)
    rank = len(triangle)
    dependencies = scipy.linalg.solve_triangular(*np.hsplit(triangle, [rank]), check_finite=False)
    basis = np.vstack([-dependencies, np.eye(len(order) - rank)])[np.argsort(order)]
    return np.linalg.qr(basis).Q


def qr_leverages(a):
    vectors = pivoted_qr(a, "economic")[0]
    return np.einsum("ij,ij->i", vectors, vectors)


def same_span(ours, theirs):
    close(1e-8)(ours @ (ours.T @ theirs), theirs)


def factorization_cases(data):
    X, y = data.X, data.y
    deficient = data.held(np.column_stack([data.values, data.values[:, :2].sum(axis=1)]))

    def same_products(ours, theirs):
        root = theirs[0][:, np.argsort(theirs[1])]
        close(1e-12)(ours.T @ ours, root.T @ root)

    for method, a, peer, check in [
        ("root", X, pivoted_triangle, same_products),
        ("search_vectors", X, lambda a: pivoted_qr(a, "economic")[0], same_span),
        ("leverages", X, qr_leverages, close(1e-10)),
        ("covariance", X, qr_covariance, close(1e-9)),
        ("null_space", deficient, qr_null_space, same_span),
    ]:
        yield Case(
            f"`Factorization.{method}`",
            lambda method=method, a=a: getattr(sf.Factorization(a), method)(),
            {"Pivoted QR": partial(peer, a)},
            check,
        )

    factorization, (vectors, triangle, order) = sf.Factorization(X), pivoted_qr(X, "economic")
    places = np.argsort(order)

    def solve_again():
        sides = plain(y) @ vectors
        return scipy.linalg.solve_triangular(triangle, sides, check_finite=False)[places]

    peers = {"Stored Q and R": solve_again}
    yield Case("`Factorization.solve`", lambda: factorization.solve(y).x, peers, close(1e-9))


def cases(data):
    X, y, knots = data.X, data.y, data.knots
    peers = {
        name: lambda solve=PEERS[name]: solve(plain(X), plain(y))
        for name in ("gelsy", "gelsd", "NumPy")
    }
    yield Case("`lstsq`", lambda: sf.lstsq(X, y).x, peers, close(1e-9))
    yield from factorization_cases(data)

    peers = {"`np.quantile`": lambda: np.quantile(plain(X), np.arange(1, 11) / 11, axis=0).T}
    yield Case("`knot_grid`", lambda: sf.knot_grid(X, 10), peers, close(1e-14))
    peers = {
        "NumPy": lambda: broadcast_basis(plain(X), knots, 1),
        "NumPy in place": lambda: multiplied_basis(plain(X), knots, 1),
    }
    yield Case("`truncated_basis`", lambda: sf.truncated_basis(X, knots), peers, close(1e-14))

    grids = np.array(sf.knot_grid(X, 10))
    indices = np.random.default_rng(0).integers(10, size=(50, len(grids), 1))
    candidates = grids[np.arange(len(grids))[:, None], indices]
    peers = {"NumPy Gram": lambda: gram_scores(plain(X), plain(y), grids, indices, 1)}
    yield Case("`gcv_scores`", lambda: sf.gcv_scores(X, y, candidates).gcv, peers, relatively_close)

    def no_worse(ours, theirs):
        assert ours.gcv < 1.3 * theirs[0]

    peers = {"earth": once(r_peer("earth", "earth(X, y)", "fit$gcv", X=X, y=y))}
    yield Case("`search_knots`", lambda: sf.search_knots(X, y), peers, no_worse)

    def products():
        basis = multiplied_basis(plain(X), grids, 1)
        return basis.T @ basis, plain(y) @ basis

    def same_fit(ours, theirs):
        """The bases differ in scale, so the fits on each grid's middle knot are compared."""
        gram, sides = theirs
        assert (ours.rows, len(ours.products)) == (gram[0, 0], len(gram) + 1)
        kept = columns_of(np.full((1, len(grids), 1), 5), grids.shape[1])[0]
        explained = sides[kept] @ np.linalg.solve(gram[np.ix_(kept, kept)], sides[kept])
        model = sf.SplineRegressor(knots=grids[:, [5]]).fit_moments(ours)
        relatively_close(model.rss_, plain(y) @ plain(y) - explained)

    yield Case("`Moments.of`", lambda: sf.Moments.of(X, y, grids), {"NumPy": products}, same_fit)
