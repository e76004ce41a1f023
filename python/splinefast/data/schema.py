"""How a user's table becomes a model's inputs."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from splinefast import _splinefast
from splinefast._inputs import Array, IntArray
from splinefast._precision import DEFAULT_RTOL
from splinefast.data.coding import Coding, Gap, Levels
from splinefast.data.columns import Columns
from splinefast.data.source import Rows
from splinefast.terms.taming import Limit, limited

_NO_CODING = Coding()


@dataclass(frozen=True)
class Projection:
    """Components of (X − mean) / scale.

    Variances divide by rows − 1, with the weights scaled to average 1.
    """

    mean: Array  # (predictors,)
    scale: Array  # (predictors,): standard deviations, or 1 if unscaled or constant
    components: Array  # (components, predictors)
    variances: Array  # (components,), of the scores
    shares: Array  # (components,), of the scaled predictors' variance
    is_scaled: bool

    def check(self) -> bool:
        shape = *self.variances.shape, *self.mean.shape
        return (
            self.mean.ndim == self.variances.ndim == 1
            and self.components.shape == shape
            and (self.shares.shape, self.scale.shape) == (self.variances.shape, self.mean.shape)
        )

    def __len__(self) -> int:
        return len(self.components)

    def __getitem__(self, kept: slice) -> Projection:
        parts = self.components[kept], self.variances[kept], self.shares[kept]
        return Projection(self.mean, self.scale, *parts, self.is_scaled)

    @property
    def directions(self) -> Array:
        """(predictors, components): the scores are (X − mean) @ directions."""
        return (self.components / self.scale).T

    @property
    def columns(self) -> Columns:
        """Those of `inputs`."""
        count = max(len(self), 1)
        return Columns(count, [f"PC{index + 1}" for index in range(count)])

    def scores(self, X: Array, threads: int = 0) -> Array:
        return _splinefast.project_centred(X, self.mean, self.directions, threads)

    def inputs(self, X: Array, threads: int) -> Array:
        """The scores. Without components, a column of zeros stands in."""
        return self.scores(X, threads) if len(self) else 0 * X.sum(axis=1, keepdims=True)


class Grouping(NamedTuple):
    """The training rows came in groups, whose rows are not independent."""

    size: int
    # Whether each group has one response, so that only one of its rows is news to a search.
    is_repeated: bool = False
    was_found: bool = False  # as twins, and not declared


@dataclass(frozen=True)
class Schema:
    """The columns that a model takes and gives.

    A table is first coded. If there is a projection, the inputs are its scores, the coded columns
    that are `passed` beside it, and the flags. Otherwise they are the coded columns.
    """

    predictors: Columns
    responses: Columns = Columns(0, [])  # noqa: RUF009, as it is frozen
    is_flat: bool = False  # whether y had one dimension
    coding: Coding = _NO_CODING
    projection: Projection | None = None
    passed: list[int] = field(default_factory=list)
    classes: Any = None  # for a classifier, whose responses are the later ones against the first
    grouping: Grouping | None = None
    has_offsets: bool = False
    limits: list[Limit] = field(default_factory=list)

    @classmethod
    def of(cls, names: list[Any] | None, count: int, coding: Coding = _NO_CODING) -> Schema:
        return cls(Columns.of(names, count), coding=coding)

    def with_responses(self, names: list[Any] | None, count: int, is_flat: bool) -> Schema:
        labels = names or (["y"] if count == 1 else [f"y{index}" for index in range(count)])
        return Schema(self.predictors, Columns(count, list(map(str, labels))), is_flat, self.coding)

    def with_classes(self, labels: list[Any]) -> Schema:
        if len(labels) < 2:
            raise ValueError(f"y has 1 class, {labels[0]!r}, but 2 or more are needed")
        if len({isinstance(own, str) for own in labels}) > 1:
            raise ValueError("y mixes text and numbers: give all the classes as one of those")
        if any(isinstance(own, float) and not own.is_integer() for own in labels):
            raise ValueError(
                "Unknown label type: y is continuous, or contains infinity, but must hold classes"
            )
        names = [f"{own} against {labels[0]}" for own in labels[1:]]
        responses = Columns(len(names), names)
        return replace(self, responses=responses, is_flat=len(names) == 1, classes=np.array(labels))

    def through(self, projection: Projection, passed: list[int] | None = None) -> Schema:
        return replace(self, projection=projection, passed=passed or [])

    def check(self) -> bool:
        mentioned = {*self.coding.indices(), *self.passed, *(own.input for own in self.limits)}
        count = self.responses.count
        return (
            all(0 <= index < self.predictors.count for index in mentioned)
            and self._fits_projection()
            and (not self.is_flat or count == 1)
            and (self.classes is None or getattr(self.classes, "shape", ()) == (count + 1,))
        )

    def _fits_projection(self) -> bool:
        if self.projection is None:
            return not self.passed
        return (
            not self.is_expanded
            and len(self.projection.mean) == self.predictors.count
            and len(set(self.passed)) == len(self.passed)
            and {own.index for own in self.coding.tabled} <= set(self.passed)
        )

    @cached_property
    def is_expanded(self) -> bool:
        """Whether some predictor has several coded columns."""
        return self.coding.expands and bool(self.coding.tabled or self.coding.gaps)

    @cached_property
    def coded_columns(self) -> Columns:
        """Without the flags that are left to lookups."""
        if not self.is_expanded:
            return self.predictors
        names = self.coding.expanded_names(self.predictors)
        return Columns(len(names), names)

    @cached_property
    def input_columns(self) -> Columns:
        """Likewise."""
        if self.projection is None:
            return self.coded_columns
        names = self.projection.columns.labels + [self.predictors.labels[at] for at in self.passed]
        return Columns(len(names), names)

    @property
    def tested(self) -> tuple[Columns, IntArray]:
        """What has a test and an importance, and which of those each input belongs to."""
        if self.is_expanded:
            return self.predictors, self.coding.owners(self.predictors.count)
        return self.input_columns, np.arange(self.input_columns.count)

    @cached_property
    def places(self) -> dict[int, int]:
        """For each predictor that is an input as it stands, which one."""
        if self.projection is not None:
            return {own: at for at, own in enumerate(self.passed, self.projection.columns.count)}
        if not self.is_expanded:
            return {index: index for index in range(self.predictors.count)}
        owners = self.tested[1].tolist()[: self.coded_columns.count - len(self.coding.gaps)]
        indicated = {own.index for own in self.coding.tabled}
        return {own: at for at, own in enumerate(owners) if own not in indicated}

    @cached_property
    def levels(self) -> dict[int, Levels]:
        """Of the inputs that are categories."""
        return {self.places[at]: own for at, own in self.coding.levels.items() if at in self.places}

    @cached_property
    def dates(self) -> set[int]:
        """The inputs that are dates."""
        times = self.coding.times
        return {self.places[at] for at, kind in times if kind == "date" and at in self.places}

    @cached_property
    def flags(self) -> dict[int, Gap]:
        """By their places after the other inputs."""
        gaps = [] if self.coding.expands else self.coding.gaps
        return dict(enumerate(gaps, self.input_columns.count))

    @cached_property
    def term_names(self) -> list[str]:
        """The inputs as a term names them: a category with two levels by its second."""
        names = list(self.input_columns.labels)
        for index, own in self.levels.items():
            if len(own.shares) == 2:
                names[index] += f"[{own.names[1]}]"
        return names

    def input_index(self, key: Any, option: str) -> int:
        """The position of an input that is given by position or by name."""
        inputs = self.input_columns
        if (
            isinstance(key, str)
            and key in (self.predictors.names or ())
            and key not in inputs.labels
        ):
            at = self.predictors.index(key, option)
            first = 0 if self.projection is not None else self.tested[1].tolist().index(at)
            raise ValueError(
                f"{self.predictors.label(at)} enters this model through "
                f"{'indicators' if self.projection is None else 'components'}, so {option} must "
                f"name one of those, such as {inputs.labels[first]!r}"
            )
        return inputs.index(key, option)

    def inputs(self, X: Array, threads: int) -> Array:
        """From the coded columns."""
        if self.projection is None:
            return limited(self.limits, X) if self.limits else X
        if not (self.passed or self.flags):
            return self.projection.inputs(X, threads)
        count = self.predictors.count
        scores = self.projection.inputs(projected_part(X, count, self.passed), threads)
        return np.hstack([scores, X[:, self.passed], X[:, count:]])

    def input_rows(self, rows: Rows) -> Rows:
        """The same, for `Source.reworked`."""
        rtol = rows.rtol
        if rtol is not None and self.projection is not None:
            scores = np.full(self.projection.columns.count, DEFAULT_RTOL)
            rtol = np.append(scores, rtol[self.passed]) if self.passed else None
        return rows.changed(self.inputs(rows.X, rows.threads), rows.Y, rtol)

    def like_y(self, values: Any, axis: int = 0) -> Any:
        """Drop the first or the last axis, that of the responses, if y was one-dimensional."""
        if not self.is_flat:
            return values
        return values[0] if axis == 0 else values[..., 0]


def projected_part(X: Array, count: int, passed: list[int]) -> Array:
    """The first coded columns, with zeros for those that pass beside the components."""
    if not passed:
        return X[:, :count]
    part = X[:, :count].copy(order="K")
    part[:, passed] = 0
    return part
