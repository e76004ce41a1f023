"""Whether a fit has a peak where there are no rows, which GCV cannot see."""

from __future__ import annotations

import numpy as np

from splinefast._inputs import Array
from splinefast.terms.basis import Basis
from splinefast.terms.profile import Profile

# A peak rises above both its neighbours by this share of the effect's range at the rows. The vertex
# of a parabola on four even levels has half of it.
_LEAST_PEAK = 0.25
_SHARES = np.linspace(0, 1, 5)


def has_peak(basis: Basis, coefficients: Array, profile: Profile) -> bool:
    """For (responses, terms) coefficients. The profile's quantiles stand for the rows."""
    groups, stops = basis.groups, np.sort(np.hstack([profile.bounds, profile.quantiles]))
    for group in set(groups[1:].tolist()):
        x = stops[group, :-1, None] + np.diff(stops[group])[:, None] * _SHARES
        values = basis[groups == group].replaced(predictor=0).values(x.reshape(-1, 1))
        effects = (coefficients[:, groups == group] @ values.T).reshape(-1, *x.shape)
        ends = effects[..., [0, -1]]
        beyond = np.maximum(effects.max(2) - ends.max(2), ends.min(2) - effects.min(2))
        if beyond.max() > _LEAST_PEAK * np.ptp(ends, axis=(1, 2)).max():
            return True
    return False
