"""The site's configuration. `make docs` builds it."""

import dataclasses
import re
from pathlib import Path

import splinefast

ROOT = Path(__file__).parents[1]

project = "splinefast"
release = splinefast.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "sphinx.ext.napoleon"]
html_theme = "furo"
html_show_copyright = False
myst_heading_anchors = 3
smartquotes = False
default_role = "literal"

autodoc_member_order = "groupwise"
autodoc_default_options = {"members": True, "inherited-members": "object"}
templates_path = ["_templates"]
exclude_patterns = templates_path
napoleon_use_param = False
napoleon_custom_sections = [("Attributes", "params_style")]
python_maximum_signature_line_length = 88


def read_source(app, name, source):
    """The README and the changelog are pages too, though they lie outside this folder."""
    if name == "index":
        readme = (ROOT / "README.md").read_text(encoding="utf-8")
        source[0] = re.sub(r"\]\((?!docs/)", "](../", readme).replace("](docs/", "](") + source[0]
    source[0] = source[0].replace("](../CHANGELOG.md)", "](changelog.md)")


def skip_member(app, kind, name, member, is_skipped, options):
    """scikit-learn documents its own methods, and those of `Moments` are mostly for the library."""
    is_inherited = str(getattr(member, "__module__", "")).startswith("sklearn")
    is_internal = getattr(member, "__qualname__", "").startswith("Moments.") and name != "of"
    return is_skipped or is_inherited or is_internal


def hide_constructor(app, kind, name, value, options, signature, returned):
    """Users get results, and do not make them."""
    return ("", None) if dataclasses.is_dataclass(value) else None


def setup(app):
    app.connect("autodoc-skip-member", skip_member)
    app.connect("autodoc-process-signature", hide_constructor)
    app.connect("source-read", read_source)
