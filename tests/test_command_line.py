"""The command line: its options, its folders, its messages, and stopping it."""

import json
import os
import signal
import time

import nbformat
import psutil
import pytest
from conftest import ROOT, command, start_command
from jupyterlab.labapp import LabApp
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from ordlib._plumbing import project
from ordlib.cli import arguments, commands, folders

PARAMETERS = """\
label = ""  # The column, as in "a=b # c".
sizes = [
    1,
    2,
]  # 100% of them.
per_grade = False
n_jobs = -1"""


def write_notebook(path, *cells):
    first = new_code_cell(PARAMETERS, metadata={"tags": ["parameters"]})
    kernel = {"name": "python3", "language": "python", "display_name": "Python 3"}
    cells = [new_markdown_cell("# A trial"), first, *map(new_code_cell, cells)]
    path.parent.mkdir(exist_ok=True)
    nbformat.write(new_notebook(cells=cells, metadata={"kernelspec": kernel}), path)
    return path


@pytest.fixture
def main(tmp_path, monkeypatch):
    """Return what `commands` would be asked for these words."""
    write_notebook(tmp_path / "notebooks" / "99_mine.ipynb")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    asked = []
    for name in ("run", "run_batch"):
        monkeypatch.setattr(commands, name, lambda *given: asked.append(given))

    def main(*words):
        arguments.main(words)
        return asked.pop()

    return main


def test_options_come_from_the_parameter_cell(main, capsys):
    with pytest.raises(SystemExit) as stopped:
        main("run", "99", "--help")
    assert stopped.value.code == 0
    shown = " ".join(capsys.readouterr().out.split())
    assert '--label VALUE The column, as in "a=b # c".' in shown
    assert "--sizes VALUE 100% of them. Default: 1,2" in shown
    _, given, *_ = main("run", "99_mine", "--per-grade", "--n_jobs", "-1", "--label=a=b")
    assert given == {"per_grade": "true", "n_jobs": "-1", "label": "a=b"}


@pytest.mark.parametrize("name", arguments.NOTEBOOKS)
def test_each_job_runs_its_shipped_notebook_and_explains_every_option(name, main, tmp_path):
    write_notebook(tmp_path / "notebooks" / f"{arguments.NOTEBOOKS[name]}.ipynb")
    notebook, *_ = main(name)
    assert notebook.parent == ROOT / "notebooks"
    assert [one.name for one in arguments.parameters(notebook) if not one.comment] == []


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (["--size", "3"], "--sizes"),
        (["lable=x"], "--label"),
        (["per_grade=G2/G3"], '--per-grade "G2/G3"'),
        (["--label", "fibrosis", "stage"], "'stage'"),
        (["--label", "a", "--label", "b"], "--label"),
    ],
)
def test_wrong_usage_is_one_line_that_names_the_remedy(words, named, main, capsys):
    with pytest.raises(SystemExit) as stopped:
        main("run", "99", *words)
    (line,) = capsys.readouterr().err.splitlines()
    assert stopped.value.code == 2
    assert named in line


def test_a_notebook_is_found_by_path_name_or_number(main, tmp_path):
    assert main("run", "03")[0] == ROOT / "notebooks" / "03_comparison.ipynb"
    assert main("run", str(write_notebook(tmp_path / "own.ipynb")))[0] == tmp_path / "own.ipynb"
    with pytest.raises(SystemExit, match="03_comparison"):
        main("run", "03_comparision")


def test_a_batch_parts_its_values_and_leaves_paths_whole(tmp_path):
    (spaced := tmp_path / "my file.csv").touch()
    for given, expected in [
        (["0 1"], ["0", "1"]),
        ([r"C:\data\a.csv C:\data\b.csv"], [r"C:\data\a.csv", r"C:\data\b.csv"]),
        (["'fibrosis stage' \"T N\" grade"], ["fibrosis stage", "T N", "grade"]),
        (["fibrosis stage", "grade"], ["fibrosis stage", "grade"]),
        ([str(spaced)], [str(spaced)]),
        ([""], [""]),
    ]:
        assert commands._alternatives(given) == expected


def fill(out, *names, overwrite=False, fails=False):
    with folders.staging(out, overwrite) as scratch:
        for name in names:
            (scratch / name).parent.mkdir(exist_ok=True)
            (scratch / name).write_text(" ".join(names))
        if fails:
            raise KeyboardInterrupt


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


def test_an_earlier_run_is_replaced_whole_and_only_when_asked(tmp_path):
    (tmp_path / "figures").mkdir()  # As Snakemake prepares it.
    (tmp_path / "figures" / "mine.png").write_text("mine")
    fill(tmp_path, "adapted.model", "figures/a.png")
    before = contents(tmp_path)
    with pytest.raises(ValueError, match="--overwrite"):
        fill(tmp_path, "calls.csv")
    with pytest.raises(KeyboardInterrupt):
        fill(tmp_path, "calls.csv", overwrite=True, fails=True)
    assert contents(tmp_path) == before

    fill(tmp_path, "calls.csv", overwrite=True)
    after = contents(tmp_path)
    assert json.loads(after.pop("summary.json")) == {"files": ["calls.csv", "summary.json"]}
    assert after == {"calls.csv": "calls.csv", "figures/mine.png": "mine"}


@pytest.mark.parametrize("overwrite", [False, True])
def test_a_users_file_is_never_replaced_and_the_results_are_kept_too(tmp_path, overwrite):
    (tmp_path / "calls.csv").write_text("mine")
    with pytest.raises(ValueError, match=r"calls\.csv"):
        fill(tmp_path, "calls.csv", overwrite=overwrite)
    assert (tmp_path / "calls.csv").read_text() == "mine"
    assert [file.read_text() for file in tmp_path.glob("run_*/calls.csv")] == ["calls.csv"]


def test_a_run_that_listed_no_files_is_not_overwritten(tmp_path):
    (tmp_path / "report.html").write_text("earlier")
    with pytest.raises(ValueError, match="no list"):
        fill(tmp_path, "calls.csv", overwrite=True)


def test_a_run_is_encrypted_and_takes_a_long_scratch_folder_and_odd_names(tmp_path, monkeypatch):
    (scratch := tmp_path / ("d" * 100)).mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    cell = """
import sys, ipykernel
connection = ipykernel.get_connection_info(unpack=True)
print("working on", label, file=sys.stderr)
assert connection["transport"] == "tcp" and connection["curve_publickey"]
"""
    notebook = write_notebook(tmp_path / "{a}.ipynb", cell)
    done = command(tmp_path, "run", notebook, "--label", "C:\\new's", "--out", "{b} c")
    assert (done.returncode, done.stderr) == (0, "working on C:\\new's\n")
    assert sorted(contents(tmp_path / "{b} c")) == ["report.html", "report.ipynb", "summary.json"]


def test_bad_input_is_one_message_and_leaves_nothing(tmp_path):
    done = command(tmp_path, "study", "--expression", "absent.csv", "--label", "x", "--out", "out")
    (line,) = done.stderr.splitlines()
    assert (done.returncode, done.stdout) == (1, "")
    assert "absent.csv" in line
    assert list(tmp_path.iterdir()) == []


STUDY = """
import time
from pathlib import Path

import ordlib
from ordlib.datasets.simulated import expression_like


def ranking(X, codes):
    with Path("work").open("a") as log:
        log.write(".")
    while Path("hold").exists() and Path("work").stat().st_size > 20:
        time.sleep(0.05)
    return X.var(axis=0)


cohort = expression_like([6, 6, 6], 8)
small = {"outer_folds": 2, "inner_folds": 2, "n_jobs": 2, "checkpoint": "out/checkpoint"}
study = ordlib.compare(cohort, ["NB"], {"own": ranking}, repeats=8, **small)
assert study.predictions["repeat"].nunique() == 8
"""


def test_ctrl_c_stops_two_workers_and_a_rerun_goes_on_from_the_checkpoint(tmp_path):
    words = ["run", write_notebook(tmp_path / "study.ipynb", STUDY), "--out", "out"]
    (tmp_path / "hold").touch()
    process = start_command(tmp_path, *words)
    try:
        while not any(path.is_file() for path in tmp_path.glob("out/checkpoint/*/*[0-9]*")):
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.1)
        children = psutil.Process(process.pid).children(recursive=True)
        assert sum("LokyProcess" in " ".join(child.cmdline()) for child in children) == 2
    finally:
        process.send_signal(signal.SIGINT)
    errors = process.communicate(timeout=300)[1]
    assert process.returncode == 130
    assert "Traceback" not in errors
    alive = psutil.wait_procs(children, timeout=10)[1]
    assert [child for child in alive if child.status() != psutil.STATUS_ZOMBIE] == []

    (tmp_path / "hold").unlink()
    kept = {path: path.stat().st_mtime_ns for path in tmp_path.glob("out/checkpoint/*/*")}
    done = command(tmp_path, *words)
    assert done.returncode == 0, done.stderr
    assert kept == {path: path.stat().st_mtime_ns for path in kept}
    assert len(list(tmp_path.glob("out/checkpoint/*"))) == 1
    assert (tmp_path / "out" / "report.html").exists()


def test_lab_opens_copies_and_names_paths_from_the_users_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", dict(os.environ))
    started = []
    monkeypatch.setattr(LabApp, "launch_instance", started.append)
    commands.lab("00")
    root, opened = started[0]
    assert root == f"--ServerApp.root_dir={tmp_path}"
    (tmp_path / opened).write_text("autosaved")
    commands.lab("00_run_a_study")
    assert (tmp_path / opened).read_text() == "autosaved"
    assert "/lab/" in (ROOT / ".gitignore").read_text().split()
    monkeypatch.chdir("lab")
    assert project.root() == tmp_path
