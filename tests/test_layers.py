"""The library stays a thin layer whose imports run one way."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter

from conftest import ROOT

FLOORS = [
    "notes",
    "_moved _plumbing",
    "folds genes measures preprocess ranking scales stats",
    "cohort matrix reject",
    "classifiers readers study",
    "datasets protocol",
    "model",
    "plots",
    "notebook",
    "report",
    "cli __init__ __main__",
]
FLOOR = {name: number for number, names in enumerate(FLOORS) for name in names.split()}


def imports():
    """Map each top-level module to the others that it imports."""
    found = {}
    for file in (ROOT / "ordlib").rglob("*.py"):
        owner = file.relative_to(ROOT / "ordlib").parts[0].removesuffix(".py")
        names = []
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom):
                assert not node.level, f"{file.name} has a relative import"
                names += [f"{node.module}.{alias.name}" for alias in node.names]
            elif isinstance(node, ast.Import):
                names += [alias.name for alias in node.names]
        used = {name.split(".")[1] for name in names if name.startswith("ordlib.")}
        found[owner] = found.get(owner, set()) | (used - {owner})
    return found


def test_no_module_imports_from_a_higher_floor():
    graph = imports()
    assert set(graph) == set(FLOOR)
    upwards = [(one, two) for one in graph for two in graph[one] if FLOOR[two] > FLOOR[one]]
    assert upwards == []


def test_imports_within_a_floor_form_no_cycle():
    assert set(TopologicalSorter(imports()).static_order()) == set(FLOOR)


def test_importing_ordlib_loads_no_heavy_library():
    code = "import sys, ordlib; print({'numba', 'pandas', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
