"""How a user's table becomes a model's inputs."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from splinefast import _splinefast
from splinefast._inputs import Array
from splinefast.data.columns import Columns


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
        return self.components.shape == shape == (*self.shares.shape, *self.scale.shape)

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


@dataclass(frozen=True)
class Schema:
    """The columns that a model takes and gives."""

    predictors: Columns
    responses: Columns = Columns(0, [])  # noqa: RUF009, as it is frozen
    is_flat: bool = False  # whether y had one dimension
    projection: Projection | None = None  # if the inputs are scores, and not the predictors

    @classmethod
    def of(cls, names: list[Any] | None, count: int) -> Schema:
        """For predictors with these labels, which count as names if all are strings."""
        if not (names and all(isinstance(name, str) for name in names)):
            return cls(Columns(count))
        if len(set(names)) < count:
            raise ValueError("X has two columns with the same name")
        return cls(Columns(count, list(map(str, names))))

    def with_responses(self, names: list[Any] | None, count: int, is_flat: bool) -> Schema:
        labels = names or (["y"] if count == 1 else [f"y{index}" for index in range(count)])
        return Schema(self.predictors, Columns(count, list(map(str, labels))), is_flat)

    def through(self, projection: Projection) -> Schema:
        return replace(self, projection=projection)

    def check(self) -> bool:
        projection, responses = self.projection, self.responses
        return (projection is None or len(projection.mean) == self.predictors.count) and (
            not self.is_flat or responses.count == 1
        )

    @property
    def input_columns(self) -> Columns:
        return self.predictors if self.projection is None else self.projection.columns

    def inputs(self, X: Array, threads: int) -> Array:
        return X if self.projection is None else self.projection.inputs(X, threads)

    def like_y(self, values: Any, axis: int = 0) -> Any:
        """Drop the first or the last axis, that of the responses, if y was one-dimensional."""
        if not self.is_flat:
            return values
        return values[0] if axis == 0 else values[..., 0]
