from functools import partial

import numpy as np
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer, StandardScaler

import splinefast as sf
from bench.cases.basis import multiplied_basis
from bench.harness import Case, close, once, plain
from bench.r import r_peer

COMPONENTS = 4


def name_of(model, method):
    return f"`{type(model).__name__}.{method}`"


def same_but_for_signs(ours, theirs):
    close(1e-6)(np.abs(ours), np.abs(theirs))


def twin_cases(data, ours, peer, theirs):
    """For a model that scikit-learn also has."""
    X, y = data.X, data.y

    def same_fit(ours, theirs):
        close(1e-7)(ours.predict(X), theirs.predict(X))

    peers = {peer: partial(theirs.fit(X, y).fit, X, y)}
    yield Case(name_of(ours, "fit"), partial(ours.fit(X, y).fit, X, y), peers, same_fit)
    if hasattr(ours, "fit_chunks"):
        chunks = sf.row_chunks(X, y, rows=2500)
        yield Case(name_of(ours, "fit_chunks"), partial(ours.fit_chunks, chunks), peers, same_fit)
    peers = {peer: partial(theirs.predict, X)}
    yield Case(name_of(ours, "predict"), partial(ours.predict, X), peers, close(1e-7))
    if hasattr(ours, "transform"):
        scorer = theirs if hasattr(theirs, "transform") else theirs[:-1]

        def same_scores(ours, theirs):
            same_but_for_signs(ours / ours.std(axis=0), theirs / theirs.std(axis=0))

        peers = {peer: partial(scorer.transform, X)}
        yield Case(name_of(ours, "transform"), partial(ours.transform, X), peers, same_scores)


def basis_predictions(inputs, model):
    """What a script would do with a fitted model's knots and coefficients."""
    parts = model.knots_, model.intercept_, model.coef_
    each = zip(*parts, strict=True) if np.ndim(model.intercept_) else [parts]
    return np.squeeze(
        [multiplied_basis(inputs, knots, 1) @ np.append(first, rest) for knots, first, rest in each]
    ).T


def spline_cases(data, model, y, call, inputs):
    X = data.X

    def no_worse(ours, theirs):
        # On few rows earth fits more terms than we do, and so has a much lower training error.
        assert np.sum(ours.rss_) < 2.5 * theirs[0]

    peers = {"earth": once(r_peer("earth", call, "fit$rss", X=X, y=y))}
    yield Case(name_of(model, "fit"), partial(model.fit(X, y).fit, X, y), peers, no_worse)
    if type(model) is sf.SplineRegressor:
        chunks = sf.row_chunks(X, y, rows=2500)
        yield Case(name_of(model, "fit_chunks"), partial(model.fit_chunks, chunks), peers, no_worse)
    peers = {"NumPy": lambda: basis_predictions(inputs(model, plain(X)), model)}
    yield Case(name_of(model, "predict"), partial(model.predict, X), peers, close(1e-9))


def numpy_scores(model, X):
    return (X - model.mean_) @ (model.components_ / model.scale_).T


def transformer_cases(data):
    X = data.X
    ours = sf.TruncatedSplineTransformer(3, degree=3).fit(X)
    theirs = SplineTransformer(5, knots="quantile", include_bias=False).fit(X)

    def same_knots(ours, theirs):
        close(1e-12)(ours.knots_, np.array([spline.t[4:-4] for spline in theirs.bsplines_]))

    def same_span(ours, theirs):
        assert sf.Factorization(ours[:, :6], intercept=True).solve(theirs[:, :6]).rss.max() < 1e-10

    for method, check in (("fit", same_knots), ("transform", same_span)):
        peers = {"`SplineTransformer`": partial(getattr(theirs, method), X)}
        yield Case(name_of(ours, method), partial(getattr(ours, method), X), peers, check)


def cases(data):
    yield from twin_cases(data, sf.ABSRegressor(), "`LinearRegression`", LinearRegression())
    pipeline = make_pipeline(
        StandardScaler(), PCA(COMPONENTS, svd_solver="covariance_eigh"), LinearRegression()
    )
    yield from twin_cases(data, sf.PCRegressor(COMPONENTS), "A `PCA` pipeline", pipeline)
    pls = PLSRegression(COMPONENTS)
    yield from twin_cases(data, sf.PLSRegressor(COMPONENTS), "`PLSRegression`", pls)

    for model, y in ((sf.SplineRegressor(), data.y), (sf.BiresponseSplineRegressor(), data.Y)):
        yield from spline_cases(data, model, y, "earth(X, y)", lambda _, X: X)
    model = sf.PCASplineRegressor(COMPONENTS)
    call = f"earth(prcomp(X, scale. = TRUE, rank. = {COMPONENTS})$x, y)"
    yield from spline_cases(data, model, data.Y, call, numpy_scores)
    peers = {"A `PCA` pipeline": partial(pipeline[:-1].transform, data.X)}

    def same_scores(ours, theirs):
        same_but_for_signs(ours / np.sqrt(1 - 1 / len(ours)), theirs)

    yield Case(name_of(model, "scores"), partial(model.scores, data.X), peers, same_scores)
    yield from transformer_cases(data)
