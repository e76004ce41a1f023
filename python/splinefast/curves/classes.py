"""The fitted spatial-functional logit."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from splinefast._blas import product
from splinefast._inputs import Array
from splinefast.curves.roughness import Roughness
from splinefast.curves.scores import CurveScores
from splinefast.curves.spatial import Field, positions
from splinefast.fitting.multinomial import log_softmax


def site_features(
    curves: Array, scores: Array, variances: Array, roughness: Roughness | None
) -> Array:
    """The columns 1, z and ξ."""
    always = [] if roughness is None else [roughness(curves)]
    standard = scores / np.sqrt(variances[: scores.shape[1]])
    return np.hstack([np.ones((len(curves), 1)), *always, standard])


@dataclass(frozen=True)
class SiteClasses:
    """From curves and coordinates to the probabilities of classes."""

    classes: Any
    scores: CurveScores
    count: int  # of the scores that are used
    roughness: Roughness | None
    coefficients: Array  # (features, classes), of the log odds against the last class
    covariance: Array  # of the coefficients but the intercept, averaged over the contrasts
    frequencies: Array
    null_probability: float
    geometry: str
    corners: Array | None  # of the map, if the sites had coordinates
    field: Field | None
    is_single: bool  # whether the curves come as (sites, times)

    @property
    def site_shape(self) -> tuple[int, ...]:
        return self.scores.mean.shape[self.is_single :]

    def features(self, curves: Array) -> Array:
        scores = self.scores(curves)[:, : self.count]
        return site_features(curves, scores, self.scores.variances, self.roughness)

    def field_at(self, coords: Array) -> Array:
        points = positions(coords, self.geometry)
        if self.field is None:
            return np.zeros((len(points), len(self.classes)))
        return self.field.at(points)

    def probabilities(self, features: Array, coords: Array | None, moderate: bool) -> Array:
        logits = product(features, self.coefficients)
        if coords is not None:
            logits += self.field_at(coords)
        if not moderate:
            return np.exp(log_softmax(logits))
        # The probit approximation to averaging over the coefficients. The log odds of two classes
        # have twice the variance of one contrast.
        rest = features[:, 1:]
        variances = 2 * (product(rest, self.covariance) * rest).sum(axis=1, keepdims=True)
        probabilities = np.exp(log_softmax(logits / np.sqrt(1 + np.pi / 8 * variances)))
        return probabilities + self.null_probability * (self.frequencies - probabilities)
