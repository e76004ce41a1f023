"""Splines in the scores of principal components, and how many of those to keep."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from splinefast.data.columns import is_labelled, is_sequence
from splinefast.data.schema import Projection, Schema
from splinefast.data.source import Source
from splinefast.fitting.families import Family
from splinefast.fitting.monotone import read_signs
from splinefast.fitting.objective import Objective
from splinefast.fitting.outcome import Outcome
from splinefast.search.plan import Options
from splinefast.search.rounds import fit_model, is_one_search
from splinefast.search.splines import search_splines

# Later components are mostly a few unusual rows, on which a knot does harm to new ones.
_KNOTTED = 12


def judged_count(source: Source) -> int:
    """The most components that GCV can judge without shrinkage."""
    return max(source.shape[0] // 3, 1)


@dataclass(frozen=True)
class ScoreSearch:
    source: Source  # of the coded columns
    schema: Schema
    passed: list[int]
    options: Options
    objective: Objective
    family: Family

    def on(self, pca: Projection, is_leading: bool = False) -> tuple[Schema, Outcome]:
        """With these components, and perhaps with knots only in the leading ones."""
        schema, options, objective = self._problem(pca, self.options, self.objective, is_leading)
        return schema, fit_model(self._scores(schema), schema, options, objective, self.family)

    def counting(self, pca: Projection) -> tuple[Schema, Outcome]:
        """With them all if their lines are shrunk, and otherwise up to the last that is chosen."""
        options, objective = self.options, self.objective
        is_automatic = isinstance(options.n_knots, str) and not is_sequence(options.grid)
        is_plain = is_one_search(self.schema, options, self.family) and not self.passed
        if len(pca) < 2 or (is_automatic and not is_plain):
            return self.on(pca, is_automatic)
        if not is_automatic:
            # Such options hold only once the count is known.
            pca = pca[: self._room()]
            options = Options(min_segment=options.min_segment, share_knots=options.share_knots)
            objective = replace(objective, shrinks=False)
        schema, options, objective = self._problem(pca, options, objective, True)
        if is_plain:
            solution = search_splines(
                self._scores(schema), schema.input_columns, options, objective
            )
            choices = solution.choices
            if solution.ridge_penalties.any():
                return schema, solution.outcome()
        else:
            choices = fit_model(
                self._scores(schema), schema, options, objective, self.family
            ).choices
        groups = np.concatenate([choice.chosen.groups for choice in choices])
        kept = pca[: groups[groups < len(pca)].max(initial=0) + 1]
        if not is_automatic:
            return self.on(kept)
        return self.schema.through(kept), solution.narrowed(len(kept)).outcome()

    def _room(self) -> int:
        """The most components that leave half of the rows to the residuals."""
        degree, knots = self.options.degree, self.options.n_knots
        columns = sum(own if isinstance(own, int) else 1 for own in (degree, knots))
        return max(min(judged_count(self.source), self.source.shape[0] // (2 * max(columns, 1))), 1)

    def _problem(
        self, pca: Projection, options: Options, objective: Objective, is_leading: bool
    ) -> tuple[Schema, Options, Objective]:
        schema = self.schema.through(pca, self.passed)
        inputs, count = schema.input_columns, pca.columns.count
        options = options._replace(computed=np.arange(inputs.count) < count)
        if is_leading:
            linear = np.isin(np.arange(inputs.count), range(_KNOTTED, count))
            if is_labelled(options.grid):
                linear &= [own is None for own in inputs.each(options.grid, "grid", None)]
            options = options._replace(linear=linear)
        if len(pca) and (is_leading or objective.shrinks):
            spreads = np.append(np.sqrt(pca.shares / pca.shares[0]), np.ones(len(self.passed)))
            objective = replace(objective, spreads=spreads)
        return schema, _beside_components(schema, options), objective

    def _scores(self, schema: Schema) -> Source:
        return self.source.reworked(schema.input_rows)


def passed_predictors(schema: Schema, options: Options) -> list[int]:
    """Those that stay beside the components: categories, and those with a demand of their own."""
    predictors = schema.predictors
    is_passed = predictors.mask(options.include, "include").copy()
    is_passed[[own.index for own in schema.coding.tabled]] = True
    if (signs := read_signs(predictors, options.monotonic_cst)) is not None:
        is_passed = is_passed | (signs != 0)
    return is_passed.nonzero()[0].tolist()


def _beside_components(schema: Schema, options: Options) -> Options:
    """With `include` and `monotonic_cst`, which name predictors, for the inputs."""
    if not schema.passed:
        return options._replace(include=(), monotonic_cst=None)
    count = schema.input_columns.count - len(schema.passed)
    include = schema.predictors.mask(options.include, "include")[schema.passed]
    signs = read_signs(schema.predictors, options.monotonic_cst)
    return options._replace(
        include=np.pad(include, (count, 0)),
        monotonic_cst=None if signs is None else np.pad(signs[schema.passed], (count, 0)),
    )
