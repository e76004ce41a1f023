"""Regressors that fit from arrays, chunks or Dask arrays alike."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from splinefast._frames import column_names, is_dask
from splinefast._inputs import Data
from splinefast.data.chunks import Chunks, each_chunk, in_turn
from splinefast.data.dask_arrays import tree_reduction
from splinefast.data.schema import Schema
from splinefast.data.source import Source
from splinefast.estimators.regressor import Regressor
from splinefast.model.model import Model


class StreamingRegressor(Regressor):
    def _fit_source(self, schema: Schema, source: Source) -> Model[Any]:
        raise NotImplementedError

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Fit to arrays or data frames, or to Dask arrays without gathering their rows.

        `sample_weight` holds precision weights. Rows of weight zero affect nothing.
        """
        if is_dask(X) and y is not None:
            source = Chunks(tree_reduction(X, y, sample_weight), self._threads)
            return self._examine(self._fit_source(_schema_of(X, y), source), None)
        schema, rows = self._read_training(X, y, sample_weight)
        return self._keep(self._fit_source(schema, rows), rows)

    def fit_chunks(self, chunks: Any) -> Self:
        """Fit in memory that does not grow with the rows.

        `chunks` holds tuples (X, y) or (X, y, sample_weight). It is read several times, so it is a
        collection, such as `row_chunks` returns, or a function that returns an iterable.
        """
        first: dict[str, Any] = {}

        def checked() -> Iterator[tuple[Any, Any, Any]]:
            for X, y, weights in each_chunk(chunks):
                if np.ndim(X) != 2:
                    raise ValueError(f"X must have 2 dimensions, but a chunk has {np.ndim(X)}")
                names = column_names(X), column_names(y)
                if not first:
                    first.update(names=names, schema=_schema_of(X, y))
                if names != first["names"]:
                    raise ValueError("every chunk must have the same columns in X and in y")
                yield X, y, weights

        source = Chunks(in_turn(checked), self._threads)
        # The first reading finds the schema. A blank first chunk is not checked against the rest.
        _, predictors, responses = source.shape
        schema = first["schema"]
        if (schema.predictors.count, schema.responses.count) != (predictors, responses):
            raise ValueError("every chunk must have the same columns in X and in y")
        return self._examine(self._fit_source(schema, source), None)


def _schema_of(X: Data, y: Data) -> Schema:
    """From names and shapes, without reading the values."""
    shape, schema = np.shape(y), Schema.of(column_names(X), np.shape(X)[1])
    return schema.with_responses(
        column_names(y), shape[1] if len(shape) > 1 else 1, len(shape) == 1
    )
