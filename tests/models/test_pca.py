import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import PCA

from processes import run_python
from reference_data import regression_set
from splinefast.fitting.components import principal_components


def correlated(rows, columns, seed=0):
    random = np.random.default_rng(seed)
    return random.standard_normal((rows, columns)) @ random.standard_normal((columns, columns))


def assert_orthonormal(rows):
    assert_allclose(rows @ rows.T, np.eye(len(rows)), atol=1e-13)


@given(
    rows=st.integers(2, 150),
    columns=st.integers(1, 70),
    count=st.none() | st.integers(0, 12),
    scale=st.booleans(),
    weighted=st.booleans(),
)
def test_agrees_with_an_svd(instruction_set, rows, columns, count, scale, weighted):
    X = correlated(rows, columns)
    weights = np.random.default_rng(1).uniform(0.1, 5, rows) if weighted else np.ones(rows)
    result = principal_components(X, scale=scale, weights=weights * 7, count=count)

    mean = np.average(X, axis=0, weights=weights)
    Z = (X - mean) * np.sqrt(weights / weights.mean() / (rows - 1))[:, None]
    scales = np.linalg.norm(Z, axis=0) if scale else np.ones(columns)
    _, values, axes = np.linalg.svd(Z / scales, full_matrices=False)
    kept = min(rows - 1, columns, columns if count is None else count)
    assert_allclose(result.mean, mean, atol=1e-13)
    assert_allclose(result.scale, scales, rtol=1e-12)
    assert_allclose(result.variances, values[:kept] ** 2, rtol=1e-10)
    assert_allclose(result.shares * np.sum(values**2), result.variances, rtol=1e-12)
    assert_allclose(np.abs(result.components @ axes[:kept].T), np.eye(kept), atol=1e-9)
    assert_orthonormal(result.components)


def test_scores_agree_with_scikit_learn():
    X = correlated(50, 9)
    result = principal_components(X, scale=False)
    expected = PCA(svd_solver="full").fit_transform(X)
    assert_allclose(result.scores(X), expected, atol=1e-11)
    assert_allclose(result[:2].scores(X), expected[:, :2], atol=1e-11)
    assert result[:0].scores(X).shape == (50, 0)


@pytest.mark.parametrize("count", [None, 10, 30])
def test_small_components_of_tecator(count):
    X = regression_set("tecator")[0].to_numpy()
    result = principal_components(X, scale=False, count=count)
    _, values, axes = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)
    kept = count or 100
    assert_allclose(result.variances, values[:kept] ** 2 / 214, rtol=1e-9)
    assert_allclose(np.abs(result.components @ axes[:kept].T), np.eye(kept), atol=1e-8)
    assert_orthonormal(result.components)


@pytest.mark.parametrize("shape", [(20, 6), (7, 12)])
def test_variances_of_graded_columns_keep_their_digits(shape):
    sizes = np.resize([1e-10, 1, 1e-20, 1e-5, 1e-15, 1e4], shape[1])
    X = correlated(*shape) * sizes
    with mpmath.workdps(80):
        centring = mpmath.eye(len(X)) - mpmath.ones(len(X)) / len(X)
        values = mpmath.svd_r(centring * mpmath.matrix(X.tolist()), compute_uv=False)
        expected = [float(value**2 / (len(X) - 1)) for value in values][:6]
    result = principal_components(X, scale=False)
    assert_allclose(result.variances, expected, rtol=1e-11)
    assert_orthonormal(result.components)


def test_a_large_mean_changes_nothing():
    X = np.random.default_rng(0).standard_normal((500, 3)) * [3, 2, 1]
    shifted = principal_components(X + 1e9, scale=False)
    assert_allclose(shifted.variances, principal_components(X, scale=False).variances, rtol=1e-7)


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("rows", [5, 60, 5000])
def test_rounding_of_large_means_is_not_rank(scale, rows):
    a, b = np.random.default_rng(0).standard_normal((2, rows))
    X = np.column_stack([a + 1e6, b + 1e6, (a + 1e6) + (b + 1e6), a - b])
    assert len(principal_components(X, scale=scale).variances) == 2


@pytest.mark.parametrize("scale", [False, True])
def test_wide_data_of_low_rank_stop_there(scale):
    random = np.random.default_rng(0)
    X = 1e6 + random.standard_normal((30, 2)) @ random.standard_normal((2, 80))
    assert len(principal_components(X, scale=scale, count=5).variances) == 2


@pytest.mark.parametrize("scale", [False, True])
def test_a_constant_is_dropped_and_a_tiny_column_kept(scale):
    tiny = 1e-20 * np.random.default_rng(0).standard_normal(77)
    result = principal_components(np.column_stack([np.full(77, 36.6), tiny]), scale=scale)
    assert_allclose(result.components, [[0, 1]], rtol=1e-15)
    assert result.scale[0] == 1
    assert_allclose(result.variances, [1 if scale else tiny.var(ddof=1)])


@pytest.mark.parametrize("X", [np.full((9, 3), 0.1), np.zeros((2, 40)), np.array([[1.0, 2.0]])])
def test_no_variation_gives_no_components(X):
    result = principal_components(X, scale=True, count=1)
    assert result.components.shape == (0, X.shape[1])
    assert not result.shares.size
    assert_allclose(result.mean, X[0], rtol=1e-15)


@pytest.mark.parametrize("columns", [2, 6])
def test_signs_ignore_units_and_row_order(columns):
    X = correlated(40, columns)
    expected = principal_components(X, scale=True).components
    random = np.random.default_rng(2)
    for _ in range(20):
        changed = random.permutation(X) * 10 ** random.uniform(-200, 200, columns)
        assert_allclose(principal_components(changed, scale=True).components, expected, atol=1e-11)


def test_equal_variances_give_orthonormal_components():
    X = np.kron(np.eye(12), [[1], [-1]])
    result = principal_components(X, scale=True)
    assert_allclose(result.variances, np.ones(12))
    assert_orthonormal(result.components)


def test_threads_and_layout_change_no_bit():
    X = correlated(9000, 30)
    expected = principal_components(X, scale=True, threads=1)
    assert_allclose(expected.variances, np.linalg.eigvalsh(np.corrcoef(X.T))[::-1], rtol=1e-9)
    for layout in (X, np.asfortranarray(X), np.repeat(X, 2, axis=1)[:, ::2]):
        result = principal_components(layout, scale=True, threads=3)
        assert_array_equal(result.components, expected.components)


def test_scikit_learn_is_not_imported():
    script = "import sys, splinefast.fitting.components; print('sklearn' in sys.modules)"
    assert run_python(script, text=True).strip() == "False"
