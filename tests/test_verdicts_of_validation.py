"""What a Validation concludes, on calls made to order."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from ordlib.model import Validation
from ordlib.notes import codes


def validation(confusion, classes=("a", "b", "c"), ordered=False, **fields):
    """Score calls with this confusion matrix. If `ordered`, the probabilities follow the truth."""
    counts = np.array(confusion)
    truth, called = (np.repeat(axis.ravel(), counts.ravel()) for axis in np.indices(counts.shape))
    named = pd.Categorical.from_codes(called, classes, ordered=True)
    calls = pd.DataFrame({"prediction": named, "lowest": named, "highest": named, "abstain": False})
    probabilities = 0.1 + 0.7 * np.eye(3)[truth if ordered else called]
    calls[[f"p_{name}" for name in classes]] = probabilities
    calls["truth"] = pd.Categorical.from_codes(truth, classes, ordered=True)
    return replace(Validation.of(calls, np.arange(len(truth)), None, 0, independent=True), **fields)


GOOD = [[40, 8, 2], [5, 40, 5], [1, 9, 40]]
FAIR = [[25, 20, 5], [12, 26, 12], [5, 20, 25]]


@pytest.mark.parametrize(
    ("confusion", "ordered", "code"),
    [
        (GOOD, False, "beats-chance"),
        ([[0, 30, 0]] * 3, True, "orders-only"),
        ([[10, 10, 10]] * 3, False, "no-skill"),
        ([[0, 0, 0], [0, 0, 0], [0, 0, 30]], False, "no-skill"),
    ],
)
def test_the_verdict(confusion, ordered, code):
    verdict = validation(confusion, ordered=ordered).verdict
    assert (verdict.code, verdict.hazard) == (code, code != "beats-chance")
    assert "nan" not in verdict


def test_a_model_no_more_accurate_than_the_commonest_grade_leads_with_its_average_miss():
    result = validation([[32, 8, 0], [30, 46, 30], [0, 26, 28]])
    assert result.scores.loc["accuracy", "value"] == pytest.approx(result.baseline["accuracy"])
    assert result.verdict.code == "beats-chance"
    assert f"{result.scores.loc['amae', 'value']:.2f}" in result.verdict
    assert "53%" not in result.verdict
    assert codes(result.doubts) == ["commonest-grade"]


@pytest.mark.parametrize(
    ("here", "home", "code"),
    [(FAIR, GOOD, "worse-than-home"), (GOOD, FAIR, "better-than-home"), (GOOD, GOOD, "as-at-home")],
)
def test_it_is_compared_with_home(here, home, code):
    assert validation(here, home=validation(home)).against_home.code == code


def test_home_is_judged_on_the_grades_that_are_here():
    home = validation([[50, 0, 0], [0, 50, 0], [50, 0, 0]])
    here = validation([[50, 0, 0], [0, 50, 0], [0, 0, 0]], home=home)
    assert here.against_home.code == "as-at-home"
    assert validation(GOOD).against_home is None


def test_baselines_and_doubts():
    result = validation([[0, 18, 2], [0, 50, 0], [0, 10, 20]], target_coverage=0.9)
    assert result.baseline.to_dict() == pytest.approx(
        {"amae": 2 / 3, "accuracy": 0.5, "balanced_accuracy": 1 / 3, "quadratic_kappa": 0}
        | {"concordance": 0.5}
    )
    assert codes(result.doubts) == ["never-called", "low-coverage", "low-grade-coverage"]
    assert result.doubts[0].endswith("grade 'a'.")


def test_the_html_has_the_verdict_and_keeps_text_as_text():
    result = validation([[0, 18, 2], [0, 50, 0], [0, 10, 20]], classes=("<b>", "b", "c"))
    assert result.verdict in result._repr_html_()
    assert "&lt;b&gt;" in result._repr_html_()
    assert "<b>" not in result._repr_html_()
    assert result.verdict not in replace(result, independent=False)._repr_html_()
