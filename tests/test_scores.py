"""A model's continuous score, its signature, the rules of its formula, and ready graders."""

import numpy as np
import pandas as pd
import pytest
from helpers import quietly, same
from laboratories import GENES, QUICK, elsewhere, model, patients
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from ordlib import Cohort, Model, pool, train
from ordlib.classifiers import LABELS
from ordlib.model import saving
from ordlib.notes import codes

pytestmark = pytest.mark.filterwarnings("error", "ignore:The model was adapted without labels")

NEW, TRUTH = patients(200, 1)
CARD = {"Tissue": "Simulated <i>tumours</i>", "Use": "For research only"}


@pytest.mark.parametrize("classifier", [*LABELS, LogisticRegression(), SVC()], ids=str)
def test_the_score_rises_with_the_grade_and_the_call_and_has_no_ties(classifier):
    calls = quietly(model(classifier).predict, NEW).dropna()
    assert calls["score"].is_unique and np.isfinite(calls["score"]).all()
    assert calls["score"].corr(TRUTH, "spearman") > 0.7
    assert calls["score"].groupby(calls["prediction"]).mean().is_monotonic_increasing


def test_a_forest_has_a_finite_score():
    forest = train(
        Cohort(*patients(60, 0)), {"forest": RandomForestClassifier(20)}, ranking="none", **QUICK
    )
    scores = quietly(forest.predict, NEW)["score"].dropna()
    assert np.isfinite(scores).all() and scores.corr(TRUTH, "spearman") > 0.7
    assert forest.settings["classifier"] == "forest"


def test_the_score_still_tells_samples_apart_whose_probabilities_round_to_one():
    table, grades = patients(90, 0, noise=0)
    fitted = train(Cohort(table, grades), "NB", ranking="none", **QUICK)
    calls = fitted.predict(patients(90, 1, noise=0)[0])
    certain = calls[calls["p_3"] > 1 - 1e-6]
    assert len(certain) > 10 and certain["score"].std() > 1


@pytest.mark.parametrize("adapted", [False, True])
@pytest.mark.parametrize("label", ["AUTO", "PANEL", "POLR", "ENET"])
def test_an_effect_is_the_change_in_the_score_for_one_standard_deviation(label, adapted):
    fitted, known = model(label), patients(120, 0)[0]
    if adapted:
        known = elsewhere(NEW).drop(columns=fitted.genes[::3])
        fitted = quietly(fitted.adapt, known)
    signature = fitted.signature()
    assert sorted(signature.index) == sorted(fitted.genes) and list(signature) == [
        "symbol",
        "effect",
    ]
    assert signature["effect"].abs().is_monotonic_decreasing
    raised = pd.DataFrame([known.mean()] * len(signature), signature.index)
    for gene in signature.index:
        raised.loc[gene, gene] += known[gene].std()
    np.testing.assert_allclose(fitted.predict(raised)["score"], signature["effect"], atol=1e-9)


def test_a_classifier_without_a_linear_score_has_no_signature():
    with pytest.raises(ValueError, match="no linear score"):
        model("NB").signature()


@pytest.mark.parametrize("labelled", [False, True])
@pytest.mark.parametrize(
    ("label", "options"),
    [("PANEL", {}), ("PANEL", {"costs": "quadratic"}), ("POLR", {}), ("ENET", {})],
)
def test_the_rules_of_a_formula_give_the_calls_and_decisions(label, options, labelled):
    fitted, values = model(label, cutoff=3, sensitivity=0.95, specificity=0.95, **options), NEW
    if labelled:
        values = elsewhere(NEW)
        fitted = fitted.adapt(values[:100], TRUTH)
    formula, calls = fitted.formula(), quietly(fitted.predict, values).dropna()
    used = values.loc[calls.index, formula.weights.index]
    scores = used.clip(formula.bounds["low"], formula.bounds["high"], axis=1) @ formula.weights
    assert (
        formula.cuts.index[formula.cuts["to"].searchsorted(scores)].tolist()
        == calls["prediction"].tolist()
    )
    grade, _, low, high = formula.cutoffs.dropna().iloc[0]
    expected = np.select([scores < low, scores > high], ["rule out", "rule in"], "grey zone")
    assert grade == 3 and calls["decision"].tolist() == expected.tolist()
    assert (
        f"{formula.cuts['to'].iloc[0]:.5g}" in formula.rule
        and f"{low:.5g}" in formula.decision_rule
    )
    assert formula.rule in str(formula) and formula.decision_rule in str(formula)

    worked = formula.worked(used.iloc[0])
    assert worked.score == pytest.approx(worked.rows["term"].sum())
    np.testing.assert_allclose(worked.probabilities, calls.filter(like="p_").iloc[0], atol=2e-3)


@pytest.fixture(scope="module")
def ready():
    (one, first), (two, second) = patients(45, 2), patients(45, 3)
    studies = pool({"one": Cohort(one, first), "two": Cohort(two + 3, second)})
    return train(studies, **QUICK).as_ready(CARD)


def test_a_ready_grader_loads_by_name_and_grades_only_once_adapted(ready, tmp_path, monkeypatch):
    ready.save(tmp_path / "simulated_grade.model")
    monkeypatch.setattr(saving, "_READY_GRADERS", tmp_path)
    loaded = Model.load("simulated_grade")
    assert loaded.needs_adapting and loaded.batches == [] and loaded.promises == {}
    for call in (lambda: loaded.predict(NEW), lambda: loaded.evaluate(NEW, TRUTH)):
        with pytest.raises(ValueError, match="Adapt it first"):
            call()
    with pytest.raises(ValueError, match="at least 10 reference samples"):
        loaded.adapt(NEW[:9])
    local = loaded.adapt(elsewhere(NEW))
    assert not local.needs_adapting and local.card == CARD
    assert "Simulated &lt;i&gt;tumours" in local._repr_html_()
    assert quietly(local.evaluate, elsewhere(NEW), TRUTH).scores.loc["accuracy", "value"] > 0.65
    with pytest.raises(ValueError, match="Use the original"):
        local.as_ready(CARD)


def tpm(values):
    return values.div(values.sum(axis=1) / 1e6, axis=0)


@pytest.mark.parametrize("as_cohort", [False, True])
@pytest.mark.parametrize(
    ("measure", "transform"),
    [
        (np.log2, "none"),
        (np.round, "log-cpm"),
        (lambda values: values.round() + 0.37 * (np.arange(120) % 2), "log-cpm"),
        (tpm, "log2"),
        (lambda values: tpm(values)[GENES[:100]], "log2"),
    ],
    ids=["logarithms", "counts", "estimated counts", "TPM", "TPM of fewer genes"],
)
def test_a_ready_grader_chooses_the_transform(ready, measure, transform, as_cohort):
    values = measure(np.exp2(NEW[:40]))
    given = quietly(Cohort, values, TRUTH[:40]) if as_cohort else values
    local = ready.adapt(given)
    assert local.settings["transform"] == transform and "transform-chosen" in codes(local.notes)
    same(local.predict(given), ready.adapt(values, transform=transform).predict(values))


def test_a_ready_grader_asks_about_other_unlogged_values(ready):
    with pytest.raises(ValueError, match="Say what they are"):
        ready.adapt(np.exp2(NEW))
