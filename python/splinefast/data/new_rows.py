"""Reading rows for a fitted model."""

from __future__ import annotations

from typing import Any

import numpy as np

from splinefast import _splinefast
from splinefast._frames import column_names, dimensions, in_memory, is_pandas
from splinefast._inputs import Array, Data, require_finite, warn_caller
from splinefast._times import as_days_or_floats
from splinefast.data.columns import Columns, plain_names
from splinefast.data.schema import Schema
from splinefast.data.tables import plain_label, read_table, shape_of

# The most columns that a message names.
_NAMED = 5


def coded_rows(X: Data, schema: Schema, estimator: str) -> Array:
    """Not yet checked for NaN and infinity, as most functions of them find those for free."""
    known, coding = schema.predictors, schema.coding
    table = read_table(matched(in_memory(X), known, estimator), coding.levels)
    if (count := shape_of(table)[1]) != known.count:
        raise ValueError(
            f"X has {count} features, but {estimator} is expecting {known.count} features as input."
        )
    values = coding.encode(table, known)
    if not (coding.expands and coding.categories):
        return values
    # The model has no way of its own to take an unknown level.
    for own in coding.categories:
        if not coding.takes_gaps and (table[own.index].codes < 0).any():  # type: ignore[union-attr]
            raise ValueError(f"X contains NaN in {known.label(own.index)}")
    is_finite = _splinefast.all_finite(values, 1)
    return coding.expanded(values if is_finite else _filled(values, schema), known)


def checked_rows(values: Array, schema: Schema, threads: int) -> Array:
    """Raises for what the model cannot take. NaN is left only where its splines expect it."""
    was_checked = schema.coding.expands and schema.coding.categories  # before its expansion
    is_done = was_checked or _splinefast.all_finite(values, threads)
    return values if is_done else _filled(values, schema)


def _filled(values: Array, schema: Schema) -> Array:
    """For coded columns that are not yet expanded."""
    coding, predictors, is_unknown = schema.coding, schema.predictors, np.isnan(values)
    if not coding.takes_gaps:
        is_unknown[:, [own for own in range(values.shape[1]) if own not in coding.levels]] = False
    require_finite(np.where(is_unknown, 0, values), "X", predictors)
    columns = np.flatnonzero(is_unknown.any(axis=0)).tolist()
    subjects = ", ".join(map(predictors.label, columns[:_NAMED]))
    warn_caller(
        f"X has a level or a missing value that the fit did not see, in {subjects}"
        f"{' and others' * (len(columns) > _NAMED)}: it gets the average effect"
    )
    values = values.copy()
    for index in columns:
        if schema.projection is not None and index not in schema.passed:
            values[is_unknown[:, index], index] = schema.projection.mean[index]
        elif coding.expands and index in coding.levels and coding.levels[index].is_line:
            values[is_unknown[:, index], index] = coding.levels[index].shares[1:].sum()
    return values


def matched(X: Data, known: Columns, estimator: str) -> Data:
    """The fit's columns, by name. Messages are worded as scikit-learn's checks require."""
    names = column_names(X)
    if names == known.names:
        return X
    names = None if names is None or dimensions(X) != 2 else plain_names(names)
    wanted: list[Any] = known.names or list(range(known.count))
    is_text = names is not None and all(type(name) is str for name in names)
    if known.are_text and (names is None or names == list(range(len(names)))):
        message = (
            f"X does not have valid feature names, but {estimator} was fitted with feature names"
        )
    elif names is None or names == wanted:
        return X
    elif known.names is None and is_text:
        message = f"X has feature names, but {estimator} was fitted without feature names"
    elif known.names is None and set(names) != set(wanted):
        return X
    else:
        return _selected(X, names, wanted, is_text)
    warn_caller(message)
    return X


def _selected(X: Data, names: list[Any], wanted: list[Any], is_text: bool) -> Data:
    has, needs = set(names), set(wanted)
    if len(has) < len(names):
        raise ValueError("X has two columns with the same name")
    if needs <= has and not (is_text and has == needs):
        if is_pandas(X):
            return X.iloc[:, list(map(names.index, wanted))]
        import narwhals

        return narwhals.from_native(X).select(wanted).to_native()
    lines = ["The feature names should match those that were passed during fit."]
    for heading, odd in [
        ("Feature names unseen at fit time:", has - needs),
        ("Feature names seen at fit time, yet now missing:", needs - has),
    ]:
        if odd:
            lines += [heading, *(f"- {name}" for name in sorted(odd, key=str)[:_NAMED])]
    if has == needs:
        lines.append("Feature names must be in the same order as they were in fit.")
        lines.append("Pass X[model.feature_names_in_].")
    raise ValueError("\n".join([*lines, ""]))


def require_same_responses(y: Data, known: Columns) -> None:
    """Responses are paired by position, which cannot be meant if their names say otherwise."""
    names = list(map(str, column_names(y) or ()))
    if names != known.labels and sorted(names) == sorted(known.labels):
        raise ValueError(f"y has the fit's responses in another order: pass them as {known.labels}")


def origin_along(schema: Schema, index: int, reference: Any) -> float | None:
    """The place of a reference value, if there is one."""
    return None if reference is None else places_along(schema, index, reference, "reference").item()


def places_along(schema: Schema, index: int, x: Data, name: str) -> Array:
    """Values of one input as finite numbers: from its labels, its times or its own numbers."""
    if (levels := schema.levels.get(index)) is None:
        require_finite(values := as_days_or_floats(x, name), name)
        return values
    labels = np.asarray(x, object)
    known = [own if own in levels.by_label else plain_label(own) for own in labels.flat]
    for label in known:
        if label not in levels.by_label:
            raise ValueError(
                f"{name} has {label!r}, which is no level of {schema.input_columns.label(index)}"
            )
    return np.array([levels.by_label[label] for label in known], float).reshape(labels.shape)
