"""Replays of the notebooks for users."""

from conftest import replayed


def test_run_a_study(rerun):
    folder = rerun("00_run_a_study", repeats=2, permutations=0, n_jobs=1)
    replayed(folder, "00_run_a_study/comparison", tolerance=1e-4)
