"""The protocol: nothing leaks, and results depend on the data and the seed alone."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier, StackingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import ordlib
from ordlib import classifiers
from ordlib.datasets.simulated import expression_like
from ordlib.protocol.estimators import prepared, trained
from ordlib.protocol.fitting import fit_all
from ordlib.protocol.recipe import Recipe

compare = partial(ordlib.compare, repeats=2, n_jobs=1, progress=False)
ALL = list(classifiers.LABELS)


@pytest.fixture(scope="module")
def cohort():
    return expression_like([14, 10, 12], 150, 20, effect=1.5)


def noise(n_samples, seed=0):
    return np.random.default_rng(seed).normal(size=(n_samples, 2000))


def test_pure_noise_scores_chance():
    labels = np.arange(60) % 3
    scores = pd.concat(
        compare(ordlib.Cohort(noise(60, seed), labels), ["NB", "POLR", "AUTO"], repeats=1).scores()
        for seed in range(8)
    )
    # The standard error of these means is 0.02; genes chosen before the folds give over 0.8.
    means = scores.groupby("classifier")["balanced_accuracy"].mean()
    assert means.tolist() == pytest.approx([1 / 3] * 3, abs=0.07)


def test_replicates_leak_without_groups_and_not_with_them():
    patients = np.arange(120) // 2
    values = noise(60)[patients] + 0.1 * noise(120, 1)
    leaky, sound = (
        compare(ordlib.Cohort(values, patients % 3, groups=groups), ["SVM"], "basic", repeats=3)
        for groups in (None, patients)
    )
    assert leaky.scores()["accuracy"].mean() > 0.6
    assert sound.scores()["accuracy"].mean() < 0.5
    calls = sound.predictions.assign(patient=np.tile(patients, 3))
    assert (calls.groupby(["repeat", "patient"])["fold"].nunique() == 1).all()


def test_a_test_sample_changes_nothing_for_the_rest_of_its_fold(cohort):
    values = cohort.expression.mask(np.random.default_rng(0).random((36, 150)) < 0.1)
    rankings = ["basic", "spearman", "none"]
    before = compare(ordlib.Cohort(values, cohort.labels), ALL, rankings, repeats=1).predictions
    values.iloc[0] = 1000 * noise(1)[0, :150]
    after = compare(ordlib.Cohort(values, cohort.labels), ALL, rankings, repeats=1).predictions
    beside = (before["fold"] == before["fold"][0]) & (before["sample"] != values.index[0])
    pd.testing.assert_frame_equal(before[beside], after[beside])
    trained_on_it = (before["fold"] != before["fold"][0]) & (before["classifier"] == "NB")
    assert (before["confidence"] != after["confidence"])[trained_on_it].mean() > 0.5


@pytest.mark.parametrize("label", ["NB", "ENET", "AUTO"])
def test_a_fit_reads_neither_values_nor_labels_outside_its_rows(cohort, label):
    values, codes, rows = cohort.expression.to_numpy(), cohort.codes, np.arange(0, 36, 2)
    options = [classifiers.make(label)], ["monotonous"], Recipe.of(cohort), 0
    [[among]] = fit_all(values, codes, None, *options, rows)
    [[alone]] = fit_all(values[rows], codes[rows], None, *options)
    chances = [one.estimator.predict_proba(one.design(values)) for one in (among, alone)]
    assert np.array_equal(*chances)


class Spy(ClassifierMixin, BaseEstimator):
    """Refuses to call a patient whom it was trained on. The feature names the patient."""

    def fit(self, X, y):
        self.classes_, self.seen_ = np.unique(y), set(X[:, 0].round())
        return self

    def predict(self, X):
        if self.seen_ & set(X[:, 0].round()):
            raise RuntimeError("a patient is on both sides")
        return np.full(len(X), self.classes_[0])

    def predict_proba(self, X):
        return 1.0 * (self.predict(X)[:, None] == self.classes_)


def test_the_inner_loop_keeps_patients_together_too():
    patients = np.arange(36) // 2
    values, labels = (patients + 0.1 * (np.arange(36) % 2))[:, None], patients // 6
    study = compare(ordlib.Cohort(values, labels, groups=patients), {"spy": Spy()})
    assert len(study.predictions) == 2 * 2 * 36
    with pytest.raises(RuntimeError, match="both sides"):
        compare(ordlib.Cohort(values, labels), {"spy": Spy()})


class Grouped(GaussianNB):
    """Refuses a fit without the patient of each row. The feature names the patient."""

    def fit(self, X, y, groups=None):
        assert groups is not None
        assert np.array_equal(groups == groups[:, None], abs(X[:, :1] - X[:, 0]) < 1e-9)
        return super().fit(X, y)


search = partial(GridSearchCV, error_score="raise")


@pytest.mark.parametrize(
    "estimator",
    [
        Grouped(),
        make_pipeline(StandardScaler(), Grouped()),
        search(make_pipeline(StandardScaler(), Grouped()), {}, cv=GroupKFold(2)),
        search(Pipeline([("last", Grouped())]), {"last": [Grouped(var_smoothing=0.1)]}, cv=2),
        search(Spy(), {}, cv=2),
        make_pipeline(search(Spy(), {})),
        CalibratedClassifierCV(Grouped(), cv=2),
        CalibratedClassifierCV(Spy(), cv=2, ensemble=False),
        make_pipeline(StackingClassifier([("spy", Spy())], LogisticRegression(), cv=2)),
    ],
    ids=[
        "plain",
        "pipeline",
        "search",
        "candidates",
        "number",
        "default folds",
        "calibrated",
        "calibrated once",
        "stacked",
    ],
)
@pytest.mark.filterwarnings("ignore:The least populated class")
def test_groups_reach_every_fit_of_a_user_s_estimator(estimator):
    patients = np.tile(np.arange(24), 2)
    cohort = ordlib.Cohort(patients[:, None] * 1.0, patients // 12, groups=patients)
    study = compare(cohort, {"own": estimator}, "basic", repeats=1, outer_folds=2, inner_folds=2)
    assert len(study.predictions) == 48


@pytest.mark.parametrize("kind", [AdaBoostClassifier, BaggingClassifier])
def test_groups_change_nothing_for_an_estimator_with_no_use_for_them(kind):
    X, y, estimator = noise(20)[:, :3], np.arange(20) % 2, kind(n_estimators=2, random_state=0)
    fits = (trained(estimator, X, y, groups) for groups in (None, np.arange(20) // 4))
    assert np.array_equal(*(one.predict_proba(X) for one in fits))


def test_lists_may_be_text(cohort):
    study = compare(cohort, "nb, OPC", "basic,monotonous", repeats=1, max_features=2)
    assert repr(study).startswith("<Study: NB, OPC under basic, monotonous;")


@pytest.mark.parametrize(("limit", "size"), [(None, 10), (0, 10), (3, 3)])
def test_max_features_is_the_size_of_a_panel(cohort, limit, size):
    study = compare(cohort, "PANEL", "none", repeats=1, max_features=limit)
    assert study.scores(per_fold=True)["n_features"].max() == size
    assert (
        prepared(DecisionTreeClassifier(), Recipe.of(cohort, max_features=3), 0).max_features
        is None
    )


@pytest.mark.parametrize(
    ("labels", "ranking", "idle"),
    [("AUTO", "basic", 1), ("NB", "none", 1), ("AUTO,NB", "basic", 0), ("AUTO,PANEL", "none", 0)],
)
def test_a_limit_that_nothing_uses_points_to_panel(cohort, labels, ranking, idle):
    with warnings.catch_warnings(record=True, action="always") as caught:
        compare(cohort, labels, ranking, repeats=1, outer_folds=2, max_features=3)
    assert sum("use the classifier PANEL" in str(one.message) for one in caught) == idle


def test_values_changed_in_their_last_bit_change_no_choice():
    # Few levels make many exact ties between genes, and between subset sizes.
    generator, codes = np.random.default_rng(0), np.arange(24) % 3
    values = 0.1 * (generator.integers(2, size=(24, 300)) + (codes == 1)[:, None]) + 0.3
    nudged = values * (1 + 2e-16 * generator.integers(-1, 2, values.shape))
    one, other = (compare(ordlib.Cohort(X, codes), "POLR") for X in (values, nudged))
    for ranking in "basic", "monotonous":
        genes = (study.signature("POLR", ranking)[["gene", "selected"]] for study in (one, other))
        pd.testing.assert_frame_equal(*genes)


def test_results_depend_on_neither_workers_nor_company_nor_later_repeats(cohort):
    whole = compare(cohort, ALL, repeats=3, n_jobs=2).predictions
    pd.testing.assert_frame_equal(whole, compare(cohort, ALL, repeats=3).predictions)
    alone = compare(cohort, ["OSVM"], "monotonous", repeats=1).predictions
    among = whole.query("classifier == 'OSVM' and ranking == 'monotonous' and repeat == 0")
    for column in ("fold", "prediction", "n_features", "confidence"):
        assert alone[column].tolist() == among[column].tolist()
    assert not whole["fold"][:36].equals(compare(cohort, ["NB"], seed=1).predictions["fold"][:36])


def test_constants_and_an_offset_change_no_call(cohort):
    constants = np.tile(noise(1)[0, :100], (36, 1))
    padded = ordlib.Cohort(np.hstack([constants, cohort.expression + 1e6]), cohort.labels)
    columns = ["prediction", "n_features"]
    assert (
        compare(padded, ALL).predictions[columns].equals(compare(cohort, ALL).predictions[columns])
    )


def test_the_single_pass_chooses_what_refitting_chooses(cohort):
    class Refitted(type(classifiers.make("NB"))):
        predict_path = None

    calls = compare(cohort, {"quick": "NB", "slow": Refitted()}, max_features=8).predictions
    quick, slow = (own["n_features"].tolist() for _, own in calls.groupby("classifier"))
    assert quick == slow
    assert len(set(quick)) > 1
    assert max(quick) <= 8


def test_the_inner_loop_finds_how_many_genes_carry_signal():
    labels = np.arange(300) % 2
    values = noise(300)[:, :5] + labels[:, None]
    assert compare(ordlib.Cohort(values, labels), ["NB"]).scores()["n_features"].min() > 4


def test_foreign_classifiers_and_rankings_and_a_gap_in_the_scale(cohort):
    gapped = ordlib.Cohort(cohort.expression, np.array([1, 2, 4])[cohort.codes], [1, 2, 3, 4])
    rankings = {"variance": lambda X, codes: X.var(0)}
    study = compare(gapped, {"logistic": LogisticRegression()}, rankings, repeats=1, max_features=2)
    calls = study.predictions
    assert (calls["p_3"] == 0).all()
    assert np.allclose(calls.filter(regex="^p_").sum(axis=1), 1)
    distance = abs(calls["truth"].astype(int) - calls["prediction"].astype(int)).mean()
    assert study.scores()["mae"].item() == pytest.approx(distance)


def test_costs_reach_the_classifier_the_right_way_round(cohort):
    def mean_call(costs):
        return compare(cohort, ["AUTO"], costs=costs).predictions["prediction"].cat.codes.mean()

    too_low_is_dear = np.array([[0, 1, 2], [20, 0, 1], [40, 20, 0]])
    assert mean_call(too_low_is_dear) > mean_call(None) > mean_call(too_low_is_dear.T)


def test_permutations_tell_signal_from_noise(cohort):
    test = partial(
        ordlib.permutation_test, permutations=39, inner_folds=3, n_jobs=1, progress=False
    )
    signal = test(expression_like([20] * 3, 100, 20, effect=3))
    assert (signal.p, len(signal.null)) == (1 / 40, 39)
    assert signal.null.mean() == pytest.approx(1 / 3, abs=0.04)
    nothing = test(ordlib.Cohort(noise(36)[:, :100], cohort.labels))
    assert nothing.p == (1 + np.sum(nothing.null >= nothing.score - 1e-12)) / 40
    assert nothing.p > 0.05


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"classifiers": ["NBB"]}, "NBB"),
        ({"rankings": ["monotone"]}, "monotone"),
        ({"tune_on": "auc"}, "tune_on"),
        ({"search": "grid"}, "all, geometric"),
        ({"repeats": 0}, "repeats"),
        ({"outer_folds": 99}, "only 36 samples"),
        ({"hold_out": "batch"}, "at least two batches"),
        ({"hold_out": "site"}, "name it as the cohort's `batch`"),
        ({"max_features": -1}, "max_features"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"costs": np.ones((2, 2))}, "3 classes"),
    ],
)
def test_bad_settings_are_named(cohort, options, message):
    with pytest.raises(ValueError, match=message):
        compare(cohort, **options)


def test_a_kernel_that_cannot_fit_in_memory_is_refused_at_once():
    values = np.random.default_rng(0).normal(size=(300_000, 1))
    with pytest.raises(ValueError, match=r"SVM needs [\d,.]+ GB"):
        compare(ordlib.Cohort(values, np.arange(len(values)) % 2), ["SVM"])


def test_each_inner_fold_ranks_without_its_own_samples():
    seen = []

    def variance(X, codes):
        seen.append(len(X))
        return X.var(0)

    cohort = expression_like([15] * 3, 30, effect=3)
    ordlib.compare(cohort, "NB", {"own": variance}, 1, 3, 5, n_jobs=1, progress=False)
    assert seen == ([24] * 5 + [30]) * 3
