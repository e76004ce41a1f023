"""Input handling that every estimator shares.

scikit-learn's own array checks cost more than a small fit, and its older releases miss the names of
some data frames. Some messages are worded as its estimator checks require.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import validate_data

from splinefast import _splinefast
from splinefast._inputs import (
    Array,
    Data,
    as_columns,
    as_floats,
    as_threads,
    as_weights,
    column_names,
    require_finite,
    weighted_rows,
)
from splinefast.kernels.options import Predictors

Fit = TypeVar("Fit", bound=Callable[..., Any])


def atomic(fit: Fit) -> Fit:
    """Make a `fit` method drop the previous fit if it succeeds, and change nothing if it fails.

    The options are kept in `_fitted_options`, as `set_params` may change them without a refit.
    """

    @wraps(fit)
    def guarded(self: BaseEstimator, *args: Any, **kwargs: Any) -> Any:
        before = vars(self).copy()
        self._fitted_options = options = {}
        for name, value in before.items():
            if name.endswith("_"):
                delattr(self, name)
            elif name[0] != "_":
                options[name] = value
        try:
            return fit(self, *args, **kwargs)
        except BaseException:
            self.__dict__ = before
            raise

    return cast(Fit, guarded)


@dataclass(frozen=True)
class Training:
    """Checked training data, without the rows of weight zero."""

    X: Array  # (rows, predictors)
    Y: Array  # (rows, responses)
    weights: Array | None

    @classmethod
    def of(cls, X: Array, Y: Array, weights: Array | None) -> Training:
        """Drop the rows of weight zero."""
        return cls(*weighted_rows(X, Y, weights))


def _mismatch(names: list[str], known: list[str]) -> str:
    unseen, missing = sorted(set(names) - set(known)), sorted(set(known) - set(names))
    lines = ["The feature names should match those that were passed during fit."]
    if unseen:
        lines += ["Feature names unseen at fit time:", *(f"- {name}" for name in unseen[:5])]
    if missing:
        lines += [
            "Feature names seen at fit time, yet now missing:",
            *(f"- {name}" for name in missing[:5]),
        ]
    if not unseen and not missing:
        lines.append("Feature names must be in the same order as they were in fit.")
    return "\n".join([*lines, ""])


class Estimator(BaseEstimator):
    """An estimator on a table of predictors."""

    @property
    def _threads(self) -> int:
        return as_threads(getattr(self, "n_threads", None))

    def _require_fitted(self) -> None:
        if not hasattr(self, "n_features_in_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet: call fit first")

    def _read_predictors(self, X: Data, *, fitting: bool = False) -> Array:
        """X as a finite matrix. Its columns are recorded when fitting, and checked otherwise."""
        array = self._read_matrix(X, fitting)
        require_finite(array, "X", X, self._threads)
        return array

    def _apply(self, function: Callable[[Array], Array], X: Data) -> Array:
        """A function of new rows, in which any NaN or infinity raises or reaches the result.

        Looking for those in X first would take as long as most such functions.
        """
        array = self._read_matrix(X, False)
        try:
            result = function(array)
        except _splinefast.NotFiniteError:
            require_finite(array, "X", X)
            raise ValueError("X is so far outside the training data that it overflows") from None
        if not (result.size and _splinefast.all_finite(result, self._threads)):
            require_finite(array, "X", X)
        return result

    def _read_matrix(self, X: Data, fitting: bool) -> Array:
        if not fitting:
            self._require_fitted()
        array = as_floats(X, "X")
        if array.ndim != 2:
            raise ValueError(
                f"X must have 2 dimensions, but has shape {array.shape}. Reshape your data "
                "with X.reshape(-1, 1) for one predictor, or X.reshape(1, -1) for one row. "
                "For a series, use X.to_frame()"
            )
        if array.size == 0:
            raise ValueError(
                f"X is empty: it has {array.shape[0]} sample(s) and {array.shape[1]} feature(s) "
                f"(shape={array.shape}) while a minimum of 1 is required."
            )
        names = column_names(X)
        if fitting:
            self._record_predictors(names, array.shape[1])
        elif array.shape[1] != self.n_features_in_ or names != self._predictors.names:
            self._explain_columns(X, names)
        return array

    def _explain_columns(self, X: Data, names: list[Any] | None) -> None:
        """Raise if the columns are not those of the fit, or warn if only one of them has names."""
        known = self._predictors.names
        if names and known and names != known and all(isinstance(name, str) for name in names):
            raise ValueError(_mismatch(names, list(known)))
        validate_data(self, X, reset=False, skip_check_array=True)

    def _record_predictors(self, names: list[Any] | None, count: int) -> None:
        self.n_features_in_ = count
        if names and all(isinstance(name, str) for name in names):
            if len(set(names)) < count:
                raise ValueError("X has two columns with the same name")
            self.feature_names_in_ = np.array(names, dtype=object)

    @property
    def _predictor_names(self) -> list[str]:
        if hasattr(self, "feature_names_in_"):
            return self.feature_names_in_.tolist()
        return [f"x{index}" for index in range(self.n_features_in_)]

    @property
    def _predictors(self) -> Predictors:
        names = self._predictor_names if hasattr(self, "feature_names_in_") else None
        return Predictors(self.n_features_in_, names)


class Regressor(MultiOutputMixin, RegressorMixin, Estimator):
    """A regressor for one or more responses."""

    def _read_training(self, X: Data, y: Data, sample_weight: Data = None) -> Training:
        """Check the data, and record the names and shapes of X and y."""
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        predictors = self._read_predictors(X, fitting=True)
        responses = as_columns(y, "y", len(predictors), self._threads)
        weights = as_weights(sample_weight, (len(predictors),), name="sample_weight")
        is_flat = responses.shape[1] == 1 and np.asarray(y).ndim == 1
        self._record_responses(column_names(y), responses.shape[1], is_flat)
        return Training.of(predictors, responses, weights)

    def _record_responses(self, names: list[Any] | None, count: int, is_flat: bool) -> None:
        labels = names or (["y"] if count == 1 else [f"y{index}" for index in range(count)])
        self._response_names = [str(label) for label in labels]
        self._flat_response = is_flat

    def _record_columns(self, X: Data, y: Data) -> None:
        """Record the names and shapes of X and y, without reading their values."""
        self._record_predictors(column_names(X), np.shape(X)[1])
        shape = np.shape(y)
        self._record_responses(column_names(y), shape[1] if len(shape) > 1 else 1, len(shape) == 1)

    def _like_y(self, values: Any, axis: int = 0) -> Any:
        """Drop the axis of the responses if y was one-dimensional."""
        if not self._flat_response:
            return values
        return values[0] if axis == 0 else values[..., 0]
