"""The leave-one-out error of least squares."""

from __future__ import annotations

import numpy as np

from splinefast._inputs import Array
from splinefast.data.source import Rows
from splinefast.kernels.least_squares import Factorization, solve_checked

# Nearer than this to a leverage of 1, a row alone determines a coefficient, and the shortcut fails.
_LEAST_FREEDOM = 1e-8


def leave_one_out(design: Array, rows: Rows) -> Array:
    """Each response's weighted root mean squared error, with an intercept added to the design."""
    Y, weights = rows.Y, rows.weights
    # Standardised, so that the units do not choose among equally good fits.
    spreads = design.std(axis=0)
    design = design / np.where(spreads > 0, spreads, 1)
    factorization = Factorization(design, weights=weights, intercept=True, copy=False)
    x, freedom = factorization.solve(Y).x, 1 - factorization.leverages()
    errors = (Y - x[0] - design @ x[1:]) / np.maximum(freedom, _LEAST_FREEDOM)[:, None]
    for row in np.flatnonzero(freedom < _LEAST_FREEDOM):
        others = rows.weights_or_ones().copy()
        others[row] = 0
        x = solve_checked(design, Y, others, intercept=True).x
        errors[row] = Y[row] - x[0] - design[row] @ x[1:]
    return np.sqrt(np.average(errors**2, axis=0, weights=weights))
