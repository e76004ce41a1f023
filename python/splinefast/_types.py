"""The types in public signatures. Import them under TYPE_CHECKING, as pandas is optional."""

from __future__ import annotations

import datetime
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias, TypeVar

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike, NDArray
from pandas import DataFrame, Index
from sklearn.model_selection import BaseCrossValidator, BaseShuffleSplit

import splinefast as sf

__all__ = ["ArrayLike", "Axes", "DataFrame", "Index"]

_Entry = TypeVar("_Entry")

# One value of a predictor, and several. ArrayLike covers data frames and their columns.
Value: TypeAlias = float | str | datetime.date | datetime.timedelta | np.generic
Values: TypeAlias = ArrayLike | Value | Sequence[Value]
# Rows of an estimator's predictors, which may mix numbers, labels, times and gaps.
TableLike: TypeAlias = ArrayLike | Sequence[Sequence[Value | None]]
Labels: TypeAlias = NDArray[Any]

# By position or by name. A mask of booleans is a selection too.
Column: TypeAlias = int | str
ColumnList: TypeAlias = Column | Iterable[Column]
# A mapping's keys are columns. They are Any as Mapping[str, T] is no Mapping[int | str, T].
PerColumn: TypeAlias = Sequence[_Entry] | Mapping[Any, _Entry] | NDArray[Any]

KnotCounts: TypeAlias = int | str | PerColumn[int | str]
Knots: TypeAlias = Values | PerColumn[Values | None]
Pairs: TypeAlias = str | Iterable[Sequence[Column]]

# A tuple (X, y), in which weights, groups and an offset may follow.
Chunk: TypeAlias = tuple[TableLike | None, ...]
ChunkSource: TypeAlias = Collection[Chunk] | Callable[[], Iterable[Chunk]]
Folds: TypeAlias = (
    int | BaseCrossValidator | BaseShuffleSplit | Iterable[tuple[ArrayLike, ArrayLike]]
)
Panels: TypeAlias = Axes | Iterable[Axes]

# What a model file can hold. Its class is known only once the file is read.
AnyEstimator: TypeAlias = (
    sf.ABSRegressor
    | sf.BiresponseSplineRegressor
    | sf.FunctionalPCA
    | sf.PCASplineRegressor
    | sf.PCRegressor
    | sf.PLSRegressor
    | sf.SpatialFunctionalLogit
    | sf.SplineClassifier
    | sf.SplineRegressor
    | sf.TruncatedSplineTransformer
)


class Sliceable(Protocol):
    """Rows that can be cut without reading them all, as those of a memory map can."""

    def __len__(self) -> int: ...
    def __getitem__(self, rows: slice, /) -> object: ...
