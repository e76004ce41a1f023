"""One response's fit, in the form that every model's reports share."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from splinefast._inputs import Array, IntArray
from splinefast.inference.design import RowSpace
from splinefast.inference.distributions import ratio
from splinefast.kernels.basis import filled_basis
from splinefast.kernels.least_squares import solve_checked
from splinefast.kernels.spline import Spline


@dataclass(frozen=True)
class Selection:
    """What the response itself chose in a model, and from how many alternatives."""

    subject: str  # as in "conditional on the knots"
    # Logarithms of Bonferroni factors: for the whole model, and for each predictor's terms.
    log_models: float
    log_each: Array
    # The degrees of freedom that choosing used up, or None if no simple count is safe.
    spent_df: float | None

    def after(self, first: Selection) -> Selection:
        """This choice, made after another."""
        return Selection(
            f"{first.subject} and the {self.subject}",
            first.log_models + self.log_models,
            first.log_each + self.log_each,
            (first.spent_df or 0) + (self.spent_df or 0),
        )


class Pointwise(NamedTuple):
    """Some linear functions of a fit, with `Estimate.variances` of them."""

    estimate: Estimate
    values: Array
    variances: Array


@dataclass(frozen=True)
class Estimate:
    """A fit that is linear in the response once its terms are known.

    A linear model is a spline without knots. At unit error variance, the covariance of the spline's
    coefficients is `factor @ factor.T`.
    """

    spline: Spline
    factor: Array
    row_space: RowSpace | None
    # Dense or sparse: from the spline's coefficients to the intercept and the textbook columns.
    textbook_map: Any
    rows: int
    total_weight: float
    rank: float  # with the intercept; a mean for an average of fits
    rss: float
    tss: float  # about the mean if there is an intercept, and otherwise about zero
    gcv: float
    has_intercept: bool = True
    # Whether the residuals are orthogonal to the fit, so that sums of squares add up.
    is_projection: bool = True
    # Whether the rank is a valid count of the fit's degrees of freedom.
    has_df: bool = True
    selection: Selection | None = None

    @property
    def residual_df(self) -> float:
        return self.rows - self.rank

    @property
    def residual_variance(self) -> float:
        return self.rss / self.residual_df if self.residual_df > 0 else np.nan

    @property
    def spread(self) -> float:
        """The response's root mean square, about the same centre as `tss`."""
        return float(np.sqrt(self.tss / self.total_weight))

    @property
    def is_constant(self) -> bool:
        """Whether the response varies by no more than the rounding of its mean."""
        mean = self.spline.coefficients @ self.spline.means
        return bool(self.spread <= np.finfo(float).eps * abs(mean))

    @property
    def intervals_need_rows(self) -> bool:
        """Whether no count of degrees of freedom can stand in for a reference fit."""
        return self.selection is not None and self.selection.spent_df is None

    def at(self, inputs: Array, extrapolation: str, threads: int) -> Pointwise:
        """The fit at some rows."""
        spline, space = self.spline, self.row_space
        values, variances, _ = spline.forms(inputs, extrapolation, self.factor, None, threads)
        if space is not None:
            basis = space.basis * space.scales[:, None]
            _, inside, whole = spline.forms(inputs, extrapolation, basis, space.scales, threads)
            variances[~space.holds(inside, whole)] = np.inf
        return Pointwise(self, values, variances)

    def effect_at(self, predictor: int, x: Array) -> Pointwise:
        """A partial effect at some values."""
        own = 1 + np.flatnonzero(self.spline.terms["predictor"][1:] == predictor)
        values = filled_basis(x[:, None], self.spline.part(predictor).terms[1:], None, 0)
        functions = np.zeros((len(x), len(self.factor)))
        functions[:, own] = values - self.spline.means[own]
        return Pointwise(self, functions @ self.spline.coefficients, self.variances(functions))

    def variances(self, functions: Any) -> Array:
        """At unit error variance, for rows of weights on the coefficients. Infinite if unknown."""
        variances = ((functions @ self.factor) ** 2).sum(axis=1)
        if self.row_space is not None:
            variances[~self.row_space.contains(functions)] = np.inf
        return variances

    def overall_test(self) -> tuple[float, float]:
        """F and its numerator's degrees of freedom, for dropping every predictor."""
        df: float = self.rank - self.has_intercept
        explained = max(self.tss - self.rss, 0)
        if not self.is_projection:
            explained, df = self._wald(np.arange(1, len(self.factor)))
        return ratio(explained if df else np.nan, df * self.residual_variance), df

    def predictor_tests(self) -> tuple[Array, Array]:
        """F and its numerator's degrees of freedom, for dropping each predictor's terms."""
        count = len(self.spline.bounds)
        owners = self.spline.terms["predictor"][1:]
        sizes = np.bincount(owners, minlength=count)
        starts = 1 + np.cumsum(sizes) - sizes
        squares, df = np.zeros((2, count))
        # A predictor with one term needs only its t statistic, and there may be thousands.
        is_single = sizes == 1
        columns = starts[is_single]
        variances = (self.factor[columns] ** 2).sum(axis=1)
        squares[is_single] = ratio(self.spline.coefficients[columns] ** 2, variances)
        df[is_single] = variances > 0
        if self.row_space is not None:
            shares = (self.row_space.basis[columns] ** 2).sum(axis=1)
            df[is_single] *= self.row_space.holds(shares, 1)
        for index in np.flatnonzero(sizes > 1):
            squares[index], df[index] = self._wald(starts[index] + np.arange(sizes[index]))
        return ratio(np.where(df > 0, squares, np.nan), df * self.residual_variance), df

    def _wald(self, columns: IntArray) -> tuple[float, int]:
        """The sum of squares and the rank of the hypothesis that these coefficients are 0."""
        factor, values = self.factor[columns], self.spline.coefficients[columns]
        if self.row_space is not None:
            functions = self.row_space.within(columns)
            factor, values = functions @ factor, functions @ values
        if not factor.size:
            return 0, 0
        sizes = np.sqrt((factor**2).sum(axis=1))
        sizes[sizes == 0] = 1
        shortest = solve_checked(factor / sizes[:, None], values / sizes)
        return float(shortest.x @ shortest.x), shortest.rank
