import numpy as np
import pandas as pd

from bench.comparison import mean_rows, ours, set_rows, settings, theirs

TASK = "classes"
PEERS = {"Logit": 0.94, "earth": 1, "bam": 1, "Boosting": 1}

TITLE = "Prediction of classes"
NOTE = f"""Held-out log-loss of `SplineClassifier()` over each peer's, on raw tables that were in
view when the defaults were chosen. The goal for each table is 1.05 of the logit's. The last column
is for `interactions="auto"`, over the better of the logit and boosting. The logit, earth and `bam`
get a one-hot, mean-imputed copy. earth and `bam` fail badly on brca, which dominates their means. A
blank is a table that a peer cannot fit or has not been run on.

{settings(TASK, *PEERS)}"""


def table():
    losses = {peer: theirs(TASK, peer).loss for peer in PEERS}
    own = ours(TASK, "SplineClassifier").loss
    ratios = pd.DataFrame({peer: own / loss for peer, loss in losses.items()})
    paired = ours(TASK, "SplineClassifier", interactions="auto").loss
    ratios["With interactions"] = paired / np.minimum(losses["Logit"], losses["Boosting"])
    yield from set_rows(TASK, ratios, {"Logit": 1.05})
    yield from mean_rows(ratios, PEERS | {"With interactions": 1})
