"""Timing R packages."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_info

from bench.harness import SECONDS, Missing, Timed

MISSING_STATUS = 3
SCRIPT = """
if (!suppressMessages(require({package}))) quit(status = {missing})
{inputs}
{setup}
best <- Inf; spent <- 0; runs <- 0
while (spent < {seconds} || (runs < 2 && spent < 5)) {{
  start <- Sys.time()
  fit <- {timed}
  taken <- as.numeric(Sys.time() - start, units = "secs")
  best <- min(best, taken); spent <- spent + taken; runs <- runs + 1
}}
writeBin(c(best, as.numeric({answer})), "output")
"""


def r_peer(package, timed, answer, setup="", **arrays):
    """A peer that times the R expression `timed`, and returns `answer` of its value `fit`, flat.

    Each keyword array is a matrix of that name in R. Loading and `setup` are not timed.
    """

    def run():
        if shutil.which("Rscript") is None:
            raise Missing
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
                setup=setup,
                seconds=SECONDS,
                timed=timed,
                answer=answer,
            )
            Path(folder, "peer.R").write_text(script)
            # R follows the BLAS limit that the harness has set in this process.
            threads = min(i["num_threads"] for i in threadpool_info() if i["user_api"] == "blas")
            command = ["env", f"OPENBLAS_NUM_THREADS={threads}", "Rscript", "peer.R"]
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
            if done.returncode == MISSING_STATUS:
                raise Missing
            if done.returncode:
                raise RuntimeError(done.stderr)
            output = np.fromfile(Path(folder, "output"))
        return Timed(output[0], output[1:])

    return run
