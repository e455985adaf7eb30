"""Each notebook runs small from an empty store, and recomputes part of its stored results.

nbval checks the tables that derive from those results. These replays check the results themselves.
"""

import nbformat
import pandas as pd
import pytest
from conftest import ROOT, needs_downloads, needs_shared, replayed

from ordlib.datasets.files import FILES
from ordlib.notebook import cohorts, store

STAND_INS = ["prostate", "breast", "ovarian_karlan"]
DOWNLOADED = [*STAND_INS, "alon", "golub", "shipp"]
downloads = needs_downloads(*(file.name for name in DOWNLOADED for file in FILES[name]))


def findings(folder):
    cells = nbformat.read(folder / "out.ipynb", 4).cells
    outputs = [output for cell in cells for output in cell.get("outputs", [])]
    return " ".join(output.get("data", {}).get("text/markdown", "") for output in outputs)


def test_run_a_study(rerun):
    folder = rerun("00_run_a_study", repeats=2, permutations=0, n_jobs=1)
    replayed(folder, "00_run_a_study/comparison", tolerance=1e-4)


def test_synthetic_data(rerun):
    folder = rerun("01_synthetic_data", repeats=2, n_jobs=1)
    replayed(folder, "01_synthetic_data/draws", ["dataset", "repeat", "classifier"])


@downloads
def test_cohorts(rerun):
    folder = rerun("02_cohorts")
    for name in ["leukemia", *STAND_INS]:
        replayed(folder, f"02_cohorts/{name}", ["row"], tolerance=1e-3)


@downloads
def test_comparison(rerun):
    folder = rerun("03_comparison", repeats=2, draws=2, n_jobs=1)
    others = [
        "synthetic_1",
        "synthetic_2",
        "tuned_on_m_cd",
        "tuned_on_r_int",
        "prostate_by_patient",
    ]
    for name in STAND_INS + others:
        replayed(folder, f"03_comparison/{name}")
    replayed(folder, "03_comparison/draws", ["dataset", "draw", "classifier"])


@downloads
def test_monotonicity(rerun):
    folder = rerun("04_monotonicity", repeats=2, classifiers="NB,COVO", n_jobs=1)
    for name in STAND_INS:
        replayed(folder, f"04_monotonicity/genes_{name}", ["ranking", "panel", "row"])


def test_learning_curves(rerun):
    folder = rerun(
        "05_learning_curves", repeats=2, every_size_to=3, larger_sizes=[20, 40], n_jobs=1
    )
    for name in ["synthetic_1", "synthetic_2"]:
        replayed(folder, f"05_learning_curves/{name}", ["classifier", "size", "repeat"])


def test_cost_matrices(rerun):
    folder = rerun("06_cost_matrices", classifier="COVO", per_class=40, repeats=2)
    assert "55.2% with linear costs" in findings(folder)


def test_class_boundaries(rerun):
    folder = rerun("07_class_boundaries", classifiers="NB,CNB", per_class=60, costs="quadratic")
    assert "one-vs-all collapses: agrees" in findings(folder)


@downloads
def test_rejection_curves(rerun):
    folder = rerun("08_rejection_curves", train_sizes=[100], blocks=[0], iterations=2, n_jobs=1)
    keys = ["gaussians", "blocks", "spread", "train", "rejection"]
    for source in ["pure", "alon", "golub", "shipp"]:
        places = [folder / "results", ROOT / "data" / "results" / "08_rejection_curves"]
        fresh, kept = (
            store.load(place / source).query("part == 'first'").set_index(keys) for place in places
        )
        pd.testing.assert_frame_equal(fresh, kept.loc[fresh.index], atol=1e-3)


@downloads
@needs_shared
def test_rejection_on_patients(rerun):
    folder = rerun("09_rejection_on_patients", repeats=1, n_jobs=1)
    for name in ["alon", "golub", "shipp"]:
        replayed(
            folder, f"09_rejection_on_patients/{name}", ["classifier", "repeat", "sample"], 1e-3
        )
    for name in cohorts.SEVEN:
        keys = ["repeat", "classifier", "rule", "rejection"]
        replayed(folder, f"09_rejection_on_patients/{name}", keys)


@downloads
def test_does_order_help(rerun):
    pytest.importorskip("mord", reason="needs the benchmark extra")
    small = {"repeats": 1, "class_counts": [2, 4], "draws": 2, "null_draws": 2, "n_jobs": 1}
    folder = rerun("10_does_order_help", cohorts="prostate,breast", **small)
    keys = {
        "contest_prostate": ["classifier", "ranking", "repeat", "fold"],
        "contest_breast": ["classifier", "ranking", "repeat", "fold"],
        "ranges_prostate": ["repeat", "sample"],
        "ranges_breast": ["repeat", "sample"],
        "class_counts": ["classes", "draw", "classifier"],
        "false_alarms": ["effect", "draw", "test"],
    }
    for name, own in keys.items():
        replayed(folder, f"10_does_order_help/{name}", own, tolerance=1e-3)


def test_benchmark(rerun):
    pytest.importorskip("skordinal", reason="needs the benchmark extra")
    growth = {"growth_features": [50, 100], "growth_samples": [30], "growth_classes": [3]}
    shape = {"class_counts": [6, 6, 6], "n_features": 50, "cohorts": "prostate"}
    folder = rerun("12_benchmark", repeats=1, **shape, **growth)
    times = pd.read_csv(folder / "scores.csv")[["ours (s)", "baseline (s)"]]
    assert times.shape == (9, 2)
    assert times.notna().all(axis=None)
