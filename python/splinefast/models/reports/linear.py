"""Linear models, as the reports see them."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy import sparse

from splinefast import _splinefast
from splinefast._inputs import Array, IntArray
from splinefast._splinefast import gcv_of
from splinefast.inference.design import LEAK, Design
from splinefast.inference.estimate import Estimate
from splinefast.kernels.least_squares import DEFAULT_RTOL, as_rtol
from splinefast.kernels.reduced import Reduced
from splinefast.kernels.spline import Spline
from splinefast.models.reports.fit_plots import FitPlots

# Up to this many columns, a dense map to the textbook's is faster than a sparse one.
_MOST_DENSE = 150


def linear_spline(
    level: float, slopes: Array, means: Array, spreads: Array, kept: IntArray
) -> Spline:
    """level + (x − means) @ slopes, in the predictors `kept`. Its bounds only give their scale."""
    terms = np.zeros(1 + len(kept), _splinefast.term_dtype)
    terms["scale"] = 1
    terms["predictor"][1:], terms["power"][1:], terms["origin"][1:] = kept, 1, means[kept]
    bounds = np.column_stack([means - 2 * spreads, means + 2 * spreads])
    return Spline(terms, np.append(level, slopes[kept]), bounds, 1, np.eye(1, len(terms))[0])


def linear_estimate(
    spline: Spline, factor: Array, rows: int, weight: float, rank: int, rss: float, tss: float
) -> Estimate:
    """For a `linear_spline`."""
    places = np.arange(len(spline.terms))
    shape = 1 + len(spline.bounds), len(places)
    entries = (
        np.concatenate([[0], 1 + spline.terms["predictor"][1:], 0 * places[1:]]),
        np.concatenate([places, places[1:]]),
    )
    values = np.concatenate([np.ones(len(places)), -spline.terms["origin"][1:]])
    if shape[0] > _MOST_DENSE:
        to_textbook = sparse.csr_array((values, entries), shape=shape)
    else:
        to_textbook = np.zeros(shape)
        to_textbook[entries] = values
    gcv = gcv_of(rss, rank, rows)
    return Estimate(spline, factor, None, to_textbook, rows, weight, rank, rss, tss, gcv)


class LeastSquaresReports(FitPlots):
    """For `ABSRegressor`."""

    def _make_estimates(self) -> list[Estimate]:
        first = self._root.shape[1] - self.n_features_in_
        centred, rtol = self._root[first:, first:], as_rtol(self._fitted_options["rtol"])
        lengths = np.hypot.reduce(centred, axis=0, initial=0)
        kept = np.flatnonzero(lengths > rtol * np.hypot.reduce(self._root[:, first:], initial=0))
        root = np.zeros((1 + len(centred), 1 + len(kept)))
        root[0, 0] = self._root[0, 0] if first else np.sqrt(self.n_samples_)
        root[1:, 1:] = centred[:, kept]
        design = Design.of(Reduced(root, root[:, :0], np.full(root.shape[1], DEFAULT_RTOL)))
        design.factor[0] *= first
        row_space = design.row_space
        if row_space is not None:
            # A dependency that holds only to within rtol touches every column by about as much.
            row_space = replace(row_space, leak=float(np.clip(30 * rtol, LEAK, 0.1)))

        estimates = []
        totals = zip(np.atleast_1d(self.rss_), np.atleast_1d(self.tss_), strict=True)
        for slopes, level, (rss, tss) in zip(
            np.atleast_2d(self.coef_), self._response_means, totals, strict=True
        ):
            spline = linear_spline(level, slopes, self._means, lengths / abs(root[0, 0]), kept)
            if not first:
                tss = rss + ((centred @ slopes) ** 2).sum()
            rank = self.rank_ + first
            estimate = linear_estimate(
                spline, design.factor, self.n_samples_, root[0, 0] ** 2, rank, rss, tss
            )
            estimates.append(replace(estimate, row_space=row_space, has_intercept=bool(first)))
        return estimates
