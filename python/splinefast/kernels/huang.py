"""The modified Huang recurrence, one equation at a time."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING, Any

import numpy as np

from splinefast import _splinefast
from splinefast._inputs import Array, as_floats, as_integer, as_threads
from splinefast._precision import DEFAULT_RTOL, as_rtol
from splinefast.kernels.inequalities import row_rtol
from splinefast.kernels.least_squares import explain
from splinefast.storage.state import Stored

if TYPE_CHECKING:
    from splinefast._types import ArrayLike, Labels

_VERDICTS = ("new", "dependent", "incompatible")
_LABELS = np.array(_VERDICTS)
# The relative error of an equation in double precision, after its projections.
_LEAST_ERROR = 2.0**-50
# The tolerance is at least this many times the error, so that rounding never passes for rank.
_MARGIN = 4
# More than any memory holds.
_MOST_UNKNOWNS = 2**39


class Huang(Stored):
    """Solves linear equations as they arrive, by the modified Huang ABS method.

    An equation costs O(unknowns × rank), and the equations are not kept. The general solution is
    `x + abaffian() @ s`, for any s.

    Parameters
    ----------
    n_unknowns : int
    rtol : float, default 1e-13, or 2.4e-7 for equations in float32
        An equation is dependent if the accepted ones explain all but this share of its length.
    n_threads : int, default the cores that the process is allowed

    Attributes
    ----------
    x : (unknowns,)
        The solution of least norm of the accepted equations.
    rank : int
        How many have been accepted.
    search_vectors : (unknowns, rank)
        For each accepted equation a, p = H(Ha) at unit length. They are orthonormal.
    """

    def __init__(
        self, n_unknowns: int, rtol: float | None = None, *, n_threads: int | None = None
    ) -> None:
        self.n_unknowns = as_integer(n_unknowns, "n_unknowns", 1, _MOST_UNKNOWNS)
        self._rtol = None if rtol is None else as_rtol(rtol)
        self._threads = as_threads(n_threads)
        self._solver = _splinefast.HuangSolver(self.n_unknowns)
        # The kernel changes the solver without the GIL.
        self._lock = threading.RLock()

    def add(self, a: ArrayLike, b: ArrayLike) -> str | Labels:
        """Take the equation `a @ x = b`, or a block of them in order.

        Parameters
        ----------
        a : (unknowns,) or (equations, unknowns)
        b : a number, or (equations,)

        Returns
        -------
        "new", "dependent" or "incompatible", or an array of those for a block. Only a new equation
        is accepted. The others leave the solver as it was.
        """
        rows, values = as_floats(a, "a"), as_floats(b, "b")
        size = self.n_unknowns
        if rows.ndim not in (1, 2) or rows.shape[-1] != size:
            raise ValueError(
                f"a must have shape ({size},) or (equations, {size}), not {rows.shape}"
            )
        if values.shape != rows.shape[:-1]:
            wanted = f"have shape {rows.shape[:-1]}" if rows.ndim == 2 else "be a number"
            raise ValueError(f"b must {wanted} to match a, but has shape {values.shape}")
        own = max(row_rtol(a, rows), row_rtol(b, values))
        rtol = own if self._rtol is None else max(self._rtol, _MARGIN * _LEAST_ERROR)
        error = _LEAST_ERROR if own == DEFAULT_RTOL else min(own, rtol) / _MARGIN
        block = rows if rows.ndim == 2 else rows[None]
        try:
            with self._lock:
                codes = self._solver.add(block, values, rtol, error, self._threads)
        except _splinefast.NotFiniteError:
            explain(a=a, b=b)
        return _VERDICTS[codes[0]] if rows.ndim == 1 else _LABELS.take(codes)

    @property
    def x(self) -> Array:
        with self._lock:
            return self._solver.x()

    @property
    def rank(self) -> int:
        with self._lock:
            return self._solver.rank()

    @property
    def search_vectors(self) -> Array:
        with self._lock:
            return self._solver.search_vectors().T

    def abaffian(self) -> Array:
        """The (unknowns, unknowns) matrix H, which projects onto the equations' null space."""
        vectors = self.search_vectors
        return np.eye(self.n_unknowns) - vectors @ vectors.T

    def __repr__(self) -> str:
        return f"Huang(n_unknowns={self.n_unknowns}, rank={self.rank})"

    def _state(self) -> dict[str, Any]:
        with self._lock:
            own = self._solver
            parts = own.search_vectors(), own.triangle(), own.uncertainties(), own.x()
        return {"parts": parts, "rtol": self._rtol, "n_threads": self._threads or None}

    def _restore(self, state: dict[str, Any]) -> None:
        Huang.__init__(self, len(state["parts"][3]), state["rtol"], n_threads=state["n_threads"])
        self._solver = _splinefast.HuangSolver(*state["parts"])
