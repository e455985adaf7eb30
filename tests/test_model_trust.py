"""A model knows its limits, gives no patient away, and is never sure and wrong in silence."""

import zipfile

import numpy as np
import pandas as pd
import pytest
from helpers import quietly, same, warns
from laboratories import QUICK, found, model, patients

from ordlib import Cohort, Model, pool, train
from ordlib._plumbing import archive
from ordlib.classifiers import make
from ordlib.model import Unreachable
from ordlib.notes import Note, codes

pytestmark = pytest.mark.filterwarnings("error", "ignore:The model was adapted without labels")

NEW, TRUTH = patients(300, 1)
REFERENCE, KNOWN = patients(30, 2)


def saved(fitted, folder):
    """Return all the bytes of a model's file, and its arrays."""
    fitted.save(folder / "saved.model")
    with zipfile.ZipFile(folder / "saved.model") as file:
        content = b"".join(map(file.read, file.namelist()))
    return content, archive.read(folder / "saved.model", "Model")[1]


@pytest.mark.parametrize(
    "fault",
    [
        lambda row: 0 * row,
        np.exp2,
        lambda row: row * np.nan,
        lambda row: row.where(np.arange(120) < 30),
        lambda row: row * (np.arange(120) % 2),
    ],
    ids=["zeros", "unlogged", "empty", "mostly missing", "half zeros"],
)
def test_an_unusable_reference_is_left_out_and_named(fault):
    spoilt, labels = REFERENCE.copy(), KNOWN if fault is np.exp2 else None
    spoilt.iloc[3] = fault(spoilt.iloc[3])
    with warns("references-left-out"):
        local = model().adapt(spoilt, labels)
    expected = quietly(model().adapt, REFERENCE.drop(spoilt.index[3]), labels)
    same(quietly(local.predict, NEW), quietly(expected.predict, NEW))
    assert local.cautions[0].samples == (spoilt.index[3],)
    assert (local.settings["adapted"]["samples"], local.settings["adapted"]["left_out"]) == (29, 1)


@pytest.mark.parametrize("depth", [0, 0.05])
def test_a_shallow_library_is_no_reference(depth):
    counts = np.exp2(REFERENCE + 4).round()
    counts.iloc[0] = (depth * counts.iloc[0]).round()
    local = quietly(model().adapt, counts, transform="log-cpm")
    assert local.cautions[0].samples == (counts.index[0],)
    assert quietly(local.predict, counts)["prediction"].isna().tolist() == [True] + [False] * 29


@pytest.mark.parametrize("label", ["AUTO", "PANEL", "SVM"])
def test_adapting_calls_no_grade_that_nobody_has(label):
    table, grades = patients(90, 0)
    cohort = Cohort(table, grades.replace(3, 4), order=[0, 1, 2, 3, 4])
    original = quietly(train, cohort, label, per_grade=True, max_features=5, **QUICK)
    local = original.adapt(NEW[:90], TRUTH.replace(3, 4))
    calls = quietly(local.predict, NEW[90:])
    assert set(calls["prediction"].dropna()) == {1, 2, 4} and local.promises["per_grade"]
    assert calls[["p_0", "p_3"]].max().max() == 0
    if label == "PANEL":
        graded = calls.filter(like="p_").dropna()
        same(local.formula().probabilities(NEW.loc[graded.index]), graded)


@pytest.mark.parametrize("ids", ["versions", "probes", "symbols"])
def test_an_adapted_model_knows_its_training_samples_under_other_ids(ids):
    table, grades = patients(60, 0)
    stable = [f"ENSG{900_000 + number:011}" for number in range(120)]
    probes = pd.concat([table.add_suffix("_a"), (table * 1.5).add_suffix("_b")], axis=1)
    by_probe = Cohort(probes, grades, symbols={probe: probe[:-2] for probe in probes})
    training, again = {
        "versions": (
            Cohort(table.set_axis([f"{name}.3" for name in stable], axis=1), grades),
            Cohort(table.set_axis(stable, axis=1), grades),
        ),
        "probes": (by_probe.by_symbol(), by_probe),
        "symbols": (by_probe.subset(genes=list(probes)[:120]), Cohort(table, grades)),
    }[ids]
    local = train(training, "PANEL", **QUICK).adapt(again)
    with pytest.raises(ValueError, match="60 of the 60 labelled samples were used"):
        local.evaluate(again)


@pytest.mark.parametrize("label", ["AUTO", "PANEL"])
@pytest.mark.parametrize("centre", [0, 8], ids=["intensities", "ratios"])
def test_training_samples_are_known_when_rounded_to_two_decimals(label, centre):
    table, grades = patients(60, 0)
    fitted = train(Cohort(table - centre, grades), label, **QUICK)
    both = (pd.concat([table, NEW[:30]]) - centre).round(2)
    validation = quietly(fitted.evaluate, both, pd.concat([grades, TRUTH]))
    assert (validation.counts["reused"], validation.counts["graded"]) == (60, 30)


def test_rounding_makes_no_hash_of_few_small_counts_look_safe(tmp_path):
    table, grades = patients(60, 0)
    counts = np.exp2(table - table.mean() + 2).round().iloc[:, :16]
    counts.iloc[:30, :8] = 0
    fitted = train(Cohort(np.log2(1 + counts), grades), "POLR", ranking="none", **QUICK)
    # Each of the 30 full samples has two hashes, and the others have none.
    assert saved(fitted, tmp_path)[1]["seen.0.hashes"].size == 60


def test_too_few_samples_to_tell_their_laboratory_are_noted():
    assert found(model("PANEL"), NEW[:4]) == ["too-few-to-check"]
    assert found(model("PANEL"), NEW[:5]) == []


def test_a_slight_trend_against_training_is_no_sign_of_ct_values():
    generator = np.random.default_rng(0)
    levels, grades = generator.normal(8, 1, 4000), np.arange(30) % 3
    values = levels + generator.normal(size=(30, 4000)) + np.outer(grades, np.arange(4000) < 200)
    fitted = train(Cohort(values, grades), outer_folds=2)
    slight = values - 1.16 * levels + generator.normal(8, 1, 4000)
    assert -0.15 < np.corrcoef(slight.mean(0), values.mean(0))[0, 1] < -0.05
    assert "ct-values" not in codes(fitted.adapt(slight).notes)
    assert "ct-values" in codes(quietly(fitted.adapt, 35 - values).notes)


def test_scales_are_not_confused(tmp_path):
    table, grades = patients(60, 0)
    saved(train(Cohort(table, "Stage " + grades.astype(str)), "PANEL", **QUICK), tmp_path)
    staged, categories = Model.load(tmp_path), "T" + TRUTH.astype(str)
    for call in (
        lambda: staged.evaluate(Cohort(NEW, categories)),
        lambda: staged.evaluate(NEW, categories),
        lambda: staged.adapt(NEW, categories),
    ):
        with pytest.raises(ValueError, match="on the scale 'stage'"):
            call()
    assert staged.evaluate(NEW[:30], TRUTH).counts["graded"] == 30
    with pytest.raises(ValueError, match="inside the class"):
        train(Cohort(table, grades, merge="2+3"), "PANEL", cutoff=3)


def test_an_unreachable_target_may_be_left_out_with_a_caution():
    options = {"accuracy": 0.99, "certainty": 0.9, "cutoff": 3, "sensitivity": 0.99}
    with pytest.raises(Unreachable):
        model("PANEL", **options)
    lenient = model("PANEL", rejection=0.2, on_unreachable="warn", **options)
    plain = model("PANEL", rejection=0.2)
    assert codes(lenient.cautions) == ["target-unreachable"] * 2
    assert (lenient.settings, lenient.promises) == (plain.settings, plain.promises)
    same(lenient.predict(NEW[:30]), plain.predict(NEW[:30]))
    reachable = model("PANEL", accuracy=0.8, rejection=0.9, on_unreachable="warn")
    assert reachable.promises == {"coverage": 0.9, "accuracy": 0.8}
    with pytest.raises(ValueError, match="'raise' or 'warn'"):
        model(on_unreachable="ignore")


def test_labels_give_an_adapted_model_its_own_performance(tmp_path):
    original = model("PANEL", cutoff=3)
    noisy = NEW[:120] + np.random.default_rng(0).normal(0, 2.5, (120, 120))
    saved(quietly(original.adapt, noisy, TRUTH), tmp_path)
    local = Model.load(tmp_path)
    assert (local.out_of_fold["samples"], local.settings["adapted"]["measured"]) == (120, True)
    measured = (quietly(local.predict, noisy)["decision"] == "grey zone").mean()
    stated = local.cross_validation.scores.loc["grey_zone", "value"]
    assert stated == local.out_of_fold["grey_zone"] == pytest.approx(measured, abs=0.05)
    assert quietly(local.evaluate, NEW[120:150], TRUTH).home is None
    assert stated > original.out_of_fold["grey_zone"] + 0.1


def test_a_model_with_no_genes_decides_nothing():
    empty = quietly(train, Cohort(*patients(60, 0)), make("ENET", n_alphas=1), cutoff=2, **QUICK)
    assert not empty.reliable and empty.out_of_fold["grey_zone"] == 1
    assert set(empty.predict(NEW)["decision"]) == {"grey zone"}
    assert empty.signature().empty and empty.formula().decision_rule == ""


def test_a_verdict_travels_with_a_copy(tmp_path):
    verdict = Note("It failed <b>there</b>.", "do-not-rely", hazard=True)
    doubted = model("PANEL").with_notes(Note("Earlier.", "do-not-rely")).with_notes(verdict)
    assert model("PANEL").reliable and model("PANEL").notes == []
    saved(doubted.adapt(REFERENCE), tmp_path)
    loaded = Model.load(tmp_path)
    assert not loaded.reliable and loaded.cautions[0] == verdict and "Earlier." not in loaded.notes
    for shown in (loaded, loaded.formula()):
        assert "It failed &lt;b&gt;there" in shown._repr_html_()


def test_a_model_of_positions_says_so(tmp_path):
    table, grades = patients(60, 0)
    fitted = train(Cohort(table.to_numpy(), grades.to_numpy()), "PANEL", **QUICK)
    assert codes(fitted.notes) == ["features-are-positions"]
    NEW[:9].set_axis(range(120), axis=1).to_csv(tmp_path / "new.csv")
    with warns("features-are-positions"):
        fitted.predict(tmp_path / "new.csv")


def test_out_of_fold_calls_are_there_after_training_but_not_saved(tmp_path):
    calls = model().cross_validation.calls
    assert calls.index.equals(patients(120, 0)[0].index)
    assert (calls["prediction"] == calls["truth"]).mean() == model().out_of_fold["accuracy"]
    assert b"patient_" not in saved(model(), tmp_path)[0]
    assert Model.load(tmp_path).cross_validation.calls is None


def test_a_saved_note_keeps_its_code_and_count_but_no_name(tmp_path):
    table, grades = patients(60, 0)
    table.iloc[0] = 0
    references = REFERENCE.astype(object)
    references.iloc[7, 3], references.iloc[8:10] = "Undetermined", 0
    references.T.to_csv(tmp_path / "references.csv")
    original = train(quietly(Cohort, table, grades), "PANEL", **QUICK)
    local = quietly(original.adapt, tmp_path / "references.csv", KNOWN)
    assert sum("patient_" in note for note in local.notes) == 3
    assert b"patient_" not in saved(local, tmp_path)[0]
    loaded = Model.load(tmp_path)
    assert codes(loaded.notes) == codes(local.notes) and "outliers" in codes(loaded.cautions)
    assert ": 2." in loaded.notes[codes(loaded.notes).index("references-left-out")]
    assert "references-left-out" not in codes(quietly(loaded.adapt, REFERENCE, KNOWN).notes)


@pytest.mark.parametrize("pooled", [False, True])
def test_a_saved_model_holds_no_batch_of_one(pooled, tmp_path):
    table, grades = patients(61, 0)
    cohort = quietly(Cohort, table, grades, batch=["JANE_DOE"] + ["A", "B"] * 30)
    if pooled:
        cohort = quietly(pool, {"one": cohort, "two": Cohort(REFERENCE, KNOWN)})
    fitted = train(cohort, "PANEL", **QUICK)
    content, arrays = saved(fitted, tmp_path)
    assert b"JANE_DOE" not in content and "batch-not-kept" in codes(fitted.notes)
    lone = table.iloc[0][fitted.genes].to_numpy()
    assert not any(np.isin(lone, array).any() for array in arrays.values())
    if pooled:  # Nor does it follow from the study's mean, less its other batches'.
        study = arrays["grader.predictor.steps.0.means"][0]
        np.testing.assert_allclose(study, table[1:][fitted.genes].mean())


@pytest.mark.parametrize(
    ("n_genes", "change", "kept"),
    [
        (2, lambda table: table.round(2), False),
        (2, lambda table: table.round(2).astype("float32"), False),
        (4, lambda table: table.round(2), False),
        (3, lambda table: np.log2(1 + np.exp2(table).round()), False),
        (1, lambda table: table, False),
        (2, lambda table: table, True),
        (10, lambda table: table.round(2), True),
    ],
)
def test_no_hash_is_kept_of_values_that_can_be_guessed(n_genes, change, kept, tmp_path):
    strongest = model().signature().index[:n_genes]
    table, grades = patients(60, 0)
    table = change(table[strongest])
    fitted = train(Cohort(table, grades), "POLR", ranking="none", **QUICK)
    assert bool(saved(fitted, tmp_path)[1]["seen.0.hashes"].size) == kept
    both = pd.concat([table[:20], change(NEW[strongest][:20])])
    validation = quietly(fitted.evaluate, both, pd.concat([grades, TRUTH]))
    assert validation.counts["reused"] == (20 if kept else 0)
    assert ("training-samples-unknown" in codes(validation.notes)) != kept


def test_an_array_of_a_size_that_it_does_not_have_is_damage(tmp_path):
    model("PANEL").save(tmp_path / "whole.model")
    with (
        zipfile.ZipFile(tmp_path / "whole.model") as whole,
        zipfile.ZipFile(tmp_path / "huge.model", "w") as huge,
    ):
        for name in whole.namelist():
            shapes = b"(10,), }" + b" " * 14, b"(1000000000000000,), }"
            huge.writestr(name, whole.read(name).replace(*shapes))
    with pytest.raises(ValueError, match="damaged"):
        Model.load(tmp_path / "huge.model")
