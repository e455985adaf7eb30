"""Rejection curves against brute force, and the confidence rules against their definitions."""

import numpy as np
import pandas as pd
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

from ordlib import classifiers, datasets, measures, reject
from ordlib.datasets.simulated import expression_like
from ordlib.reject.curves import GRID


@pytest.mark.parametrize("seed", range(10))
def test_every_point_of_a_curve_is_the_score_of_the_calls_kept(seed):
    generator = np.random.default_rng(seed)
    truth, called = (np.append([0, 3], generator.integers(4, size=40)) for _ in range(2))
    sure = generator.integers(12, size=42)
    curve = reject.curve(truth, called, sure, costs="linear/quadratic")
    assert curve["threshold"].tolist() == sorted(set(sure))
    for point in curve.itertuples():
        kept = sure >= point.threshold
        counts, gaps = measures.confusion(truth[kept], called[kept], 4), abs(truth - called)[kept]
        assert point.rejection == pytest.approx(1 - kept.mean())
        assert point.accuracy == pytest.approx(measures.accuracy(counts))
        assert point.distance == pytest.approx(gaps.mean())
        assert point.far_misses == pytest.approx((gaps > 1).mean())
        assert point.m_cd == pytest.approx(measures.m_cd(counts, "linear/quadratic"))


def test_each_threshold_keeps_the_calls_whose_posterior_reaches_it():
    generator = np.random.default_rng(0)
    votes, right = generator.integers(250, 501, size=300), generator.random(300) < 0.8
    votes[0] = 500
    with np.errstate(divide="ignore"):
        odds = np.log(votes) - np.log(500 - votes)
    points = reject.on_thresholds(reject.curve(right, [True] * 300, odds))
    for least, point in zip(range(500, 1000), points.itertuples(), strict=False):
        kept = 2 * votes >= least
        assert point[1:] == pytest.approx((1 - kept.mean(), right[kept].mean()))
    assert points.iloc[-1].tolist() == [1, 1]


def test_tied_confidences_are_one_point_whatever_the_order_of_the_rows():
    for called in ([0] * 5 + [1] * 5, [1] * 5 + [0] * 5):
        curve = reject.curve([0] * 10, called, [0.7] * 10)
        assert (len(curve), reject.area(curve)) == (1, 0.5)


def test_thresholds_meet_their_target_or_say_that_none_does():
    calls = [0] * 5, [1, 0, 1, 0, 0], [1, 2, 3, 4, 5]
    assert reject.threshold(*calls, accuracy=0.75) == 2
    assert reject.threshold(*calls, accuracy=0.5) == -np.inf
    assert reject.threshold(*calls, rejection=0.5) == 3
    with pytest.raises(ValueError, match=r"unreachable: the best is 50\.0%"):
        reject.threshold([0, 0], [0, 1], [1, 2], accuracy=0.9)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0, 1], [0], [1, 2]), "lengths"),
        (([0, 1], [0, 1], [1, np.nan]), "confidence is missing"),
        ((["1", "2"], [1, 2], [1, 2]), "Spell them alike"),
    ],
)
def test_bad_calls_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        reject.curve(*arguments)


@pytest.fixture(scope="module")
def graded():
    cohort = datasets.synthetic_1(40)
    return cohort.expression.to_numpy(), cohort.codes


def test_rules_follow_their_definitions(graded):
    X, y = graded
    model = classifiers.make("NB").fit(X, y)
    chances, called, grades = model.predict_proba(X), model.predict(X), np.arange(5)
    top, costs = chances.max(1), measures.cost_matrix(5, "linear/quadratic")
    variance = chances @ grades**2 - (chances @ grades) ** 2
    for options, expected in [
        ({"rule": "probability"}, np.log(top / (1 - top))),
        ({"rule": "spread"}, -np.log(variance)),
        ({}, -np.log((chances * abs(grades - called[:, None])).sum(1))),
        ({"costs": costs}, -np.log((chances @ costs)[np.arange(len(y)), called])),
    ]:
        assert np.allclose(reject.confidence(model, X, **options), expected)


@pytest.mark.parametrize("model", [classifiers.make("NB"), LinearDiscriminantAnalysis()], ids=str)
def test_saturated_probabilities_are_still_ranked(model):
    model.fit([[-2.0], [-1.0], [1.0], [2.0]], [0, 0, 1, 1])
    far = [[50.0], [100.0], [200.0]]
    assert (model.predict_proba(far)[:, 1] == 1).all()
    assert (np.diff(reject.confidence(model, far)) > 0).all()


@pytest.mark.parametrize("label", classifiers.LABELS)
def test_every_classifier_is_surer_when_it_is_nearer(label):
    cohort = expression_like([150] * 3, 10, 10, effect=2)
    X, y = cohort.expression.to_numpy(), cohort.codes
    model = classifiers.make(label).fit(X[::2], y[::2])
    curve = reject.curve(y[1::2], model.predict(X[1::2]), reject.confidence(model, X[1::2]))
    distance = reject.on_grid(curve, "distance")
    assert distance[0.5] < distance[0]


def test_chow_rejects_below_the_probability_or_the_margin(graded):
    X, y = graded
    chow = reject.Chow(LogisticRegression(), 0.6).fit(X, y)
    assert (chow.decide(X).mask == (chow.estimator_.predict_proba(X).max(1) < 0.6)).all()
    chow = reject.Chow(SVC(), 0.5).fit(X, y > 2)
    assert (chow.decide(X).mask == (abs(chow.estimator_.decision_function(X)) < 0.5)).all()


@pytest.mark.filterwarnings("ignore")
def test_scikit_learn_accepts_chow():
    results = check_estimator(reject.Chow(LogisticRegression()), on_fail=None)
    assert [result["check_name"] for result in results if result["status"] == "failed"] == []


@pytest.mark.parametrize(
    ("lead", "kind", "leader"),
    [(0.1 * (GRID - 0.3), "T1", 1), (-0.1 * GRID, "T2", -1), (0.05 + 0 * GRID, "T3", 1)],
)
def test_the_three_kinds(lead, kind, leader):
    found = reject.relation(pd.Series(lead, GRID), 0.002)
    assert (found.kind, found.leader) == (kind, leader)
    places = [crossing.rejection for crossing in found.crossings]
    assert places == pytest.approx([0.3] * (kind == "T1"), abs=0.003)


def test_noise_does_not_cross():
    flicker = pd.Series(np.random.default_rng(0).normal(0, 0.002, len(GRID)), GRID)
    assert reject.relation(flicker, 0.005) == ("T3", (), 0)


@pytest.fixture(scope="module")
def predictions():
    """The blunt one is right more often, but only the sharp one knows when it is right."""
    noise = np.random.default_rng(0).random(1000)
    wrong = {"blunt": np.arange(1000) % 5 == 0, "sharp": noise < 0.3}
    common = {"repeat": 0, "sample": np.arange(1000), "truth": 0, "confidence": noise}
    return pd.concat(
        pd.DataFrame(common | {"classifier": name, "prediction": errors.astype(int)})
        for name, errors in wrong.items()
    )


def test_the_choice_depends_on_the_rejection(predictions):
    curves = reject.average(predictions)
    assert reject.choose(curves, rejection=0)["classifier"].tolist() == ["blunt", "sharp"]
    assert reject.choose(curves, rejection=0.4)["classifier"].tolist() == ["sharp", "blunt"]
    assert reject.choose(curves, accuracy=0.95)["reached"].tolist() == [True, False]
    assert reject.areas(curves)["classifier"].tolist() == ["sharp", "blunt"]
    (found,) = reject.relations(predictions).itertuples()
    assert (found.kind, found.leader) == ("T1", "sharp")
    assert found.low < 1 - 0.7 / 0.8 < found.high


def test_repeats_of_the_same_samples_do_not_narrow_the_band(predictions):
    once = reject.average(predictions)
    thrice = reject.average(pd.concat(predictions.assign(repeat=repeat) for repeat in range(3)))
    pd.testing.assert_frame_equal(once, thrice)
    binomial = 2 * 1.96 * np.sqrt(0.8 * 0.2 / 1000)
    assert (once["high"] - once["low"])[0] == pytest.approx(binomial, rel=0.2)
