"""Least squares by the modified Huang ABS method."""

from __future__ import annotations

from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from splinefast import _splinefast
from splinefast._inputs import (
    Array,
    BoolArray,
    Data,
    IntArray,
    as_floats,
    as_number,
    as_threads,
    as_weights,
    require_finite,
)
from splinefast.storage.state import Stored

DEFAULT_RTOL = 1e-13


@dataclass(frozen=True)
class LeastSquares(Stored):
    """What `lstsq` returns. For a stack, every field has a leading axis over the problems.

    Attributes
    ----------
    x : (columns,) or (columns, sides)
        The minimum-norm solution.
    rss : float or (sides,)
        The weighted residual sum of squares.
    compatible : bool or (sides,)
        Whether the equations hold exactly, up to rounding.
    rank : int
    condition : float
        An estimate of the condition number of the independent columns at unit length.
    order : (columns,)
        The columns in the order taken: `rank` independent ones, then those that depend on them.
    pivots : (columns,)
        In that order, the share of each column's length that the earlier ones do not explain.
    """

    x: Array
    rss: Any
    compatible: Any
    rank: Any
    condition: Any
    order: IntArray
    pivots: Array

    @property
    def dependent(self) -> BoolArray:
        """For each column, whether it is a combination of the independent ones."""
        return self.order.argsort(axis=-1) >= np.asarray(self.rank)[..., None]


def lstsq(
    a: Data,
    b: Data,
    *,
    weights: Data = None,
    rtol: float | None = None,
    n_threads: int | None = None,
) -> LeastSquares:
    """Minimise the weighted sum of squares of `b - a @ x`, for any shape and rank.

    Parameters
    ----------
    a : (rows, columns), or a stack (problems, rows, columns)
    b : (rows,) or (rows, sides), with the same leading axis for a stack
    weights : (rows,), or (problems, rows) for a stack
        Precision weights. Rows of weight zero affect nothing.
    rtol : float, default 1e-13
        A column is dependent if the others explain all but this share of its length, so units
        never decide the rank.
    n_threads : int, default the cores that the process is allowed
    """
    matrix, sides = as_floats(a, "a"), as_floats(b, "b")
    shape = matrix.shape
    if len(shape) not in (2, 3):
        raise ValueError(f"a must be a matrix or a stack of matrices, but has shape {shape}")
    _check_shapes(shape, sides.shape)
    if weights is not None:
        weights = as_weights(weights, *dict.fromkeys([shape[-2:-1], shape[:-1]]))
    try:
        return solve_checked(matrix, sides, weights, as_rtol(rtol), False, as_threads(n_threads))
    except _splinefast.NotFiniteError:
        _explain(a=a, b=b)


def solve_checked(
    a: Array,
    b: Array,
    weights: Array | None = None,
    rtol: float = DEFAULT_RTOL,
    intercept: bool = False,
    threads: int = 0,
) -> LeastSquares:
    """`lstsq` on checked arrays. An intercept is a first column of ones, outside the norm."""
    return _result(_splinefast.least_squares(a, b, weights, rtol, intercept, threads))


class Factorization(Stored):
    """A matrix factored once, for new right-hand sides and for what depends on it alone.

    It keeps its own copy of `a`, unless `copy=False` promises that `a` will not change.
    The arguments are those of `lstsq`, for one matrix. With
    `intercept`, a first column of ones is added, and its coefficient is left out of the norm.
    `rtol` may also be one positive value for each column.

    Attributes
    ----------
    rank, condition, order, pivots, dependent
        As in `LeastSquares`.
    """

    def __init__(
        self,
        a: Data,
        *,
        weights: Data = None,
        rtol: Data = None,
        intercept: bool = False,
        copy: bool = True,
        n_threads: int | None = None,
    ) -> None:
        matrix = np.array(as_floats(a, "a"), copy=True if copy else None)
        if matrix.ndim != 2:
            raise ValueError(f"a must be a matrix, but has shape {matrix.shape}")
        _check_shapes(matrix.shape, matrix.shape)
        weights = as_weights(weights, matrix.shape[:1])
        weights = None if weights is None else weights.copy()
        self._matrix = matrix
        self._options = {
            "weights": weights,
            "rtol": deepcopy(rtol),
            "intercept": intercept,
            "n_threads": n_threads,
        }
        self._threads = as_threads(n_threads)
        least, scales = _tolerances(rtol, matrix.shape[1] + bool(intercept))
        try:
            self._solver = _splinefast.Solver(
                matrix, weights, least, bool(intercept), scales, self._threads
            )
        except _splinefast.NotFiniteError:
            _explain(a=a)

    @cached_property
    def _facts(self) -> LeastSquares:
        return _result(self._solver.solve(self._matrix[:, :0], self._threads))

    @property
    def rank(self) -> int:
        return self._solver.rank()

    @property
    def condition(self) -> float:
        return self._facts.condition

    @property
    def order(self) -> IntArray:
        return self._facts.order

    @property
    def pivots(self) -> Array:
        return self._facts.pivots

    @property
    def dependent(self) -> BoolArray:
        return self._facts.dependent

    def _state(self) -> dict[str, Any]:
        return {"a": self._matrix, **self._options}

    def _restore(self, state: dict[str, Any]) -> None:
        Factorization.__init__(self, **state)

    def solve(self, b: Data) -> LeastSquares:
        """What `lstsq(a, b)` returns."""
        sides = as_floats(b, "b")
        _check_shapes(self._matrix.shape, sides.shape)
        try:
            return _result(self._solver.solve(sides, self._threads))
        except _splinefast.NotFiniteError:
            _explain(b=b)

    def dependencies(self) -> Array:
        """The (columns, columns - rank) matrix C for which `a[:, dependent]` is `a @ C`."""
        lengths = self._solver.lengths()
        taken, rest = self.order[: self.rank], self.order[self.rank :]
        result = np.zeros((len(lengths), len(rest)))
        result[taken] = self._solver.dependencies(self._threads) * lengths[rest]
        result[taken] /= lengths[taken, None]
        return result[:, np.argsort(rest)]

    def null_space(self) -> Array:
        """An orthonormal basis N of the null space. The general solution is `x + N @ t`."""
        basis = -self.dependencies()
        basis[self.dependent] = np.eye(basis.shape[1])
        # Householder's method keeps small rows accurate when they come last.
        order = np.argsort(-np.abs(basis).max(axis=1, initial=0), kind="stable")
        basis[order] = np.linalg.qr(basis[order]).Q
        return basis

    def estimable(self) -> BoolArray:
        """For each coefficient, whether the data determine it."""
        result = ~self.dependent
        result[self.order[: self.rank]] = ~self._solver.dependencies(self._threads).any(axis=1)
        return result

    def leverages(self) -> Array:
        """The diagonal of the hat matrix."""
        return self._solver.leverages(self._threads)

    def covariance_factor(self) -> Array:
        """The (columns, rank) matrix F for which `covariance()` is `F @ F.T`."""
        return self._solver.covariance_factor(False, self._threads)

    def covariance(self) -> Array:
        """The covariance of the solution at unit error variance: the pseudo-inverse of AᵀWA."""
        factor = self.covariance_factor()
        return factor @ factor.T

    def search_vectors(self) -> Array:
        """Modified Huang's search vectors at unit length, for the columns `order[:rank]`."""
        return self._solver.search_vectors(self._threads)

    def root(self) -> Array:
        """The (rank, columns) matrix R for which the weighted `a` is `search_vectors() @ R`."""
        return self._solver.root()


def as_rtol(rtol: float | None) -> float:
    """The tolerance on the pivots."""
    return DEFAULT_RTOL if rtol is None else as_number(rtol, "rtol", below=1)


def _tolerances(rtol: Data, columns: int) -> tuple[float, Array | None]:
    """The least tolerance, and the squares of the columns' own over it."""
    if rtol is None or np.ndim(rtol) == 0:
        return as_rtol(rtol), None
    values = as_floats(rtol, "rtol")
    if values.shape != (columns,) or not values.min() > 0:
        raise ValueError(f"rtol must be a number, or {columns} positive numbers")
    return as_rtol(values.min()), (values / values.min()) ** 2


def _check_shapes(a: tuple[int, ...], b: tuple[int, ...]) -> None:
    if 0 in a or 0 in b:
        name, shape = ("a", a) if 0 in a else ("b", b)
        raise ValueError(f"{name} is empty: its shape is {shape}")
    if a[:-1] not in (b, b[:-1]):
        raise ValueError(
            f"b must have shape {a[:-1]}, or that and a last axis of right-hand sides, "
            f"to match the rows of a, but has shape {b}"
        )


def _result(arrays: list[Any]) -> LeastSquares:
    x, rss, compatible, rank, condition, order, pivots = arrays
    if not rss.ndim:
        rss, compatible = rss.item(), compatible.item()
    if not rank.ndim:
        rank, condition = rank.item(), condition.item()
    return LeastSquares(x, rss, compatible, rank, condition, order, pivots)


def _explain(**arguments: Data) -> NoReturn:
    """Name the value that the solver found not to be finite."""
    try:
        for name, value in arguments.items():
            require_finite(as_floats(value, name), name, value)
    except ValueError as error:
        raise error from None
    raise ValueError("the values overflow when multiplied by the weights: rescale them") from None
