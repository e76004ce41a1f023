"""The pages of results. Each module has a section, which is replaced when the module is run."""

import platform
import re
from importlib.metadata import version
from pathlib import Path

from threadpoolctl import threadpool_info

from bench.harness import LEAST_RUNS, LONG_SECONDS, SECONDS, our_threads
from bench.rows import markdown

DOCS = Path(__file__).parents[1] / "docs"

HEADLINES = f"""# Performance

Speed and accuracy beside other tools. **Bold** marks a figure that misses its goal. The
[sweep](sweep.md) has every public call, the kernels and memory, and [Calibration](calibration.md)
has the error rates of tests and intervals.

Times are for the public call, and are the best of at least {LEAST_RUNS} runs and {SECONDS} s, or of
the runs that start within {LONG_SECONDS} s. R times itself, in at least two runs within that limit.
"Times faster" is against the fastest peer that counts, and each such peer's answer is checked
against ours. Where the two fit different models, that only guards against failure: our loss must
be under 1.1 to 3 times the peer's. Accuracy has tables of its own.
Peers get the same instruction set as we do, and the better of one BLAS thread and all. earth,
segmented, `bam` and LightGBM get one BLAS thread, and the last two may use every core themselves.
Held-out losses are from five folds, with row i in fold i mod 5.

`make bench` writes all three pages, and the command under a table rewrites that table alone. Set
`SPLINEFAST_DATA` to include the [reference data](development.md#reference-data). Peers' held-out
losses are read from `bench/stored.json`, to which `python -m bench.stored` adds any that are
missing."""

DETAILS = """# Speed sweep

Every public call, the kernels and memory. [Performance](performance.md) has the headline figures
and the method. **Bold** marks a figure that misses its goal."""

CALIBRATION = """# Calibration

How often the [reports'](reports.md) tests reject, and how often their intervals cover."""
# For each page: its opening, and the modules of its sections in order.
PAGES = {
    "performance.md": (
        HEADLINES,
        [
            "cases.spline_fits",
            "studies.prediction",
            "cases.boosting",
            "studies.interactions",
            "cases.million",
            "cases.frames",
            "studies.raw_tables",
            "cases.families",
            "studies.classes",
            "studies.counts",
            "studies.outliers",
            "cases.reports",
            "studies.digits",
            "studies.scale",
        ],
    ),
    "calibration.md": (CALIBRATION, ["studies.calibration", "studies.reports"]),
    "sweep.md": (
        DETAILS,
        [
            "sweep",
            "sweep.avx2",
            "cases.threads",
            "cases.least_squares",
            "studies.solvers",
            "cases.knot_search",
            "cases.basis",
            "cases.components",
            "cases.models",
            "cases.functional",
            "studies.classification",
            "studies.resources",
        ],
    ),
}
MODULES = {name: file for file, (_, names) in PAGES.items() for name in names}

# A section ends with its command, which is how it is found again.
COMMAND = "`make bench ONLY={}`"


def machine(instruction_set):
    cpu = Path("/proc/cpuinfo")
    text = cpu.read_text() if cpu.exists() else ""
    facts = dict(re.findall(r"^(model name|cpu family)\s*: (.*)", text, re.M))
    processor = ", family ".join(reversed(facts.values())) or platform.machine()
    packages = ", ".join(f"{name} {version(name)}" for name in ("NumPy", "SciPy", "scikit-learn"))
    blas = "/".join(sorted({own.get("architecture") for own in threadpool_info()} - {None}))
    kernels = f"{instruction_set} (OpenBLAS: {blas})"
    return f"{processor}, {kernels}, threads: {our_threads()}; {packages}"


def section(name, module, rows, instruction_set):
    # Most studies are of accuracy, which does not depend on the machine.
    is_timed = getattr(module, "IS_TIMED", hasattr(module, "cases"))
    source = f"From {COMMAND.format(name)}" + (
        f" on {machine(instruction_set)}." if is_timed else "."
    )
    parts = f"## {module.TITLE}", getattr(module, "NOTE", ""), markdown(rows), source
    return "\n\n".join(filter(None, parts))


def rewrite(name, module, rows, instruction_set):
    """Replace one module's section, and keep the page's others."""
    path = DOCS / MODULES[name]
    opening, names = PAGES[path.name]
    text = path.read_text(encoding="utf-8") if path.exists() else ""
    sections = {
        own: part.strip()
        for part in re.split(r"^(?=## )", text, flags=re.M)[1:]
        for own in names
        if COMMAND.format(own) in part
    }
    sections[name] = section(name, module, rows, instruction_set)
    parts = [opening, *(sections[own] for own in names if own in sections)]
    path.write_text("\n\n".join(parts) + "\n", encoding="utf-8")
