"""Estimators that fit from tables, chunks or Dask collections alike."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

from splinefast._frames import is_dask
from splinefast._splinefast import SharedTeam
from splinefast.data.chunks import Reduction, in_turn, read_chunks
from splinefast.data.dask_arrays import tree_reduction
from splinefast.data.reading import Arguments
from splinefast.data.schema import Schema
from splinefast.data.source import Source
from splinefast.estimators.supervised import Supervised
from splinefast.model.model import Model

if TYPE_CHECKING:
    from splinefast._types import ArrayLike, ChunkSource, TableLike, Values


class Streaming(Supervised):
    """Its fit reads the rows only through a `Source`."""

    def _fit_source(self, schema: Schema, source: Source) -> Model[Any]:
        raise NotImplementedError

    def fit(
        self,
        X: TableLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: Values | None = None,
        offset: ArrayLike | None = None,
    ) -> Self:
        """Fit to arrays or data frames, or to Dask's without gathering their rows.

        Parameters
        ----------
        X : (rows, predictors)
        y : (rows,) or (rows, responses)
        sample_weight : (rows,), optional
            Precision weights. Rows of weight zero affect nothing.
        groups : (rows,), optional
            A label for each row. Rows of one group, such as one patient's visits, are not
            independent. Tests and intervals allow for that, and a spline has a random intercept.
        offset : (rows,), optional
            A known part of the prediction on the scale of the link, such as the log of an exposure.
        """
        arguments = Arguments(X, y, sample_weight, groups, offset)
        if is_dask(X) and y is not None:
            return self._fit_reduction(tree_reduction(arguments))
        with SharedTeam():
            schema, rows = self._read_training(arguments)
            return self._keep(self._fit_source(schema, rows), rows)

    def fit_chunks(self, chunks: ChunkSource) -> Self:
        """Fit in memory that does not grow with the rows.

        `chunks` holds tuples (X, y), in which `sample_weight`, `groups` and `offset` may follow. It
        is read several times, so it is a collection, such as `row_chunks` returns, or a function
        that returns an iterable.
        """
        return self._fit_reduction(in_turn(chunks))

    def _fit_reduction(self, reduction: Reduction) -> Self:
        return self._examine(self._fit_source(*read_chunks(reduction, self._reading())), None)
