"""Names stay text, and numbers stay apart, wherever a report is written."""

import io
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

import splinefast as sf
from splinefast.report.table import Table

NAMES = ["β", "R&D %", "=1+1"]


@pytest.fixture(scope="module")
def model():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.standard_normal((200, 3)), columns=NAMES)
    y = X.abs().sum(axis=1) + 0.2 * random.standard_normal(200)
    return sf.SplineRegressor().fit(X, y.rename("größe"))


def reports(model):
    return model.summary(), model.residual_checks(), model.breakpoints("β"), model.importances()


def test_a_table_in_latex():
    table = Table("Title", {"term": ["a_b", "[β]"], "p_value": [1.5e-12, np.nan]})
    assert table.to_latex().splitlines() == [
        "% Title",
        r"\begin{tabular}{lr}",
        r"\hline",
        r"term & p\_value \\",
        r"\hline",
        r"a\_b & $1.5 \times 10^{-12}$ \\",
        r"{}[$\beta$] &  \\",
        r"\hline",
        r"\end{tabular}",
    ]


def test_latex_escapes_the_names(model):
    text = re.sub(r"(?m)^%.*", "", model.summary().to_latex())
    assert r"R\&D \%" in text
    assert "β" not in text + model.equation().latex


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles(model, tmp_path):
    body = "\n\n".join(report.to_latex() for report in reports(model))
    source = f"\\documentclass{{article}}\\begin{{document}}\n{body}\n\\end{{document}}"
    (tmp_path / "report.tex").write_text(source, "utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=batchmode", "report.tex"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == 0


@pytest.mark.parametrize("encoding", ["cp1251", "ascii"])
def test_reports_print_on_a_console_without_their_letters(model, monkeypatch, encoding):
    console = io.TextIOWrapper(io.BytesIO(), encoding)
    monkeypatch.setattr("sys.stdout", console)
    print(*reports(model), model.equation(), model.equation("segments"))
    console.seek(0)
    text = console.read()
    assert r"\u03b2" in text
    assert "R-squared" in text


def test_a_spreadsheet_gets_no_formula(model):
    for report in (model.summary(), model.summary().predictors, model.importances()):
        names = [name for name in report.to_frame().index if name.endswith("=1+1")]
        assert names == ["'=1+1"]


def test_plots_keep_names_from_latex(model):
    matplotlib = pytest.importorskip("matplotlib")
    with matplotlib.rc_context({"text.usetex": True}):
        label = model.plot_effect("R&D %").xaxis.label
    assert (label.get_text(), label.get_usetex()) == ("R&D %", False)


@pytest.mark.parametrize("form", ["truncated", "segments"])
def test_few_digits_keep_knots_apart(form):
    x = np.append(np.linspace(0, 8, 60), np.linspace(100, 5000, 40))[:, None]
    model = sf.SplineRegressor(knots=[[2.76, 4.73]]).fit(x, np.sin(x[:, 0]))
    printed = np.array(re.findall(r"x0 [-<] ([\d.]+)", model.equation(form, digits=2).text), float)
    for knot in (2.76, 4.73):
        assert np.abs(printed - knot).min() < 0.3
