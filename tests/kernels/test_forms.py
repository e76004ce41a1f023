"""The kernel behind the intervals, against one term at a time."""

from dataclasses import replace

import numpy as np
import pytest

import splinefast as sf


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

    values, variances, lengths = spline.forms(new, extrapolation, factor, scales, 0)
    np.testing.assert_allclose(values, spline(new, extrapolation), rtol=1e-9, atol=1e-11)
    np.testing.assert_allclose(variances, ((basis @ factor) ** 2).sum(axis=1), rtol=1e-12)
    np.testing.assert_allclose(lengths, ((basis * scales) ** 2).sum(axis=1), rtol=1e-12)
