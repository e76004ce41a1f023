import numpy as np
import pandas as pd

from bench.comparison import mean_of, mean_rows, ours, set_rows, settings, theirs
from bench.rows import marked, speedup

TASK = "reference"
IS_TIMED = True

TITLE = "Prediction with interactions"
NOTE = f"""Held-out RMSE of `SplineRegressor(interactions="auto", n_average=24)` over that of each
column, on the same sets, which were in view when its defaults were chosen. "Additive" is ours
without interactions, and the goal for each set is 1.02 of that. Ridge or LightGBM is the better of
the two, set by set. EBM and APLR are slow, and a blank is a set that they have not been run on:
means are over the others. "Times faster" compares the CPU time of a fit on one thread. The peers'
times were taken beside other work, so they are rough.

{settings(TASK, "EBM", "APLR")}"""

GOALS = {"earth": 0.82, "Ridge or LightGBM": 0.96, "EBM": 0.97, "APLR": 0.97}
SPEED_GOALS = {"EBM": 100, "APLR": 30}


def table():
    own = ours(TASK, interactions="auto", n_average=24)
    losses = {
        "Additive": ours(TASK, n_average=24).loss,
        **{peer: theirs(TASK, peer).loss for peer in ("earth", "earth, more terms")},
        "Ridge or LightGBM": np.minimum(theirs(TASK, "Ridge").loss, theirs(TASK, "LightGBM").loss),
        **{peer: theirs(TASK, peer).loss for peer in SPEED_GOALS},
    }
    ratios = pd.DataFrame({name: own.loss / loss for name, loss in losses.items()})
    yield from set_rows(TASK, ratios, {"Additive": 1.02})
    yield from mean_rows(ratios, GOALS)
    speeds = {"Data": "*Times faster, geometric mean*"}
    for peer, goal in SPEED_GOALS.items():
        if ratio := mean_of(theirs(TASK, peer).seconds / own.seconds):
            speeds[peer] = f"{marked(speedup(ratio), ratio < goal)} (goal {goal})"
    yield speeds
