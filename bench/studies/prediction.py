import pandas as pd

from bench.comparison import mean_rows, ours, set_rows, settings, shapes, theirs

TASK, WIDE = "reference", 13
PEERS = "earth", "earth, more terms", "LightGBM"

TITLE = "Prediction on public data"
NOTE = f"""Held-out RMSE over that of ridge regression, so lower is better. **The defaults were
chosen with these sets in view**, so expect a smaller gain on other data. Wide sets have {WIDE}
predictors or more. The goal for each of them is 1.03, or 1 with averaging.

{settings(TASK, "Ridge", *PEERS)}"""

GOALS = {"`SplineRegressor`": 0.96, "`n_average=24`": 0.93, "`PCASplineRegressor`": 0.98}
LIMITS = {"`SplineRegressor`": 1.03, "`n_average=24`": 1, "`PCASplineRegressor`": 1.03}


def table():
    figures = {
        "`SplineRegressor`": ours(TASK),
        "`n_average=24`": ours(TASK, n_average=24),
        "`PCASplineRegressor`": ours(TASK, "PCASplineRegressor"),
        **{peer: theirs(TASK, peer) for peer in PEERS},
    }
    ridge = theirs(TASK, "Ridge").loss
    ratios = pd.DataFrame({name: own.loss / ridge for name, own in figures.items()})
    wide = ratios.loc[[name for name, shape in shapes(TASK).items() if shape[1] >= WIDE]]
    narrow = ratios.drop(wide.index)
    yield from set_rows(TASK, wide, LIMITS)
    yield from mean_rows(wide, GOALS, "Geometric mean, wide")
    yield from set_rows(TASK, narrow)
    yield from mean_rows(narrow, name="Geometric mean, narrow")
