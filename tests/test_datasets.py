"""The built-in cohort and the curated downloads."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from conftest import COHORTS, FORMATS, needs_downloads, needs_shared

from ordlib import datasets
from ordlib.datasets.files import FILES
from ordlib.datasets.series import _SAME_PATIENT
from ordlib.plots.expression import heat_map

EXPECTED = {
    "leukemia": (12625, {"B1": 19, "B2": 36, "B3": 23, "B4": 12}),
    "prostate": (3615, {3: 11, 4: 12, 5: 8}),
    "breast": (1000, {1: 62, 2: 121, 3: 51}),
    "ovarian_karlan": (8211, {1: 11, 2: 7, 3: 90, 4: 14}),
    "breast_scanb": (10000, {"G1": 75, "G2": 178, "G3": 143}),
    "breast_sotiriou": (7650, {1: 16, 2: 38, 3: 45}),
    "breast_hatzis": (1689, {1: 32, 2: 179, 3: 259}),
    "bladder_blaveri": (6225, {0: 17, 1: 10, 2: 14, 3: 26, 4: 13}),
    "bladder_stransky": (8377, {0: 16, 1: 9, 2: 6, 3: 12, 4: 13}),
    "alon": (2000, {"normal": 22, "tumour": 40}),
    "golub": (7129, {"ALL": 47, "AML": 25}),
    "shipp": (7129, {"DLBCL": 58, "FL": 19}),
}
EVENTS = {"breast": 54, "breast_scanb": 48, "breast_sotiriou": 45, "breast_hatzis": 99}
OESTROGEN = {
    "breast_scanb": "er_status",
    "breast_sotiriou": "ER.category.LBA..1.positive..0.negative.",
    "breast_hatzis": "er",
}


def needs(name):
    return needs_downloads(*(file.name for file in FILES.get(name, [])))


def sample_table(series):
    return pd.read_csv(FORMATS / "geo_sample_tables" / f"{series}_samples.csv", index_col=0)


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("name", [pytest.param(name, marks=needs(name)) for name in EXPECTED])
def test_a_cohort_has_its_study_s_sizes(name):
    cohort = datasets.load(name)
    features, sizes = EXPECTED[name]
    assert cohort.expression.shape == (sum(sizes.values()), features)
    assert list(cohort.labels.value_counts(sort=False).items()) == list(sizes.items())
    if name in OESTROGEN:  # The values, the symbols and the sheet are joined rightly.
        receptor = cohort.by_symbol().expression["ESR1"]
        assert receptor.corr(cohort.sheet[OESTROGEN[name]].astype(str) == "1") > 0.5
    checks = cohort.quality()
    assert not checks["outlier"].any()
    assert checks["duplicate_of"].notna().mean() <= (0.03 if name == "breast_hatzis" else 0)
    if name in EVENTS:
        assert cohort.sheet["event"].sum() == EVENTS[name]
        assert 5 < cohort.sheet["years"].max() < 15
        assert cohort.sheet["event"].corr(pd.Series(cohort.codes, cohort.labels.index)) > 0
    if name == "bladder_stransky":
        assert (cohort.sheet["array"].nunique(), cohort.batches) == (2, None)
    if name == "bladder_blaveri":
        assert cohort.associations().loc["surgery_type", "kappa"] > 0.7


@needs_shared
def test_the_packed_leukemia_is_exactly_its_source():
    cohort, folder = datasets.load("leukemia"), COHORTS / "leukemia_all"
    options = {"index_col": 0, "dtype": {"sample": str}}
    stages = pd.read_csv(folder / "samples.csv", **options)["BT"]
    assert cohort.labels.to_dict() == stages[stages.str.fullmatch("B[1-4]")].to_dict()
    source = pd.read_csv(folder / "expression.csv.gz", **options)
    assert cohort.expression.columns.tolist() == source.columns.tolist()
    np.testing.assert_array_equal(cohort.expression, source.loc[cohort.labels.index])


@needs_shared
@needs("breast")
def test_breast_grades_belong_to_their_accessions():
    labels = datasets.load("breast").labels
    assert labels.tolist() == sample_table("GSE3494").loc[labels.index, "grade"].tolist()


@needs_shared
@needs("prostate")
def test_prostate_patterns_and_patients_match_the_series():
    cohort = datasets.load("prostate")
    table = sample_table("GSE5132").loc[cohort.labels.index]
    assert cohort.labels.tolist() == table["LCM_Gleason_Pattern"].tolist()
    patients = cohort.groups.factorize()[0].tolist()
    assert patients == table["patient"].factorize()[0].tolist()
    assert patients == table.index.to_series().replace(_SAME_PATIENT).factorize()[0].tolist()


def test_only_the_built_in_cohort_is_available_from_an_empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ORDLIB_DATA", str(tmp_path))
    assert [name for name in datasets.NAMES if datasets.available(name)] == ["leukemia"]
    (tmp_path / "miller05.RData").touch()
    assert not datasets.available("breast")


def test_an_unknown_name_is_refused_with_the_choices():
    with pytest.raises(ValueError, match=r"no data set 'ovarian'.*ovarian_karlan"):
        datasets.load("ovarian")


def test_a_series_address_follows_geo_s_layout():
    assert FILES["GSE4922"][1].url.endswith(
        "/geo/series/GSE4nnn/GSE4922/matrix/GSE4922-GPL97_series_matrix.txt.gz"
    )


def test_the_heat_map_sorts_samples_by_class_and_scales_each_gene():
    expression = pd.DataFrame({"rising": [30, 10, 20], "flat": 0.1}, ["c", "a", "b"])
    grades = pd.Categorical(["low", "mid", "top"], ["low", "mid", "high", "top"], ordered=True)
    ax = heat_map(expression, pd.Series(grades, ["a", "b", "c"]), plt.Figure().subplots())
    np.testing.assert_allclose(ax.images[0].get_array(), [[-1, 0, 1], [0, 0, 0]])
    assert [label.get_text() for label in ax.get_xticklabels()] == ["low", "mid", "top"]


def test_a_data_set_can_be_labelled_anew():
    cohort = datasets.load("leukemia", merge="B3+B4", keep="sex=M", batch="", transform="none")
    assert cohort.classes == ["B1", "B2", "B3+B4"] and set(cohort.sheet["sex"]) == {"M"}
    assert (cohort.source, cohort.symbols["1389_at"]) == ("leukemia", "MME")
