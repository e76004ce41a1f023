"""The Model, and any kept rows, of a 0.1.0 estimator."""

from __future__ import annotations

from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np

import splinefast
from splinefast._precision import as_rtol
from splinefast.curves.basis import CurveBasis
from splinefast.curves.classes import SiteClasses
from splinefast.curves.roughness import Roughness
from splinefast.curves.scores import CurveScores
from splinefast.curves.smoothing import SharedTimes, Smoother
from splinefast.curves.spatial import Field, Matern, map_corners
from splinefast.data.columns import is_sequence
from splinefast.data.root import Root
from splinefast.data.schema import Projection, Schema
from splinefast.data.source import Rows
from splinefast.estimators.additive import Additive
from splinefast.fitting.families import GAUSSIAN
from splinefast.fitting.joint import designs_of
from splinefast.fitting.linear import Lines, least_squares_fits
from splinefast.fitting.objective import Objective
from splinefast.fitting.shrinkage import Placed
from splinefast.fitting.splines import Solution
from splinefast.model.model import Findings, Model
from splinefast.model.of_components import component_findings
from splinefast.model.of_splines import spline_model, two_stage_model
from splinefast.search.choice import Searched
from splinefast.search.plan import SearchPlan, safe_segment
from splinefast.storage.lazy import Lazy
from splinefast.storage.migration.objects import axes_of, spline_of
from splinefast.terms.axes import Coordinates
from splinefast.terms.basis import Basis
from splinefast.terms.spline import Spline

# Anything else that is private is scikit-learn's or a subclass's, and is kept as it is.
_PRIVATE = frozenset(
    [
        "_centre",
        "_coefficients",
        "_coords",
        "_covariance",
        "_curve_shape",
        "_deviations",
        "_field",
        "_fit",
        "_fitted_options",
        "_flat_response",
        "_frequencies",
        "_geometry",
        "_is_two_stage",
        "_labels",
        "_means",
        "_n_features_out",
        "_pca",
        "_projection",
        "_response_mean",
        "_response_means",
        "_response_names",
        "_root",
        "_roughness",
        "_smoothers",
        "_splines",
        "_terms",
        "_total_weight",
        "_training",
    ]
)


def migrate_estimator(target: Any, state: dict[str, Any]) -> None:
    own, old = vars(target), SimpleNamespace(**state)
    # Options that came later have their defaults.
    public = next(
        kind for kind in type(target).__mro__ if kind.__module__.startswith("splinefast.")
    )
    own.update(vars(public()), **{name: state[name] for name in state.keys() - _PRIVATE})
    if "gaps" in own:
        own["gaps"] = "mean"  # the only rule that there was
    if "n_features_in_" not in state:
        return
    names = state.get("feature_names_in_")
    schema = Schema.of(None if names is None else names.tolist(), old.n_features_in_)
    if isinstance(target, Additive):
        # It was fitted without either, and its intervals refit it.
        own.update(shrinkage=0, refine=False)
        schema = replace(schema, coding=target._reading().plain_coding())
    if isinstance(target, splinefast.TruncatedSplineTransformer):
        target._adopt(Model(schema, Basis(old._terms)))
    elif isinstance(target, splinefast.FunctionalPCA):
        target._adopt(Model(schema, _curve_scores(old)))
    elif isinstance(target, splinefast.SpatialFunctionalLogit):
        sites = None if old._coords is None else (old._coords, old._labels)
        target._adopt(_site_model(schema, old), sites)
    else:
        schema = schema.with_responses(
            old._response_names, len(old._response_names), old._flat_response
        )
        if "_fit" in state:
            model = _spline_model(schema, old)
        elif "_root" in state:
            model = _least_squares(schema, old)
        else:
            model = _components(schema, old, target._partial)
        kept = old._training
        rows = None if kept is None else Rows(kept.X, kept.Y, kept.weights, 0)
        target._examine(model, rows)
        if "scores_" in state:
            target.scores_ = old.scores_


def _attributes(old: Any, names: str) -> dict[str, Any]:
    return {name: getattr(old, name) for name in names.split()}


def _lines(old: Any, means: Any, levels: Any) -> Lines:
    return Lines(means, np.atleast_2d(old.coef_), levels, np.atleast_1d(old.intercept_))


def _projection(old: Any) -> Projection:
    variances = old.explained_variance_, old.explained_variance_ratio_
    is_scaled = bool(old._fitted_options["scale"])
    return Projection(old.mean_, old.scale_, old.components_, *variances, is_scaled)


def _least_squares(schema: Schema, old: Any) -> Model[Any]:
    lines, rtol = _lines(old, old._means, old._response_means), as_rtol(old._fitted_options["rtol"])
    rank = old.rank_ + old._root.shape[1] - old.n_features_in_
    fits = Lazy(
        least_squares_fits, lines, old._root, rtol, old.n_samples_, rank, old.rss_, old.tss_
    )
    names = "rank_ dependent_ pivots_ n_samples_ rss_ tss_ standardized_coef_ ranking_"
    return Model(schema, lines, None, _attributes(old, names), Findings(fits))


def _components(schema: Schema, old: Any, is_partial: bool) -> Model[Any]:
    names = "rmsep_ n_samples_ loadings_ y_loadings_ y_explained_variance_ratio_ tss_ rss_"
    parts = _lines(old, old.mean_, old._response_mean), _projection(old), _attributes(old, names)
    findings = component_findings(*parts, old._deviations, float(old._total_weight), is_partial)
    return Model(schema, *parts, findings)


def _spline_model(schema: Schema, old: Any) -> Model[Any]:
    solution = _solution(old._fit, old._fitted_options["degree"])
    if not hasattr(old, "_pca"):
        return spline_model(schema, solution.outcome(), GAUSSIAN, hasattr(old, "coupled_"))
    projection = _projection(old)
    chosen = len(projection) if isinstance(old._fitted_options["n_components"], str) else None
    schema = schema if old._is_two_stage else schema.through(projection)
    model = spline_model(
        schema, solution.outcome(), GAUSSIAN, True, chosen, loadings_=old.loadings_
    )
    if not old._is_two_stage:
        return model
    one = Spline.one(old._splines[0].bounds, old._splines[0].degree)
    return two_stage_model(model, projection, old.component_splines_, one)


def _solution(old: Any, degree: Any) -> Solution:
    degrees = degree if is_sequence(degree) else [degree] * len(old.choices)
    choices = [
        Searched(
            axes_of(own.axes),
            own.bounds,
            list(map(Basis, own.members)),
            sum(own.extra_df) / len(own.members),
            own.plan and _plan(own.plan),
            isinstance(degree, str),
        )
        for own, degree in zip(old.choices, degrees, strict=True)
    ]
    root, count = Root(**vars(old.reduced)), len(choices[0].members)
    places = Basis.union([basis for choice in choices for basis in choice.members])[1]
    return Solution(
        list(map(spline_of, old.splines)),
        choices,
        old.rows,
        old.rss,
        old.ranks,
        old.covariance,
        old.coupled,
        root,
        Coordinates(**vars(old.responses)),
        old.places,
        [
            (places[at::count], designs_of(root, list(map(Placed, places[at::count]))))
            for at in range(count)
        ],
    )


def _plan(old: Any) -> SearchPlan:
    is_default = old.min_segment is None
    return SearchPlan(
        Objective(old.knot_penalty),
        old.counts,
        old.linear,
        old.is_aligned,
        old.spacing,
        old.shares,
        old.points,
        [(index, own.start or 0, own.stop) for index, own in old.own_shares.items()],
        old.is_default_grid,
        safe_segment(old.rows, old.predictors.count) if is_default else old.min_segment,
        is_default,
    )


def _curve_scores(old: Any) -> CurveScores:
    basis, complete = old._smoothers[0]._basis, old._smoothers[0]._complete
    return CurveScores(
        old.times_,
        Smoother(
            CurveBasis(basis.period, basis.design, basis.penalty, basis.root, basis.balance),
            SharedTimes(complete._axes, complete._data, complete._penalty),
        ),
        np.array([smoother.mean for smoother in old._smoothers]),
        old.smoothing_,
        old.variable_weights_,
        old._centre,
        old._projection,
        old.mean_,
        old.components_,
        old.explained_variance_,
        old.explained_variance_ratio_,
        len(old._curve_shape) == 1,
        None,
    )


def _site_model(schema: Schema, old: Any) -> Model[Any]:
    rough, field = old._roughness, old._field
    function = SiteClasses(
        old.classes_,
        old.fpca_._model.function,
        old.n_components_,
        rough and Roughness(rough._floor, rough._mean, rough._spread),
        old._coefficients,
        old._covariance,
        old._frequencies,
        old.null_probability_,
        old._geometry,
        None if old._coords is None else map_corners(old._coords, old._geometry == "lonlat"),
        field and Field(field.sites, field.weights, Matern(**vars(field.correlation)), field.range),
        len(old._curve_shape) == 1,
    )
    names = "coefficient_sd_ field_sd_ range_ log_evidence_ loo_log_loss_ candidates_"
    return Model(schema, function, None, _attributes(old, names))
