"""The rules of the package's layout, in docs/development.md."""

import ast
import re
from collections import Counter
from pathlib import Path

import splinefast as sf
from processes import run_python

PACKAGE = Path(sf.__file__).parent
SOURCES = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts): path.read_text(encoding="utf-8")
    for path in PACKAGE.rglob("*.py")
}
# A module is in the first layer that starts its name, and imports none from a later one.
LAYERS = [
    r"_(?!_)|storage\.(codec|lazy|state|values)|kernels\.(inequalities|least_squares|ridge)",
    "terms",
    "data",
    "fitting",
    "curves",
    "search",
    "model",
    "inference",
    "report",
    "export",
    "kernels",
    r"estimators|storage\.files",
    "",
]


def layer(module):
    return next(place for place, start in enumerate(LAYERS) if re.match(start, module))


def test_imports_point_one_way():
    for module, source in SOURCES.items():
        for node in ast.parse(source).body:
            if isinstance(node, ast.ImportFrom) and node.module.startswith("splinefast."):
                for name in node.names:
                    imported = f"{node.module.removeprefix('splinefast.')}.{name.name}"
                    assert layer(imported) <= layer(module), f"{module} imports {imported}"


def test_no_class_name_means_two_things():
    names = Counter(re.findall(r"^class (\w+)", "\n".join(SOURCES.values()), re.MULTILINE))
    assert [name for name, count in names.items() if count > 1] == []


def test_only_terms_reads_the_term_record():
    pattern = r'\["(power|side|origin|predictor)"\]|term_dtype'
    assert {
        module.split(".")[0] for module, text in SOURCES.items() if re.search(pattern, text)
    } == {"terms"}


def test_array_calls_do_not_import_narwhals():
    script = """
import sys, numpy as np, splinefast as sf
X = np.random.default_rng(0).random((30, 2)).astype("f4")
sf.lstsq(X, list(X[:, 0])); sf.search_knots(X, X[:, 0], {0: 1}, linear={1}, grid=[range(2), [0.5]])
sf.truncated_basis(X.tolist(), sf.knot_grid(X, 2)); sf.Moments.of(X, X, [[0.5], []])
print("narwhals" in sys.modules)
"""
    assert run_python(script).strip() == b"False"


def test_kernels_import_nothing_heavy():
    script = """
import sys, splinefast as sf
X, y = [0, 1, 2, 3, 4, 5], [1, 0, 0, 1, 2, 3]
sf.lstsq(sf.truncated_basis(X, sf.knot_grid(X, 1)), y)
sf.gcv_scores(X, y, [[2]])
sf.search_knots(X, y)
print(*{"dask", "matplotlib", "pandas", "scipy", "sklearn", "tqdm"} & set(sys.modules))
"""
    assert run_python(script, text=True).split() == []
