"""Batches: standardised inside the folds, and held out in turn."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from simulations import QUIET, confounded
from sklearn.neighbors import KNeighborsClassifier

import ordlib
from ordlib.protocol.batches import Standardise
from ordlib.protocol.data import Data
from ordlib.protocol.experiment import Experiment
from ordlib.protocol.recipe import Recipe

compare = partial(ordlib.compare, rankings="basic", repeats=1, inner_folds=3, **QUIET)
BATCHES = np.repeat(["a", "b", "c"], 40)


def changed(cohort, values=None, labels=None, batch=BATCHES, groups=None):
    values = cohort.expression if values is None else values
    labels = cohort.codes if labels is None else labels
    return ordlib.Cohort(values, labels, batch=batch, groups=groups)


@pytest.fixture(scope="module")
def signal():
    """Three studies with a like mix of grades, on other scales."""
    codes, generator = np.arange(120) % 3, np.random.default_rng(0)
    values = generator.normal(size=(120, 60)) + codes[:, None] * (np.arange(60) < 10)
    values = values * np.repeat([1, 3, 0.5], 40)[:, None] + generator.normal(0, 5, (3, 60)).repeat(
        40, 0
    )
    return ordlib.Cohort(values, codes, batch=BATCHES)


def test_a_pure_batch_effect_scores_chance_once_the_batch_is_named():
    def kappas(seed, named):
        study = compare(confounded(seed, named=named), "NB,SVM,AUTO", max_features=10)
        return study.scores()["quadratic_kappa"]

    assert kappas(0, named=False).min() > 0.5
    # One draw varies by 0.1.
    assert abs(np.mean([kappas(seed, named=True) for seed in range(6)], axis=0)).max() < 0.12


def test_a_signal_survives_and_keeps_its_direction(signal):
    study = compare(signal, "NB")
    assert study.scores()["quadratic_kappa"].item() > 0.8
    assert study.against_chance()["p"].item() < 0.01
    assert study.signature()["correlation"][0] > 0.55


def test_knowing_the_batch_is_no_skill():
    # The shape of a batch's values tells its name, whatever the standardising.
    cohort, generator = confounded(0), np.random.default_rng(0)
    factors = generator.choice([-1, 1], (3, 200)).repeat(40, 0)
    values = generator.normal(size=(120, 200)) + 3 * factors * generator.choice([-1, 1], (120, 1))
    cohort = changed(cohort, values)
    nearest = {"nearest": KNeighborsClassifier()}
    study = compare(cohort, nearest, rankings="none", repeats=3)
    assert study.scores()["quadratic_kappa"].min() > 0.5
    for measure in "quadratic_kappa", "balanced_accuracy", "ranked_probability_score":
        assert study.against_chance(measure)["p"].item() > 0.05
    test = ordlib.permutation_test(cohort, nearest, "none", 19, **QUIET)
    assert test.p > 0.05
    assert test.null.mean() > 0.6


def test_a_test_sample_changes_nothing_for_the_rest_of_its_fold(signal):
    values = signal.expression.copy()
    values.iloc[0] += 100
    before, after = (
        compare(one, "NB,AUTO").predictions for one in (signal, changed(signal, values))
    )
    beside = before["fold"] == before["fold"][0]
    others = beside & (before["sample"] != "0")
    pd.testing.assert_frame_equal(before[others], after[others])
    assert (before["confidence"] != after["confidence"])[~beside].all()


def test_inner_folds_standardise_without_their_own_samples(signal, monkeypatch):
    sizes, learn = [], Standardise.of
    monkeypatch.setattr(Standardise, "of", lambda *data: sizes.append(len(data[1])) or learn(*data))
    Experiment.of(signal, "NB", "basic", Recipe.of(signal, 3), 3, 0).fit(np.arange(120))
    assert sizes == [120, 80, 80, 80]


def test_every_batch_gets_one_mean_and_spread_and_an_absent_gene_stays_absent(signal):
    values, batches = signal.expression.to_numpy(copy=True), np.repeat(range(3), 40)
    values[:40, 0], values[40:80, 1], values[:, 2] = np.nan, 0.1, 0.1 * batches
    # A fourth batch has one sample, which is not learnt from.
    numbers = np.append(batches, 3)
    data = Data(values[np.r_[:120, 0]], numbers, batches=numbers, strata=numbers)
    step = Standardise.of(data, np.arange(120))
    result = step(values, batches).reshape(3, 40, -1)
    absent = np.isnan(result).all(1)
    assert np.argwhere(absent).tolist() == [[0, 0], [0, 2], [1, 1], [1, 2], [2, 2]]
    assert np.ptp(result[..., 3:].mean(1), axis=0).max() < 1e-9
    assert result[0, :, 3:].std(0) == pytest.approx(result[1, :, 3:].std(0), rel=0.1)
    assert step(values[-1:], np.array([3])) == pytest.approx(values[-1:])


@pytest.mark.parametrize("classifier", ["NB", "AUTO", KNeighborsClassifier()], ids=str)
def test_each_batch_is_predicted_from_the_others(signal, classifier):
    values = signal.expression.copy()
    values.iloc[:40, :4] = values.iloc[40:80, 3:6] = np.nan
    study = compare(changed(signal, values), classifier, repeats=5, hold_out="batch")
    assert study.predictions["batch"].tolist() == BATCHES.tolist()
    assert study.predictions["fold"].tolist() == np.repeat(range(3), 40).tolist()
    table, by_fold = study.by_batch("quadratic_kappa"), study.scores(per_fold=True)
    assert table["batch"].tolist() == by_fold["batch"].tolist() == ["a", "b", "c"]
    assert table["value"].tolist() == pytest.approx(by_fold["quadratic_kappa"].tolist())
    assert ((table["low"] > 0.3) & (table["low"] < table["value"])).all()
    summary = study.summary("quadratic_kappa").iloc[0]
    half = 4.303 * table["value"].std() * np.sqrt(1 / 3 + 1 / 2)
    assert summary["mean"] - summary["lower"] == pytest.approx(half, rel=1e-3)
    assert study.against_chance()["p"].item() < 1e-4


def test_a_held_out_batch_gives_neither_its_labels_nor_its_scale(signal, tmp_path):
    values, labels = signal.expression.copy(), signal.codes.copy()
    values.iloc[:40], labels[:40] = 7 * values.iloc[:40] - 50, labels[:40][::-1] // 2
    before = compare(signal, "NB", hold_out="batch")
    compare(changed(signal, values, labels), "NB", hold_out="batch").save(tmp_path / "a.study")
    after = ordlib.Study.load(tmp_path / "a.study")
    assert np.allclose(*(one.predictions.filter(like="p_")[:40] for one in (before, after)))
    assert after.by_batch()["samples"].tolist() == [40] * 3


def test_a_patient_of_the_held_out_batch_does_not_train(signal):
    groups = np.r_[0:40, 35:115]
    cohort = changed(signal, groups=groups)
    experiment = Experiment.of(cohort, "NB", "none", Recipe.of(cohort), 3, 0, "batch")
    training, test = experiment.data.split(experiment.outer(0) == 0)
    assert (training.tolist(), test.tolist()) == (list(range(45, 120)), list(range(40)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"batch": np.repeat(["a", "b"], [115, 5])}, "These have fewer: 'b'"),
        ({"groups": np.arange(120) % 40}, "leaves nobody to train on"),
    ],
)
def test_batches_that_cannot_be_held_out_are_refused(signal, options, message):
    with pytest.raises(ValueError, match=message):
        compare(changed(signal, **options), "NB", hold_out="batch")
