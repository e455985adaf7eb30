"""The statistics of `validate`: against R's values, and their levels in simulation."""

from types import SimpleNamespace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from conftest import ROOT
from scipy.special import expit, logit

from ordlib import plots
from ordlib.model.evidence import estimates
from ordlib.study import patients

FOLDER = ROOT / "tests" / "reference" / "evidence"
DATA = pd.read_csv(FOLDER / "patients.csv")
R = pd.read_csv(FOLDER / "values.csv", index_col=0).T.to_dict("list")


def proportional_odds(score, thresholds=(1, 3)):
    at_least = expit(np.asarray(score)[:, None] - [-np.inf, *thresholds, np.inf])
    return -np.diff(at_least, axis=1)


def test_hazard_ratios_are_those_of_coxph():
    outcome = DATA["time"], DATA["event"], DATA["score"]
    assert estimates.hazard_ratio(*outcome) == pytest.approx(R["hazard_ratio"], 1e-6)
    within = estimates.hazard_ratio(*outcome, DATA["grade"])
    assert within == pytest.approx(R["hazard_ratio_within"], 1e-6)


def test_the_difference_in_concordance_is_that_of_survival():
    found = estimates.concordance_difference(*DATA[["grade", "score", "rival", "patient"]].T.values)
    assert found == pytest.approx(R["difference"], 1e-6)


def test_the_calibration_slope_is_that_of_glm_and_sandwich():
    stated = proportional_odds(2 * DATA["score"])
    found = estimates.calibration_slope(DATA["grade"].values, stated, DATA["patient"].values)
    assert found == pytest.approx(R["slope"], 1e-5)


@pytest.mark.parametrize(
    ("name", "effects"),
    [("unlike_cohorts", [0.1, 0.7, 0.35, 0.9]), ("like_cohorts", [0.40, 0.42, 0.39, 0.41])],
)
@pytest.mark.parametrize(
    ("scale", "back"), [("linear", np.array), ("log", np.exp), ("logit", expit)]
)
def test_the_summary_is_that_of_metafor(name, effects, scale, back):
    rows = np.array(effects)[:, None] + np.outer([0.10, 0.15, 0.12, 0.20], [0, -1.959964, 1.959964])
    assert estimates.combine(back(rows), scale) == pytest.approx(back(R[name]), 1e-4)


def test_the_curves_and_the_numbers_at_risk_are_those_of_survfit():
    middle = DATA[DATA["grade"] == 1]
    half = np.where(middle["score"] > middle["score"].median(), "higher", "lower")
    follow_up = pd.concat({"one": middle.assign(half=half)}, names=["cohort", "sample"])
    (ax,) = plots.survival(SimpleNamespace(follow_up=follow_up)).axes
    plt.close()
    lines = {line.get_label(): line.get_xydata()[1:-1] for line in ax.lines}
    for name, rows in pd.read_csv(FOLDER / "curves.csv").groupby("half"):
        assert lines[f"{name} score"] == pytest.approx(rows[["time", "free"]].to_numpy())
    at_risk = pd.read_csv(FOLDER / "at_risk.csv")
    counts = [text for text in ax.texts if text.get_text().isdigit()]
    drawn = [int(text.get_text()) for text in counts if text.xy[0] in (0, 5, 10)]
    assert drawn == at_risk["at_risk"].tolist()


def test_what_cannot_be_estimated_has_no_number():
    truth, each = np.repeat([0, 1, 2], 8), np.arange(24)
    time, event = pd.Series(each), pd.Series(1, each)
    for found in [
        estimates.calibration_slope(truth, proportional_odds(each / 5), each),
        estimates.calibration_slope(truth, proportional_odds(0 * each), each),
        estimates.calibration_slope(0 * truth, proportional_odds(each / 5), each),
        estimates.concordance_difference(0 * truth, each, -each, each),
        estimates.hazard_ratio(time, event, 0.0 * time),
        estimates.hazard_ratio(time, event, -time),
        estimates.hazard_ratio(time, event, pd.Series(truth), pd.Series(truth)),
        estimates.combine(np.full((2, 3), np.nan)),
    ]:
        assert np.isnan(found).all()


def test_perfect_and_identical_cohorts_still_leave_doubt():
    value, low, high = estimates.combine(np.array([[1, 0.85, 1]] * 3), "logit")
    assert 0.8 < low < 0.99 < value < high <= 1
    value, low, high = estimates.combine(np.array([[0.8, 0.7, 0.9]] * 2))
    assert (value, high - low) == pytest.approx((0.8, 0.2 / np.sqrt(2)))


def covered(intervals, truth):
    _, low, high = np.transpose(intervals)
    return np.mean((low <= truth) & (truth <= high))


def about_95(share, n):
    """Allow three standard errors of the simulation."""
    return abs(share - 0.95) < 3 * np.sqrt(0.95 * 0.05 / n)


def equal_rivals(random, n_patients, copies=1):
    truth = random.integers(3, size=n_patients)
    shared = truth + random.normal(size=n_patients)
    first, second = shared + random.normal(0, 0.7, (2, n_patients))
    columns = truth, first, second, np.arange(n_patients)
    return estimates.concordance_difference(*(column.repeat(copies) for column in columns))


@pytest.mark.parametrize("copies", [1, 3])
def test_an_equal_rival_is_called_different_in_a_twentieth(copies):
    random = np.random.default_rng(0)
    assert about_95(covered([equal_rivals(random, 60, copies) for _ in range(600)], 0), 600)


def test_the_slope_of_a_calibrated_model_is_covered():
    random, found = np.random.default_rng(0), []
    for _ in range(200):
        score = random.normal(2, 2, 100)
        truth = np.searchsorted([1, 3], score + logit(random.random(100)))
        found.append(estimates.calibration_slope(truth, proportional_odds(score), np.arange(100)))
    assert about_95(covered(found, 1), 200)


def test_a_score_that_only_follows_the_grade_has_no_hazard_within_grades():
    random, found = np.random.default_rng(0), []
    for _ in range(100):
        grade = random.integers(3, size=40)
        time, censoring = random.exponential([np.exp(-grade), np.ones(40)])
        columns = (
            np.minimum(time, censoring),
            time < censoring,
            grade + random.normal(size=40),
            grade,
        )
        found.append(estimates.hazard_ratio(*map(pd.Series, columns)))
    assert about_95(covered(found, 1), 100)


def test_the_summary_covers_the_mean_of_unlike_cohorts():
    random = np.random.default_rng(0)
    errors = random.uniform(0.1, 0.2, (1000, 4))
    effects = random.normal(1.2, np.hypot(errors, 0.25))
    rows = expit(effects[..., None] + errors[..., None] * [0, -1.96, 1.96])
    assert about_95(covered([estimates.combine(one, "logit") for one in rows], expit(1.2)), 1000)


def test_a_rivals_own_concordance_has_the_value_of_its_pairs():
    truth, score, groups = DATA["grade"].values, DATA["score"].values, DATA["patient"].values
    value, low, high = patients.concordance_interval(truth, score, groups)
    assert low < value == pytest.approx(patients.concordance(truth, score))
    assert value < high
