"""One response's fit, in the form that every model's reports share."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from splinefast._inputs import Array, BoolArray
from splinefast._splinefast import gcv_of
from splinefast.fitting.design import RowSpace
from splinefast.terms.lookups import Lookup, look_up
from splinefast.terms.spline import Spline

_KNOWN_DF = 1e15  # see `Fit.error_df`


@dataclass(frozen=True)
class Selection:
    """What the response itself chose in a model, and from how many alternatives."""

    subject: str  # as in "conditional on the knots"
    # Logarithms of Bonferroni factors: for the whole model, and for each group of terms.
    log_models: float
    log_each: Array
    # The degrees of freedom that choosing used up, or None if no simple count is safe.
    spent_df: float | None
    chose_components: bool = False

    @property
    def chose_knots(self) -> bool:
        return "knots" in self.subject

    @classmethod
    def of_components(cls, count: int, inputs: int, then: Selection | None = None) -> Selection:
        """Of leading components, and of any later choice."""
        # The factors k(k + 1) share out a test's level among all counts.
        own, subject = float(np.log(max(count * (count + 1), 1))), "number of components"
        if then is None:
            return cls(subject, own, np.full(inputs, own), count, True)
        subject, spent = f"{subject} and the {then.subject}", count + (then.spent_df or 0)
        return cls(subject, own + then.log_models, own + then.log_each, spent, True)


class Deviance(NamedTuple):
    """Of a family other than the Gaussian. Classes share one."""

    family: str
    value: float
    null: float  # that of a constant
    logits: int = 1  # the fits that share it


@dataclass(frozen=True)
class LookupFit:
    """At unit error variance."""

    errors: Array  # the standard error of each value
    df: float
    squares: float  # Wald's sum of squares


class Pointwise(NamedTuple):
    """Some linear functions of a fit, with `Fit.variances` of them."""

    fit: Fit
    values: Array
    variances: Array


@dataclass(frozen=True)
class Fit:
    """A fit that is linear in the response once its terms are known.

    A linear model is a spline without knots. At unit error variance, the covariance of the spline's
    coefficients is `factor @ factor.T`.
    """

    spline: Spline
    factor: Array
    row_space: RowSpace | None
    rows: int
    total_weight: float
    df: float  # effective, with the intercept: the rank for plain least squares
    rss: float
    tss: float  # about the mean if it `is_centred`, and otherwise about zero
    linear: BoolArray  # the inputs that could only be given a straight line
    extra_df: float = 0  # what GCV charges for choosing
    has_intercept: bool = True
    # Whether the residuals are orthogonal to the fit, so that sums of squares add up.
    is_projection: bool = True
    selection: Selection | None = None
    # If every line is in the fit, shrunk: the inputs that have no chosen term besides.
    only_shrunk: BoolArray | None = None
    # Whether there is no intercept, but the terms can make a constant.
    spans_constant: bool = False
    lookups: list[LookupFit] = field(default_factory=list)  # for each of the spline's
    dispersion: float | None = None  # the error variance, if it does not follow from the RSS
    is_dispersion_known: bool = False
    deviance: Deviance | None = None
    group_variance: float = 0  # of the groups' intercepts, over the error variance

    def check(self) -> bool:
        shapes = self.factor.shape[:-1], self.linear.shape
        return (
            shapes == (self.spline.coefficients.shape, self.spline.bounds.shape[:1])
            and (self.only_shrunk is None or self.only_shrunk.shape == self.linear.shape)
            and [own.errors.shape for own in self.lookups]
            == [own.values.shape for own in self.spline.lookups]
        )

    @property
    def gcv(self) -> float:
        return gcv_of(
            self.deviance.value if self.deviance else self.rss, self.df + self.extra_df, self.rows
        )

    @property
    def residual_df(self) -> float:
        return self.rows - self.df

    @property
    def residual_variance(self) -> float:
        if self.dispersion is not None:
            return self.dispersion
        return self.rss / self.residual_df if self.residual_df > 0 else np.nan

    @property
    def error_df(self) -> float:
        """Behind the error variance. A known one has so many that t is normal to rounding."""
        return _KNOWN_DF if self.is_dispersion_known else self.residual_df

    @property
    def is_centred(self) -> bool:
        return self.has_intercept or self.spans_constant

    @property
    def spread(self) -> float:
        """The response's root mean square, about the same centre as `tss`, or 1 through a link."""
        if self.deviance and self.deviance.family != "huber":
            return 1.0
        return float(np.sqrt(self.tss / self.total_weight))

    @property
    def is_constant(self) -> bool:
        """Whether the response varies by no more than the rounding of its mean."""
        mean = self.spline.coefficients @ self.spline.means
        return bool(self.spread <= np.finfo(float).eps * abs(mean))

    @property
    def has_df(self) -> bool:
        """Whether `df` is a valid count. It is not where the response chose the components."""
        return self.selection is None or self.selection.spent_df is not None

    def at(self, inputs: Array, extrapolation: str, threads: int) -> Pointwise:
        """The fit at some rows."""
        spline, space = self.spline, self.row_space
        filled, is_gap = spline.filled(inputs, threads)
        variances, _, values = spline.forms(filled, extrapolation, self.factor, None, threads)
        spline.completed(values, inputs, is_gap, threads)
        for own, fit in zip(spline.lookups, self.lookups, strict=True):
            variances += look_up(inputs, [Lookup(own.margins, fit.errors**2)], threads)
        if space is not None:
            basis = space.basis * space.scales[:, None]
            inside, whole, _ = spline.forms(filled, extrapolation, basis, space.scales, threads)
            variances[~space.holds(inside, whole)] = np.inf
        return Pointwise(self, values, variances)

    def effect_at(self, index: int, x: Array, reference: float | None = None) -> Pointwise:
        """An input's partial effect at some values, less that at any reference."""
        if (table := self.spline.table_of(index)) is not None:
            values, squares = self.spline.lookups[table].values, self.lookups[table].errors ** 2
            codes = x.astype(np.intp)
            if reference is None:
                return Pointwise(self, values[codes], squares[codes])
            variances = (squares[codes] + squares[int(reference)]) * (x != reference)
            return Pointwise(self, values[codes] - values[int(reference)], variances)
        own = np.flatnonzero(self.spline.basis.groups == index)
        basis, origin = self.spline.part(index).basis[1:], self.spline.means[own]
        if reference is not None:
            origin = basis.values(np.array([[reference]]))
        functions = np.zeros((len(x), len(self.factor)))
        functions[:, own] = basis.values(x[:, None]) - origin
        return Pointwise(self, functions @ self.spline.coefficients, self.variances(functions))

    def variances(self, functions: Any) -> Array:
        """At unit error variance, for rows of weights on the coefficients. Infinite if unknown."""
        variances = ((functions @ self.factor) ** 2).sum(axis=1)
        if self.row_space is not None:
            variances[~self.row_space.contains(functions)] = np.inf
        return variances
