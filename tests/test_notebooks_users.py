"""One repeat of each result that the users' notebooks store, recomputed from its settings."""

import pandas as pd
import pytest
from conftest import ROOT

import ordlib
from ordlib import datasets
from ordlib.notebook import store
from ordlib.report import panel

HERE = {"n_jobs": 1, "progress": False}
RESULTS = ROOT / "data" / "results"


@pytest.fixture(scope="module")
def cohort():
    return datasets.load("leukemia")


def stored(cohort, name):
    settings = store.settings_of(RESULTS / name)
    assert cohort.fingerprint() in settings.pop("fingerprint")
    return store.load(RESULTS / name), settings


def assert_alike(fresh, kept):
    """AUTO works in single precision, so another processor may tip one of its calls."""
    fresh, kept = fresh.predictions, kept.predictions.query("repeat == 0").reset_index(drop=True)
    tipped = fresh.loc[fresh["prediction"] != kept["prediction"], "classifier"]
    assert tipped.tolist() in ([], ["AUTO"], ["AUTO", "AUTO"])
    pd.testing.assert_frame_equal(
        fresh.drop(columns=["prediction", "confidence"]),
        kept.drop(columns=["prediction", "confidence"]),
        atol=1e-4,
    )


def test_the_comparison(cohort):
    kept, settings = stored(cohort, "00_run_a_study/comparison")
    assert_alike(ordlib.compare(cohort, **settings | {"repeats": 1}, **HERE), kept)


def test_the_permutations(cohort):
    kept, settings = stored(cohort, "00_run_a_study/permutations")
    fresh = ordlib.permutation_test(cohort, **settings | {"permutations": 1}, **HERE)
    one_call = 1 / 12 / 4  # Of the smallest of four grades, in balanced accuracy.
    expected = pytest.approx(kept.loc[0, ["score", "null"]].tolist(), abs=1.01 * one_call)
    assert [fresh.score, *fresh.null] == expected


@pytest.mark.parametrize("file", sorted(RESULTS.glob("15_*/*.study")), ids=lambda file: file.stem)
def test_the_panels(cohort, file):
    kept, settings = stored(cohort, f"15_clinical_panel/{file.stem}")
    label, settings["repeats"] = settings.pop("classifier"), 1
    assert_alike(ordlib.compare(cohort, label, "monotonous", **settings, **HERE), kept)


def test_the_learning_curve(cohort):
    kept, settings = stored(cohort, "15_clinical_panel/learning")
    fresh = panel.learning_curve(cohort, "PANEL", **settings | {"repeats": 1})
    pd.testing.assert_frame_equal(fresh, kept.query("repeat == 0"), atol=1e-6)


def test_the_added_value(cohort):
    kept, settings = stored(cohort, "15_clinical_panel/added_value")
    fresh = ordlib.added_value(cohort, **settings, **HERE)
    assert fresh.to_numpy() == pytest.approx(kept[fresh.columns].to_numpy(), abs=1e-4)
