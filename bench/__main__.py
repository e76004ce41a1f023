"""Run the benchmarks. Without a pattern, run them all and write docs/performance.md."""

import argparse
import importlib
import pkgutil
import re
from itertools import chain

import bench
from bench import cases, page, studies
from bench.harness import Missing, measure


def modules(package, pattern, only=None):
    for found in pkgutil.iter_modules(package.__path__):
        if re.search(pattern, found.name) and only in (None, found.name):
            module = importlib.import_module(f"{package.__name__}.{found.name}")
            print(f"\n{module.TITLE}", flush=True)
            yield module


def until_missing(produce):
    try:
        yield from produce()
    except Missing as missing:
        print(f"The rest needs {missing}")


def shown(row):
    print(page.line_of(row.values()), flush=True)
    return row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("module", nargs="?", default="", help="a pattern for the file's name")
    parser.add_argument("case", nargs="?", default="", help="a pattern for the case's name")
    arguments = parser.parse_args()

    # First, as starting a Dask cluster changes the process's default number of threads.
    sections, outcomes = [page.introduction().rstrip()], {}
    for module in chain(
        modules(bench, arguments.module, "sweep"), modules(cases, arguments.module)
    ):
        own = outcomes[module.TITLE] = []
        for case in until_missing(module.cases):
            if re.search(arguments.case, f"{case.name} {case.column}"):
                own.append(measure(case))
                shown({"Column": case.column, **page.row_of(own[-1])})
        sections.append(page.section(module, page.rows_of(own)))
    for module in modules(studies, arguments.module):
        if rows := list(map(shown, until_missing(module.table))):
            sections.append(page.section(module, rows))
    if not arguments.module:
        page.write(sections, outcomes)


if __name__ == "__main__":
    main()
