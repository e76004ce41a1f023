"""Least squares for several responses that each have their own terms.

Everything happens on the root of the terms' union, so nothing here grows with the rows.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from splinefast._inputs import Array, BoolArray, IntArray
from splinefast.data.root import Root
from splinefast.fitting.design import Design, without_rows
from splinefast.fitting.objective import Objective
from splinefast.fitting.shrinkage import Placed
from splinefast.kernels.least_squares import Factorization, solve_checked

# A response is fitted alone if the others explain more than this share of its residual variance.
# Weighting then magnifies the small differences between the equations' misfits.
_ESTIMATED_LIMIT = 0.75
# A covariance that the caller gives is followed unless it is singular.
_GIVEN_LIMIT = 1 - 1e-10
# With few rows, iterating can make the residuals ever more alike, as the likelihood is unbounded.
_ITERATED_LIMIT = 0.95
# Residuals under this share of a response's squares are rounding.
_NO_VARIANCE = 1e-24
# Iteration ends when no residual moves by this share of the largest.
_MOST_ITERATIONS, _LAST_MOVE = 200, 1e-11
# Keeps a singular correlation matrix invertible.
_RIDGE = 1e-13


@dataclass(frozen=True)
class JointFit:
    """In the coordinates of the root. Lists run over the responses."""

    places: Sequence[IntArray]  # of each one's terms in the root
    designs: list[Design]
    coefficients: list[Array]
    errors: Array  # (responses, rows of the root)
    covariance: Array  # of the errors, at unit weight
    coupled: BoolArray  # which responses were weighted together


def fit_jointly(root: Root, models: Sequence[Placed], rows: int, objective: Objective) -> JointFit:
    """Fit response i on the terms `models[i]`. Any covariance is in the root's coordinates."""
    designs, places = designs_of(root, models), [model.places for model in models]
    if is_shared := all(design is designs[0] for design in designs):
        coefficients = list(designs[0].solve(root.responses)[0])
    else:
        pairs = zip(designs, root.responses.T, strict=True)
        coefficients = [design.solve(side)[0] for design, side in pairs]
    errors = residuals(root, places, coefficients)
    sigma = errors @ errors.T / rows if objective.covariance is None else objective.covariance
    fit = JointFit(places, designs, coefficients, errors, sigma, np.zeros(len(places), bool))
    # With one design for all, weighting changes nothing.
    return _weighted(fit, root, rows, objective) if objective.is_joint and not is_shared else fit


def designs_of(root: Root, models: Sequence[Placed]) -> list[Design]:
    """Responses with the same terms and penalties share one."""
    keys = [tuple(part is None or part.tobytes() for part in model) for model in models]
    designs = {key: own.design(root) for key, own in dict(zip(keys, models, strict=True)).items()}
    return [designs[key] for key in keys]


def residuals(root: Root, places: Sequence[IntArray], coefficients: list[Array]) -> Array:
    """A row for each response."""
    errors = root.responses.T.copy()
    for row, own, values in zip(errors, places, coefficients, strict=True):
        row -= root.design[:, own] @ values
    return errors


def _weighted(separate: JointFit, root: Root, rows: int, objective: Objective) -> JointFit:
    floor = np.vecdot(root.responses.T, root.responses.T) * (_NO_VARIANCE / rows)
    is_given = objective.covariance is not None
    coupled = _coupled(separate.covariance, floor, _GIVEN_LIMIT if is_given else _ESTIMATED_LIMIT)
    if not len(group := coupled.nonzero()[0]):
        return separate
    system = _WeightedSystem([separate.designs[index] for index in group], root.responses[:, group])

    def refit(sigma: Array) -> JointFit:
        values = list(separate.coefficients)
        for index, own in zip(group, system.solve(sigma[group][:, group]), strict=True):
            values[index] = own
        errors = residuals(root, separate.places, values)
        return replace(
            separate, coefficients=values, errors=errors, covariance=sigma, coupled=coupled
        )

    fit = first = refit(separate.covariance)
    for _ in range(_MOST_ITERATIONS if objective.iterate and not is_given else 0):
        sigma = fit.errors @ fit.errors.T / rows
        if not _coupled(sigma * np.outer(coupled, coupled), floor, _ITERATED_LIMIT)[group].all():
            return first  # Σ is heading for a singular matrix
        before, fit = fit.errors, refit(sigma)
        if np.abs(fit.errors - before).max() <= _LAST_MOVE * np.abs(fit.errors).max():
            break
    return fit


def error_maps(designs: list[Design], covariance: Array, coupled: BoolArray, on_rows: bool) -> Any:
    """Each response's covariance factor. If `on_rows`, those of several fits to one root add."""
    maps = [own.on_rows if on_rows else own.factor for own in designs]
    if len(group := np.flatnonzero(coupled)):
        # The designs as one, for errors that are whitened and then stacked.
        mixing = whitening(correlation(covariance[np.ix_(group, group)])[0])
        roots = [np.sqrt(designs[at].shares) for at in group]
        parts = zip(mixing, group, roots, strict=True)
        stacked = np.hstack(
            [np.kron(row[:, None], designs[at].vectors * root) for row, at, root in parts]
        )
        penalties = np.sqrt(1 - np.hstack(roots) ** 2)
        joint = Factorization(np.vstack([stacked, np.diag(penalties)[penalties > 0]]))
        factor = joint.covariance_factor()
        if on_rows or penalties.any():
            factor = factor @ joint.search_vectors()[: len(stacked)].T
            factor = factor if on_rows else without_rows(factor)
        splits = np.split(factor, np.cumsum(list(map(len, roots)))[:-1])
        for index, root, part in zip(group, roots, splits, strict=True):
            maps[index] = designs[index].factor / root @ part
    return maps


def correlation(covariance: Array) -> tuple[Array, Array]:
    """Also returns the standard deviations. A variable without variance has correlations of 0."""
    sizes = np.sqrt(np.abs(covariance.diagonal()))
    units = np.where(sizes > 0, sizes, 1)
    return covariance / units / units[:, None], sizes


def whitening(covariance: Array) -> Array:
    """A matrix that turns errors with this covariance into uncorrelated ones of unit variance."""
    matrix, sizes = correlation(covariance)
    return np.linalg.inv(np.linalg.cholesky(matrix)).T / sizes[:, None]


def search_whitening(covariance: Array) -> Array:
    """Whitens the standardised responses that can be weighted together, and keeps the rest."""
    group = np.flatnonzero(_coupled(covariance, _NO_VARIANCE * covariance.max(), _ESTIMATED_LIMIT))
    mixing = np.eye(len(covariance))
    own = covariance[np.ix_(group, group)]
    if len(group):
        mixing[np.ix_(group, group)] = whitening(own) * np.sqrt(np.diag(own).mean())
    return mixing


def _coupled(covariance: Array, floor: Array | float, limit: float) -> BoolArray:
    coupled = covariance.diagonal() > floor
    while len(group := coupled.nonzero()[0]) > 1:
        # The diagonal of the inverse is 1 / (1 − R²).
        matrix = correlation(covariance[group][:, group])[0] + _RIDGE * np.eye(len(group))
        inflation = np.abs(np.linalg.inv(matrix).diagonal())
        if inflation.max() * (1 - limit) < 1:
            return coupled
        # Near duplicates leave together, and the rest are judged again without them.
        coupled[group] = inflation < inflation.max() / 2
    return np.zeros_like(coupled)


class _WeightedSystem:
    """On orthonormal designs, which leave only Σ to condition the problem.

    A vector that a shrunk fit follows by the share h is scaled by √h, and has the penalty 1 − h.
    """

    def __init__(self, designs: list[Design], responses: Array) -> None:
        self._designs, self._shares = designs, np.hstack([design.shares for design in designs])
        self._owners = np.arange(len(designs)).repeat([len(own.shares) for own in designs])
        joined = np.hstack([design.vectors for design in designs]) * np.sqrt(self._shares)
        self._overlaps, self._sides = joined.T @ joined, joined.T @ responses

    def solve(self, covariance: Array) -> list[Array]:
        """Each response's coefficients."""
        # In units of each response's error, so that the system's diagonal is near 1.
        matrix, sizes = correlation(covariance)
        rows: Any = np.linalg.inv(matrix)[self._owners]
        system, sides = self._overlaps * rows[:, self._owners], np.vecdot(self._sides / sizes, rows)
        system += np.diag(1 - self._shares)
        solution = solve_checked(system, sides).x * sizes[self._owners] / np.sqrt(self._shares)
        return [
            design.solve(design.vectors @ solution[self._owners == index])[0]
            for index, design in enumerate(self._designs)
        ]
