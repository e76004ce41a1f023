"""Run the benchmarks whose module or case name matches a pattern."""

import argparse
import importlib
import pkgutil
import re

import bench.cases
from bench.harness import Missing, measure


def duration(seconds):
    for unit, size in (("s", 1), ("ms", 1e-3)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e6:.3g} µs"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("module", nargs="?", default="")
    parser.add_argument("case", nargs="?", default="")
    arguments = parser.parse_args()
    for found in pkgutil.iter_modules(bench.cases.__path__):
        if not re.search(arguments.module, found.name):
            continue
        module = importlib.import_module(f"bench.cases.{found.name}")
        try:
            for case in module.cases():
                if re.search(arguments.case, case.name):
                    o = measure(case)
                    peers = ", ".join(f"{n} {duration(t)}" for n, t in o.peer_seconds.items())
                    print(
                        f"{case.name} | {duration(o.seconds)} | {peers} | {o.ratio or 0:.1f}x (goal {case.goal}) | {'; '.join(o.remarks)}",
                        flush=True,
                    )
        except Missing as missing:
            print(f"missing: {missing}")


main()
