"""What a search and its fit leave for a model."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from splinefast._inputs import Array, BoolArray
from splinefast.fitting.fit import Fit
from splinefast.terms.spline import Spline

if TYPE_CHECKING:
    from splinefast.fitting.splines import Choice


@dataclass(frozen=True)
class Outcome:
    """In the caller's units. Sequences run over the responses."""

    splines: list[Spline]
    choices: Sequence[Choice]
    rows: int
    rss: Array
    df: Array
    penalties: Array  # on lines of unit variance, or 0 where there are no shrunk lines
    covariance: Array  # of the errors, at unit weight
    coupled: BoolArray  # which were weighted together
    # These two may be slow, and only reports need them.
    fits: Callable[[], list[Fit]]
    residual_products: Callable[[], Array]
    deviance: Array | None = None  # unless the family is Gaussian
    notes: list[str] = field(default_factory=list)
