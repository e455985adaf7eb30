"""Measures against the thesis's worked examples, scikit-learn, and their definitions."""

from itertools import permutations

import numpy as np
import pytest
from sklearn import metrics

from ordlib import measures

EXAMPLE = np.array([[3, 5, 1, 0], [2, 2, 3, 1], [0, 4, 1, 2], [1, 2, 1, 0]])


def calls(seed):
    generator = np.random.default_rng(seed)
    n_classes = int(generator.integers(2, 7))
    truth = np.append(np.arange(n_classes), generator.integers(n_classes, size=25))
    return truth, generator.integers(n_classes, size=len(truth)), n_classes


def test_the_thesis_s_examples():
    assert measures.m_cd(EXAMPLE, "quadratic") == pytest.approx(1 - 42 / 177)
    assert measures.r_int(measures.confusion([0, 0, 1, 2], [1, 0, 1, 2], 3)) == pytest.approx(6 / 7)


@pytest.mark.parametrize("seed", range(10))
def test_measures_match_scikit_learn(seed):
    truth, called, n_classes = calls(seed)
    counts = measures.confusion(truth, called, n_classes)
    assert (counts == metrics.confusion_matrix(truth, called)).all()
    per_class = [abs(called - truth)[truth == code].mean() for code in range(n_classes)]
    for measure, expected in {
        measures.accuracy: metrics.accuracy_score(truth, called),
        measures.balanced_accuracy: metrics.balanced_accuracy_score(truth, called),
        measures.mae: metrics.mean_absolute_error(truth, called),
        measures.amae: np.mean(per_class),
        measures.quadratic_kappa: metrics.cohen_kappa_score(truth, called, weights="quadratic"),
    }.items():
        assert measure(counts) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(10))
def test_r_int_counts_the_pairs_kept_in_order(seed):
    truth, called, n_classes = calls(seed)
    pairs = list(permutations(range(len(truth)), 2))
    first, second = ({(i, j) for i, j in pairs if y[i] <= y[j]} for y in (truth, called))
    expected = len(first & second) / np.sqrt(len(first) * len(second))
    assert measures.r_int(measures.confusion(truth, called, n_classes)) == pytest.approx(expected)


def test_costs_have_the_truth_in_their_rows():
    too_high, too_low = [[0, 0, 1], [0] * 3, [0] * 3], [[0] * 3, [0] * 3, [1, 0, 0]]
    costs = measures.cost_matrix(3, "linear/quadratic")
    assert ((too_high * costs).sum(), (too_low * costs).sum()) == (2, 4)
    one_too_high = [[0, 1, 0], [0] * 3, [0] * 3]
    assert measures.m_cd(one_too_high, costs) == pytest.approx(1 - 1 / 2)
    assert measures.m_cd(one_too_high, costs.T) == pytest.approx(1 - 1 / 4)


def test_constant_costs_give_accuracy():
    assert measures.m_cd(EXAMPLE, "constant") == pytest.approx(measures.accuracy(EXAMPLE))
    balanced = measures.m_cd(EXAMPLE, "constant", balanced=True)
    assert balanced == pytest.approx(measures.balanced_accuracy(EXAMPLE))


def test_a_class_absent_from_a_fold_is_a_step_but_not_averaged():
    counts = measures.confusion([0, 0, 2, 2], [0, 1, 2, 0], 3)
    assert measures.balanced_accuracy(counts) == 0.5
    assert measures.amae(counts) == 0.75


@pytest.mark.parametrize("name", measures.of_confusion())
def test_a_stack_gives_each_matrix_s_value(name):
    stack = np.random.default_rng(0).integers(5, size=(2, 3, 4, 4))
    measure = measures.of_confusion("quadratic")[name]
    assert np.allclose(measure(stack), [[measure(matrix) for matrix in row] for row in stack])


def test_ranked_probability_score_punishes_far_mass_more():
    score = measures.ranked_probability_score
    assert [score([0], [row]) for row in np.eye(3)] == [0, 0.5, 1]
    truth, chance = [0, 1, 1], np.array([0.2, 0.9, 0.4])
    two_classes = score(truth, np.column_stack([1 - chance, chance]))
    assert two_classes == pytest.approx(metrics.brier_score_loss(truth, chance))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: measures.accuracy([[1, 2, 3]]), "square"),
        (lambda: measures.m_cd(np.zeros((2, 2))), "not only zeros"),
        (lambda: measures.m_cd(EXAMPLE, "cubic"), "Unknown costs"),
        (lambda: measures.m_cd(EXAMPLE, np.ones((3, 3))), "4 classes"),
        (lambda: measures.confusion([0, 3], [0, 1], 3), "from 0 to 2"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("counts", [[5, 20, 3, 9], [4, 0, 4]])
def test_no_skill_is_the_best_score_of_any_constant_answer(counts):
    truth, n_classes = np.repeat(range(len(counts)), counts), len(counts)
    constants = measures.confusion(truth, np.c_[:n_classes].repeat(len(truth), 1), n_classes)
    for name, measure in measures.of_confusion("quadratic").items():
        best = min if name in ("mae", "amae") else max
        assert measures.no_skill(counts, name, "quadratic") == best(measure(constants))
    shares = np.tile(np.divide(counts, len(truth)), (len(truth), 1))
    expected = measures.ranked_probability_score(truth, shares)
    assert measures.no_skill(counts, "ranked_probability_score") == pytest.approx(expected)


def test_the_call_of_least_cost_is_the_median_and_rounding_settles_no_tie():
    probabilities = np.array([[0.4, 0.2, 0.05, 0.35], [0.25, 0.25 - 1e-14, 0.25 + 1e-14, 0.25]])
    assert measures.least_cost(probabilities, measures.cost_matrix(4)).tolist() == [1, 1]
    assert measures.least_cost(probabilities[0], measures.cost_matrix(4, "constant")) == 0
