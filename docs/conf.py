"""Sphinx's settings. ``make docs`` builds the manual, and the API reference from the docstrings."""

from typing import Any

from sphinx.application import Sphinx
from sphinx.util import logging

project = "ordlib"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
root_doc = "docs/index"
include_patterns = ["README.md", "docs/*", "data/**README.md", "tests/reference/README.md"]
html_theme = "furo"
html_title = "ordlib"
html_show_copyright = False

myst_enable_extensions = ["html_image"]
myst_heading_anchors = 4

autodoc_default_options = {"members": True, "undoc-members": True}
autodoc_member_order = "bysource"
autodoc_preserve_defaults = True
default_role = "literal"
napoleon_custom_sections = [("Attributes", "params_style")]
python_maximum_signature_line_length = 90


def skip_fields(app: Sphinx, what: str, name: str, member: Any, skip: bool, _: Any) -> bool:
    """Leave out a class's plain attributes, which its docstring lists, and scikit-learn's hooks."""
    if name.endswith("_request"):
        return True
    has_own_docstring = callable(member) or hasattr(member, "__get__")
    return skip or (what == "class" and not has_own_docstring)


def require_docstring(app: Sphinx, what: str, name: str, _: Any, __: Any, lines: list[str]) -> None:
    """Warn of a public name with no docstring, which fails the build."""
    if not "".join(lines).strip():
        logging.getLogger(__name__).warning(f"The {what} {name} has no docstring.")


def setup(app: Sphinx) -> None:
    """Connect the two rules above."""
    app.connect("autodoc-skip-member", skip_fields)
    app.connect("autodoc-process-docstring", require_docstring)
