"""Arrays of any layout and type, and values that are not finite numbers."""

import numpy as np
import pandas as pd
import pytest

import splinefast as sf
from every_call import KERNELS, everything, regressors, two_responses
from every_estimator import fitted


def read_only(values, _):
    values = values.copy()
    values.flags.writeable = False
    return values


def memory_map(values, folder):
    path = folder / f"{len(list(folder.iterdir()))}.npy"
    np.save(path, values)
    return np.load(path, mmap_mode="r")


def unaligned(values, _):
    result = np.zeros(values.nbytes + 1, np.uint8)[1:].view(float).reshape(values.shape)
    result[...] = values
    return result


LAYOUTS = {
    "column view": lambda values, _: np.repeat(values, 3, axis=-1)[..., ::3],
    "reversed": lambda values, _: np.flip(np.flip(values).copy()),
    "Fortran": lambda values, _: np.asfortranarray(values),
    "read-only": read_only,
    "memory map": memory_map,
    "unaligned": unaligned,
    "float32": lambda values, _: values.astype(np.float32),
    "big-endian": lambda values, _: values.astype(">f8"),
    "integers": lambda values, _: values.astype(np.int16),
    "bools": lambda values, _: values > 1,
    "objects": lambda values, _: values.astype(object),
    "lists": lambda values, _: values.tolist(),
    "nullable frame": lambda values, _: (pd.DataFrame if values.ndim == 2 else pd.Series)(
        values
    ).astype("Int64"),
    "nothing masked": lambda values, _: np.ma.array(values),
}


@everything
@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_gives_the_result_of_a_plain_copy(name, layout, tmp_path):
    X, Y = two_responses(45)
    given = [
        LAYOUTS[layout](values, tmp_path)
        for values in (np.round(4 * X), np.round(4 * Y), 2.0 + np.arange(45) % 3)
    ]
    plain = [np.array(values, dtype=float, order="C") for values in given]
    np.testing.assert_allclose(KERNELS[name](*given), KERNELS[name](*plain), rtol=1e-12, atol=1e-12)
    for values, before in zip(given, plain, strict=True):
        np.testing.assert_array_equal(np.array(values, dtype=float), before)


def spoiled(values, fault):
    if fault == "complex":
        return values + 1j
    values = np.ma.array(values.copy()) if fault is np.ma.masked else values.copy()
    values[(7, 1)[: values.ndim]] = fault
    return values


@everything
@pytest.mark.parametrize("fault", [np.nan, -np.inf, np.ma.masked, "complex"], ids=str)
def test_a_value_that_is_not_a_finite_number_is_named(name, fault):
    arguments = [*two_responses(30), np.ones(30)]
    names = ["a", "b", "weights"] if name in ("lstsq", "Factorization") else ["X", "y", "weights?"]
    unused = {"knot_grid": [1], "truncated_basis": [1, 2], "transformer": [1]}.get(name, [])
    if "Spline" in name and (fault is np.nan or fault is np.ma.masked):
        unused = [0]  # a spline model takes gaps in its predictors
    for index in set(range(3)) - set(unused):
        place = "index 7" if index == 2 else "column 1, row 7"
        cause = "must be real" if fault == "complex" else f"(contains|has) .*{place}"
        with pytest.raises(ValueError, match=rf"\b(sample_)?{names[index]} {cause}"):
            KERNELS[name](
                *[spoiled(v, fault) if i == index else v for i, v in enumerate(arguments)]
            )


@regressors
@pytest.mark.parametrize("fault", [np.nan, np.inf])
def test_new_rows_are_checked_even_in_an_unused_column(model, fault):
    X, Y = two_responses()
    frame = pd.DataFrame({"used": X[:, 0], "unused": 1.0})
    model = fitted(model, frame, Y[:, 0])
    expected = model.predict(frame)
    frame.loc[3, "unused"] = fault
    if "Spline" in str(model) and np.isnan(fault):
        with pytest.warns(UserWarning, match="column 'unused'"):
            np.testing.assert_allclose(model.predict(frame), expected)
        return
    with pytest.raises(ValueError, match=r"X contains .* in column 'unused', row 3"):
        model.predict(frame)


@pytest.mark.parametrize("fault", [np.nan, np.inf])
def test_knots_must_be_finite(fault):
    X, Y = two_responses()
    knots = [[0], [1, fault]]
    for call in (
        lambda: sf.truncated_basis(X, knots),
        lambda: sf.search_knots(X, Y, grid=knots),
        lambda: sf.Moments.of(X, Y, knots),
        lambda: sf.SplineRegressor(knots=knots).fit(X, Y),
        lambda: sf.BiresponseSplineRegressor(knots=knots).fit(X, Y),
        lambda: sf.TruncatedSplineTransformer(knots=knots).fit(X),
    ):
        with pytest.raises(ValueError, match=r"(knots|grid) for column 1 contains"):
            call()
