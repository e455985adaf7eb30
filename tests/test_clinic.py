"""A model's formula, and its promises: decisions, certified accuracy and ranges for each grade."""

import re

import numpy as np
import pandas as pd
import pytest
from helpers import quietly, same, warns
from laboratories import GENES, QUICK, covered, elsewhere, model, patients
from scipy.special import expit

from ordlib import Cohort, Model, reject, train
from ordlib.classifiers import make
from ordlib.datasets.simulated import expression_like
from ordlib.model import Unreachable
from ordlib.model.validation import p_rising
from ordlib.reject import guarantees

pytestmark = pytest.mark.filterwarnings("error")

NEW, TRUTH = patients(1000, 1)


def by_hand(formula, values):
    low, high = formula.bounds["low"], formula.bounds["high"]
    score = values[formula.weights.index].clip(low, high, axis=1) @ formula.weights
    return expit(formula.thresholds - score.to_numpy()[:, None])


@pytest.mark.parametrize("how", ["trained", "unlabelled", "labelled"])
@pytest.mark.parametrize("label", ["PANEL", "POLR", "ENET"])
def test_the_formula_gives_the_probabilities_exactly(label, how):
    fitted, values = model(label), NEW
    if how != "trained":
        values = elsewhere(NEW).drop(columns=fitted.genes[::3])
        fitted = quietly(fitted.adapt, values[:30], TRUTH if how == "labelled" else None)
    formula, calls = fitted.formula(), quietly(fitted.predict, values).filter(like="p_").dropna()
    assert formula.weights.index.tolist() == fitted.genes and len(calls) > 990
    expected = calls.to_numpy().cumsum(1)[:, :-1]
    np.testing.assert_allclose(by_hand(formula, values.loc[calls.index]), expected, atol=1e-9)
    same(formula.probabilities(values.loc[calls.index]), calls)


def test_the_printed_formula_can_be_followed_on_a_calculator():
    formula, sample = model("PANEL").formula(), NEW.iloc[0]
    rows = re.findall(r"^(gene_\d+) +(\S+) +(\S+) +(\S+)$", str(formula), re.MULTILINE)
    score = sum(float(w) * np.clip(sample[g], float(low), float(high)) for g, w, low, high in rows)
    offsets = re.findall(r"exp\(score ([-+]) (\S+?)\)", str(formula))
    chances = [1 / (1 + np.exp(score + float(sign + size))) for sign, size in offsets]
    expected = model("PANEL").predict(sample).filter(like="p_").iloc[0]
    np.testing.assert_allclose(chances, expected.cumsum()[:2], atol=1e-3)
    assert len(rows) == 10 and f"2: {expected['p_2']:.3f}" in formula.example(sample)
    with pytest.raises(ValueError, match="PANEL, POLR or ENET"):
        model().formula()


def test_a_formula_spans_a_scale_with_gaps():
    table, grades = patients(90, 0)
    cohort = quietly(Cohort, table, grades.replace(3, 4), order=[0, 1, 2, 3, 4, 5])
    panel = train(cohort, "PANEL", **QUICK)
    same(panel.formula().probabilities(NEW[:9]), panel.predict(NEW[:9]).filter(like="p_"))


@pytest.mark.parametrize("label", ["PANEL", "NB", "SVM"])
def test_decisions_keep_their_sensitivity_and_specificity(label):
    rates, decided = [], []
    for seed in range(10, 18):
        cohort = Cohort(*patients(100, seed))
        fitted = train(cohort, label, cutoff="G3", max_features=5, **QUICK)
        decision = quietly(fitted.predict, NEW)["decision"]
        rates.append(
            [(decision != "rule out")[TRUTH == 3].mean(), (decision != "rule in")[TRUTH < 3].mean()]
        )
        decided.append((decision != "grey zone").mean())
    assert np.mean(rates, axis=0).min() > 0.87 and np.mean(decided) > 0.3


def test_decisions_follow_the_saved_thresholds(tmp_path):
    model(cutoff=2, sensitivity=0.95, specificity=0.95).save(tmp_path / "cut.model")
    loaded, table = Model.load(tmp_path / "cut.model"), NEW[:200].copy()
    table.iloc[0] = np.nan
    calls = quietly(loaded.predict, table)
    ill, (low, high) = 1 - calls["p_1"][1:], loaded.thresholds.values()
    expected = np.select([ill < low, ill > high], ["rule out", "rule in"], "grey zone")
    assert calls["decision"][1:].tolist() == expected.tolist() and len(set(expected)) == 3
    assert pd.isna(calls["decision"].iloc[0]) and loaded.out_of_fold["sensitivity"] >= 0.95
    same(loaded.cross_validation.by_grade, model().cross_validation.by_grade)


def test_one_rate_alone_makes_one_decision_and_easy_rates_leave_no_grey_zone():
    assert set(model(cutoff=2, sensitivity=0.9).predict(NEW[:99])["decision"]) == {
        "rule out",
        "grey zone",
    }
    easy = model(cutoff=2, sensitivity=0.6, specificity=0.6)
    assert set(easy.predict(NEW[:99])["decision"]) == {"rule out", "rule in"}


@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        ({"cutoff": 3, "sensitivity": 0.99}, Unreachable, "at least 99 patients .* there are 36"),
        ({"accuracy": 0.99, "certainty": 0.9}, Unreachable, r"certifies at most \d\d%"),
        ({"cutoff": 1}, ValueError, "one of '2', '3'"),
        ({"cutoff": 7}, ValueError, "no class '7'"),
        ({"sensitivity": 0.9}, ValueError, "need a cutoff"),
        ({"cutoff": 2, "specificity": 90}, ValueError, "0.9 for 90%"),
        ({"certainty": 0.9}, ValueError, "Give accuracy"),
    ],
)
def test_promises_that_cannot_be_made_are_refused(settings, error, message):
    with pytest.raises(ValueError, match=message) as caught:
        model("PANEL", **settings)
    assert caught.type is error


def test_a_certified_accuracy_seldom_falls_short():
    """The chance of a right call is 0.4 + 0.6 x confidence, so 70% are right."""
    generator, reached = np.random.default_rng(0), {"certified": [], "plain": []}
    for _ in range(200):
        confidence = generator.random(300)
        right = generator.random(300) < 0.4 + 0.6 * confidence
        plain = reject.threshold(np.ones(300, int), right.astype(int), confidence, accuracy=0.8)
        reached["plain"].append(0.7 + 0.3 * plain)
        try:
            least = guarantees.certified(right, confidence, np.arange(300), 0.8, 0.9)
        except Unreachable:
            continue
        reached["certified"].append(0.7 + 0.3 * max(least, 0))
    short = {name: np.sum(np.array(one) < 0.8) / 200 for name, one in reached.items()}
    assert len(reached["certified"]) >= 150 and short["certified"] <= 0.1 < 0.3 < short["plain"]


def test_what_a_refusal_offers_is_certified_and_replicates_add_nothing():
    with pytest.raises(Unreachable) as caught:
        model("PANEL", accuracy=0.99, certainty=0.9)
    offer = int(re.search(r"at most (\d+)%", str(caught.value))[1]) / 100
    assert model("PANEL", accuracy=offer, certainty=0.9).promises["accuracy"] == offer
    right, owners = np.arange(20) > 3, np.arange(20)
    once = guarantees.least_accuracy(right, owners, 0.9)
    assert guarantees.least_accuracy(right.repeat(3), owners.repeat(3), 0.9) == pytest.approx(once)


def test_a_plain_accuracy_gives_its_lower_bound():
    (note,) = model(accuracy=0.8).notes
    assert 60 < int(re.search(r"lower bound of (\d+)%", note)[1]) < 80


def test_enet_declines_about_as_many_as_asked_though_its_folds_disagree():
    cohort = expression_like([300, 400, 300], 300, n_informative=20, effect=0.9)
    order, rates = np.random.default_rng(0).permutation(1000), []
    for start in range(0, 300, 60):
        fitted = quietly(train, cohort.subset(order[start : start + 60]), "ENET", rejection=0.2)
        declined = quietly(fitted.predict, cohort.expression.iloc[order[500:]])["reason"]
        rates.append(((declined == "low confidence").mean(), bool(fitted.genes)))
    # A quantile of 60 samples has a standard deviation of 0.05. A model of no genes declines none.
    assert all(abs(rate - 0.2) < 0.125 if has_genes else rate == 0 for rate, has_genes in rates)


def test_per_grade_ranges_hold_a_rare_grade():
    shares, coverage = (0.45, 0.45, 0.1), []
    new, truth = patients(1000, 2, shares, noise=1.2)
    for seed in range(10, 18):
        cohort = Cohort(*patients(150, seed, shares, noise=1.2))
        both = (
            quietly(train, cohort, "POLR", per_grade=each, max_features=3, **QUICK)
            for each in (False, True)
        )
        coverage.append(
            [covered(quietly(one.predict, new), truth)[truth == 3].mean() for one in both]
        )
    overall, per_grade = np.mean(coverage, axis=0)
    assert overall < 0.7 and per_grade > 0.88


def test_a_grade_too_rare_for_its_own_limit_is_in_every_range():
    cohort = quietly(Cohort, *patients(70, 0, (0.5, 0.4, 0.1)))
    with warns("too-few-for-coverage"):
        fitted = train(cohort, "PANEL", per_grade=True, **QUICK)
    assert (fitted.predict(NEW[:50])["highest"] == 3).all()


def test_a_model_no_better_than_chance_says_so_wherever_it_goes(tmp_path):
    table, grades = patients(90, 0)
    with warns("no-better-than-chance"):
        train(Cohort(table[GENES[60:]], grades), "NB", max_features=5, **QUICK).save(
            tmp_path / "a.model"
        )
    loaded = Model.load(tmp_path / "a.model")
    local = quietly(loaded.adapt, NEW[:40])
    for notes in (loaded.cautions, local.notes, quietly(local.evaluate, NEW[:40], TRUTH).notes):
        assert notes[0].code == "no-better-than-chance"
    assert not loaded.reliable and not local.reliable and model().reliable
    assert model().cautions == [] and model().out_of_fold["p_chance"] < 1e-6


def test_calls_that_only_follow_the_batch_do_not_beat_chance():
    batches = np.repeat([0, 1, 2], 30)
    truth = np.where(np.arange(90) % 5, batches, 1)
    assert p_rising(truth, batches, np.arange(90)) < 1e-6
    assert p_rising(truth, batches, np.arange(90), batches) == 0.5


def test_chow_takes_a_classifier_with_only_log_probabilities():
    values, grades = (part.to_numpy() for part in patients(90, 0))
    chow = reject.Chow(make("CNB"), 0.9).fit(values[:, :3], grades)
    chances = np.exp(chow.estimator_.log_posterior(values[:, :3]))
    of_call = chances[np.arange(90), chow.predict(values[:, :3]) - 1]
    assert 0 < (of_call < 0.9).mean() < 1
    np.testing.assert_array_equal(chow.decide(values[:, :3]).mask, of_call < 0.9)
