"""Numba's cache: used while it is right, dropped when it is not, and optional."""

import inspect
import sys
from importlib import import_module
from pathlib import Path

import pytest
from conftest import ROOT
from numba.core import caching, config
from numba.core.dispatcher import Dispatcher
from numba.extending import is_jitted

from ordlib._plumbing.compiled import compiled, sources
from ordlib.classifiers import solvers

HEAD = "\nfrom ordlib._plumbing.compiled import compiled\n"
CALLS = "from ordlib.classifiers.solvers.{0} import {0}\n@compiled\ndef {1}():\n    return {0}()\n"


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Write files beside the solvers, where `top` calls `middle`, which calls `bottom`."""
    monkeypatch.setattr(solvers, "__path__", [*solvers.__path__, str(tmp_path)])
    monkeypatch.setattr(config, "CACHE_DIR", "")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "top.py").write_text(HEAD + CALLS.format("middle", "top"))
    (tmp_path / "middle.py").write_text(HEAD + CALLS.format("bottom", "middle"))

    def top_with(value):
        (tmp_path / "bottom.py").write_text(f"{HEAD}@compiled\ndef bottom():\n    return {value}\n")
        top = import_module(f"{solvers.__name__}.top").top
        result = top(), bool(top.stats.cache_hits)
        for name in ("top", "middle", "bottom"):
            del sys.modules[f"{solvers.__name__}.{name}"]
        return result

    return top_with


def test_a_changed_callee_is_compiled_anew_and_nothing_else_is(load, tmp_path):
    assert load(1) == (1, False)
    (tmp_path / "unrelated.py").write_text("changed = True")
    assert load(1) == (1, True)
    assert load(2) == (2, False)


def test_solvers_run_where_no_folder_can_be_written(load, monkeypatch):
    def read_only(self):
        raise PermissionError

    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", read_only)
    assert load(1) == load(1) == (1, False)


def test_every_compiled_function_is_watched_by_those_that_import_it():
    files = [
        file for file in ROOT.glob("ordlib/**/*.py") if "\n@compiled" in file.read_text("utf-8")
    ]
    assert len(files) > 5
    for file in files:
        module = import_module(".".join(file.relative_to(ROOT).with_suffix("").parts))
        used = {inspect.getfile(one.py_func) for one in vars(module).values() if is_jitted(one)}
        assert set(map(Path, used)) <= sources(Path(module.__file__)).keys()


def test_solvers_run_as_python_where_compiling_is_switched_off(monkeypatch):
    monkeypatch.setattr(config, "DISABLE_JIT", True)
    assert compiled(lambda: 3)() == 3


def test_without_numba_s_private_stamp_nothing_is_cached(load, monkeypatch):
    monkeypatch.setattr(Dispatcher, "enable_caching", lambda self: None)
    assert load(1) == load(1) == (1, False)
