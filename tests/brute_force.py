"""Slow, obvious splines: a dense basis and an SVD for each candidate."""

import itertools

import numpy as np
import pytest
from sklearn.model_selection import PredefinedSplit, cross_val_predict

# The options under which a search scores its candidates as `ranking` does by default.
TEXTBOOK = {"knot_penalty": 0, "min_segment": 0}


def basis(X, knots, degree, linear=()):
    columns = [np.ones(len(X))]
    for index, (x, own) in enumerate(zip(np.transpose(X), knots, strict=True)):
        columns += [x] if index in linear else [x**power for power in range(1, degree + 1)]
        columns += [(x >= knot) * np.maximum(x - knot, 0) ** degree for knot in own]
    return np.column_stack(columns)


def fit(X, y, knots, degree=1, weights=None, linear=()):
    """The mean RSS, the rank, and whether a singular value leaves that rank open to dispute."""
    middle = np.median(X, axis=0)
    design = basis(
        X - middle, [np.subtract(k, m) for k, m in zip(knots, middle, strict=True)], degree, linear
    )
    roots = np.sqrt(np.ones(len(X)) if weights is None else weights)[:, None]
    design, sides = design * roots, np.reshape(y, (len(X), -1)) * roots
    lengths = np.linalg.norm(design, axis=0)
    left, singular, _ = np.linalg.svd(
        design / np.where(lengths > 0, lengths, 1), full_matrices=False
    )
    kept = left[:, singular > 1e-13]
    rss = ((sides - kept @ (kept.T @ sides)) ** 2).sum(axis=0).mean()
    return rss, kept.shape[1], ((singular > 1e-14) & (singular < 1e-7)).any()


def gcv(rss, df, rows):
    return rows * rss / (rows - df) ** 2 if df < rows else np.inf


def aligned_candidates(grids, count):
    choices = itertools.combinations(range(len(grids[0])), count)
    return [[grid[list(choice)] for grid in grids] for choice in choices]


def free_candidates(grids, counts):
    each = [itertools.combinations(grid, count) for grid, count in zip(grids, counts, strict=True)]
    return [list(map(np.array, choice)) for choice in itertools.product(*each)]


def ranking(X, y, candidates, degree=1, weights=None, knot_penalty=0, linear=()):
    """Each candidate's GCV, the winner under the tie rule, and whether any rank is in dispute."""
    fits = [fit(X, y, knots, degree, weights, linear) for knots in candidates]
    scores = np.array(
        [
            gcv(rss, rank + knot_penalty * sum(map(len, knots)), len(X))
            for (rss, rank, _), knots in zip(fits, candidates, strict=True)
        ]
    )
    winner = int(np.argmax(scores <= scores.min() * (1 + 1e-10)))
    return scores, winner, any(disputed for *_, disputed in fits)


KINDS = ("normal", "skewed", "tied", "collinear", "outlying")


def awkward_data(seed, rows, predictors, kind, noise=0.3):
    random = np.random.default_rng(seed)
    X = random.standard_normal((rows, predictors))
    if kind == "skewed":
        X = np.exp(X)
    elif kind == "tied":
        X = np.round(3 * X)
    elif kind == "collinear":
        X[:, -1] = X[:, :2].sum(axis=1)
    elif kind == "outlying":
        X[0] = 8
    y = np.abs(X[:, 0] - 0.5) + np.sin(X[:, -1]) + noise * random.standard_normal(rows)
    return X, y


def assert_same_knots(first, second):
    assert [list(knots) for knots in first] == [list(knots) for knots in second]


def held_out_errors(model, X, y):
    """Each response's RMSE over five folds, in which row i is in fold i mod 5."""
    X, y = np.asarray(X, float), np.asarray(y, float)
    folds = PredefinedSplit(np.arange(len(X)) % 5)
    return np.sqrt(((cross_val_predict(model, X, y, cv=folds) - y) ** 2).mean(axis=0))


def missed(reason):
    """Marks a goal that the library does not reach yet."""
    return pytest.mark.xfail(reason=reason, raises=AssertionError)
