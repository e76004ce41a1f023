"""Functional PCA against scikit-fda, and the spatial logit against its time limits."""

from functools import cache, partial

import numpy as np
from numpy.testing import assert_allclose

import splinefast as sf
from bench.curves import simulated_sites
from bench.harness import Case, close

TITLE = "Functional PCA and the spatial logit"
NOTE = """Both libraries smooth with 42 B-splines and keep four components. scikit-fda without
smoothing is shown, but not counted. The logit has no peer, only time limits."""

COMPONENTS = 4
# (sites, times)
SIZES = (35, 365), (350, 365), (2000, 365)
LOGIT_LIMITS = {350: 1, 2000: 60}


def signs_between(ours, theirs):
    return np.sign((ours * theirs).sum(axis=0))


def fpca_cases(sites, times):
    curves = np.ascontiguousarray(simulated_sites(sites, 0, times, missing=0)[0][:, 0])
    grid = np.linspace(0, 1, times)
    ours = partial(sf.FunctionalPCA, COMPONENTS, times=grid, n_basis=42, scale=False)

    def their_data(smooth):
        from skfda import FDataGrid
        from skfda.representation.basis import BSplineBasis

        data = FDataGrid(curves, grid)
        return data.to_basis(BSplineBasis((0, 1), 42)) if smooth else data

    def their_model():
        from skfda.preprocessing.dim_reduction import FPCA

        return FPCA(COMPONENTS)

    @cache
    def their_fit(smooth):
        return their_model().fit(their_data(smooth))

    def peers(call):
        return {"scikit-fda": partial(call, True), "scikit-fda, unsmoothed": partial(call, False)}

    def check(scores, theirs):
        """Within what the penalty changes, as scikit-fda has none. Without it, the fits agree."""
        close(0.02)(scores * signs_between(scores, theirs), theirs)
        model, peer = ours(smoothing=0).fit(curves), their_fit(True)
        signs = signs_between(scores := model.transform(curves), theirs)
        assert_allclose(scores * signs, theirs, atol=1e-7)
        assert_allclose(
            model.components_[:, 0].T * signs, peer.components_(grid)[..., 0].T, atol=1e-7
        )
        assert_allclose(model.explained_variance_ratio_, peer.explained_variance_ratio_, rtol=1e-7)

    size = f"{sites} sites × {times} times"
    common = {"check": check, "shown": ("scikit-fda, unsmoothed",)}
    yield Case(
        f"FunctionalPCA.fit_transform, {size}",
        lambda: ours().fit_transform(curves),
        peers(lambda smooth: their_model().fit_transform(their_data(smooth))),
        goal=5,
        **common,
    )
    yield Case(
        f"FunctionalPCA.transform, {size}",
        partial(ours().fit(curves).transform, curves),
        peers(lambda smooth: their_fit(smooth).transform(their_data(smooth))),
        **common,
    )


def logit_cases(sites, times):
    curves, y, coords = simulated_sites(sites, 2, times)
    model = sf.SpatialFunctionalLogit()
    size = f"{sites} sites × 2 curves × {times} times, 20% missing"

    def predict():
        if not hasattr(model, "classes_"):
            model.fit(curves, y, coords=coords)
        return model.predict_proba(curves, coords=coords)

    calls = {
        f"FunctionalPCA.fit, {size}": partial(sf.FunctionalPCA(COMPONENTS).fit, curves),
        f"SpatialFunctionalLogit.fit, {size}": partial(model.fit, curves, y, coords=coords),
        f"SpatialFunctionalLogit.predict_proba, {size}": predict,
    }
    for name, call in calls.items():
        limit = LOGIT_LIMITS.get(sites) if "Logit.fit" in name else None
        yield Case(name, call, peers={}, check=None, limit=limit)


def cases():
    for size in SIZES:
        yield from fpca_cases(*size)
    for size in SIZES:
        yield from logit_cases(*size)
