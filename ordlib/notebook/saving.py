"""Notebooks as they are committed: one clean run, with nothing of the machine that ran it."""

import nbformat


def keep_outputs(executed: str, target: str) -> None:
    """Write a notebook that papermill ran, without its timings and progress bars."""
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
    nbformat.write(nbformat.from_dict(notebook), target)
