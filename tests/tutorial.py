"""The tutorial's steps give the output that it shows. Too slow for ``make test``."""

import doctest
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from bs4 import BeautifulSoup
from conftest import ROOT

PAGE = (ROOT / "docs" / "tutorial.md").read_text("utf-8")
NUMBER = r"\d+(?:\.\d+)?"


def assert_quoted(quote, report):
    """Words must match. A figure may be a step off, as another processor can move one call."""
    pattern = f"({NUMBER})".join(map(re.escape, re.split(NUMBER, quote)))
    found = re.search(pattern, " ".join(report.split()))
    assert found, quote
    for shown, actual in zip(re.findall(NUMBER, quote), found.groups(), strict=True):
        assert float(actual) == pytest.approx(float(shown), abs=0.021 if "." in shown else 1), quote


@pytest.mark.filterwarnings("ignore::UserWarning")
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
