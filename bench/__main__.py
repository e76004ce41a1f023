"""Run the benchmarks, and rewrite their sections of the manual."""

import argparse
import importlib
import re
import subprocess
import sys
import time

import splinefast as sf
from bench import page, rows
from bench.harness import WRONG, Missing, measure
from bench.instruction_sets import environment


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


def run(name, pattern, instruction_set):
    """Returns whether every answer passed its check."""
    module, start, outcomes = importlib.import_module(f"bench.{name}"), time.perf_counter(), []
    print(f"\n{module.TITLE}", flush=True)
    with sf.use_instruction_set(instruction_set):
        if hasattr(module, "table"):
            table = list(map(shown, until_missing(module.table)))
        else:
            table = rows.rows_of(outcomes := list(outcomes_of(module, pattern)))
    if table and not pattern:
        page.rewrite(name, module, table, instruction_set)
    print(f"{name} took {time.perf_counter() - start:.0f} s", flush=True)
    # A study that measures its cases in other processes has only their rows.
    is_noted = any(WRONG in row.get("Notes", "") for row in table)
    return not (is_noted or any(outcome.is_wrong for outcome in outcomes))


def run_apart(name, pattern):
    """The same in a new process, which inherits no other module's heap or threads."""
    module, available = importlib.import_module(f"bench.{name}"), sf.instruction_sets()
    if (wanted := getattr(module, "INSTRUCTION_SET", available[-1])) not in available:
        print(f"\n{module.TITLE} needs {wanted}")
        return True
    command = [sys.executable, "-m", "bench", name, pattern, "--here", wanted]
    return not subprocess.run(command, env=environment(wanted)).returncode


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("module", nargs="?", default="", help="a pattern such as cases.frames")
    parser.add_argument("case", nargs="?", default="", help="a pattern for cases, to print only")
    parser.add_argument("--here", metavar="SET", help="run one module in this very process")
    arguments = parser.parse_args()
    if arguments.here:
        sys.exit(not run(arguments.module, arguments.case, arguments.here))
    names = [name for name in page.MODULES if re.search(arguments.module, name)]
    if not names:
        parser.error(f"{arguments.module!r} matches none of {', '.join(page.MODULES)}")
    if failed := [name for name in names if not run_apart(name, arguments.case)]:
        sys.exit(f"These failed, or had an answer that failed its check: {', '.join(failed)}")


if __name__ == "__main__":
    main()
