"""Numbers, arrays and options as strict JSON. What JSON lacks is an object with one key."""

from __future__ import annotations

import inspect
import math
from collections.abc import Mapping, Sequence, Set
from typing import Any

import numpy as np

from splinefast._frames import column_names, is_pandas
from splinefast._times import TIME_TYPES, as_time_array, times_in

_NOT_FINITE = {"NaN": math.nan, "Infinity": math.inf, "-Infinity": -math.inf}
_SPLITTERS = [
    "GroupKFold",
    "GroupShuffleSplit",
    "KFold",
    "LeaveOneGroupOut",
    "LeaveOneOut",
    "LeavePGroupsOut",
    "LeavePOut",
    "PredefinedSplit",
    "RepeatedKFold",
    "RepeatedStratifiedKFold",
    "ShuffleSplit",
    "StratifiedGroupKFold",
    "StratifiedKFold",
    "StratifiedShuffleSplit",
    "TimeSeriesSplit",
]


def expect(state: Any, kind: type) -> Any:
    if type(state) is int and abs(state) >= 1 << 63:
        raise ValueError("should fit in 64 bits")
    if type(state) is not kind:
        raise ValueError(f"should be of type {kind.__name__}, not {type(state).__name__}")
    return state


def encode_number(value: float) -> float | str:
    """Python prints the shortest digits that read back as the same bits."""
    if math.isfinite(value):
        return value
    return "NaN" if value != value else "Infinity" if value > 0 else "-Infinity"


def decode_number(state: Any) -> float:
    if type(state) is str and state in _NOT_FINITE:
        return _NOT_FINITE[state]
    return expect(state, int) if type(state) is int else expect(state, float)


def encode_array(array: Any) -> dict[str, Any]:
    """The order is kept, as BLAS rounds differently for each."""
    kind, order = array.dtype.kind, "F" if array.flags.fnc else "C"
    flat = array.ravel(order)
    entries = (flat.astype(np.int64) if kind in "mM" else flat).tolist()
    if kind == "f" and not np.isfinite(flat).all():
        entries = list(map(encode_number, entries))
    elif kind not in "biufUmM":
        entries = list(map(encode, entries))
    dtype = array.dtype.name if kind in "biufmM" else "str" if kind == "U" else "object"
    return {"dtype": dtype, "shape": list(array.shape), "order": order, "values": entries}


def decode_array(state: Any) -> Any:
    if expect(state, dict).keys() != {"dtype", "shape", "order", "values"}:
        raise ValueError("should be an array, with a dtype, a shape, an order and values")
    name, entries = expect(state["dtype"], str), expect(state["values"], list)
    if math.prod(expect(size, int) for size in expect(state["shape"], list)) != len(entries):
        raise ValueError(f"has {len(entries)} values, but the shape {state['shape']}")
    if name == "object":
        flat = np.fromiter(map(decode, entries), object, len(entries))
    elif name == "str" or np.dtype(name).kind in "biufmM":
        flat = np.array(entries, name)
    else:
        raise ValueError(f"has the unknown dtype {name!r:.40}")
    return flat.reshape(state["shape"], order=state["order"])


def encode(value: Any) -> Any:
    """A frame or a series becomes the mapping or the array that an option would read it as."""
    if isinstance(value, np.generic):
        return {"scalar": encode_array(np.asarray(value))}
    if isinstance(value, TIME_TYPES):
        return encode(as_time_array([value])[0])
    if isinstance(value, float):
        return value if math.isfinite(value) else {"float": encode_number(value)}
    if value is None or isinstance(value, int | str):
        return value
    if isinstance(value, tuple):
        return {"tuple": list(map(encode, value))}
    if isinstance(value, Mapping) or (is_pandas(value) and _has_names(value)):
        return {"mapping": [[encode(key), encode(own)] for key, own in value.items()]}
    if not is_pandas(value) and (names := column_names(value)) and len(value.shape) == 2:
        return encode(dict(zip(names, np.asarray(value).T, strict=True)))
    if hasattr(value, "__array__"):
        times = times_in(array := np.asarray(value))
        return {"array": encode_array(array if times is None else times)}
    if isinstance(value, Sequence | Set):
        return list(map(encode, value))
    if (name := type(value).__name__) in _SPLITTERS and type(value) is _splitter(name):
        held = {**getattr(value, "cvargs", {}), **vars(value)}
        options = {key: encode(held[key]) for key in inspect.signature(type(value)).parameters}
        return {"splitter": [name, options]}
    raise ValueError(f"a model file cannot hold a {name}")


def decode(state: Any) -> Any:
    if type(state) is list:
        return list(map(decode, state))
    if type(state) is not dict:
        return state
    match list(state.items()):
        case [("scalar", array)]:
            return decode_array(array)[()]
        case [("array", array)]:
            return decode_array(array)
        case [("float", number)]:
            return decode_number(number)
        case [("tuple", list(entries))]:
            return tuple(map(decode, entries))
        case [("mapping", list(pairs))]:
            return {decode(key): decode(own) for key, own in pairs}
        case [("splitter", [name, dict(options)])] if name in _SPLITTERS:
            return _splitter(name)(**{key: decode(own) for key, own in options.items()})
    raise ValueError("holds a value of an unknown kind")


def _has_names(value: Any) -> bool:
    return all(isinstance(key, str) for key in value.keys())  # noqa: SIM118, a series yields values


def _splitter(name: str) -> Any:
    from sklearn import model_selection

    return getattr(model_selection, name)
