"""Replays of the notebooks on the thesis."""

from conftest import replayed
from replays import STAND_INS, downloads, findings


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
