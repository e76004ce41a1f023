"""Sizes past 32 bits, exhausted memory, and leaks."""

import sys

import numpy as np
import pytest

import splinefast as sf
from processes import run_python

linux = pytest.mark.skipif(sys.platform != "linux", reason="reads and limits memory as on Linux")


@pytest.mark.memory
def test_more_than_two_to_the_31_elements():
    rows = 2**25 + 3
    # Each row is the last one moved along, so 2.1e9 elements take little room.
    values = np.random.default_rng(0).standard_normal(rows + 63)
    a = np.lib.stride_tricks.sliding_window_view(values, 64)
    assert a.size > 2**31
    fit = sf.lstsq(a, values[63:] - values[:rows])
    np.testing.assert_allclose(fit.x, np.r_[-1, np.zeros(62), 1], atol=1e-15)


@linux
@pytest.mark.memory
def test_a_request_too_large_for_memory_raises():
    script = """
import resource, numpy as np, splinefast as sf
X = np.random.default_rng(0).standard_normal((6000, 3))
size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (size + 2**29,) * 2)
huge = np.broadcast_to(1.0, (10**5, 10**5))
for call in (
    lambda: sf.truncated_basis(X, [np.arange(10**4)] * 3),
    lambda: sf.lstsq(huge, huge[0]),
    lambda: sf.search_knots(X, X[:, 0], grid=5000),
):
    try:
        call()
    except MemoryError as error:
        print(error)
print(sf.lstsq(X, X[:, 0]).rank)
"""
    *errors, rank = run_python(script, text=True).splitlines()
    assert ["allocate" in error for error in errors] == [True] * 3
    assert rank == "3"


@linux
@pytest.mark.memory
def test_ten_thousand_calls_leak_nothing():
    script = """
import numpy as np, splinefast as sf
X = np.random.default_rng(0).standard_normal((20, 2))
y, bad = X[:, 0] ** 2, X * np.nan
def pages_after(calls):
    for _ in range(calls):
        sf.Factorization(X).solve(y)
        sf.truncated_basis(X, sf.knot_grid(X, 2))
        sf.gcv_scores(X, y, X[:3, :, None])
        sf.search_knots(X, y, 1 if _ % 2 else "auto", grid=3, keep=1)
        try:
            sf.lstsq(bad, y)
        except ValueError:
            pass
    return int(open("/proc/self/statm").read().split()[1])
print(-pages_after(1000) + pages_after(10_000))
"""
    # The smallest possible leak, of 32 bytes a call, would be 78 pages.
    assert int(run_python(script)) < 40
