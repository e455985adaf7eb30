"""Fixtures for all tests. Import the markers with ``from conftest import ...``."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).parent.parent

# The scripts that wrote the fixtures need packages that the tests do not.
collect_ignore = ["fixtures"]


def _folder(variable):
    return Path(os.environ.get(variable) or ROOT / "absent")


DOWNLOADS = _folder("ORDLIB_DATA")
COHORTS = _folder("ORDLIB_COHORTS")
FORMATS = _folder("ORDLIB_FORMATS")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tell the workers what must stay together, and start with what takes longest.

    A notebook's cells share a kernel, and a module's tests share fixtures. A replay stands alone.
    """

    def is_replay(item):
        return bool({"rerun", "replay"} & set(getattr(item, "fixturenames", ())))

    items.sort(key=lambda item: (not is_replay(item), item.path.suffix != ".ipynb"))
    for item in items:
        if not is_replay(item):
            item.add_marker(pytest.mark.xdist_group(item.path.stem))


def _needs(present, reason):
    """Skip where files are absent, except in CI, where the test then fails."""
    return pytest.mark.skipif(not present and not os.environ.get("CI"), reason=reason)


def needs_downloads(*files):
    absent = [file for file in files if not (DOWNLOADS / file).exists()]
    return _needs(not absent, f"$ORDLIB_DATA lacks the downloads {', '.join(absent)}")


needs_shared = _needs(
    COHORTS.is_dir() and FORMATS.is_dir(),
    "needs real files that we may not redistribute, in $ORDLIB_COHORTS and $ORDLIB_FORMATS",
)


def start_command(folder, *arguments):
    """Start ``ordlib`` with these arguments in a folder, as from a user's shell."""
    environment = {key: value for key, value in os.environ.items() if key != "ORDLIB_RUN"}
    words = [sys.executable, "-m", "ordlib", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    # Tests that run in the background ignore Ctrl-C, and the command would inherit that.
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return subprocess.Popen(words, cwd=folder, env=environment, **pipes)
    finally:
        signal.signal(signal.SIGINT, earlier)


def command(folder, *arguments):
    process = start_command(folder, *arguments)
    output = process.communicate()
    return subprocess.CompletedProcess(arguments, process.returncode, *output)


@pytest.fixture
def rerun(tmp_path, monkeypatch):
    """Run a notebook through papermill in a project with no stored results.

    ``rerun("03_comparison", repeats=2)`` returns the run's folder, which also holds ``out.ipynb``.
    """
    import papermill

    shutil.copytree(ROOT / "data" / "published", tmp_path / "data" / "published")
    for variable in ("ORDLIB_REPRODUCE", "ORDLIB_RUN"):
        monkeypatch.delenv(variable, raising=False)

    def run(name, /, **parameters):
        earlier = set(tmp_path.glob("runs/*"))
        output = tmp_path / "out.ipynb"
        notebook = ROOT / "notebooks" / f"{name}.ipynb"
        papermill.execute_notebook(
            notebook,
            output,
            parameters,
            cwd=tmp_path,
            progress_bar=False,
            request_save_on_cell_execute=False,
        )
        (folder,) = set(tmp_path.glob("runs/*")) - earlier
        assert not (tmp_path / "figures").exists()
        assert not (tmp_path / "data" / "results").exists()
        output.rename(folder / "out.ipynb")
        return folder

    return run


def replayed(folder, name, keys=None, tolerance=1e-6):
    """Check a small rerun's result against the same rows of the committed full-size one.

    `name` is as "03_comparison/prostate". `keys` are the columns that identify a row of a table;
    a Study needs none. Every recomputed row must be in the stored result, with the same values.
    """
    from ordlib.notebook import store

    fresh = store.load(folder / "results" / Path(name).name)
    kept = store.load(ROOT / "data" / "results" / name)
    if not isinstance(fresh, pd.DataFrame):
        fresh, kept = fresh.predictions, kept.predictions
        keys = ["classifier", "ranking", "repeat", "sample"]
    assert len(fresh) > 0
    same_rows = fresh[keys].merge(kept, on=keys, how="left", validate="one_to_one")
    pd.testing.assert_frame_equal(
        fresh, same_rows[fresh.columns], check_dtype=False, rtol=tolerance, atol=tolerance
    )
