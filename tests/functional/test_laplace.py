import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from scipy.special import log_softmax, softmax
from sklearn.gaussian_process.kernels import Matern
from sklearn.metrics.pairwise import haversine_distances

import splinefast as sf
from reference_curves import dense_laplace, sites
from splinefast.curves.evidence import Laplace, Problem, Scales
from splinefast.curves.logit import SOLVERS
from splinefast.curves.spatial import KERNELS, positions
from splinefast.fitting.multinomial import Likelihood

MODELS = pytest.mark.parametrize(
    ("classes", "field_sd"), [(2, 1.5), (3, 1.5), (4, 1.5), (2, 0), (4, 0)]
)


class Example:
    def __init__(self, classes, field_sd, kernel="exponential", solver="newton", count=36):
        curves, self.labels, coords = sites(count, classes=classes)
        scores = sf.FunctionalPCA(3).fit_transform(curves)
        coords[1] = coords[0]
        self.scales = Scales(0.8, field_sd, 0.3)
        self.likelihood = Likelihood(self.labels, classes)
        features, distances = np.c_[np.ones(count), scores], cdist(coords, coords)
        self.problem = Problem(
            self.likelihood, features, distances, KERNELS[kernel], SOLVERS[solver]
        )
        self.prior = 100 + 0.64 * scores @ scores.T + field_sd**2 * np.exp(-distances / 0.3)

    def fit(self, factors=1):
        scales = Scales(*np.multiply(self.scales, factors))
        return Laplace(self.problem, 3, scales, np.zeros_like(self.likelihood.targets))


@MODELS
@pytest.mark.parametrize(("solver", "tolerance"), [("newton", 1e-6), ("lbfgs", 1e-4)])
def test_mode_and_evidence_match_dense_algebra(classes, field_sd, solver, tolerance):
    example = Example(classes, field_sd, solver=solver)
    fit = example.fit()
    dual, evidence, _ = dense_laplace(example.prior, example.labels, classes)
    assert_allclose(fit.latent @ example.likelihood.contrasts, example.prior @ dual, atol=tolerance)
    assert fit.log_evidence == pytest.approx(evidence, abs=tolerance)


@MODELS
def test_leave_one_out_matches_its_formula(classes, field_sd):
    example = Example(classes, field_sd)
    dual, _, covariance = dense_laplace(example.prior, example.labels, classes)
    blocks = covariance.reshape(36, classes, 36, classes)
    expected = []
    for site, (logits, label) in enumerate(zip(example.prior @ dual, example.labels, strict=True)):
        shares, block, identity = softmax(logits), blocks[site, :, site], np.eye(classes)
        retained = identity - block @ (np.diag(shares) - np.outer(shares, shares))
        shift = np.linalg.solve(retained, block @ (identity[label] - shares))
        expected.append(-log_softmax(logits - shift)[label])
    assert_allclose(example.fit().held_out_losses(), expected, atol=1e-5)


@pytest.mark.parametrize("field_sd", [0, 1.5])
def test_leave_one_out_is_close_to_refits(field_sd):
    example = Example(3, field_sd)
    refitted = []
    for site, label in enumerate(example.labels):
        rest = np.arange(36) != site
        dual = dense_laplace(example.prior[rest][:, rest], example.labels[rest], 3)[0]
        refitted.append(-log_softmax(example.prior[site, rest] @ dual)[label])
    fit = example.fit()
    optimism = np.mean(refitted - example.likelihood.losses(fit.latent))
    assert np.abs(fit.held_out_losses() - refitted).mean() < 0.1 * optimism


@MODELS
@pytest.mark.parametrize("kernel", KERNELS)
def test_evidence_gradient_matches_differences(classes, field_sd, kernel):
    example = Example(classes, field_sd, kernel)

    def slope(step):
        rise = example.fit(np.exp(step)).log_evidence - example.fit(np.exp(-step)).log_evidence
        return rise / (2 * step.sum())

    # Extrapolated from long steps, which do not magnify the solver's own small error.
    differences = [(4 * slope(step) - slope(2 * step)) / 3 for step in 0.02 * np.eye(3)]
    assert_allclose(example.fit().derivatives()[0], differences, atol=1e-4)


@MODELS
def test_coefficient_covariance_matches_dense_algebra(classes, field_sd):
    example = Example(classes, field_sd)
    _, _, covariance = dense_laplace(example.prior, example.labels, classes)
    # Regress the coefficients on the logits, whose posterior covariance is known.
    contrast = example.likelihood.contrasts
    blocks = covariance.reshape(36, classes, 36, classes)
    logits = np.einsum("ak,ikjl,al->ij", contrast, blocks, contrast) / (classes - 1)
    gain = 0.64 * example.problem.features[:, 1:].T @ np.linalg.pinv(example.prior, rcond=1e-11)
    expected = 0.64 * np.eye(3) - gain @ (example.prior - logits) @ gain.T
    assert_allclose(example.fit().coefficient_covariance(), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("name", "order"), [("exponential", 0.5), ("matern32", 1.5), ("matern52", 2.5)]
)
def test_correlations_match_scikit_learn(name, order):
    points = sites()[2]
    ours = KERNELS[name].correlation(cdist(points, points), 0.3)
    assert_allclose(ours, Matern(0.3, nu=order)(points), atol=1e-14)


def test_distances_on_the_globe_are_chords_in_km():
    coords = np.array([[179.5, 10], [-179.5, 10], [0, 90], [13, -46]])
    points = positions(coords, "lonlat")
    angles = haversine_distances(np.radians(coords[:, ::-1]))
    assert_allclose(cdist(points, points), 2 * 6371.0088 * np.sin(angles / 2), atol=1e-8)
