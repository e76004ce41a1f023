"""Timing one piece of work in splinefast and in its peers, with the answers checked."""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import threadpool_info, threadpool_limits

# Each contender is repeated for about this long, and its best time counts.
SECONDS = 0.05
LEAST_RUNS = 4
# There are fewer runs once this is spent, as cold caches are then a small part of a call.
LONG_SECONDS = 1

WRONG = "**our answer fails the check**"


class Missing(Exception):
    """A peer or a data set is not on this machine."""


@dataclass
class Timed:
    """What a peer returns when it times itself, as one in another process must."""

    seconds: float
    answer: Any


@dataclass
class Case:
    name: str
    ours: Callable[[], Any]
    # Each imports its library when called, so that a missing one is only reported.
    peers: dict[str, Callable[[], Any]]
    # Takes our answer and a peer's. Raises if ours is wrong, and may return a remark.
    check: Callable[[Any, Any], str | None] | None
    goal: float = 2
    # Peers that are timed, but do not do the whole job and so do not count.
    shown: tuple[str, ...] = ()
    # Cases of one name that each have a column are shown as one row.
    column: str = ""
    # For shown peers: each takes our answer and the peer's, and returns a remark.
    notes: dict[str, Callable[[Any, Any], str]] = field(default_factory=dict)
    # A goal in seconds, for work that has no peer.
    limit: float | None = None


@dataclass
class Outcome:
    case: Case
    seconds: float
    peer_seconds: dict[str, float] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)
    is_wrong: bool = False

    @property
    def ratio(self):
        """How many times faster than the fastest peer that counts, or None without one."""
        counted = [own for name, own in self.peer_seconds.items() if name not in self.case.shown]
        return min(counted) / self.seconds if counted else None


def our_threads():
    """How many splinefast uses by default, which peers with a setting for it also get."""
    return next(own["num_threads"] for own in threadpool_info() if own["user_api"] == "splinefast")


def plain(values):
    """An array, by the fastest way that a peer has."""
    return values if isinstance(values, np.ndarray) else values.to_numpy()


def close(tolerance):
    """A check that the answers agree, relative to the largest entry."""

    def check(ours, theirs):
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance * np.abs(theirs).max())

    return check


def best_time(call):
    times = []
    while sum(times) < SECONDS or (len(times) < LEAST_RUNS and sum(times) < LONG_SECONDS):
        answer, loaded = None, len(sys.modules)
        start = time.perf_counter()
        answer = call()
        taken = time.perf_counter() - start
        if isinstance(answer, Timed):
            return answer
        # A run that imported something does not count.
        if len(sys.modules) == loaded:
            times.append(taken)
    return Timed(min(times), answer)


def fastest(runs):
    return min(runs, key=lambda run: run.seconds)


def once(call):
    """A peer that has threads of its own or none, timed once with one BLAS thread."""

    @cache
    def timed():
        with threadpool_limits(1, user_api="blas"):
            return best_time(call)

    return timed


def no_worse(loss, factor, name="error"):
    """A check that our answer's `loss` is under `factor` times the peer's, which reports both."""

    def check(ours, theirs):
        remark = f"{name} {loss(theirs):.3g} against our {loss(ours):.3g}"
        assert loss(ours) < factor * loss(theirs), remark
        return remark

    return check


def best_peer_time(call):
    """The better of all BLAS threads and one."""
    threaded = best_time(call)
    with threadpool_limits(1, user_api="blas"):
        return fastest([threaded, best_time(call)])


def measure(case):
    time.sleep(0.1)  # OpenBLAS's threads spin for a while after the set-up
    ours = best_time(case.ours)
    outcome = Outcome(case, ours.seconds)
    for name, call in case.peers.items():
        try:
            theirs = best_peer_time(call)
        except (ImportError, Missing):
            outcome.remarks.append(f"{name} is missing")
            continue
        outcome.peer_seconds[name] = theirs.seconds
        judge = case.notes.get(name) if name in case.shown else case.check
        try:
            remark = judge and judge(ours.answer, theirs.answer)
        except AssertionError as error:
            print(f"{case.name} fails its check against {name}: {error}", file=sys.stderr)
            remark, outcome.is_wrong = WRONG, True
        if remark:
            outcome.remarks.append(f"{name}: {remark}")
    return outcome
