from functools import partial

import numpy as np

import splinefast as sf
from bench.data import additive
from bench.harness import Case, close

TITLE = "Large bases and predictions"
NOTE = """Filling a new array of the basis's size is the floor for any code that returns one, so the
goal against it is 0.7."""


def broadcast_basis(X, knots, degree):
    powers = X[:, :, None] ** np.arange(1, degree + 1) if degree > 1 else X[:, :, None]
    truncated = np.maximum(X[:, :, None] - knots, 0) ** degree
    columns = np.concatenate([powers, truncated], axis=2).reshape(len(X), -1)
    return np.column_stack([np.ones(len(X)), columns])


def multiplied_basis(X, knots, degree):
    """The fastest NumPy that we could write: products, straight into the result."""
    result = np.empty((1 + sum(degree + len(own) for own in knots), len(X)))
    result[0], row = 1, 1
    for x, own in zip(np.ascontiguousarray(X.T), knots, strict=True):
        np.cumprod(np.broadcast_to(x, (degree, len(x))), axis=0, out=result[row : row + degree])
        block = result[row + degree : row + degree + len(own)]
        np.maximum(np.subtract(x, own[:, None], out=block), 0, out=block)
        base = block.copy() if degree > 1 else block
        for _ in range(degree - 1):
            block *= base
        row += degree + len(own)
    return result.T


def basis_cases(rows=200_000, predictors=10, count=10, degree=3):
    X = additive(rows, predictors)[0]
    knots = np.array(sf.knot_grid(X, count))
    name = f"`truncated_basis`, {rows:,} × {predictors}, {count} knots, degree {degree}"
    ours = partial(sf.truncated_basis, X, knots, degree=degree)
    peers = {
        "NumPy broadcasting": lambda: broadcast_basis(X, knots, degree),
        "NumPy in place": lambda: multiplied_basis(X, knots, degree),
    }
    yield Case(name, ours, peers, close(1e-14))
    peers = {"`np.full`": lambda: np.full((rows, 1 + predictors * (degree + count)), 1.0)}
    yield Case("The same, against filling an array", ours, peers, same_shape, goal=0.7)


def same_shape(ours, theirs):
    assert ours.shape == theirs.shape


def predict_case(rows, predictors):
    X, _, y = additive(rows, predictors)
    model = sf.SplineRegressor().fit(X, y)
    coef = np.append(model.intercept_, model.coef_)
    peers = {"NumPy basis × coefficients": lambda: multiplied_basis(X, model.knots_, 1) @ coef}
    name = f"`SplineRegressor.predict`, {rows:,} × {predictors}"
    return Case(name, partial(model.predict, X), peers, close(1e-10), goal=10)


def cases():
    yield from basis_cases()
    yield predict_case(200_000, 10)
    yield predict_case(20_000, 73)
