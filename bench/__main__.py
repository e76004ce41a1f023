"""Run the benchmarks. Without a pattern, run them all and write docs/performance.md."""

import argparse
import importlib
import pkgutil
import re

from bench import cases, page, studies
from bench.harness import Missing, measure


def modules(package, pattern):
    for found in pkgutil.iter_modules(package.__path__):
        if re.search(pattern, found.name):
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
    for module in modules(cases, arguments.module):
        rows = []
        for case in until_missing(module.cases):
            if re.search(arguments.case, case.name):
                outcome = measure(case)
                outcomes.setdefault(module.TITLE, []).append(outcome)
                rows.append(shown(page.row_of(outcome)))
        sections.append(page.section(module, rows))
    for module in modules(studies, arguments.module):
        if rows := list(map(shown, until_missing(module.table))):
            sections.append(page.section(module, rows))
    if not arguments.module:
        page.write(sections, outcomes)


if __name__ == "__main__":
    main()
