"""What a summary says in words."""

from __future__ import annotations

from typing import Any

from splinefast._inputs import BoolArray
from splinefast.data.schema import Schema
from splinefast.fitting.fit import Fit
from splinefast.fitting.linear import Lines
from splinefast.model.evidence import Significance
from splinefast.model.model import Model

_AFTER_CHOICE = {
    "classical": "The tests and intervals are conditional on the {}, as if fixed in advance. The "
    "same data chose them, so the p-values are too small.",
    "reference": "The p-values allow for the choice of the {}, and for skewed or uneven errors.",
    "bounded": "The p-values allow for the choice of the {} by Bonferroni's bound, which is "
    "conservative. For sharper tests, give the model its rows with restore_rows(X, y).",
}


def is_component_line(model: Model[Any]) -> bool:
    """Whether it is PCR or PLS."""
    return isinstance(model.function, Lines) and model.components is not None


def notes_on_defaults(model: Model[Any], fit: Fit) -> list[str]:
    """Those that the classical table has no need of."""
    notes, saw_rows = [], model.seen.saw_rows
    if is_component_line(model) and not saw_rows:
        notes.append("Tests of each predictor need the rows: call restore_rows(X, y).")
    if is_component_line(model) and not fit.has_df:
        notes.append(
            "Partial least squares uses more degrees of freedom than its rank. Its standard errors "
            "come from refits on parts of the rows."
        )
    if fit.selection and not (saw_rows or model.found.stages):
        notes.append("Without the rows, importances take each predictor as even over its range.")
    return notes


def notes_on(
    fit: Fit, tests: Significance, schema: Schema, used: BoolArray, estimable: BoolArray
) -> list[str]:
    notes, grouping = [], schema.grouping
    if fit.selection is not None:
        notes.append(_AFTER_CHOICE[tests.method].format(fit.selection.subject))
        if tests.method != "classical" and tests.factors is not None:
            kind = "take" if tests.robust_factor is None else "are robust, but take"
            notes[-1] += (
                f" The coefficients' standard errors {kind} the terms as given. Their intervals "
                "are widened for the choice."
            )
    elif tests.robust_factor is not None:
        kind = "clustered by group" if grouping else "robust, as the errors may be skewed or uneven"
        notes.append(
            f"Standard errors and tests are {kind}. tests='classical' gives the textbook's."
        )
    if grouping and grouping.was_found:
        notes.append(
            f"Most rows have twins with the same response, so they count as {grouping.size} "
            "groups of replicates."
        )
    if tests.stand_ins:
        notes.append(
            "Stand-ins are so correlated with a predictor that they could take its place or "
            "cancel its effect, so its own p-value may be large. The joint one tests them together."
        )
    if fit.only_shrunk is not None:
        notes.append(
            "Every line is in the model, shrunk toward 0, and the rank is the effective one."
        )
    if not tests.holds_every_line:
        notes.append(
            "There are too few rows to test a predictor given all the others in full, so those "
            "are shrunk."
        )
    if not fit.is_centred:
        notes.append("There is no intercept, so sums of squares are about zero.")
    if not used[1:].all() and not fit.lookups:
        notes.append("Columns that the model does not use have coefficient 0, and are not listed.")
    if (used & ~estimable).any():
        notes.append("Other values of the coefficients marked 'not estimable' fit equally well.")
    if fit.residual_df <= 0:
        notes.append("The fit leaves no degrees of freedom to estimate its errors from.")
    if fit.is_constant:
        notes.append("The response is constant, so there is nothing to test.")
    return notes
