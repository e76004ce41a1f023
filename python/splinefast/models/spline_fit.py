"""Fitting the chosen terms."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from splinefast._inputs import Array, BoolArray, IntArray
from splinefast._splinefast import gcv_of
from splinefast.kernels.axes import Coordinates
from splinefast.kernels.reduced import Reduced
from splinefast.kernels.spline import Spline, merge_terms
from splinefast.kernels.table import Table
from splinefast.models.joint_fit import averaged, fit_jointly
from splinefast.models.knot_choice import Choice


@dataclass(frozen=True)
class SplineFit:
    """A spline for each response, and what inference about them needs. In the caller's units."""

    splines: list[Spline]
    choices: list[Choice]
    rows: int
    rss: Array
    ranks: Array  # means over the members, like df, for an average
    df: Array
    covariance: Array  # of the errors, at unit weight
    coupled: BoolArray  # which responses were weighted together
    # The root of all the terms, where each spline's are in it, and the responses' coordinates.
    reduced: Reduced
    places: list[IntArray]
    responses: Coordinates

    @property
    def gcv(self) -> Array:
        """For each response."""
        return gcv_of(self.rss, self.df, self.rows)


def fit_splines(
    table: Table,
    choices: Sequence[Choice],
    *,
    weighted: bool = False,
    covariance: Array | None = None,
    iterate: bool = False,
) -> SplineFit:
    """Fit each response on its choice of terms. See `fit_jointly` for the options."""
    rows = table.shape[0]
    centres, scales = table.responses.centres, table.responses.scales
    if covariance is not None:
        covariance = covariance * scales * scales[:, None]
    members = len(choices[0].members)
    terms, places = merge_terms([own for choice in choices for own in choice.members])
    reduced = table.reduced(choices[0].axes, terms)
    fits = [
        fit_jointly(
            reduced,
            places[member::members],
            rows,
            weighted=weighted,
            covariance=covariance,
            iterate=iterate,
        )
        for member in range(members)
    ]

    fit, used = (fits[0], places) if members == 1 else averaged(reduced, places, fits)
    means = reduced.design[:, 0] @ reduced.design
    means /= means[0]

    splines = []
    for index, (choice, own) in enumerate(zip(choices, used, strict=True)):
        coefficients = fit.coefficients[index] / scales[index]
        coefficients[0] += centres[index]
        splines.append(
            Spline(terms[own], coefficients, choice.bounds, choice.axes.degree, means[own])
        )
    return SplineFit(
        splines,
        list(choices),
        rows,
        fit.rss / scales / scales,
        fit.ranks,
        fit.ranks + [sum(choice.extra_df) / members for choice in choices],
        fit.covariance / scales / scales[:, None],
        fit.coupled,
        reduced,
        used,
        table.responses,
    )
