"""Plots of a calibration: its scores, its coefficients and its predictions."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from splinefast._inputs import Array, Data, as_columns, as_floats, require_finite
from splinefast.data.source import Rows
from splinefast.inference.outliers import t2_limit
from splinefast.model.model import Model
from splinefast.report.model_plots import chosen_components
from splinefast.report.plots import GREY, MOST_POINTS, Panel, labelled, literal

_ELLIPSE_POINTS = 200
_NUMBER_IN_NAME = re.compile(r"(\D*)(\d+(?:\.\d+)?)(\D*)")


def scores(
    model: Model[Any], rows: Rows | None, X: Array | None, components: Any, level: float, ax: Panel
) -> Panel:
    """Of any kept rows and any new ones. A single component is drawn against the rows' order."""
    projection, chosen = model.projection, chosen_components(model, components, 2)
    if len(chosen) not in (1, 2) or len(set(chosen)) < len(chosen):
        raise ValueError(f"components must be one or two different positions, not {chosen}")
    if X is None:
        _require_rows(rows, "X")
    limit = t2_limit(len(chosen), model.attribute("n_samples_"), level)
    radii = np.sqrt(limit * projection.variances[chosen])
    names = [f"component {at + 1} ({projection.shares[at]:.1%} of X)" for at in chosen]
    ax = labelled(ax, *(names if len(chosen) == 2 else ["row", *names]))

    training = None if rows is None else rows.X
    for own, colour, label in (training, GREY, "training"), (X, "C1", "given"):
        if own is not None:
            values = projection.scores(own)[:, chosen].T
            x = values[0] if len(chosen) == 2 else np.arange(len(own))
            _points(ax, x, values[-1], colour, label)
    style = {"color": "C0", "linewidth": 1, "label": f"{100 * level:g}% limit"}
    if len(chosen) == 2:
        angles = np.linspace(0, 2 * np.pi, _ELLIPSE_POINTS)
        ax.plot(radii[0] * np.cos(angles), radii[1] * np.sin(angles), **style)
    else:
        ax.hlines([-radii[0], radii[0]], 0, 1, transform=ax.get_yaxis_transform(), **style)
    ax.legend(frameon=False, fontsize="small", loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def coefficients(model: Model[Any], wavelengths: Data, at: int, ax: Panel) -> Panel:
    """One response's, in the data's units."""
    slopes, labels = model.function.slopes[at], model.schema.input_columns.labels
    if wavelengths is None:
        x, name = _places(labels, bool(model.schema.predictors.names))
    else:
        x, name = as_floats(wavelengths, "wavelengths"), "wavelength"
        if x.shape != slopes.shape:
            raise ValueError(f"wavelengths must have shape {slopes.shape}, not {x.shape}")
        require_finite(x, "wavelengths")
    ax = labelled(ax, name, f"coefficient for {literal(model.schema.responses.labels[at])}")
    order = np.argsort(x, kind="stable")
    ax.plot(x[order], slopes[order], color="C0", marker="." if len(x) == 1 else None)
    ax.axhline(0, color=GREY, linewidth=0.8)
    return ax


def predictions(
    model: Model[Any], rows: Rows | None, X: Array | None, y: Data, at: int, ax: Panel
) -> Panel:
    """For the given rows, or else the training rows."""
    if (X is None) != (y is None):
        raise ValueError("give both X and y, or neither for the training rows")
    responses, weights, label = model.schema.responses, None, "RMSE"
    if X is None:
        rows = _require_rows(rows, "X and y")
        X, Y, weights, label = rows.X, rows.Y, rows.weights, "training RMSE"
    elif (Y := as_columns(y, "y", len(X))).shape[1] != responses.count:
        raise ValueError(f"y has {Y.shape[1]} columns, but the model has {responses.count}")
    measured, predicted = Y[:, at], model.function(X, "continue", 0)[:, at]
    name = literal(responses.labels[at])
    ax = labelled(ax, f"measured {name}", f"predicted {name}")
    _points(ax, measured, predicted, GREY)
    ends = min(measured.min(), predicted.min()), max(measured.max(), predicted.max())
    ax.plot(ends, ends, color="C0", linewidth=1)
    error = np.sqrt(np.average((predicted - measured) ** 2, weights=weights))
    ax.text(0.03, 0.97, f"{label} {error:.3g}", transform=ax.transAxes, va="top")
    return ax


def _places(labels: list[str], are_names: bool) -> tuple[Array, str]:
    """The numbers in names such as "nm900" if nothing else differs, and otherwise positions."""
    parts = [match.groups() for label in labels if (match := _NUMBER_IN_NAME.fullmatch(label))]
    if are_names and len(parts) == len(labels) and len({own[::2] for own in parts}) == 1:
        unit = (parts[0][0] + parts[0][2]).strip(" _.-")
        return np.array([float(own[1]) for own in parts]), literal(unit) or "wavelength"
    return np.arange(len(labels), dtype=float), "predictor"


def _require_rows(rows: Rows | None, arguments: str) -> Rows:
    if rows is None:
        raise ValueError(
            f"this model has not kept its training rows: pass {arguments}, or call "
            "restore_rows(X, y) first"
        )
    return rows


def _points(ax: Panel, x: Any, y: Array, colour: str, label: str | None = None) -> None:
    """All of them, as thinning could drop the outliers that these plots are for."""
    style = {"s": 14, "alpha": 0.7, "linewidths": 0, "rasterized": len(y) > MOST_POINTS}
    ax.scatter(x, y, color=colour, label=label, **style)
