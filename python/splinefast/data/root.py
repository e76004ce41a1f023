"""A few rows that stand in for many."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from splinefast._inputs import Array
from splinefast._precision import DEFAULT_RTOL
from splinefast.kernels.least_squares import Factorization


@dataclass(frozen=True)
class Root:
    """Rows with the same weighted inner products as some terms and the responses.

    Any least-squares problem on those columns has the same solution here. The responses are in
    their coordinates. A small sample is its own root, so a root is never stored.
    """

    design: Array  # (few, terms)
    responses: Array  # (few, responses)
    tolerances: Array  # the `rtol` of each term; the first, the intercept's, is the least

    def __add__(self, other: Root) -> Root:
        """The root of the rows of both."""
        stacked = np.block([[part.design, part.responses] for part in (self, other)])
        # Well under the solver's tolerance, so that ranks are still decided on the root.
        rows = Factorization(stacked, rtol=DEFAULT_RTOL / 10).root()
        count = len(self.tolerances)
        return Root(rows[:, :count], rows[:, count:], self.tolerances)

    def mixed(self, mixing: Array | None) -> Array:
        """The responses, times the matrix if there is one."""
        return self.responses if mixing is None else self.responses @ mixing

    def means(self) -> tuple[Array, float]:
        """The terms' weighted means, and the total weight."""
        sums = self.design[:, 0] @ self.design
        return sums / sums[0], sums.item(0)
