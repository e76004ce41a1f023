from concurrent.futures import ThreadPoolExecutor
from functools import partial
from timeit import timeit

import numpy as np

import splinefast as sf
from bench.data import additive
from bench.rows import duration, marked

IS_TIMED = True
GOAL, SECONDS, FEWEST_TURNS = 1.7, 4, 3

TITLE = "Two threads against one"
NOTE = f"""Default spline fits, whose knots must be the same to the last bit. The goal is {GOAL}.
The settings take turns for {SECONDS} s, and the times are medians. The last column is the gain from
running two one-thread fits side by side, which is about the most that the machine allows."""


def knots_of(X, y, n_threads):
    return np.concatenate(sf.SplineRegressor(n_threads=n_threads).fit(X, y).knots_)


def side_by_side(pool, call):
    other = pool.submit(call)
    call()
    other.result()


def median_times(calls):
    turns = []
    while np.sum(turns) < SECONDS or len(turns) < FEWEST_TURNS:
        turns.append([timeit(call, number=1) for call in calls])
    return np.median(turns, axis=0)


def table():
    shapes = (40_000, 10), (5000, 73), (100_000, 10), (20_000, 73), (1_000_000, 73)
    for rows, predictors in shapes:
        X, _, y = additive(rows, predictors)
        alone, shared = partial(knots_of, X, y, 1), partial(knots_of, X, y, 2)
        np.testing.assert_array_equal(alone(), shared())
        with ThreadPoolExecutor(1) as pool:
            one, two, both = median_times([alone, shared, partial(side_by_side, pool, alone)])
        yield {
            "Data": f"{rows:,} × {predictors}",
            "One thread": duration(one),
            "Two threads": duration(two),
            "Times faster": marked(f"{one / two:.2f}", one / two < GOAL),
            "Side by side": f"{2 * one / both:.2f}",
        }
