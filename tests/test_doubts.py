"""What `predict` finds in new data: genes under other ids, odd samples, and other laboratories."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from helpers import quietly, same
from laboratories import GENES, QUICK, elsewhere, found, model, patients

from ordlib import Cohort, Model, train

pytestmark = pytest.mark.filterwarnings("error")

NEW, TRUTH = patients(600, 1)
GRADES = np.repeat([1, 2, 3], 20)


def reason(fitted, sample):
    return quietly(fitted.predict, sample)["reason"].item()


def faint(seed):
    """Logs like microRNAs': the markers are weak, and zero in some samples."""
    levels = np.r_[np.linspace(0, 2, 70), np.linspace(4, 12, 30)]
    rise = np.outer(GRADES - 2, (np.arange(100) % 7 == 0) & (levels < 3))
    noise = np.random.default_rng(seed).normal(size=(60, 100))
    return pd.DataFrame(np.maximum(levels + rise + noise, 0), columns=GENES[:100])


def counts(seed, depth=1.0):
    generator = np.random.default_rng(seed)
    return pd.DataFrame(generator.poisson(depth * np.exp2(faint(seed) + 3)), columns=GENES[:100])


@cache
def counting():
    return train(Cohort(counts(0), GRADES, transform="log-cpm"), "PANEL", **QUICK)


@pytest.mark.parametrize("label", ["AUTO", "PANEL"])
@pytest.mark.parametrize("change", [lambda raw: 0 * raw, lambda raw: np.log2(1 + raw)])
def test_an_empty_or_logged_sample_is_not_graded_even_alone(label, change):
    fitted = train(Cohort(np.exp2(faint(0)) - 1, GRADES, transform="log2"), label, **QUICK)
    raw = np.exp2(faint(1)) - 1
    assert fitted.predict(raw)["prediction"].notna().all()
    for row in (0, 30, 59):
        with pytest.warns(UserWarning, match="Not graded.*applies log2 itself"):
            assert fitted.predict(change(raw.iloc[row]))["prediction"].isna().all()


def test_a_failed_assay_of_only_a_panels_genes_is_not_graded():
    panel = train(Cohort(faint(0), GRADES), "PANEL", max_features=5, **QUICK)
    assert reason(panel, 0 * faint(1)[panel.genes][:1]).startswith("no signal")


def test_a_sample_is_judged_by_the_genes_that_decide_its_call():
    fitted, sample = model(), NEW[:1]
    order = fitted.signature().index
    assert reason(fitted, sample + 6 * sample.columns.isin(order[:25])).startswith("unlike")
    assert reason(fitted, sample + 6 * sample.columns.isin(order[-25:])) == ""


def test_shallow_and_empty_libraries_keep_their_rows_and_are_not_graded():
    table = counts(1)
    table.iloc[0], table.iloc[1] = counts(1, 0.01).iloc[0], 0
    calls = quietly(counting().predict, table)
    assert calls["reason"][:2].str.startswith("shallow library").all()
    same(calls[2:], counting().predict(table[2:]))


def test_tpm_given_as_counts_draws_a_warning_unless_the_model_was_trained_on_it():
    def tpm(table):
        per_length = table / np.random.default_rng(0).uniform(1, 2, 100)
        return per_length.div(per_length.sum(axis=1) / 1e6, axis=0)

    assert "tpm-for-counts" in found(counting(), tpm(counts(1))[:1])
    own = train(quietly(Cohort, tpm(counts(0)), GRADES, transform="log-cpm"), "PANEL", **QUICK)
    assert found(own, tpm(counts(1))) == []


def test_a_model_of_a_subset_of_counts_takes_whole_libraries():
    whole = Cohort(counts(0), GRADES, transform="log-cpm")
    fitted = train(whole.subset(genes=GENES[:70:7]), "POLR", ranking="none", **QUICK)
    same(fitted.predict(counts(0)), fitted.predict(whole))
    with pytest.raises(ValueError, match="counts of every gene"):
        fitted.predict(counts(0)[fitted.genes])


@pytest.mark.parametrize(("label", "size"), [("AUTO", 0.7), ("PANEL", 1.2)])
def test_another_laboratory_draws_a_warning_and_one_grade_does_not(label, size):
    """Among ten genes a shift must be larger, or chance would often give one."""
    fitted, shift = model(label), np.random.default_rng(0).normal(0, size, 120)
    batches = [NEW[grade == TRUTH][at : at + 20] for grade in (1, 2, 3) for at in range(0, 160, 20)]
    assert np.mean(["shifted" in found(fitted, batch) for batch in batches]) <= 0.05
    assert all("shifted" in found(fitted, batch + shift) for batch in batches[::3])
    assert "shifted" not in found(fitted, NEW[TRUTH == 3])
    calls = quietly(fitted.predict, NEW[:20] + shift)
    same(quietly(fitted.predict, (NEW + shift)[3:4]), calls[3:4])


def test_an_adapted_model_knows_its_own_laboratory():
    local = quietly(model().adapt, elsewhere(NEW[:30]))
    assert found(local, elsewhere(NEW[30:70])) == [] and "not-graded" in found(local, NEW[30:70])


def test_genes_are_found_under_other_ids_and_the_ways_are_counted(tmp_path):
    ours = ["ENSG00000141510.18", "Myc", "KIAA0101", "1389_at", "gene_4"]
    theirs = ["ENSG00000141510.5", "MYC", "PCLAF", "MME", "gene_4"]
    table, grades = patients(90, 0)
    annotation = {"1389_at": "MME"}
    cohort = Cohort(table[GENES[:5]].set_axis(ours, axis=1), grades, annotation=annotation)
    train(cohort, "POLR", ranking="none", **QUICK).save(tmp_path / "five.model")
    fitted, new = Model.load(tmp_path), NEW[GENES[:5]][:9]
    new.set_axis(theirs, axis=1).T.to_csv(tmp_path / "new.csv")
    ways = "1 by their exact id, 1 without the Ensembl version, 1 in another letter case, 2 through"
    with pytest.warns(UserWarning, match=ways):
        same(fitted.predict(tmp_path / "new.csv"), fitted.predict(new.set_axis(ours, axis=1)))
    assert "MME (1389_at)" in str(fitted.formula())
    with pytest.raises(ValueError, match=r"MME \(1389_at\)"):
        fitted.predict(new.set_axis(ours, axis=1).iloc[:, :3])


def test_every_sample_of_a_file_has_its_row(tmp_path):
    table = NEW[:12].T.astype(object).rename(columns={NEW.index[3]: "GC"})
    table.iloc[:100, 0] = "Undetermined"
    table.to_csv(tmp_path / "new.csv")
    calls = quietly(model().predict, tmp_path / "new.csv")
    assert calls.index.tolist() == table.columns.tolist()
    assert calls["prediction"].isna().tolist() == [True] + [False] * 11


def test_a_folder_gives_its_one_model_or_says_which_files(tmp_path):
    with pytest.raises(ValueError, match=r"no \.model file"):
        Model.load(tmp_path)
    model().save(tmp_path / "run" / "final.model")
    assert Model.load(tmp_path / "run").genes == Model.load(tmp_path).genes == model().genes
    model().save(tmp_path / "run" / "local.model")
    with pytest.raises(ValueError, match=r"several models: 'final.model', 'local.model'"):
        Model.load(tmp_path / "run")
