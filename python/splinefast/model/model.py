"""A fitted model."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np

from splinefast._inputs import Array
from splinefast.data.columns import Columns
from splinefast.data.schema import Projection, Schema
from splinefast.fitting.families import GAUSSIAN, Family, family_named
from splinefast.fitting.fit import Fit
from splinefast.model.evidence import Evidence
from splinefast.search.plan import SearchPlan
from splinefast.search.two_stage import ComponentSpline
from splinefast.storage.lazy import Lazy
from splinefast.terms.spline import Spline

Function = TypeVar("Function")

_BARE = "this model was saved with reports=False, so it has no reports"


@dataclass(frozen=True)
class Splines:
    """One for each response, on the same ranges, and on the scale of the family's link."""

    each: list[Spline]
    family_name: str = GAUSSIAN.name

    def check(self) -> bool:
        is_known = self.family.name == self.family_name
        return is_known and len({own.bounds.shape for own in self.each}) == 1

    @cached_property
    def family(self) -> Family:
        return family_named(self.family_name, len(self.each))

    @property
    def shape(self) -> tuple[int, ...]:
        """The numbers of responses and inputs."""
        return len(self.each), len(self.each[0].bounds)

    def __call__(self, X: Array, extrapolation: str, threads: int) -> Array:
        values = [spline(X, extrapolation, threads) for spline in self.each]
        return values[0][:, None] if len(values) == 1 else np.column_stack(values)

    def around_gaps(self, X: Array, extrapolation: str, threads: int) -> Array:
        """See `Spline.around_gaps`."""
        return np.column_stack([own.around_gaps(X, extrapolation, threads) for own in self.each])


@dataclass(frozen=True)
class Stages:
    """A two-stage model's fitted components, and each response's line in them."""

    components: list[ComponentSpline]
    regressions: list[Spline]
    fits: Lazy[list[Fit]]


@dataclass(frozen=True)
class Findings:
    """What a regressor's fit knows beyond its predictions. Lists run over the responses."""

    fits: Lazy[list[Fit]]
    notes: list[str] = field(default_factory=list)
    plans: list[SearchPlan | None] = field(default_factory=list)
    averaged: int = 1
    residual_products: Lazy[Array] | None = None
    stages: Stages | None = None
    # For PCR and PLS: the mean and the deviation of the Q residuals of held-out rows.
    held_out_q: Lazy[tuple[float, float]] | None = None


@dataclass(frozen=True)
class Model(Generic[Function]):
    """All that an estimator has learnt. The first three fields predict, and the rest describe."""

    schema: Schema
    function: Function  # of the schema's inputs
    components: Projection | None = None  # where the model has some that are not its inputs
    # The estimator's fitted attributes that do not follow from the other fields.
    attributes: dict[str, Any] = field(default_factory=dict)
    findings: Findings | None = None
    evidence: Lazy[Evidence] | None = None

    def check(self) -> bool:
        shape = self.schema.responses.count, self.schema.input_columns.count
        lookups = [own for spline in getattr(self.function, "each", ()) for own in spline.lookups]
        inputs = range(shape[1] + len(self.schema.flags))
        return (
            getattr(self.function, "shape", shape) == shape
            and all(index in inputs for own in lookups for index in own.inputs)
            and all(name.endswith("_") and not name.startswith("_") for name in self.attributes)
        )

    def bare(self) -> Model[Function]:
        """Only what predicts."""
        return Model(self.schema, self.function, self.components)

    def with_evidence(self, evidence: Lazy[Evidence]) -> Model[Function]:
        return Model(
            self.schema, self.function, self.components, self.attributes, self.findings, evidence
        )

    @property
    def projection(self) -> Projection:
        projection = self.schema.projection if self.components is None else self.components
        assert projection is not None
        return projection

    @property
    def family(self) -> Family:
        return getattr(self.function, "family", GAUSSIAN)

    @property
    def found(self) -> Findings:
        if self.findings is None:
            raise ValueError(_BARE)
        return self.findings

    def attribute(self, name: str) -> Any:
        if name not in self.attributes:
            raise ValueError(_BARE)
        return self.attributes[name]

    @property
    def fits(self) -> list[Fit]:
        """As functions of the inputs."""
        return self.found.fits()

    @property
    def seen(self) -> Evidence:
        if self.evidence is None:
            raise ValueError(_BARE)
        return self.evidence()

    @property
    def tabulated_schema(self) -> Schema:
        """The schema of those."""
        return self.schema if self.found.stages is None else Schema(self.projection.columns)

    @property
    def tabulated(self) -> tuple[list[Fit], Columns]:
        """The fits that match `coef_`, and their inputs."""
        if (stages := self.found.stages) is None:
            return self.fits, self.schema.input_columns
        return stages.fits(), self.projection.columns
