import subprocess
import sys
import timeit

import numpy as np

import splinefast as sf

IS_TIMED = True

TITLE = "Memory and overheads"
NOTE = """Extra memory is the rise in a new process's peak resident size during the call, as a share
of the matrix. The import is the best of ten, after NumPy's."""

MEMORY = """
import numpy as np, splinefast as sf
def resident(field):
    return 1024 * next(int(line.split()[1]) for line in open("/proc/self/status") if field in line)
X = np.random.default_rng(0).standard_normal({shape})
y = np.sin(2 * X[:, :12]).sum(axis=1) + np.random.default_rng(1).standard_normal(len(X))
model = sf.SplineRegressor()
{change}
open("/proc/self/clear_refs", "w").write("5")
before = resident("VmRSS")
{call}
print((resident("VmHWM") - before) / X.nbytes)
"""
IMPORT = """
import time, numpy
start = time.perf_counter()
import splinefast
print(time.perf_counter() - start)
"""


def measured(script):
    return float(
        subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
    )


def table():
    repeated = "X[:, 50:] = X[:, :1]"
    for name, shape, change in [
        ("`lstsq`", (100_000, 74), ""),
        ("`lstsq`, rank 50", (100_000, 74), repeated),
        ("`lstsq`", (5000, 1000), ""),
        ("`lstsq`", (2000, 2000), ""),
        ("`lstsq`, ill conditioned", (2000, 2000), "X[:, 1] = X[:, 0] + 1e-9 * X[:, 1]"),
        ("`lstsq`", (200, 20_000), ""),
        ("`SplineRegressor.fit`", (1_000_000, 73), ""),
    ]:
        call = "sf.lstsq(X, y)" if "lstsq" in name else "model.fit(X, y)"
        share = measured(MEMORY.format(shape=shape, change=change, call=call))
        yield {
            "What": f"Extra memory, {name}, {shape[0]:,} × {shape[1]:,}",
            "Measured": f"{share:.2f}",
        }

    responses = "y = y[:, None] + np.random.default_rng(2).standard_normal((len(X), 200))"
    script = MEMORY.format(shape=(800, 73), change=responses, call="model.fit(X, y).summary()")
    yield {
        "What": "Extra memory, fit and summary, 800 × 73 with 200 responses (goal 500 MB)",
        "Measured": f"{measured(script) * 800 * 73 * 8 / 1e6:.0f} MB",
    }
    yield {
        "What": "`import splinefast`",
        "Measured": f"{1e3 * min(measured(IMPORT) for _ in range(10)):.0f} ms",
    }
    X, y = np.random.default_rng(0).standard_normal((8, 2)), np.arange(8.0)
    knots = np.zeros((2, 1))
    for name, call in {
        "lstsq": lambda: sf.lstsq(X, y),
        "knot_grid": lambda: sf.knot_grid(X, 2),
        "truncated_basis": lambda: sf.truncated_basis(X, knots),
        "gcv_scores": lambda: sf.gcv_scores(X, y, knots[None]),
        "search_knots": lambda: sf.search_knots(X, y),
    }.items():
        seconds = min(timeit.repeat(call, number=200, repeat=10)) / 200
        yield {"What": f"`{name}` on 8 × 2", "Measured": f"{1e6 * seconds:.1f} µs"}
