"""Labels as pathologists write them."""

import pandas as pd
import pytest

from ordlib.scales import arrange, cutoff_code, match, stage_from_tnm


@pytest.mark.parametrize(
    ("labels", "codes"),
    [
        ("high,low,medium", [2, 0, 1]),
        ("low,Intermediate, HIGH ", [0, 1, 2]),
        ("10,9,11", [1, 0, 2]),
        ("1,1A,1c,I a,Stage IIIC,2,N/A,IV", [0, 0, 0, 0, 2, 1, -1, 3]),
        ("IX,V,VIII", [4, 0, 3]),
        ("pT2,pTa,T1,ypT3b,TX", [2, 0, 1, 3, -1]),
        ("G2,Grade 1,grade III,GX", [1, 0, 2, -1]),
        ("Elston 3,Elston 1,Elston 2", [2, 0, 1]),
        ("3+3,3+4,4+3,4+4=8,Gleason 9", [0, 1, 1, 2, 3]),
        ("Dukes' B,Dukes A,C2", [1, 0, 2]),
        ("F0,f4,F2", [0, 4, 2]),
        ("none,mild,severe,moderate", [0, 1, 3, 2]),
        ("poorly differentiated,well differentiated,moderately differentiated", [2, 0, 1]),
        ("WHO IV,WHO II,CNS WHO grade 3", [2, 0, 1]),
        ("3 - Poorly differentiated,1 - Well differentiated,9 - Unknown", [2, 0, -1]),
        ("G2: Moderately differentiated,Grade 1 (low),GX: cannot be assessed", [1, 0, -1]),
        ("grade: 2,grade: 1,grade: NA", [1, 0, -1]),
        ("tumor stage: Stage II,tumor stage: Stage Ia", [1, 0]),
        ("grade: high,grade: low", [1, 0]),
        ("Nottingham score 9,Nottingham score 3,5", [6, 0, 2]),
        ("1,2,[Pending],[Completed],[Null]", [0, 1, -1, -1, -1]),
        ("2,3,[Not Available],unknown,NA,,-,?", [0, 1, -1, -1, -1, -1, -1, -1]),
    ],
)
def test_known_scales(labels, codes):
    assert arrange(labels.split(",")).codes.tolist() == codes


def test_a_declared_scale_keeps_its_gaps_and_a_recognised_one_spans_what_is_seen():
    assert arrange([2, 4]).classes == [2, 3, 4]
    declared = arrange([1, 2, 4], order=[1, 2, 3, 4, 5])
    assert (declared.classes, declared.codes.tolist()) == ([1, 2, 3, 4, 5], [0, 1, 3])


def test_the_user_s_order_wins():
    assert arrange(["low", "high"], order="high,low").codes.tolist() == [1, 0]
    ordered = pd.Categorical(["a", "b"], ["b", "a"], ordered=True)
    assert arrange(ordered).codes.tolist() == [1, 0]
    assert arrange(["4+3", "3+4"], order="3+4,4+3").codes.tolist() == [1, 0]


def test_merge_and_drop():
    found = arrange(["normal", "I", "IIa", "III", "IVb"], merge="late=III+IV", drop="normal")
    assert (found.classes, found.codes.tolist()) == (["I", "II", "late"], [-1, 0, 1, 2, 2])


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        ("basal,luminal,her2", {}, "not known.*order="),
        ("1,2,3,2-3", {}, "'2-3' have no sure place"),
        ("cluster 1,cluster 2", {}, "not known"),
        ("1,2A,3,4,4S", {}, "'4S' have no sure place"),
        ("I,II,III,IV,Stage IVS", {"order": "I,II,III,IV"}, "'Stage IVS' are not in the order"),
        ("1,2,3,is", {}, "'is' have no sure place"),
        ("3+3,3+4,99", {}, "'99' have no sure place"),
        ("Nottingham 3,Nottingham 4,Nottingham 5", {}, "not known"),
        ("Grade 1,Grade 2,SBR 7", {}, "'SBR 7' have no sure place"),
        ("1 - luminal,2 - basal", {}, "not known"),
        ("cluster: 1,cluster: 2", {}, "not known"),
        ("T1,T2,II", {}, "'II' have no sure place"),
        ("T1,T2,N1", {}, "'N1' have no sure place"),
        ("1,2,3", {"order": "1,2"}, "'3' are not in the order"),
        ("1,2,3", {"merge": "1+3"}, "Only neighbours"),
        ("1,2,3", {"drop": "normal"}, "no label is spelt so"),
        (",".join(map(str, range(60))), {}, "limit is 50"),
    ],
)
def test_nothing_is_guessed(labels, options, message):
    with pytest.raises(ValueError, match=message):
        arrange(labels.split(","), **options)


@pytest.mark.parametrize(
    ("categories", "stage"),
    {
        "Tis N0 M0": "0",
        "T1 N0 M0": "I",
        "T2 N0 M0": "I",
        "T3 N0 M0": "IIA",
        "pT4a N0 M0": "IIB",
        "T2 N1 M0": "IIIA",
        "T4 N1b M0": "IIIB",
        "1 2 0": "IIIC",
        "TX NX M1": "IV",
        "T2 NX M0": None,
    }.items(),
)
def test_table_1_2(categories, stage):
    assert stage_from_tnm(*categories.split()) == stage


@pytest.mark.parametrize(
    ("labels", "classes", "scale", "expected"),
    [
        ("Stage 3c,ii,N/A", ["I", "II", "III"], "stage", [2, 1, -1]),
        ("2,pT1a,TX", ["T1", "T2"], "T category", [1, 0, -1]),
        ("T2,T1", [1, 2], "", [1, 0]),
        ("Poorly differentiated,well", ["G1", "G2+G3"], "grade", [1, 0]),
        ("G3,1", ["well", "moderately", "poorly"], "grade", [2, 0]),
        ("3+4,4+5,6", [6, 7, 8, 9], "", [1, 3, 0]),
        ("5+5,3+3", [5, 6, 7, 8, 9, 10], "Gleason", [5, 1]),
        ("Gleason 4+3,3+4", ["3+3", "3+4", "4+3"], "Gleason", [2, 1]),
        ("2+,0", ["0", "1+", "2+"], "", [2, 0]),
    ],
)
def test_labels_are_matched_to_classes_by_meaning(labels, classes, scale, expected):
    assert match(labels.split(","), classes, scale).tolist() == expected


@pytest.mark.parametrize(
    ("labels", "classes", "scale"),
    [
        ("T1,T2", ["I", "II"], ""),
        ("I,II", ["T1", "T2"], ""),
        ("T1,T2", [1, 2], "stage"),
        ("G1,G2", ["I", "II"], "stage"),
        ("F1,F2", ["N1", "N2"], ""),
        ("well,poor", [0, 1, 2, 3], ""),
    ],
)
def test_labels_of_another_scale_are_refused(labels, classes, scale):
    with pytest.raises(ValueError, match="classes"):
        match(labels.split(","), classes, scale)


@pytest.mark.parametrize(
    ("classes", "on_a_cut", "inside"),
    [
        (["1", "2+3"], [2, "G2", "2+3", "moderately"], [3, "G3", "poorly"]),
        (["I", "III+II"], ["II", "Stage 2a"], ["III", "IIB"]),
        (["low", "medium+high"], ["intermediate"], ["high"]),
        (["II", "III"], [3, "IIIA"], ["IIIC"]),
        ([6, 7], [7, "3+4"], ["4+3"]),
    ],
)
def test_a_cut_off_lies_between_classes(classes, on_a_cut, inside):
    assert [cutoff_code(one, classes) for one in on_a_cut] == [1] * len(on_a_cut)
    for cutoff in inside:
        with pytest.raises(ValueError, match="inside the class"):
            cutoff_code(cutoff, classes)
    with pytest.raises(ValueError, match="lowest grade"):
        cutoff_code(classes[0], classes)
