"""A model in another laboratory: adapting it, evaluating it, and batches."""

import zipfile

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT
from helpers import quietly, same, warns
from laboratories import GENES, QUICK, accuracy, covered, elsewhere, model, patients
from sklearn.ensemble import RandomForestClassifier

from ordlib import Cohort, Model, measures, train
from ordlib.classifiers import LABELS, make
from ordlib.notes import Note, codes
from ordlib.protocol.adapting import adapted

pytestmark = pytest.mark.filterwarnings("error", "ignore:The model was adapted without labels")

NEW, TRUTH = patients(400, 1)
REFERENCE, KNOWN = patients(40, 2)


@pytest.mark.parametrize("labels", [None, KNOWN], ids=["unlabelled", "labelled"])
@pytest.mark.parametrize("label", LABELS)
def test_every_classifier_adapts_saves_and_grades_one_at_a_time(label, labels, tmp_path):
    original = model(label)
    before, kept = quietly(original.predict, NEW), original.genes[::2] + GENES[-2:-1]
    local = quietly(original.adapt, elsewhere(REFERENCE)[list(set(kept))], labels)
    assert ("little-left" in codes(local.cautions)) == (len(local.genes) < 3)
    calls = quietly(local.predict, elsewhere(NEW))
    assert accuracy(calls, TRUTH) > accuracy(before, TRUTH) - 0.12
    same(quietly(original.predict, NEW), before)
    local.save(tmp_path / "local.model")
    loaded = Model.load(tmp_path)
    same(loaded.predict(elsewhere(NEW).iloc[5][local.genes]), calls[5:6])
    assert (loaded.notes, loaded.promises) == (local.notes, local.promises)
    assert bool(local.promises) == (labels is not None)


def test_a_foreign_classifier_adapts_too():
    forest = RandomForestClassifier(20)
    original = train(Cohort(*patients(120, 0)), forest, ranking="none", **QUICK)
    for labels in (None, KNOWN):
        local = original.adapt(elsewhere(REFERENCE)[GENES[::3]], labels)
        assert accuracy(quietly(local.predict, elsewhere(NEW)), TRUTH) > 0.6


def test_offsets_gains_and_letter_case_make_no_difference():
    expected = model().adapt(REFERENCE).predict(NEW[:30])
    renamed = elsewhere(pd.concat([REFERENCE, NEW[:30]])).rename(columns=str.upper)
    local = model().adapt(renamed[:40].T)
    same(local.predict(renamed[40:]), expected)
    assert local.genes[0] == "GENE_0" and "120 in another letter case" in local.notes[0]
    assert quietly(local.predict, np.exp2(renamed[40:]))["prediction"].isna().all()


def test_absent_genes_do_not_shrink_the_score_and_compare_adapts_alike():
    grader, training = model()._grader.predictor, patients(120, 0)
    part = NEW.copy()
    part[[gene for gene in GENES if gene not in GENES[::5]]] = np.nan
    predictor = adapted(grader, training[0].to_numpy(), training[1].to_numpy() - 1, part.to_numpy())
    whole, shrunk, filled = (
        one.answer(table.to_numpy()).probabilities @ [0, 1, 2]
        for one, table in [(grader, NEW), (grader, part), (predictor, part)]
    )
    assert shrunk.std() < 0.5 * whole.std() and 0.85 < filled.std() / whole.std() < 1.15
    local = model().adapt(part)
    calls = quietly(local.predict, part).filter(like="p_").dropna()
    np.testing.assert_allclose(
        calls @ [0, 1, 2], pd.Series(filled, NEW.index)[calls.index], atol=1e-6
    )
    assert (
        local.settings["adapted"]["genes"] == 24 and 0.1 < local.settings["adapted"]["weight"] < 0.3
    )


def test_without_labels_nothing_is_promised_and_every_result_says_so():
    original = model("PANEL", cutoff=3)
    mine = original.with_notes(Note("A note of the user's."))
    with warns("adapted-without-labels"):
        local = mine.adapt(REFERENCE).adapt(elsewhere(REFERENCE))
    assert local.promises == {} and local.thresholds == original.thresholds
    validation = quietly(local.evaluate, Cohort(elsewhere(NEW), TRUTH))
    for notes in (local.notes, local.cautions, validation.notes, local.formula().notes):
        assert codes(notes).count("adapted-without-labels") == 1
    assert "without labels" in repr(local) and "A note of the user's." in local.notes


def test_thirty_labels_bring_back_the_coverage_under_another_mix():
    shares = (0.75, 0.2, 0.05)
    new, truth = patients(300, 3, shares)
    coverage = []
    for seed in range(10, 30):
        reference, known = patients(30, seed, shares)
        both = (quietly(model().adapt, reference, labels) for labels in (None, known))
        coverage.append([covered(quietly(one.predict, new), truth).mean() for one in both])
    without, with_labels = np.mean(coverage, axis=0)
    assert without < 0.8 and 0.88 < with_labels < 0.97


def test_a_grade_that_the_references_lack_is_still_covered():
    reference, known = patients(30, 4, (0.5, 0.5, 0))
    with warns("grade-without-references"):
        local = model().adapt(reference, known)
    assert covered(quietly(local.predict, NEW), TRUTH)[TRUTH == 3].mean() > 0.9


def test_labels_refit_each_threshold_or_say_that_its_promise_is_gone():
    original = model(cutoff=3, per_grade=True, accuracy=0.8, certainty=0.8)
    many = original.adapt(*patients(200, 5))
    assert many.promises == original.promises and many.thresholds != original.thresholds
    few = quietly(original.adapt, REFERENCE[:14], KNOWN)
    assert few.promises == {"coverage": 0.9} and few.thresholds == original.thresholds
    assert codes(few.cautions) == ["promise-gone"] * 3
    strict = quietly(model(coverage=0.99).adapt, REFERENCE, KNOWN)
    assert strict.promises == {"coverage": 40 / 41} and codes(strict.cautions) == ["promise-gone"]


def test_ct_values_are_refused_and_minus_delta_ct_works():
    panel = model("PANEL")
    ct, new = (35 - table[panel.genes] for table in (REFERENCE, NEW))
    with pytest.raises(ValueError, match="minus delta Ct"):
        panel.adapt(ct, KNOWN)
    with warns("ct-values"):
        panel.adapt(ct)
    assert accuracy(quietly(panel.adapt(20 - ct, KNOWN).predict, 20 - new), TRUTH) > 0.65


@pytest.mark.parametrize(
    ("reference", "labels", "message"),
    [
        (REFERENCE[:9], None, "at least 10 reference samples"),
        (REFERENCE, KNOWN[:9], "labels for at least 10"),
        (REFERENCE, KNOWN * 0 + 1, "two grades or more"),
        (REFERENCE, KNOWN + 1, "no class '4'"),
        (REFERENCE[GENES[-10:]], None, "Too little of the model is left"),
        (REFERENCE.add_prefix("other_"), None, "None of the model's genes"),
        (np.exp2(REFERENCE), None, "transform='log2'"),
    ],
)
def test_unfit_references_are_refused(reference, labels, message):
    with pytest.raises(ValueError, match=message):
        model().adapt(reference, labels)


def test_a_format_1_model_evaluates_but_must_be_trained_again_to_adapt():
    folder = ROOT / "tests" / "fixtures" / "models"
    old = Model.load(folder / "NB.model")
    with pytest.raises(ValueError, match="train it again"):
        old.adapt(folder / "samples.csv")
    calls = old.predict(folder / "samples.csv")["prediction"]
    validation = old.evaluate(folder / "samples.csv", calls)
    assert validation.scores.loc["accuracy", "value"] == 1
    assert validation.notes[-1].code == "training-samples-unknown"


def test_a_laboratory_has_its_own_transform(tmp_path):
    counts, reference = np.exp2(NEW[:30]).round(), np.exp2(REFERENCE).round()
    reference.T.to_csv(path := tmp_path / "reference.csv")
    local = model().adapt(path, transform="log-cpm")
    expected = model().adapt(Cohort(reference, KNOWN, transform="log-cpm")).predict(counts)
    same(local.predict(3 * counts), expected)
    with pytest.raises(ValueError, match="transform='none'"):
        local.adapt(REFERENCE)
    with pytest.raises(ValueError, match="counts of every gene"):
        local.adapt(reference[GENES[:20]])


def test_evaluate_measures_what_predict_calls_and_counts_the_rest():
    table = NEW[:100].copy()
    table.iloc[:3] += 30
    cohort = quietly(Cohort, table, "G" + TRUTH[:100].astype(str))
    with warns("not-graded", "not-scored"):
        validation = model(rejection=0.3).evaluate(cohort)
    assert validation.counts == {"samples": 100, "graded": 97, "not_graded": 3, "reused": 0}
    assert len(validation.calls) == 100
    calls, truth = model(rejection=0.3).predict(table[3:]), TRUTH[3:100]
    right, held = calls["prediction"].astype(int) == truth, covered(calls, truth)
    np.testing.assert_array_equal(validation.confusion, pd.crosstab(truth, calls["prediction"]))
    expected = {
        "amae": measures.amae(validation.confusion),
        "coverage": held.mean(),
        "rejection": calls["abstain"].mean(),
        "kept_accuracy": right[~calls["abstain"]].mean(),
    }
    scores = validation.scores
    assert scores["value"][list(expected)].to_dict() == pytest.approx(expected)
    assert (scores["low"] <= scores["value"]).all() and (scores["low"] < scores["high"]).all()
    np.testing.assert_allclose(validation.by_grade["coverage"], held.groupby(truth).mean())
    assert validation.cutoffs.index.tolist() == [2, 3]
    with pytest.raises(ValueError, match=r"No sample can be scored.*adapt"):
        model().evaluate(table + 30, TRUTH)


def test_a_cohort_without_the_lowest_grade_keeps_the_models_scale():
    high = TRUTH > 1
    validation = model().evaluate(Cohort(NEW[high][:60], TRUTH[high][:60].map({2: "II", 3: "III"})))
    assert validation.by_grade["samples"].iloc[0] == 0 and validation.counts["graded"] == 60
    assert validation.scores.loc["accuracy", "value"] > 0.6


@pytest.mark.parametrize("label", ["AUTO", "PANEL"])
def test_samples_whose_labels_were_seen_are_left_out(label, tmp_path):
    local = model(label).adapt(REFERENCE, KNOWN[:25])
    local.save(path := tmp_path / "local.model")
    with zipfile.ZipFile(path) as file:
        assert not any(b"patient_" in file.read(name) for name in file.namelist())
    training, known = patients(120, 0)
    table = pd.concat([training[:10].round(5), REFERENCE, NEW[:20]])[local.genes[::-1]]
    truth = pd.concat([known[:10], KNOWN, TRUTH[:20]])
    cohort = Cohort(table.reset_index(drop=True), truth.to_numpy())
    with warns("reused"):
        validation = Model.load(path).evaluate(cohort)
    assert validation.calls.index.tolist() == [str(row) for row in range(35, 70)]
    with pytest.raises(ValueError, match="were used to train"):
        model(label).evaluate(Cohort(training, known))


def test_a_model_of_batches_is_told_the_batch_or_adapted(tmp_path):
    (here, first), (there, second) = patients(60, 0), patients(60, 6)
    table, sites = pd.concat([here, elsewhere(there)[GENES[::2]]]), ["A"] * 60 + ["site B"] * 60
    cohort = quietly(Cohort, table, pd.concat([first, second]), batch=sites)
    train(cohort, "PANEL", **QUICK).save(tmp_path / "sites.model")
    pooled, new = Model.load(tmp_path), elsewhere(NEW)[GENES[::2]]
    for batch in (None, "C"):
        with pytest.raises(ValueError, match=r"batches 'A', 'site B'.*adapt"):
            pooled.predict(NEW, batch=batch)
    calls = pooled.predict(new[:50], batch="site B")
    same(pooled.formula(batch="site B").probabilities(new[:50]), calls.filter(like="p_"))
    same(pooled.predict(cohort)[:60], pooled.predict(here, batch="A"))
    assert accuracy(quietly(pooled.predict, NEW, batch="A"), TRUTH) > 0.65
    assert accuracy(quietly(pooled.adapt(REFERENCE + 9).predict, NEW + 9), TRUTH) > 0.65
    with pytest.raises(ValueError, match="no batches"):
        model().predict(NEW, batch="A")


@pytest.mark.parametrize("labelled", [False, True])
@pytest.mark.parametrize("genes", [0, 1, 3])
def test_tiny_models_of_two_classes_and_bare_matrices_adapt(genes, labelled, tmp_path):
    (table, grades), reference = patients(40, 0), REFERENCE.to_numpy()
    classifier = make("PANEL", max_features=genes) if genes else make("ENET", n_alphas=1)
    cohort = Cohort(table.to_numpy(), (grades > 1).to_numpy().astype(int))
    original = quietly(train, cohort, classifier, cutoff=1, **QUICK)
    labels = (KNOWN > 1).to_numpy().astype(int) if labelled else None
    quietly(original.adapt, 2 * reference, labels).save(tmp_path / "tiny.model")
    local = Model.load(tmp_path)
    validation = quietly(local.evaluate, 2 * NEW[:60].to_numpy(), (TRUTH[:60] > 1).to_numpy() + 0)
    assert len(local.formula().table) == genes and validation.counts["graded"] == 60
    assert (validation.scores.loc["concordance", "value"] > 0.7) == (genes > 0)
    assert "P(grade <= 0)" in str(local.formula())
