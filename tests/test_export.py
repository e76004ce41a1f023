"""Exported models, run in their own languages."""

import ctypes
import json
import shutil
import sqlite3
import subprocess

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from openpyxl.formula.translate import Translator

import splinefast as sf
from every_estimator import REGRESSORS, fitted, table

AWKWARD = ['a "b"; DROP TABLE t; --', "β\\\n*/ ??/ '); `x`\\", "=1+1 😀"]


def needs(program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    return program


def in_python(cases, _):
    for model, X in cases:
        scope = {}
        exec(model.export("python"), scope)

        def predict(row, scope=scope, model=model):
            try:
                return np.ravel(scope["predict"](row))
            except ValueError:
                return np.full(np.size(model.intercept_), np.nan)

        yield [predict(row) for row in X.to_dict("records")]


def in_sql(cases, _):
    for model, X in cases:
        connection = sqlite3.connect(":memory:")
        X.to_sql("t", connection, index=False)
        yield connection.execute(f"SELECT {model.export('sql')} FROM t").fetchall()
        connection.close()


def in_c(cases, folder):
    for number, (model, X) in enumerate(cases):
        source, library = folder / f"{number}.c", folder / f"{number}.so"
        source.write_text(model.export("c"), encoding="ascii")
        flags = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic", "-shared", "-fPIC"]
        subprocess.run([needs("cc"), *flags, source, "-o", library], check=True)
        predict = ctypes.CDLL(str(library)).predict
        predict.restype, results = ctypes.c_double, np.empty((len(X), np.size(model.intercept_)))
        for row, result in zip(np.ascontiguousarray(X, float), results, strict=True):
            if np.ndim(model.intercept_):
                predict(row.ctypes, result.ctypes)
            else:
                result[:] = predict(row.ctypes)
        yield results


def in_r(cases, folder):
    script = []
    for number, (model, X) in enumerate(cases):
        (folder / f"{number}.R").write_text(model.export("r"), encoding="ascii")
        np.asarray(X, float).T.tofile(folder / f"{number}.in")
        names = ", ".join(f"intToUtf8(c({json.dumps(list(map(ord, name)))[1:-1]}))" for name in X)
        script.append(f"""
            source("{number}.R")
            X <- data.frame(matrix(readBin("{number}.in", "double", {X.size}), {len(X)}))
            names(X) <- c({names})
            one <- function(i) tryCatch(c(predict(X[i, , drop = FALSE])), error = function(e) NaN)
            whole <- tryCatch(t(predict(X)), error = function(e) sapply(seq_len(nrow(X)), one))
            writeBin(as.double(whole), "{number}.out")""")
    (folder / "all.R").write_text("".join(script))
    subprocess.run([needs("Rscript"), "--vanilla", "all.R"], cwd=folder, check=True)
    return [np.fromfile(folder / f"{number}.out") for number in range(len(cases))]


def in_excel(cases, folder):
    book, counts = openpyxl.Workbook(), [np.size(model.intercept_) for model, _ in cases]
    for number, ((model, X), count) in enumerate(zip(cases, counts, strict=True)):
        sheet = book.create_sheet(str(number))
        sheet.append(["heading"])
        formulas = [model.export("excel", response=at) for at in range(count)]
        for place, row in enumerate(X.to_numpy().tolist(), 2):
            moved = [Translator(own, "A2").translate_formula(f"A{place}") for own in formulas]
            sheet.append([None if value != value else value for value in row] + moved)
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
        found.append((model.fit(X, Y[:, 0]), X[:2] * [np.nan, 1, 1], np.full(2, np.nan)))

    counts = pd.DataFrame(np.random.default_rng(0).poisson(10**5, (150, 130))).add_prefix("x")
    y = counts @ np.sin(np.arange(130))
    for model, part in [
        (sf.ABSRegressor(), counts),
        (sf.SplineRegressor(1, degree=5), counts[["x0"]]),
    ]:
        found.append((model.fit(part.to_numpy(), y), part[:5], model.predict(part[:5].to_numpy())))
    return found


@pytest.mark.parametrize(
    "run",
    [
        in_python,
        in_sql,
        *(pytest.param(own, marks=pytest.mark.tools) for own in (in_c, in_r, in_excel)),
    ],
)
def test_each_language_computes_the_predictions(run, cases, tmp_path):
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
    model, scope = sf.SplineRegressor().fit(X.to_numpy(), Y), {}
    exec(model.export("python", response="y1"), scope)
    for row in (X.to_numpy()[0], dict(enumerate(X.iloc[0]))):
        assert scope["predict"](row) == pytest.approx(model.predict(X.to_numpy())[0, 1], rel=1e-9)


def test_bad_arguments():
    model = sf.ABSRegressor().fit(*table())
    with pytest.raises(ValueError, match="language must be one of"):
        model.export("java")
    with pytest.raises(ValueError, match="say which, with response="):
        model.export("excel")
