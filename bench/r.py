"""Running and timing R packages."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_info

from bench.harness import LONG_SECONDS, SECONDS, Missing, Timed

MISSING_STATUS = 3
SCRIPT = """
if (!suppressMessages(require({package}))) quit(status = {missing})
{inputs}
{code}
writeBin(as.numeric({answer}), "output")
"""
TIMING = """
{setup}
best <- Inf; spent <- 0; runs <- 0
while (spent < {seconds} || (runs < 2 && spent < {long})) {{
  start <- Sys.time()
  fit <- {timed}
  taken <- as.numeric(Sys.time() - start, units = "secs")
  best <- min(best, taken); spent <- spent + taken; runs <- runs + 1
}}
"""


def run_r(package, code, answer, **arrays):
    """The R expression `answer` after `code`, flat. Each array is a matrix of its name in R."""
    if shutil.which("Rscript") is None:
        raise Missing("R")
    with tempfile.TemporaryDirectory() as folder:
        inputs = []
        for name, array in arrays.items():
            np.asarray(array, float).T.tofile(Path(folder, name))
            read = f'readBin("{name}", "double", {np.size(array)})'
            inputs.append(f"{name} <- matrix({read}, {len(array)})")
        script = SCRIPT.format(
            package=package,
            missing=MISSING_STATUS,
            inputs="\n".join(inputs),
            code=code,
            answer=answer,
        )
        Path(folder, "peer.R").write_text(script)
        # R follows the BLAS limit that the harness has set in this process.
        threads = min(i["num_threads"] for i in threadpool_info() if i["user_api"] == "blas")
        command = ["env", f"OPENBLAS_NUM_THREADS={threads}", "Rscript", "peer.R"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if done.returncode == MISSING_STATUS:
            raise Missing(f"R's {package}")
        if done.returncode:
            raise RuntimeError(done.stderr)
        return np.fromfile(Path(folder, "output"))


def r_version(package):
    parts = run_r(package, "", f'unlist(packageVersion("{package}"))')
    return ".".join(str(int(part)) for part in parts)


def r_peer(package, timed, answer, setup="", **arrays):
    """A peer that times the R expression `timed`, and returns `answer` of its value `fit`.

    Loading and `setup` are not timed.
    """
    code = TIMING.format(setup=setup, seconds=SECONDS, long=LONG_SECONDS, timed=timed)

    def run():
        output = run_r(package, code, f"c(best, {answer})", **arrays)
        return Timed(output[0], output[1:])

    return run
