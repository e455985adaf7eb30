"""Whether genes add anything to clinical columns."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from helpers import same
from simulations import QUIET, clinical
from sklearn.neighbors import KNeighborsClassifier

import ordlib
from ordlib.report import by_grade

added_value = partial(ordlib.added_value, classifier="NB", ranking="none", repeats=1, **QUIET)


def with_sheet(cohort, **columns):
    return ordlib.Cohort(cohort.expression, cohort.labels, sheet=cohort.sheet.assign(**columns))


@pytest.mark.parametrize("kind", ["number", "skewed", "category"])
def test_genes_that_repeat_a_column_add_nothing(kind):
    table = added_value(clinical(0, kind, n_samples=400), "marker,age")
    assert table["high"]["genes"] < 0.18  # Chance is 2/9.
    assert table["low"]["gain"] < 0
    assert abs(table["value"]["gain"]) < 0.005


def test_genes_that_know_more_give_a_gain():
    table = added_value(clinical(0, extra=1.5, n_samples=200), ["Marker", "age"], classifier="AUTO")
    assert table.index.tolist() == ["clinical", "genes", "both", "gain"]
    assert table["value"]["gain"] == table["value"]["clinical"] - table["value"]["both"]
    assert 0 < table["low"]["gain"] < table["value"]["gain"] < table["high"]["gain"]


def test_a_score_that_memorises_its_training_samples_does_no_harm():
    cohort = clinical(0)
    noise = ordlib.Cohort(cohort.expression.iloc[:, 20:], cohort.labels, sheet=cohort.sheet)
    # In sample, the nearest neighbour is always right, and would push the marker out.
    assert added_value(noise, "marker", classifier=KNeighborsClassifier(1))["value"]["gain"] > -0.01


def test_columns_may_be_anything_that_a_sheet_holds():
    cohort = clinical(0)
    odd = {
        "empty": np.nan,
        "same": "x",
        "flag": np.arange(100) % 2 == 0,
        "date": pd.date_range("2020", periods=100),
        "site, or none": ["lung", "Lung ", None, "liver"] * 24 + list("abcd"),
    }
    sheet = with_sheet(cohort, **odd)
    assert added_value(sheet, list(odd))["value"]["clinical"] == pytest.approx(2 / 9, abs=0.04)
    assert added_value(sheet, "site, or none").notna().all(axis=None)


def test_a_changed_column_is_not_read_from_the_checkpoint(tmp_path):
    cohorts = clinical(0), with_sheet(clinical(0), marker=np.arange(100.0))
    one, other = (added_value(cohort, "marker", checkpoint=tmp_path) for cohort in cohorts)
    assert one["value"]["clinical"] < other["value"]["clinical"] - 0.05


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ("agee", "Did you mean 'age'"),
        ([], "at least one"),
        ("label", "label itself"),
        ("psa", "'<1'"),
    ],
)
def test_bad_columns_are_named(columns, message):
    cohort = clinical(0)
    cohort = with_sheet(cohort, label=cohort.codes, psa=["<1", *map(str, range(1, 100))])
    with pytest.raises(ValueError, match=message):
        added_value(cohort, columns)


def test_a_stray_text_among_numbers_is_named_and_makes_no_categories():
    cohort = clinical(0, n_samples=120)
    marker = cohort.sheet["marker"].round(1).astype(object)  # So that values recur, as ages do.
    with_gap, with_text = (with_sheet(cohort, marker=[one, *marker[1:]]) for one in (None, ">89"))
    with pytest.raises(ValueError, match="'>89'"):
        added_value(with_text, "marker")
    same(with_text.associations(), with_gap.associations())
    same(by_grade(with_text), by_grade(with_gap))
    assert with_text.sheet["marker"].iloc[0] == ">89"
    (note,) = set(with_text.notes) - set(with_gap.notes)
    assert note.code == "text-among-numbers" and ">89" in note


def test_ids_with_leading_zeros_are_no_numbers():
    cohort = with_sheet(clinical(0), tube=[f"{number:03}" for number in range(90, 190)])
    assert cohort.associations().loc["tube", "kind"] == "identifier"
