import pandas as pd
from conftest import ROOT, needs_downloads, needs_shared, replayed

from ordlib.datasets.files import FILES

NAME = "11_grade_new_samples"
KEYS = ["classifier", "repeat", "grade"]
MODELS = ROOT / "tests" / "fixtures" / "models"
OTHERS = ["prostate", "breast", "ovarian_karlan", "liver", "bladder", "colon"]


def test_a_saved_model_grades_a_file_and_leukemia_replays(rerun):
    files = {"model": str(MODELS / "ENET.model"), "expression": str(MODELS / "samples.csv")}
    folder = rerun(NAME, **files, cohorts=["leukemia"], repeats=1, n_jobs=1)
    calls, expected = pd.read_csv(folder / "calls.csv"), pd.read_csv(MODELS / "ENET.csv")
    pd.testing.assert_frame_equal(calls, expected)
    replayed(folder, f"{NAME}/leukemia", KEYS)


@needs_shared
@needs_downloads(*(file.name for name in OTHERS[:3] for file in FILES[name]))
def test_the_example_runs_and_the_other_cohorts_replay(rerun):
    folder = rerun(NAME, cohorts=OTHERS, classifiers=["NB"], repeats=1, n_jobs=1)
    assert len(pd.read_csv(folder / "calls.csv")) == 23
    for name in OTHERS:
        replayed(folder, f"{NAME}/{name}", KEYS)
