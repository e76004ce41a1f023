import numpy as np
import pandas as pd

import splinefast as sf
from bench.data import additive
from bench.harness import Case, close

TITLE = "Grids, bases and prediction"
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


def basis_cases(rows, predictors, count, degree):
    X = additive(rows, predictors)[0]
    knots = np.array(sf.knot_grid(X, count))
    name = f"`truncated_basis`, {rows:,} × {predictors}, {count} knots, degree {degree}"

    def ours():
        return sf.truncated_basis(X, knots, degree=degree)

    peers = {"NumPy broadcasting": lambda: broadcast_basis(X, knots, degree)}
    yield Case(name, ours, peers, close(1e-14), goal=5 if rows > 1000 else 2)
    if rows > 100_000:
        peers = {"NumPy in place": lambda: multiplied_basis(X, knots, degree)}
        yield Case("The same, against tuned NumPy", ours, peers, close(1e-14))
        shape = rows, 1 + predictors * (degree + count)
        peers = {"`np.full`": lambda: np.full(shape, 1.0)}
        yield Case("The same, against filling an array", ours, peers, same_shape, goal=0.7)


def same_shape(ours, theirs):
    assert ours.shape == theirs.shape


def grid_case(rows, predictors):
    X = additive(rows, predictors)[0]
    peers = {"`np.quantile`": lambda: np.quantile(X, np.arange(1, 21) / 21, axis=0).T}
    return Case(
        f"`knot_grid`, {rows:,} × {predictors}", lambda: sf.knot_grid(X, 20), peers, close(1e-14)
    )


def predict_case(rows, predictors, goal, as_frame=False):
    X, _, y = additive(rows, predictors)
    given = pd.DataFrame(X).add_prefix("x") if as_frame else X
    model = sf.SplineRegressor().fit(given, y)
    coef = np.concatenate([[model.intercept_], model.coef_])
    peers = {
        "NumPy basis × coefficients": lambda: (
            multiplied_basis(np.asarray(given), model.knots_, 1) @ coef
        )
    }
    name = f"`SplineRegressor.predict`, {rows:,} × {predictors}{', data frame' if as_frame else ''}"
    return Case(name, lambda: model.predict(given), peers, close(1e-10), goal)


def transformer_case(rows, predictors):
    X = additive(rows, predictors)[0]

    def peer():
        from sklearn.preprocessing import SplineTransformer

        return SplineTransformer(7, knots="quantile", include_bias=False).fit_transform(X)

    def same_span(ours, theirs):
        fit = sf.lstsq(np.column_stack([np.ones(rows), ours]), theirs[:, :8])
        assert fit.rss.max() < 1e-12 * rows

    transformer = sf.TruncatedSplineTransformer(5, degree=3)
    name = f"`TruncatedSplineTransformer.fit_transform`, {rows:,} × {predictors}"
    return Case(
        name, lambda: transformer.fit_transform(X), {"`SplineTransformer`": peer}, same_span
    )


def cases():
    yield from basis_cases(200_000, 10, 10, 3)
    yield from basis_cases(5000, 73, 3, 1)
    yield from basis_cases(80, 7, 3, 1)
    for shape in [(80, 7), (5000, 73), (200_000, 10)]:
        yield grid_case(*shape)
    yield predict_case(200_000, 10, goal=10)
    yield predict_case(20_000, 73, goal=10)
    yield predict_case(500, 7, goal=2)
    yield predict_case(500, 7, goal=2, as_frame=True)
    yield predict_case(20_000, 73, goal=2, as_frame=True)
    for shape in [(200, 7), (5000, 20), (50_000, 20)]:
        yield transformer_case(*shape)
