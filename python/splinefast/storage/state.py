"""Pickles that name only public classes, and hold a versioned state."""

from __future__ import annotations

from copy import deepcopy
from typing import Any, Self

import splinefast

FORMAT = 1


def require_known(version: Any, subject: str) -> None:
    if type(version) is int and version > FORMAT:
        raise ValueError(
            f"{subject} has format {version}, which is newer than the {FORMAT} that splinefast "
            f"{splinefast.__version__} reads: upgrade splinefast"
        )
    if type(version) is not int or version < 1:
        raise ValueError(f"{subject} has the unknown format {version!r:.40}")


class Stored:
    """By default the state is the attributes, which must then be of public types."""

    def _state(self) -> dict[str, Any]:
        return vars(self)

    def _restore(self, state: dict[str, Any]) -> None:
        vars(self).update(state)

    def __reduce__(self) -> tuple[Any, ...]:
        kind = type(self)
        is_public = kind.__module__.startswith("splinefast.")
        return splinefast._blank, (kind.__name__ if is_public else kind,), self.__getstate__()

    def __getstate__(self) -> dict[str, Any]:
        return {"format": FORMAT, "state": self._state()}

    def __setstate__(self, stored: dict[str, Any]) -> None:
        if stored.keys() != {"format", "state"}:
            from splinefast.storage.migration.objects import migrate

            migrate(self, stored)
            return
        require_known(stored["format"], "this pickle")
        self._restore(stored["state"])


class StoredRecord(Stored):
    """A dataclass that holds internal ones."""

    def _state(self) -> dict[str, Any]:
        from splinefast.storage.codec import IN_MEMORY

        return IN_MEMORY.encode(self, type(self))

    def _restore(self, state: dict[str, Any]) -> None:
        from splinefast.storage.codec import IN_MEMORY

        vars(self).update(vars(IN_MEMORY.decode(state, type(self))))


class StoredWithoutRows(Stored):
    """Its state leaves out what it holds of the training rows, so copies do not go through that."""

    def __copy__(self) -> Self:
        copy = object.__new__(type(self))
        vars(copy).update(vars(self))
        return copy

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        copy = memo[id(self)] = object.__new__(type(self))
        vars(copy).update(deepcopy(vars(self), memo))
        return copy
