"""Least squares for several responses that each have their own terms.

Everything happens on the root of the terms' union, so nothing here grows with the rows.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from splinefast._inputs import Array, BoolArray, IntArray
from splinefast.kernels.least_squares import solve_checked
from splinefast.kernels.reduced import Reduced, TermSolver

# A response is fitted alone if the others explain more than this share of its residual variance.
# Weighting then magnifies the small differences between the equations' misfits.
_ESTIMATED_LIMIT = 0.75
# A covariance that the caller gives is followed unless it is singular.
_GIVEN_LIMIT = 1 - 1e-10
# With few rows, iterating can make the residuals ever more alike, as the likelihood is unbounded.
_ITERATED_LIMIT = 0.95
_NO_VARIANCE = 1e-24
_MOST_ITERATIONS = 200


@dataclass(frozen=True)
class JointFit:
    """In the coordinates of the root."""

    coefficients: list[Array]  # for each response, on its own terms
    ranks: Array
    rss: Array
    covariance: Array  # of the errors, at unit weight
    coupled: BoolArray  # which responses were weighted together


def fit_jointly(
    reduced: Reduced,
    places: Sequence[IntArray],
    rows: int,
    *,
    weighted: bool = False,
    covariance: Array | None = None,
    iterate: bool = False,
) -> JointFit:
    """Fit response i on the terms `places[i]`: separately, or minimising eᵀ(Σ⁻¹ ⊗ W)e."""
    responses, count = reduced.responses, len(places)
    is_shared = all(own.tobytes() == places[0].tobytes() for own in places[1:])
    if is_shared:
        solvers = [TermSolver(reduced, places[0])] * count
        coefficients = list(solvers[0].solve(responses)[0])
    else:
        solvers = [TermSolver(reduced, own) for own in places]
        coefficients = [own.solve(side)[0] for own, side in zip(solvers, responses.T, strict=True)]
    errors = _residuals(reduced, places, coefficients)
    sigma = errors @ errors.T / rows if covariance is None else covariance
    coupled = np.zeros(count, dtype=bool)
    # With one design for all, weighting changes nothing.
    if weighted and not is_shared:
        floor = np.vecdot(responses.T, responses.T) * (_NO_VARIANCE / rows)
        coupled = _coupled(sigma, floor, _ESTIMATED_LIMIT if covariance is None else _GIVEN_LIMIT)
        group = coupled.nonzero()[0]
        if len(group):
            system = _WeightedSystem([solvers[index] for index in group], responses[:, group])

            def refit(sigma: Array) -> Array:
                for index, own in zip(group, system.solve(sigma[group][:, group]), strict=True):
                    coefficients[index] = own
                return _residuals(reduced, places, coefficients)

            errors = refit(sigma)
            if iterate and covariance is None:
                errors, sigma = _settle(refit, errors, sigma, rows, floor, coupled)
    ranks = np.array([solver.rank for solver in solvers], dtype=float)
    return JointFit(coefficients, ranks, np.vecdot(errors, errors), sigma, coupled)


def averaged(
    reduced: Reduced, places: Sequence[IntArray], fits: Sequence[JointFit]
) -> tuple[JointFit, list[IntArray]]:
    """The mean of some fits, and its terms. `places` runs over the responses, and then the fits."""
    count, used, coefficients = len(fits), [], []
    for index in range(len(places) // count):
        together = np.concatenate(places[index * count : (index + 1) * count])
        own, slots = np.unique(together, return_inverse=True)
        values = np.concatenate([fit.coefficients[index] for fit in fits])
        used.append(own)
        coefficients.append(np.bincount(slots, values) / count)
    errors = _residuals(reduced, used, coefficients)
    mean = JointFit(
        coefficients,
        np.mean([fit.ranks for fit in fits], axis=0),
        np.vecdot(errors, errors),
        np.mean([fit.covariance for fit in fits], axis=0),
        np.any([fit.coupled for fit in fits], axis=0),
    )
    return mean, used


def _settle(
    refit: Callable[[Array], Array],
    errors: Array,
    sigma: Array,
    rows: int,
    floor: Array,
    coupled: BoolArray,
) -> tuple[Array, Array]:
    """Estimate Σ from the residuals and refit, until they settle.

    If Σ heads for a singular matrix instead, the first fit stands.
    """
    first = sigma
    for _ in range(_MOST_ITERATIONS):
        updated = errors @ errors.T / rows
        if not _coupled(updated * np.outer(coupled, coupled), floor, _ITERATED_LIMIT)[
            coupled
        ].all():
            return refit(first), first
        before, errors, sigma = errors, refit(updated), updated
        if np.abs(errors - before).max() <= 1e-11 * np.abs(errors).max():
            break
    return errors, sigma


def _residuals(reduced: Reduced, places: Sequence[IntArray], coefficients: list[Array]) -> Array:
    """A row for each response."""
    errors = reduced.responses.T.copy()
    for row, own, values in zip(errors, places, coefficients, strict=True):
        row -= reduced.design[:, own] @ values
    return errors


def whitening(covariance: Array) -> Array:
    """A matrix that turns errors with this covariance into uncorrelated ones of unit variance."""
    sizes = np.sqrt(np.diag(covariance))
    return np.linalg.inv(np.linalg.cholesky(covariance / np.outer(sizes, sizes))).T / sizes[:, None]


def search_whitening(covariance: Array) -> Array:
    """Whitens the standardised responses that can be weighted together, and keeps the rest."""
    group = np.flatnonzero(_coupled(covariance, _NO_VARIANCE * covariance.max(), _ESTIMATED_LIMIT))
    mixing = np.eye(len(covariance))
    own = covariance[np.ix_(group, group)]
    if len(group):
        mixing[np.ix_(group, group)] = whitening(own) * np.sqrt(np.diag(own).mean())
    return mixing


def _inverse_correlation(covariance: Array, ridge: float = 0) -> tuple[Array, Array]:
    """Also returns the standard deviations."""
    sizes, identity = np.sqrt(covariance.diagonal()), np.eye(len(covariance))
    inverse: Any = np.linalg.inv(covariance / sizes / sizes[:, None] + ridge * identity)
    return inverse, sizes


def _coupled(covariance: Array, floor: Array | float, limit: float) -> BoolArray:
    coupled = covariance.diagonal() > floor
    while len(group := coupled.nonzero()[0]) > 1:
        # The diagonal of the inverse is 1 / (1 − R²). The ridge keeps a singular matrix invertible.
        inflation = np.abs(_inverse_correlation(covariance[group][:, group], 1e-13)[0].diagonal())
        if inflation.max() * (1 - limit) < 1:
            return coupled
        # Near duplicates leave together, and the rest are judged again without them.
        coupled[group] = inflation < inflation.max() / 2
    return np.zeros_like(coupled)


def stacked_design(blocks: Sequence[Array], covariance: Array) -> Array:
    """The responses' designs as one, for errors that are whitened and then stacked."""
    mixing = whitening(covariance)
    return np.hstack(
        [np.kron(row[:, None], block) for row, block in zip(mixing, blocks, strict=True)]
    )


class _WeightedSystem:
    """On orthonormal designs, which leave only Σ to condition the problem."""

    def __init__(self, solvers: list[TermSolver], responses: Array) -> None:
        self._solvers = solvers
        self._vectors = [solver.native.search_vectors(0) for solver in solvers]
        self._owners = np.arange(len(solvers)).repeat([solver.rank for solver in solvers])
        joined = np.concatenate(self._vectors, axis=1)
        self._overlaps, self._sides = joined.T @ joined, joined.T @ responses

    def solve(self, covariance: Array) -> list[Array]:
        """Each response's coefficients."""
        # In units of each response's error, so that the system's diagonal is near 1.
        precision, sizes = _inverse_correlation(covariance)
        rows = precision[self._owners]
        system, sides = self._overlaps * rows[:, self._owners], np.vecdot(self._sides / sizes, rows)
        solution = solve_checked(system, sides).x * sizes[self._owners]
        return [
            solver.solve(vectors @ solution[self._owners == index])[0]
            for index, (solver, vectors) in enumerate(
                zip(self._solvers, self._vectors, strict=True)
            )
        ]
