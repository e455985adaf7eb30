"""A small run of the benchmark. Its times are never judged, but its answers are."""

import shutil

import pandas as pd
import pytest


def test_benchmark_compares_like_with_like_and_needs_no_r(rerun, monkeypatch, tmp_path):
    pytest.importorskip("skordinal", reason="needs the benchmark extra")
    if shutil.which("Rscript"):  # One that fails stands for an R without glmnet.
        (tmp_path / "Rscript").symlink_to(shutil.which("false"))
        monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    growth = {"growth_features": [50, 100], "growth_samples": [30], "growth_classes": [3]}
    shape = {"class_counts": [12, 12, 12], "n_features": 60, "cohorts": "prostate"}
    folder = rerun("12_benchmark", repeats=1, tries=1, every=3, **shape, **growth)
    races = pd.read_csv(folder / "scores.csv", index_col="baseline")
    assert len(races) == 8
    assert (races[["ours (s)", "baseline (s)"]] > 0).all(axis=None)
    assert races.loc["NumPy", "same calls"] == 1
    assert races.loc[["SVC on replicas", "skordinal"], "same calls"].min() > 0.95
