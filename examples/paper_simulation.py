"""A reconstruction of the simulation in Islamiyati et al. (2022), with held-out errors.

    python examples/paper_simulation.py [figure.png] [repeats]

Three uniform predictors have correlations of about 0.75. The component models keep two components.
This example needs matplotlib.
"""

import sys

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from scipy.special import ndtr

import splinefast as sf

SIZES = (10, 30, 50, 100, 150)
MODELS = {
    "Linear": sf.ABSRegressor(),
    "PCR": sf.PCRegressor(2),
    "PCA spline, two-stage": sf.PCASplineRegressor(2, method="two-stage"),
    "PCA spline, scores": sf.PCASplineRegressor(2),
    "Spline in the predictors": sf.SplineRegressor(),
}


def simulate(random: np.random.Generator, rows: int) -> tuple[np.ndarray, np.ndarray]:
    # Normal scores with this correlation give uniform ones with about 0.75.
    t = ndtr(random.multivariate_normal(np.zeros(3), 0.765 + 0.235 * np.eye(3), rows))
    t1, t2, t3 = t.T
    mean = 0.6 * t1**2 + 2 * t1 + 3 + 3 * np.sin(2 * np.pi * t2) + 5 + 2 * np.sin(np.pi * t3)
    return t, mean + random.normal(0, 0.5, rows)


def held_out_errors(random: np.random.Generator, rows: int) -> list[float]:
    (X, y), (new_X, new_y) = simulate(random, rows), simulate(random, 1000)
    return [np.mean((model.fit(X, y).predict(new_X) - new_y) ** 2) for model in MODELS.values()]


def main(path: str = "paper_simulation.png", repeats: str = "100") -> None:
    random = np.random.default_rng(0)
    errors = np.array([[held_out_errors(random, n) for _ in range(int(repeats))] for n in SIZES])

    print(f"{'Median held-out MSE at n =':26}", *(f"{n:6}" for n in SIZES))
    figure = Figure(figsize=(9, 4.5), layout="constrained")
    ax = figure.subplots()
    for index, name in enumerate(MODELS):
        print(f"{name:26}", *(f"{value:6.2f}" for value in np.median(errors[..., index], axis=1)))
        ax.boxplot(
            errors[..., index].T,
            positions=np.arange(len(SIZES)) + (index - 2) * 0.16,
            widths=0.13,
            patch_artist=True,
            boxprops={"facecolor": f"C{index}"},
            medianprops={"color": "black"},
            flierprops={"markersize": 2},
        )
    ax.axhline(0.25, color="grey", linestyle=":")
    ax.set_xticks(range(len(SIZES)), map(str, SIZES))
    ax.set(yscale="log", xlabel="Training rows", ylabel="Held-out MSE (dotted: the noise)")
    ax.legend(handles=[Patch(color=f"C{index}", label=name) for index, name in enumerate(MODELS)])
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    main(*sys.argv[1:])
