"""Regressors that fit from arrays, chunks or Dask arrays alike."""

from __future__ import annotations

from collections.abc import Iterator
from copy import copy
from typing import Any, Self

import numpy as np

from splinefast._inputs import Array, Data, as_columns, column_names
from splinefast.kernels.chunks import Chunks, each_chunk, in_turn
from splinefast.kernels.dask_arrays import is_dask, tree_reduction, whole_rows
from splinefast.kernels.table import Rows, Table
from splinefast.models.base import atomic
from splinefast.models.reports.base import ReportingRegressor


class TableRegressor(ReportingRegressor):
    """A subclass provides `_fit_table` and `_predict_rows`."""

    def _fit_table(self, table: Table) -> None:
        raise NotImplementedError

    def _predict_rows(self, X: Array) -> Array:
        """(rows, responses)"""
        raise NotImplementedError

    @atomic
    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Fit to arrays or data frames, or to Dask arrays without gathering their rows.

        `sample_weight` holds precision weights. Rows of weight zero affect nothing.
        """
        if is_dask(X) and y is not None:
            reduction = tree_reduction(X, y, sample_weight)
            self._record_columns(np.empty((0, X.shape[1])), y)
            return self._fit_without_rows(Chunks(reduction, self._threads))
        training = self._read_training(X, y, sample_weight)
        self._keep_rows(training)
        self._fit_table(Rows(training.X, training.Y, training.weights, self._threads))
        return self

    @atomic
    def fit_chunks(self, chunks: Any) -> Self:
        """Fit in memory that does not grow with the rows.

        `chunks` holds tuples (X, y) or (X, y, sample_weight). It is read several times, so it is a
        collection, such as `row_chunks` returns, or a function that returns an iterable.
        """
        names: list[tuple[Any, Any]] = []

        def checked() -> Iterator[tuple[Any, Any, Any]]:
            for X, y, weights in each_chunk(chunks):
                if np.ndim(X) != 2:
                    raise ValueError(f"X must have 2 dimensions, but a chunk has {np.ndim(X)}")
                if not names:
                    names.append((column_names(X), column_names(y)))
                    self._record_columns(X, y)
                if (column_names(X), column_names(y)) != names[0]:
                    raise ValueError("every chunk must have the same columns in X and in y")
                yield X, y, weights

        table = Chunks(in_turn(checked), self._threads)
        self.n_features_in_ = table.shape[1]
        return self._fit_without_rows(table)

    def _fit_without_rows(self, table: Table) -> Self:
        self._keep_rows(None)
        self._fit_table(table)
        return self

    def predict(self, X: Data) -> Any:
        """The fitted responses, in the shape that y had. A Dask array gives a Dask array."""
        if not is_dask(X):
            return self._like_y(self._apply(self._predict_rows, X), axis=1)
        self._require_fitted()
        X = whole_rows(X)
        if X.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {X.shape[1]} features, but the model has {self.n_features_in_}"
            )
        count = len(self._response_names)
        # A copy, so that a later fit cannot change predictions that are yet to be computed.
        model = copy(self)
        model._keep_rows(None)
        blocks = X.map_blocks(
            model._predict_block,
            chunks=(X.chunks[0], count),
            meta=np.empty((0, 0)),
        )
        return self._like_y(blocks, axis=1)

    def _predict_block(self, X: Data) -> Array:
        if not len(X):
            return np.empty((0, len(self._response_names)))
        return self._predict_rows(as_columns(X, "X", threads=self._threads))
