"""The kernel behind the intervals, against one term at a time."""

from dataclasses import replace

import numpy as np
import pytest

import splinefast as sf
from splinefast.terms.spline import Bundle


@pytest.mark.parametrize("extrapolation", ["bounded", "continue", "constant"])
@pytest.mark.parametrize(("rows", "degree", "width"), [(1, 0, 0), (97, 1, 17), (1500, 3, 40)])
def test_forms_equal_those_of_the_basis(instruction_set, extrapolation, rows, degree, width):
    random = np.random.default_rng(rows)
    X = random.standard_normal((200, 6))
    model = sf.SplineRegressor(degree=degree, knots=sf.knot_grid(X, 4))
    (spline,) = model.fit(X, np.sin(X).sum(axis=1))._model.function.each
    count, new = len(spline.basis), 4 * random.standard_normal((rows, 6))
    singles = (replace(spline, coefficients=unit) for unit in np.eye(count))
    basis = np.column_stack([single(new, extrapolation) for single in singles])
    factor = random.permutation(np.triu(random.standard_normal((count, width))))
    scales = random.random(count)

    variances, lengths, values = spline.forms(new, extrapolation, factor, scales, 0)
    np.testing.assert_allclose(values, spline(new, extrapolation), rtol=1e-9, atol=1e-11)
    np.testing.assert_allclose(variances, ((basis @ factor) ** 2).sum(axis=1), rtol=1e-12)
    np.testing.assert_allclose(lengths, ((basis * scales) ** 2).sum(axis=1), rtol=1e-12)


@pytest.mark.parametrize("extrapolation", ["bounded", "continue", "constant"])
@pytest.mark.parametrize("far", [3, 1e9])
@pytest.mark.parametrize(
    "options",
    [{}, {"degree": 0}, {"degree": 3}, {"degree": 3, "n_knots": 2, "spacing": "uniform"}],
    ids=str,
)
def test_a_bundle_gives_each_spline_s_own_values(extrapolation, far, options):
    random = np.random.default_rng(0)
    X = random.standard_normal((300, 4))
    y = np.sin(X[:, :3]).sum(axis=1) + 0.1 * random.standard_normal(300)
    X[0, 1], X[:, 3], X[::7, 2] = far, np.arange(300) % 3, np.nan
    model = sf.SplineRegressor(categorical=[3], **options).fit(X, y + X[:, 3])._model
    refits = model.seen.responses[0].uncertainty().refits
    new = np.column_stack([2 * random.standard_normal((200, 3)), X[:200, 3]])
    new[::5, 0] = new[::3, 2] = np.nan
    inputs = np.column_stack([new, np.isnan(new[:, 2])])
    expected = [own.around_gaps(inputs, extrapolation, 0) for own in refits]
    np.testing.assert_allclose(Bundle(refits)(inputs, extrapolation, 0), expected, 1e-9, 1e-9)
