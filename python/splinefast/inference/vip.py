"""Variable importance in projection."""

from __future__ import annotations

from typing import Any

import numpy as np

from splinefast._inputs import Array
from splinefast.model.model import Model


def vip_scores(model: Model[Any]) -> Array:
    """For each predictor. Their squares average 1, unless the components explain nothing."""
    projection = model.projection
    count, width = projection.components.shape
    sizes = np.atleast_1d(model.attribute("tss_"))
    shares = model.attribute("y_explained_variance_ratio_").reshape(count, len(sizes))
    explained = shares.sum(axis=1) if projection.is_scaled else shares @ sizes
    if not explained.any():
        return np.zeros(width)
    # Each direction mixes the orthonormal weights of NIPALS up to its own, so QR recovers those.
    weights = np.linalg.qr(projection.components.T)[0]
    scores = np.sqrt(width * weights**2 @ (explained / explained.sum()))
    return scores * projection.components.any(axis=0)
