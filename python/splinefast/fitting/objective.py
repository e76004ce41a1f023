"""What a fit minimises, and how fits are compared."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from splinefast import _splinefast
from splinefast._inputs import Array, as_choice, as_number


class Criterion(NamedTuple):
    """GCV and the rule for ties, for sums of squares of some accuracy."""

    tie: float  # scores this close, relatively, are equal
    perfect: float  # and so are fits that leave under this share of the variance

    def gcv(self, rss: Any, df: Any, rows: int) -> Any:
        """For responses at unit variance and weights of mean 1. Infinite if df ≥ rows."""
        return _splinefast.gcv_of(np.maximum(rss, self.perfect * rows), df, rows)

    def beats(self, score: Any, other: Any) -> Any:
        return score * (1 + self.tie) < other

    def best(self, scores: Array) -> Any:
        """The first that the least does not beat, along the last axis."""
        return np.argmin(self.beats(scores.min(axis=-1, keepdims=True), scores), axis=-1)


# For the solver's fits, and for those from cross-products, which have half the digits.
EXACT = Criterion(_splinefast.tie_tolerance, 1e-20)
SCREENED = Criterion(1e-8, 1e-12)

# A knot that is free to move fits about as much noise as this many more fixed columns.
_FIXED_PENALTY = 3.0
# A component's prior variance is its own variance to one of these powers. The first is ridge
# regression, the second spares the small components, and the third is nearer to dropping them.
_COMPONENT_EXPONENTS = [1.0, 0.5, 2.0]


@dataclass(frozen=True)
class Objective:
    """What a choice costs, what is shrunk, and whether the responses are weighted together."""

    knot_penalty: float | None = None
    # Minimise eᵀ(Σ⁻¹ ⊗ W)e, where Σ is given, or is estimated once or until it settles.
    is_joint: bool = False
    covariance: Array | None = None
    iterate: bool = False
    # Whether automatic models may have every line, shrunk.
    shrinks: bool = False
    # If the inputs are principal components: their standard deviations over the first one's.
    spreads: Array | None = None

    @classmethod
    def read(cls, knot_penalty: Any, *joint: Any, shrinkage: Any = 0) -> Objective:
        if isinstance(shrinkage, str):
            as_choice(shrinkage, "shrinkage, if not 0,", ("auto",))
        elif as_number(shrinkage, "shrinkage"):
            raise ValueError(f"shrinkage must be 'auto' or 0, not {shrinkage!r}")
        penalty = None if knot_penalty is None else as_number(knot_penalty, "knot_penalty")
        return replace(cls(penalty, *joint), shrinks=isinstance(shrinkage, str))

    def automatic_penalties(self, inputs: int) -> tuple[Array, Array]:
        """For each input, the extra degrees of freedom for a knot and for a power."""
        if self.knot_penalty is None:
            return _penalties_for(self._choices(inputs))
        return np.full(inputs, self.knot_penalty), np.full(inputs, self.knot_penalty / 3)

    def prior(self, inputs: int) -> _splinefast.Prior:
        """See cpp/shrinkage/posterior.hpp. A term is as likely to be a knot as a power."""
        choices = self._choices(inputs)
        knots = powers = -choices - math.log(2)
        if self.knot_penalty is not None:
            # A degree of freedom is worth a factor e.
            extra = np.subtract(self.automatic_penalties(inputs), _penalties_for(choices))
            knots, powers = knots - extra
        if self.spreads is None:
            return _splinefast.Prior(knots, powers, np.ones(inputs), [1.0] * self.shrinks)
        return _splinefast.Prior(knots, powers, self.spreads, _COMPONENT_EXPONENTS * self.shrinks)

    def _choices(self, inputs: int) -> Array:
        """For each input, minus the log of its chance of being the one that a term is in."""
        if self.spreads is None:
            return np.full(inputs, math.log(inputs))
        # The jth largest has a chance in proportion to 1 / j.
        ranks = 1.0 + np.argsort(np.argsort(-self.spreads, kind="stable"))
        return np.log(ranks * (1 / ranks).sum())

    def fixed_penalty(self, rows: int, columns: int, knots: int) -> float:
        """A knot's extra degrees of freedom, when candidates have this many columns and knots."""
        if self.knot_penalty is not None:
            return self.knot_penalty
        # It is the same for every candidate, so it must not use up the rows and rule out all.
        return min(_FIXED_PENALTY, max(rows - columns, 0) / (2 * max(knots, 1)))


def _penalties_for(choices: Array) -> tuple[Array, Array]:
    # The best of p useless terms gains about 2 log p error variances, which is log p degrees of
    # freedom. A knot also chooses its place, and that alone is worth about 2.
    return 2 + 0.75 * choices, 0.5 * choices
