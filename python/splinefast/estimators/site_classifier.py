"""The spatial-functional logit as an estimator."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from splinefast._blas import product
from splinefast._frames import column_names
from splinefast._inputs import (
    Array,
    Data,
    IntArray,
    as_choice,
    as_integer,
    require_finite,
    warn_caller,
)
from splinefast._order import require_same_order
from splinefast.curves.classes import SiteClasses, site_features
from splinefast.curves.evidence import Problem
from splinefast.curves.inputs import as_coords, as_curves, number_unless, unpack_sites
from splinefast.curves.logit import SOLVERS
from splinefast.curves.roughness import Roughness
from splinefast.curves.selection import Given, ScaleSearch, Trial, Verdict, count_ladder
from splinefast.curves.spatial import GEOMETRIES, KERNELS, Field, map_corners, positions
from splinefast.curves.twins import Twins
from splinefast.data.schema import Schema
from splinefast.data.tables import is_missing
from splinefast.estimators.base import require_target
from splinefast.estimators.curve_estimator import CurveEstimator
from splinefast.estimators.fpca import FunctionalPCA
from splinefast.fitting.multinomial import Likelihood, log_softmax
from splinefast.model.model import Model
from splinefast.report import functional_plots

if TYPE_CHECKING:
    from collections.abc import Sequence

    from splinefast._types import ArrayLike, Axes, Labels, Panels, Values

# The side of the largest matrix that is inverted, which then takes 0.5 GB.
MAX_UNKNOWNS = 8000
# A prior deviation this large, in logits, is as good as flat. Ten times more defeats float64.
_MAX_SD = 100
_MAP_CELLS = 120  # a side


class SpatialFunctionalLogit(ClassifierMixin, CurveEstimator):
    """Classify sites from their curves and from the classes of nearby sites.

    Against the last class K, log(π_k/π_K) = α_k + ξᵀb_k + zᵀc_k + u_k(s). ξ holds functional
    principal component scores at unit variance, z is the neighbouring-time term, and u_k is a
    Gaussian field. Without coordinates there is no field.

    Parameters
    ----------
    n_components : "loo" or int
        The number of scores. "loo" chooses it by leave-one-out log-loss, and may choose 0.
    max_components : int
        The most that "loo" tries. It also stops at half the number of sites.
    times : array of shape (times,), optional
        Increasing, and evenly spaced or not. The default is 0, 1, 2, ….
    n_basis : int, optional
        The number of cubic B-splines that smooth each curve.
    smoothing : "gcv" or float
        The weight of the penalty on a curve's first derivative.
    gaps : "components" or "mean"
        Whether a gap is filled from its variable's components, or runs parallel to the mean curve.
    neighbouring_time : bool
        Include z: for each variable, the standardised log mean square of the differences between
        adjacent times.
    geometry : "planar" or "lonlat"
        With "lonlat", coordinates are longitude and latitude in degrees, and ranges are in km.
    kernel : "exponential", "matern32" or "matern52"
    coefficient_sd, field_sd, range : "evidence" or float
        The prior deviations τ of b and c and σ of the field, and its range φ.
    moderate : bool
        Let the probabilities allow for the uncertainty of the fit. If False, they are exactly
        those of the equation.
    solver : "newton" or "lbfgs"

    Attributes
    ----------
    classes_ : array of shape (classes,)
    intercept_, coef_, neighbouring_coef_ : arrays with a row for each class
        α, b and c. The last row is 0; subtract another row to make its class the baseline.
    coef_curves_ : array of shape (classes, variables, times)
        β, where ξᵀb_k is the sum over variables of ∫β_k(t)(x(t) − mean(t))dt.
    n_components_ : int
    n_sites_ : int
        The sites that were counted. If most rows have twins, with their class and with their
        curves or their coordinates, each set of twins counts once.
    coefficient_sd_, field_sd_, range_ : float
        Without a field, `field_sd_` is 0 and `range_` is NaN. Without coefficients, so is τ.
    null_probability_ : float
        The weight that moderated probabilities give to the class frequencies alone.
    log_evidence_, loo_log_loss_ : float
        Those of the chosen fit. Having guided the choice, the loss is optimistic.
    candidates_ : dict of arrays
        The count, scales, evidence and loss of each fit that was compared.
    fpca_ : FunctionalPCA
    """

    _model_type = Model[SiteClasses]
    __metadata_request__fit: ClassVar = {"coords": True}
    __metadata_request__predict: ClassVar = {"coords": True}
    __metadata_request__predict_proba: ClassVar = {"coords": True}
    __metadata_request__score: ClassVar = {"coords": True}

    def __init__(
        self,
        n_components: str | int = "loo",
        *,
        max_components: int = 20,
        times: Values | None = None,
        n_basis: int | None = None,
        smoothing: str | float = "gcv",
        gaps: str = "components",
        neighbouring_time: bool = False,
        geometry: str = "planar",
        kernel: str = "exponential",
        coefficient_sd: str | float = "evidence",
        field_sd: str | float = "evidence",
        range: str | float = "evidence",
        moderate: bool = True,
        solver: str = "newton",
    ) -> None:
        self.n_components = n_components
        self.max_components = max_components
        self.times = times
        self.n_basis = n_basis
        self.smoothing = smoothing
        self.gaps = gaps
        self.neighbouring_time = neighbouring_time
        self.geometry = geometry
        self.kernel = kernel
        self.coefficient_sd = coefficient_sd
        self.field_sd = field_sd
        self.range = range
        self.moderate = moderate
        self.solver = solver

    def fit(self, X: ArrayLike, y: ArrayLike, coords: ArrayLike | None = None) -> Self:
        """Fit to the curves X, the classes y and the (sites, 2) coordinates."""
        given = self._given_scales()
        correlation = KERNELS[as_choice(self.kernel, "kernel", KERNELS)]
        solver = SOLVERS[as_choice(self.solver, "solver", SOLVERS)]
        geometry = as_choice(self.geometry, "geometry", GEOMETRIES)
        require_same_order(X=X, y=y, coords=coords)
        X, coords = unpack_sites(X, coords)
        array = as_curves(X)
        curves = array if array.ndim == 3 else array[:, None]
        classes, labels = self._read_classes(y, len(curves))
        coords = None if coords is None else as_coords(coords, len(curves)).copy()
        kept = None if coords is None else (coords, labels)
        # Copies add nothing, whereas other curves from the same place help to find the components.
        copies = Twins.among(curves, labels)
        curves, labels = copies.first(curves), labels[copies.firsts]
        places = None if coords is None else copies.first(coords)
        twins = Twins.among(places, labels)
        places = None if places is None else twins.first(places)
        points = self._field_points(given, places, len(classes))

        fpca, deviations = self._fpca()._analyse(curves)
        scores, roughness = fpca.function, Roughness.of(curves) if self.neighbouring_time else None
        counts = self._counts(len(twins.firsts), len(scores.variances))
        leading = scores.of_deviations(deviations)[:, : counts[-1]]
        features = twins.average(site_features(curves, leading, scores.variances, roughness))
        likelihood = Likelihood(labels[twins.firsts], len(classes))
        distances = None if points is None else cdist(points, points)
        problem = Problem(likelihood, features, distances, correlation, solver)
        verdict = ScaleSearch(problem, features.shape[1] - 1 - counts[-1], given).select(counts)

        best, field = verdict.best, None
        against_last = likelihood.contrasts - likelihood.contrasts[:, -1:]
        if points is not None and best.scales.field_sd:
            weights = best.scales.field_sd**2 * product(best.dual, against_last)
            field = Field(points, weights, correlation, best.scales.range)
        # A count or a deviation that the user has fixed rules the null model out.
        is_fixed = self.n_components != "loo" or given.coefficient_sd or given.field_sd
        function = SiteClasses(
            classes,
            scores,
            best.count,
            roughness,
            product(best.coefficients, against_last),
            best.covariance,
            np.exp(log_softmax(verdict.null.latent[0] @ against_last)),
            0.0 if is_fixed else verdict.null_probability,
            geometry,
            None if coords is None else map_corners(coords, geometry == "lonlat"),
            field,
            array.ndim == 2,
        )
        attributes = _attributes(verdict) | {"n_sites_": len(twins.firsts)}
        model = Model(Schema.of(column_names(X), array.shape[1]), function, None, attributes)
        return self._adopt(model, kept)

    def predict_proba(self, X: ArrayLike, coords: ArrayLike | None = None) -> Array:
        """The probability of each class at each site."""
        require_same_order(X=X, coords=coords)
        X, coords = unpack_sites(X, coords)
        function, curves = self._model.function, self._read_curves(X)
        if coords is None and function.corners is not None:
            raise ValueError(
                "coords is needed, as it was given to fit. Where scikit-learn does not pass it on, "
                "as in named scorers and cross_val_predict, use pack_sites(curves, coords) as X"
            )
        coords = None if coords is None else as_coords(coords, len(curves))
        return function.probabilities(function.features(curves), coords, self.moderate)

    def predict(self, X: ArrayLike, coords: ArrayLike | None = None) -> Labels:
        """The most probable class at each site."""
        return self._model.function.classes[self.predict_proba(X, coords).argmax(axis=1)]

    def predict_field(self, coords: ArrayLike) -> Array:
        """The fields u_k at any coordinates, of shape (points, classes)."""
        return self._model.function.field_at(as_coords(coords))

    def restore_rows(self, X: ArrayLike, y: ArrayLike, coords: ArrayLike | None = None) -> Self:
        """Give a stored model its sites and their classes back, for `plot_class_map`."""
        require_same_order(X=X, y=y, coords=coords)
        model, (X, coords) = self._model, unpack_sites(X, coords)
        classes, labels = self._read_classes(y, len(self._read_curves(X)))
        if not np.array_equal(classes, model.function.classes):
            raise ValueError("y does not have the classes that the model was fitted to")
        return self._adopt(model, (as_coords(coords, len(labels)).copy(), labels))

    def score(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        coords: ArrayLike | None = None,
    ) -> float:
        """The accuracy."""
        require_same_order(X=X, y=y, sample_weight=sample_weight, coords=coords)
        return accuracy_score(y, self.predict(X, coords), sample_weight=sample_weight)

    def plot_components(
        self, *, names: Sequence[str] | None = None, ax: Panels | None = None
    ) -> list[Axes]:
        """Draw the components in use, or else the first, with a panel for each variable."""
        count = max(self._model.function.count, 1)
        return self.fpca_.plot_components(count, names=names, ax=ax)

    def plot_coefficients(
        self, *, names: Sequence[str] | None = None, ax: Panels | None = None
    ) -> list[Axes]:
        """Draw the coefficient curves, with a panel for each of the variables `names`."""
        return functional_plots.plot_coefficients(
            self._model.function.scores.shown_times,
            self.coef_curves_,
            self.classes_,
            names=names,
            ax=ax,
        )

    def plot_class_map(self, *, ax: Axes | None = None) -> Axes:
        """Draw the most probable class of a site with average curves, under any kept sites."""
        own = self._model.function
        if own.corners is None:
            raise ValueError("A class map needs coordinates: pass coords to fit")
        grid = np.stack(
            np.meshgrid(*np.linspace(own.corners[0], own.corners[1], _MAP_CELLS).T), axis=-1
        )
        average = np.tile(np.eye(1, len(own.coefficients)), (_MAP_CELLS**2, 1))
        chances = own.probabilities(average, grid.reshape(-1, 2), self.moderate)
        coords, labels = self._rows or (np.empty((0, 2)), np.empty(0, np.intp))
        chances, lonlat = chances.reshape(*grid.shape[:2], -1), own.geometry == "lonlat"
        return functional_plots.plot_class_map(
            grid, chances, coords, labels, own.classes, lonlat=lonlat, ax=ax
        )

    def _fpca(self) -> FunctionalPCA:
        fpca = FunctionalPCA(
            times=self.times, n_basis=self.n_basis, smoothing=self.smoothing, gaps=self.gaps
        )
        return fpca.set_output(transform="default")

    def _given_scales(self) -> Given:
        given = Given(
            number_unless("evidence", self.coefficient_sd, "coefficient_sd", _MAX_SD),
            number_unless("evidence", self.field_sd, "field_sd", _MAX_SD),
            number_unless("evidence", self.range, "range"),
        )
        if given.range == 0:
            raise ValueError("range must be above 0. For a model without a field, set field_sd=0")
        return given

    def _read_classes(self, y: Data, sites: int) -> tuple[Any, IntArray]:
        """The classes, and each site's index in them."""
        require_target(self, y)
        values = column_or_1d(y, warn=True)
        if len(values) != sites:
            raise ValueError(f"y has {len(values)} labels, but curves has {sites} sites")
        if values.dtype.kind == "f":
            require_finite(values.astype(float), "y")
        elif values.dtype.kind == "O" and any(map(is_missing, values)):
            raise ValueError("y has a missing class: drop that site")
        check_classification_targets(values)
        classes, labels = np.unique(values, return_inverse=True)
        if len(classes) < 2:
            raise ValueError(f"y has 1 class, {values[:1].tolist()[0]!r}, but 2 or more are needed")
        return classes, labels

    def _field_points(self, given: Given, coords: Array | None, classes: int) -> Array | None:
        """The training sites' positions, or None if there can be no field."""
        if coords is None:
            if given.field_sd:
                raise ValueError(f"field_sd={self.field_sd!r} needs coords to be passed to fit")
            return None
        points = positions(coords, self.geometry)
        if given.field_sd == 0 or (points == points[0]).all():
            return None
        if len(points) * (classes - 1) > MAX_UNKNOWNS:
            raise ValueError(
                f"A field over {classes} classes is limited to {MAX_UNKNOWNS // (classes - 1)} "
                f"sites, but there are {len(points)}. Use fewer sites, or set field_sd=0"
            )
        return points

    def _counts(self, sites: int, rank: int) -> list[int]:
        """The numbers of components to compare."""
        if isinstance(self.n_components, str):
            as_choice(self.n_components, "n_components, if no integer,", ["loo"])
            most = as_integer(self.max_components, "max_components")
            return count_ladder(min(most, rank, sites // 2))
        count = as_integer(self.n_components, "n_components")
        if count > rank:
            message = f"n_components={count} exceeds the rank of the curves: {rank} are kept"
            warn_caller(message)
        return [min(count, rank)]

    def _describe(self, model: Model[SiteClasses]) -> dict[str, Any]:
        own, scores, count = model.function, model.function.scores, model.function.count
        first, always, coef = np.hsplit(own.coefficients.T, [1, len(own.coefficients) - count])
        per_score = coef / np.sqrt(scores.variances[:count])
        curves = np.einsum("kc,cvt,v->kvt", per_score, scores.components[:count], scores.weights)
        return {
            "classes_": own.classes,
            "n_components_": count,
            "intercept_": first[:, 0],
            "neighbouring_coef_": always,
            "coef_": coef,
            "coef_curves_": curves,
            "null_probability_": own.null_probability,
            "fpca_": self._fpca()._adopt(Model(Schema.of(None, len(scores.mean)), scores)),
        }


def _attributes(verdict: Verdict) -> dict[str, Any]:
    def figures(fit: Trial) -> dict[str, float]:
        scales = fit.used_scales._asdict()
        return scales | {"log_evidence": fit.log_evidence, "loo_log_loss": float(fit.losses.mean())}

    tried = [{"n_components": fit.count, **figures(fit)} for fit in verdict.tried]
    candidates = {name: np.array([own[name] for own in tried]) for name in tried[0]}
    chosen = {f"{name}_": value for name, value in figures(verdict.best).items()}
    return chosen | {"candidates_": candidates}
