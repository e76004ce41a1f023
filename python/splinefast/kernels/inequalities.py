"""Linear inequalities."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from splinefast import _splinefast
from splinefast._inputs import Array, Data, as_floats, as_threads, require_finite
from splinefast._precision import default_rtol
from splinefast.storage.state import Stored

if TYPE_CHECKING:
    from splinefast._types import ArrayLike


@dataclass(frozen=True)
class LeastNorm(Stored):
    """What `least_norm` returns.

    Attributes
    ----------
    x : (unknowns,)
        The shortest solution, or NaN if there is none.
    feasible : bool
    certificate : (inequalities,) or None
        If there is no solution, the proof: u ≥ 0, summing to 1, with `u @ g` = 0 and `u @ h` > 0.
    multipliers : (inequalities,) or None
        If there is one, the proof that it is the shortest: u ≥ 0 with `u @ g` = x, and zero for
        each inequality that has room to spare.
    """

    x: Array
    feasible: bool
    certificate: Array | None
    multipliers: Array | None


def least_norm(g: ArrayLike, h: ArrayLike, *, n_threads: int | None = None) -> LeastNorm:
    """The shortest x with `g @ x >= h`, or a proof that there is none, in finitely many steps.

    Parameters
    ----------
    g : (inequalities, unknowns)
    h : (inequalities,), or one number for all
    n_threads : int, default the cores that the process is allowed
    """
    feasible, x, multipliers = _splinefast.least_norm(*as_inequalities(g, h), as_threads(n_threads))
    if feasible:
        return LeastNorm(x, True, None, multipliers)
    return LeastNorm(x, False, multipliers / multipliers.sum(), None)


def as_inequalities(g: Data, h: Data, unknowns: int | None = None) -> tuple[Array, Array, float]:
    """Checked g and h, and the share of its length within which a row of g is dependent."""
    normals, bounds = as_floats(g, "g"), as_floats(h, "h")
    if normals.ndim != 2 or not normals.shape[1] or unknowns not in (None, normals.shape[1]):
        raise ValueError(
            f"g must have shape (inequalities, {unknowns or 'unknowns'}), not {normals.shape}"
        )
    if bounds.shape not in ((), normals.shape[:1]):
        raise ValueError(
            f"h must be a number, or have shape {normals.shape[:1]} to match the rows of g, "
            f"but has shape {bounds.shape}"
        )
    require_finite(normals, "g", g)
    require_finite(bounds.reshape(-1), "h")
    return normals, bounds.repeat(1 if bounds.ndim else len(normals)), row_rtol(g, normals)


def row_rtol(value: Data, floats: Array) -> float:
    """The default tolerance on the rows of a table, which is that of its coarsest column."""
    rtol = default_rtol(value, floats)
    return rtol if isinstance(rtol, float) else float(rtol.max())
