"""A kernel in which the users' notebooks run cell by cell, as in JupyterLab."""

import re

import nbformat
from conftest import ROOT

UNDRAWN = """
from unittest.mock import MagicMock
plots, plt, run.show = MagicMock(), MagicMock(), MagicMock()
plt.subplots.return_value = MagicMock(), (MagicMock(), MagicMock())
"""


class Lab:
    def __init__(self, project, client):
        self.project, self.client = project, client

    def cell(self, source):
        """Run one cell, and keep what it shows and any error."""

        def note(message):
            content = message["content"]
            self.errors.extend(content.get("traceback", []))
            data = content.get("data", {})
            self.shown += content.get("text") or data.get("text/markdown", "")
            self.shown += data.get("text/html", "")

        self.client.execute_interactive(source, output_hook=note, stop_on_error=False, timeout=600)

    def run_all(self, number, typed="", before_answer="", **parameters):
        """Run to the first error or the end, without drawing. Return the folder, if it is saved."""
        (file,) = ROOT.glob(f"notebooks/{number}_*.ipynb")
        first, second, *others = (c for c in nbformat.read(file, 4).cells if c.cell_type == "code")
        given = [f"{name} = {value!r}" for name, value in parameters.items()]
        sources = ["\n".join([first.source, *given, typed]), f"{second.source}\n{UNDRAWN}"]
        for cell in others:
            sources += [before_answer] if "answer" in cell.metadata.get("tags", []) else []
            sources.append(cell.source)
        self.shown, self.errors = "", []
        for source in filter(None, sources):
            if not self.errors:
                self.cell(source)
        saved = re.search(r"Saved in (\S+)", self.shown)
        return saved and self.project / saved[1]

    def report(self, *arguments, **parameters):
        folder = self.run_all(*arguments, **parameters)
        assert not self.errors, "\n".join(self.errors)
        return folder
