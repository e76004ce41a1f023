import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import splinefast as sf
from exact import with_condition, with_rank

pytestmark = pytest.mark.usefixtures("instruction_set")


def textbook(a, b, projections=2):
    """The iterates, the unit search vectors and the last Abaffian, for independent equations."""
    abaffian, x, iterates, vectors = np.eye(a.shape[1]), np.zeros(a.shape[1]), [], []
    for row, value in zip(a, b, strict=True):
        vector = row
        for _ in range(projections):
            vector = abaffian @ vector
        x = x + (value - row @ x) / (row @ vector) * vector
        abaffian = abaffian - np.outer(vector, vector) / (vector @ vector)
        iterates.append(x)
        vectors.append(vector / np.linalg.norm(vector))
    return iterates, np.transpose(vectors), abaffian


def loss_of_orthogonality(vectors):
    return np.abs(vectors.T @ vectors - np.eye(vectors.shape[1])).max()


def test_each_step_is_the_textbook_iterate():
    random = np.random.default_rng(0)
    a, b = random.standard_normal((13, 19)), random.standard_normal(13)
    iterates, vectors, abaffian = textbook(a, b)
    solver = sf.Huang(19)
    for row, value, expected in zip(a, b, iterates, strict=True):
        assert solver.add(row, value) == "new"
        np.testing.assert_allclose(solver.x, expected, atol=1e-14)
    np.testing.assert_allclose(solver.search_vectors, vectors, atol=1e-14)
    np.testing.assert_allclose(solver.abaffian(), abaffian, atol=1e-14)
    np.testing.assert_allclose(a @ (solver.x + solver.abaffian() @ np.arange(19)), b, atol=1e-12)


@given(
    rows=st.integers(1, 70),
    unknowns=st.integers(1, 50),
    rank=st.integers(0, 50),
    cut=st.integers(0, 70),
    seed=st.integers(0, 999),
)
def test_blocks_find_the_rank_and_the_least_norm(rows, unknowns, rank, cut, seed):
    random = np.random.default_rng(seed)
    a = with_rank(random, rows, unknowns, rank)
    b, rank = a @ random.standard_normal(unknowns), min(rows, unknowns, rank)
    expected = np.linalg.pinv(a[:rank]) @ b[:rank]
    b[rank + 1 :: 2] += 1e-3
    solver = sf.Huang(unknowns)
    verdicts = [*solver.add(a[:cut], b[:cut]), *solver.add(a[cut:], b[cut:])]
    assert verdicts == (["new"] * rank + ["dependent", "incompatible"] * rows)[:rows]
    assert solver.rank == rank
    np.testing.assert_allclose(solver.x, expected, atol=1e-9)


@pytest.mark.parametrize("condition", [1e10, 1e12])
def test_search_vectors_stay_orthogonal_where_one_projection_fails(condition):
    a = with_condition(np.random.default_rng(1), 40, 90, condition)
    assert loss_of_orthogonality(textbook(a, a[:, 0], projections=1)[1]) > 1e-2
    with pytest.raises(np.linalg.LinAlgError):
        np.linalg.cholesky(a @ a.T)
    solver = sf.Huang(90)
    assert set(solver.add(a, a[:, 0])) == {"new"}
    assert loss_of_orthogonality(solver.search_vectors) < 2e-15
    np.testing.assert_allclose(a @ solver.x, a[:, 0], atol=1e-15)
    for method in ("gram", "huang"):
        factorization = sf.Factorization(a.T, method=method)
        vectors = factorization.search_vectors()
        assert loss_of_orthogonality(vectors) < 2e-15
        np.testing.assert_allclose(vectors @ factorization.root(), a.T, atol=1e-15)


def test_a_difference_of_nearly_parallel_equations_is_dependent():
    random = np.random.default_rng(2)
    first = random.standard_normal(9)
    a = np.array([first, first + 1e-9 * random.standard_normal(9)])
    b, solver = a @ random.standard_normal(9), sf.Huang(9)
    solver.add(a, b)
    assert solver.add(a[0] - a[1], b[0] - b[1]) == "dependent"
    assert solver.add(a[0] - a[1], b[0] - b[1] + 1e-10) == "incompatible"


def test_the_scale_of_an_equation_does_not_matter():
    random = np.random.default_rng(3)
    a, b = random.standard_normal((5, 7)), random.standard_normal(5)
    scales, solver = np.geomspace(1e-300, 1e300, 5), sf.Huang(7)
    solver.add(a * scales[:, None], b * scales)
    np.testing.assert_allclose(solver.x, np.linalg.pinv(a) @ b, atol=1e-14)
    assert solver.add(np.zeros((2, 7)), [0, 1e-300]).tolist() == ["dependent", "incompatible"]


def test_rtol_decides_what_is_new():
    a = [[1, 0], [1, 1e-4]]
    assert sf.Huang(2).add(a, [1, 1]).tolist() == ["new", "new"]
    assert sf.Huang(2, 1e-3).add(a, [1, 1]).tolist() == ["new", "dependent"]


@pytest.mark.threads
@pytest.mark.parametrize(("rows", "unknowns"), [(30, 20_001), (250, 601)])
def test_long_and_many_equations_on_threads(rows, unknowns):
    a = np.random.default_rng(4).standard_normal((rows, unknowns))
    solver = sf.Huang(unknowns, n_threads=3)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(solver.add, np.split(a, 2), np.split(a[:, 0], 2)))
    np.testing.assert_allclose(solver.x, a.T @ np.linalg.solve(a @ a.T, a[:, 0]), atol=1e-13)


@pytest.mark.parametrize("count", [0, 3])
def test_a_pickle_carries_on_where_it_was(count):
    a = np.random.default_rng(5).standard_normal((12, 10))
    solver = sf.Huang(10, 1e-9)
    solver.add(a[:count], a[:count, 0])
    copy = pickle.loads(pickle.dumps(solver))
    for each in (solver, copy):
        each.add(a[count:], a[count:, 0])
    np.testing.assert_array_equal(copy.x, solver.x)


@pytest.mark.parametrize(
    ("a", "b", "message"),
    [
        ([1, 2], 1, r"a must have shape \(3,\)"),
        ([1, 2, 3], [1, 2], "b must be a number"),
        (np.eye(3), 1, r"b must have shape \(3,\)"),
        ([[1, 2, 3], [1, np.nan, 3]], [1, 2], "a contains NaN in column 1, row 1"),
        ([1, 2, 3], np.inf, "b contains infinity"),
        ([1e-300, 0, 0], 1e300, "overflows"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(a, b, message):
    solver = sf.Huang(3)
    with pytest.raises(ValueError, match=message):
        solver.add(a, b)
    assert solver.rank == 0
