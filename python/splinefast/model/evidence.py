"""What reports need from the training rows, in a form that no longer holds them."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from splinefast._inputs import Array
from splinefast.storage.codec import optional
from splinefast.storage.lazy import Lazy
from splinefast.terms.spline import Bundle, Spline


class StandIns(NamedTuple):
    """The predictors that could take a chosen one's place, and the test of it and them together."""

    predictor: int
    others: list[int]
    p_value: float


@dataclass(frozen=True)
class Significance:
    """Overall, and for each predictor. NaN where there is nothing to test, or too little data."""

    method: str  # "classical", "reference" or "bounded"
    p_value: float
    predictor_p_values: Array
    # The classical statistics. The predictors' are None if the p-values do not come from them.
    f_statistic: float
    df: float
    predictor_f: Array | None
    predictor_df: Array | None
    # Bonferroni's factor for each input's coefficients, or None if they have no valid test.
    factors: Array | None
    # Whether a predictor's test holds the others' lines in full, and not shrunk.
    holds_every_line: bool = True
    stand_ins: list[StandIns] = field(default_factory=list)
    # Takes the place of the fit's factor, where that would assume too much of the errors.
    robust_factor: Array | None = None


@dataclass(frozen=True)
class Bends:
    """One input's knots, as far as the data place them."""

    p_value: float  # for "no bend"
    places: Array  # (knots, trials), increasing
    statistics: Array  # likewise: the F statistic for the knot being there
    slope_errors: Array
    df: float


@dataclass(frozen=True)
class Sizing:
    """How a spline for the log of an error's size is kept from running away in a long tail."""

    # Its inputs are asinh((x − centre) / width), which is a line in the bulk and a log beyond.
    centres: Array
    widths: Array
    most: float  # no size is larger
    mean_square: float  # of the sizes, over the rows

    def check(self) -> bool:
        is_positive = (self.widths > 0).all() and self.most > 0 and self.mean_square > 0
        return self.centres.shape == self.widths.shape and bool(is_positive)


@dataclass(frozen=True)
class Uncertainty:
    """One response's refits on parts of the rows, and their errors on the rest."""

    refits: list[Spline]
    # Takes the mean squared distance of the refits from the fit to that fit's variance.
    inflation: float
    variance: float  # the mean of that over the rows
    bias: float  # the mean squared error in the mean that the refits do not show
    error: float  # the held-out root mean squared error, on the scale of y
    # The log of an error's size at unit weight, in the inputs and then the fit. None for classes.
    size: Spline | None
    quantiles: Array  # of the errors over that size, at even steps of a normal score
    sizing: Sizing | None = optional(None)  # noqa: RUF009, as it gives a field

    @cached_property
    def bundle(self) -> Bundle:
        return Bundle(self.refits)


@dataclass(frozen=True)
class ResponseEvidence:
    tests: Lazy[Significance]
    # None where the textbook's intervals hold, or there are no rows to refit.
    uncertainty: Lazy[Uncertainty | None]
    # The root mean square of each tested predictor's effect, and then of each pair's.
    importances: Lazy[Array]
    bends: list[tuple[int, Lazy[Bends]]]  # for each input that has knots, and some others


@dataclass(frozen=True)
class Evidence:
    """Without rows, as after a fit from chunks, it holds what can be said from the fit alone."""

    saw_rows: bool
    responses: list[ResponseEvidence]
    ranges: Lazy[Array]  # (inputs, 2), over which effects are drawn
    residual_products: Lazy[Array | None]  # EᵀWE, with each response in any unit
