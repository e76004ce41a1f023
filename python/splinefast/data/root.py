"""A few rows that stand in for many."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from splinefast._inputs import Array
from splinefast._precision import DEFAULT_RTOL
from splinefast.kernels.least_squares import Factorization
from splinefast.terms.basis import Basis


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


class LastRoot:
    """A source's latest root. A fit asks again for the one on which its search ended."""

    _known: tuple[Basis, Root] | None = None

    def of(self, basis: Basis, compute: Callable[[], Root]) -> Root:
        if self._known is None or not self._known[0].is_same(basis):
            self._known = basis, compute()
        return self._known[1]
