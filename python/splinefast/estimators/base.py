"""What every estimator shares: reading X, holding a Model, and storing it.

scikit-learn's own array checks cost more than a small fit, and its older releases miss the names of
some data frames. Some messages are worded as its estimator checks require.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, is_classifier
from sklearn.exceptions import NotFittedError

import splinefast
from splinefast import _splinefast
from splinefast._inputs import Array, Data, as_threads
from splinefast.data.new_rows import checked_rows, coded_rows
from splinefast.model.agreement import require_agreement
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
        model = AS_TEXT.decode(document["model"], cls._model_type)
        if hasattr(self, "summary"):
            require_agreement(model, is_classifier(self))
        return self._adopt(model)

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
        if predictors.are_text:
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

    def _coded(self, X: Data) -> Array:
        return coded_rows(X, self._model.schema, type(self).__name__)

    def _read_predictors(self, X: Data) -> Array:
        """New rows as coded columns.

        They are finite, but for gaps that the model's splines take.
        """
        return checked_rows(self._coded(X), self._model.schema, self._threads)

    def _apply(
        self,
        function: Callable[[Array], Array],
        X: Data,
        around_gaps: Callable[[Array], Array] | None = None,
    ) -> Array:
        """A function of new rows, in which any NaN or infinity raises or reaches the result.

        Looking for those in X first would take as long as most such functions. Where there are
        any, `around_gaps` takes its place.
        """
        values, schema = self._coded(X), self._model.schema
        with suppress(_splinefast.NotFiniteError):
            if (result := function(values)).size and _splinefast.all_finite(result, self._threads):
                return result
        try:
            return (around_gaps or function)(checked_rows(values, schema, self._threads))
        except _splinefast.NotFiniteError:
            raise ValueError("X is so far outside the training data that it overflows") from None


def require_target(estimator: Estimator, y: Data) -> None:
    if y is None:
        name = type(estimator).__name__
        raise ValueError(f"{name} requires y to be passed, but the target y is None")
