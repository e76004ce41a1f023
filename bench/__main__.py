"""Run the benchmarks, and rewrite their sections of docs/performance.md and docs/sweep.md."""

import argparse
import importlib
import re
import sys
import time

from bench import page, rows
from bench.harness import Missing, measure


def until_missing(produce):
    try:
        yield from produce()
    except Missing as missing:
        print(f"The rest needs {missing}")


def shown(row):
    print(rows.line_of(row.values()), flush=True)
    return row


def outcomes_of(module, pattern):
    for case in until_missing(module.cases):
        if re.search(pattern, f"{case.name} {case.column}"):
            outcome = measure(case)
            shown({"Column": case.column, **rows.row_of(outcome)})
            yield outcome


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("module", nargs="?", default="", help="a pattern such as cases.frames")
    parser.add_argument("case", nargs="?", default="", help="a pattern for cases, to print only")
    arguments = parser.parse_args()

    names = [name for name in page.MODULES if re.search(arguments.module, name)]
    if not names:
        parser.error(f"{arguments.module!r} matches none of {', '.join(page.MODULES)}")
    is_wrong = False
    # Starting a Dask cluster changes the process's default number of threads, so that comes last.
    for name in sorted(names, key="studies.scale".__eq__):
        module, start = importlib.import_module(f"bench.{name}"), time.perf_counter()
        print(f"\n{module.TITLE}", flush=True)
        if hasattr(module, "table"):
            table = list(map(shown, until_missing(module.table)))
        else:
            outcomes = list(outcomes_of(module, arguments.case))
            is_wrong |= any(outcome.is_wrong for outcome in outcomes)
            table = rows.rows_of(outcomes)
        if table and not arguments.case:
            page.rewrite(name, module, table)
        print(f"{name} took {time.perf_counter() - start:.0f} s", flush=True)
    if is_wrong:
        sys.exit("An answer failed its check.")


if __name__ == "__main__":
    main()
