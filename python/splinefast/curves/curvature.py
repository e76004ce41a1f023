"""Linear algebra with the prior covariance G of the logits and the likelihood's curvature W.

G acts on each of the m = K − 1 contrasts alone, and W on each site alone. The posterior covariance
is Σ = (G⁻¹ + W)⁻¹, and Z = (G + W⁻¹)⁻¹ is the precision of the data. G is never inverted, so it
may be singular, as it is when sites share their coordinates.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg.blas import dsymv
from scipy.linalg.lapack import dpotrf, dpotri
from scipy.sparse.linalg import LinearOperator, cg

from splinefast._blas import product
from splinefast._inputs import Array

# The relative accuracy of a Newton step. Later steps correct what it leaves.
_CG_RTOL = 1e-5


@dataclass(frozen=True)
class Prior:
    """G = ΦΦᵀ + field."""

    features: Array  # Φ, (sites, features), each times the prior deviation of its coefficient
    field: Array | None  # (sites, sites)

    @cached_property
    def dense(self) -> Array:
        matrix = product(self.features, self.features.T)
        if self.field is not None:
            matrix += self.field
        return matrix

    def times(self, dual: Array) -> Array:
        if self.field is None:
            return product(self.features, product(self.features.T, dual))
        return product(self.dense, dual)


def _invert(matrix: Array) -> tuple[Array, float]:
    """The inverse's upper triangle, over zeros, and log det of a matrix that is overwritten."""
    factor, failed = dpotrf(matrix.T, lower=True, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("the prior variance of the logits is too large for float64")
    log_determinant = 2 * float(np.log(factor.diagonal()).sum())
    return dpotri(factor, lower=True, overwrite_c=True)[0].T, log_determinant


def _mirror(upper: Array) -> Array:
    """Symmetric matrices from halves that share only the diagonal."""
    whole = upper + upper.swapaxes(-1, -2)
    np.einsum("...ii->...i", whole)[...] /= 2
    return whole


def each_times(matrices: Array, vectors: Array) -> Array:
    """Each site's matrix times its vector."""
    return np.einsum("sab,sb->sa", matrices, vectors)


class FeatureSpace:
    """Without a field: through the coefficients' Hessian I + ΦᵀWΦ, in time linear in the sites."""

    def __init__(self, prior: Prior, weights: Array) -> None:
        self._features, self._weights = prior.features, weights
        (sites, size), count = prior.features.shape, weights.shape[1]
        weighted = (weights[..., None] * prior.features[:, None, None]).reshape(sites, -1)
        blocks = product(prior.features.T, weighted).reshape(size, count, count, size)
        hessian = blocks.transpose(0, 1, 3, 2).reshape(size * count, -1) + np.eye(size * count)
        self._inverse, self.log_determinant = _invert(hessian)

    def precision(self, latent: Array) -> Array:
        """Z times `latent`."""
        weighted = each_times(self._weights, latent)
        moments = product(self._features.T, weighted)
        solution = dsymv(1.0, self._inverse.T, moments.ravel(), lower=True).reshape(moments.shape)
        return weighted - each_times(self._weights, product(self._features, solution))

    def covariances(self) -> Array:
        """Each site's block Σᵢ, of shape (sites, m, m)."""
        sites, size = self._features.shape
        count = self._weights.shape[1]
        half = product(self._features, _mirror(self._inverse).reshape(size, -1))
        return np.einsum("safb,sf->sab", half.reshape(sites, count, size, count), self._features)

    def feature_precision(self) -> Array:
        """ΦᵀZΦ, summed over the contrasts."""
        size, count = self._features.shape[1], self._weights.shape[1]
        blocks = _mirror(self._inverse).reshape(size, count, size, count)
        return count * np.eye(size) - blocks.trace(axis1=1, axis2=3)


class IterativeSiteSpace:
    """With a field: through B = I + SᵀGS, where W = SSᵀ, ordered by contrast and then by site.

    Conjugate gradients need only products with G, which is enough for a Newton step.
    """

    def __init__(self, prior: Prior, weights: Array) -> None:
        self._prior = prior
        self._roots = np.linalg.cholesky(weights)
        self._columns = np.ascontiguousarray(self._roots.transpose(2, 0, 1))  # (m, sites, m)

    def precision(self, latent: Array) -> Array:
        """Z = SB⁻¹Sᵀ times `latent`."""
        return self._out_of(self._solve(self._into(latent)))

    def _into(self, latent: Array) -> Array:
        return np.einsum("bsa,sa->bs", self._columns, latent).ravel()

    def _out_of(self, flat: Array) -> Array:
        return np.einsum("bsa,bs->sa", self._columns, flat.reshape(len(self._columns), -1))

    def _solve(self, target: Array) -> Array:
        def times(flat: Array) -> Array:
            return flat + self._into(self._prior.times(self._out_of(flat)))

        return cg(LinearOperator((len(target),) * 2, times, dtype=float), target, rtol=_CG_RTOL)[0]


class SiteSpace(IterativeSiteSpace):
    """The same with B inverted, for the evidence and the posterior covariance."""

    def __init__(self, prior: Prior, weights: Array) -> None:
        super().__init__(prior, weights)
        count, sites, _ = self._columns.shape
        flat = self._columns.reshape(-1, count)
        matrix = product(flat, flat.T)
        matrix.reshape(count, sites, count, sites)[...] *= prior.dense[:, None]
        matrix.ravel()[:: len(matrix) + 1] += 1
        self._inverse, self.log_determinant = _invert(matrix)
        self._blocks = self._inverse.reshape(count, sites, count, sites)

    def _solve(self, target: Array) -> Array:
        return dsymv(1.0, self._inverse.T, target, lower=True)

    def covariances(self) -> Array:
        """Each site's block Σᵢ, from SᵀΣS = I − B⁻¹."""
        inner = np.eye(len(self._columns)) - _mirror(np.einsum("asbs->sab", self._blocks))
        inverse_roots = np.linalg.inv(self._roots)
        return inverse_roots.swapaxes(1, 2) @ inner @ inverse_roots

    @cached_property
    def _folded(self) -> Array:
        """A matrix whose symmetric part is the sum of Z's diagonal blocks."""
        blocks, total = self._blocks, np.zeros_like(self._prior.dense)
        for first, second in zip(*np.triu_indices(len(blocks)), strict=True):
            term = product(self._columns[first], self._columns[second].T)
            term *= blocks[first, :, second]
            if first == second:
                term.ravel()[:: len(term) + 1] /= 2
            total += term
        total *= 2
        return total

    def feature_precision(self) -> Array:
        features = self._prior.features
        half = product(features.T, product(self._folded, features))
        return (half + half.T) / 2

    def trace(self, matrix: Array) -> float:
        """tr(Z·matrix) for a symmetric matrix over the sites."""
        return float(np.einsum("ij,ij->", self._folded, matrix))
