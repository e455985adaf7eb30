"""The tutorial's steps, and the manual's longer outputs, are true. Too slow for ``make test``."""

import doctest
import io
import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from bs4 import BeautifulSoup
from conftest import ROOT

import ordlib
from ordlib import datasets, graders

PAGE = (ROOT / "docs" / "tutorial.md").read_text("utf-8")
EXAMPLES = ROOT / "data" / "examples"
NUMBER = r"\d+(?:\.\d+)?"

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def assert_quoted(quote, report):
    """Words must match. A figure may be a step off, as another processor can move one call."""
    pattern = f"({NUMBER})".join(map(re.escape, re.split(NUMBER, quote)))
    found = re.search(pattern, " ".join(report.split()))
    assert found, quote
    for shown, actual in zip(re.findall(NUMBER, quote), found.groups(), strict=True):
        assert float(actual) == pytest.approx(float(shown), abs=0.021 if "." in shown else 1), quote


def first_output(page):
    text = (ROOT / "docs" / page).read_text("utf-8")
    return re.search(r"```text\n(.*?)```", text, re.DOTALL)[1]


def test_the_notes_on_the_tutorials_files():
    files = EXAMPLES / "training.csv", EXAMPLES / "training_samples.csv"
    cohort = ordlib.read_cohort(*files, label="grade")
    assert [str(cohort), *cohort.notes] == first_output("your-data.md").splitlines()


def test_the_rows_of_calls():
    shown = pd.read_csv(io.StringIO(first_output("grading.md")), index_col="sample")
    file = EXAMPLES / "new_tumours.csv"
    calls = graders.load("breast_grade").adapt(file).predict(file).loc[shown.index]
    assert list(calls) == list(shown)
    figures = shown.columns.drop("reason")
    expected = pytest.approx(shown[figures].to_numpy(float), abs=0.006)
    assert calls[figures].to_numpy(float) == expected


def test_the_formula_of_three_genes():
    formula = ordlib.train(datasets.load("leukemia"), "PANEL", max_features=3).formula()
    for part in first_output("clinic.md").split("\n\n"):
        assert_quoted(" ".join(part.split()), str(formula))


def test_the_tutorial_shows_what_it_does(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("ORDLIB_RUN", raising=False)
    prologue = f'set -e; ordlib() {{ "{sys.executable}" -m ordlib "$@"; }}\n'
    steps = re.findall(r"```(\w+)\n(.*?)```|^> ([^\n]+)", PAGE, re.DOTALL | re.MULTILINE)
    assert sum(bool(quote) for *_, quote in steps) > 3
    for language, block, quote in steps:
        if language == "sh":
            done = subprocess.run(
                prologue + block + "pwd", shell=True, capture_output=True, text=True
            )
            assert done.returncode == 0, done.stderr
            *printed, folder = done.stdout.splitlines()
            os.chdir(folder)
        elif language == "text":
            assert printed == block.splitlines()
        elif language == "pycon":
            example = doctest.DocTestParser().get_doctest(block, {}, "tutorial", None, 0)
            assert doctest.DocTestRunner().run(example).failed == 0
        else:
            page = Path(printed[-1].removeprefix("The report is ")).read_text("utf-8")
            assert_quoted(quote, BeautifulSoup(page, "html.parser").get_text())
