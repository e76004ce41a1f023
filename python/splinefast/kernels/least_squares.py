"""Least squares of any shape and rank, with penalties and constraints."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from splinefast import _splinefast
from splinefast._inputs import (
    Array,
    BoolArray,
    Data,
    IntArray,
    as_choice,
    as_floats,
    as_threads,
    as_weights,
    require_finite,
)
from splinefast._order import require_same_order
from splinefast._precision import (
    DEFAULT_RTOL,
    as_column_rtol,
    default_rtol,
    split_rtol,
    with_intercept,
)
from splinefast.kernels.inequalities import as_inequalities
from splinefast.storage.state import Stored

if TYPE_CHECKING:
    from splinefast._types import ArrayLike

_METHODS = ("auto", "gram", "huang")


@dataclass(frozen=True)
class LeastSquares(Stored):
    """What `lstsq` returns. For a stack, every field has a leading axis over the problems.

    Attributes
    ----------
    x : (columns,) or (columns, sides)
        The minimum-norm solution.
    rss : float or (sides,)
        The weighted residual sum of squares, without any penalty.
    compatible : bool or (sides,)
        Whether the equations hold exactly, up to rounding.
    rank : int
    condition : float
        An estimate of the condition number of the independent columns at unit length.
    order : (columns,)
        The columns in the order taken: `rank` independent ones, then those that depend on them.
    pivots : (columns,)
        In that order, the share of each column's length that the earlier ones do not explain.
    method : "gram" or "huang"
        How the matrix was factored.

    The last five describe `a` itself, whatever the penalty and the constraints.
    """

    x: Array
    rss: Any
    compatible: Any
    rank: Any
    condition: Any
    order: IntArray
    pivots: Array
    method: Any

    @property
    def dependent(self) -> BoolArray:
        """For each column, whether it is a combination of the independent ones."""
        return self.order.argsort(axis=-1) >= np.asarray(self.rank)[..., None]


def lstsq(
    a: ArrayLike,
    b: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    rtol: ArrayLike | None = None,
    method: str = "auto",
    penalty: ArrayLike | None = None,
    constraints: tuple[ArrayLike, ArrayLike] | None = None,
    n_threads: int | None = None,
) -> LeastSquares:
    """Minimise the weighted sum of squares of `b - a @ x`, for any shape and rank.

    Parameters
    ----------
    a : (rows, columns), or a stack (problems, rows, columns)
    b : (rows,) or (rows, sides), with the same leading axis for a stack
    weights : (rows,), or (problems, rows) for a stack
        Precision weights. Rows of weight zero affect nothing.
    rtol : float or (columns,), default 1e-13, or 2.4e-7 for a column in float32
        A column is dependent if the others explain all but this share of its length, so units
        never decide the rank.
    method : "auto", "gram" or "huang"
        "huang" is the modified Huang recurrence, and "gram" is repeated pivoted Cholesky QR. They
        are equally accurate, and "auto" takes the faster.
    penalty : float or (columns,)
        Adds Σ penalty·x² to what is minimised.
    constraints : (g, h)
        Requires `g @ x >= h`, for each side. g is (inequalities, columns), and h is a number or
        (inequalities,). Raises ValueError if no x satisfies them.
    n_threads : int, default the cores that the process is allowed
    """
    matrix, sides = as_floats(a, "a"), as_floats(b, "b")
    shape = matrix.shape
    if len(shape) not in (2, 3):
        raise ValueError(f"a must be a matrix or a stack of matrices, but has shape {shape}")
    check_shapes(shape, sides.shape)
    if sides is not b or weights is not None:  # as the check would slow a tiny problem
        require_same_order(a=a, b=b, weights=weights)
    if weights is not None:
        shared, own = shape[-2:-1], shape[:-1]
        weights = as_weights(weights, shared) if own == shared else as_weights(weights, shared, own)
    columns = shape[-1]
    least, scales = split_rtol(
        default_rtol(a, matrix) if rtol is None else as_column_rtol(rtol, columns)
    )
    try:
        return _result(
            _splinefast.least_squares(
                matrix,
                sides,
                weights,
                least,
                False,
                as_threads(n_threads),
                _method_code(method),
                scales,
                None if penalty is None else _column_penalties(penalty, columns),
                None if constraints is None else _constraints(constraints, columns),
            )
        )
    except _splinefast.NotFiniteError:
        explain(a=a, b=b)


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

    Parameters
    ----------
    a : (rows, columns), of any shape and rank
    weights : (rows,)
        Precision weights. Rows of weight zero affect nothing.
    rtol : float or (columns,), default 1e-13, or 2.4e-7 for a column in float32
        A column is dependent if the others explain all but this share of its length.
    method : "auto", "gram" or "huang"
        "huang" is the modified Huang recurrence, and "gram" is repeated pivoted Cholesky QR.
    intercept : bool
        Whether to add a first column of ones, whose coefficient is left out of the norm.
    copy : bool
        False promises that `a` will not change, so that no copy of it is kept.
    n_threads : int, default the cores that the process is allowed
    """

    def __init__(
        self,
        a: ArrayLike,
        *,
        weights: ArrayLike | None = None,
        rtol: ArrayLike | None = None,
        method: str = "auto",
        intercept: bool = False,
        copy: bool = True,
        n_threads: int | None = None,
    ) -> None:
        matrix = as_matrix(a)
        if rtol is None:
            rtol = default_rtol(a, matrix)
            rtol = with_intercept(rtol) if intercept else rtol
        else:
            rtol = as_column_rtol(rtol, matrix.shape[1] + bool(intercept))
        matrix = np.array(matrix, copy=True if copy else None)
        if weights is not None:
            require_same_order(a=a, weights=weights)
            weights = np.array(as_weights(weights, matrix.shape[:1]))
        self._matrix = matrix
        self._options = {
            "weights": weights,
            "rtol": rtol,
            "method": method,
            "intercept": intercept,
            "n_threads": n_threads,
        }
        self._threads = as_threads(n_threads)
        least, scales = split_rtol(rtol)
        try:
            self._solver = _splinefast.Solver(
                matrix, weights, least, bool(intercept), scales, self._threads, _method_code(method)
            )
        except _splinefast.NotFiniteError:
            explain(a=a)

    @cached_property
    def _facts(self) -> LeastSquares:
        return _result(self._solver.solve(self._matrix[:, :0], self._threads))

    @property
    def rank(self) -> int:
        """The number of independent columns."""
        return self._solver.rank()

    @property
    def condition(self) -> float:
        """An estimate of the condition number of the independent columns at unit length."""
        return self._facts.condition

    @property
    def order(self) -> IntArray:
        """The columns in the order taken: `rank` independent ones, then the others."""
        return self._facts.order

    @property
    def pivots(self) -> Array:
        """In `order`, the share of each column's length that the earlier ones do not explain."""
        return self._facts.pivots

    @property
    def method(self) -> str:
        """How the matrix was factored: "gram" or "huang"."""
        return self._facts.method

    @property
    def dependent(self) -> BoolArray:
        """For each column, whether it is a combination of the independent ones."""
        return self._facts.dependent

    def _state(self) -> dict[str, Any]:
        return {"a": self._matrix, **self._options}

    def _restore(self, state: dict[str, Any]) -> None:
        Factorization.__init__(self, **state)

    def solve(self, b: ArrayLike, *, refine: bool = True) -> LeastSquares:
        """The least-squares solution of least norm, for b of shape (rows,) or (rows, sides).

        `refine=False` is faster, and as accurate as Householder QR. Its first use stores the search
        vectors, which take as much memory as `a`.
        """
        sides = as_floats(b, "b")
        check_shapes(self._matrix.shape, sides.shape)
        try:
            return _result(self._solver.solve(sides, self._threads, bool(refine)))
        except _splinefast.NotFiniteError:
            explain(b=b)

    def dependencies(self) -> Array:
        """The (columns, columns - rank) matrix C for which `a[:, dependent]` is `a @ C`."""
        return np.where(self.dependent[:, None], 0, 0 - self._solver.dependencies(self._threads))

    def null_space(self) -> Array:
        """An orthonormal basis N of the null space. The general solution is `x + N @ t`."""
        basis = self._solver.dependencies(self._threads)
        if basis.size:
            # Householder's method keeps small rows accurate when they come last.
            order = (-np.abs(basis).max(axis=1)).argsort(kind="stable")
            basis[order] = np.linalg.qr(basis[order]).Q
        return basis

    def estimable(self) -> BoolArray:
        """For each coefficient, whether the data determine it."""
        return np.logical_not(self._solver.dependencies(self._threads).any(axis=1))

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


def as_matrix(a: Data) -> Array:
    """One matrix that is not empty. The kernel checks its values."""
    matrix = as_floats(a, "a")
    if matrix.ndim != 2:
        raise ValueError(f"a must be a matrix, but has shape {matrix.shape}")
    check_shapes(matrix.shape, matrix.shape)
    return matrix


def as_penalties(value: Data, name: str) -> Array:
    """Finite numbers that are not negative, in any shape."""
    penalties = as_floats(value, name)
    require_finite(penalties, name)
    if penalties.size and penalties.min() < 0:
        raise ValueError(f"{name} must not be negative, but has the value {penalties.min()}")
    return penalties


def _column_penalties(penalty: Data, columns: int) -> Array:
    penalties = as_penalties(penalty, "penalty")
    if penalties.shape not in ((), (columns,)):
        raise ValueError(
            f"penalty must be a number, or one for each of the {columns} columns, "
            f"but has shape {penalties.shape}"
        )
    return np.full(columns, penalties)


def _constraints(constraints: Any, columns: int) -> tuple[Array, Array, float]:
    if not isinstance(constraints, tuple | list) or len(constraints) != 2:
        raise ValueError("constraints must be a pair (g, h), which stands for g @ x >= h")
    return as_inequalities(constraints[0], constraints[1], columns)


def _method_code(method: str) -> int:
    # The default is spared the check, which would show in the time of a small problem.
    return 0 if method is _METHODS[0] else _METHODS.index(as_choice(method, "method", _METHODS))


def check_shapes(a: tuple[int, ...], b: tuple[int, ...]) -> None:
    """Raise unless b has the rows of a, and neither is empty."""
    if 0 in a or 0 in b:
        name, shape = ("a", a) if 0 in a else ("b", b)
        raise ValueError(f"{name} is empty: its shape is {shape}")
    if a[:-1] not in (b, b[:-1]):
        raise ValueError(
            f"b must have shape {a[:-1]}, or that and a last axis of right-hand sides, "
            f"to match the rows of a, but has shape {b}"
        )


def _result(parts: tuple[Any, ...]) -> LeastSquares:
    x, rss, compatible, rank, condition, order, pivots, method = parts
    if not rss.ndim:
        rss, compatible = rss.item(), compatible.item()
    # A frozen dataclass's __init__ takes a third as long as a whole small problem.
    result = object.__new__(LeastSquares)
    vars(result).update(
        x=x,
        rss=rss,
        compatible=compatible,
        rank=rank,
        condition=condition,
        order=order,
        pivots=pivots,
        method=_METHODS[method] if type(method) is int else np.take(_METHODS, method),
    )
    return result


def explain(**arguments: Data) -> NoReturn:
    """Name the value that the solver found not to be finite."""
    try:
        for name, value in arguments.items():
            require_finite(as_floats(value, name), name, value)
    except ValueError as error:
        raise error from None
    raise ValueError("the values overflow when multiplied by the weights: rescale them") from None
