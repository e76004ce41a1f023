"""The spatial-functional logit as an estimator."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from splinefast._inputs import Array, Data, IntArray, as_choice, as_integer, require_finite
from splinefast.functional.blas import product
from splinefast.functional.evidence import Problem
from splinefast.functional.fpca import FunctionalPCA
from splinefast.functional.inputs import CurveEstimator, as_coords, number_unless, unpack_sites
from splinefast.functional.logit import SOLVERS, Likelihood, log_softmax
from splinefast.functional.roughness import Roughness
from splinefast.functional.selection import Given, Search, Selection, count_ladder
from splinefast.functional.spatial import GEOMETRIES, KERNELS, Field, positions
from splinefast.models.base import atomic
from splinefast.report import functional_plots

if TYPE_CHECKING:
    from collections.abc import Sequence

    from matplotlib.axes import Axes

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
    times, n_basis, smoothing
        As for `FunctionalPCA`.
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

    __metadata_request__fit: ClassVar = {"coords": True}
    __metadata_request__predict: ClassVar = {"coords": True}
    __metadata_request__predict_proba: ClassVar = {"coords": True}
    __metadata_request__score: ClassVar = {"coords": True}

    def __init__(
        self,
        n_components: str | int = "loo",
        *,
        max_components: int = 20,
        times: Data = None,
        n_basis: int | None = None,
        smoothing: str | float = "gcv",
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
        self.neighbouring_time = neighbouring_time
        self.geometry = geometry
        self.kernel = kernel
        self.coefficient_sd = coefficient_sd
        self.field_sd = field_sd
        self.range = range
        self.moderate = moderate
        self.solver = solver

    @atomic
    def fit(self, X: Data, y: Data, coords: Data = None) -> Self:
        """Fit to the curves X, the classes y and the (sites, 2) coordinates."""
        given = self._given_scales()
        correlation = KERNELS[as_choice(self.kernel, "kernel", KERNELS)]
        solver = SOLVERS[as_choice(self.solver, "solver", SOLVERS)]
        self._geometry = as_choice(self.geometry, "geometry", GEOMETRIES)
        X, coords = unpack_sites(X, coords)
        curves = self._read_curves(X, fitting=True)
        self._labels = self._read_classes(y, len(curves))
        self._coords = None if coords is None else as_coords(coords, len(curves)).copy()
        points = self._field_points(given)

        self.fpca_ = FunctionalPCA(times=self.times, n_basis=self.n_basis, smoothing=self.smoothing)
        scores = self.fpca_.set_output(transform="default").fit_transform(curves)
        self._roughness = Roughness(curves) if self.neighbouring_time else None
        counts = self._counts(len(curves))
        features = self._features(curves, scores[:, : counts[-1]])
        likelihood = Likelihood(self._labels, len(self.classes_))
        distances = None if points is None else cdist(points, points)
        problem = Problem(likelihood, features, distances, correlation, solver)
        selection = Search(problem, features.shape[1] - 1 - counts[-1], given).select(counts)

        against_last = likelihood.contrasts - likelihood.contrasts[:, -1:]
        self._record(selection, against_last)
        self._field = None
        if points is not None and self.field_sd_:
            weights = self.field_sd_**2 * product(selection.best.dual, against_last)
            self._field = Field(points, weights, correlation, self.range_)
        # A count or a deviation that the user has fixed rules the null model out.
        fixed = self.n_components != "loo" or given.coefficient_sd or given.field_sd
        self.null_probability_ = 0.0 if fixed else selection.null_probability
        return self

    def predict_proba(self, X: Data, coords: Data = None) -> Array:
        """The probability of each class at each site."""
        X, coords = unpack_sites(X, coords)
        curves = self._read_curves(X)
        scores = self.fpca_.transform(curves)[:, : self.n_components_]
        features = self._features(curves, scores)
        logits = product(features, self._coefficients)
        if coords is not None:
            logits += self.predict_field(as_coords(coords, len(curves)))
        elif self._coords is not None:
            raise ValueError(
                "coords is needed, as it was given to fit. Where scikit-learn does not pass it on, "
                "as in named scorers and cross_val_predict, use pack_sites(curves, coords) as X"
            )
        return self._probabilities(logits, features[:, 1:])

    def predict(self, X: Data, coords: Data = None) -> Any:
        """The most probable class at each site."""
        best = self.predict_proba(X, coords).argmax(axis=1)
        return self.classes_[best]

    def predict_field(self, coords: Data) -> Array:
        """The fields u_k at any coordinates, of shape (points, classes)."""
        self._require_fitted()
        points = positions(as_coords(coords), self._geometry)
        if self._field is None:
            return np.zeros((len(points), len(self.classes_)))
        return self._field.at(points)

    def score(self, X: Data, y: Data, sample_weight: Data = None, coords: Data = None) -> float:
        """The accuracy."""
        return accuracy_score(y, self.predict(X, coords), sample_weight=sample_weight)

    def plot_components(self, *, names: Sequence[str] | None = None, ax: Data = None) -> list[Axes]:
        """Draw the components in use, or else the first, with a panel for each variable."""
        self._require_fitted()
        return self.fpca_.plot_components(max(self.n_components_, 1), names=names, ax=ax)

    def plot_coefficients(
        self, *, names: Sequence[str] | None = None, ax: Data = None
    ) -> list[Axes]:
        """Draw the coefficient curves, with a panel for each of the variables `names`."""
        self._require_fitted()
        return functional_plots.plot_coefficients(
            self.fpca_.times_, self.coef_curves_, self.classes_, names=names, ax=ax
        )

    def plot_class_map(self, *, ax: Axes | None = None) -> Axes:
        """Draw the training sites, over the most probable class of a site with average curves."""
        self._require_fitted()
        if self._coords is None:
            raise ValueError("A class map needs coordinates: pass coords to fit")
        lonlat = self._geometry == "lonlat"
        grid = functional_plots.map_grid(self._coords, _MAP_CELLS, lonlat=lonlat)
        logits = self.intercept_ + self.predict_field(grid.reshape(-1, 2))
        average = np.zeros((len(logits), len(self._covariance)))
        probabilities = self._probabilities(logits, average).reshape(*grid.shape[:2], -1)
        return functional_plots.plot_class_map(
            grid, probabilities, self._coords, self._labels, self.classes_, lonlat=lonlat, ax=ax
        )

    def _given_scales(self) -> Given:
        given = Given(
            number_unless("evidence", self.coefficient_sd, "coefficient_sd", _MAX_SD),
            number_unless("evidence", self.field_sd, "field_sd", _MAX_SD),
            number_unless("evidence", self.range, "range"),
        )
        if given.range == 0:
            raise ValueError("range must be above 0. For a model without a field, set field_sd=0")
        return given

    def _read_classes(self, y: Data, sites: int) -> IntArray:
        """Set `classes_`, and return each site's index in it."""
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        values = column_or_1d(y, warn=True)
        if len(values) != sites:
            raise ValueError(f"y has {len(values)} labels, but curves has {sites} sites")
        if values.dtype.kind == "f":
            require_finite(values.astype(float), "y")
        elif values.dtype.kind == "O" and any(_is_missing(value) for value in values):
            raise ValueError("y has a missing class: drop that site")
        check_classification_targets(values)
        self.classes_, labels = np.unique(values, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError(f"y has 1 class, {values[:1].tolist()[0]!r}, but 2 or more are needed")
        return labels

    def _field_points(self, given: Given) -> Array | None:
        """The training sites' positions, or None if there can be no field."""
        if self._coords is None:
            if given.field_sd:
                raise ValueError(f"field_sd={self.field_sd!r} needs coords to be passed to fit")
            return None
        points = positions(self._coords, self._geometry)
        if given.field_sd == 0 or (points == points[0]).all():
            return None
        classes = len(self.classes_)
        if len(points) * (classes - 1) > MAX_UNKNOWNS:
            raise ValueError(
                f"A field over {classes} classes is limited to {MAX_UNKNOWNS // (classes - 1)} "
                f"sites, but there are {len(points)}. Use fewer sites, or set field_sd=0"
            )
        return points

    def _counts(self, sites: int) -> list[int]:
        """The numbers of components to compare."""
        rank = self.fpca_.n_components_
        if isinstance(self.n_components, str):
            as_choice(self.n_components, "n_components, if no integer,", ["loo"])
            most = as_integer(self.max_components, "max_components")
            return count_ladder(min(most, rank, sites // 2))
        count = as_integer(self.n_components, "n_components")
        if count > rank:
            message = f"n_components={count} exceeds the rank of the curves: {rank} are kept"
            warnings.warn(message, stacklevel=4)
        return [min(count, rank)]

    def _features(self, curves: Array, scores: Array) -> Array:
        """The columns 1, z and ξ."""
        standard = scores / np.sqrt(self.fpca_.explained_variance_[: scores.shape[1]])
        always = [] if self._roughness is None else [self._roughness(curves)]
        return np.hstack([np.ones((len(curves), 1)), *always, standard])

    def _record(self, selection: Selection, against_last: Array) -> None:
        """Set the fitted attributes. `against_last` turns contrasts into log odds."""
        best, fpca = selection.best, self.fpca_
        self.n_components_ = count = best.count
        self.coefficient_sd_, self.field_sd_, self.range_ = best.used_scales
        self.log_evidence_, self.loo_log_loss_ = best.log_evidence, float(best.losses.mean())
        self._coefficients = product(best.coefficients, against_last)
        self._covariance = best.covariance
        self._frequencies = np.exp(log_softmax(selection.null.latent[0] @ against_last))
        first, self.neighbouring_coef_, self.coef_ = np.hsplit(
            self._coefficients.T, [1, len(self._coefficients) - count]
        )
        self.intercept_ = first[:, 0]
        per_score = self.coef_ / np.sqrt(fpca.explained_variance_[:count])
        self.coef_curves_ = np.einsum(
            "kc,cvt,v->kvt", per_score, fpca.components_[:count], fpca.variable_weights_
        )
        tried = selection.tried
        coefficient_sd, field_sd, ranges = np.transpose([fit.used_scales for fit in tried])
        self.candidates_ = {
            "n_components": np.array([fit.count for fit in tried]),
            "coefficient_sd": coefficient_sd,
            "field_sd": field_sd,
            "range": ranges,
            "log_evidence": np.array([fit.log_evidence for fit in tried]),
            "loo_log_loss": np.array([fit.losses.mean() for fit in tried]),
        }

    def _probabilities(self, logits: Array, features: Array) -> Array:
        if not self.moderate:
            return np.exp(log_softmax(logits))
        # The probit approximation to averaging over the coefficients. The log odds of two classes
        # have twice the variance of one contrast.
        variances = 2 * (product(features, self._covariance) * features).sum(axis=1, keepdims=True)
        probabilities = np.exp(log_softmax(logits / np.sqrt(1 + np.pi / 8 * variances)))
        return probabilities + self.null_probability_ * (self._frequencies - probabilities)


def _is_missing(value: Any) -> bool:
    """Whether a label is None, NaN or pandas' NA, whose comparisons are not booleans."""
    same = value == value
    return value is None or not (isinstance(same, bool | np.bool_) and same)
