"""AUTO: calibrated on new samples, modest on noise, and true to its rule for the call."""

import numpy as np
import pytest

from ordlib import measures
from ordlib.classifiers import make
from ordlib.datasets.simulated import expression_like


@pytest.fixture(scope="module")
def halves():
    cohort = expression_like([1200, 600, 200], 300, 40, effect=1.5)
    X, y, known = cohort.expression.to_numpy(), cohort.codes, np.arange(2000) % 10 == 0
    return X[known], y[known], X[~known], y[~known]


def test_probabilities_are_calibrated_on_new_samples(halves):
    X, y, new, truth = halves
    above = 1 - make("AUTO").fit(X, y).predict_proba(new)[:, 0]
    assert above.std() > 0.2
    for part in np.array_split(above.argsort(), 4):
        assert above[part].mean() == pytest.approx((truth[part] > 0).mean(), abs=0.1)


def test_the_balanced_call_serves_amae_and_the_other_mae(halves):
    X, y, new, truth = halves
    balanced, plain = (
        measures.confusion(truth, make("AUTO", balanced=flag).fit(X, y).predict(new), 3)
        for flag in (True, False)
    )
    assert measures.amae(balanced) < measures.amae(plain)
    assert measures.mae(plain) < measures.mae(balanced)


def test_the_call_has_the_least_expected_cost(halves):
    X, y, new, _ = halves
    model = make("AUTO", costs="linear/quadratic", balanced=False).fit(X, y)
    risks = model.predict_proba(new) @ np.array([[0, 1, 2], [1, 0, 1], [4, 1, 0]])
    assert (model.predict(new) == risks.argmin(1)).all()


def test_replicates_of_noise_do_not_make_it_sure():
    generator, patients = np.random.default_rng(0), np.arange(120) // 2
    X = generator.normal(size=(60, 500))[patients] + generator.normal(0, 0.1, (120, 500))
    new = generator.normal(size=(200, 500))
    leaky, sound = (
        make("AUTO").fit(X, patients % 3, groups).predict_proba(new).max(1).mean()
        for groups in (None, patients)
    )
    assert sound < 0.45 < leaky
