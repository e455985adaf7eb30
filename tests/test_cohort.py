"""What a Cohort checks, and what it tells its owner."""

import warnings

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from helpers import codes_of

from ordlib import Cohort, train
from ordlib.notes import codes

IDS = [f"0{number}" for number in range(1000, 1012)]
VALUES = pd.DataFrame(np.random.default_rng(0).normal(8, 1, (12, 30)), IDS).add_prefix("g")
LABELS = pd.Series(["low", "medium", "high"] * 4, IDS)


def warned(*arguments, **options):
    """Return the codes of the warnings that making a cohort draws."""
    with pytest.warns(UserWarning) as caught:
        Cohort(*arguments, **options)
    return codes_of(caught)


def test_labels_are_joined_by_id_and_ordered_by_meaning():
    cohort = Cohort(VALUES, LABELS[::-1])
    assert cohort.classes == ["low", "medium", "high"]
    assert cohort.labels.to_dict() == LABELS.to_dict()
    assert codes(cohort.notes) == ["order"] and cohort.scale == ""


def test_every_sample_left_out_has_its_reason():
    labels = LABELS.rename({"01000": "99"}).replace({"low": "Low"})
    labels["01001"] = "N/A"
    with pytest.warns(UserWarning, match="Left out"):
        cohort = Cohort(VALUES, labels)
    assert dict(cohort.left_out.to_numpy()) == {
        "01000": "not in the sample sheet",
        "99": "not in the expression matrix",
        "01001": "no label ('N/A')",
    }
    assert ["Low", "low", 3] in cohort.spellings.to_numpy().tolist()


def test_repeated_genes_are_averaged_and_repeated_samples_refused():
    cohort = Cohort(VALUES.rename(columns={"g1": "g0"}), LABELS)
    assert np.allclose(cohort.expression["g0"], VALUES[["g0", "g1"]].mean(axis=1))
    with pytest.raises(ValueError, match="01000"):
        Cohort(VALUES.rename(index={"01001": "01000"}), LABELS)


@pytest.mark.parametrize(
    ("values", "code"),
    [
        (VALUES.assign(copy=[10, 20, 30] * 4), "label-among-features"),
        ((2**VALUES).round(), "raw-values"),
        (4**VALUES, "raw-values"),
        (VALUES.iloc[[0, *range(11)]].set_axis(IDS), "duplicates"),
    ],
)
def test_hazards_are_warned_of(values, code):
    assert warned(values, LABELS) == [code]


def test_log_cpm_takes_each_sample_alone():
    counts = (2**VALUES).round()
    expected = np.log2(1 + 1e6 * counts.div(counts.sum(axis=1), axis=0))
    assert np.allclose(Cohort(counts, LABELS, transform="log-cpm").expression, expected)


def test_missing_values_are_reported_and_left_for_the_folds():
    cohort = Cohort(VALUES.mask(np.eye(12, 30, dtype=bool)), LABELS)
    assert cohort.expression.isna().sum().sum() == 12
    assert "missing-values" in codes(cohort.notes)


def test_the_caller_s_matrix_is_neither_changed_nor_shared():
    values = (2**VALUES).to_numpy(copy=True)
    cohort = Cohort(values, LABELS.to_numpy(), transform="log2")
    assert np.array_equal(values, 2**VALUES)
    assert not np.shares_memory(values, cohort.expression.to_numpy())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((VALUES[:8], LABELS[:8]), """'high' has only 2 samples.*merge="medium\\+high".*drop="""),
        ((VALUES, ["low"] * 12), "one class"),
        ((VALUES, ["low", "high"]), "12"),
        ((VALUES.assign(g3=np.inf), LABELS), "g3"),
        ((VALUES.assign(g3="text"), LABELS), "g3"),
        ((VALUES * 0, LABELS), "Every feature is constant"),
        ((VALUES, LABELS, None, LABELS), "in one group"),
    ],
)
def test_bad_cohorts_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        Cohort(*arguments)


def test_groups_follow_the_ids_that_an_array_takes_from_its_labels():
    groups = pd.Series(list("aabbccddeeff"), IDS)
    cohort = Cohort(VALUES.to_numpy(), LABELS, groups=groups.sample(frac=1, random_state=0))
    assert cohort.groups.to_dict() == groups.to_dict()


@pytest.mark.parametrize(
    "labels", ["1,2,3,99", "G1,G2,G3,9", "I,II,III,9", "I,II,III,99", "T1,T2,T3,T9", "0,1,2,-1"]
)
def test_a_code_for_unknown_is_questioned_on_any_scale(labels):
    with pytest.warns(UserWarning, match="common code") as caught:
        Cohort(VALUES, labels.split(",") * 3)
    mend = str(caught[0].message).split('drop="')[1].removesuffix('".')
    assert len(Cohort(VALUES, labels.split(",") * 3, drop=mend).classes) == 3


@pytest.mark.parametrize("code", [-999, -99, 9999])
def test_a_code_for_missing_among_the_values_is_questioned(code):
    values = VALUES.mask(VALUES.isin(VALUES.iloc[0, :2].tolist()), code)
    assert warned(values, LABELS) == ["placeholder", "outliers"]


@pytest.mark.parametrize(
    "levels", ["high,low,medium", "1,10,2", "T1,T2,Ta", "benign,high,low", "moderate,poor,well"]
)
def test_a_factor_in_the_alphabet_s_order_is_questioned(levels):
    labels = pd.Series(pd.Categorical(levels.split(",") * 4, ordered=True), IDS)
    assert warned(VALUES, labels) == ["factor-order"]
    assert Cohort(VALUES, labels, order=levels).cautions == []


@pytest.mark.parametrize("levels", ["low,medium,high", "luminal,her2,basal", "1,2+3,4", "Ia,Ib,II"])
def test_a_factor_that_no_scale_contradicts_is_trusted(levels):
    labels = pd.Categorical(levels.split(",") * 4, levels.split(","), ordered=True)
    assert Cohort(VALUES, labels).cautions == []


def test_estimated_counts_are_pointed_to_log_cpm():
    with pytest.warns(UserWarning, match="log-cpm"):
        assert codes(Cohort(4**VALUES + 0.437, LABELS).cautions) == ["raw-values"]


def test_a_cohort_shows_its_grades_and_cautions_with_a_user_s_text_as_text():
    with pytest.warns(UserWarning):
        cohort = Cohort(VALUES, LABELS, groups=np.arange(12) // 2, batch=["<b>", "$x$"] * 6)
    page = BeautifulSoup(cohort._repr_html_(), "html.parser")
    rows = [[cell.text for cell in row.find_all(["th", "td"])] for row in page.find_all("tr")]
    assert rows[0][1:] == ["low", "medium", "high"]
    assert ["samples", "4", "4", "4"] in rows and ["in <b>", "2", "2", "2"] in rows
    assert all(note in page.text for note in cohort.notes) and not page.find("b")


def test_a_model_knows_its_scale_and_where_it_can_be_cut():
    steps = np.arange(12) % 3 + 1
    stages = Cohort(VALUES, [f"Stage {step}" for step in steps], merge="2+3")
    with pytest.raises(ValueError, match="inside the class"):
        train(stages, "NB", cutoff=3)
    with warnings.catch_warnings(action="ignore"):
        model = train(stages, "NB", outer_folds=2)
    with pytest.raises(ValueError, match="T category"):
        model.evaluate(Cohort(VALUES + 0.1, [f"T{step}" for step in steps]))
