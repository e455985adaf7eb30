"""What the make targets do with the notebooks. Parameters arrive as ``name=value``."""

import itertools
import os
import shlex
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import papermill
from traitlets.config import Config

from ordlib._plumbing import project
from ordlib.notebook import saving, spreadsheet


def report(name: str, *parameters: str) -> None:
    """Run a notebook afresh, and leave it with its HTML report in a new folder under ``runs``."""
    folder = project.run_folder(Path(), name)
    _report(name, dict(pair.split("=", 1) for pair in parameters), folder)
    print(f"The report is {folder / 'report.html'}")


def batch(name: str, *parameters: str) -> None:
    """Run a notebook on every combination of the space-separated values, and gather the scores."""
    pairs = (pair.split("=", 1) for pair in parameters)
    grid = {key: shlex.split(values) or [""] for key, values in pairs}
    home, tables, failures = project.run_folder(Path(), "batch"), [], 0
    for number, values in enumerate(itertools.product(*grid.values()), 1):
        point, folder = dict(zip(grid, values, strict=True)), home / f"{number:03}"
        print(f"{folder}: {shlex.join(f'{key}={value}' for key, value in point.items())}")
        folder.mkdir()
        try:
            _report(name, point, folder)
        except SystemExit as failure:  # One bad cohort must not cost the others their night.
            print(failure, file=sys.stderr)
            failures += 1
            continue
        if not (folder / "scores.csv").exists():
            sys.exit(f"{name} writes no scores.csv, so there is nothing to gather.")
        scores = pd.read_csv(folder / "scores.csv", dtype=str, keep_default_na=False)
        labels = {"run": folder.name} | {key: point[key] for key in grid if key not in scores}
        tables.append(pd.DataFrame(labels, scores.index).join(scores))
        spreadsheet.write_table(pd.concat(tables), home / "scores.csv")
    if tables:
        print(f"The scores of {len(tables)} runs are in {home / 'scores.csv'}")
    if failures:
        sys.exit(f"Runs that failed: {failures}. Their messages are above.")


def reproduce(*names: str) -> None:
    """Recompute notebooks, with their stored results and figures, and save them in place."""
    for name in names:
        started = time.monotonic()
        with TemporaryDirectory() as scratch:
            output = Path(scratch, "report.ipynb")
            _execute(name, {}, output, "ORDLIB_REPRODUCE")
            saving.keep_outputs(output, Path("notebooks", f"{name}.ipynb"))
        print(f"{name}: {(time.monotonic() - started) / 60:.1f} minutes", flush=True)


def lab(name: str) -> None:
    """Open a copy of a notebook in JupyterLab, so that no edit changes what `report` runs."""
    source = _source(name)
    copy = Path("lab", source.name)
    if copy in project.copy(source.parent.glob("*.ipynb"), source.parent, copy.parent)[1]:
        print(f"Opening {copy} as you left it. Delete it to start afresh.", flush=True)
    rooted = f"--ServerApp.root_dir={Path.cwd()}"
    os.execv(sys.executable, [sys.executable, "-m", "jupyterlab", rooted, str(copy)])


def _source(name: str) -> Path:
    source = Path("notebooks", name).with_suffix(".ipynb")
    if not source.exists():
        sys.exit(f"There is no notebook {source}.")
    return source


def _report(name: str, parameters: Mapping[str, str], folder: Path) -> None:
    _execute(name, parameters, folder / "report.ipynb", "ORDLIB_RECOMPUTE")
    saving.write_html(folder / "report.ipynb", folder / "report.html")


def _execute(name: str, parameters: Mapping[str, str], output: Path, mode: str) -> None:
    source = _source(name)
    # The kernel inherits these. A text bar, unlike a widget, can be relayed to the terminal.
    os.environ.update({"ORDLIB_RUN": str(output.parent.resolve()), "ORDLIB_TERMINAL": "1"})
    os.environ[mode] = "1"
    try:
        # Over TCP, other users of the machine could read the kernel's output.
        with TemporaryDirectory() as private:
            papermill.execute_notebook(
                source,
                output,
                dict(parameters),
                progress_bar=False,
                request_save_on_cell_execute=False,
                stderr_file=sys.stderr,
                extra_arguments=["--log-level=CRITICAL"],  # Its own shutdown can log an "ERROR".
                config=Config(KernelManager={"transport": "ipc", "ip": f"{private}/kernel"}),
            )
    except papermill.PapermillExecutionError as error:
        sys.exit(f"\nThe notebook, as far as it ran, is {output}.\n{error.ename}: {error.evalue}")
