import numpy as np
import pandas as pd
import pytest
from helpers import memory_under
from scipy import stats
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from ordlib.datasets.simulated import expression_like, gaussian_classes, synthetic_1, synthetic_2


@pytest.mark.parametrize(
    ("draw", "f1", "f2", "spread"),
    [
        (synthetic_1, [5, 6, 7, 8, 5], [5, 6, 7, 8, 5], 1.5),
        (synthetic_2, [2, 2.5, 3, 3.5, 4], [5, 4, 5.5, 4, 5], 0.5),
    ],
)
def test_synthetic_sets_follow_the_table_of_the_supplement(draw, f1, f2, spread):
    cohort = draw(per_class=10_000)
    by_class = cohort.expression.groupby(cohort.codes)
    four_standard_errors = 4 * spread / 100
    np.testing.assert_allclose(by_class.mean(), np.c_[f1, f2], atol=four_standard_errors)
    np.testing.assert_allclose(by_class.std(), spread, atol=four_standard_errors)
    assert by_class["f1"].corr(cohort.expression["f2"]).abs().max() < 0.04
    assert draw().labels.value_counts().to_dict() == dict.fromkeys([1, 2, 3, 4, 5], 500)


@pytest.mark.parametrize(
    "draw", [synthetic_1, synthetic_2, lambda seed: expression_like([5, 6, 7], 30, seed=seed)]
)
def test_the_seed_decides_the_draw(draw):
    pd.testing.assert_frame_equal(draw(seed=3).expression, draw(seed=3).expression)
    assert not np.allclose(draw(seed=3).expression, draw(seed=4).expression)


def test_a_class_is_shared_among_its_points():
    cohort = gaussian_classes([[0], [[10], [10], [20]]], spread=0.01, per_class=30)
    assert cohort.expression["f1"].round().value_counts().to_dict() == {0: 30, 10: 20, 20: 10}


def test_more_than_nine_classes_keep_their_order():
    cohort = gaussian_classes([[mean] for mean in range(12)], spread=0.01, per_class=5)
    assert cohort.classes == list(range(1, 13))
    np.testing.assert_array_equal(cohort.expression["f1"].round(), cohort.codes)


def test_genes_behave_as_their_names_say():
    cohort = expression_like([1000, 1000, 1000], n_features=240, n_informative=40)
    genes = (cohort.expression - cohort.expression.mean()) / cohort.expression.std()
    low, middle, high = (genes[cohort.codes == code].mean() for code in range(3))
    monotone = (middle - low) * (high - middle) > 0
    assert monotone.filter(like="monotone").tolist() == [True] * 30
    assert monotone.filter(like="peaked").tolist() == [False] * 10
    assert set(np.sign(high - low).filter(like="monotone")) == {-1, 1}
    assert (high - low).filter(regex="module|noise|peaked").abs().max() < 0.2

    def typical_correlation(role):
        return np.median(genes.filter(like=role).corr().abs())

    assert typical_correlation("module") > 0.2
    assert typical_correlation("noise") < 0.03


def test_without_an_effect_the_f_test_finds_nothing_but_chance():
    cohorts = [expression_like([20, 20, 20], 1, effect=0, seed=seed) for seed in range(100)]
    p_values = [
        stats.f_oneway(*cohort.expression.to_numpy().reshape(3, 20)).pvalue for cohort in cohorts
    ]
    assert stats.kstest(p_values, "uniform").pvalue > 0.01


@pytest.mark.parametrize(("effect", "lowest", "highest"), [(1, 0.5, 0.65), (0, 0.28, 0.39)])
def test_three_classes_are_as_hard_as_a_real_cohort(effect, lowest, highest):
    grader = make_pipeline(SelectKBest(k=30), GaussianNB())
    cohorts = [expression_like([68, 126, 55], 2000, effect=effect, seed=seed) for seed in range(4)]
    scores = [
        cross_val_score(grader, each.expression.to_numpy(), each.codes, scoring="balanced_accuracy")
        for each in cohorts
    ]
    assert lowest < np.mean(scores) < highest


def test_a_large_cohort_is_not_held_many_times_over():
    with memory_under(2.5 * 600 * 5000 * 8):
        expression_like([200, 200, 200], 5000)


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: gaussian_classes([(0, 0), (1, 1, 1)], 1), "same length"),
        (lambda: gaussian_classes([(0, 0), (1, 1)], 0), "spread"),
        (lambda: gaussian_classes([(0, 0)], 1), "two or more classes"),
        (lambda: synthetic_1(per_class=0), "samples in each"),
        (lambda: expression_like([5, 0, 5], 10), "samples in each"),
        (lambda: expression_like([5, 5], 0), "n_features"),
        (lambda: expression_like([5, 5], 10, n_informative=11), "n_informative"),
    ],
)
def test_impossible_requests_are_refused(draw, message):
    with pytest.raises(ValueError, match=message):
        draw()
