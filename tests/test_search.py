"""The geometric search: fewer sizes, with the calls that each would have had."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import GaussianNB

import ordlib
from ordlib.classifiers import make
from ordlib.datasets.simulated import expression_like
from ordlib.protocol.estimators import path
from ordlib.protocol.experiment import Experiment
from ordlib.protocol.recipe import Recipe

COHORT = expression_like([30] * 3, 400, 150, effect=2)
QUIET = {"inner_folds": 3, "n_jobs": 1, "progress": False}
compare = partial(ordlib.compare, COHORT, rankings="basic", repeats=2, **QUIET)
sizes_up_to = Recipe.of(COHORT, search="geometric").sizes


class Recording(GaussianNB):
    widths = []  # noqa: RUF012

    def fit(self, X, y):
        self.widths.append(X.shape[1])
        return super().fit(X, y)


@pytest.mark.parametrize("largest", [1, 10, 11, 14, 599, 20_000])
def test_it_tries_every_small_size_then_ever_fewer_and_the_largest(largest):
    sizes = sizes_up_to(largest)
    assert sizes[:10].tolist() == list(range(1, min(largest, 10) + 1))
    assert sizes[-1] == largest
    assert (np.diff(sizes) > 0).all()
    assert (sizes[10:] <= 4 / 3 * sizes[9:-1]).all()
    assert len(sizes) < 40


@pytest.mark.parametrize("label", ["NB", "CNB", "SVM", "OSVM", "POLR"])
def test_a_path_that_skips_gives_the_calls_of_the_whole_path(label):
    X, y, sizes = COHORT.expression.to_numpy()[:, :50], COHORT.codes, sizes_up_to(50)
    whole = make(label).predict_path(X[::2], y[::2], X[1::2])
    skipping = path(make(label), X[::2], y[::2], None, X[1::2], sizes)
    assert (skipping == whole[sizes - 1]).mean() > 0.995
    assert (skipping != whole[: len(sizes)]).mean() > 0.02


def test_sizes_that_a_path_cannot_take_are_refused():
    X, y = COHORT.expression.to_numpy()[:, :5], COHORT.codes
    for sizes in [0, 1], [2, 2], [3, 1], [6]:
        with pytest.raises(ValueError, match="from 1 to 5"):
            make("SVM").predict_path(X, y, X, sizes=sizes)


def test_any_classifier_is_refitted_at_those_sizes_alone_and_one_of_them_is_chosen():
    Recording.widths.clear()
    study = compare({"own": Recording()}, repeats=1, max_features=20, search="geometric")
    assert set(Recording.widths) == {*range(1, 11), 13, 17, 20}
    assert set(study.scores(per_fold=True)["n_features"]) <= set(Recording.widths)


def test_the_choice_among_those_sizes_is_that_of_the_whole_search():
    # Every gene adds a little, so the largest size wins by far.
    codes = np.arange(600) % 2
    values = np.random.default_rng(0).normal(size=(600, 40)) + 0.4 * codes[:, None]
    study = ordlib.compare(
        ordlib.Cohort(values, codes), "NB", "basic", 1, search="geometric", **QUIET
    )
    assert study.scores(per_fold=True)["n_features"].min() >= 29
    few, every = (compare("NB,POLR", max_features=10, search=way) for way in ("geometric", "all"))
    pd.testing.assert_frame_equal(few.predictions, every.predictions)


def test_settings_and_checkpoints_record_it_only_where_it_is_used(tmp_path):
    every, few = (compare("NB", checkpoint=tmp_path, search=way) for way in ("all", "Geometric"))
    assert few.settings == every.settings | {"search": "geometric"}
    assert "search" not in every.settings
    assert len(list(tmp_path.iterdir())) == 2


def test_the_permutation_test_takes_it_too():
    Recording.widths.clear()
    options = {"max_features": 14, "outer_folds": 2, "search": "geometric"}
    ordlib.permutation_test(COHORT, Recording(), permutations=1, **options, **QUIET)
    assert 13 in Recording.widths
    # A fold in which just twelve genes pass the filter ends there.
    assert Recording.widths.count(12) < Recording.widths.count(13) / 2


@pytest.mark.parametrize(("n_patients", "n_folds"), [(6, 6), (999, 10), (1000, 5)])
def test_training_takes_fewer_folds_on_a_large_cohort(n_patients, n_folds):
    patients = np.arange(2 * n_patients) // 2
    values = np.random.default_rng(0).normal(size=(len(patients), 2))
    cohort = ordlib.Cohort(values, patients % 2, groups=patients)
    assert Experiment.of(cohort, "NB", "none", Recipe.of(cohort), None, 0).outer_folds == n_folds
