"""Replays of the notebooks on rejection and on real cohorts.

Another processor may move a near-tied call or confidence, so each contestant is compared by its
mean distance from the stored result. Each replay also shows that another contestant would fail.
"""

import pytest
from conftest import ROOT, needs_shared, replayed
from replays import downloads

from ordlib.notebook import cohorts, store


def fresh_and_kept(folder, name, keys, rows=None):
    """Return a small rerun's table, and the same rows of the committed one."""
    places = folder / "results" / name.split("/")[1], ROOT / "data" / "results" / name
    fresh, kept = (store.load(place) for place in places)
    fresh, kept = (
        (table.query(rows) if rows else table).set_index(keys) for table in (fresh, kept)
    )
    assert len(fresh) > 0
    return fresh, kept.loc[fresh.index]


def assert_near(fresh, kept, tolerance, impostors=()):
    """Compare tables with a column for each contestant; no impostor may pass for its twin."""
    assert fresh.isna().equals(kept.isna())
    distances = (fresh - kept).abs().mean().dropna()
    assert len(distances) > 0
    assert distances.max() < tolerance, distances
    for impostor, twin in impostors:
        assert (fresh[impostor] - kept[twin]).abs().mean() > tolerance


@downloads
def test_rejection_curves(rerun):
    folder = rerun("08_rejection_curves", train_sizes=[200], blocks=[4], iterations=2, n_jobs=1)
    names = ["LDA", "QDA", "linear SVM", "radial SVM", "forest", "kNN"]
    for part in ["examples", "colon", "pure", "alon", "golub", "shipp"]:
        keys = ["setting", "way", "rejection"]
        both = fresh_and_kept(folder, f"08_rejection_curves/{part}", keys, "part == 'first'")
        assert_near(*(table[names] for table in both), 5e-4, [("LDA", "linear SVM")])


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
