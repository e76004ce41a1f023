"""Effects as numbers: their intervals, their sizes, and their parts in a prediction."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import special

from splinefast._inputs import Array, Data
from splinefast.data.new_rows import origin_along, places_along
from splinefast.data.schema import Projection
from splinefast.inference.intervals import Intervals, effect_band
from splinefast.model.effects import effect_names, effects_at, separate_lookups
from splinefast.model.model import Model
from splinefast.report.table import Table
from splinefast.report.text import for_spreadsheet
from splinefast.storage.state import Stored
from splinefast.terms.spline import Spline

if TYPE_CHECKING:
    from splinefast._types import DataFrame, Index

# A component's effect is set against a line at this many normal quantiles.
_SCORE_STEPS = 32


@dataclass(frozen=True)
class Contributions(Stored):
    """Each term's part in some predictions.

    Attributes
    ----------
    names : "intercept", each predictor, and then each pair
    values : (rows, names), whose rows add up to the predictions
    """

    names: list[str]
    values: Array
    index: Index | None = None  # of the pandas data frame that the rows came in

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.values, dtype, copy=copy)

    def to_frame(self) -> DataFrame:
        """A pandas data frame with a column for each term."""
        import pandas

        return pandas.DataFrame(self.values, self.index, list(map(for_spreadsheet, self.names)))


def contributions_at(
    model: Model[Any], at: int, inputs: Array, rule: str, index: Any
) -> Contributions:
    spline = model.function.each[at] if hasattr(model.function, "each") else model.fits[at].spline
    level = np.full(len(inputs), spline.coefficients @ spline.means)
    values = np.column_stack([level, effects_at(model.schema, spline, inputs, rule)])
    return Contributions(["intercept", *effect_names(model.schema, spline)], values, index)


def importances(model: Model[Any]) -> list[Table]:
    """For each response."""
    tables = []
    for fit, own, name in zip(
        model.fits, model.seen.responses, model.schema.responses.labels, strict=True
    ):
        sizes, names = own.importances(), np.array(effect_names(model.schema, fit.spline), object)
        table = Table(f"Importances: {name}", {"term": names, "importance": sizes})
        tables.append(table.rows(np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]))
    return tables


def feature_importances(model: Model[Any]) -> Array:
    """A pair's mean square is shared by its two, and a component's by its loadings."""
    schema, total = model.schema, np.zeros(model.schema.predictors.count)
    for fit, own in zip(model.fits, model.seen.responses, strict=True):
        sizes = own.importances() / (fit.spread if len(model.fits) > 1 and fit.spread else 1)
        squares, others = np.split(sizes**2, [schema.tested[0].count])
        for lookup, square in zip(separate_lookups(schema, fit.spline), others, strict=True):
            if len(lookup.margins) > 1:
                squares[list(lookup.inputs)] += square / 2
            else:
                total[schema.flags[lookup.inputs[0]].predictor] += square
        if schema.projection is None:
            total += squares
        else:
            total += _through_components(schema.projection, fit.spline, squares)
            total[schema.passed] += squares[len(squares) - len(schema.passed) :]
    return np.sqrt(total / len(model.fits))


def _through_components(projection: Projection, spline: Spline, squares: Array) -> Array:
    """The predictors' mean squares. The components' straight parts may cancel in a predictor."""
    count, spreads = len(projection), np.sqrt(projection.variances)
    steps = special.ndtri((np.arange(_SCORE_STEPS) + 0.5) / _SCORE_STEPS)
    correlations = np.zeros(count)
    for index in spline.active()[:count].nonzero()[0].tolist():
        if np.ptp(effect := spline.effect(index, spreads[index] * steps, "bounded")):
            correlations[index] = np.corrcoef(steps, effect)[0, 1]
    squares, weights = squares[:count], projection.components
    slopes = (correlations * np.sqrt(squares) / spreads) @ weights
    variances = 1 if projection.is_scaled else projection.variances @ weights**2
    return slopes**2 * variances + (squares * (1 - correlations**2)) @ weights**2


def effect_intervals(
    model: Model[Any], at: int, predictor: Any, x: Data, rule: str, level: float, reference: Any
) -> Intervals:
    schema = model.schema
    index = schema.input_index(predictor, "predictor")
    places = places_along(schema, index, x, "x")
    origin = origin_along(schema, index, reference)
    values, widths = effect_band(model, at, index, places.ravel(), rule, level, origin)
    if widths is None:
        raise ValueError(
            "this model's intervals need the training rows: call restore_rows(X, y) first"
        )
    fit, lower, upper = (
        own.reshape(places.shape) for own in (values, values - widths, values + widths)
    )
    return Intervals(fit, lower, upper, [schema.responses.labels[at]])
