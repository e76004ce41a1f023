"""Linear regression on principal or partial least-squares components."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.model_selection import LeaveOneOut

from splinefast import _splinefast
from splinefast._inputs import Array, Data, as_floats, as_integer
from splinefast.kernels.components import ComponentFit, ComponentProblem, Validation
from splinefast.models.base import Training, atomic
from splinefast.models.reports.components import ComponentReports
from splinefast.models.splits import read_splits

# Errors tie if they are this close to the least, or at rounding level as shares of the variance.
_TIE = 1e-10
_ROUNDING = 1e-26
# Each partial least-squares component costs a step in every fold, and few are usually needed.
_FIRST_PARTIAL_LIMIT = 30


def _best_count(validation: Validation) -> int:
    errors = validation.errors.sum(axis=1)
    return int(np.argmax(errors <= errors.min() * (1 + _TIE) + _ROUNDING))


class ComponentRegressor(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ComponentReports):
    """What `PCRegressor` and `PLSRegressor` share."""

    _partial: ClassVar[bool]

    def __init__(
        self,
        n_components: int | str = "loo",
        *,
        max_components: int | None = None,
        scale: bool = True,
        cv: Any = None,
        n_threads: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.max_components = max_components
        self.scale = scale
        self.cv = cv
        self.n_threads = n_threads

    @atomic
    def fit(self, X: Data, y: Data, sample_weight: Data = None, groups: Data = None) -> Self:
        """Choose the number of components, unless it is given, and fit them to all rows.

        `sample_weight` holds precision weights. `groups` is passed to the splitter in `cv`.
        """
        count, limit = self._read_options()
        training = self._read_training(X, y, sample_weight)
        problem = ComponentProblem(
            training.X, training.Y, training.weights, self._partial, bool(self.scale), self._threads
        )
        self.rmsep_ = None
        if count is None:
            validate = self._validator(problem, training, sample_weight, groups)
            validation = self._search(validate, limit, training.X.shape[1])
            rmsep = np.sqrt(validation.errors) * validation.response_spread
            self.rmsep_ = self._like_y(rmsep, axis=1)
            fit = problem.fit(_best_count(validation))
        else:
            fit = problem.fit(count)
            self._warn_if_short("n_components", count, len(fit.directions), "the data have")
        self._store(fit, training)
        self._keep_rows(training)
        return self

    def predict(self, X: Data) -> Array:
        """The fitted responses, in the shape that y had."""
        self._require_fitted()
        result = self._project(X, self.coef_.T)
        result += self._response_mean
        return self._like_y(result, axis=1)

    def transform(self, X: Data) -> Array:
        """The scores, of shape (rows, `n_components_`)."""
        self._require_fitted()
        return self._project(X, (self.components_ / self.scale_).T)

    def _project(self, X: Data, matrix: Array) -> Array:
        return self._apply(
            lambda rows: _splinefast.project_centred(rows, self.mean_, matrix, self._threads), X
        )

    def _read_options(self) -> tuple[int | None, int | None]:
        """The fixed count and the limit of the search, each None if not given."""
        if not isinstance(self.scale, bool | np.bool_):
            raise ValueError(f"scale must be True or False, not {self.scale!r}")
        count, limit = self.n_components, self.max_components
        if limit is not None:
            limit = as_integer(limit, "max_components")
        if not isinstance(count, str):
            return as_integer(count, "n_components"), limit
        if count not in ("loo", "cv"):
            raise ValueError(f"n_components must be 'loo', 'cv' or an integer, not {count!r}")
        return None, limit

    def _validator(
        self, problem: ComponentProblem, training: Training, sample_weight: Data, groups: Data
    ) -> Callable[[int], Validation]:
        """The held-out errors, as a function of the most components."""
        rows = len(training.X)
        if rows < 2:
            raise ValueError("cannot cross-validate 1 sample: give n_components as an integer")
        if self.cv is None or type(self.cv) is LeaveOneOut:
            if groups is not None:
                raise ValueError("groups needs a cv that uses them, such as GroupKFold()")
            return problem.leave_one_out
        weights = np.ones(rows) if sample_weight is None else as_floats(sample_weight, "weights")
        splits = list(read_splits(self.cv, training, weights > 0, groups))
        return lambda count: problem.cross_validate(count, splits)

    def _search(
        self, validate: Callable[[int], Validation], limit: int | None, width: int
    ) -> Validation:
        if limit is not None:
            validation = validate(limit)
            self._warn_if_short("max_components", limit, validation.fewest, "a fold has")
            return validation
        limit = _FIRST_PARTIAL_LIMIT if self._partial else width
        while True:
            validation = validate(limit)
            exhausted = limit >= width or len(validation.errors) <= limit
            if exhausted or 3 * _best_count(validation) <= 2 * limit:
                return validation
            limit *= 2

    def _warn_if_short(self, option: str, wanted: int, found: int, subject: str) -> None:
        if found < wanted:
            reason = "the rank of the centred predictors"
            if self._partial:
                reason += ", or once they can explain no more"
            message = f"{option}={wanted}, but {subject} only {found}: components stop at {reason}"
            warnings.warn(message, UserWarning, stacklevel=4 + (option == "max_components"))

    def _store(self, fit: ComponentFit, training: Training) -> None:
        self._response_mean, self._deviations = fit.response_mean, fit.deviation
        rows = len(training.X)
        directions = (fit.directions / fit.scale).T
        coef = np.einsum("jk,km->mj", directions, fit.response_loadings)
        self.coef_ = self._like_y(coef)
        self.intercept_ = self._like_y(fit.response_mean - np.einsum("mj,j->m", coef, fit.mean))
        self.n_components_ = self._n_features_out = len(fit.directions)
        self.n_samples_ = rows
        self.mean_ = fit.mean
        self.scale_ = fit.scale
        self.components_ = fit.directions
        self.loadings_ = fit.loadings
        self.y_loadings_ = self._like_y(fit.response_loadings, axis=1)
        self.scores_ = fit.scores(training.X, self._threads)
        self.explained_variance_ratio_ = fit.predictor_shares
        self.y_explained_variance_ratio_ = self._like_y(fit.response_shares, axis=1)
        # Squares of data beyond 1e154 are infinite, which does the model no harm.
        with np.errstate(over="ignore"):
            weight = 1 if training.weights is None else training.weights.mean()
            self._total_weight = weight * rows
            root = fit.response_deviation * np.sqrt(weight * (rows - 1))
            self.explained_variance_ = fit.score_deviations**2
            self.tss_ = self._like_y(root**2)
            self.rss_ = self._like_y((root * np.sqrt(fit.residual_shares)) ** 2)


class PCRegressor(ComponentRegressor):
    """Principal component regression, for one or more responses.

    Parameters
    ----------
    n_components : "loo", "cv" or int
        A fixed count, or either word for the count with the least cross-validated error.
    max_components : int, optional
        The largest count to try. By default all are tried.
    scale : bool
        Whether to divide the predictors by their standard deviations.
    cv : int, splitter or list of (train, test), optional
        The folds that choose the count. The default is exact leave-one-out.
    n_threads : int, optional
        By default, the cores that the process is allowed.

    Attributes
    ----------
    coef_, intercept_
        In the data's units: predictions are ``intercept_ + X @ coef_.T``.
    n_components_ : int
    rmsep_ : (counts,) or (counts, responses), or None with a fixed count
        Entry i is the held-out root mean squared error of i components.
    components_ : (components, predictors)
        Scores are ``((X - mean_) / scale_) @ components_.T``.
    scores_, loadings_, y_loadings_
        The training scores, and the regressions of the scaled X and of y on them.
    explained_variance_, explained_variance_ratio_, y_explained_variance_ratio_
        Each score's variance, and the shares of X and of each response that it explains.
    rss_, tss_, n_samples_
        The weighted residual and total sums of squares, and the rows of positive weight.
    """

    _partial = False


class PLSRegressor(ComponentRegressor):
    """Partial least-squares regression, for one or more responses.

    The parameters and attributes are those of `PCRegressor`, with two differences. `scale` also
    scales the responses. Without `max_components`, 30 components are tried, and twice as many
    for as long as the best count is in the last third.
    """

    _partial = True
