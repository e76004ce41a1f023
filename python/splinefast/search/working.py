"""The least-squares problem that stands in for a reweighted fit, while its terms are searched."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from splinefast.data.source import Rows
from splinefast.fitting.families import GAUSSIAN
from splinefast.fitting.response import Settled

_VANISHING_WEIGHT = 1e-14  # as a share of the largest
# An RSS that falls short by under this share of itself is left as it is.
_LEAST_SHORTFALL = 0.1


@dataclass(frozen=True)
class Working:
    """Gives rows whose responses are the fits' terms plus their residuals. Picklable.

    With `shapes`, those fits' terms are taken instead, so a search sees only what they allow.
    """

    fits: Sequence[Settled]
    inputs: int
    shapes: Sequence[Settled] | None = None

    def __call__(self, rows: Rows) -> Rows:
        terms, gradients, informations = [], [], []
        for fit, shape in zip(self.fits, self.shapes or self.fits, strict=True):
            response, (own, whole) = fit.response, fit.parts(rows)
            local = response.local(rows, whole)
            terms.append(own if shape is fit else shape.parts(rows)[0])
            gradient, information = response.family.for_search(local)
            gradients.append(gradient / response.curvature)
            informations.append(information / response.curvature)
        family, weights = response.family, rows.weights
        # Responses share the weights of a search, and each one's gradient is still exact.
        information = np.maximum(
            np.mean(informations, axis=0), family.least_information * family.width
        )
        residuals = np.hstack(gradients) / information[:, None]
        if family != GAUSSIAN:
            weights = information if weights is None else information * weights
        if weights is not None and not family.has_dispersion:
            # A search estimates the dispersion from its RSS. To hold that at 1 where the classes
            # separate, the row that says least is given the shortfall, and no weight to speak of.
            squares = weights * np.einsum("ij,ij->i", residuals, residuals)
            shortfall = len(weights) * response.weight_unit / response.curvature - squares.sum()
            if shortfall > _LEAST_SHORTFALL * squares.sum():
                row = np.argmin(weights + squares)
                weights[row] = _VANISHING_WEIGHT * weights.max()
                residuals[row] = np.sqrt(shortfall / weights[row] / family.width)
        return Rows(
            rows.X[:, : self.inputs], np.hstack(terms) + residuals, weights, rows.threads, rows.rtol
        )
