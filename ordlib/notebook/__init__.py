"""What every notebook needs around its experiment: parameters, stored results and output."""

from importlib import import_module
from typing import Any

from ordlib._plumbing.display import escaped as text
from ordlib._plumbing.text import as_list
from ordlib.notebook.prose import finding, findings, listed, say
from ordlib.notebook.run import Run, start

__all__ = ["Run", "as_list", "finding", "findings", "listed", "say", "start", "text"]


def __getattr__(name: str) -> Any:
    if name == "Report":  # Only users' copies of earlier notebooks ask for it.
        return import_module("ordlib.report._old_notebooks").Report
    raise AttributeError(f"module 'ordlib.notebook' has no attribute {name!r}")
