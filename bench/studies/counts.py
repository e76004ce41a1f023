from bench.comparison import mean_rows, ours, set_rows, settings, theirs

TASK = "counts"

TITLE = "Prediction of counts"
NOTE = f"""Held-out deviance of `SplineRegressor(family="poisson")` over that of a Poisson GLM on a
one-hot copy. These tables were in view when the defaults were chosen.

{settings(TASK, "GLM")}"""


def table():
    ratios = (ours(TASK, family="poisson").loss / theirs(TASK, "GLM").loss).to_frame("GLM")
    yield from set_rows(TASK, ratios)
    yield from mean_rows(ratios, {"GLM": 0.97})
