"""What the commands and the make targets do. Heavy imports wait, so that help comes at once."""

import itertools
import os
import re
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from ordlib._plumbing import project
from ordlib.cli import folders, kernel


def run(
    notebook: Path, parameters: Mapping[str, str], out: Path | None = None, overwrite: bool = False
) -> Path:
    """Run a notebook afresh, and leave its results and its HTML report in a folder."""
    out = out.expanduser() if out else project.run_folder(Path(), notebook.stem)
    with folders.staging(out, overwrite) as scratch:
        executed = kernel.execute(notebook, parameters, scratch, "ORDLIB_RECOMPUTE")
        from ordlib.cli import page  # After the run, so that bad input is reported sooner.

        page.write_html(executed, scratch / "report.html")
    print(f"The report is {out / 'report.html'}")
    return out


def report(name: str, *pairs: str) -> None:
    """Do as `run` does, for a notebook's name and parameters written as ``name=value``."""
    run(project.find_notebook(name), dict(pair.split("=", 1) for pair in pairs))


def run_batch(notebook: Path, grid: Mapping[str, list[str]], out: Path | None = None) -> None:
    """Run a notebook on every combination of the values, and gather the scores."""
    import pandas as pd

    from ordlib._plumbing import spreadsheet

    out = out.expanduser() if out else project.run_folder(Path(), "batch")
    if (out / "scores.csv").exists() or any(out.glob("[0-9][0-9][0-9]/*")):
        raise ValueError(f"{out} holds another run's results. Name another folder with --out.")
    tables = []
    failures = 0
    combinations = itertools.product(*map(_alternatives, grid.values()))
    for number, values in enumerate(combinations, 1):
        point = dict(zip(grid, values, strict=True))
        folder = out / f"{number:03}"
        print(f"{folder}: {point}", file=sys.stderr)
        try:
            run(notebook, point, folder)
        except ValueError as failure:  # One bad cohort must not cost the others their night.
            print(failure, file=sys.stderr)
            failures += 1
            continue
        if not (folder / "scores.csv").exists():
            raise ValueError(
                f"{notebook.stem} writes no scores.csv, so there is nothing to gather."
            )
        scores = pd.read_csv(folder / "scores.csv", dtype=str, keep_default_na=False)
        labels = {"run": folder.name} | {name: point[name] for name in grid if name not in scores}
        tables.append(pd.DataFrame(labels, scores.index).join(scores))
        spreadsheet.write_table(pd.concat(tables), out / "scores.csv")
    if tables:
        print(f"The scores of {len(tables)} runs are in {out / 'scores.csv'}")
    if failures:
        raise ValueError(f"Runs that failed: {failures}. Their messages are above.")


def _alternatives(values: list[str]) -> list[str]:
    """Part a lone value at its spaces, as make passes several. Quotes and files stay whole."""
    if len(values) > 1 or os.path.exists(values[0]):  # noqa: PTH110  Path refuses a long name.
        return values
    words = re.findall(r""""([^"]*)"|'([^']*)'|(\S+)""", values[0])
    return ["".join(word) for word in words] or [""]


def reproduce(*names: str) -> None:
    """Recompute notebooks, with their stored results and figures, and save them in place."""
    from ordlib.cli import page

    for name in names:
        started = time.monotonic()
        notebook = Path("notebooks", f"{name}.ipynb")
        with TemporaryDirectory() as scratch:
            executed = kernel.execute(notebook, {}, Path(scratch), "ORDLIB_REPRODUCE")
            page.keep_outputs(executed, notebook)
        print(f"{name}: {(time.monotonic() - started) / 60:.1f} minutes", flush=True)


def lab(name: str) -> None:
    """Open a copy of a notebook in JupyterLab, so that no edit changes what `run` runs."""
    from jupyterlab.labapp import LabApp

    notebook = project.find_notebook(name)
    copy = Path("lab", notebook.name)
    if copy.exists():
        print(f"Opening {copy} as you left it. Delete it to start afresh.", flush=True)
    project.copy(notebook.parent.glob("*.ipynb"), notebook.parent, copy.parent)
    os.environ["ORDLIB_PROJECT"] = str(Path.cwd())
    LabApp.launch_instance([f"--ServerApp.root_dir={Path.cwd()}", str(copy)])


def init(folder: Path) -> None:
    """Copy the notebooks, their data and the example files into a folder, overwriting nothing."""
    written, kept = project.copy_to(folder.expanduser())
    print(f"Wrote {len(written)} files to {folder}; left {len(kept)} existing ones as they were.")
    print("The example files are simulated. To try a ready grader on them:")
    print(f"  cd {folder / 'data' / 'examples'}")
    print("  ordlib grade --model breast_grade --expression new_tumours.csv")
