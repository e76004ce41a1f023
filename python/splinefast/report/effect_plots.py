"""Plots of a model's effects and surfaces."""

from __future__ import annotations

from typing import Any

import numpy as np

from splinefast._inputs import Array
from splinefast._times import as_dates
from splinefast.data.columns import is_sequence
from splinefast.data.new_rows import places_along
from splinefast.data.schema import Schema
from splinefast.data.source import Rows
from splinefast.inference.bends import Limits
from splinefast.inference.intervals import effect_band
from splinefast.model.effects import latent_of, pairs_of
from splinefast.model.model import Model
from splinefast.report import plots
from splinefast.report.labels import margin_labels
from splinefast.report.plots import Panel, literal
from splinefast.terms.lookups import Margin

_PLOTTED_EFFECTS = 12
_CURVE_POINTS = 200
_MOST_LEVELS, _MOST_SLICES = 30, 5
_LEVEL_LETTERS, _LEVELS_HEIGHT = 16, 1.4  # the second makes room for upright names
_MOST_FLATTENING = 3
# Partial residuals beyond these quantiles are off the scale, so that they do not flatten the curve.
_SHOWN_SHARES = 0.025, 0.975


def effects(
    model: Model[Any],
    predictors: Any,
    at: int,
    level: float | None,
    rows: Rows | None,
    references: Any,
    ax: Any,
) -> list[Panel]:
    """With partial residuals if there are rows. Nothing else depends on those."""
    schema, columns, family = model.schema, model.schema.input_columns, model.family
    if predictors is None:
        sizes = model.seen.responses[at].importances()[schema.tested[1]]
        order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
        chosen = order[: _PLOTTED_EFFECTS if ax is None else np.size(ax)].tolist()
    else:
        keys = predictors if is_sequence(predictors) else [predictors]
        chosen = [columns.index(key, "predictors") for key in keys]
    if not chosen:
        raise ValueError("there is no effect to plot: no predictor is listed or in the model")
    origins, residuals = columns.each(references or {}, "reference", None), None
    if rows is not None and family.ratio is None:
        inputs = schema.inputs(rows.X, rows.threads)
        residuals = inputs, rows.Y[:, at] - latent_of(model, inputs, rows)[:, at]
    has_levels = any(index in schema.levels for index in chosen)
    panels = plots.panels(len(chosen), ax, _LEVELS_HEIGHT if has_levels else 1)
    limits = np.array(
        [
            _effect(model, at, index, level, residuals, origins[index], panel)
            for index, panel in zip(chosen, panels, strict=True)
        ]
    )
    # One scale shows which effects are large, unless it would flatten the others.
    spans, is_ratio = np.ptp(limits, axis=1), [panel.get_yscale() == "log" for panel in panels]
    if np.ptp(limits) <= _MOST_FLATTENING * spans.min():
        limits[:] = limits.min(), limits.max()
    for panel, (lower, upper), is_log in zip(panels, limits, is_ratio, strict=True):
        if upper > lower:
            ends = np.array([lower, upper]) + np.array([-1, 1]) * (upper - lower) / 20
            panel.set_ylim(*(np.exp(ends.clip(-50, 50)) if is_log else ends))
        if ax is None and not panel.get_subplotspec().is_first_col() and len(set(is_ratio)) == 1:
            panel.set_ylabel("")
    return panels


def _effect(
    model: Model[Any],
    at: int,
    index: int,
    level: float | None,
    residuals: tuple[Array, Array] | None,
    reference: Any,
    ax: Panel,
) -> Array:
    """Returns the least and the greatest height that should be seen."""
    schema, spline, family = model.schema, model.fits[at].spline, model.family
    origin = (
        None if reference is None else places_along(schema, index, reference, "reference").item()
    )
    is_ratio, levels, knots = (
        origin is not None and family.ratio,
        schema.levels.get(index),
        spline.part(index).knots()[0],
    )
    if levels is None:
        # Each side of a knot gets a point, so that steps are upright.
        lower, upper = model.seen.ranges()[index]
        x = np.unique(
            np.hstack(
                [np.linspace(lower, upper, _CURVE_POINTS), knots, np.nextafter(knots, -np.inf)]
            ).clip(lower, upper)
        )
    else:
        x = np.sort(np.argsort(-levels.shares, kind="stable")[:_MOST_LEVELS]).astype(float)
    shift = 0 if origin is None else spline.effect(index, np.array([origin]), "continue")[0]
    values, widths = spline.effect(index, x, "continue") - shift, None
    if level is not None:
        widths = effect_band(model, at, index, x, "continue", level, origin)[1]
    ends = values + np.outer([-1, 1], np.zeros(len(x)) if widths is None else widths)
    seen = values
    if widths is not None and (finite := widths[np.isfinite(widths)]).size:
        # A band that flares where rows are few runs off the panel.
        shown = np.minimum(widths, np.median(finite) * (1 if levels is None else 2))
        seen = np.append(values - shown, values + shown)

    response = literal(schema.responses.labels[at])
    label = (
        f"{family.ratio},\n{response}"
        if is_ratio
        else f"effect on {family.link}\n{response}".replace(" \n", "\n")
    )
    plots.labelled(ax, literal(schema.input_columns.labels[index]), label)
    if family.ratio is None and _is_offset(model, at, index):
        ax.set_title("offset by correlated predictors", fontsize="x-small")
    if is_ratio:
        values, ends = np.exp(values), np.exp(ends.clip(-50, 50))
        ax.set_yscale("log")
        is_short = np.ptp(seen) < np.log(100)
        ax.yaxis.get_major_locator().set_params(subs=(1, 2, 5) if is_short else (1,))
        ax.yaxis.set_major_formatter("{x:g}")
        ax.yaxis.set_minor_formatter("{x:g}" if np.ptp(seen) < np.log(3) else "")
        ax.axhline(1, color=plots.GREY, linewidth=0.8)
    if levels is not None:
        order = np.argsort(x if levels.is_ordered else values, kind="stable")
        ax.errorbar(
            np.arange(len(x)), values[order], np.abs(ends - values)[:, order], fmt="o", color="C0"
        )
        names = [literal(levels.names[int(code)], _LEVEL_LETTERS) for code in x[order]]
        ax.set_xticks(
            np.arange(len(x)),
            names,
            rotation=90 * (len("".join(names)) > 24),
            fontsize="x-small",
            usetex=False,
        )
        ax.margins(x=0.5 / len(x))
        return np.array([seen.min(), seen.max()])

    if residuals is not None:
        inputs, errors = residuals
        heights = errors + spline.effect(index, inputs[:, index], "continue") - shift
        plots.scatter(ax, _along(schema, index, inputs[:, index]), heights)
        seen = np.append(
            seen, np.quantile(heights, _SHOWN_SHARES if len(heights) > 200 else (0, 1))
        )
    places = _along(schema, index, x)
    if widths is not None:
        _band(ax, places, ends)
    ax.plot(places, values, color="C0", linewidth=2)
    if model.found.averaged == 1:
        plots.mark(ax, places[np.isin(x, knots)], values[np.isin(x, knots)])
        if (
            level is not None
            and len(knots)
            and (bends := dict(model.seen.responses[at].bends).get(index))
        ):
            own = Limits.of(spline.part(index), bends(), level)
            ax.hlines(
                np.interp(knots, x, values),
                *_along(schema, index, np.array([own.lower, own.upper])),
                "C3",
                linewidth=1.5,
                zorder=3,
            )
    if index in schema.dates:
        ax.tick_params(axis="x", labelrotation=45)
    elif ax.get_xscale() == "linear" and np.abs(x).max() >= 1e4:
        ax.locator_params(axis="x", nbins=3)  # or the long numbers would overlap
    return np.array([seen.min(), seen.max()])


def _is_offset(model: Model[Any], at: int, index: int) -> bool:
    """Whether others undo most of an effect, as they must if it varies more than the response."""
    sizes = model.seen.responses[at].importances()[model.schema.tested[1]]
    return bool(sizes[index] > model.fits[at].spread)


def _along(schema: Schema, index: int, x: Array) -> Any:
    return as_dates(x) if index in schema.dates else x


def _band(ax: Panel, x: Any, ends: Array) -> None:
    style = {"color": "C0", "alpha": 0.25, "linewidth": 0}
    ax.fill_between(x, *ends, **style)
    # Matplotlib leaves out what is infinite, and no band would look like certainty.
    if (is_unbounded := ~np.isfinite(ends[0])).any():
        ax.fill_between(x, 0, 1, where=is_unbounded, transform=ax.get_xaxis_transform(), **style)
        ax.text(0.5, 0.97, "unbounded band", transform=ax.transAxes, ha="center", va="top")


def interaction(model: Model[Any], at: int, first: Any, second: Any, ax: Any) -> list[Panel]:
    schema, spline = model.schema, model.function.each[at]
    pair = tuple(schema.input_columns.index(key, "the pair") for key in (first, second))
    found = [own for own in pairs_of(spline) if sorted(own.inputs) == sorted(pair)]
    if not found:
        raise ValueError(
            f"the model has no interaction of {first!r} and {second!r}: see interactions_"
        )
    step = 1 if found[0].inputs == pair else -1
    margins, values = found[0].margins[::step], found[0].values.transpose([0, 1][::step])
    heat, slices = plots.new_axes(1, 2, figsize=(9.5, 3.6)) if ax is None else plots.panels(2, ax)
    names = [literal(schema.input_columns.labels[index]) for index in pair]
    x, y = (_steps(schema, own) for own in margins)
    along = margins[0].weights(x) @ values
    surface, limit = margins[1].weights(y) @ along.T, np.abs(values).max() or 1
    plots.labelled(heat, *names)
    mesh = heat.pcolormesh(
        _along(schema, pair[0], x),
        _along(schema, pair[1], y),
        surface,
        cmap="RdBu_r",
        vmin=-limit,
        vmax=limit,
        rasterized=True,
    )
    heat.figure.colorbar(mesh, ax=heat, label="beyond the two effects")

    plots.labelled(slices, names[0], f"effect on {literal(schema.responses.labels[at])}")
    shown = np.arange(margins[1].size)
    if len(margins[1].nodes) > _MOST_SLICES:
        shown = np.linspace(1, margins[1].size - 2, _MOST_SLICES).round().astype(np.intp)
    curves = along[:, shown] + spline.effect(pair[0], x, "constant")[:, None]
    lines = slices.plot(
        _along(schema, pair[0], x), curves, marker="o" if pair[0] in schema.levels else None
    )
    plots.legend(
        slices,
        lines,
        np.array(margin_labels(schema, margins[1]))[shown].tolist(),
        schema.input_columns.labels[pair[1]],
    )
    for axis, margin in (
        (heat.xaxis, margins[0]),
        (heat.yaxis, margins[1]),
        (slices.xaxis, margins[0]),
    ):
        if margin.input in schema.levels:
            axis.set_ticks(
                range(margin.size), list(map(literal, margin_labels(schema, margin))), usetex=False
            )
    return [heat, slices]


def _steps(schema: Schema, margin: Margin) -> Array:
    if margin.input in schema.levels:
        return np.arange(margin.size, dtype=float)
    return np.union1d(
        np.linspace(margin.nodes[0], margin.nodes[-1], _CURVE_POINTS // 4), margin.nodes
    )
