"""The end of the program, and the threads and instruction sets that it may use."""

import os
import sys

import dask
import dask.array
import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import splinefast as sf
from processes import run_python
from splinefast import _splinefast
from splinefast.data.dask_arrays import tree_reduction
from splinefast.data.reading import Arguments

linux = pytest.mark.skipif(sys.platform != "linux", reason="counts cores as on Linux")
windows = pytest.mark.skipif(sys.platform != "win32", reason="checks code that only Windows has")


@pytest.mark.parametrize(
    "call", ["sf.lstsq(a[:300], a[:300, 0])", "sf.lstsq(endless, endless[:, 0])"]
)
def test_the_program_may_end_while_a_daemon_thread_is_in_a_kernel(call):
    # The linger gives the thread time to ask for the GIL while the interpreter is finalising.
    run_python(f"""
import sys, threading, time, types, numpy as np, splinefast as sf
a = np.random.default_rng(0).standard_normal((300, 60))
endless = np.broadcast_to(a[0], (10**10, 60))
has_started = threading.Event()
def work():
    has_started.set()
    while True:
        {call}
class Linger:
    def __del__(self, sleep=time.sleep):
        sleep(0.3)
sys.modules["linger"] = types.ModuleType("linger")
sys.modules["linger"].linger = Linger()
thread = threading.Thread(target=work, daemon=True)
thread.start()
has_started.wait()
time.sleep(0.05)
assert thread.is_alive()
""")


@linux
@pytest.mark.parametrize("modules", ["splinefast, sklearn", "sklearn, splinefast"])
def test_openmp_binding_leaves_the_cores_of_the_process(modules):
    script = f"import {modules}; print(splinefast._splinefast.default_threads())"
    plain = {name: value for name, value in os.environ.items() if not name.startswith("OMP_")}
    bound = run_python(script, env=plain | {"OMP_PROC_BIND": "true"})
    quota, cores = _splinefast.quota_cores(""), len(os.sched_getaffinity(0))
    assert int(bound) == min(cores, quota or cores)


@windows
def test_one_allowed_core_on_windows_gives_one_thread():
    script = """
import psutil, splinefast
process = psutil.Process()
process.cpu_affinity(process.cpu_affinity()[:1])
print(splinefast._splinefast.default_threads())
"""
    assert int(run_python(script)) == 1


def test_a_number_of_threads_set_after_the_import_is_followed(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert _splinefast.default_threads() == 1


@windows
def test_the_instruction_sets_are_those_that_numpy_finds():
    found = np._core._multiarray_umath.__cpu_features__
    has_avx2 = found.get("AVX2", False) and found.get("FMA3", False)
    has_avx512 = has_avx2 and all(found.get(f"AVX512{part}") for part in ("F", "DQ", "VL", "BW"))
    assert _splinefast.best_instruction_set() == has_avx2 + has_avx512


UNIFIED = "30 25 0:26 {top} /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw"
SEPARATE = "31 25 0:27 {top} /sys/fs/cgroup rw - cgroup cgroup rw,cpu,cpuacct"


@pytest.mark.parametrize(
    ("mount", "top", "files", "cores"),
    [
        (UNIFIED, "/", {"a/b/cpu.max": "max 100000"}, 0),
        (UNIFIED, "/", {"a/b/cpu.max": "400000 100000", "a/cpu.max": "150000 100000"}, 2),
        (UNIFIED, "/a/b", {"cpu.max": "20000 100000"}, 1),
        (SEPARATE, "/", {"c/cpu.cfs_quota_us": "-1", "c/cpu.cfs_period_us": "100000"}, 0),
        (SEPARATE, "/c", {"cpu.cfs_quota_us": "150000", "cpu.cfs_period_us": "50000"}, 3),
    ],
)
def test_a_control_groups_quota_is_read(tmp_path, mount, top, files, cores):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    files["proc/self/cgroup"] = "4:cpuset:/d\n3:cpu,cpuacct:/c\n0::/a/b"
    files["proc/self/mountinfo"] = mount.format(top=top)
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert _splinefast.quota_cores(str(tmp_path)) == cores


@pytest.mark.parametrize(
    ("scheduler", "blocks", "threads"), [("threads", 8, 1), ("threads", 2, 3), ("sync", 8, 6)]
)
def test_dask_tasks_share_the_threads(scheduler, blocks, threads):
    reduction = tree_reduction(Arguments(dask.array.ones((8, 2), chunks=8 // blocks), np.ones(8)))
    with threadpool_limits(6, user_api="splinefast"), dask.config.set(scheduler=scheduler):
        assert reduction(lambda *_: _splinefast.default_threads(), max) == threads
        assert _splinefast.default_threads() == 6


def thread_counts():
    return {pool["filepath"]: pool["num_threads"] for pool in threadpool_info()}


def test_threadpoolctl_limits_the_threads_and_fits_change_no_limit(capsys):
    model = sf.PCASplineRegressor()
    before = thread_counts()
    with threadpool_limits(5, user_api="splinefast"):
        sf.show_config()
    assert "threads: 5" in capsys.readouterr().out
    X = np.random.default_rng(0).standard_normal((5000, 20))
    model.fit(X, X[:, :2] ** 2)
    assert thread_counts() == before


def test_the_instruction_set_can_be_forced(capsys):
    with sf.use_instruction_set("baseline"):
        sf.show_config()
    sf.show_config()
    chosen = [line for line in capsys.readouterr().out.splitlines() if "instruction set" in line]
    assert chosen == [
        f"instruction set: {name}" for name in ("baseline", sf.instruction_sets()[-1])
    ]
    with pytest.raises(ValueError, match="name must be one of"), sf.use_instruction_set("mmx"):
        pass
