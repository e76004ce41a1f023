"""Records as builtins, and back. Their annotations are the schema, so a state names no class."""

from __future__ import annotations

import dataclasses
from functools import cache
from types import UnionType
from typing import Any, TypeVar, Union, get_args, get_origin, get_type_hints

import numpy as np

from splinefast.storage import values
from splinefast.storage.lazy import Lazy

Value = TypeVar("Value")


def optional(default: Value) -> Value:
    """A dataclass's field that a state omits at its default, so earlier states may lack it."""
    return dataclasses.field(default=default, metadata={"is_optional": True})


@cache
def _omitted(kind: type) -> dict[str, Any]:
    """The defaults of a record's `optional` fields."""
    return {own.name: own.default for own in dataclasses.fields(kind) if own.metadata}


@cache
def _fields(annotation: Any) -> dict[str, Any]:
    """The annotations of a record's fields. A generic record has one parameter."""
    kind = get_origin(annotation) or annotation
    hints = get_type_hints(kind)
    names = getattr(kind, "_fields", None) or [field.name for field in dataclasses.fields(kind)]
    return {
        name: get_args(annotation)[0] if isinstance(hints[name], TypeVar) else hints[name]
        for name in names
    }


@cache
def _parts(annotation: Any) -> tuple[Any, tuple[Any, ...]]:
    """The class, or None for an optional value, and the annotations of what it holds."""
    kind, inner = get_origin(annotation) or annotation, get_args(annotation)
    if kind in (Union, UnionType):
        return None, inner
    if hasattr(kind, "__state__"):
        return kind, (get_type_hints(kind.__state__)["return"],)
    return kind, tuple(_fields(kind).values()) if hasattr(kind, "_fields") else inner


def _items(kind: Any, inner: tuple[Any, ...], count: int) -> tuple[Any, ...]:
    return inner[:1] * count if kind is list or inner[-1] is ... else inner


@dataclasses.dataclass(frozen=True)
class Codec:
    """For a pickle, or for JSON, which has no arrays and no NaN.

    A record may define `check`, which says whether its parts agree. A class with `__state__` and
    `__from_state__` is stored as what those give and take.
    """

    is_text: bool

    def encode(self, value: Any, annotation: Any) -> Any:
        kind, inner = _parts(annotation)
        if kind is None:
            return None if value is None else self.encode(value, inner[0])
        if kind in (bool, int, float, str):
            value = value.item() if isinstance(value, np.generic) else value
            return values.encode_number(value) if self.is_text and kind is float else value
        if kind is Any:
            return values.encode(value) if self.is_text else value
        if kind is np.ndarray:
            return values.encode_array(value) if self.is_text else value
        if kind is Lazy:
            return self.encode(value(), inner[0])
        if kind is dict:
            return {key: self.encode(own, inner[1]) for key, own in value.items()}
        if issubclass(kind, list | tuple):
            return list(map(self.encode, value, _items(kind, inner, len(value))))
        if hasattr(kind, "__state__"):
            return self.encode(value.__state__(), inner[0])
        fields = _fields(annotation).items()
        state = {name: self.encode(getattr(value, name), own) for name, own in fields}
        for name, default in _omitted(kind).items():
            if state[name] == default:
                del state[name]
        return state

    def decode(self, state: Any, annotation: Any) -> Any:
        """Raises ValueError, with the place, if the state does not fit the annotation."""
        kind, inner = _parts(annotation)
        if kind is None:
            return None if state is None else self.decode(state, inner[0])
        if kind is float:
            return values.decode_number(state)
        if kind in (bool, int, str):
            return values.expect(state, kind)
        if kind is Any:
            return values.decode(state) if self.is_text else state
        if kind is np.ndarray:
            array = values.decode_array(state) if self.is_text else state
            if array.dtype != (dtype := np.dtype(get_args(inner[1])[0])):
                raise ValueError(f"should hold {dtype}, not {array.dtype}")
            return array
        if kind is Lazy:
            return Lazy.of(self.decode(state, inner[0]))
        if kind is dict:
            return {key: self._field(state, key, inner[1]) for key in values.expect(state, dict)}
        if issubclass(kind, list | tuple):
            each = _items(kind, inner, len(values.expect(state, list)))
            if len(each) != len(state):
                raise ValueError(f"should have {len(each)} entries, not {len(state)}")
            return getattr(kind, "_make", kind)(map(self.decode, state, each))
        if hasattr(kind, "__from_state__"):
            return kind.__from_state__(self.decode(state, inner[0]))
        fields, state = _fields(annotation), _omitted(kind) | values.expect(state, dict)
        if odd := state.keys() ^ fields.keys():
            raise ValueError(f"lacks, or should not have, {min(odd)!r:.40}")
        record = kind(**{name: self._field(state, name, own) for name, own in fields.items()})
        if self.is_text and hasattr(kind, "check") and not record.check():
            raise ValueError("has parts that do not agree")
        return record

    def _field(self, state: dict[Any, Any], key: Any, annotation: Any) -> Any:
        try:
            return self.decode(state[key], annotation)
        except ValueError as error:
            raise ValueError(f"{key}: {error}") from None


IN_MEMORY, AS_TEXT = Codec(False), Codec(True)
