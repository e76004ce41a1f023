"""The main job: blood glucose and disease progression from nine correlated measurements.

    python examples/diabetes.py [figure.png]

The data are from Efron, Hastie, Johnstone and Tibshirani (2004), as shipped with scikit-learn.
This example needs pandas, and matplotlib for the figure.
"""

import sys

import numpy as np
import pandas as pd
from sklearn.datasets import load_diabetes
from sklearn.model_selection import KFold, cross_val_predict

import splinefast as sf

NAMES = {
    "s1": "cholesterol",
    "s2": "ldl",
    "s3": "hdl",
    "s4": "ratio",
    "s5": "triglycerides",
    "s6": "glucose",
    "target": "progression",
}
MODELS = {
    "Linear regression": sf.ABSRegressor(),
    "PCR": sf.PCRegressor(),
    "PCA spline": sf.PCASplineRegressor(),
    "PCA spline, two-stage": sf.PCASplineRegressor(method="two-stage"),
    "Spline in the predictors": sf.BiresponseSplineRegressor(),
}


def describe(model: sf.PCASplineRegressor) -> None:
    components = [f"PC{index + 1}" for index in range(model.n_components_)]
    loadings = pd.DataFrame(model.loadings_, components, model.feature_names_in_)
    print("Components: shares of the variance, and correlations with the predictors")
    print(loadings.assign(share=model.explained_variance_ratio_).round(2).to_string())
    for response, knots, gcv in zip(
        ("glucose", "progression"), model.knots_, model.gcv_, strict=True
    ):
        placed = {
            name: own.round(2).tolist()
            for name, own in zip(components, knots, strict=True)
            if len(own)
        }
        print(f"\n{response}: GCV {gcv:.1f}, knots {placed or 'none'}")
    print(f"\n{model.equation(digits=4)}")


def draw(model: sf.PCASplineRegressor, path: str) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 5.2), layout="constrained")
    for row, response in zip(figure.subplots(2, 3), ("glucose", "progression"), strict=True):
        model.plot_effects(response=response, ax=row[:2])
        model.plot_qq(response=response, ax=row[2])
    figure.savefig(path, dpi=90)
    print(f"\nSaved the largest effects and the residuals in {path}")


def main(path: str | None = None) -> None:
    X = load_diabetes(as_frame=True, scaled=False).frame.rename(columns=NAMES)
    Y = pd.concat([X.pop("glucose"), X.pop("progression")], axis=1)
    model = sf.PCASplineRegressor().fit(X, Y)
    describe(model)

    folds = KFold(10, shuffle=True, random_state=0)
    errors = {
        name: np.sqrt(((Y - cross_val_predict(rival, X, Y, cv=folds)) ** 2).mean())
        for name, rival in MODELS.items()
    }
    print(f"\nTen-fold cross-validated RMSE\n{pd.DataFrame(errors).T.round(2)}")
    if path:
        draw(model, path)


if __name__ == "__main__":
    main(*sys.argv[1:])
