"""Parameters, stored results, spreadsheets and the page, without a kernel."""

import re
import warnings
from unittest.mock import Mock

import matplotlib.pyplot as plt
import nbformat
import numpy as np
import pandas as pd
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output
from sklearn.linear_model import LogisticRegression

from ordlib import notes
from ordlib._plumbing import spreadsheet
from ordlib.cli.page import write_html
from ordlib.notebook import Run, parameters, start

DEFAULTS = parameters.shipped("00_run_a_study")
CELL = "\n".join(f"{name} = {value!r}" for name, value in DEFAULTS.items())


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / "data" / "published").mkdir(parents=True)
    monkeypatch.chdir(tmp_path)
    for variable in ("ORDLIB_RUN", "ORDLIB_REPRODUCE", "ORDLIB_RECOMPUTE", "ORDLIB_PROJECT"):
        monkeypatch.delenv(variable, raising=False)
    return tmp_path


@pytest.mark.parametrize(
    ("slip", "meant"),
    [("cut_off", "cutoff"), ("Repeats", "repeats"), ("dorp", "drop"), ("n_repeats", "repeats")],
)
def test_a_near_miss_of_a_parameter_is_refused(slip, meant):
    with pytest.raises(ValueError, match=f"Did you mean '{meant}'"):
        parameters.refuse_near_misses(DEFAULTS, [f"{CELL}\n{slip} = 3", "run = start()"])


def test_other_variables_are_allowed():
    own = "folder = 'a'\nmy_classifiers = {}\nclassifiers = my_classifiers"
    mended = [f"{CELL}\ncut_off = 3", f"{CELL}\n{own}", "study = 1\nlabels = 2", "oops ("]
    assert parameters.refuse_near_misses(DEFAULTS, mended) is None


def test_typed_values_take_the_form_that_the_calls_need():
    own = {"mine": LogisticRegression()}
    given = {"drop": 0, "hold_out": False, "repeats": "7", "classifiers": own, "rankings": "a,b"}
    expected = {"drop": "0", "hold_out": "", "repeats": 7, "rankings": ["a", "b"]}
    assert given | parameters.typed(DEFAULTS, given) == given | expected
    assert parameters.injected([CELL, "# Parameters\nclassifiers = 0", ""], given) == {
        "classifiers": own
    }


@pytest.mark.parametrize(
    ("name", "typed", "named"),
    [
        ("03_comparison", {}, []),
        ("03_comparison", {"n_jobs": 1, "seed": "0"}, []),
        ("03_comparison", {"repeats": 3, "seed": "1"}, ["repeats", "seed"]),
        ("00_run_a_study", {"repeats": 3}, []),  # It has no short answer to be outdated.
    ],
)
def test_a_run_names_the_changes_that_outdate_its_short_answer(
    project, monkeypatch, name, typed, named
):
    shell = Mock(user_ns=parameters.shipped(name) | typed | {"In": []})
    said = []
    monkeypatch.setattr("ordlib.notebook.run.get_ipython", lambda: shell)
    monkeypatch.setattr("ordlib.notebook.prose.say", said.append)
    with plt.rc_context():
        start(name)
    assert [re.findall(r"`(\w+)`", line) for line in said] == ([named] if named else [])


@pytest.mark.parametrize("grades", [[1, 2, 3], [1, 2, 3, 3.5]])
def test_a_grade_is_written_alike_in_every_column(tmp_path, grades):
    scale = pd.CategoricalDtype(grades, ordered=True)
    calls = pd.DataFrame({"prediction": [3, None], "lowest": [2, 1]}).astype(scale)
    spreadsheet.write_table(calls, tmp_path / "calls.csv")
    assert (tmp_path / "calls.csv").read_text("utf-8-sig").split()[1:] == ["3,2", ",1"]


def test_reproducing_says_when_it_keeps_a_result(project, monkeypatch, capsys):
    monkeypatch.setenv("ORDLIB_REPRODUCE", "1")
    Run("a").stored("liver", lambda size: pd.DataFrame({"x": [size]}), size=3)
    assert not capsys.readouterr().err
    assert Run("a").stored("liver", None, available=False, size=3)["x"].item() == 3
    assert "liver" in capsys.readouterr().err


def test_a_finished_report_is_never_written_over(project):
    run, table = Run("a"), pd.DataFrame({"x": [1]})
    run.export("scores", table)
    first = run.folder
    (first / "summary.json").touch()
    run.export("mine", table)
    assert run.folder == first
    run.export("scores", table + 1)
    assert [pd.read_csv(one / "scores.csv")["x"].item() for one in (first, run.folder)] == [1, 2]


def test_missing_characters_give_one_note(project, recwarn):
    with plt.rc_context():
        run = start("a")
        for name in ("one", "two"):
            plt.subplots(figsize=(1, 1))[1].set_title("轻度 重度")
            run.show(name)
    assert notes.codes(run.notes) == ["font-lacks-characters"]
    assert not recwarn


def test_the_page_opens_with_the_answer_and_loses_no_warning(tmp_path):
    def cell(markdown, tags=(), warned=""):
        outputs = [new_output("display_data", {"text/markdown": markdown})]
        outputs.append(new_output("stream", name="stderr", text=f"50%|##\r{warned}"))
        return new_code_cell("secret()", outputs=outputs, metadata={"tags": list(tags)})

    hidden = cell("hidden", ["not-in-report"], "Warning: alpha\nWarning: <beta>\n")
    cells = [new_markdown_cell("# Title"), hidden, cell("body"), cell("verdict alpha", ["answer"])]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(new_notebook(cells=cells, metadata=kernel), tmp_path / "a.ipynb")
    write_html(tmp_path / "a.ipynb", tmp_path / "a.html")
    page = (tmp_path / "a.html").read_text("utf-8").partition("<body>")[2]
    places = [page.index(word) for word in ("Title", "verdict", "&lt;beta&gt;", "body")]
    assert np.all(np.diff(places) > 0)
    assert [page.count(word) for word in ("alpha", "hidden", "secret", "50%")] == [1, 0, 0, 0]


def test_a_run_gives_each_warning_once(project, monkeypatch):
    monkeypatch.setattr(warnings, "formatwarning", warnings.formatwarning)
    monkeypatch.setattr(pd, "set_option", lambda *_: None)
    with plt.rc_context(), warnings.catch_warnings():
        for _ in range(2):
            start("00_run_a_study")
            lines = [warnings.formatwarning(one, UserWarning, "a.py", 1) for one in "ABA"]
            assert lines == ["Warning: A\n", "Warning: B\n", ""]
