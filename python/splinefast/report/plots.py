"""Plots of plain arrays. Each draws on `ax`, or on a new figure, and returns the axes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from scipy import special

from splinefast._inputs import Array, IntArray
from splinefast.report.text import printable

Panel: TypeAlias = Any

GREY = "0.45"
_LONGEST_LABEL = 32
# More names than this do not fit along an axis.
_MOST_NAMES = 24
# Past this many, points are thinned or drawn as an image, which keeps a vector file small.
MOST_POINTS = 5000
# In matplotlib's default cycle.
_COLOURS = 10
_MOST_COLUMNS = 6  # of panels
_MOST_DOTS = 40  # on a curve, before they run together
# Errors that span more than this factor get a log scale.
_WIDEST_LINEAR = 20
# Loadings are a curve if their steps are under this share of their spread.
_SMOOTH_STEP = 0.3
# A calibration's bins each have at least this many rows, where there are enough.
_BIN_ROWS, _MOST_BINS = 20, 10
_NORMAL_95 = 1.96


def new_axes(rows: int = 1, columns: int = 1, **options: Any) -> Any:
    """The axes of a new figure."""
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError("plots need matplotlib: pip install 'splinefast[plot]'") from error
    return pyplot.subplots(rows, columns, layout="constrained", **options)[1]


def panels(count: int, axes: Any, height: float = 1) -> list[Panel]:
    """Axes for `count` plots: the first of those given, or a new grid, of a relative height."""
    if axes is not None:
        given = list(np.ravel(axes))
        if len(given) < count:
            raise ValueError(f"ax has {len(given)} axes, but there are {count} plots")
        return given[:count]
    columns = min(math.ceil(math.sqrt(count)), _MOST_COLUMNS) if count > 3 else count
    rows = math.ceil(count / columns)
    size = 3 * columns + 0.4, 2.3 * height * rows + 0.4
    grid = list(new_axes(rows, columns, figsize=size, squeeze=False).flat)
    for spare in grid[count:]:
        spare.remove()
    return grid[:count]


def _shortened(name: str, longest: int = _LONGEST_LABEL) -> str:
    name, half = printable(name), longest // 2
    return name if len(name) <= longest else f"{name[: half - 1]}…{name[-half:]}"


def literal(name: str, longest: int = _LONGEST_LABEL) -> str:
    """A user's name as a label: short enough to fit, and never read as mathematics."""
    return _shortened(name, longest).replace("$", r"\$")


def labelled(ax: Panel, x: str, y: str, *, counts: bool = False) -> Panel:
    ax = new_axes() if ax is None else ax
    # LaTeX, if the user has turned it on, would read a name as its own source.
    ax.set_xlabel(x, usetex=False)
    ax.set_ylabel(y, usetex=False)
    ax.spines[["top", "right"]].set_visible(False)
    if counts:
        ax.locator_params(axis="x", integer=True)
    return ax


def scatter(ax: Panel, x: Array, y: Array) -> None:
    step = math.ceil(len(x) / MOST_POINTS)
    opacity = float(np.clip(8 / math.sqrt(len(x) / step), 0.15, 0.7))
    ax.scatter(x[::step], y[::step], s=10, color=GREY, alpha=opacity, linewidths=0)


def mark(ax: Panel, x: Any, y: Any, color: Any = "C3") -> None:
    ax.plot(x, y, "o", color=color, markerfacecolor="white", markeredgewidth=1.5, zorder=4)


def legend(ax: Panel, handles: Sequence[Any], labels: Sequence[Any], title: str = "") -> None:
    """Beside the axes, where it hides neither data nor a title. Labels are shown as they are."""
    place = {"loc": "upper left", "bbox_to_anchor": (1, 1)}
    # Set afterwards, as matplotlib would hide a label that starts with an underscore.
    box = ax.legend(handles, [""] * len(handles), frameon=False, fontsize="small", **place)
    box.set_title(title)
    for text, label in zip([box.get_title(), *box.get_texts()], [title, *labels], strict=True):
        text.set(text=_shortened(str(label)), parse_math=False, usetex=False)


def _legend_if_few(ax: Panel, lines: Sequence[Any], labels: Sequence[str]) -> None:
    if 1 < len(lines) <= _MOST_NAMES:
        legend(ax, lines, labels)


def error_curves(
    x: Array | IntArray,
    curves: Array,
    labels: Sequence[str],
    marked: Any,
    names: tuple[str, str],
    ax: Panel = None,
) -> Panel:
    """An error, such as GCV, for each row of `curves`, with a mark at each one's chosen x."""
    is_count = x.dtype.kind == "i"
    ax = labelled(ax, literal(names[0]), names[1], counts=is_count)
    curves = np.where(np.isfinite(curves), curves, np.nan)
    lines = ax.plot(x, curves.T, marker="." if is_count and len(x) <= _MOST_DOTS else None)
    for line, curve, chosen in zip(lines, curves, np.broadcast_to(marked, len(lines)), strict=True):
        mark(ax, x[x == chosen], curve[x == chosen], line.get_color())
    for line in lines[_COLOURS:]:
        line.set_linestyle(":")
    if np.fmax.reduce(curves, axis=None) > _WIDEST_LINEAR * np.fmin.reduce(curves, axis=None) > 0:
        ax.set_yscale("log")
    _legend_if_few(ax, lines, labels)
    return ax


def scree(shares: Array, ax: Panel = None) -> Panel:
    """Each component's share of the predictors' variance, and the running total."""
    ax = labelled(ax, "component", "share of variance", counts=True)
    numbers = np.arange(1, len(shares) + 1)
    bars = ax.bar(numbers, shares, color="C0")
    (line,) = ax.plot(numbers, np.cumsum(shares), color="C1", marker=".")
    ax.set(xlim=(0.4, len(shares) + 0.6), ylim=(0, 1.03))
    _legend_if_few(ax, [bars, line], ["each", "cumulative"])
    return ax


def loadings(values: Array, labels: Sequence[str], names: Sequence[str], ax: Panel = None) -> Panel:
    """Each row of (components, predictors): as bars if few, lines if smooth, or a heat map."""
    ax = labelled(ax, "", "loading")
    places, shown = np.arange(len(names)), _named_places(np.abs(values).max(axis=0))
    texts = [literal(names[place]) for place in shown]
    ax.set_xticks(shown, texts, rotation=90, fontsize="small", usetex=False)
    if len(names) <= _MOST_NAMES:
        width = 0.8 / len(values)
        marks = [
            ax.bar(places - 0.4 + (index + 0.5) * width, row, width)
            for index, row in enumerate(values)
        ]
    elif np.diff(values).std() < _SMOOTH_STEP * values.std():
        marks = ax.plot(places, values.T, linewidth=1.2)
    else:
        limit = np.abs(values).max()
        options = {"cmap": "RdBu_r", "aspect": "auto", "interpolation": "nearest"}
        image = ax.imshow(values, vmin=-limit, vmax=limit, **options)
        ax.figure.colorbar(image, ax=ax, label="loading")
        ax.set(ylabel="", yticks=range(len(labels)), yticklabels=labels)
        return ax
    ax.axhline(0, color=GREY, linewidth=0.8)
    _legend_if_few(ax, marks, labels)
    return ax


def _named_places(sizes: Array) -> list[int]:
    """The places with the largest values that are far enough apart to be named."""
    gap = 1 if len(sizes) <= _MOST_NAMES else len(sizes) / _MOST_NAMES / 1.3
    shown: list[int] = []
    for place in np.argsort(-sizes, kind="stable").tolist():
        if all(abs(place - other) >= gap for other in shown):
            shown.append(place)
    return sorted(shown)


def residuals(fitted: Array, standardized: Array, response: str, ax: Panel = None) -> Panel:
    """Standardised residuals against fitted values."""
    ax = labelled(ax, f"fitted {literal(response)}", "standardised residual")
    scatter(ax, fitted, standardized)
    ax.axhline(0, color="C0", linewidth=1)
    return ax


def normal_quantiles(standardized: Array, ax: Panel = None) -> Panel:
    """The Q-Q plot of standardised residuals."""
    ax = labelled(ax, "normal quantile", "standardised residual")
    ordered = np.sort(standardized[np.isfinite(standardized)])
    quantiles = special.ndtri((np.arange(len(ordered)) + 0.5) / len(ordered))
    ax.plot(quantiles, ordered, ".", color=GREY, rasterized=len(ordered) > MOST_POINTS)
    ax.axline((0, 0), slope=1, color="C0", linewidth=1)
    return ax


def calibration(chances: Array, occurs: Any, names: Sequence[str], ax: Panel = None) -> Panel:
    """For (rows, classes) arrays: the share of occurrences in bins of equal counts of rows."""
    ax, lines = labelled(ax, "predicted probability", "observed share"), []
    count = int(np.clip(len(chances) // _BIN_ROWS, 1, _MOST_BINS))
    for own, seen in zip(chances.T, occurs.T, strict=True):
        bins = np.array_split(np.argsort(own, kind="stable"), count)
        x, y, counts = np.transpose(
            [(own[rows].mean(), seen[rows].mean(), len(rows)) for rows in bins]
        )
        # The floor keeps a share of 0 or 1 from looking certain.
        margins = _NORMAL_95 * np.sqrt(np.maximum(y * (1 - y), 1 / counts) / counts)
        lines.append(
            ax.errorbar(x, y, [np.minimum(margins, y), np.minimum(margins, 1 - y)], marker="o")
        )
    ax.axline((0, 0), slope=1, color=GREY, linewidth=1, linestyle=":")
    _legend_if_few(ax, lines, names)
    return ax
