"""What every notebook needs around its experiment: parameters, stored results and output."""

from ordlib._plumbing.text import as_list
from ordlib.notebook.prose import listed, say, text
from ordlib.notebook.report import Report
from ordlib.notebook.run import Run, start
from ordlib.notebook.verdicts import finding, findings

__all__ = ["Report", "Run", "as_list", "finding", "findings", "listed", "say", "start", "text"]
