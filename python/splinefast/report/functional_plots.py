"""Pictures of functional components, coefficient curves and class maps."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from splinefast._inputs import Array, IntArray
from splinefast.curves.spatial import gathered
from splinefast.report.plots import legend, new_axes

if TYPE_CHECKING:
    from collections.abc import Sequence

    from matplotlib.axes import Axes

_MARKERS = "os^Dv<>"  # seven, so that pairs with the ten colours repeat late


def _panels(ax: Any, count: int, height: float) -> list[Axes]:
    """The caller's axes, or a new column of `count`."""
    if ax is not None:
        panels = list(np.ravel(ax))
        if len(panels) != count:
            raise ValueError(f"ax must hold {count} axes, one per panel, not {len(panels)}")
        return panels
    size = 7.5, 0.8 + height * count
    return list(new_axes(count, figsize=size, sharex=True, squeeze=False).flat)


def _plot_curves(
    times: Array,
    curves: Array,
    labels: Sequence[Any],
    title: str,
    names: Sequence[str] | None,
    ax: Any,
) -> list[Axes]:
    variables = curves.shape[1]
    if names is None:
        names = [f"variable {index}" for index in range(variables)]
    if len(names) != variables:
        raise ValueError(f"names must hold {variables} names, one per variable, not {len(names)}")
    panels = _panels(ax, variables, height=2.4)
    for index, (panel, name) in enumerate(zip(panels, names, strict=True)):
        panel.axhline(0, color="0.8", linewidth=0.8)
        lines = [panel.plot(times, row[index], color=f"C{i}")[0] for i, row in enumerate(curves)]
        panel.set_ylabel(str(name), parse_math=False, usetex=False)
        panel.margins(x=0)
        if index == 0 and lines:
            legend(panel, lines, labels, title)
    panels[-1].set_xlabel("time")
    return panels


def plot_components(
    times: Array,
    components: Array,
    shares: Array,
    *,
    names: Sequence[str] | None = None,
    ax: Any = None,
) -> list[Axes]:
    """Draw (components, variables, times) curves, with one panel, or one of `ax`, per variable."""
    labels = [f"{number} ({share:.1%})" for number, share in enumerate(shares, 1)]
    return _plot_curves(times, components, labels, "component", names, ax)


def plot_coefficients(
    times: Array,
    curves: Array,
    classes: Any,
    *,
    names: Sequence[str] | None = None,
    ax: Any = None,
) -> list[Axes]:
    """Draw (classes, variables, times) coefficients of the log odds against the last class."""
    return _plot_curves(times, curves[:-1], classes[:-1], f"against {classes[-1]}", names, ax)


def plot_class_map(
    grid: Array,
    probabilities: Array,
    coords: Array,
    labels: IntArray,
    classes: Any,
    *,
    lonlat: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """Draw sites by class, over the most probable class at each point of a (cells, cells, 2) grid.

    `labels` index `classes`. The colour fades as the lead over the next class shrinks.
    """
    (panel,) = _panels(ax, 1, height=4.8)
    from matplotlib.colors import to_rgba_array

    colours = to_rgba_array([f"C{index}" for index in range(len(classes))])
    ranked = np.sort(probabilities, axis=-1)
    image = colours[probabilities.argmax(axis=-1)]
    image[..., 3] = 0.08 + 0.5 * (ranked[..., -1] - ranked[..., -2])
    (left, bottom), (right, top) = grid[0, 0], grid[-1, -1]
    # A degree of longitude shortens toward the poles.
    aspect = 1 / np.cos(np.radians((bottom + top) / 2)) if lonlat else 1
    extent = left, right, bottom, top
    panel.imshow(image, origin="lower", extent=extent, aspect=aspect, interpolation="bilinear")
    if lonlat and (moved := gathered(coords) if len(coords) else coords.copy()) is not coords:
        coords = moved
        panel.xaxis.set_major_formatter(
            lambda x, _: f"{180 - (180 - x) % 360:g}".replace("-", "\N{MINUS SIGN}")
        )
    handles = []
    for index, colour in enumerate(colours):
        x, y = coords[labels == index].T
        marker = _MARKERS[index % len(_MARKERS)]
        handles.append(panel.scatter(x, y, color=colour, marker=marker, edgecolors="white"))
    legend(panel, handles, classes, "class")
    panel.set(xlabel="longitude" if lonlat else "x", ylabel="latitude" if lonlat else "y")
    return panel
