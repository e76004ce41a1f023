"""The results as a Markdown page and a chart."""

import platform
import re
from importlib.metadata import version
from pathlib import Path

from matplotlib.figure import Figure
from threadpoolctl import threadpool_info

import splinefast as sf
from bench.harness import SECONDS

INTRODUCTION = """# Performance

`make bench` writes this page, and `make bench ONLY='least 80'` runs the cases that match. Set
`SPLINEFAST_DATA` to include the [reference data](development.md#reference-data).

Every time is for the public call with its defaults, and is the best of those made in {seconds} s.
Each peer gets the better of one BLAS thread and all, and its answer is checked against ours. A
ratio is against the fastest peer that counts. **Bold** marks one that is under its goal.

Measured on {processor}, with {threads} threads and the {kernels} kernels. Python {python},
{packages}; their OpenBLAS ran its {blas} kernels.

![Times faster than the fastest peer, for every case](performance.png)
"""


def duration(seconds):
    unit, size = next(
        (u, s) for u, s in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)) if seconds >= s or u == "µs"
    )
    return f"{float(f'{seconds / size:.3g}'):g} {unit}"


def ratio_of(outcome):
    ratio = outcome.ratio
    if ratio is None:
        return ""
    shown = f"{float(f'{ratio:.2g}' if ratio < 10 else f'{ratio:.0f}'):g}"
    return f"**{shown}**" if ratio < outcome.case.goal else shown


def row_of(outcome):
    return {
        "Work": outcome.case.name,
        "splinefast": duration(outcome.seconds),
        "Peers": ", ".join(f"{name} {duration(t)}" for name, t in outcome.peer_seconds.items()),
        "Times faster": ratio_of(outcome),
        "Goal": f"{outcome.case.goal:g}" if outcome.ratio else "",
        "Notes": "; ".join(outcome.remarks),
    }


def rows_of(outcomes):
    if not any(outcome.case.column for outcome in outcomes):
        return list(map(row_of, outcomes))
    rows = {}
    for outcome in outcomes:
        case = outcome.case
        row = rows.setdefault(case.name, {"Call": case.name, "Peers": ", ".join(case.peers)})
        cell = ratio_of(outcome) or duration(outcome.seconds)
        row[case.column] = f"{row[case.column]}, {cell}" if case.column in row else cell
    return list(rows.values())


def line_of(cells):
    return "| " + " | ".join(str(cell).replace("|", r"\|") for cell in cells) + " |"


def section(module, rows):
    columns = [
        name
        for name in dict.fromkeys(name for row in rows for name in row)
        if any(row.get(name, "") != "" for row in rows)
    ]
    lines = [line_of(columns), line_of(["---"] * len(columns))]
    lines += [line_of(row.get(name, "") for name in columns) for row in rows]
    return "\n\n".join(
        filter(None, [f"## {module.TITLE}", getattr(module, "NOTE", ""), "\n".join(lines)])
    )


def introduction():
    cpu = Path("/proc/cpuinfo")
    facts = (
        dict(re.findall(r"^(model name|cpu family)\s*: (.*)", cpu.read_text(), re.M))
        if cpu.exists()
        else {}
    )
    pools = threadpool_info()
    return INTRODUCTION.format(
        seconds=SECONDS,
        processor=", family ".join(reversed(facts.values())) or platform.machine(),
        threads=next(pool["num_threads"] for pool in pools if pool["user_api"] == "splinefast"),
        kernels=sf.instruction_sets()[-1],
        python=platform.python_version(),
        packages=", ".join(
            f"{name} {version(name)}" for name in ("NumPy", "SciPy", "scikit-learn")
        ),
        blas=next(pool.get("architecture") for pool in pools if pool["user_api"] == "blas"),
    )


def draw(outcomes, path):
    """`outcomes` maps each section's title to its own."""
    outcomes = {title: own for title, own in outcomes.items() if any(o.ratio for o in own)}
    figure = Figure(figsize=(8, 1.2 + 0.42 * len(outcomes)), layout="constrained")
    ax = figure.subplots()
    for level, own in enumerate(outcomes.values()):
        for index, outcome in enumerate(o for o in own if o.ratio):
            colour = "C0" if outcome.ratio >= outcome.case.goal else "C3"
            ax.plot(outcome.ratio, level + (index % 5 - 2) * 0.09, "o", color=colour, alpha=0.7)
    ax.axvline(1, color="black", linewidth=1)
    ax.axvline(2, color="grey", linestyle=":")
    ax.set_yticks(range(len(outcomes)), list(outcomes))
    ax.invert_yaxis()
    ax.set(xscale="log", xlabel="Times faster than the fastest peer (red: under its goal)")
    ax.xaxis.set_major_formatter("{x:g}×")
    figure.savefig(path, dpi=110)


def write(sections, outcomes):
    docs = Path(__file__).parents[1] / "docs"
    (docs / "performance.md").write_text("\n\n".join(sections) + "\n")
    draw(outcomes, docs / "performance.png")
