"""A cohort's sheet, batches and symbols; its subsets; and several cohorts as one."""

import numpy as np
import pandas as pd
import pytest

import ordlib
from ordlib import Cohort, datasets
from ordlib.notes import codes

IDS = [f"0{number}" for number in range(1000, 1036)]
VALUES = pd.DataFrame(np.random.default_rng(0).normal(8, 1, (36, 30)), IDS).add_prefix("g")
LABELS = pd.Series([1, 2, 3] * 12, IDS, name="grade")
SHEET = pd.DataFrame(
    {
        "tissue, type": ["Primary, solid"] * 24 + ["normal"] * 6 + ["metastasis"] * 6,
        "site": ["Lund"] * 17 + ["lund "] + ["Oxford"] * 18,
        "age": ["N/A", *map(str, range(40, 75))],
        "code": IDS,
        "therapy": ["None", "tamoxifen", "[Not Available]", "None"] * 9,
    },
    IDS,
)
COHORT = Cohort(VALUES, LABELS, sheet=SHEET[::-1])


def test_the_sheet_is_joined_by_id_and_its_numbers_are_numbers():
    assert COHORT.sheet["code"].tolist() == IDS
    np.testing.assert_array_equal(COHORT.sheet["age"], [np.nan, *range(40, 75)])
    assert COHORT.sheet["therapy"].value_counts().to_dict() == {"None": 18, "tamoxifen": 9}


@pytest.mark.parametrize(
    ("keep", "rows"),
    [
        ("tissue, type=primary, solid", range(24)),
        ("Tissue, type = normal|metastasis", range(24, 36)),
        ("tissue, type!=normal,site=Oxford", [*range(18, 24), *range(30, 36)]),
        (["site=Lund", "site=Oxford"], range(36)),
        ({"site": "Lund"}, range(18)),
        ("", range(36)),
    ],
)
def test_keep_chooses_samples_and_lists_the_others(keep, rows):
    cohort = Cohort(VALUES, LABELS, sheet=SHEET, keep=keep)
    assert cohort.labels.index.tolist() == [IDS[row] for row in rows]
    assert set(cohort.left_out["sample"]) == set(IDS) - set(cohort.labels.index)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"keep": "site=Paris"}, "'Paris' in 'site'.*'Oxford'"),
        ({"keep": "sites=Lund"}, "Did you mean 'site'"),
        ({"keep": "Lund"}, "keep must be as in"),
        ({"keep": "site=Lund,tissue, type=normal"}, "leaves no samples"),
        ({"batch": "therapy"}, "No batch is given for '01000'"),
        ({"batch": "site", "sheet": None}, "has no sheet"),
        ({"annotation": "GPL96"}, "has none of the features"),
    ],
)
def test_bad_options_name_their_cause(options, message):
    with pytest.raises(ValueError, match=message):
        Cohort(VALUES, LABELS, **{"sheet": SHEET} | options)


def test_only_batches_change_the_fingerprint():
    assert datasets.load("leukemia").fingerprint().startswith("7992fdbd")  # As first released.
    assert COHORT.fingerprint() == Cohort(VALUES, LABELS, symbols={"g0": "MYC"}).fingerprint()
    batched = Cohort(VALUES, LABELS, sheet=SHEET, batch="site")
    assert batched.batches.value_counts().to_dict() == {"Lund": 18, "Oxford": 18}
    assert batched.fingerprint() == Cohort(VALUES, LABELS, batch=SHEET["site"][::-1]).fingerprint()
    assert batched.fingerprint() != COHORT.fingerprint()


def test_a_batch_of_one_grade_is_warned_of():
    with pytest.warns(UserWarning, match="'True'"):
        assert codes(Cohort(VALUES, LABELS, batch=LABELS == 1).cautions) == ["one-class-batch"]


@pytest.mark.parametrize(
    "samples",
    [IDS[::3], np.arange(0, 36, 3), slice(0, 36, 3), (LABELS == 1)[::-1], COHORT.codes < 1],
)
def test_a_subset_keeps_the_scale_and_the_sheet(samples):
    part = COHORT.subset(samples)
    assert part.classes == [1, 2, 3]
    assert part.sheet["code"].tolist() == part.labels.index.tolist() == IDS[::3]
    np.testing.assert_array_equal(part.expression, VALUES[::3])
    with pytest.raises(ValueError, match="one class"):
        ordlib.compare(part, "NB", repeats=1, n_jobs=1)


def test_a_subset_of_counts_is_not_transformed_again():
    counts = (2**VALUES).round()
    whole = Cohort(counts, LABELS, transform="log-cpm", symbols={"g7": "MYC", "g9": "MYC"})
    part = whole.subset(IDS[:9], ["MYC", "g2"])
    pd.testing.assert_frame_equal(part.expression, whole.expression[:9][["g7", "g9", "g2"]])
    assert part.depths.tolist() == counts[:9].sum(axis=1).tolist()
    assert len(part.library) == 30
    mean = whole.expression[:9][["g7", "g9"]].mean(axis=1)
    np.testing.assert_allclose(part.by_symbol().expression["MYC"], mean)


@pytest.mark.parametrize("options", [{"samples": ["1000"]}, {"samples": [1000]}, {"genes": "1000"}])
def test_a_subset_names_what_is_absent(options):
    with pytest.raises(ValueError, match=r"not in the cohort.*'1000'"):
        COHORT.subset(**options)


def test_by_symbol_leaves_out_probes_of_no_gene_or_of_several():
    symbols = {"g0": "KIAA0101", "g1": "PCLAF", "g2": "A///B", "g3": "TP53"}
    cohort = Cohort(VALUES.iloc[:, :5], LABELS, symbols=symbols)
    assert cohort.by_symbol().expression.columns.tolist() == ["PCLAF", "TP53"]
    assert COHORT.by_symbol().expression.shape == VALUES.shape


def test_associations_find_a_column_that_goes_with_the_label_in_any_order():
    sheet = SHEET.assign(grade=LABELS, plate=LABELS.map({1: 2, 2: 3, 3: 1}), same=1)
    sheet["size"] = LABELS + np.linspace(0, 0.5, 36)
    table = Cohort(VALUES, LABELS, sheet=sheet).associations()
    assert table.index[table["adjusted_p"] < 0.05].tolist() == ["plate", "size"]
    assert table.loc["plate", ["strength", "kappa"]].tolist() == pytest.approx([1, 1])
    assert table.loc[["code", "same"], "kind"].tolist() == ["identifier", "constant"]


def test_associations_keep_their_level_with_replicates():
    generator, patients = np.random.default_rng(0), np.arange(120) // 4
    noise = np.c_[generator.normal(size=(30, 100)), generator.integers(3, size=(30, 100))]
    sheet = pd.DataFrame(noise[patients])
    cohort = Cohort(generator.normal(size=(120, 2)), patients % 3, groups=patients, sheet=sheet)
    assert (cohort.associations()["p"] < 0.05).mean() < 0.1


def test_pooling_matches_genes_by_symbol_and_classes_by_meaning():
    one = Cohort(VALUES.iloc[:, :2].set_axis(["TP53", "KIAA0101"], axis=1), LABELS, sheet=SHEET)
    values = VALUES.iloc[:, 2:5].set_axis(["PCLAF", "MYC", "ENSG00000141510"], axis=1)
    other = Cohort(values, "G" + (LABELS + 1).astype(str), groups=np.arange(36) // 2)
    with pytest.warns(UserWarning, match="01000"):
        pooled = ordlib.pool({"a": one, "b": other})
    assert pooled.codes.tolist() == [0, 1, 2] * 12 + [1, 2, 3] * 12
    assert pooled.batches.tolist() == ["a"] * 36 + ["b"] * 36
    assert pooled.groups.nunique() == 36 + 18
    assert pooled.expression.loc["b/01001", "TP53"] == VALUES.loc["01001", "g4"]
    assert pooled.expression.isna().sum().to_dict() == {"TP53": 0, "PCLAF": 0, "MYC": 36}
    assert pooled.sheet.loc["a/01001", "age"] == 40


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (Cohort(VALUES.add_prefix("other"), LABELS), "shares no gene"),
        (Cohort(VALUES + 1, LABELS, order=[3, 2, 1]), "not on one scale"),
        (Cohort(VALUES + 1, ["low", "medium", "high"] * 12), "not on one scale"),
        (VALUES, "two or more cohorts"),
    ],
)
def test_what_cannot_be_pooled_is_refused(other, message):
    with pytest.raises(ValueError, match=message):
        ordlib.pool({"a": COHORT, "b": other})


@pytest.mark.parametrize("kind", ["Int64", "Float64", "float64"])
def test_a_sample_with_a_gap_does_not_meet_a_condition(kind):
    adult = COHORT.sheet["age"].astype(kind) >= 70
    for mask in (adult, adult[::-1], adult.array, adult.astype(object), adult.tolist()):
        assert COHORT.subset(mask).labels.index.tolist() == IDS[-5:]


def test_confounders_are_what_goes_with_the_label_and_came_before_it():
    stage = LABELS.map({1: "I", 2: "II", 3: "III"})
    sheet = SHEET.assign(stage=stage, plate=LABELS > 2, OS_months=LABELS)
    found = Cohort(VALUES, LABELS, sheet=sheet).confounders()
    assert found["restates"].to_dict() == {"stage": True, "plate": False}
    assert Cohort(VALUES, LABELS).confounders().empty
