"""What a pool remembers of its studies, and the patients that they share."""

import numpy as np
import pandas as pd
import pytest
from helpers import codes_of

from ordlib import Cohort, pool, train
from ordlib.notes import codes

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "error::RuntimeWarning")

GRADES = np.arange(36) % 3 + 1
PLATES = np.repeat(["east", "west"], 18)


def noise(prefix, seed, n_genes=200):
    values = np.random.default_rng(seed).normal(8, 1, (36, n_genes))
    return pd.DataFrame(values, [f"{prefix}{n}" for n in range(36)]).add_prefix("gene_")


def measured_again(values):
    """Give the same samples on another platform, which lacks a quarter of the genes."""
    errors = np.random.default_rng(9).normal(0, 0.3, values.shape)
    return ((values + errors) * 1.5 - 4).iloc[:, values.shape[1] // 4 :]


A, B = noise("a", 0), noise("b", 1)


def test_a_pool_remembers_each_study_s_batches_and_transform():
    one, other = Cohort(A, GRADES, batch=PLATES), Cohort(2**B, GRADES, transform="log2")
    assert one.studies is None and one.transforms == {} and one.strata.equals(one.batches)
    both = pool({"one": one, "other": other})
    assert both.studies.tolist() == both.batches.tolist() == ["one"] * 36 + ["other"] * 36
    assert both.strata.value_counts().to_dict() == {"other": 36, "one/east": 18, "one/west": 18}
    assert both.transforms == {"one": "none", "other": "log2"}
    assert both.fingerprint() != pool({"one": Cohort(A, GRADES), "other": other}).fingerprint()

    part = both.subset(["b3", "a20"], ["gene_1"])
    assert (part.studies.tolist(), part.strata.tolist()) == (
        ["other", "one"],
        ["other", "one/west"],
    )
    assert part.transforms == both.transforms
    assert both.subset(B.index).transforms == {"other": "log2"}

    nested = pool({"both": both, "third": Cohort(noise("c", 2), GRADES)})
    assert nested.strata.unique().tolist() == [
        "both/one/east",
        "both/one/west",
        "both/other",
        "third",
    ]


def test_a_pool_keeps_the_cautions_of_its_studies():
    failed = A.copy()
    failed.iloc[5] = 0
    both = pool({"one": Cohort(failed, GRADES), "raw": Cohort((2**B).round(), GRADES)})
    assert codes(both.cautions) == ["raw-values", "outliers"]
    assert both.quality().query("outlier").index.tolist() == ["a5"]


@pytest.mark.parametrize("n_genes", [80, 2000])
def test_samples_whose_ids_and_values_match_are_one_patient(n_genes):
    first = noise("a", 0, n_genes)
    second = measured_again(pd.concat([noise("b", 1, n_genes)[:26], first[:10]]))
    both = pool({"x": Cohort(first, GRADES), "y": Cohort(second, GRADES, batch=PLATES)})
    assert both.groups.nunique() == 62 and both.groups["y/a4"] == both.groups["x/a4"]
    assert both.cautions == [] and both.quality()["duplicate_of"].isna().all()
    (note,) = [note for note in both.notes if note.code == "shared-patients"]
    assert len(note.samples) == 20
    assert "shared-patients" not in codes(both.subset(both.studies == "y").notes)


def test_a_patient_is_followed_through_three_studies_and_their_own_groups():
    patients = [f"P{n // 2}" for n in range(36)]
    again = measured_again(A)
    studies = {
        "x": Cohort(A, GRADES, groups=patients),
        "y": Cohort(again.set_axis(B.index), GRADES, groups=patients),
        "z": Cohort(again + 1, GRADES),
    }
    three = pool(studies)
    assert three.groups.value_counts().tolist() == [6] * 18
    assert three.cautions == []


def test_ids_that_match_alone_are_warned_of():
    with pytest.warns(UserWarning) as caught:
        both = pool({"x": Cohort(A, GRADES), "y": Cohort(B.rename({"b2": "a7"}), GRADES)})
    assert codes_of(caught) == ["shared-ids"]
    assert both.cautions[0].samples == ("x/a7", "y/a7")
    assert both.groups is None and both.without("y/a7").cautions == []


def test_values_that_match_alone_are_warned_of():
    second = measured_again(pd.concat([B[:35], A[7:8]])).set_axis(B.index)
    with pytest.warns(UserWarning) as caught:
        both = pool({"x": Cohort(A, GRADES), "y": Cohort(second, GRADES)})
    assert codes_of(caught) == ["duplicates"]
    assert both.quality()["duplicate_of"].dropna().to_dict() == {"b35": "a7"}
    assert both.groups is None


def test_two_swapped_samples_draw_both_warnings():
    swapped = measured_again(A).rename({"a0": "a1", "a1": "a0"})
    both = pool({"x": Cohort(A, GRADES), "y": Cohort(swapped, GRADES)})
    assert codes(both.cautions) == ["duplicates", "shared-ids"]
    assert both.groups.nunique() == 38


def test_two_genes_cannot_show_that_a_patient_is_shared():
    both = pool({"x": Cohort(A.iloc[:, :2], GRADES), "y": Cohort(B.set_axis(A.index), GRADES)})
    assert both.groups is None and codes(both.cautions) == ["shared-ids"]


def labelled(names, values, **options):
    return Cohort(values, np.resize(names.split(","), 36), **options)


@pytest.mark.parametrize(
    ("one", "other", "options", "places"),
    [
        ("1,2,3", "well,moderately,poorly differentiated", {}, [0, 1, 2]),
        ("well,moderate,poor", "Grade I,Grade II,Grade III", {}, [0, 1, 2]),
        ("G1,G2,G3", "moderate,poor,undifferentiated", {}, [1, 2, 3]),
        ("Stage I,Stage II,Stage III", "2,3,4", {}, [1, 2, 3]),
        ("F0,F1,F2", "Stage 0,Stage 1,Stage 2", {}, [0, 1, 2]),
        ("1,2,3", "low,medium,high", {"merge": "1=low,2=medium,3=high"}, [0, 1, 2]),
        ("Stage I,Stage II,Stage III", "T1,T2,T3", {"merge": "I=T1,II=T2,III=T3"}, [0, 1, 2]),
    ],
)
def test_classes_are_pooled_by_meaning(one, other, options, places):
    both = pool({"x": labelled(one, A), "y": labelled(other, B, **options)})
    assert both.codes[:3].tolist() == [0, 1, 2] and both.codes[36:39].tolist() == places


@pytest.mark.parametrize(
    ("one", "other", "options"),
    [
        ("Stage I,Stage II,Stage III", "T1,T2,T3", {}),
        ("Stage 1,Stage 2,Stage 3", "T1,T2,T3", {}),
        ("I,II,III", "pT1,pT2,pT4", {}),
        ("Stage I,Stage II,Stage III", "T1,T2,T3", {"order": "1,2,3"}),
        ("Stage I,Stage II,Stage III", "G1,G2,G3", {}),
        ("Stage 1,Stage 2,Stage 3", "well,moderate,poor", {}),
        ("0,1,2", "well,moderate,poor", {}),
        ("1,2,3", "mild,moderate,severe", {}),
        ("1,2,3", "1,2,3", {"merge": "2+3"}),
        ("1,2,3,4,5", "1,2,3", {"merge": "2+3"}),
    ],
)
def test_different_scales_are_not_pooled(one, other, options):
    for order in (1, -1):
        studies = [("x", labelled(one, A)), ("y", labelled(other, B, **options))]
        with pytest.raises(ValueError, match="not on one scale"):
            pool(dict(studies[::order]))


def test_merged_classes_are_pooled_however_they_are_spelt():
    one, other = labelled("1,2,3", A, merge="2+3"), labelled("G1,G2,G3", B, merge="G2+G3")
    assert pool({"x": one, "y": other}).codes.tolist() == [0, 1, 1] * 24


def test_noise_that_two_studies_share_stays_at_chance():
    accuracies = []
    for seed in range(6):
        values = noise("a", seed)
        both = pool({"x": Cohort(values, GRADES), "y": Cohort(measured_again(values), GRADES)})
        accuracies.append(train(both, "NB").out_of_fold["accuracy"])
    # One cohort's accuracy has a standard deviation of about 0.1.
    assert np.mean(accuracies) < 1 / 3 + 3 * 0.1 / np.sqrt(6)
    both.groups = None
    assert train(both, "NB").out_of_fold["accuracy"] > 0.6


def test_plates_that_go_with_the_grade_are_still_corrected_in_a_pool():
    plates = np.where((GRADES == 3) | (np.arange(36) % 6 == 1), "east", "west")
    shifted = {"x": A.add(plates == "east", axis=0), "y": B.add(plates == "east", axis=0)}
    p_chance = {}
    for named in (True, False):
        batch = plates if named else None
        both = pool({name: Cohort(one, GRADES, batch=batch) for name, one in shifted.items()})
        p_chance[named] = train(both, "PANEL").out_of_fold["p_chance"]
    assert p_chance[False] < 0.01 < p_chance[True]
