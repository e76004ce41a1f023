"""What a fit minimises, and how fits are compared."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from splinefast import _splinefast
from splinefast._inputs import Array, as_number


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


@dataclass(frozen=True)
class Objective:
    """What GCV charges for a choice, and whether the responses' errors are weighted together."""

    knot_penalty: float | None = None
    # Minimise eᵀ(Σ⁻¹ ⊗ W)e, where Σ is given, or is estimated once or until it settles.
    is_joint: bool = False
    covariance: Array | None = None
    iterate: bool = False

    @classmethod
    def read(cls, knot_penalty: Any, *joint: Any) -> Objective:
        return cls(
            None if knot_penalty is None else as_number(knot_penalty, "knot_penalty"), *joint
        )

    def automatic_penalties(self, predictors: int) -> tuple[float, float]:
        """The extra degrees of freedom for a knot and for a power, when choosing among so many."""
        if self.knot_penalty is not None:
            return self.knot_penalty, self.knot_penalty / 3
        # The best of p useless terms gains about 2 log p error variances, which is log p degrees of
        # freedom. A knot also chooses its place, and that alone is worth about 2.
        choice = math.log(predictors)
        return 2 + 0.75 * choice, 0.5 * choice

    def fixed_penalty(self, rows: int, columns: int, knots: int) -> float:
        """A knot's extra degrees of freedom, when candidates have this many columns and knots."""
        if self.knot_penalty is not None:
            return self.knot_penalty
        # It is the same for every candidate, so it must not use up the rows and rule out all.
        return min(3.0, max(rows - columns, 0) / (2 * max(knots, 1)))
