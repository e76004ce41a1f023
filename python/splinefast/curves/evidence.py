"""The Laplace approximation at given scales: its evidence, and its leave-one-out loss."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from splinefast._blas import product
from splinefast._inputs import Array
from splinefast.curves.curvature import FeatureSpace, Prior, SiteSpace, each_times
from splinefast.curves.logit import ModeFinder, objective
from splinefast.curves.spatial import Matern
from splinefast.fitting.multinomial import Likelihood

# In logits, so wide that the data alone set the classes' frequencies.
INTERCEPT_SD = 10.0


class Scales(NamedTuple):
    coefficient_sd: float  # τ
    field_sd: float  # σ, which is 0 without a field
    range: float  # φ


@dataclass(frozen=True)
class Problem:
    """The training sites."""

    likelihood: Likelihood
    features: Array  # columns: ones, the features that are always used, the scores in order
    distances: Array | None  # (sites, sites)
    correlation: Matern
    solver: ModeFinder


class Laplace:
    """The posterior with the first `size` features, found from a guess at the logits."""

    def __init__(self, problem: Problem, size: int, scales: Scales, guess: Array) -> None:
        self._problem, self.size, self.scales = problem, size, scales
        self._deviations = np.array([INTERCEPT_SD] + [scales.coefficient_sd] * size)
        features = self._deviations * problem.features[:, : 1 + size]
        field = None
        if problem.distances is not None and scales.field_sd > 0:
            field = problem.correlation.correlation(problem.distances, scales.range)
            field *= scales.field_sd**2
        self.prior = Prior(features, field)
        self.dual = problem.solver(problem.likelihood, self.prior, guess)
        self.latent = self.prior.times(self.dual)
        self._here = problem.likelihood.expand(self.latent)
        self._weights = self._here.weights()
        self._space = (FeatureSpace if field is None else SiteSpace)(self.prior, self._weights)
        misfit = objective(self._here, self.dual, self.latent)
        self.log_evidence = -misfit - self._space.log_determinant / 2

    @cached_property
    def _covariances(self) -> Array:
        return self._space.covariances()

    @cached_property
    def _feature_precision(self) -> Array:
        return self._space.feature_precision()[1:, 1:]

    def coefficients(self) -> Array:
        """The intercept and then the features' coefficients, of shape (1 + size, K − 1)."""
        return self._deviations[:, None] * product(self.prior.features.T, self.dual)

    def coefficient_covariance(self) -> Array:
        """That of the features' coefficients, (size, size), averaged over the contrasts."""
        left = np.eye(self.size) - self._feature_precision / self.dual.shape[1]
        return self.scales.coefficient_sd**2 * left

    def held_out_losses(self) -> Array:
        """Each site's log-loss at F₋ᵢ ≈ Fᵢ − (I − ΣᵢWᵢ)⁻¹Σᵢ(Yᵢ − πᵢ)."""
        retained = np.eye(self.dual.shape[1]) - self._covariances @ self._weights
        pull = each_times(self._covariances, self._here.residuals)
        shift = np.linalg.solve(retained, pull[..., None])[..., 0]
        return self._problem.likelihood.losses(self.latent - shift)

    def derivatives(self) -> tuple[Array, Array]:
        """The log evidence's gradient in the log scales, and its average information matrix.

        With G′ the derivative of G, the gradient is ½AᵀG′A − ½tr(ZG′), plus the change in the
        determinant as the mode moves by (I − GZ)G′A. The information is ½(G′A)ᵀZ(G′A).
        """
        problem, space, prior = self._problem, self._space, self.prior
        features = prior.features[:, 1:]
        pushes, traces = np.zeros((3, *self.dual.shape)), np.zeros(3)
        pushes[0] = 2 * product(features, product(features.T, self.dual))
        traces[0] = 2 * self._feature_precision.trace()
        if isinstance(space, SiteSpace):
            assert problem.distances is not None
            assert prior.field is not None
            slope = problem.correlation.slope(problem.distances, self.scales.range)
            for index, factor, matrix in (1, 2, prior.field), (2, self.scales.field_sd**2, slope):
                pushes[index] = factor * product(matrix, self.dual)
                traces[index] = factor * space.trace(matrix)
        skew = self._here.skew(self._covariances)
        response = self.dual - skew + space.precision(prior.times(skew))
        gradient = (np.einsum("psa,sa->p", pushes, response) - traces) / 2
        weighted = np.array([space.precision(push) if push.any() else push for push in pushes])
        return gradient, np.einsum("psa,qsa->pq", pushes, weighted) / 2
