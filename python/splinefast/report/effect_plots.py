"""Plots of a model's effects and surfaces."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from splinefast._inputs import Array
from splinefast._times import as_dates
from splinefast.data.coding import Levels
from splinefast.data.columns import is_sequence
from splinefast.data.new_rows import origin_along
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
# Levels' names are cut to the first, and stand upright if together they pass the second.
_LEVEL_LETTERS, _AXIS_LETTERS = 16, 24
_LEVELS_HEIGHT = 1.4  # of a panel, to make room for upright names
# Panels share a scale unless that would flatten one by more than this factor.
_MOST_FLATTENING = 3
# With more rows than this, partial residuals beyond these quantiles are off the scale, so that they
# do not flatten the curve.
_FEW_ROWS, _SHOWN_SHARES = 200, (0.025, 0.975)
_MARGIN = 0.05  # of a panel's heights, left above and below them
_LARGEST_LOG = 50  # of a ratio that is drawn, as an unbounded band would overflow a log scale
_LONG_NUMBER = 1e4  # at which the default ticks' labels overlap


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
        chosen = [schema.input_index(key, "predictors") for key in keys]
    if not chosen:
        raise ValueError("there is no effect to plot: no predictor is listed or in the model")
    references, residuals = columns.each(references or {}, "reference", None), None
    if rows is not None and family.ratio is None:
        inputs = schema.inputs(rows.X, rows.threads)
        residuals = inputs, rows.Y[:, at] - latent_of(model, inputs, rows)[:, at]
    curves = [_Curve.of(model, at, index, level, references[index]) for index in chosen]
    has_levels = any(index in schema.levels for index in chosen)
    panels = plots.panels(len(chosen), ax, _LEVELS_HEIGHT if has_levels else 1)
    limits = [own.draw(panel, residuals) for own, panel in zip(curves, panels, strict=True)]
    _set_scales(panels, np.array(limits))
    if ax is None and len({own.is_ratio for own in curves}) == 1:
        for panel in panels:
            if not panel.get_subplotspec().is_first_col():
                panel.set_ylabel("")
    return panels


def _set_scales(panels: list[Panel], limits: Array) -> None:
    """One scale shows which effects are large, unless it would flatten the others."""
    if np.ptp(limits) <= _MOST_FLATTENING * np.ptp(limits, axis=1).min():
        limits[:] = limits.min(), limits.max()
    for panel, (lower, upper) in zip(panels, limits, strict=True):
        if upper > lower:
            margin = _MARGIN * (upper - lower)
            ends = np.array([lower - margin, upper + margin])
            panel.set_ylim(*(_ratios(ends) if panel.get_yscale() == "log" else ends))


def _ratios(logs: Array) -> Array:
    return np.exp(logs.clip(-_LARGEST_LOG, _LARGEST_LOG))


@dataclass(frozen=True)
class _Curve:
    """One input's effect at some places, on the scale of the link."""

    model: Model[Any]
    at: int  # the response
    index: int
    level: float | None
    x: Array
    values: Array
    widths: Array | None  # of the band, on each side
    shift: float  # the effect at the reference, which the values are measured from
    is_ratio: bool

    @classmethod
    def of(
        cls, model: Model[Any], at: int, index: int, level: float | None, reference: Any
    ) -> _Curve:
        spline, origin = model.fits[at].spline, origin_along(model.schema, index, reference)
        if (levels := model.schema.levels.get(index)) is None:
            (lower, upper), knots = model.seen.ranges()[index], spline.part(index).knots()[0]
            # Each side of a knot gets a point, so that steps are upright.
            parts = np.linspace(lower, upper, _CURVE_POINTS), knots, np.nextafter(knots, -np.inf)
            x = np.unique(np.hstack(parts).clip(lower, upper))
        else:
            x = np.sort(np.argsort(-levels.shares, kind="stable")[:_MOST_LEVELS]).astype(float)
        shift = 0 if origin is None else spline.effect(index, np.array([origin]), "continue")[0]
        values, widths = spline.effect(index, x, "continue") - shift, None
        if level is not None:
            widths = effect_band(model, at, index, x, "continue", level, origin)[1]
        is_ratio = origin is not None and model.family.ratio is not None
        return cls(model, at, index, level, x, values, widths, shift, is_ratio)

    def draw(self, ax: Panel, residuals: tuple[Array, Array] | None) -> tuple[float, float]:
        """Returns the least and the greatest height that should be seen."""
        levels, values = self.model.schema.levels.get(self.index), self.values
        widths = np.zeros(len(values)) if self.widths is None else self.widths
        ends, seen = values + np.outer([-1, 1], widths), values
        if (finite := widths[np.isfinite(widths)]).size:
            # A band that flares where rows are few runs off the panel.
            shown = np.minimum(widths, np.median(finite) * (1 if levels is None else 2))
            seen = np.append(values - shown, values + shown)
        self._label(ax)
        if self.is_ratio:
            values, ends = np.exp(values), _ratios(ends)
            _ratio_axis(ax, np.ptp(seen))
        if levels is not None:
            _dots(ax, levels, self.x, values, ends)
        else:
            if residuals is not None:
                seen = np.append(seen, self._scatter(ax, *residuals))
            self._line(ax, values, ends)
        return seen.min(), seen.max()

    def _label(self, ax: Panel) -> None:
        schema, family = self.model.schema, self.model.family
        what = f"{family.ratio}," if self.is_ratio else f"effect on {family.link}".strip()
        names = schema.input_columns.labels[self.index], schema.responses.labels[self.at]
        plots.labelled(ax, literal(names[0]), f"{what}\n{literal(names[1])}")
        if family.ratio is None and _is_offset(self.model, self.at, self.index):
            ax.set_title("offset by correlated predictors", fontsize="x-small")

    def _scatter(self, ax: Panel, inputs: Array, errors: Array) -> Array:
        """The partial residuals. Returns the heights between which they should be seen."""
        x, spline = inputs[:, self.index], self.model.fits[self.at].spline
        heights = errors + spline.effect(self.index, x, "continue") - self.shift
        plots.scatter(ax, _along(self.model.schema, self.index, x), heights)
        return np.quantile(heights, _SHOWN_SHARES if len(heights) > _FEW_ROWS else (0, 1))

    def _line(self, ax: Panel, values: Array, ends: Array) -> None:
        places = _along(self.model.schema, self.index, self.x)
        if self.widths is not None:
            _band(ax, places, ends)
        ax.plot(places, values, color="C0", linewidth=2)
        if self.model.found.averaged == 1:
            self._knots(ax, places, values)
        if self.index in self.model.schema.dates:
            ax.tick_params(axis="x", labelrotation=45)
        elif ax.get_xscale() == "linear" and np.abs(self.x).max() >= _LONG_NUMBER:
            ax.locator_params(axis="x", nbins=3)

    def _knots(self, ax: Panel, places: Any, values: Array) -> None:
        part = self.model.fits[self.at].spline.part(self.index)
        is_knot = np.isin(self.x, knots := part.knots()[0])
        plots.mark(ax, places[is_knot], values[is_knot])
        if self.level is None or not len(knots):
            return
        if bends := dict(self.model.seen.responses[self.at].bends).get(self.index):
            limits = Limits.of(part, bends(), self.level)
            spans = _along(self.model.schema, self.index, np.array([limits.lower, limits.upper]))
            ax.hlines(np.interp(knots, self.x, values), *spans, "C3", linewidth=1.5, zorder=3)


def _ratio_axis(ax: Panel, span: float) -> None:
    """A log scale, with more labelled ticks for a short `span` of logarithms."""
    ax.set_yscale("log")
    ax.yaxis.get_major_locator().set_params(subs=(1, 2, 5) if span < np.log(100) else (1,))
    ax.yaxis.set_major_formatter("{x:g}")
    ax.yaxis.set_minor_formatter("{x:g}" if span < np.log(3) else "")
    ax.axhline(1, color=plots.GREY, linewidth=0.8)


def _dots(ax: Panel, levels: Levels, codes: Array, values: Array, ends: Array) -> None:
    """In the levels' own order if they have one, and otherwise from the least effect up."""
    order = np.argsort(codes if levels.is_ordered else values, kind="stable")
    places = np.arange(len(codes))
    ax.errorbar(places, values[order], np.abs(ends - values)[:, order], fmt="o", color="C0")
    names = [literal(levels.names[int(code)], _LEVEL_LETTERS) for code in codes[order]]
    rotation = 90 if len("".join(names)) > _AXIS_LETTERS else 0
    ax.set_xticks(places, names, rotation=rotation, fontsize="x-small", usetex=False)
    ax.margins(x=0.5 / len(codes))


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
    pair = tuple(schema.input_index(key, "the pair") for key in (first, second))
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
