import time

import numpy as np

import splinefast as sf
from bench.data import additive

IS_TIMED = True

TITLE = "Beyond memory"
NOTE = """`SplineRegressor().fit` on Dask arrays of 73 predictors, on a `LocalCluster` of two
single-threaded processes. Each chunk of 100,000 rows is generated where it is used, once for each
reading, and the time includes that. The error is against the true function."""

CHUNK_ROWS, PREDICTORS = 100_000, 73


def peak_bytes():
    with open("/proc/self/status") as status:
        return 1024 * next(int(line.split()[1]) for line in status if "VmHWM" in line)


def lazy_data(rows):
    import dask.array

    chunks = [
        dask.delayed(additive)(CHUNK_ROWS, PREDICTORS, seed) for seed in range(rows // CHUNK_ROWS)
    ]
    X = [dask.array.from_delayed(chunk[0], (CHUNK_ROWS, PREDICTORS), float) for chunk in chunks]
    y = [dask.array.from_delayed(chunk[2], (CHUNK_ROWS,), float) for chunk in chunks]
    return dask.array.concatenate(X), dask.array.concatenate(y)


def table():
    from dask.distributed import Client, LocalCluster

    new, truth, _ = additive(5000, PREDICTORS, seed=10**6)
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    for rows in (1_000_000, 4_000_000):
        with (
            LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
            Client(cluster) as client,
        ):
            start = time.perf_counter()
            model = sf.SplineRegressor().fit(*lazy_data(rows))
            seconds = time.perf_counter() - start
            peak = max(client.run(peak_bytes).values())
        yield {
            "Rows": f"{rows:,}",
            "Time": f"{seconds:.0f} s",
            "For each million rows": f"{seconds / rows * 1e6:.1f} s",
            "Peak memory of a worker": f"{peak / 1e9:.2f} GB",
            "Error": f"{np.sqrt(np.mean((model.predict(new) - truth) ** 2)):.3f}",
        }
