"""Replays of the notebooks on rejection and on real cohorts."""

import pandas as pd
import pytest
from conftest import ROOT, needs_shared, replayed
from replays import downloads

from ordlib.notebook import cohorts, store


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
