"""What a run leaves on disk: the notebook and its report."""

import os
from pathlib import Path

import nbformat
from markupsafe import Markup

from ordlib.notebook import wording


def keep_outputs(executed: str | os.PathLike[str], target: str | os.PathLike[str]) -> None:
    """Write a notebook that papermill ran, with nothing of the machine that ran it."""
    nbformat.write(_cleaned(executed), target)


def write_html(executed: Path, target: Path) -> None:
    """Write a notebook's prose and results as one page, which has no script and fetches nothing."""
    from nbconvert import HTMLExporter  # Slow to import, so it waits until the run has worked.

    notebook = _cleaned(executed)
    notebook.cells = [
        cell for cell in notebook.cells if "not-in-report" not in cell.metadata.get("tags", [])
    ]
    exporter = HTMLExporter(template_name="basic", exclude_input=True, exclude_output_prompt=True)
    body = Markup(exporter.from_notebook_node(notebook)[0])
    title = notebook.cells[0].source.partition("\n")[0].lstrip("# ")
    page = wording.environment().get_template("page.html").render(title=title, body=body)
    target.write_text(page, "utf-8")


def _cleaned(executed: str | os.PathLike[str]) -> nbformat.NotebookNode:
    """Read a notebook without its timings and progress bars."""
    notebook = nbformat.read(executed, as_version=4)
    notebook.metadata = {
        "kernelspec": notebook.metadata.kernelspec,
        "language_info": {"name": "python"},
    }
    for cell in notebook.cells:
        tags = cell.metadata.get("tags", [])
        cell.metadata = {"tags": tags} if tags else {}
        if "nbval-ignore-output" in tags and "keep-output" not in tags:
            cell.outputs = []
    return nbformat.from_dict(notebook)
