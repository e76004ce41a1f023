import re
from pathlib import Path

import pytest

from processes import run_python
from reference_data import data_path

ROOT = Path(__file__).parents[1]


def test_the_main_job(tmp_path):
    output = run_python(ROOT / "examples/diabetes.py", tmp_path / "figure.png", text=True)
    assert re.search(r"progression: GCV \d+", output)
    assert re.search(r"PCA spline +\d+\.\d+ +\d+\.\d+", output)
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


@pytest.mark.parametrize("page", ["README.md", "docs/backend.md", "docs/scale.md"])
def test_the_manual_s_code_runs(page, tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.S)
    assert blocks
    assert run_python("\n".join(blocks), cwd=tmp_path)
