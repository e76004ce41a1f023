"""The solvers on each instruction set, each in a process of its own."""

import json
import subprocess
import sys

import numpy as np
import scipy.linalg
import scipy.optimize

import splinefast as sf
from bench.cases.least_squares import case, matrix
from bench.harness import Case, close, measure
from bench.instruction_sets import SETTINGS, environment
from bench.rows import row_of

IS_TIMED = True

TITLE = "Solvers on each instruction set"
NOTE = """The peers are held to the same instruction set. `gels` and the normal equations with
Cholesky do not find the rank, so they are shown but not counted. The error of the normal equations
is relative to the largest coefficient."""


def solving_again():
    a, b = matrix(5000, 70)
    b, factorization = b[:, 0].copy(), sf.Factorization(a)
    q, r = scipy.linalg.qr(a, mode="economic")
    peers = {"Stored Q and R": lambda: scipy.linalg.solve_triangular(r, b @ q, check_finite=False)}
    name = "`Factorization.solve`, 5,000 × 70"
    yield Case(name, lambda: factorization.solve(b).x, peers, close(1e-10), 0.5)
    name += ", `refine=False`"
    yield Case(name, lambda: factorization.solve(b, refine=False).x, peers, close(1e-10), 1)


def ridge(rows, columns):
    a, b = matrix(rows, columns)
    b, penalties = a[:, 0] + b[:, 0], np.geomspace(1e-3, 1e3, 50)

    def ours():
        path = sf.ridge_path(a, b, penalties)
        return np.append(path.x[path.loo.argmin()], path.loo.min())

    def theirs():
        from sklearn.linear_model import RidgeCV

        model = RidgeCV(penalties, fit_intercept=False).fit(a, b)
        return np.append(model.coef_, -model.best_score_)

    name = f"`ridge_path`, 50 penalties, {rows:,} × {columns:,}"
    return Case(name, ours, {"`RidgeCV`": theirs}, close(1e-8), 4)


def non_negative(rows, columns):
    a, b = matrix(rows, columns)
    b, constraints = b[:, 0].copy(), (np.eye(columns), 0)
    return Case(
        f"Non-negative least squares, {rows:,} × {columns:,}",
        lambda: sf.lstsq(a, b, constraints=constraints).x,
        {"`nnls`": lambda: scipy.optimize.nnls(a, b)[0]},
        close(1e-9),
    )


def cases():
    yield case("80 × 74, rank 50", *matrix(80, 74, rank=50), goal=2.5)
    yield case("80 × 1,000", *matrix(80, 1000), goal=4)
    for rows in 80, 100_000:
        name = f'{rows:,} × 74, `method="huang"`'
        yield case(name, *matrix(rows, 74), goal=1.5, method="huang")
    yield case("80 × 74, condition 1e7", *matrix(80, 74, condition=1e7), goal=1, tolerance=1e-6)
    yield from solving_again()
    yield from (ridge(2000, 100), ridge(80, 1000))
    yield from (non_negative(300, 77), non_negative(20_000, 200))


def table():
    for name in SETTINGS:
        if name in sf.instruction_sets():
            command = [sys.executable, "-m", __name__, name]
            for line in subprocess.check_output(command, env=environment(name)).splitlines():
                yield {"Kernels": name, **json.loads(line)}


if __name__ == "__main__":
    with sf.use_instruction_set(sys.argv[1]):
        for each in cases():
            print(json.dumps(row_of(measure(each))), flush=True)
