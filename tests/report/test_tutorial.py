import re
from pathlib import Path

import matplotlib

TUTORIAL = Path(__file__).parents[2] / "docs" / "tutorial.md"


def test_the_tutorial_ends_with_a_biresponse_report(tmp_path, monkeypatch):
    matplotlib.use("agg")
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in re.findall(r"```python\n(.*?)```", TUTORIAL.read_text("utf-8"), re.DOTALL):
        exec(block, names)
    assert names["model"].coupled_.all()
    assert "Residual correlation" in Path("report.txt").read_text("utf-8")
    assert r"\text{triglycerides}" in Path("equations.tex").read_text("utf-8")
    assert Path("effects.png").stat().st_size > 10_000
