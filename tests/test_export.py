"""Exported models, run in their own languages."""

import ctypes
import json
import shutil
import sqlite3
import subprocess
from contextlib import closing

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from openpyxl.formula.translate import Translator

import splinefast as sf
from every_estimator import (
    MIXED,
    REGRESSORS,
    exported,
    fitted,
    fitted_mixed,
    mixed_table,
    new_rows_for,
    predictions,
    strange_rows,
    table,
)

AWKWARD = ['a "b"; DROP TABLE t; --', "β\\\n*/ ??/ '); `x`\\", "=1+1 😀"]


def needs(program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    return program


def responses(model):
    """What `response=` takes, or just None where the export gives one number."""
    if hasattr(model, "classes_"):
        return list(model.classes_) if len(model.classes_) > 2 else [None]
    return list(range(len(model.intercept_))) if np.ndim(model.intercept_) else [None]


def is_text(column):
    return any(isinstance(value, str) for value in column)


def in_days(X):
    """With numbers for times, as the languages that have none take them."""
    origins = {"M": pd.Timestamp(0), "m": pd.Timedelta(0)}
    times = {name: origins[own.kind] for name, own in X.dtypes.items() if own.kind in origins}
    return X.assign(**{name: (X[name] - own) / pd.Timedelta(days=1) for name, own in times.items()})


def numbers(X):
    """With NaN for text."""
    columns = [
        np.full(len(X), np.nan) if is_text(own) else own.astype(float)
        for _, own in in_days(X).items()
    ]
    return np.ascontiguousarray(np.transpose(columns))


def r_text(text):
    if not isinstance(text, str):
        return "NA"
    return f"intToUtf8(c({json.dumps(list(map(ord, text)))[1:-1]}))"


def r_column(column, x):
    """In R's own type, given its numbers."""
    if is_text(column):
        return f"factor(c({', '.join(map(r_text, column))}))"
    if column.dtype.kind == "M":
        is_whole = (column.dropna().dt.hour == 0).all()
        return f".Date({x})" if is_whole else f'.POSIXct({x} * 86400, "Asia/Tokyo")'
    if column.dtype.kind == "m":
        return f'as.difftime({x} * 24, units = "hours")'
    return {"smokes": f"as.logical({x})", "grade": f"factor({x})"}.get(column.name, x)


def in_python(cases, _):
    for model, X in cases:
        predict, results = exported(model), np.full((len(X), len(responses(model))), np.nan)
        for row, result in zip(X.to_dict("records"), results, strict=True):
            try:
                values = predict(row)
            except ValueError:
                continue
            result[:] = np.reshape(values, result.shape)
        yield results


def in_sql(cases, _):
    for model, X in cases:
        with closing(sqlite3.connect(":memory:")) as connection:
            in_days(X).infer_objects().to_sql("t", connection, index=False)
            yield connection.execute(f"SELECT {model.export('sql')} FROM t").fetchall()


def in_c(cases, folder):
    for number, (model, X) in enumerate(cases):
        source, library = folder / f"{number}.c", folder / f"{number}.so"
        source.write_text(model.export("c"), encoding="ascii")
        flags = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic", "-shared", "-fPIC"]
        subprocess.run([needs("cc"), *flags, source, "-o", library], check=True)
        predict = ctypes.CDLL(str(library)).predict
        predict.restype, results = ctypes.c_double, np.empty((len(X), len(responses(model))))
        has_text = any(is_text(own) for _, own in X.items())
        for row, values, result in zip(numbers(X), X.to_numpy(), results, strict=True):
            texts = [own.encode() if isinstance(own, str) else None for own in values]
            arguments = [row.ctypes, *[(ctypes.c_char_p * len(texts))(*texts)] * has_text]
            if responses(model) == [None]:
                result[:] = predict(*arguments)
            else:
                predict(*arguments, result.ctypes)
        yield results


def in_r(cases, folder):
    script = []
    for number, (model, X) in enumerate(cases):
        (folder / f"{number}.R").write_text(model.export("r"), encoding="ascii")
        numbers(X).T.tofile(folder / f"{number}.in")
        names = ", ".join(map(r_text, X))
        typed = "\n".join(
            f"X[[{at}]] <- {r_column(X[name], f'X[[{at}]]')}" for at, name in enumerate(X, 1)
        )
        script.append(f"""
            source("{number}.R")
            X <- data.frame(matrix(readBin("{number}.in", "double", {X.size}), {len(X)}))
            {typed}
            names(X) <- c({names})
            one <- function(i) tryCatch(c(predict(X[i, , drop = FALSE])), error = function(e) NaN)
            whole <- tryCatch(t(predict(X)), error = function(e) sapply(seq_len(nrow(X)), one))
            writeBin(as.double(whole), "{number}.out")""")
    (folder / "all.R").write_text("".join(script))
    subprocess.run([needs("Rscript"), "--vanilla", "all.R"], cwd=folder, check=True)
    return [np.fromfile(folder / f"{number}.out") for number in range(len(cases))]


def in_excel(cases, folder):
    book = openpyxl.Workbook()
    for number, (model, X) in enumerate(cases):
        sheet = book.create_sheet(str(number))
        sheet.append(["heading"])
        formulas = [model.export("excel", response=at) for at in responses(model)]
        for place, row in enumerate(X.astype(object).to_numpy().tolist(), 2):
            moved = [Translator(own, "A2").translate_formula(f"A{place}") for own in formulas]
            sheet.append([None if value != value else value for value in row] + moved)
            for cell in sheet[place][: len(row)]:
                if cell.data_type == "f":
                    cell.data_type = "s"  # a label that looks like a formula
    book.save(folder / "book.xlsx")
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = [needs("soffice"), profile, "--headless", "--convert-to", "xlsx", "--outdir", "done"]
    subprocess.run([*command, "book.xlsx"], cwd=folder, check=True, capture_output=True)
    done = openpyxl.load_workbook(folder / "done" / "book.xlsx", data_only=True)
    for number, (_, X) in enumerate(cases):
        rows = done[str(number)].iter_rows(min_row=2, min_col=X.shape[1] + 1, values_only=True)
        yield [[np.nan if value == "#N/A" else value for value in row] for row in rows]


@pytest.fixture(scope="module")
def cases():
    """Models, rows for them, and what is expected there. A refusal or a gap is NaN."""
    X, Y, weights = table(names=AWKWARD)
    # A spreadsheet holds 15 digits, and a step must fall on the same side of the rows.
    X = (X * [1, 1e-3, 50] + [0, 0, 1e4]).round(7)
    new = pd.concat([X, (X.mean() + 2 * (X - X.mean())).round(7), X[:3] * [-40, 1, 1]])
    models = [fitted(model, X, Y, weights) for model in REGRESSORS]
    models += [
        fitted(model, X, Y[:, 0]) for model in (sf.SplineRegressor(degree=5), sf.PCRegressor(0))
    ]
    found = [(model, new, model.predict(new)) for model in models]

    strict = sf.SplineRegressor(degree=2, extrapolation="error").fit(X, Y[:, 0])
    is_inside = ((new >= X.min()) & (new <= X.max())).all(axis=1).to_numpy()
    expected = np.full(len(new), np.nan)
    expected[is_inside] = strict.predict(new[is_inside])
    found.append((strict, new, expected))

    for model in (sf.SplineRegressor(1, degree=0), sf.SplineRegressor(1)):
        gaps = X[:2] * [np.nan, 1, 1]
        found.append((model, gaps, predictions(model.fit(X, Y[:, 0]), gaps)))
    found.append((sf.ABSRegressor().fit(X, Y[:, 0]), gaps, np.full(2, np.nan)))

    counts = pd.DataFrame(np.random.default_rng(0).poisson(10**5, (150, 130))).add_prefix("x")
    y = counts @ np.sin(np.arange(130))
    for model, part in [
        (sf.ABSRegressor(), counts),
        (sf.SplineRegressor(1, degree=5), counts[["x0"]]),
    ]:
        found.append((model.fit(part.to_numpy(), y), part[:5], model.predict(part[:5].to_numpy())))
    return found


@pytest.fixture(scope="module")
def mixed_cases():
    pairs = [(fitted_mixed(name), new_rows_for(name)) for name in MIXED]
    X, y = mixed_table()
    new, few = strange_rows(X), ["age", "dose", "smokes"]
    pairs.append((sf.PCASplineRegressor(2, family="gamma").fit(X[few], np.exp(y)), new[few]))

    dates = X[["day"]].apply(lambda own: own.dt.floor("D"))
    pairs.append((sf.SplineRegressor(1).fit(dates, y), dates[:20]))

    age = np.append([-1e9, 1e9] * 5, X.age[10:])
    coded, smooth = X[["sex", "dose"]].assign(age=age), np.sin(2 * X.age) + y / 10
    pairs.append((sf.SplineRegressor(degree=2).fit(coded, smooth), coded[:30]))
    assert pairs[-1][0]._model.schema.limits

    far = pd.DataFrame({"age": [-1e6, 0, 1e6]})
    steep = sf.SplineClassifier(0, extrapolation="continue")
    pairs.append((steep.fit(X[["age"]], np.digitize(X.age + y, [1, 2])), far))
    found = [(model, rows, predictions(model, rows)) for model, rows in pairs]

    strict, is_far = sf.SplineRegressor(extrapolation="error").fit(X, y), np.zeros(len(new), bool)
    for name in ("age", "dose", "day"):
        is_far |= (new[name] < X[name].min()) | (new[name] > X[name].max())
    expected = np.full(len(new), np.nan)
    expected[~is_far] = predictions(strict, new[~is_far])
    found.append((strict, new, expected))

    # A linear model has no prediction without a label.
    line = sf.ABSRegressor().fit(X[["sex", "age"]], y)
    rows = pd.DataFrame({"sex": ["f", None], "age": 1.0})
    return [*found, (line, rows, np.append(line.predict(rows[:1]), np.nan))]


@pytest.mark.parametrize("kind", ["cases", "mixed_cases"])
@pytest.mark.parametrize(
    "run",
    [
        in_python,
        in_sql,
        *(pytest.param(own, marks=pytest.mark.tools) for own in (in_c, in_r, in_excel)),
    ],
)
def test_each_language_computes_the_predictions(run, kind, request, tmp_path):
    cases = request.getfixturevalue(kind)
    results = run([(model, X) for model, X, _ in cases], tmp_path)
    for (model, _, expected), result in zip(cases, results, strict=True):
        result = np.array(result, float).reshape(expected.shape)
        assert_allclose(result, expected, rtol=1e-9, atol=1e-9, err_msg=repr(model))


def test_thousands_of_terms_stay_within_the_parsers_limits():
    X = pd.DataFrame(np.random.default_rng(0).standard_normal((20, 1900))).add_prefix("x")
    model = sf.PLSRegressor(3).fit(X, X.x0)
    for run in (in_python, in_sql):
        assert_allclose(
            np.ravel(next(run([(model, X[:2])], None))), model.predict(X[:2]), rtol=1e-9
        )
    with pytest.raises(ValueError, match="Excel allows 8,192"):
        model.export("excel")


def test_a_model_of_an_array_takes_positions_and_one_response_gives_a_number():
    X, Y, _ = table()
    model = sf.SplineRegressor().fit(X.to_numpy(), Y)
    predict = exported(model, response="y1")
    for row in (X.to_numpy()[0], dict(enumerate(X.iloc[0]))):
        assert predict(row) == pytest.approx(model.predict(X.to_numpy())[0, 1], rel=1e-9)


def test_bad_arguments():
    model = sf.ABSRegressor().fit(*table())
    with pytest.raises(ValueError, match="language must be one of"):
        model.export("java")
    with pytest.raises(ValueError, match="say which, with response="):
        model.export("excel")
    X, y = mixed_table()
    with pytest.raises(ValueError, match="not one of the classes"):
        sf.SplineClassifier().fit(X[["age"]], X.sex).export("c", response=0)
    for label, language, cause in [
        ("a\0", "sql", "label of 'sex' that has a NUL"),
        ("a\0", "c", "label of 'sex' that has a NUL"),
        ("a" * 256, "excel", "allows 255 characters"),
    ]:
        model = sf.ABSRegressor().fit(X[["sex"]].replace("m", label), y)
        with pytest.raises(ValueError, match=cause):
            model.export(language)


def test_python_takes_each_library_s_times_and_gaps():
    X, y = mixed_table()
    predict = exported(model := sf.SplineRegressor().fit(X, y))
    row = X.dropna()[:1].assign(day=pd.Timestamp("2020-03-01"))
    day = row.day.iloc[0]
    zoned = day.tz_localize("UTC").tz_convert("Asia/Tokyo")
    for values, expected in [
        ((day.date(), day.to_datetime64(), zoned, zoned.to_pydatetime()), row),
        ((None, pd.NA, pd.NaT, np.datetime64("NaT", "s")), row.assign(day=pd.NaT)),
    ]:
        for value in values:
            result = predict(dict(row.iloc[0], day=value))
            assert result == pytest.approx(model.predict(expected)[0], rel=1e-9)


def test_python_matches_dates_that_are_levels():
    X = pd.DataFrame({"day": pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(30) % 3, "D")})
    model = sf.ABSRegressor(categorical=["day"]).fit(X, np.arange(30) % 3 == 1)
    assert_allclose(np.ravel(next(in_python([(model, X[:3])], None))), [0, 1, 0], atol=1e-9)


def test_thousands_of_levels_stay_within_the_parsers_limits():
    codes = np.arange(15000) % 3000
    X = pd.DataFrame({"shop": [f"shop {own}" for own in codes]})
    model = sf.SplineRegressor().fit(X, np.sin(codes) + 0.1 * np.sin(np.arange(15000) ** 2))
    for run in (in_python, in_sql):
        assert_allclose(
            np.ravel(next(run([(model, X[:3])], None))), model.predict(X[:3]), rtol=1e-9
        )
