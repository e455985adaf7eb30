"""What a run leaves on disk: the notebook and its report."""

import os
from pathlib import Path

import nbformat

_PAGE = """<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><title>ordlib report</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
body {{ font: 16px/1.55 system-ui, sans-serif; color: #1c1c1c; max-width: 58rem; margin: 2rem auto;
       padding: 0 1rem; }}
h2 {{ margin-top: 2.2rem; border-bottom: 1px solid #ddd; }}
img {{ max-width: 100%; }}
pre {{ white-space: pre-wrap; }}
table {{ border: none; border-collapse: collapse; font-size: 14px; margin: 1rem 0; }}
th, td {{ border: none; border-bottom: 1px solid #e4e4e4; padding: 0.25rem 0.7rem; }}
.dataframe td {{ text-align: right; }}
.output_subarea {{ overflow-x: auto; }}
.anchor-link {{ display: none; }}
</style></head><body>{body}</body></html>
"""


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
    target.write_text(_PAGE.format(body=exporter.from_notebook_node(notebook)[0]), "utf-8")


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
        if "nbval-ignore-output" in tags:
            cell.outputs = []
    return nbformat.from_dict(notebook)
