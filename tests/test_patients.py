"""Cut-offs and other measures, with intervals over patients."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest, somersd
from simulations import QUIET, Half, cutoff_coverage, designed
from sklearn import metrics

import ordlib
from ordlib import measures
from ordlib.study import patients

GENERATOR = np.random.default_rng(0)
TRUTH = np.arange(60) % 3
CHANCES = GENERATOR.dirichlet([1, 1, 1], 60) * 0.8 + 0.2 * np.eye(3)[TRUTH]
CALLS = CHANCES.argmax(1)


def test_a_study_s_cutoffs_match_scikit_learn():
    entries = {"half": Half(), "SVM": "SVM"}
    study = ordlib.compare(designed("20/20/20, 3 folds", 0, 0.4), entries, "none", 3, **QUIET)
    calls, table = study.predictions.query("classifier == 'half'"), study.cutoffs("half")
    assert table.index.tolist() == [1, 2]
    ill, called = calls["truth"] >= 1, calls["prediction"] >= 1
    predictive, recall, *_ = metrics.precision_recall_fscore_support(ill, called)
    areas = [
        metrics.roc_auc_score(one["truth"] >= 1, one["p_1"] + one["p_2"])
        for _, one in calls.groupby("repeat")
    ]
    found = table.loc[1, ["specificity", "sensitivity", "npv", "ppv", "auroc"]].tolist()
    assert found == pytest.approx([*recall, *predictive, np.mean(areas)])
    assert (
        study.cutoffs("SVM").isna().sum().loc[lambda n: n > 0].index.str[:5].tolist()
        == ["auroc"] * 3
    )


@pytest.mark.parametrize(
    "table",
    [lambda *data: patients.cutoffs(*data, list("abc")), patients.scores],
    ids=["cuts", "scores"],
)
def test_neither_repeats_nor_replicates_narrow_an_interval(table):
    once, thrice = table(TRUTH, CALLS, CHANCES, None), np.repeat(range(60), 3)
    repeated = table(TRUTH, np.array([CALLS] * 5), np.array([CHANCES] * 5), None)
    copied = TRUTH[thrice], CALLS[thrice], CHANCES[thrice]
    # r_int counts pairs of samples, and a patient's own are always in order.
    for other in repeated, table(*copied, thrice):
        pd.testing.assert_frame_equal(*(t.drop("r_int", errors="ignore") for t in (other, once)))
    assert not np.allclose(table(*copied, None), once, atol=0.02)


def test_intervals_match_the_textbook_ones():
    hits = CALLS == TRUTH
    exact = binomtest(hits.sum(), 60)
    table = patients.scores(TRUTH, CALLS, CHANCES, None)
    assert table.loc["accuracy"][1:].tolist() == pytest.approx(exact.proportion_ci(), abs=0.01)
    assert patients.proportion(hits)[1:] == pytest.approx(exact.proportion_ci(method="wilson"))
    expected = {
        "concordance": (1 + somersd(TRUTH, CHANCES @ [0, 1, 2]).statistic) / 2,
        "ranked_probability_score": measures.ranked_probability_score(TRUTH, CHANCES),
        "amae": measures.amae(measures.confusion(TRUTH, CALLS, 3)),
    }
    assert table["value"][list(expected)].to_dict() == pytest.approx(expected)


def test_a_perfect_score_on_few_patients_is_not_certain():
    truth = TRUTH[:12]
    answers = truth, truth, np.eye(3)[truth], None
    table = patients.scores(*answers)
    assert (table["high"] - table["low"] > 0.05).all()
    cuts = patients.cutoffs(*answers, list("abc"))
    assert (cuts.filter(like="_low") < 0.8).all(axis=None)
    assert np.allclose(cuts.filter(like="_high"), 1)


def test_what_has_no_samples_is_missing():
    lowest = np.zeros(60, int)
    cuts = patients.cutoffs(TRUTH % 2, lowest, CHANCES, None, list("abc")).iloc[:, ::3]
    assert cuts.isna().to_numpy().tolist() == [[0, 0, 0, 1, 0], [1, 1, 0, 1, 0]]
    table = patients.scores(lowest, CALLS, CHANCES * np.nan, None)
    assert table.index[table.isna().any(axis=1)].tolist() == [measures.PROBABILISTIC, "concordance"]


def test_the_intervals_of_cutoffs_hold_the_true_value():
    held = cutoff_coverage(40, copies=2, repeats=2)
    assert held.mean(axis=None) >= 0.9
