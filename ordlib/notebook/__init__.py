"""What every notebook needs around its experiment: parameters, stored results and output."""

from ordlib.notebook.prose import listed, say, text
from ordlib.notebook.run import Run, start
from ordlib.notebook.verdicts import finding, findings

__all__ = ["Run", "finding", "findings", "listed", "say", "start", "text"]
