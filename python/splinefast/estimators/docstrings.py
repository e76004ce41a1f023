"""One source for the entries that several estimators' docstrings share."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable
from typing import TypeVar

Kind = TypeVar("Kind", bound=type)

# A line that starts with some names, and the indented lines under it.
_ENTRY = re.compile(r"^(\w+(?:, \w+)*)(?: : .*)?(?:\n +.*)*$", re.MULTILINE)


def with_entries_of(source: type) -> Callable[[Kind], Kind]:
    """Replaces each line "first, second : see Source" by those entries of the source's docstring.

    So `help` and the manual show every class in full.
    """
    by_name: dict[str, str] = {}
    for entry in _ENTRY.finditer(inspect.getdoc(source) or ""):
        first, *others = entry[1].split(", ")
        by_name |= {first: entry[0], **dict.fromkeys(others, "")}

    def copied(line: re.Match[str]) -> str:
        # An entry for several names is copied at the first of them.
        return "\n".join(filter(None, (by_name[name] for name in line[1].split(", "))))

    def decorate(kind: Kind) -> Kind:
        if kind.__doc__:  # which `python -OO` removes
            pattern = rf"^(.*) : see {source.__name__}$"
            kind.__doc__ = re.sub(pattern, copied, inspect.cleandoc(kind.__doc__), flags=re.M)
        return kind

    return decorate
