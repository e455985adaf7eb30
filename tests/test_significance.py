"""Tests of significance keep their level in any design, and still find a signal."""

import numpy as np
import pytest
import scipy.stats
from simulations import MEASURES, QUIET, Half, alarms, designed, permutation_alarms, quick_study
from sklearn.dummy import DummyClassifier

import ordlib
from ordlib.protocol.permutation import shuffled

HARD = ["3/30/30, 10 folds", "2/10/10 with replicates, 5 folds", "40/40/40 in 6 sites, 3 folds"]


@pytest.mark.parametrize("design", HARD)
def test_noise_seldom_raises_an_alarm_and_a_signal_does(design):
    # Forty p-values in a cell: at a true 5%, more than six alarms have a chance of 0.3%.
    noise = alarms(design, 20, repeats=4)
    assert noise.max(axis=None) <= 0.15
    assert noise.mean(axis=None) <= 0.05
    signal = alarms(design, 3, effect=1.5, repeats=4, names=["amae", "accuracy", MEASURES[-1]])
    assert signal.min(axis=None) > 0.6


def test_the_simulation_s_short_cut_is_what_compare_does():
    cohort = designed(HARD[1], 0, 0.5)
    real = ordlib.compare(cohort, {"even": Half(0), "odd": Half(1)}, "none", 2, 5, **QUIET)
    assert np.allclose(quick_study(cohort, 5, 2).scores()[MEASURES], real.scores()[MEASURES])


def test_the_permutation_test_does_likewise():
    assert permutation_alarms(HARD[2], len(MEASURES)) <= 2 / 9
    cohort = designed(HARD[2], 0, 1.5)
    for name in "amae", MEASURES[-1]:
        assert ordlib.permutation_test(cohort, Half(), "none", 19, name, **QUIET).p == 0.05


@pytest.mark.parametrize("design", HARD[:2])
def test_no_constant_answer_beats_chance_or_an_equal_constant(design):
    constants = {code: DummyClassifier(strategy="constant", constant=code) for code in range(3)}
    study = ordlib.compare(designed(design, 0, 0), constants, "none", 3, 10, **QUIET)
    for name in MEASURES:
        assert study.against_chance(name)["p"].min() >= 0.5
    assert study.test("balanced_accuracy")["p"].tolist() == [0.5] * 6


def test_a_lead_is_that_of_the_pooled_scores_where_folds_lack_a_class():
    study = ordlib.compare(designed(HARD[0], 0, 0.5), Half(), "none", 3, 10, **QUIET)
    lead = study.summary("amae")["mean"] - study.baseline()["amae"]
    assert study.against_chance("amae")["difference"].item() == pytest.approx(lead.item())


def test_copies_of_one_partition_are_no_more_evidence():
    cohort, halves = designed("40/40/40 in 3 sites, 3 folds", 0, 0.3), {0: Half(0), 1: Half(1)}
    once, often = (ordlib.compare(cohort, halves, "none", n, **QUIET) for n in (1, 10))
    for table in ordlib.Study.against_chance, ordlib.Study.test:
        assert table(often)["p"].tolist() == pytest.approx(table(once)["p"].tolist())
    assert often.summary()["lower"].tolist() == pytest.approx(once.summary()["lower"].tolist())
    assert often.test(method="paired")["p"].isna().all()


@pytest.mark.parametrize(
    ("design", "factor", "freedom", "unseen"),
    [
        ("20/20/20, 3 folds", 1 / 30 + 1 / 2, 29, 0),
        ("20/20/20, 10 folds", 16 / 81, 99, 0),
        # Guessing among three classes varies by 2/9, and the class is a third of the score.
        ("3/30/30, 3 folds", 1 / 30 + 1 / 2, 29, 1.4**2 * 2 / 9 / 3 / 9),
        ("8/8/8 with replicates, 3 folds", 1 / 30 + 1 / 2, 23, 3 * 0.4**2 * 2 / 9 / 8 / 9),
    ],
)
def test_the_variance_is_the_documented_one(design, factor, freedom, unseen):
    n_folds = int(design.split()[-2])
    study = ordlib.compare(designed(design, 0, 0.3), Half(), "none", 10, n_folds, **QUIET)
    leads = study.scores(per_fold=True)["balanced_accuracy"] - 1 / 3
    t = leads.mean() / np.sqrt(factor * leads.var() + unseen)
    found = study.against_chance().loc[0, ["t", "p"]].tolist()
    assert found == pytest.approx([t, scipy.stats.t.sf(t, freedom)])


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("mixed", [False, True])
def test_patients_swap_labels_whole_and_within_batches(seed, mixed):
    generator = np.random.default_rng(seed)
    groups = generator.permutation(np.repeat(range(40), generator.integers(1, 3, 40)))
    batches = np.where(groups < 30, groups % 2, generator.integers(2, size=len(groups)))
    codes = generator.integers(3, size=len(groups)) if mixed else groups % 3

    def patients(codes):
        """Describe each patient by the labels that it has in each batch."""
        pairs = [
            sorted(zip(batches[groups == g], codes[groups == g], strict=True)) for g in range(40)
        ]
        return sorted(pairs if mixed else [sorted(set(own)) for own in pairs])

    result = shuffled(codes, groups, generator, batches)
    assert patients(result) == patients(codes)
    assert (result != codes).mean() > 0.3
