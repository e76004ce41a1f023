from dataclasses import replace

from bench.cases.boosting import boosting_cases, simulated
from bench.cases.spline_fits import bam

TITLE = "A million rows"
NOTE = """1,000,000 × 73, with the data and settings of "Against boosting". Every peer fits all the
rows, and a fit that takes over a second is timed once."""


def cases():
    X, y, new, truth = simulated(1_000_000, 73)
    for case in boosting_cases(X, y, new, truth):
        yield replace(case, name=case.column, column="")
        if case.column == "Default fit":
            peers = {"bam": bam(X, y, new)}
            yield replace(case, name=case.column, column="", peers=peers, goal=10)
