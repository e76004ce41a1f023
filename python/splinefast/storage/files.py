"""The model file: one JSON document, with a version and a checksum."""

from __future__ import annotations

import hashlib
import json
import os
import shutil
import uuid
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import splinefast
from splinefast.storage.state import FORMAT, require_known

if TYPE_CHECKING:
    from splinefast._types import AnyEstimator

# Reading takes about five times a file's size in memory.
LARGEST_FILE = 500_000_000
_PICKLE_START = b"\x80"
# What a wrong part of a document can raise while it is decoded.
_FAULTS = (
    ValueError,
    TypeError,
    LookupError,
    ArithmeticError,
    RecursionError,
    AttributeError,
    AssertionError,
)


def write(path: str | os.PathLike[str], estimator: str, state: dict[str, Any]) -> None:
    """The file at `path` is replaced only by a complete one."""
    document = {"format": FORMAT, "splinefast": splinefast.__version__, "estimator": estimator}
    document |= state
    text = json.dumps({**document, "sha256": _checksum(document)}, separators=(",", ":")) + "\n"
    if len(text) > LARGEST_FILE:
        raise ValueError(
            f"the file would have {len(text):,} bytes, and the limit is {LARGEST_FILE:,}: pass "
            "reports=False, or use pickle"
        )
    target = Path(path).resolve()
    # The draft must get the permissions of any new file. tempfile's files are private, and on
    # Windows so is a file made in one of its folders, even after it is moved out.
    draft = target.parent / f".saving-{uuid.uuid4().hex}"
    try:
        with draft.open("xb") as file:
            # Windows's only mode is read-only, which would keep a failed draft from being removed.
            if os.name != "nt" and target.exists():
                shutil.copymode(target, draft)
            file.write(text.encode())
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def load(path: str | os.PathLike[str]) -> AnyEstimator:
    """The estimator that `save` wrote. Nothing in the file is run as code.

    Raises ValueError if the file is truncated, edited, too large, or from a newer release.
    """
    from splinefast.estimators.base import Estimator

    subject = repr(os.fspath(path))
    document = _read(Path(path), subject)
    name = document.pop("estimator", None)
    kind = getattr(splinefast, name) if name in splinefast.__all__ else None
    if not (isinstance(kind, type) and issubclass(kind, Estimator)):
        raise ValueError(f"{subject} names the unknown estimator {name!r:.40}")
    try:
        return cast("AnyEstimator", kind._from_document(document))
    # The checksum is no signature, so any part may still be wrong.
    except _FAULTS as error:
        raise ValueError(f"{subject} is not a valid model file: {error}") from None


def _read(path: Path, subject: str) -> dict[str, Any]:
    if (size := path.stat().st_size) > LARGEST_FILE:
        raise ValueError(
            f"{subject} is too large: it has {size:,} bytes, and the limit is {LARGEST_FILE:,}"
        )
    with path.open("rb") as file:
        # A pipe or a device has no size to check.
        content = file.read((size or LARGEST_FILE) + 1)
    if content.startswith(_PICKLE_START):
        raise ValueError(f"{subject} is a pickle, not a model file: open it with pickle.load")
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{subject} is truncated, or is not JSON: {error}") from None
    if type(document) is not dict or "format" not in document:
        raise ValueError(f'{subject} is not a model file: it has no "format"')
    require_known(document["format"], subject)
    if document.pop("sha256", None) != _checksum(document):
        raise ValueError(f"{subject} has been edited or damaged: its checksum does not match")
    return document


def _checksum(document: dict[str, Any]) -> str:
    """Of the content, so that white space and the order of keys are free to change."""
    text = json.dumps(document, separators=(",", ":"), sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()
