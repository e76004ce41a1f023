"""What reports need from the training rows, in a form that no longer holds them."""

from __future__ import annotations

from dataclasses import dataclass

from splinefast._inputs import Array, IntArray
from splinefast.fitting.fit import Fit
from splinefast.storage.lazy import Lazy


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
    # Bonferroni's factor for each predictor's coefficients, or None if they have no valid test.
    factors: Array | None
    # Whether a predictor's test allows for all the others, and not only for its neighbours.
    holds_every_line: bool = True


@dataclass(frozen=True)
class HeldOutError:
    """Variances for a row of weight 1. What is not surely noise counts as error in the mean."""

    total: float
    least_noise: float


@dataclass(frozen=True)
class ReferenceFit:
    """A fit with less bias than a chosen model's."""

    fit: Fit
    # At unit error variance: what a fitted value may owe to terms that the rows had no room for.
    unseen_variance: float
    # Takes this fit's place in intervals for the response, where the model predicts better.
    held_out: HeldOutError | None = None


@dataclass(frozen=True)
class ResponseEvidence:
    tests: Lazy[Significance]
    reference: Lazy[ReferenceFit | None]
    ranking: Lazy[IntArray]  # the inputs in the model, from the largest effect down


@dataclass(frozen=True)
class Evidence:
    """Without rows, as after a fit from chunks, it holds what can be said from the fit alone."""

    saw_rows: bool
    responses: list[ResponseEvidence]
    ranges: Lazy[Array]  # (inputs, 2), over which effects are drawn
    residual_products: Lazy[Array | None]  # EᵀWE, with each response in any unit
    # For PLS: (responses, terms, groups), factors of the covariance of the coefficients.
    jackknife: Lazy[Array | None]
