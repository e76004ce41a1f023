"""Results that only reports need, and that a fit should not wait for."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")


class Lazy(Generic[Value]):
    """Computed on the first call, or when it is stored. Until then it may hold training rows."""

    def __init__(self, function: Callable[..., Value], *arguments: Any) -> None:
        self._work: tuple[Callable[..., Value], tuple[Any, ...]] | None = function, arguments

    @classmethod
    def of(cls, value: Value) -> Lazy[Value]:
        return cls(lambda: value)

    def __call__(self) -> Value:
        if (work := self._work) is not None:
            self._value = work[0](*work[1])
            self._work = None
        return self._value

    def __deepcopy__(self, memo: Any) -> Lazy[Value]:
        return self
