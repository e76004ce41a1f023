"""Slow, obvious PCR and PLS, refitted from scratch for each fold."""

import numpy as np


def standardise(values, weights, scale):
    mean = np.average(values, axis=0, weights=weights)
    varying = np.ptp(values, axis=0) > 0
    spread = np.sqrt(np.average((values - mean) ** 2, axis=0, weights=weights))
    return mean, varying / np.where(varying & scale, spread, 1)


def principal_steps(Z, Y, new, count):
    left, values, right = np.linalg.svd(Z, full_matrices=False)
    for index in range(count):
        yield np.outer(new @ right[index] / values[index], left[:, index] @ Y)


def partial_steps(Z, Y, new, count):
    """NIPALS, with both blocks deflated."""
    for _ in range(count):
        covariance = Z.T @ Y
        mixture = np.linalg.svd(covariance.astype(float), full_matrices=False)[2][0]
        weight = covariance @ mixture
        score, new_score = Z @ weight, new @ weight
        loading, response_loading = score @ Z / (score @ score), score @ Y / (score @ score)
        Z, Y = Z - np.outer(score, loading), Y - np.outer(score, response_loading)
        new = new - np.outer(new_score, loading)
        yield np.outer(new_score, response_loading)


def predictions(X, Y, weights, new, count, *, partial, scale):
    """(count + 1, new rows, responses). Counts past the rank repeat the last prediction."""
    mean, gain = standardise(X, weights, scale)
    y_mean, y_gain = standardise(Y, weights, scale)
    y_gain = np.where(y_gain > 0, y_gain, 1)
    roots = np.sqrt(weights)[:, None]
    Z = (X - mean) * gain * roots
    unit = (X - mean) * standardise(X, weights, True)[1]
    rank = np.linalg.matrix_rank(unit.astype(float), tol=1e-10)
    steps = partial_steps if partial else principal_steps
    path = [np.tile(y_mean, (len(new), 1))]
    for step in steps(Z, (Y - y_mean) * y_gain * roots, (new - mean) * gain, min(count, rank)):
        path.append(path[-1] + step / y_gain)
    return np.array(path + path[-1:] * (count + 1 - len(path)))


def rmsep(X, Y, count, *, weights=None, splits=None, **method):
    """(count + 1, responses), by leave-one-out unless splits are given."""
    rows = np.arange(len(X))
    weights = np.ones(len(X)) if weights is None else weights
    squares, total = 0, 0
    for train, test in splits or [(rows != row, rows == row) for row in rows]:
        fitted = predictions(X[train], Y[train], weights[train], X[test], count, **method)
        squares += weights[test] @ (fitted - Y[test]) ** 2
        total += weights[test].sum()
    return np.sqrt(squares / total)


def linear_data(rows, columns, responses, seed=0):
    """Correlated predictors in mixed units, and noisy linear responses."""
    random = np.random.default_rng(seed)
    X = random.standard_normal((rows, columns)) + random.standard_normal((rows, 1))
    Y = X @ random.standard_normal((columns, responses)) + random.standard_normal((rows, responses))
    return X * random.uniform(0.3, 3, columns) + 2, Y + 5
