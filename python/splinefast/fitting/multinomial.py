"""The likelihood of K classes.

Adding a constant to all K logits of a row changes nothing, so they are held as K − 1 orthonormal
contrasts, called `latent`. A prior on those treats all classes alike, and a fit has no baseline.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.linalg import helmert

from splinefast._blas import product
from splinefast._inputs import Array, IntArray

# Keeps each row's curvature invertible when a probability underflows.
_RIDGE = 1e-10


def contrasts(classes: int) -> Array:
    """(K − 1, K), with orthonormal rows that sum to 0. The logits are `latent` times this."""
    return helmert(classes)


def log_softmax(logits: Array) -> Array:
    """As SciPy's, whose overhead would be most of the time of a small fit."""
    return logits - np.logaddexp.reduce(logits, axis=-1, keepdims=True)


class Likelihood:
    """The classes of the rows."""

    def __init__(self, labels: IntArray, classes: int) -> None:
        self.contrasts = contrasts(classes)
        self.targets = self.contrasts.T[labels]  # Y
        self._chosen = np.arange(len(labels)), labels

    def losses(self, latent: Array) -> Array:
        """−log π of each row's own class."""
        return -log_softmax(product(latent, self.contrasts))[self._chosen]

    def expand(self, latent: Array) -> Expansion:
        logs = log_softmax(product(latent, self.contrasts))
        probabilities = np.exp(logs)
        expected = product(probabilities, self.contrasts.T)
        loss = -float(logs[self._chosen].sum())
        return Expansion(loss, self.targets - expected, probabilities, self.contrasts.T, expected)


@dataclass(frozen=True)
class Expansion:
    """The loss −ΣY log Π and its derivatives at some logits."""

    loss: float
    residuals: Array  # Y − Π, the negative gradient
    probabilities: Array  # (rows, K)
    vertices: Array  # (K, K − 1): each class as contrasts
    expected: Array  # Π

    def _spread(self) -> Array:
        return self.vertices - self.expected[:, None]

    def weights(self) -> Array:
        """The second derivatives Wᵢ = diag πᵢ − πᵢπᵢᵀ, of shape (rows, K − 1, K − 1)."""
        spread = self._spread()
        weights = (spread * self.probabilities[..., None]).swapaxes(1, 2) @ spread
        return weights + _RIDGE * np.eye(weights.shape[1])

    def skew(self, covariances: Array) -> Array:
        """The gradient of tr(ΣᵢWᵢ) in each row's logits, with the Σᵢ held fixed."""
        spread = self._spread()
        lengths = np.einsum("ska,ska->sk", spread @ covariances, spread)
        return np.einsum("sk,ska->sa", self.probabilities * lengths, spread)
