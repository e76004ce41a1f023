"""PCA followed by a biresponse truncated spline."""

from __future__ import annotations

import numbers
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from splinefast._inputs import Array, as_choice, as_integer, as_number, warn_caller
from splinefast.data.columns import as_degree
from splinefast.data.reading import Reading
from splinefast.data.schema import Projection, Schema, projected_part
from splinefast.data.source import Rows, Source
from splinefast.estimators.additive import Additive
from splinefast.estimators.docstrings import with_entries_of
from splinefast.estimators.projecting import ProjectingRegressor
from splinefast.estimators.spline import SplineRegressor
from splinefast.fitting.components import components_of
from splinefast.fitting.families import GAUSSIAN
from splinefast.fitting.objective import Objective
from splinefast.model.attributes import describe_splines
from splinefast.model.model import Model, Splines
from splinefast.model.of_splines import spline_model, two_stage_model
from splinefast.report import model_plots
from splinefast.report.equation import Equations, equations
from splinefast.search import two_stage
from splinefast.search.plan import Options
from splinefast.search.scores import ScoreSearch, judged_count, passed_predictors
from splinefast.search.splines import search_splines
from splinefast.terms.spline import Spline

if TYPE_CHECKING:
    from splinefast._types import Axes, ColumnList, KnotCounts, Knots, Pairs, PerColumn, TableLike

_MOST_COMPONENT_KNOTS = 40


@with_entries_of(SplineRegressor)
class PCASplineRegressor(ProjectingRegressor, Additive):
    """Principal components of the predictors, then splines, for one or more responses.

    Parameters
    ----------
    n_components : "auto", a count, or a share of the variance between 0 and 1
        For "scores", "auto" keeps every component, shrunk, and searches for knots in the first 12.
        If the data favour the chosen terms alone, it keeps the components up to the last of those.
        For "two-stage" it chooses by GCV.
    method : "scores" or "two-stage"
        "scores" fits each response as a spline in the component scores. "two-stage" is the form
        of Islamiyati et al. (2022): each component becomes a spline in its main predictors, and the
        responses are regressed on those. It describes components, and predicts no better than PCR.
    scale : bool, whether to divide the predictors by their standard deviations
    degree : see SplineRegressor
    n_knots : "auto", a count, or one of those for each component
        This and the options down to `n_average` are for "scores", and take the components as the
        predictors.
    share_knots : bool
        Whether one search, on the whitened responses, chooses the knots for all.
    grid, spacing, layout, knot_penalty, min_segment, shrinkage : see SplineRegressor
    refine, n_average : see SplineRegressor
    include : predictors
        For "scores": these stay out of the components, and are always in the model, unshrunk.
    categorical : "auto", or a list of columns
        Text, boolean and category columns are categories, and so are those that are listed. For
        "scores", one of over two levels stays out of the components.
    family : "gaussian", "poisson", "gamma" or "huber"
        For "scores". "poisson" and "gamma" have a log link. "huber" resists gross outliers in the
        response.
    interactions : None, "auto" or a list of pairs
        For "scores": each pair, such as ("PC1", "PC2"), gets a shrunk surface. A pair may also name
        a predictor that stays out of the components.
    monotonic_cst : 1, −1 or 0 for each predictor
        For "scores": such a predictor stays out of the components, and the prediction never falls,
        or never rises, with it.
    extrapolation, progress, n_threads : see SplineRegressor
    loading_threshold : float from 0 to 1
        For "two-stage": a component keeps the predictors with at least this share of its largest
        loading.
    max_predictors, max_knots : int
        For "two-stage": the most predictors that a component keeps, and knots that each may have,
        which is up to 40.

    Attributes
    ----------
    n_components_ : int
    components_ : (components, predictors)
        Scores are `((X - mean_) / scale_) @ components_.T`.
    explained_variance_, explained_variance_ratio_ : (components,)
    loadings_ : (components, predictors), the components times their standard deviations
        With `scale=True`, these are the correlations of the scores with the predictors.
    knots_, degree_, coef_, intercept_ : for each response
        Its spline in the scores, or in the fitted components.
    active_, chosen_ : for each response
        Whether it uses each component, and whether for more than a shrunk line.
    shrinkage_, gcv_, rss_, df_ : see SplineRegressor
    covariance_ : (responses, responses), the errors' covariance that was used
    coupled_ : (responses,), whether each was weighted with the others
    component_splines_ : for "two-stage", a `ComponentSpline` for each component
    composed_knots_, composed_coef_, composed_intercept_
        For "two-stage": the whole model as one spline in the predictors.
    """

    def __init__(
        self,
        n_components: int | float | str = "auto",
        *,
        method: str = "scores",
        scale: bool = True,
        degree: int | str | Sequence[int | str] = 1,
        n_knots: KnotCounts = "auto",
        share_knots: bool = False,
        grid: int | Knots | None = None,
        spacing: str | None = None,
        layout: str = "free",
        knot_penalty: float | None = None,
        min_segment: int | None = None,
        shrinkage: str | int = "auto",
        refine: bool | None = None,
        n_average: int = 1,
        include: ColumnList = (),
        categorical: ColumnList = "auto",
        family: str = "gaussian",
        interactions: Pairs | None = None,
        monotonic_cst: PerColumn[int] | None = None,
        loading_threshold: float = 0.5,
        max_predictors: int = 12,
        max_knots: int = 11,
        extrapolation: str = "bounded",
        progress: bool = False,
        n_threads: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.method = method
        self.scale = scale
        self.degree = degree
        self.n_knots = n_knots
        self.share_knots = share_knots
        self.grid = grid
        self.spacing = spacing
        self.layout = layout
        self.knot_penalty = knot_penalty
        self.min_segment = min_segment
        self.shrinkage = shrinkage
        self.refine = refine
        self.n_average = n_average
        self.include = include
        self.categorical = categorical
        self.family = family
        self.interactions = interactions
        self.monotonic_cst = monotonic_cst
        self.loading_threshold = loading_threshold
        self.max_predictors = max_predictors
        self.max_knots = max_knots
        self.extrapolation = extrapolation
        self.progress = progress
        self.n_threads = n_threads

    def scores(self, X: TableLike) -> Array:
        """The component scores, of shape (rows, `n_components_`)."""
        return self._scores(X)

    def stage_equations(self, form: str = "truncated", *, digits: int = 6) -> Equations:
        """The responses in the components, and then each component in the predictors."""
        return equations(self._model, form, digits, by_stage=True)

    def plot_component_gcv(self, component: int = 0, *, ax: Axes | None = None) -> Axes:
        """For "two-stage": a component's GCV against each of its predictors' number of knots."""
        return model_plots.component_gcv(self._model, component, ax)

    @property
    def _is_staged(self) -> bool:
        return as_choice(self.method, "method", ("scores", "two-stage")) != "scores"

    def _reading(self) -> Reading:
        return super()._reading()._replace(expands=self._is_staged)

    def _objective(self, schema: Schema) -> Objective:
        return Objective.read(self.knot_penalty, True, shrinkage=self.shrinkage)

    def _fit_source(self, schema: Schema, source: Source) -> Model[Splines]:
        options, family, count = self._options(), self._family(schema), schema.coded_columns.count
        passed = [] if self._is_staged else passed_predictors(schema, options)
        projected = (
            source.reworked(partial(_projected, count, passed))
            if passed or schema.flags
            else source
        )
        pca = components_of(projected, bool(self.scale), self._threads)
        if is_automatic := isinstance(self.n_components, str):
            as_choice(self.n_components, "n_components, if not a number,", ("auto",))
        else:
            pca = pca[: self._given_count(pca)]
        if self._is_staged:
            self._require_plain(schema)
            return self._two_stage(schema, source, pca, is_automatic)
        search = ScoreSearch(source, schema, passed, options, self._objective(schema), family)
        schema, outcome = search.counting(pca) if is_automatic else search.on(pca)
        assert schema.projection is not None
        chosen = len(schema.projection) if is_automatic and not outcome.penalties.any() else None
        return spline_model(
            schema, outcome, family, True, chosen, loadings_=_loadings(schema.projection)
        )

    def _require_plain(self, schema: Schema) -> None:
        if (
            self._family(schema) != GAUSSIAN
            or self.interactions is not None
            or self.monotonic_cst is not None
            or schema.has_offsets
            or schema.predictors.mask(self.include, "include").any()
        ):
            raise ValueError(
                "family, interactions, monotonic_cst, include and offset need method='scores'"
            )

    def _two_stage(
        self, schema: Schema, source: Source, pca: Projection, is_automatic: bool
    ) -> Model[Splines]:
        bounds = source.profile(np.empty(0)).bounds
        pca = pca[: judged_count(source)] if is_automatic else pca
        each = self._component_splines(source, bounds, pca)
        stages = (
            two_stage.best_stages(source, each) if is_automatic and len(pca) > 1 else list(each)
        )
        pca, inputs = pca[: len(stages)], two_stage.fitted_components(source, stages)
        options = Options(knots={}, share_knots=False)
        outcome = search_splines(inputs, pca.columns, options, Objective(is_joint=True)).outcome()
        chosen = len(pca) if is_automatic else None
        model = spline_model(schema, outcome, GAUSSIAN, True, chosen, loadings_=_loadings(pca))
        one = Spline.one(bounds, as_degree(self.degree))
        return two_stage_model(model, pca, stages, one, source)

    def _refit(self, model: Model[Splines], rows: Rows) -> list[Spline]:
        """On the model's own components, which the responses had no part in."""
        schema, is_automatic = model.schema, isinstance(self.n_components, str)
        if schema.projection is None:
            return self._two_stage(schema, rows, model.projection, is_automatic).function.each
        options, objective = self._refit_options(), self._objective(schema)
        search = ScoreSearch(rows, schema, schema.passed, options, objective, model.family)
        _, outcome = search.on(model.projection, is_automatic and isinstance(self.n_knots, str))
        return outcome.splines

    def _describe(self, model: Model[Splines]) -> dict[str, Any]:
        described, schema, splines = super()._describe(model), model.schema, model.function.each
        if schema.projection is not None:
            return described | describe_splines(schema, splines)
        composed = np.array([spline.textbook_coefficients() for spline in splines])
        described["composed_knots_"] = splines[0].knots()
        described["composed_coef_"] = schema.like_y(composed[:, 1:])
        described["composed_intercept_"] = schema.like_y(composed[:, 0])
        if model.findings and (stages := model.findings.stages):
            described["component_splines_"] = stages.components
            described |= describe_splines(schema, stages.regressions)
        return described

    def _given_count(self, pca: Projection) -> int:
        wanted: Any = self.n_components
        rank = len(pca)
        if isinstance(wanted, numbers.Real) and not isinstance(wanted, numbers.Integral):
            share = as_number(wanted, "n_components, as a share of the variance,", below=1)
            return min(rank, 1 + int(np.searchsorted(np.cumsum(pca.shares), share)))
        if as_integer(wanted, "n_components", 1) > rank:
            message = f"n_components={wanted}, but components stop at the predictors' rank, {rank}"
            warn_caller(message)
        return min(wanted, rank)

    def _component_splines(
        self, source: Source, bounds: Array, pca: Projection
    ) -> Iterator[two_stage.ComponentSpline]:
        degree = as_degree(self.degree)
        threshold = as_number(self.loading_threshold, "loading_threshold")
        if threshold > 1:
            raise ValueError(f"loading_threshold must be from 0 to 1, not {threshold}")
        most_knots = as_integer(self.max_knots, "max_knots", 1, _MOST_COMPONENT_KNOTS)
        # Each predictor needs room for its powers and a knot.
        room = max((source.shape[0] - 2) // (degree + 1), 1)
        most = min(as_integer(self.max_predictors, "max_predictors", 1), room)
        for index, row in enumerate(pca.components):
            kept = two_stage.main_predictors(row, threshold, most)
            yield two_stage.fit_component(source, bounds, pca, index, kept, degree, most_knots)


def _projected(count: int, passed: list[int], rows: Rows) -> Rows:
    return rows.changed(projected_part(rows.X, count, passed), rows.Y, rows.rtol)


def _loadings(pca: Projection) -> Array:
    return pca.components * np.sqrt(pca.variances)[:, None]
