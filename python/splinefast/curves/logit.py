"""The mode of a multinomial logit with a Gaussian prior on the sites' logits.

Arrays called `latent` (F) and `dual` (A, with F = GA) are (sites, K − 1): see `multinomial`.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable

import numpy as np
from scipy.linalg.lapack import dpstrf
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning

from splinefast._blas import product
from splinefast._inputs import Array
from splinefast.curves.curvature import FeatureSpace, IterativeSiteSpace, Prior
from splinefast.fitting.multinomial import Expansion, Likelihood

# Newton's method converges quadratically, so after a step this small the logits are exact to
# about its square.
_LAST_STEP = 1e-3
# A rise of the objective that is this small may be rounding, and does not reject a step.
_ROUNDING = 1e-8
_MAX_STEPS = 100
_MAX_HALVINGS = 30
# The objective is flat to rounding well before the mode, so only the gradient may end the descent.
_LBFGS = {"ftol": 0, "gtol": 1e-9, "maxcor": 20}


def objective(expansion: Expansion, dual: Array, latent: Array) -> float:
    """−ΣY log Π + ½tr(AᵀGA)."""
    return expansion.loss + float((dual * latent).sum()) / 2


def newton(likelihood: Likelihood, prior: Prior, guess: Array) -> Array:
    """The dual at the mode, by Newton's method with step halving from a guess at the logits."""
    space = FeatureSpace if prior.field is None else IterativeSiteSpace
    # The guess has no dual under this prior, so a poor first step is halved toward zero instead.
    dual = latent = np.zeros_like(guess)
    value, here = float(likelihood.losses(latent).sum()), likelihood.expand(guess)
    for _ in range(_MAX_STEPS):
        mismatch = prior.times(here.residuals) - guess
        next_dual = here.residuals - space(prior, here.weights()).precision(mismatch)
        next_latent = prior.times(next_dual)
        if np.abs(next_latent - guess).max() < _LAST_STEP:
            return next_dual
        for _ in range(_MAX_HALVINGS):
            here, guess = likelihood.expand(next_latent), next_latent
            if (next_value := objective(here, next_dual, next_latent)) <= value + _ROUNDING:
                break
            next_dual, next_latent = (dual + next_dual) / 2, (latent + next_latent) / 2
        dual, latent, value = next_dual, next_latent, next_value
    warnings.warn("Newton's method did not converge", ConvergenceWarning, stacklevel=1)
    return dual


def lbfgs(likelihood: Likelihood, prior: Prior, guess: Array) -> Array:
    """The same by L-BFGS from zero, with `guess` giving only the shape.

    It descends in V = LᵀA, where G = LLᵀ. The gradient Lᵀ(Π − Y) + V is then that in A, which is
    G(Π − Y + A), without the factor that would square the condition number.
    """
    root = prior.features
    if prior.field is not None:
        triangle, order, rank, _ = dpstrf(prior.field, lower=True)
        root = np.hstack([root, np.tril(triangle)[np.argsort(order), :rank]])
    # Equal curvature along the axes: the intercept's is otherwise far above the rest.
    scale = 1 / np.sqrt(1 + np.square(root).sum(axis=0)[:, None] / len(likelihood.contrasts.T))

    def expand(flat: Array) -> tuple[Array, Expansion]:
        whitened = scale * flat.reshape(len(scale), -1)
        return whitened, likelihood.expand(product(root, whitened))

    def value_and_gradient(flat: Array) -> tuple[float, Array]:
        whitened, here = expand(flat)
        gradient = scale * (whitened - product(root.T, here.residuals))
        return objective(here, whitened, whitened), gradient.ravel()

    first = np.zeros(len(scale) * guess.shape[1])
    result = minimize(value_and_gradient, first, jac=True, method="L-BFGS-B", options=_LBFGS)
    if result.status == 1:
        warnings.warn("L-BFGS did not converge", ConvergenceWarning, stacklevel=1)
    return expand(result.x)[1].residuals  # at the mode, A = Y − Π


ModeFinder = Callable[[Likelihood, Prior, Array], Array]
SOLVERS: dict[str, ModeFinder] = {"newton": newton, "lbfgs": lbfgs}
