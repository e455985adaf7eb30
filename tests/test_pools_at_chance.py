"""Pools are right by construction: no classifier finds a signal in their noise."""

import warnings

import numpy as np
import pandas as pd
import pytest
from helpers import codes_of
from simulations import QUIET
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.neighbors import KNeighborsClassifier

import ordlib
from ordlib import notes
from ordlib.classifiers import LABELS
from ordlib.protocol.batches import Standardise
from ordlib.protocol.data import Data

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

EVERY = {label: label for label in LABELS}
EVERY["nearest"] = KNeighborsClassifier()
EVERY["forest"] = ExtraTreesClassifier(5)
LOW, HIGH = np.repeat([1, 2, 3], [54, 30, 6]), np.repeat([1, 2, 3], [6, 30, 54])


def noise(generator, name, n_genes=120):
    genes = [f"gene_{number}" for number in range(n_genes)]
    samples = [f"{name}{number}" for number in range(90)]
    return pd.DataFrame(generator.normal(8, 1, (90, n_genes)), samples, genes)


def shared_patients(generator):
    values, labels = noise(generator, "patient", 500), np.arange(90) % 3
    again = 1.1 * values + generator.normal(0, 0.1, values.shape)
    return ordlib.pool({"a": ordlib.Cohort(values, labels), "b": ordlib.Cohort(again, labels)})


def inner_batches(generator, effect=0.0):
    studies = {}
    for name in "ab":
        labels = np.arange(90) % 3
        plate = generator.random(90) < np.array([0.1, 0.5, 0.9])[labels]
        values = noise(generator, name) + np.outer(plate, generator.normal(size=120))
        values.iloc[:, :20] += effect * labels[:, None]
        studies[name] = ordlib.Cohort(values, labels, batch=np.where(plate, "east", "west"))
    return ordlib.pool(studies)


def absent_genes(generator, n_shared=40, effect=0.0):
    a, b = noise(generator, "a"), noise(generator, "b")
    a.iloc[:, 0] += effect * LOW
    b.iloc[:, -1] += effect * HIGH
    last = 60 + n_shared // 2
    return ordlib.pool(
        {"a": ordlib.Cohort(a.iloc[:, :last], LOW), "b": ordlib.Cohort(b.iloc[:, -last:], HIGH)}
    )


def kappas(cohort, classifiers=EVERY, rankings=("basic", "none"), **options):
    study = ordlib.compare(
        cohort, classifiers, rankings, 1, 2, 2, max_features=4, **options, **QUIET
    )
    return study.scores().set_index(["classifier", "ranking"])["quadratic_kappa"]


@pytest.mark.parametrize("make_pool", [shared_patients, inner_batches, absent_genes])
def test_pure_noise_stays_at_chance_for_every_classifier(make_pool):
    draws = [kappas(make_pool(np.random.default_rng(seed))) for seed in range(3)]
    # By chance one such mean varies by 0.06, and this is the largest of 30. A leak gives over 0.5.
    assert pd.concat(draws, axis=1).mean(axis=1).max() < 0.2


def test_a_held_out_study_has_its_own_batches_corrected_and_is_still_one_fold():
    pooled = inner_batches(np.random.default_rng(0), effect=1.5)
    study = ordlib.compare(pooled, "PANEL", "none", hold_out="batch", **QUIET)
    assert study.by_batch()["batch"].tolist() == ["a", "b"]
    assert study.scores()["quadratic_kappa"].item() > 0.5
    # So a shift of one plate of the held-out study changes none of that study's calls.
    shifted = pooled.subset(slice(None))
    shifted.expression = pooled.expression.add(5.0 * (pooled.strata == "b/east"), axis=0)
    again = ordlib.compare(shifted, "PANEL", "none", hold_out="batch", **QUIET)
    assert np.allclose(*(one.predictions.filter(like="p_") for one in (study, again)), atol=1e-4)


def test_a_study_s_twins_do_not_train_while_it_is_held_out():
    generator = np.random.default_rng(0)
    values, labels = noise(generator, "patient", 500), np.arange(90) % 3
    parts = {"a": slice(60), "b": slice(30, 90)}
    pooled = ordlib.pool(
        {name: ordlib.Cohort(values.iloc[rows], labels[rows]) for name, rows in parts.items()}
    )
    nearest = {"nearest": KNeighborsClassifier(1)}
    assert kappas(pooled, nearest, "none", hold_out="batch").item() < 0.3


def test_a_study_with_batches_can_be_standardised_as_a_whole_too():
    data = Data.of(inner_batches(np.random.default_rng(0)))
    assert data.stratum_names[:2] == data.batch_names == ["a", "b"]
    assert sorted(data.stratum_names[2:]) == ["a/east", "a/west", "b/east", "b/west"]
    step = Standardise.of(data, np.arange(180))
    for batches in data.strata, data.batches:
        means = pd.DataFrame(step(data.values, batches)).groupby(batches).mean()
        assert np.allclose(means, step.centre)


def test_linear_classifiers_keep_the_genes_of_one_study_and_the_others_say_that_they_do_not():
    pooled = absent_genes(np.random.default_rng(0), effect=4)
    study = ordlib.compare(pooled, "NB,AUTO,PANEL,ENET", "basic", 1, inner_folds=2, **QUIET)
    for label in "AUTO", "PANEL", "ENET":
        assert {"gene_0", "gene_119"} <= set(study.signature(label)["gene"])
    assert set(study.signature("NB")["gene"]) <= {f"gene_{number}" for number in range(40, 80)}
    assert "shared-genes-only" in notes.codes(study.notes)


def test_with_no_gene_in_every_batch_a_classifier_gets_none_and_warns():
    generator, batches = np.random.default_rng(0), np.arange(90) % 3
    values = noise(generator, "a").mask(np.arange(120) % 3 != batches[:, None])
    cohort = ordlib.Cohort(values, batches, batch=batches)
    with warnings.catch_warnings(record=True, action="always") as caught:
        scores = kappas(cohort, "NB,SVM,OVO")
    assert (scores == 0).all()
    assert "shared-genes-only" in codes_of(caught)


def test_a_cohort_s_hazards_reach_whoever_compares():
    values = noise(np.random.default_rng(0), "a")
    values.iloc[0] = 2 ** values.iloc[0]
    cohort = ordlib.Cohort(values, np.arange(90) % 3)
    with warnings.catch_warnings(record=True, action="always") as caught:
        study = ordlib.compare(cohort, "NB", "none", 1, **QUIET)
        ordlib.permutation_test(cohort, "NB", "none", 1, **QUIET)
    assert codes_of(caught).count("outliers") == 2
    assert "outliers" in notes.codes(study.notes)
