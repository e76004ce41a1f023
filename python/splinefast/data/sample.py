"""Data held in the kernels' coordinates."""

from __future__ import annotations

from dataclasses import dataclass

from splinefast import _splinefast
from splinefast._inputs import Array
from splinefast.data.root import Root
from splinefast.terms.axes import Axes, Coordinates
from splinefast.terms.basis import Basis

# Cross-products stand in for the rows up to this growth, where they cost about 8 digits of the
# coefficients and 4 of the fitted values. They are used only where the rows would be slow.
_GROWTH_LIMIT = 1e4


@dataclass(frozen=True)
class Sample:
    """Rows, or their cross-products, ready for the kernels."""

    native: _splinefast.Sample
    axes: Axes
    responses: Coordinates
    rows: int
    # The kernels see the weights divided by this.
    weight_unit: float

    def mean_rss(self, total: Array) -> Array:
        """The kernels' RSS in one response's units, or the mean for several on their scales."""
        scales = self.responses.scales
        if len(scales) == 1:
            return total / scales[0] * self.weight_unit / scales[0]
        return total * (self.weight_unit / len(scales))

    def root(self, basis: Basis) -> Root:
        """The root of these terms and the responses, with the caller's weights."""
        root, tolerances = self.native.root(basis.records, _GROWTH_LIMIT)
        root *= self.weight_unit**0.5
        count = len(basis)
        return Root(root[:, :count], root[:, count:], tolerances)
