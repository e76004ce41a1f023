"""Linear regression on principal or partial least-squares components."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.model_selection import LeaveOneOut

from splinefast._inputs import Array, Data, as_floats, as_integer, as_level, warn_caller
from splinefast.data.reading import Arguments
from splinefast.data.source import Rows
from splinefast.estimators.docstrings import with_entries_of
from splinefast.estimators.linear import describe_lines, refit_splines
from splinefast.estimators.projecting import ProjectingRegressor
from splinefast.fitting.components import ComponentProblem, Validation
from splinefast.fitting.linear import Lines
from splinefast.fitting.splits import group_splits, read_splits
from splinefast.inference.outliers import Outliers, find_outliers, with_held_out_q
from splinefast.inference.vip import vip_scores
from splinefast.model.model import Model
from splinefast.model.of_components import component_model
from splinefast.report import model_plots, spectra_plots
from splinefast.terms.spline import Spline

if TYPE_CHECKING:
    from splinefast._types import ArrayLike, Axes, ColumnList, Folds, TableLike, Values

# Each partial least-squares component costs a step in every fold, and few are usually needed.
_FIRST_PARTIAL_LIMIT = 30


class ComponentRegressor(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ProjectingRegressor):
    """What `PCRegressor` and `PLSRegressor` share."""

    _model_type = Model[Lines]
    _partial: ClassVar[bool]

    def __init__(
        self,
        n_components: int | str = "loo",
        *,
        max_components: int | None = None,
        scale: bool = True,
        cv: Folds | None = None,
        categorical: ColumnList = "auto",
        n_threads: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.max_components = max_components
        self.scale = scale
        self.cv = cv
        self.categorical = categorical
        self.n_threads = n_threads

    def fit(
        self,
        X: TableLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: Values | None = None,
    ) -> Self:
        """Choose the number of components, unless it is given, and fit them to all rows.

        `sample_weight` holds precision weights. Rows of one of the `groups` are left out
        together, and those are passed to any splitter in `cv`. Dask's arrays and data frames are
        gathered in memory.
        """
        count, limit = self._read_options()
        schema, rows = self._read_training(Arguments(X, y, sample_weight, groups))
        problem, rmsep = self._problem(rows, bool(self.scale)), None
        if count is None:
            validate = self._validator(problem, rows, sample_weight, groups)
            validation = self._search(validate, limit, rows.shape[1])
            fit, rmsep = problem.fit(validation.best_count()), validation.rmsep
        else:
            fit = problem.fit(count)
            self._warn_if_short("n_components", count, len(fit.projection), "the data have")
        self._keep(component_model(schema, problem, fit, rmsep), rows)
        self.scores_ = fit.projection.scores(rows.X, rows.threads)
        return self

    def transform(self, X: TableLike) -> Array:
        """The scores, of shape (rows, `n_components_`)."""
        return self._scores(X)

    def restore_rows(
        self,
        X: TableLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: Values | None = None,
        offset: ArrayLike | None = None,
    ) -> Self:
        """Give the training rows back, for the reports that need them and for `scores_`."""
        rows = super().restore_rows(X, y, sample_weight, groups, offset)._rows
        assert rows is not None
        self.scores_ = self._model.projection.scores(rows.X, rows.threads)
        return self

    def plot_rmsep(self, *, ax: Axes | None = None) -> Axes:
        """The held-out error against the number of components. Several responses share a scale."""
        return model_plots.rmsep(self._model, ax)

    def _problem(self, rows: Rows, is_scaled: bool) -> ComponentProblem:
        kind = self._partial, is_scaled
        return ComponentProblem(rows.X, rows.Y, rows.weights, *kind, rows.threads, rows.rtol)

    def _refit(self, model: Model[Lines], rows: Rows) -> list[Spline]:
        problem = self._problem(rows, model.projection.is_scaled)
        return refit_splines(model, problem.fit(len(model.projection)).lines())

    def _describe(self, model: Model[Lines]) -> dict[str, Any]:
        # The scores would give the rows away, so they are no part of the model.
        own = {"scores_": None, "_n_features_out": len(model.projection)}
        return super()._describe(model) | describe_lines(model) | own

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
        self, problem: ComponentProblem, training: Rows, sample_weight: Data, groups: Data
    ) -> Callable[[int], Validation]:
        """The held-out errors, as a function of the most components."""
        rows = len(training.X)
        if rows < 2:
            raise ValueError("cannot cross-validate 1 sample: give n_components as an integer")
        cv = None if type(self.cv) is LeaveOneOut else self.cv
        if cv is None and training.groups is None:
            return problem.leave_one_out
        if training.groups is not None and (cv is None or np.isscalar(cv)):
            splits = group_splits(training.groups, cv)
        else:
            is_listed = np.ndim(sample_weight) > 0
            used = as_floats(sample_weight, "weights") > 0 if is_listed else np.ones(rows, bool)
            splits = list(read_splits(cv, training, used, groups))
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
            # A best count in the last third may be beaten by one past the limit.
            if exhausted or 3 * validation.best_count() <= 2 * limit:
                return validation
            limit *= 2

    def _warn_if_short(self, option: str, wanted: int, found: int, subject: str) -> None:
        if found < wanted:
            reason = "the rank of the centred predictors"
            if self._partial:
                reason += ", or once they can explain no more"
            message = f"{option}={wanted}, but {subject} only {found}: components stop at {reason}"
            warn_caller(message)

    @property
    def vip_(self) -> Array:
        """Each predictor's variable importance in projection. Their squares average 1."""
        if not self._model.attributes:
            raise AttributeError("this model was saved with reports=False, so it has no vip_")
        return vip_scores(self._model)

    def outliers(self, X: TableLike, *, level: float = 0.95) -> Outliers:
        """Hotelling's T² and the Q residual of each row of X, with their limits for new rows."""
        rows, index = self._read_indexed(X)
        return find_outliers(self._model, rows, as_level(level), self._threads, index)

    def plot_scores(
        self,
        X: TableLike | None = None,
        *,
        components: int | Sequence[int] | None = None,
        level: float = 0.95,
        ax: Axes | None = None,
    ) -> Axes:
        """The scores of any kept training rows and of X, with Hotelling's ellipse.

        `components` holds one or two positions from 0, and is by default the first two.
        """
        new = None if X is None else self._read_predictors(X)
        return spectra_plots.scores(self._model, self._rows, new, components, as_level(level), ax)

    def plot_coefficients(
        self,
        wavelengths: ArrayLike | None = None,
        *,
        response: int | str = 0,
        ax: Axes | None = None,
    ) -> Axes:
        """`coef_` along the wavelengths, which are by default the numbers in the columns' names."""
        at = self._response_index(response)
        return spectra_plots.coefficients(self._model, wavelengths, at, ax)

    def plot_predictions(
        self,
        X: TableLike | None = None,
        y: ArrayLike | None = None,
        *,
        response: int | str = 0,
        ax: Axes | None = None,
    ) -> Axes:
        """Predicted against measured values, for X and y or else for the training rows."""
        self._require_paired(X, y, None, None)
        new, at = None if X is None else self._read_predictors(X), self._response_index(response)
        return spectra_plots.predictions(self._model, self._rows, new, y, at, ax)

    def _examine(self, model: Model[Any], rows: Rows | None) -> Self:
        return super()._examine(with_held_out_q(model, rows, self._partial), rows)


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
    categorical : "auto", or a list of columns
        Each becomes an indicator for every level but the first, with its own entry in `coef_`.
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
        The training scores, which are not stored, and the regressions of X and y on them.
    explained_variance_, explained_variance_ratio_, y_explained_variance_ratio_
        Each score's variance, and the shares of X and of each response that it explains.
    vip_ : (predictors,)
        Variable importance in projection. Above 1, a predictor counts for more than the average.
    rss_, tss_, n_samples_
        The weighted residual and total sums of squares, and the rows of positive weight.
    """

    _partial = False


@with_entries_of(PCRegressor)
class PLSRegressor(ComponentRegressor):
    """Partial least-squares regression, for one or more responses.

    Parameters
    ----------
    n_components : see PCRegressor
    max_components : int, optional
        The largest count to try. By default 30 are tried, and twice as many for as long as the best
        count is in the last third.
    scale : bool
        Whether to divide the predictors and the responses by their standard deviations.
    cv, categorical, n_threads : see PCRegressor

    Attributes
    ----------
    coef_, intercept_, n_components_, rmsep_, components_, scores_, loadings_ : see PCRegressor
    y_loadings_, explained_variance_, explained_variance_ratio_ : see PCRegressor
    y_explained_variance_ratio_, vip_, rss_, tss_, n_samples_ : see PCRegressor
    """

    _partial = True
