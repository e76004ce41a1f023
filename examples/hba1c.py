"""The odds of an HbA1c of 6.5% or more, the usual threshold for diabetes, by body composition.

    python examples/hba1c.py nhanes_dxa.csv [figure.png]

The file is a table of NHANES variables (CDC): LBXGH and those in NAMES. The survey's weights are
not used, so the results describe its participants. This example needs pandas and matplotlib.
"""

import sys

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import splinefast as sf

NAMES = {
    "RIDAGEYR": "age",
    "RIAGENDR": "sex",
    "BMXBMI": "BMI",
    "BMXWAIST": "waist (cm)",
    "DXDTRPF": "trunk fat (%)",
    "DXDLLPF": "left leg fat (%)",
}
CURVES = ["age", "waist (cm)", "trunk fat (%)", "left leg fat (%)"]


def main(table_path: str, figure_path: str | None = None) -> None:
    table = pd.read_csv(table_path)
    X = table[list(NAMES)].rename(columns=NAMES)
    X["sex"] = X["sex"].map({1: "male", 2: "female"})
    y = np.where(table["LBXGH"] >= 6.5, "raised", "normal")
    model = sf.SplineClassifier(include=["age", "sex"]).fit(X, y)
    print(model.summary())

    ratios = {}
    for name in CURVES:
        lower, upper = X[name].quantile([0.25, 0.75])
        log_odds = model.effect_interval(name, [upper], reference=lower)
        ratios[f"{name}: {upper:g} against {lower:g}"] = np.exp(log_odds.to_frame().iloc[0])
    print("\nOdds ratios between the quartiles, given the other predictors, with 95% intervals")
    print(pd.DataFrame(ratios).T.round(2).to_string())

    if figure_path:
        figure = Figure(figsize=(13, 3.4), layout="constrained")
        medians = X[CURVES].median().to_dict()
        model.plot_effects(CURVES, reference=medians, ax=figure.subplots(1, len(CURVES)))
        figure.savefig(figure_path, dpi=100)
        print(f"\nSaved the odds ratios against each median in {figure_path}")


if __name__ == "__main__":
    main(*sys.argv[1:])
