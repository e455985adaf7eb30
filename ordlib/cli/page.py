"""What a run leaves on disk: the notebook and its report."""

import os
import re
from datetime import date
from pathlib import Path

import jinja2
import nbformat
from markupsafe import Markup
from nbconvert import HTMLExporter
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell

from ordlib._plumbing.display import escaped

_WIDGET = "application/vnd.jupyter.widget-view+json"


def keep_outputs(executed: str | os.PathLike[str], target: str | os.PathLike[str]) -> None:
    """Write a notebook that papermill ran, with nothing of the machine that ran it."""
    nbformat.write(_cleaned(executed), target)


def write_html(executed: Path, target: Path) -> None:
    """Write a notebook's prose and results as one page, which has no script and fetches nothing.

    Cells tagged ``answer`` move up under the title, and those tagged ``not-in-report`` are left
    out. A warning that no cell repeats is listed after the answer.
    """
    notebook = _cleaned(executed)
    first, *others = (cell for cell in notebook.cells if "not-in-report" not in _tags(cell))
    answer = [cell for cell in others if "answer" in _tags(cell)]
    rest = [cell for cell in others if "answer" not in _tags(cell)]
    for cell in others:
        _drop_progress(cell)
    unsaid = _unsaid_warnings(nbformat.read(executed, as_version=4).cells, others)
    notebook.cells = [first, *answer, *unsaid, *rest]
    exporter = HTMLExporter(template_name="basic", exclude_input=True, exclude_output_prompt=True)
    body = Markup(exporter.from_notebook_node(notebook)[0])
    title = first.source.partition("\n")[0].lstrip("# ")
    pages = jinja2.Environment(loader=jinja2.PackageLoader("ordlib.cli"), autoescape=True)
    page = pages.get_template("page.html").render(title=title, body=body, today=date.today())
    target.write_text(page, "utf-8")


def _cleaned(executed: str | os.PathLike[str]) -> NotebookNode:
    """Read a notebook without its timings and progress bars."""
    notebook = nbformat.read(executed, as_version=4)
    notebook.metadata = {
        "kernelspec": notebook.metadata.kernelspec,
        "language_info": {"name": "python"},
    }
    for cell in notebook.cells:
        tags = _tags(cell)
        cell.metadata = {"tags": tags} if tags else {}
        if "keep-output" in tags:
            _drop_progress(cell)
        elif "nbval-ignore-output" in tags:
            cell.outputs = []
    return nbformat.from_dict(notebook)


def _tags(cell: NotebookNode) -> list[str]:
    return cell.metadata.get("tags", [])


def _drop_progress(cell: NotebookNode) -> None:
    if cell.cell_type == "code":
        cell.outputs = [
            output
            for output in cell.outputs
            if output.get("name") != "stderr" and _WIDGET not in output.get("data", {})
        ]


def _unsaid_warnings(executed: list[NotebookNode], shown: list[NotebookNode]) -> list[NotebookNode]:
    """Return a cell with the warnings that were raised but are not on the page, if any."""
    streams = (output.get("text", "") for cell in executed for output in cell.get("outputs", []))
    warnings = re.findall(r"\bWarning: (.*)", "".join(streams))
    raised = dict.fromkeys(escaped(warning) for warning in warnings)
    outputs = (output.get("data", {}) for cell in shown for output in cell.get("outputs", []))
    said = "".join(data.get("text/markdown", "") for data in outputs)
    unsaid = [f"- {warning}" for warning in raised if warning not in said]
    return [new_markdown_cell("\n".join(["**Other warnings**", "", *unsaid]))] if unsaid else []
