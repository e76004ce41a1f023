"""How a response depends on its `latent` values: the predictions on the scale of the link."""

from __future__ import annotations

from dataclasses import dataclass
from statistics import NormalDist
from typing import ClassVar, NamedTuple

import numpy as np
from scipy import special

from splinefast._inputs import Array
from splinefast.fitting.multinomial import Likelihood, contrasts

# The exponential of this leaves room for its square.
LARGEST_LOG = 350.0
# In standard deviations. At normal errors, Huber's estimate is then 95% as efficient as the mean.
_HUBER_CORNER = 1.345
_HUBER_INSIDE = 2 * NormalDist().cdf(_HUBER_CORNER) - 1
_MEDIAN_ERROR = NormalDist().inv_cdf(0.75)


class Local(NamedTuple):
    """Each row's deviance, and the derivatives of minus half of it, for d latent values."""

    deviances: Array  # (rows,)
    gradient: Array  # (rows, d)
    curvature: Array  # (rows, d, d), as a fit's next step should take it


@dataclass(frozen=True)
class Family:
    """Normal errors. The subclasses are the other families."""

    name: ClassVar[str] = "gaussian"
    link: ClassVar[str] = ""
    # What the exponential of an effect is called, if the link makes effects multiply.
    ratio: ClassVar[str | None] = None
    has_dispersion: ClassVar[bool] = True
    # Whether the likelihood can go on rising as an effect grows without bound.
    can_separate: ClassVar[bool] = False
    # A search's least weight, as a share of a typical row's. A few rows that a fit calls
    # impossible would otherwise rule it.
    least_information: ClassVar[float] = 0.05

    width: int = 1  # d

    def mean(self, latent: Array) -> Array:
        return latent

    def check(self, y: Array, name: str) -> None:
        """Raises if a value is outside the family's range."""

    def guess(self, y: Array, weights: Array | None) -> Array:
        """(d,): near the best latent values for all the rows at once."""
        return np.array([np.average(y, weights=weights)])

    def tuned(self, y: Array, residuals: Array) -> Family:
        """With any scale of its own set from these."""
        return self

    def at(self, y: Array, latent: Array) -> Local:
        errors = y - latent[:, 0]
        return _local(errors * errors, errors, np.ones(len(y)))

    def information(self, local: Local) -> Array:
        """(rows,): the weights under which gradient / weight is a response for least squares."""
        return np.einsum("ijj->i", local.curvature)

    def for_search(self, local: Local) -> tuple[Array, Array]:
        """The gradient and the information that a search for terms should take."""
        return local.gradient, self.information(local)

    def to_responses(self) -> Array:
        """(d, d): from latent values to those that a model reports."""
        return np.eye(1)


def _local(deviances: Array, gradient: Array, curvature: Array) -> Local:
    return Local(deviances, gradient[:, None], curvature[:, None, None])


@dataclass(frozen=True)
class Huber(Family):
    name = "huber"
    least_information = 1e-12  # only so that no weight is 0
    corner: float = np.inf  # beyond which an error counts by its size, and not by its square
    # A value that most rows have. A fit can meet those exactly, so the others set the scale.
    pile: float | None = None

    def guess(self, y: Array, weights: Array | None) -> Array:
        return np.array([np.median(y)])

    def tuned(self, y: Array, residuals: Array) -> Family:
        pile = _pile_of(y) if self.corner == np.inf else self.pile
        sizes = np.abs(residuals if pile is None else residuals[y != pile])
        # Where most rows fit exactly, the others set the scale.
        usual = float(np.median(sizes) or np.median(sizes[sizes > 0] if sizes.any() else 1))
        return Huber(corner=_HUBER_CORNER * usual / _MEDIAN_ERROR, pile=pile)

    def at(self, y: Array, latent: Array) -> Local:
        errors = y - latent[:, 0]
        clipped = errors.clip(-self.corner, self.corner)
        shares = self.corner / np.maximum(np.abs(errors), self.corner)
        return _local(clipped * (2 * errors - clipped), clipped, shares)

    def information(self, local: Local) -> Array:
        return np.full(len(local.gradient), _HUBER_INSIDE)

    def for_search(self, local: Local) -> tuple[Array, Array]:
        """The errors whole, under weights that clip their squares.

        Clipped errors would show a curve as flat wherever the last fit is far from it.
        """
        shares = local.curvature[:, 0]
        return local.gradient * shares, shares[:, 0] ** 2


def _pile_of(y: Array) -> float | None:
    middle = float(np.median(y))
    return middle if len(y) / 2 <= np.count_nonzero(y == middle) < len(y) else None


def _half_case(y: Array) -> float:
    """The share that stands in for none, whose logarithm would be infinite."""
    return 0.5 / len(y)


class Poisson(Family):
    name, link, ratio, can_separate = "poisson", "log", "rate ratio", True

    def mean(self, latent: Array) -> Array:
        return np.exp(latent.clip(-LARGEST_LOG, LARGEST_LOG))

    def check(self, y: Array, name: str) -> None:
        if y.min() < 0:
            raise ValueError(
                f"family='poisson' needs {name} to be at least 0, but it has {y.min():g}"
            )

    def guess(self, y: Array, weights: Array | None) -> Array:
        return np.log(super().guess(y, weights) if y.any() else [_half_case(y)])

    def at(self, y: Array, latent: Array) -> Local:
        mean = self.mean(latent[:, 0])
        return _local(2 * (special.xlogy(y, y / mean) - y + mean), y - mean, mean)


class Gamma(Poisson):
    name, ratio, can_separate = "gamma", "ratio of means", False

    def check(self, y: Array, name: str) -> None:
        if y.min() <= 0:
            raise ValueError(f"family='gamma' needs {name} to be above 0, but it has {y.min():g}")

    def at(self, y: Array, latent: Array) -> Local:
        ratios = y / self.mean(latent[:, 0])
        return _local(2 * (ratios - 1 - np.log(ratios)), ratios - 1, np.ones(len(y)))


class Binomial(Family):
    name, link, ratio = "binomial", "logit", "odds ratio"
    has_dispersion, can_separate = False, True

    def mean(self, latent: Array) -> Array:
        return special.expit(latent)

    def guess(self, y: Array, weights: Array | None) -> Array:
        return special.logit(super().guess(y, weights).clip(_half_case(y), 1 - _half_case(y)))

    def at(self, y: Array, latent: Array) -> Local:
        # From the odds of the less likely class, which cannot overflow.
        sizes = np.minimum(np.abs(latent[:, 0]), LARGEST_LOG)
        odds, is_wrong = np.exp(-sizes), (latent[:, 0] > 0) != (y > 0)
        likelier = 1 / (1 + odds)
        errors = likelier * np.where(is_wrong, 1, odds) * (2 * y - 1)
        return _local(2 * (np.log1p(odds) + is_wrong * sizes), errors, odds * likelier * likelier)


class Multinomial(Binomial):
    """y holds the number of each row's class. The responses are logits against class 0."""

    name = "multinomial"

    def mean(self, latent: Array) -> Array:
        """Of the responses: the probability of each class but the first."""
        return special.softmax(np.pad(latent, ((0, 0), (1, 0))), axis=1)[:, 1:]

    def guess(self, y: Array, weights: Array | None) -> Array:
        totals = np.bincount(y.astype(np.intp), weights, self.width + 1)
        return contrasts(self.width + 1) @ np.log(np.maximum(totals / totals.sum(), _half_case(y)))

    def at(self, y: Array, latent: Array) -> Local:
        likelihood = Likelihood(y.astype(np.intp), self.width + 1)
        expansion = likelihood.expand(latent)
        return Local(2 * likelihood.losses(latent), expansion.residuals, expansion.weights())

    def to_responses(self) -> Array:
        logits = contrasts(self.width + 1)
        return logits[:, 1:] - logits[:, :1]


GAUSSIAN = Family()
REGRESSION_FAMILIES: dict[str, Family] = {
    own.name: own for own in (GAUSSIAN, Poisson(), Gamma(), Huber())
}


def class_family(classes: int) -> Family:
    return Binomial() if classes == 2 else Multinomial(classes - 1)


def family_named(name: str, responses: int) -> Family:
    return REGRESSION_FAMILIES.get(name) or class_family(responses + 1)
