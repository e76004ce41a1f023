"""Linear models."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from splinefast import _splinefast
from splinefast._inputs import Array, IntArray
from splinefast._precision import DEFAULT_RTOL
from splinefast.data.root import Root
from splinefast.data.source import Rows, Source
from splinefast.fitting.design import LEAK, Design
from splinefast.fitting.fit import Fit
from splinefast.terms.axes import Axes
from splinefast.terms.spline import Spline

# A dependency that holds only to within rtol touches every column by about as much. A function may
# leave the row space by many times that, but never by a large share of itself.
_LEAK_PER_RTOL = 30
_MOST_LEAK = 0.1


@dataclass(frozen=True)
class Lines:
    """levels + (x − means) @ slopes.T, which is accurate far from the origin."""

    means: Array  # (predictors,)
    slopes: Array  # (responses, predictors)
    levels: Array  # (responses,)
    intercepts: Array  # the values at x = 0

    @classmethod
    def of(cls, splines: list[Spline], means: Array) -> Lines:
        """From splines that have only lines."""
        values = np.array([spline.textbook_coefficients() for spline in splines])
        levels = np.hstack([spline(means[None], "continue") for spline in splines])
        return cls(means, values[:, 1:], levels, values[:, 0])

    def check(self) -> bool:
        shape = *self.levels.shape, *self.means.shape
        return self.slopes.shape == shape == (*self.intercepts.shape, len(self.means))

    @property
    def shape(self) -> tuple[int, ...]:
        """The numbers of responses and inputs."""
        return self.slopes.shape

    def __call__(self, X: Array, extrapolation: str, threads: int) -> Array:
        values = _splinefast.project_centred(X, self.means, self.slopes.T, threads)
        values += self.levels
        return values

    around_gaps = __call__  # as a linear model's inputs have none

    def as_splines(self, spreads: Array, kept: IntArray) -> list[Spline]:
        pairs = zip(self.levels, self.slopes, strict=True)
        return [Spline.line(level, slopes, self.means, spreads, kept) for level, slopes in pairs]

    def fits(self, spreads: Array, kept: IntArray, rss: Any, tss: Any, **shared: Any) -> list[Fit]:
        """Given the fields of a `Fit` that the responses share."""
        linear, splines = np.ones(len(self.means), bool), self.as_splines(spreads, kept)
        parts = zip(splines, np.ravel(rss).tolist(), np.ravel(tss).tolist(), strict=True)
        return [
            Fit(own, rss=left, tss=whole, linear=linear, **shared) for own, left, whole in parts
        ]


def centred_root(source: Source) -> tuple[Array, Array, float]:
    """The weighted means of X and Y side by side, a root of their centred values, and Σ weights."""
    _, count, responses = source.shape
    profile = source.profile(np.empty(0))
    axes = Axes.of(profile, np.empty((count, 0)), 1)
    root = source.root(axes, basis := axes.basis())
    ones, columns = root.design[:, 0], np.hstack([root.design[:, 1:], root.responses])
    weight = float(ones @ ones)
    shifts = ones @ columns / weight
    # Constant predictors have no term.
    places = np.concatenate([basis.groups[1:], count + np.arange(responses)])
    scales = np.concatenate([axes.coordinates.scales, source.responses.scales])[places]
    means = np.concatenate([profile.median, source.responses.centres])
    means[places] += shifts / scales
    centred = np.zeros((len(columns), len(means)))
    centred[:, places] = (columns - np.outer(ones, shifts)) / scales
    return means, centred, weight


def equivalent_rows(source: Source) -> tuple[Array, Array, Array | None]:
    """X, Y and weights in memory, with the means and cross-products of the source."""
    if isinstance(source, Rows):
        return source.X, source.Y, source.weights
    (means, root, weight), count = centred_root(source), source.shape[1]
    values = means + np.vstack([root, -root]) * np.sqrt(len(root) / weight)
    return values[:, :count], values[:, count:], np.full(len(values), weight / len(values))


def least_squares_fits(
    lines: Lines,
    triangle: Array,
    rtol: float | Array,
    rows: int,
    rank: int,
    rss: Array,
    tss: Array,
    spans_constant: bool = False,
) -> list[Fit]:
    """`triangle` is the root of the predictors, after any intercept. `rank` counts that."""
    first = triangle.shape[1] - len(lines.means)
    centred = triangle[first:, first:]
    lengths = np.hypot.reduce(centred, axis=0, initial=0)
    kept = np.flatnonzero(lengths > rtol * np.hypot.reduce(triangle[:, first:], initial=0))
    root = np.zeros((1 + len(centred), 1 + len(kept)))
    root[0, 0] = triangle[0, 0] if first else np.sqrt(rows)
    root[1:, 1:] = centred[:, kept]
    design = Design(Root(root, root[:, :0], np.full(root.shape[1], DEFAULT_RTOL)))
    design.factor[0] *= first  # without an intercept, the level has no error
    row_space = design.row_space
    if row_space is not None:
        leak = np.clip(_LEAK_PER_RTOL * np.max(rtol), LEAK, _MOST_LEAK)
        row_space = replace(row_space, leak=float(leak))
    return lines.fits(
        lengths / abs(root[0, 0]),
        kept,
        rss,
        tss if first or spans_constant else rss + ((centred @ lines.slopes.T) ** 2).sum(axis=0),
        factor=design.factor,
        row_space=row_space,
        rows=rows,
        total_weight=float(root[0, 0] ** 2),
        df=rank,
        has_intercept=bool(first),
        spans_constant=spans_constant,
    )
