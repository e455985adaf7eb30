"""The library's imports run one way, and the sources' methods stand without the rest."""

import ast
import re
import subprocess
import sys
import tomllib
from graphlib import TopologicalSorter
from importlib.metadata import packages_distributions

import pytest
from conftest import ROOT

FLOORS = [
    "notes",
    "_moved _plumbing",
    "folds genes measures preprocess ranking scales stats",
    "cohort matrix reject",
    "classifiers readers study",
    "datasets protocol",
    "model",
    "graders plots",
    "notebook",
    "report",
    "cli __init__ __main__",
]
FLOOR = {name: number for number, names in enumerate(FLOORS) for name in names.split()}


FIRST_TIER = (
    "measures classifiers ranking folds stats protocol study reject datasets plots notebook"
)
THIRD_TIER = {"readers", "model", "report", "graders", "cli"}


def module_of(file):
    return ".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


FILES = {module_of(file): file for file in (ROOT / "ordlib").rglob("*.py")}


def imported_by(file):
    """Return the modules that a file imports anywhere, inside functions too."""
    names = set()
    for node in ast.walk(ast.parse(file.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{file.name} has a relative import"
            for alias in node.names:
                whole = f"{node.module}.{alias.name}"
                names.add(whole if whole in FILES else node.module)
    return names


IMPORTS = {module: imported_by(file) for module, file in FILES.items()}


def package_of(module):
    return module.split(".")[1] if "." in module else "__init__"


def between_packages():
    graph = {package_of(module): set() for module in FILES}
    for module, names in IMPORTS.items():
        own = {package_of(name) for name in names if name.startswith("ordlib.")}
        graph[package_of(module)] |= own - {package_of(module)}
    return graph


def loaded_by(code):
    code += "; import sys; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", code], text=True).split())


def test_no_module_imports_from_a_higher_floor():
    graph = between_packages()
    assert set(graph) == set(FLOOR)
    upwards = [(one, two) for one in graph for two in graph[one] if FLOOR[two] > FLOOR[one]]
    assert upwards == []


def test_neither_packages_nor_files_import_each_other():
    files = {module: {name for name in IMPORTS[module] if name in FILES} for module in FILES}
    for graph in (between_packages(), files):
        assert set(TopologicalSorter(graph).static_order()) == set(graph)


def test_the_sources_methods_load_nothing_of_a_users_own_study():
    modules = ", ".join(f"ordlib.{name}" for name in FIRST_TIER.split())
    loaded = loaded_by(f"import {modules}; from ordlib.notebook import start")
    assert "ordlib.protocol" in loaded
    assert {"seaborn", "statsmodels"} & loaded == set()  # They are slow, and few calls need them.
    assert {package_of(name) for name in loaded if name.startswith("ordlib.")} & THIRD_TIER == set()


@pytest.mark.parametrize("module", ["ordlib", "ordlib.cli.arguments"])
def test_the_package_and_its_help_load_no_heavy_library(module):
    assert loaded_by(f"import {module}") & {"numba", "pandas", "sklearn"} == set()


def test_every_import_is_declared():
    def plain(name):
        return re.match(r"[\w.-]+", name)[0].lower().replace("_", "-")

    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = [project["optional-dependencies"][name] for name in ("distributed", "skops")]
    declared = {plain(name) for names in [project["dependencies"], *extras] for name in names}
    used = {name.split(".")[0] for names in IMPORTS.values() for name in names}
    providers = packages_distributions()
    for package in used - sys.stdlib_module_names - {"ordlib"}:
        assert set(map(plain, providers.get(package, [package]))) & declared, package
