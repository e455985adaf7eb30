"""The Makefile, with stand-ins for Python, so that nothing is installed."""

import shutil
import subprocess

import pytest
from conftest import ROOT


@pytest.fixture
def make(tmp_path, monkeypatch):
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)
    monkeypatch.delenv("MAKEFLAGS", raising=False)
    options = {"cwd": tmp_path, "text": True, "capture_output": True}
    return lambda *arguments: subprocess.run(["make", "-s", *arguments], **options)


def script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


@pytest.mark.parametrize("value", ["$a_b$", "cost $(usd", "a${b", "$(info x)", "it's `T` #1"])
def test_a_parameter_arrives_as_it_was_typed(make, tmp_path, value):
    script(tmp_path / ".venv/bin/python", 'printf %s "$5"')
    done = make("-o", ".venv/base", "run", f"label={value}")
    assert (done.stdout, done.stderr) == (f"--label={value}", "")


def test_an_environment_from_too_old_a_python_is_made_anew(make, tmp_path):
    script(tmp_path / ".venv/bin/python", "exit 1")
    script(tmp_path / "old", "exit 1")
    script(tmp_path / "new", '[ "$2" != venv ] || cp "$0" .venv/bin/python')
    assert make(".venv/base", "PYTHON=./old").returncode != 0
    assert make(".venv/base", "PYTHON=./new").returncode == 0
    assert (tmp_path / ".venv/base").exists()
