"""`predict`, `evaluate` and `adapt` read the same input alike: scales, pools and batches."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from helpers import memory_under, quietly, same, warns
from laboratories import QUICK, accuracy, elsewhere, found, model, patients

from ordlib import Cohort, Model, pool, preprocess, train
from ordlib.notes import codes

pytestmark = pytest.mark.filterwarnings("error", "ignore:The model was adapted without labels")

NEW, TRUTH = patients(90, 1)


def raw(table, transform):
    return np.exp2(table).round() if transform == "log-cpm" else np.exp2(table)


def cohort(seed, transform, n=45):
    table, grades = patients(n, seed)
    return Cohort(raw(table, transform), grades, transform=transform)


@cache
def trained(transform):
    return train(cohort(0, transform, 90), "PANEL", **QUICK)


def saved(fitted, folder):
    fitted.save(folder / "saved.model")
    return Model.load(folder)


@pytest.mark.parametrize("transform", ["log2", "log-cpm"])
@pytest.mark.parametrize("kind", ["transformed", "unlogged", "logged", "pool", "unlogged pool"])
def test_a_cohort_is_taken_on_the_scale_that_fits(kind, transform):
    fitted, values = trained(transform), raw(NEW, transform)
    transformed = Cohort(values, TRUTH, transform=transform)
    given = transformed
    if "logged" in kind:
        given = quietly(Cohort, transformed.expression if kind == "logged" else values, TRUTH)
    if "pool" in kind:
        given = pool({"a": given.subset(slice(45)), "b": given.subset(slice(45, None))})
    expected, calls = fitted.predict(values), fitted.predict(given)
    same(calls, expected)
    assert ("transform-chosen" in codes(calls.attrs["notes"])) == ("logged" in kind)
    same(fitted.evaluate(given).calls.drop(columns="truth"), expected)
    local = fitted.adapt(given)
    assert accuracy(local.predict(given), TRUTH) > accuracy(expected, TRUTH) - 0.1
    assert local.evaluate(given).counts["graded"] == 90


def test_a_model_of_logarithms_takes_a_cohort_that_was_logged_on_reading():
    given = Cohort(np.exp2(NEW) - 1, TRUTH, transform="log2")
    same(model("PANEL").predict(given), model("PANEL").predict(NEW))
    assert found(model("PANEL"), given) == ["other-transform"]


def test_a_model_of_a_pool_remembers_the_transform_of_each_study(tmp_path):
    studies = {"arrays": cohort(2, "log2"), "reads": cohort(3, "log-cpm")}
    pooled = pool(studies)
    fitted = saved(train(pooled, "PANEL", **QUICK), tmp_path)
    assert fitted.settings["studies"] == {"arrays": 45, "reads": 45}
    same(fitted.predict(pooled)[45:], fitted.predict(studies["reads"], batch="reads"))
    for name, study in studies.items():
        values = raw(NEW, study.transform)
        new = Cohort(values, TRUTH, transform=study.transform)
        calls = fitted.predict(values, batch=name)
        assert accuracy(calls, TRUTH) > 0.6
        assert fitted.formula(batch=name).transform == study.transform
        for given in (new, new.expression):
            same(fitted.predict(given, batch=name), calls)


@pytest.mark.parametrize("labelled", [False, True])
def test_each_study_of_a_pool_is_adapted_apart(labelled, tmp_path):
    original = model("PANEL")
    one, other = (
        Cohort(NEW[:45], TRUTH[:45]),
        Cohort(elsewhere(NEW)[45:].drop(columns=original.genes[::3]), TRUTH[45:]),
    )
    pooled = pool({"one": one, "other": other})
    local = saved(quietly(original.adapt, pooled, TRUTH if labelled else None), tmp_path)
    calls = local.predict(pooled)
    assert local.batches == ["one", "other"] and accuracy(calls, TRUTH) > 0.6
    for name, study in {"one": one, "other": other}.items():
        own = calls.loc[study.labels.index]
        same(local.predict(study.expression, batch=name), own)
        same(local.formula(batch=name).probabilities(study.expression), own.filter(like="p_"))
        alone = quietly(original.adapt, study).predict(study)
        np.testing.assert_allclose(own["score"], alone["score"], atol=1e-9)
    with pytest.raises(ValueError, match="must be told which"):
        local.predict(NEW)
    with pytest.raises(ValueError, match="references of 'other' that can be used number only 9"):
        original.adapt(pooled.subset(slice(54)))


def test_plates_are_adapted_together_with_a_caution_if_they_differ():
    plates = np.arange(90) % 2
    alike = model().adapt(Cohort(NEW, TRUTH, batch=plates))
    same(alike.predict(NEW), model().adapt(NEW).predict(NEW))
    assert alike.batches == [] and "batches-differ" not in codes(alike.notes)
    shifts = np.outer(plates, np.random.default_rng(0).normal(0, 0.7, 120))
    with warns("batches-differ"):
        model().adapt(Cohort(NEW + shifts, TRUTH, batch=plates))


def test_a_model_of_a_pool_corrects_the_batches_within_a_study(tmp_path):
    table, grades = patients(60, 2)
    plates, shift = np.resize(["p1", "p2"], 60), np.random.default_rng(0).normal(0, 2, 120)
    inner = Cohort(table + np.outer(plates == "p2", shift), grades, batch=plates)
    pooled = pool({"a": inner, "b": Cohort(*patients(45, 3))})
    fitted = saved(train(pooled, **QUICK), tmp_path)
    calls = fitted.predict(NEW + shift, batch="a/p2")
    assert fitted.batches == ["a", "b"] and accuracy(calls, TRUTH) > 0.65
    same(fitted.predict(quietly(Cohort, NEW + shift, TRUTH, batch=["p2"] * 90), batch="a"), calls)
    same(fitted.predict(pooled)[1:60:2], fitted.predict(inner.expression[1::2], batch="a/p2"))
    assert "inner-batch-unknown" in found(fitted, NEW + shift, batch="a")


@pytest.mark.parametrize("size", [1, 2, 3, 9])
def test_a_small_training_batch_is_refused_or_cautioned(size, tmp_path):
    table, grades = patients(90, 0)
    batches = quietly(Cohort, table, grades, batch=["C"] * size + ["A"] * (90 - size))
    fitted = saved(train(batches, "PANEL", **QUICK), tmp_path)
    assert found(fitted, NEW, batch="A") == []
    if size >= 3:
        with warns("small-batch"):
            fitted.predict(NEW, batch="C")
        return
    with pytest.raises(ValueError, match="'C' is not one of them"):
        fitted.predict(NEW, batch="C")
    ungraded = quietly(fitted.predict, batches)["prediction"].isna()
    assert ungraded.tolist() == [True] * size + [False] * (90 - size)


@pytest.mark.parametrize(("n_genes", "code"), [(0, "not-graded"), (25, "batch-lacks-genes")])
def test_a_training_batch_without_the_models_genes_is_refused_or_cautioned(n_genes, code):
    table, grades = patients(120, 0)
    table.iloc[:15, n_genes:60] = np.nan  # The first 60 genes hold the signal.
    batches = quietly(Cohort, table, grades, batch=["poor"] * 15 + ["rich"] * 105)
    fitted = train(batches, "PANEL", **QUICK)
    assert found(fitted, NEW, batch="rich") == []
    with warns(code):
        fitted.predict(NEW, batch="poor")


def test_a_model_whose_batches_are_all_tiny_must_be_adapted(tmp_path):
    pairs = quietly(Cohort, *patients(60, 0), batch=np.arange(60) // 2)
    fitted = saved(quietly(train, pairs, "PANEL", **QUICK), tmp_path)
    assert fitted.needs_adapting and accuracy(fitted.adapt(NEW).predict(NEW), TRUTH) > 0.5


def test_columns_that_are_not_read_and_empty_options_change_nothing():
    cluttered = NEW.assign(remark="text", unread=-np.inf)
    local = model("PANEL").adapt(cluttered, TRUTH, genes_in="")
    same(local.predict(cluttered, genes_in=""), model("PANEL").adapt(NEW, TRUTH).predict(NEW))


def test_estimated_counts_are_counts_and_intensities_are_not():
    generator = np.random.default_rng(0)
    intensities = generator.lognormal(4, 2, (20, 300))
    counts = generator.poisson(intensities) + 0.437 * (np.arange(300) % 2)
    assert preprocess.apparent_scale(counts) == "counts"
    assert preprocess.apparent_scale(intensities.round(1)) == "intensities"


def test_a_second_id_without_reads_does_not_halve_its_gene():
    fitted, counts = trained("log-cpm"), raw(NEW, "log-cpm")
    silent = 0 * counts[fitted.genes[:1]]
    same(fitted.predict(pd.concat([counts, silent], axis=1)), fitted.predict(counts))


def wide(n_samples, n_genes):
    table, grades = patients(n_samples, 0)
    noise = np.random.default_rng(0).normal(8, 0.6, (n_samples, n_genes))
    return Cohort(table.join(pd.DataFrame(noise, table.index).add_prefix("noise_")), grades)


def test_a_panel_keeps_nothing_of_the_genes_that_it_left_out(tmp_path):
    panel = saved(train(wide(30, 20_000), "PANEL", outer_folds=2), tmp_path)
    samples = patients(500, 1)[0].reindex(columns=panel.genes, fill_value=8.0)
    with memory_under(2e6):
        quietly(panel.predict, samples)
    assert len(panel._grader.predictor.means) == 10


def test_adapting_and_predicting_take_at_most_four_matrices():
    logs = wide(400, 2000)
    fitted = train(logs.subset(slice(40)), outer_folds=2)
    counts, size = np.exp2(logs.expression).round(), logs.expression.to_numpy().nbytes
    with memory_under(4 * size):
        quietly(fitted.adapt, counts, transform="log-cpm")
    local = fitted.adapt(counts[:30], transform="log-cpm")
    with memory_under(4 * size):
        quietly(local.predict, counts)
