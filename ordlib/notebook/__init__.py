"""What every notebook needs around its experiment: parameters, stored results and output."""

from ordlib.notebook.prose import listed, say, text
from ordlib.notebook.run import Run, start

__all__ = ["Run", "listed", "say", "start", "text"]
