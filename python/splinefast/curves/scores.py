"""Principal components of smoothed curves."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import solve_triangular

from splinefast._blas import product
from splinefast._inputs import Array
from splinefast._precision import DEFAULT_RTOL
from splinefast._times import as_dates
from splinefast.curves.basis import CurveBasis
from splinefast.curves.gaps import GapFiller, fit_filler
from splinefast.curves.smoothing import Smoother
from splinefast.fitting.components import principal_components

# The squares of smaller values underflow.
_SMALLEST = 1e-150


@dataclass(frozen=True)
class CurveScores:
    """From (sites, variables, times) curves to their scores."""

    times: Array
    smoother: Smoother
    # For each variable: the curve that others are smoothed toward, λ, and its weight.
    targets: Array
    smoothings: Array
    weights: Array
    # On the coefficients of the deviations from the targets.
    centre: Array
    projection: Array
    mean: Array  # (variables, times)
    components: Array  # (components, variables, times)
    variances: Array
    shares: Array
    is_single: bool  # whether the curves come as (sites, times)
    fillers: list[GapFiller] | None  # for each variable, unless gaps follow the targets
    is_dated: bool = False  # whether the times are days since 1970

    def check(self) -> bool:
        fillers, shapes = self.fillers, [target.shape for target in self.targets]
        return fillers is None or [own.mean.shape for own in fillers] == shapes

    @property
    def site_shape(self) -> tuple[int, ...]:
        return self.mean.shape[self.is_single :]

    @property
    def shown_times(self) -> Any:
        return as_dates(self.times) if self.is_dated else self.times

    def __call__(self, curves: Array) -> Array:
        variables = list(curves.swapaxes(0, 1))
        for at, filler in enumerate(self.fillers or []):
            variables[at] = filler(self.smoother, variables[at])
        parts = map(self.smoother.deviations, variables, self.targets, self.smoothings)
        return self.of_deviations(np.hstack(list(parts)))

    def of_deviations(self, deviations: Array) -> Array:
        return product(deviations - self.centre, self.projection)

    def curves(self, scores: Array) -> Array:
        """The smooth curves that have these scores."""
        values = product(scores, self.components.reshape(len(self.variances), self.mean.size))
        values += self.mean.ravel()
        return values.reshape(-1, *self.site_shape)


def fit_scores(
    curves: Array,
    times: Array,
    size: int,
    smoothing: float | None,
    scale: bool,
    count: int | None,
    share: float | None,
    fills_gaps: bool,
) -> tuple[CurveScores, Array]:
    """Also returns the training curves' deviations. Components stop at `count`, or at `share`."""
    values = curves if curves.ndim == 3 else curves[:, None]
    sites, variables, _ = values.shape
    basis = CurveBasis.of(times, size)
    smoother = Smoother.of(basis)
    targets, smoothings, deviations, fillers = _smooth(smoother, values, smoothing, fills_gaps)

    centre = deviations.mean(axis=0)
    mean = targets + basis.evaluate(centre)
    orthonormal = product((deviations - centre).reshape(-1, basis.size), basis.root)
    orthonormal = orthonormal.reshape(deviations.shape)
    variances = np.einsum("svb,svb->v", orthonormal, orthonormal) / (sites - 1)
    rounding = basis.period * (DEFAULT_RTOL * np.abs(mean).max(axis=1)) ** 2
    varying = variances > rounding
    weights = varying / np.where(varying & scale, variances, 1)

    root_weights = np.sqrt(weights)[:, None]
    orthonormal *= root_weights
    pca = principal_components(orthonormal.reshape(sites, -1), scale=False, count=count)
    kept = int(np.sum(pca.variances > (weights * rounding).sum()))
    if share is not None:
        kept = min(kept, 1 + int(np.sum(pca.shares.cumsum() < share)))
    pca, shape = pca[:kept], (kept, variables, basis.size)

    axes = pca.components.reshape(-1, basis.size)
    projection = product(axes, basis.root.T).reshape(shape) * root_weights
    splines = solve_triangular(basis.root, axes.T, trans="T", lower=True, check_finite=False)
    components = basis.evaluate(splines.T.reshape(shape))
    components /= np.where(varying[:, None], root_weights, np.inf)
    scores = CurveScores(
        times=times,
        smoother=smoother,
        targets=targets,
        smoothings=smoothings,
        weights=weights,
        centre=centre.ravel(),
        projection=projection.reshape(kept, centre.size).T,
        mean=mean,
        components=components,
        variances=pca.variances,
        shares=pca.shares,
        is_single=curves.ndim == 2,
        fillers=fillers or None,
    )
    return scores, deviations.reshape(sites, -1)


def _smooth(
    smoother: Smoother, curves: Array, smoothing: float | None, fills_gaps: bool
) -> tuple[Array, Array, Array, list[GapFiller]]:
    """Each variable's target and λ, the deviations from the targets, and any fillers."""
    sites, variables, times = curves.shape
    targets, smoothings = np.empty((variables, times)), np.empty(variables)
    deviations = np.empty((sites, variables, smoother.basis.size))
    fillers = []
    for at, variable in enumerate(curves.swapaxes(0, 1)):
        # The first site nearly always spares a look at the rest.
        if np.isnan(variable[0]).all() and np.isnan(variable).all():
            raise ValueError(f"curves has no observation of variable {at}: all are NaN")
        targets[at], smoothings[at], deviations[:, at] = start = smoother.fit(variable, smoothing)
        if 0 < max(np.abs(targets[at]).max(), np.abs(deviations[:, at]).max()) < _SMALLEST:
            raise ValueError(f"variable {at} of curves is within ±{_SMALLEST:g}: change its units")
        if not fills_gaps:
            continue
        fillers.append(filler := fit_filler(smoother, variable, start, smoothing))
        # λ stays as it is, since filled values have no noise to choose it by.
        if (filled := filler(smoother, variable)) is not variable:
            targets[at] = filler.mean
            deviations[:, at] = smoother.deviations(filled, targets[at], smoothings[at])
    return targets, smoothings, deviations, fillers
