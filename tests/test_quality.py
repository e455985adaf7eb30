"""Outliers and duplicates: what is named, what is not, and how a user gets rid of them."""

import numpy as np
import pandas as pd
import pytest
from conftest import needs_downloads

from ordlib import Cohort, datasets, train
from ordlib.cohort import quality
from ordlib.datasets.simulated import expression_like
from ordlib.notes import codes

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "error::RuntimeWarning")

CLEAN = expression_like([20, 20, 20], 400, n_informative=100, effect=2)
VALUES, LABELS, IDS = CLEAN.expression, CLEAN.labels, CLEAN.labels.index
FAULTS = {
    "unlogged": np.exp2,
    "all zero": np.zeros_like,
    "every other zero": lambda row: row * (np.arange(len(row)) % 2),
    "shuffled": np.random.default_rng(0).permutation,
    "huge": lambda row: row * 1e300,
}


def spoilt(fault, values=VALUES):
    values = values.copy()
    values.iloc[7] = FAULTS[fault](values.iloc[7].to_numpy())
    return values


def copied(values=VALUES, noise=0.3):
    """Make the last sample a noisy copy of the fourth."""
    values = values.copy()
    errors = np.random.default_rng(1).normal(size=values.shape[1])
    values.iloc[-1] = values.iloc[3] + noise * values.std() * errors
    return values


def outliers(cohort):
    return cohort.quality().query("outlier").index.tolist()


def duplicates(cohort):
    return cohort.quality()["duplicate_of"].dropna().to_dict()


@pytest.mark.parametrize("n_genes", [1, 2, 10, 25, 60, 2000])
@pytest.mark.parametrize("sizes", [[3, 3], [4, 40, 4], [150] * 3])
def test_nobody_is_named_in_a_clean_cohort(sizes, n_genes):
    cohort = expression_like(sizes, n_genes, n_informative=(n_genes + 1) // 2, effect=2)
    assert (outliers(cohort), duplicates(cohort), cohort.cautions) == ([], {}, [])
    assert cohort.quality()["distance"].median() == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_failed_assay_is_named_and_kept(fault):
    with pytest.warns(UserWarning) as caught:
        cohort = Cohort(spoilt(fault), LABELS)
    (note,) = [one.message.args[0] for one in caught if one.message.args[0].code == "outliers"]
    assert note in cohort.cautions and IDS[7] in note
    assert list(note.samples) == outliers(cohort) == [IDS[7]]
    assert len(cohort.labels) == 60 and duplicates(cohort) == {}


@pytest.mark.parametrize("fault", ["all zero", "every other zero"])
def test_a_failed_assay_is_named_among_log_ratios(fault):
    assert outliers(Cohort(spoilt(fault, VALUES - VALUES.mean()), LABELS)) == [IDS[7]]


def test_a_failed_assay_is_named_in_a_small_panel_with_gaps():
    values = spoilt("all zero").iloc[:12, :4].mask(np.eye(12, 4, dtype=bool)).to_numpy(copy=True)
    values[10] = np.nan
    assert np.flatnonzero(quality.outliers(values)).tolist() == [7]


@pytest.mark.parametrize("shape", [(0, 5), (1, 5), (4, 50), (20, 0), (20, 50)])
def test_a_matrix_that_shows_nothing_has_no_outliers(shape):
    assert quality.outliers(np.ones(shape)).tolist() == [False] * shape[0]


def test_sequencing_depth_makes_no_outlier_but_a_failed_library_does():
    generator = np.random.default_rng(0)
    means = np.exp2(VALUES) * generator.uniform(0.2, 5, (60, 1))
    means.iloc[7] /= 2000
    counts = pd.DataFrame(generator.poisson(means), IDS).reindex(columns=range(4000), fill_value=0)
    assert outliers(Cohort(counts, LABELS, transform="log-cpm")) == [IDS[7]]


def test_a_sample_is_judged_within_its_batch():
    other = pd.Series(np.arange(60) % 6 == 0, IDS)
    shifted = spoilt("shuffled").add(6 * other, axis=0)
    assert outliers(Cohort(shifted, LABELS, batch=other)) == [IDS[7]]
    unnamed = Cohort(shifted, LABELS)
    assert set(outliers(unnamed)) == {IDS[7], *IDS[other]}
    assert outliers(unnamed.subset(other)) == []


def test_a_sample_alone_in_its_batch_is_judged_by_all():
    assert outliers(Cohort(spoilt("all zero"), LABELS, batch=IDS[7] == IDS)) == [IDS[7]]


@pytest.mark.parametrize("shape", [(12, 3000), (60, 60), (60, 3000), (1100, 100)])
def test_a_noisy_copy_is_found_even_where_it_is_the_strongest_pattern(shape):
    noise = pd.DataFrame(np.random.default_rng(0).normal(8, 1, shape))
    cohort = Cohort(copied(noise), np.arange(shape[0]) % 3)
    assert duplicates(cohort) == {str(shape[0] - 1): "3"}
    assert codes(cohort.cautions) == ["duplicates"]


def test_a_copy_is_found_in_another_batch_beside_gaps_and_a_failed_assay():
    batch = pd.Series(np.arange(60) % 4 > 2, IDS) ^ (IDS[3] == IDS)
    gaps = np.random.default_rng(0).random(VALUES.shape) < 0.03
    values = spoilt("unlogged", copied()).mask(gaps).add(3 * batch, axis=0)
    cohort = Cohort(values, LABELS, batch=batch)
    assert batch.iloc[3] != batch.iloc[-1]
    assert (outliers(cohort), duplicates(cohort)) == ([IDS[7]], {IDS[-1]: IDS[3]})


def test_identical_samples_are_found_among_mutations():
    mutated = pd.DataFrame(np.random.default_rng(0).random((30, 200)) < 0.1).astype(float)
    assert duplicates(Cohort(copied(mutated, noise=0), [1, 2, 3] * 10)) == {"29": "3"}


def test_samples_of_one_named_patient_are_no_finding():
    patients = IDS.to_series().replace({IDS[-1]: IDS[3]})
    cohort = Cohort(copied(), LABELS, groups=patients)
    assert (duplicates(cohort), cohort.cautions) == ({}, [])


def test_a_caution_goes_with_its_sample_and_no_sooner():
    cohort = Cohort(spoilt("all zero", copied()), LABELS)
    cohort.note(("The freezer thawed.", True), "A remark.")
    assert codes(cohort.cautions) == ["outliers", "duplicates", ""]
    panel = cohort.subset(genes=VALUES.columns[:3]).by_symbol()
    assert set(panel.cautions) == set(cohort.cautions)
    assert codes(cohort.without(IDS[3]).cautions) == ["", "outliers"]
    clean = cohort.without(f"{IDS[7]}, {IDS[-1]}")
    assert clean.cautions == ["The freezer thawed."]
    assert clean.left_out["sample"].tolist() == [IDS[7], IDS[-1]]
    assert clean.fingerprint() == CLEAN.without([IDS[7], IDS[-1]]).fingerprint()
    assert len(cohort.cautions) == 3 and cohort.left_out.empty


def test_without_takes_ids_and_never_positions():
    numbered = Cohort(VALUES.set_axis(range(1, 61)), LABELS.to_numpy())
    assert numbered.without(3).left_out["sample"].tolist() == ["3"]
    assert numbered.without("") is numbered
    with pytest.raises(ValueError, match="'3'"):
        CLEAN.without(3)


@needs_downloads("miller05.RData", "UPP.csv")
def test_one_unlogged_tumour_is_named_in_a_real_cohort():
    real = datasets.load("breast")
    assert real.cautions == []
    faulty = Cohort(spoilt("unlogged", copied(real.expression)), real.labels)
    ids = real.labels.index
    assert (outliers(faulty), duplicates(faulty)) == ([ids[7]], {ids[-1]: ids[3]})


def test_tumours_of_one_subtype_are_no_duplicates_however_well_they_correlate():
    subtypes = np.random.default_rng(0).normal(0, 1.5, (4, 400))[np.arange(60) % 4]
    values = VALUES + subtypes
    assert (values - values.mean()).T.corr().iat[0, 4] > 0.8
    assert duplicates(Cohort(values, LABELS)) == {}


def test_the_cautions_reach_whoever_trains():
    model = train(Cohort(spoilt("unlogged", copied()), LABELS), "NB", outer_folds=3)
    assert {"outliers", "duplicates"} <= set(codes(model.cautions))
