"""The kernels for categories and surfaces, against dense matrices."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import splinefast as sf
from splinefast import _splinefast
from splinefast.terms.basis import Basis
from splinefast.terms.lookups import Lookup, Margin, look_up

SMOOTH, ROUGH = Margin(0, 4, np.array([-1, 0, 0.5, 2])), Margin(1, 2, np.array([-1.0, 1]))
FEW, MANY = Margin(2, 3), Margin(3, 9)
BLOCKS = [[SMOOTH, ROUGH], [FEW], [SMOOTH, FEW], [FEW, MANY], [MANY]]


def rows_of(count, random):
    return np.column_stack(
        [random.standard_normal((count, 2)), random.integers((3, 9), size=(count, 2))]
    )


def dense(X, margins):
    first, *second = (own.weights(X[:, own.input]) for own in margins)
    return np.einsum("ij,ik->ijk", first, *second).reshape(len(X), -1) if second else first


@given(
    seed=st.integers(0, 1000),
    rows=st.sampled_from([1, 7, 129, 1025, 9000]),
    has_diagonal=st.booleans(),
)
@pytest.mark.threads
def test_products_and_lookups(instruction_set, seed, rows, has_diagonal):
    random = np.random.default_rng(seed)
    X, weights, sides = (
        rows_of(rows, random),
        random.standard_normal(rows),
        random.random((rows, 2)),
    )
    basis, extra = Basis.textbook([np.zeros(1)], 1), random.random((rows, seed % 3))
    directions = [random.random((8, 3)), None, random.random((12, 5)), None, None]
    cells = [dense(X, own) for own in BLOCKS]
    blocks = [
        own if turn is None else own @ turn for own, turn in zip(cells, directions, strict=True)
    ]
    columns = np.hstack([basis.values(X), extra, *blocks])
    kept = columns[:, : -MANY.size if has_diagonal else None]
    found = _splinefast.block_products(
        X, basis.records, extra, BLOCKS, directions, has_diagonal, weights, sides, 2
    )
    assert_allclose(
        np.vstack(found), columns.T @ np.hstack([kept * weights[:, None], sides]), atol=1e-9
    )

    lookups = [Lookup(own, random.random([part.size for part in own])) for own in BLOCKS]
    values = np.concatenate([own.values.ravel() for own in lookups])
    assert_allclose(look_up(X, lookups, 2), np.hstack(cells) @ values, atol=1e-13)
    assert not look_up(np.nan * X, lookups).any()


@pytest.mark.parametrize("rows", [5, 3000])
def test_pair_scores(instruction_set, rows):
    random = np.random.default_rng(0)
    X, residuals = rows_of(rows, random), random.standard_normal((rows, 2))
    directions = [random.random((own.size, 2)) for own in (SMOOTH, ROUGH, MANY)]
    margins = [[SMOOTH], [ROUGH], [MANY]]
    features = np.hstack(
        [dense(X, own) @ turn for own, turn in zip(margins, directions, strict=True)]
    )
    expected = [
        (features.T**power * own**power) @ features**power
        for own in residuals.T
        for power in (1, 2)
    ]
    found = _splinefast.pair_scores(X, margins, directions, residuals, 2)
    assert_allclose(np.triu(found), np.triu(expected), atol=1e-10)


def grouped(groups, seed=0):
    random = np.random.default_rng(seed)
    labels = random.integers(groups, size=8 * groups)
    X = random.standard_normal((len(labels), 2)) + random.standard_normal((groups, 2))[labels]
    y = np.abs(X[:, 0]) + random.standard_normal(groups)[labels] + random.standard_normal(len(X))
    return X, y, labels


@pytest.mark.parametrize("groups", [15, 150])
def test_a_random_intercept_agrees_with_statsmodels(groups, instruction_set):
    X, y, labels = grouped(groups)
    design = sf.truncated_basis(X, [[0], []])
    theirs = sm.MixedLM(y, design, labels).fit(gtol=1e-9, method="bfgs")
    model = sf.SplineRegressor(knots=[[0], []]).fit(X, y, groups=labels)
    summary = model.summary("classical")
    assert_allclose(summary.coef, theirs.fe_params, atol=1e-6)
    assert summary.group_variance == pytest.approx(theirs.cov_re.item(), rel=1e-5)
    covariance = theirs.scale * np.eye(len(y)) + theirs.cov_re * (labels == labels[:, None])
    assert_allclose(summary.std_error, sm.GLS(y, design, covariance).fit().bse, rtol=1e-5)
    values, vectors = np.linalg.eigh(covariance)
    whitening = vectors / np.sqrt(values) @ vectors.T
    robust = sm.OLS(whitening @ y, whitening @ design).fit(
        cov_type="cluster", cov_kwds={"groups": labels}
    )
    assert_allclose(model.summary().std_error, robust.bse, rtol=1e-5)


def test_a_linear_model_has_the_clustered_errors_of_statsmodels():
    X, y, labels = grouped(20)
    theirs = sm.OLS(y, sm.add_constant(X)).fit(
        cov_type="cluster", cov_kwds={"groups": labels}, use_t=True
    )
    summary = sf.ABSRegressor().fit(X, y, groups=labels).summary()
    assert_allclose([summary.std_error, summary.p_values], [theirs.bse, theirs.pvalues], rtol=1e-9)


def test_unshrunk_levels_are_those_of_least_squares():
    X, y, labels = grouped(12)
    frame = pd.DataFrame(X).add_prefix("x").assign(ward=pd.Categorical(labels % 4))
    model = sf.SplineRegressor(knots={}, shrinkage=0).fit(frame, y)
    linear = sf.ABSRegressor().fit(frame, y)
    assert_allclose(model.predict(frame), linear.predict(frame), atol=1e-10)
    ours, theirs = (own.summary("classical").predictor_p_values for own in (model, linear))
    assert_allclose(ours, theirs, rtol=1e-7)
