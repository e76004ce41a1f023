import re
from pathlib import Path

import pytest

import splinefast as sf
from processes import run_python
from reference_data import data_path

ROOT = Path(__file__).parents[1]


def code_of(page):
    return "\n".join(re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.S))


PAGES = list(filter(code_of, [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]))


def test_the_main_job(tmp_path):
    output = run_python(ROOT / "examples/meats.py", tmp_path / "figure.png", text=True)
    fat = {
        name: float(error) for name, error in re.findall(r"^(\w.*?)  +(\d+\.\d+) ", output, re.M)
    }
    rivals = "PLS", "Ridge (scikit-learn)", "LightGBM, defaults"
    assert fat["PCA spline"] < min(fat[name] for name in rivals)
    assert (tmp_path / "figure.png").stat().st_size > 10_000


def test_odds_ratios(tmp_path):
    path = data_path("regression/nhanes_dxa.csv")
    output = run_python(ROOT / "examples/hba1c.py", path, tmp_path / "figure.png", text=True)
    ratio, lower, upper = map(float, re.search(r"age: \d+ against \d+(.*)", output)[1].split())
    assert 1 < lower < ratio < upper
    assert (tmp_path / "figure.png").stat().st_size > 10_000


def test_the_simulation(tmp_path):
    output = run_python(
        ROOT / "examples/paper_simulation.py", tmp_path / "figure.png", "3", text=True
    )
    assert float(output.split()[-1]) < 0.5
    assert (tmp_path / "figure.png").exists()


def test_body_composition():
    path = data_path("regression/nhanes_dxa_ogtt.csv")
    output = run_python(ROOT / "examples/body_composition.py", path, text=True)
    assert re.findall(r"rank (\d+)", output) == ["85", "59"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_manual_s_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(code_of(page), {})


def test_the_tutorial_ends_with_a_biresponse_report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(code_of(ROOT / "docs/tutorial.md"), names := {})
    assert names["model"].coupled_.all()
    assert "Residual correlation" in Path("report.txt").read_text("utf-8")
    assert r"\text{triglycerides}" in Path("equations.tex").read_text("utf-8")
    assert Path("effects.png").stat().st_size > 10_000


def test_the_reference_has_every_public_name():
    page = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
    assert {*re.findall(r"~splinefast\.(\w+)", page), "__version__"} == set(sf.__all__)
