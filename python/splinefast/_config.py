"""The instruction set and threads in use."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import threadpoolctl

from splinefast import _splinefast
from splinefast._inputs import as_choice

__version__ = "0.2.0"

_INSTRUCTION_SETS = ("baseline", "avx2", "avx512")


def instruction_sets() -> tuple[str, ...]:
    """The builds of the kernels that this processor can run. The last is the default."""
    return _INSTRUCTION_SETS[: _splinefast.best_instruction_set() + 1]


@contextmanager
def use_instruction_set(name: str) -> Iterator[None]:
    """Force one build of the kernels, in the whole process, for the length of a `with` block."""
    previous = _splinefast.instruction_set()
    as_choice(name, "name", instruction_sets())
    _splinefast.use_instruction_set(_INSTRUCTION_SETS.index(name))
    try:
        yield
    finally:
        _splinefast.use_instruction_set(previous)


@contextmanager
def sharing_threads(tasks: int) -> Iterator[None]:
    """Give this thread's calls their share of the default threads, as one of several tasks."""
    previous = _splinefast.share_threads(tasks)
    try:
        yield
    finally:
        _splinefast.share_threads(previous)


def show_config() -> None:
    """Print the version, compiler, instruction set and default number of threads."""
    print(f"splinefast {__version__}")
    print(f"compiler: {_splinefast.compiler}")
    print(f"instruction set: {_INSTRUCTION_SETS[_splinefast.instruction_set()]}")
    print(f"available: {', '.join(instruction_sets())}")
    print(f"threads: {_splinefast.default_threads()}")


class _ThreadController(threadpoolctl.LibController):
    user_api = internal_api = "splinefast"
    filename_prefixes = ("_splinefast",)

    def get_num_threads(self) -> int:
        return _splinefast.default_threads()

    def set_num_threads(self, num_threads: int) -> None:
        # threadpoolctl restores a limit by setting the old count. If that was the default, leave
        # no limit, so that a later change of affinity is still followed.
        _splinefast.set_thread_limit(0)
        if num_threads != _splinefast.default_threads():
            _splinefast.set_thread_limit(num_threads)

    def get_version(self) -> str:
        return __version__


threadpoolctl.register(_ThreadController)
