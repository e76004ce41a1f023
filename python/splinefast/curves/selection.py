"""Choosing the scales by the evidence, and the number of components by leave-one-out loss.

With few sites, the best of many fits looks far better than it is. Weak priors on the scales and on
the number of components hold that back, and fade as the sites grow in number.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from splinefast._inputs import Array, BoolArray
from splinefast.curves.evidence import Laplace, Problem, Scales

# The log scales are normal with deviation 1. τ and σ are in logits, which have no units, and
# centre on 1. φ centres on this share of the median distance between sites.
_TYPICAL_RANGE = 0.5
# q components have prior probability in proportion to (1 + q) to this power.
_COUNT_POWER = -3
# The rest are in units of log probability. Tuning ends when a step would gain less than this.
_NEGLIGIBLE = 0.02
# More components are tried with a field if, without one, they were at most this far behind.
_BEHIND = 4.0
# Fewer are tried until they fall this far behind. The loss jumps by 10 or so between counts when
# single sites have high leverage, so a smaller gap is no sign that it will keep rising.
_HOPELESS = 25.0
_MAX_STEPS = 30
_MAX_HALVINGS = 3


class Given(NamedTuple):
    """The scales that the user has fixed, and None for the rest."""

    coefficient_sd: float | None
    field_sd: float | None
    range: float | None


@dataclass(frozen=True)
class Trial:
    """What is kept of a tuned fit. Its matrices over pairs of sites are too large to keep."""

    count: int
    scales: Scales
    latent: Array
    dual: Array
    coefficients: Array
    covariance: Array
    losses: Array  # leave-one-out, at each site
    log_evidence: float
    peak: float  # the log evidence plus the scales' log prior, which is 0 at its centre
    log_marginal: float  # the log evidence, integrated over the tuned scales

    @property
    def used_scales(self) -> Scales:
        """The scales, with NaN for those that play no part."""
        coefficient_sd, field_sd, range_ = self.scales
        coefficient_sd = coefficient_sd if self.covariance.size else math.nan
        return Scales(coefficient_sd, field_sd, range_ if field_sd else math.nan)

    @property
    def log_prior(self) -> float:
        return _COUNT_POWER * math.log1p(self.count)

    @property
    def cost(self) -> float:
        return float(self.losses.sum()) - self.log_prior


@dataclass(frozen=True)
class Verdict:
    best: Trial
    null: Trial  # the intercept alone
    tried: list[Trial]

    @property
    def null_probability(self) -> float:
        """The posterior probability of the null model, against the best."""
        return float(expit(self.null.log_marginal - self.best.log_marginal - self.best.log_prior))


def count_ladder(most: int) -> list[int]:
    """Every count to 8, and then steps of a quarter: neighbouring large counts fit alike."""
    counts = [0]
    while counts[-1] < most:
        counts.append(min(most, counts[-1] + max(1, counts[-1] // 4)))
    return counts


def _secant(information: Array, step: Array, fall: Array) -> Array:
    """The BFGS update, given how far the gradient fell over a step.

    The average information is far too large when the classes are nearly separable.
    """
    if fall @ step <= 0:
        return information
    expected = information @ step
    correction = np.outer(fall, fall) / (fall @ step)
    return information + correction - np.outer(expected, expected) / (expected @ step)


class ScaleSearch:
    """Fits to one problem, in which `always` features come before the scores."""

    def __init__(self, problem: Problem, always: int, given: Given) -> None:
        self._problem, self._always, self._given = problem, always, given
        typical = 1.0
        if problem.distances is not None and (apart := problem.distances > 0).any():
            typical = _TYPICAL_RANGE * float(np.median(problem.distances[apart]))
        self._free: BoolArray = np.array([value is None for value in given])
        pairs = zip(given, (1.0, 1.0, typical), strict=True)
        self._centre = Scales(*(default if value is None else value for value, default in pairs))

    def select(self, counts: list[int]) -> Verdict:
        """The best fit with one of the increasing `counts` of components."""
        null = self._tune(0, 0, self._centre._replace(field_sd=0.0), None)
        plain, last = [], null
        for count in counts:
            plain.append(last := self._tune(count, self._always + count, last.scales, last))
        best = min(plain, key=lambda fit: fit.cost)
        if self._problem.distances is None:
            return Verdict(best, null, plain)
        spatial = self._with_field(plain, plain.index(best))
        rival = min(spatial, key=lambda fit: fit.cost)
        if self._given.field_sd or rival.peak > plain[counts.index(rival.count)].peak:
            best = rival
        return Verdict(best, null, plain + spatial)

    def _with_field(self, plain: list[Trial], first: int) -> list[Trial]:
        """Fits with a field, which are costly, at the counts that those without make plausible."""

        def refit(fit: Trial, near: Trial) -> Trial:
            return self._tune(fit.count, self._always + fit.count, near.scales, near)

        pilot = plain[first]
        scales = pilot.scales._replace(field_sd=self._centre.field_sd)
        fits = [self._tune(pilot.count, self._always + pilot.count, scales, pilot)]
        for fit in plain[first + 1 :]:
            if fit.cost < pilot.cost + _BEHIND:
                fits.append(refit(fit, fits[-1]))
        # A field can stand in for components, so fewer may do even if they did badly without it.
        for fit in reversed(plain[:first]):
            fits.insert(0, refit(fit, fits[0]))
            if fits[0].cost > min(other.cost for other in fits) + _HOPELESS:
                break
        return fits

    def _tune(self, count: int, size: int, scales: Scales, near: Trial | None) -> Trial:
        """Maximise the evidence times the prior over the free log scales, by scoring steps."""
        free = self._free & [size > 0, scales.field_sd > 0, scales.field_sd > 0]
        guess = np.zeros_like(self._problem.likelihood.targets) if near is None else near.latent
        best, gradient, information = self._evaluate(count, size, scales, guess, free)
        for _ in range(_MAX_STEPS):
            step = np.linalg.solve(information, gradient).astype(float)
            if gradient @ step / 2 < _NEGLIGIBLE:
                break
            step /= max(1, np.abs(step).max())
            for _ in range(_MAX_HALVINGS):
                moved = np.array(best.scales, dtype=float)
                moved[free] *= np.exp(step)
                scales = Scales(*moved.tolist())
                trial, slope, information = self._evaluate(count, size, scales, best.latent, free)
                if trial.peak > best.peak:
                    break
                step /= 2
            else:
                break
            information = _secant(information, step, gradient - slope)
            best, gradient = trial, slope
        return best

    def _evaluate(
        self, count: int, size: int, scales: Scales, guess: Array, free: BoolArray
    ) -> tuple[Trial, Array, Array]:
        """A fit, with the gradient and information of its peak in the free log scales."""
        fit = Laplace(self._problem, size, scales, guess)
        offset = np.log(np.array(scales)[free] / np.array(self._centre)[free])
        peak = fit.log_evidence - float(offset @ offset) / 2
        gradient, information = fit.derivatives()
        information = information[free][:, free] + np.eye(len(offset))
        candidate = Trial(
            count=count,
            scales=scales,
            latent=fit.latent,
            dual=fit.dual,
            coefficients=fit.coefficients(),
            covariance=fit.coefficient_covariance(),
            losses=fit.held_out_losses(),
            log_evidence=fit.log_evidence,
            peak=peak,
            log_marginal=peak - np.linalg.slogdet(information)[1] / 2,
        )
        return candidate, gradient[free] - offset, information
