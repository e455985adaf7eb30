"""Users' copies of the released notebooks still run, and write what they wrote.

This takes too long for ``make test``, so ``.ci/run`` names it. ``fixtures/notebooks`` holds the
copies without their outputs, and in ``written.json`` what the users' ones wrote when released.
"""

import json
import re
import shutil

import nbformat
import numpy as np
import pandas as pd
import papermill
import pytest
from conftest import ROOT, needs_shared

from ordlib.datasets.simulated import expression_like

COPIES = ROOT / "tests" / "fixtures" / "notebooks"
MODELS = ROOT / "tests" / "fixtures" / "format_2"

FILES = {"expression": "matrix.csv", "samples": "sheet.csv", "label": "stage", "n_jobs": 1}
STUDY = FILES | {"classifiers": "NB,OPC,AUTO", "repeats": 3, "permutations": 3, "inner_folds": 3}
NEW = {"model": str(MODELS / "per_grade.model"), "expression": str(MODELS / "samples.csv")}
FOR_USERS = {
    "00f8c30/00_run_a_study": STUDY,
    "00f8c30/11_grade_new_samples": NEW,
    "6accf83/00_run_a_study": STUDY | {"cutoff": "III"},
    "6accf83/11_grade_new_samples": NEW | {"reference": NEW["expression"]},
    "6accf83/13_validate_elsewhere": NEW
    | {"samples": str(MODELS / "grades.csv"), "label": "label"},
    "6accf83/15_clinical_panel": FILES | {"sizes": [2], "shares": [0.6], "repeats": 2},
}

# The first release's settings differ from those of the stored results, so its notebooks recompute.
SMALL = {
    "01_synthetic_data": {"repeats": 2, "n_jobs": 1},
    "03_comparison": {"cohorts": "prostate", "repeats": 2, "draws": 2, "n_jobs": 1},
    "04_monotonicity": {"cohorts": "prostate", "repeats": 2, "classifiers": "NB,COVO", "n_jobs": 1},
    "05_learning_curves": {"repeats": 2, "every_size_to": 3, "larger_sizes": [20, 40], "n_jobs": 1},
    "06_cost_matrices": {"classifier": "COVO", "per_class": 40, "repeats": 2},
    "07_class_boundaries": {"classifiers": "NB,CNB", "per_class": 60},
    "08_rejection_curves": {"train_sizes": [100], "blocks": [0], "iterations": 2, "n_jobs": 1},
    "09_rejection_on_patients": {"two_class": "alon", "cohorts": "prostate", "repeats": 1},
    "10_does_order_help": {
        "cohorts": "prostate,breast",
        "repeats": 1,
        "class_counts": [2, 4],
        "draws": 2,
        "null_draws": 2,
    },
    "12_benchmark": {
        "repeats": 1,
        "class_counts": [6, 6, 6],
        "n_features": 50,
        "cohorts": "prostate",
        "growth_features": [50, 100],
        "growth_samples": [30],
        "growth_classes": [3],
    },
}
ALL = [f"{path.parent.name}/{path.stem}" for path in sorted(COPIES.glob("*/*.ipynb"))]


@pytest.fixture(autouse=True)
def own_folders(monkeypatch):
    for variable in ("ORDLIB_REPRODUCE", "ORDLIB_RECOMPUTE", "ORDLIB_RUN"):
        monkeypatch.delenv(variable, raising=False)


def execute(name, parameters, project):
    """Run a copy in a folder of its own, and return its code cells."""
    notebook = nbformat.read(COPIES / f"{name}.ipynb", 4)
    executed = papermill.execute_notebook(
        notebook, None, parameters, cwd=project, progress_bar=False
    )
    return [cell for cell in executed.cells if cell.cell_type == "code"]


def written(name, project):
    """Return the files that a users' notebook writes, their columns, and its report's parts."""
    cohort = expression_like([24, 24, 24], 40, 12, effect=2)
    cohort.expression.to_csv(project / "matrix.csv")
    sheet = {
        "stage": np.array(["I", "II", "III"])[cohort.codes],
        "age": 40 + np.arange(72) * 7 % 31,
    }
    pd.DataFrame(sheet, cohort.labels.index).to_csv(project / "sheet.csv")
    cells = execute(name, FOR_USERS[name], project)
    (folder,) = project.glob("runs/*")
    files = {
        file.relative_to(folder).as_posix(): list(pd.read_csv(file))
        if file.suffix == ".csv"
        else []
        for file in sorted(folder.rglob("*.*"))
    }
    parts = {}
    for cell in cells:
        shown = "".join(str(output.get("data", "")) for output in cell.outputs)
        for part in re.findall(r'run\.say\("(\w+)"\)', cell.source):
            parts[part] = "table" if re.search(r"<table|\|:?--", shown) else "text" if shown else ""
    return {"files": files, "parts": parts}


@pytest.mark.parametrize("name", FOR_USERS)
def test_a_users_notebook_writes_every_file_column_and_table(name, tmp_path):
    released = json.loads((COPIES / "written.json").read_text())[name]
    found = written(name, tmp_path)
    assert set(released["files"]) <= set(found["files"])
    for file, columns in released["files"].items():
        assert found["files"][file][: len(columns)] == columns, file
    for part, kind in released["parts"].items():
        if part in ("answer", "limits", "methods"):
            assert found["parts"][part], part
        if kind == "table":
            assert found["parts"][part] == "table", part


@needs_shared
@pytest.mark.parametrize(
    "name", [name for name in ALL if name.startswith("6accf83") or name not in FOR_USERS]
)
def test_a_notebook_runs_to_its_end(name, tmp_path):
    release, stem = name.split("/")
    shutil.copytree(ROOT / "data", tmp_path / "data")
    # `init` gave each copy the published tables of its release, and this one has since grown.
    for table in (COPIES / release).glob("*.csv"):
        shutil.copy(table, tmp_path / "data" / "published")
    cells = execute(name, SMALL.get(stem, {}) if release == "00f8c30" else {}, tmp_path)
    assert cells[-1].execution_count == len(cells)
    if release == "6accf83":
        assert not list(tmp_path.glob("runs/*/results/*")), "A stored result was not found again."
