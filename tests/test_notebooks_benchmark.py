"""Replays of the benchmark."""

import pandas as pd
import pytest


def test_benchmark(rerun):
    pytest.importorskip("skordinal", reason="needs the benchmark extra")
    growth = {"growth_features": [50, 100], "growth_samples": [30], "growth_classes": [3]}
    shape = {"class_counts": [6, 6, 6], "n_features": 50, "cohorts": "prostate"}
    folder = rerun("12_benchmark", repeats=1, **shape, **growth)
    times = pd.read_csv(folder / "scores.csv")[["ours (s)", "baseline (s)"]]
    assert times.shape == (9, 2)
    assert times.notna().all(axis=None)
