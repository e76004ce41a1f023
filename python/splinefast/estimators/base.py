"""What every estimator shares: reading X, holding a Model, and storing it.

scikit-learn's own array checks cost more than a small fit, and its older releases miss the names of
some data frames. Some messages are worded as its estimator checks require.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import validate_data

import splinefast
from splinefast import _splinefast
from splinefast._frames import column_names
from splinefast._inputs import Array, Data, as_floats, as_threads, require_finite
from splinefast.data.schema import Schema
from splinefast.model.model import Model
from splinefast.storage import files, values
from splinefast.storage.codec import AS_TEXT, IN_MEMORY
from splinefast.storage.state import StoredWithoutRows


class Estimator(StoredWithoutRows, BaseEstimator):
    """A fit makes a Model, and the fitted attributes describe it."""

    _model_type: ClassVar[Any]
    _fitted: Model[Any] | None = None
    # The training data, which only some reports need, and which are never stored.
    _rows: Any = None
    _described: tuple[str, ...] = ()

    def save(self, path: str | os.PathLike[str], *, reports: bool = True) -> None:
        """Write the fitted model as JSON, for `splinefast.load`. It holds no training rows.

        With `reports=False`, the file has only what prediction needs. A failure leaves any earlier
        file at `path` as it was.
        """
        model, name = self._model if reports else self._model.bare(), type(self).__name__
        if getattr(splinefast, name, None) is not type(self):
            raise ValueError(f"a model file cannot hold the subclass {name}: use pickle")
        options = {}
        for option, value in self.get_params(deep=False).items():
            try:
                options[option] = values.encode(value)
            except ValueError as error:
                raise ValueError(f"{error}, which {option} is: use set_params, or pickle") from None
        output = getattr(self, "_sklearn_output_config", {}).get("transform")
        state = AS_TEXT.encode(model, self._model_type)
        files.write(path, name, {"options": options, "output": output, "model": state})

    def forget_rows(self) -> Self:
        """Drop the model's copy of its training data, which leaves what `save` would store."""
        state = IN_MEMORY.encode(self._model, self._model_type)
        return self._adopt(IN_MEMORY.decode(state, self._model_type))

    @classmethod
    def _from_document(cls, document: dict[str, Any]) -> Self:
        self = cls(**AS_TEXT.decode(document["options"], dict[str, Any]))
        if document["output"] is not None and hasattr(self, "set_output"):
            self.set_output(transform=values.expect(document["output"], str))
        return self._adopt(AS_TEXT.decode(document["model"], cls._model_type))

    def _state(self) -> dict[str, Any]:
        own = {"_fitted", "_rows", "_described", *self._described}
        options = {name: value for name, value in vars(self).items() if name not in own}
        return {
            "options": options,
            "model": IN_MEMORY.encode(self._fitted, self._model_type | None),
        }

    def _restore(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state["options"])
        if state["model"] is not None:
            self._adopt(IN_MEMORY.decode(state["model"], self._model_type))

    def _adopt(self, model: Model[Any], rows: Any = None) -> Self:
        """The last step of a fit, so that one that fails changes nothing."""
        described = self._describe(model) | model.attributes
        described["n_features_in_"] = (predictors := model.schema.predictors).count
        if predictors.names:
            described["feature_names_in_"] = np.array(predictors.names, dtype=object)
        own = self.__dict__
        for name in self._described:
            own.pop(name, None)
        own.update(described, _fitted=model, _rows=rows, _described=tuple(described))
        return self

    def _describe(self, model: Model[Any]) -> dict[str, Any]:
        """The fitted attributes that follow from the model's fields."""
        raise NotImplementedError

    @property
    def _model(self) -> Model[Any]:
        if self._fitted is None:
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet: call fit first")
        return self._fitted

    @property
    def _threads(self) -> int:
        return as_threads(getattr(self, "n_threads", None))

    def _read_training_predictors(self, X: Data) -> tuple[Schema, Array]:
        array = _as_matrix(X)
        schema = Schema.of(column_names(X), array.shape[1])
        require_finite(array, "X", X, self._threads)
        return schema, array

    def _read_predictors(self, X: Data) -> Array:
        """New rows as a finite matrix, with the columns of the fit."""
        array = self._read_matrix(X)
        require_finite(array, "X", X, self._threads)
        return array

    def _apply(self, function: Callable[[Array], Array], X: Data) -> Array:
        """A function of new rows, in which any NaN or infinity raises or reaches the result.

        Looking for those in X first would take as long as most such functions.
        """
        array = self._read_matrix(X)
        try:
            result = function(array)
        except _splinefast.NotFiniteError:
            require_finite(array, "X", X)
            raise ValueError("X is so far outside the training data that it overflows") from None
        if not (result.size and _splinefast.all_finite(result, self._threads)):
            require_finite(array, "X", X)
        return result

    def _read_matrix(self, X: Data) -> Array:
        known, array, names = self._model.schema.predictors, _as_matrix(X), column_names(X)
        if array.shape[1] != known.count or names != known.names:
            is_named = names and known.names and all(isinstance(name, str) for name in names)
            if is_named and names != known.names:
                raise ValueError(_mismatch(set(names or ()), set(known.labels)))
            # Raises for another count, and warns if only one side has names.
            validate_data(self, X, reset=False, skip_check_array=True)
        return array


def _as_matrix(X: Data) -> Array:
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
    return array


def _mismatch(names: set[str], known: set[str]) -> str:
    lines = ["The feature names should match those that were passed during fit."]
    for heading, odd in [
        ("Feature names unseen at fit time:", names - known),
        ("Feature names seen at fit time, yet now missing:", known - names),
    ]:
        if odd:
            lines += [heading, *(f"- {name}" for name in sorted(odd)[:5])]
    if names == known:
        lines.append("Feature names must be in the same order as they were in fit.")
    return "\n".join([*lines, ""])


def require_target(estimator: Estimator, y: Data) -> None:
    if y is None:
        name = type(estimator).__name__
        raise ValueError(f"{name} requires y to be passed, but the target y is None")
