"""Least squares for several responses that each have their own terms.

Everything happens on the root of the terms' union, so nothing here grows with the rows.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from splinefast._inputs import Array, BoolArray, IntArray
from splinefast.kernels.least_squares import solve_checked
from splinefast.kernels.sample import Reduced

# A response is fitted alone if the others explain more than this share of its residual variance.
# Weighting then magnifies the small differences between the equations' misfits.
_ESTIMATED_LIMIT = 0.75
# A covariance that the caller gives is followed unless it is singular.
_GIVEN_LIMIT = 1 - 1e-10
_NO_VARIANCE = 1e-24
_MOST_ITERATIONS = 200


@dataclass(frozen=True)
class JointFit:
    """In the coordinates of the root."""

    coefficients: list[Array]  # for each response, on its own terms
    ranks: list[int]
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
    is_shared = all(np.array_equal(own, places[0]) for own in places[1:])
    if is_shared:
        shared, _, rank = reduced.solve(places[0], responses)
        coefficients, ranks = list(shared.T), [rank] * count
    else:
        fits = [reduced.solve(own, responses[:, [index]]) for index, own in enumerate(places)]
        coefficients, ranks = [x[:, 0] for x, _, _ in fits], [rank for _, _, rank in fits]
    errors = _residuals(reduced, places, coefficients)
    sigma = errors @ errors.T / rows if covariance is None else covariance
    coupled = np.zeros(count, dtype=bool)
    # With one design for all, weighting changes nothing.
    if weighted and not is_shared:
        floor = _NO_VARIANCE * (responses**2).sum(axis=0) / rows
        coupled = _coupled(sigma, floor, _ESTIMATED_LIMIT if covariance is None else _GIVEN_LIMIT)
        group = np.flatnonzero(coupled).tolist()
        factors = [reduced.factor(places[index]) for index in group]
        vectors = [factor.search_vectors() for factor, _ in factors]
        for _ in range(_MOST_ITERATIONS if len(group) else 0):
            fitted = _weighted_fit(vectors, responses[:, group], sigma[np.ix_(group, group)])
            for index, values, (factor, lengths) in zip(group, fitted, factors, strict=True):
                coefficients[index] = factor.solve(values).x / lengths
            before, errors = errors, _residuals(reduced, places, coefficients)
            if (
                not iterate
                or covariance is not None
                or np.abs(errors - before).max() <= 1e-11 * np.abs(errors).max()
            ):
                break
            updated = errors @ errors.T / rows
            if not _coupled(updated * np.outer(coupled, coupled), floor, _GIVEN_LIMIT)[group].all():
                break
            sigma = updated
    return JointFit(coefficients, ranks, np.vecdot(errors, errors), sigma, coupled)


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


def _coupled(covariance: Array, floor: Array | float, limit: float) -> BoolArray:
    coupled = np.diag(covariance) > floor
    while len(group := np.flatnonzero(coupled)) > 1:
        sizes = np.sqrt(np.diag(covariance)[group])
        correlation = covariance[np.ix_(group, group)] / sizes / sizes[:, None]
        # The diagonal of the inverse is 1 / (1 − R²). The ridge keeps a singular matrix invertible.
        inflation = np.abs(np.diag(np.linalg.inv(correlation + 1e-13 * np.eye(len(group)))))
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


def _weighted_fit(vectors: list[Array], responses: Array, covariance: Array) -> list[Array]:
    """Each response's fitted values. Orthonormal designs leave only Σ to condition the problem."""
    mixing, joined = whitening(covariance), np.hstack(vectors)
    owners = np.repeat(np.arange(len(vectors)), [own.shape[1] for own in vectors])
    # In units of each response's error, so that the system's diagonal is near 1.
    sizes = np.sqrt(np.diag(covariance))
    precision = (mixing * sizes[:, None]) @ (mixing * sizes[:, None]).T
    system = joined.T @ joined * precision[np.ix_(owners, owners)]
    sides = np.vecdot(joined.T, (responses / sizes @ precision).T[owners])
    solution = solve_checked(system, sides).x * sizes[owners]
    parts = np.split(solution, np.cumsum([own.shape[1] for own in vectors])[:-1])
    return [own @ part for own, part in zip(vectors, parts, strict=True)]
