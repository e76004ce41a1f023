"""Reading scikit-learn's `cv` argument."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.model_selection import PredefinedSplit, check_cv

from splinefast._inputs import BoolArray, Data, IntArray, as_integer
from splinefast.data.source import Rows

_MOST_GROUP_FOLDS = 50  # by default, as each is a fit of its own


def read_splits(
    cv: Data, training: Rows, used: BoolArray, groups: Data
) -> Iterator[tuple[IntArray, IntArray]]:
    """Training and test rows of `training`, which holds the caller's rows that are `used`.

    A splitter never sees the other rows. Splits that are given by index count them.
    """
    splitter = check_cv(cv)
    if groups is not None:
        groups = np.asarray(groups)
        if groups.shape[:1] != used.shape:
            raise ValueError(f"groups has shape {groups.shape}, but X has {len(used)} rows")
        groups = groups[used]
    given = isinstance(cv, PredefinedSplit) or not (splitter is cv or np.isscalar(cv))
    places = np.where(used, np.cumsum(used) - 1, -1) if given else np.arange(len(training.X))
    y = training.Y[:, 0] if training.Y.shape[1] == 1 else training.Y
    tested = False
    for number, split in enumerate(splitter.split(training.X, y, groups)):
        try:
            train, test = (places[rows] for rows in split)
        except IndexError as error:
            raise ValueError(f"split {number} of cv does not index the rows: {error}") from None
        train, test = train[train >= 0], test[test >= 0]
        if not train.size:
            raise ValueError(f"split {number} of cv has no training rows")
        if test.size:
            tested = True
            yield train, test
    if not tested:
        raise ValueError("cv gave no test rows. A generator can be used only once: pass a list")


def group_splits(groups: IntArray, folds: Any) -> list[tuple[IntArray, IntArray]]:
    """Whole groups are left out: in that many folds, or by default singly if they are few."""
    count = min(
        _MOST_GROUP_FOLDS if folds is None else as_integer(folds, "cv", 2), groups.max() + 1
    )
    if count < 2:
        raise ValueError("cannot cross-validate 1 group: give n_components as an integer")
    return [
        (np.flatnonzero(groups % count != own), np.flatnonzero(groups % count == own))
        for own in range(count)
    ]
