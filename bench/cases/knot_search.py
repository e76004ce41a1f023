import itertools

import numpy as np
import pandas as pd
import scipy.linalg

import splinefast as sf
from bench.cases.basis import broadcast_basis
from bench.data import additive, data_path
from bench.harness import Case
from bench.r import r_peer

TITLE = "Scoring and exact search"
NOTE = """The textbook search, at degree 1 unless stated. The refit loop builds the dictionary once
and calls LAPACK's `gelsy` directly. `leaps` finds the same best subset by branch and bound."""

TEXTBOOK = {"knot_penalty": 0, "min_segment": 0}


def relatively_close(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=1e-7)


def columns_of(indices, size, degree=1):
    """Dictionary columns for grid indices of shape (candidates, predictors, knots)."""
    count, predictors, _ = indices.shape
    starts = 1 + (degree + size) * np.arange(predictors)[:, None]
    powers = np.broadcast_to(starts + np.arange(degree), (count, predictors, degree))
    columns = np.concatenate([powers, starts + degree + indices], axis=2).reshape(count, -1)
    return np.column_stack([np.zeros(count, int), columns])


def refit_loop(X, y, count, size):
    grids = np.linspace(X.min(axis=0), X.max(axis=0), size + 2)[1:-1].T
    dictionary = broadcast_basis(X, grids, 1).T.copy()
    choices = np.array(list(itertools.combinations(range(size), count)))
    every = columns_of(np.repeat(choices[:, None], X.shape[1], axis=1), size)
    work = int(scipy.linalg.lapack.dgelsy_lwork(len(X), every.shape[1], 1, 1e-12)[0])
    best = np.inf
    for columns in every:
        design = dictionary[columns].T
        pivots = np.zeros(len(columns), np.int32)
        _, x, _, rank, _ = scipy.linalg.lapack.dgelsy(design, y, pivots, 1e-12, work)
        residuals = y - design @ x[: len(columns)]
        best = min(best, len(X) * (residuals @ residuals) / (len(X) - rank) ** 2)
    return best


def aligned_case(name, X, y, count, size, goal):
    return Case(
        f"Aligned, {name}, {count} of {size}",
        lambda: sf.search_knots(X, y, count, grid=size, layout="aligned", **TEXTBOOK).gcv,
        {"`gelsy` loop": lambda: refit_loop(X, y, count, size)},
        relatively_close,
        goal,
    )


def leaps_case(rows, count, size, degree, goal):
    X, _, y = additive(rows, 1)
    grid = sf.knot_grid(X, size)
    design = sf.truncated_basis(X, grid, degree=degree, intercept=False)
    call = f"regsubsets(B, y, nvmax = {count + degree}, force.in = 1:{degree}, really.big = TRUE)"

    def check(ours, theirs):
        assert ours.rss <= theirs[0] * (1 + 1e-9)
        relatively_close(
            ours.rss, sf.lstsq(sf.truncated_basis(X, ours.knots, degree=degree), y).rss
        )
        return "misses the best subset" if ours.rss < theirs[0] * (1 - 1e-7) else None

    return Case(
        f"One predictor, {rows:,} rows, {count} of {size}, degree {degree}",
        lambda: sf.search_knots(X, y, count, degree=degree, grid=grid, **TEXTBOOK),
        {"R leaps": r_peer("leaps", call, "min(summary(fit)$rss)", B=design, y=y)},
        check,
        goal,
    )


def gram_scores(X, y, grids, indices, degree):
    dictionary = broadcast_basis(X, grids, degree)
    gram, sides = dictionary.T @ dictionary, dictionary.T @ y
    columns = columns_of(indices, grids.shape[1], degree)
    x = np.linalg.solve(gram[columns[:, :, None], columns[:, None, :]], sides[columns, None])[
        ..., 0
    ]
    return len(X) * (y @ y - (x * sides[columns]).sum(axis=1)) / (len(X) - columns.shape[1]) ** 2


def scores_case(rows, predictors, count, degree, goal):
    X, _, y = additive(rows, predictors)
    grids = np.array(sf.knot_grid(X, 30))
    indices = np.sort(np.random.default_rng(1).random((count, predictors, 30)).argsort()[..., :3])
    candidates = grids[np.arange(predictors)[:, None], indices]
    return Case(
        f"`gcv_scores`, {rows:,} × {predictors}, {count:,} candidates of 3 knots, degree {degree}",
        lambda: sf.gcv_scores(X, y, candidates, degree=degree).gcv,
        {"NumPy Gram matrix and batched solve": lambda: gram_scores(X, y, grids, indices, degree)},
        relatively_close,
        goal,
    )


def cases():
    yield scores_case(10_000, 7, 10_000, 1, goal=10)
    yield scores_case(10_000, 7, 10_000, 3, goal=2)
    yield scores_case(200, 3, 100, 1, goal=2)
    yield scores_case(100_000, 20, 1000, 1, goal=2)
    yield leaps_case(1000, 5, 100, 1, goal=50)
    yield leaps_case(300, 4, 50, 3, goal=2)
    for rows, predictors, count, size in [(500, 7, 2, 40), (20_000, 4, 2, 25), (3000, 73, 1, 20)]:
        X, _, y = additive(rows, predictors)
        yield aligned_case(
            f"{rows:,} × {predictors}", X, y, count, size, goal=30 if count > 1 else 2
        )
    idi = pd.read_csv(data_path("published/idi.csv")).iloc[:, 1:].to_numpy()
    yield aligned_case("democracy index, 34 × 6", idi[:, 1:], idi[:, 0].copy(), 3, 48, goal=100)
