"""Fasting and two-hour glucose on body composition, where totals are sums of parts.

    python examples/body_composition.py nhanes_dxa_ogtt.csv

The file is a table of NHANES variables (CDC): LBXGLU, LBXGLT, and predictors whose names start
with BMX, DX or RI. This example needs pandas.
"""

import sys

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold, cross_val_predict

import splinefast as sf


def main(path: str) -> None:
    table = pd.read_csv(path)
    X, Y = table.filter(regex="^(BMX|DX|RI)"), table[["LBXGLU", "LBXGLT"]]

    # The survey rounds each total, so no column is an exact sum, and the default keeps them all.
    # The pivots show a gap between the real directions and the rounding.
    pivots = np.sort(sf.ABSRegressor().fit(X, Y).pivots_)[::-1]
    last = np.argmax(pivots[:-1] / pivots[1:])
    rtol = np.sqrt(pivots[last] * pivots[last + 1])
    fall = f"from {pivots[last]:.1e} to {pivots[last + 1]:.1e}"
    print(f"After {last + 1} of {X.shape[1]} predictors, the pivots fall {fall}.\n")

    for model in sf.ABSRegressor(), sf.ABSRegressor(rtol=rtol):
        held_out = cross_val_predict(model, X, Y, cv=KFold(5, shuffle=True, random_state=0))
        errors = np.sqrt(((Y - held_out) ** 2).mean())
        model.fit(X, Y)
        print(f"rtol={model.rtol or 1e-13:.0e}: rank {model.rank_}")
        for name, ranking, values in zip(Y, model.ranking_, model.standardized_coef_, strict=True):
            largest = ", ".join(f"{X.columns[index]} {values[index]:.3g}" for index in ranking[:4])
            print(
                f"  {name}: held-out RMSE {errors[name]:.2f}; standardised coefficients {largest}"
            )
    print("\nSums of other columns, up to rounding:", ", ".join(X.columns[model.dependent_]))


if __name__ == "__main__":
    main(sys.argv[1])
