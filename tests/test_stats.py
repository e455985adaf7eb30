"""Tests, intervals and folds."""

import numpy as np
import pytest
import scipy.stats
from statsmodels.stats.multitest import multipletests

from ordlib import folds, stats

DIFFERENCES = np.random.default_rng(0).normal(0.3, 1, 30)


def test_paired_t_matches_scipy():
    expected = scipy.stats.ttest_1samp(DIFFERENCES, 0, alternative="greater")
    assert stats.paired_t(DIFFERENCES) == pytest.approx(tuple(expected))


def test_corrected_t_adds_the_ratio_of_test_to_training_samples():
    t = DIFFERENCES.mean() / np.sqrt(DIFFERENCES.var(ddof=1) * (1 / 30 + 1 / 2))
    assert stats.corrected_t(DIFFERENCES, 3) == pytest.approx((t, scipy.stats.t.sf(t, 29)))


def test_the_interval_ends_where_the_test_turns():
    low, _ = stats.interval(DIFFERENCES, 3)
    assert stats.corrected_t(DIFFERENCES - low, 3)[1] == pytest.approx(0.025)


def test_equal_scores_do_not_differ_by_rounding():
    assert stats.paired_t([0.1 + 0.2 - 0.3] * 5) == (0, 0.5)


def test_holm_matches_statsmodels():
    p = np.random.default_rng(0).random(20) ** 4
    assert np.allclose(stats.holm(p), multipletests(p, method="holm")[1])


def test_random_selections_have_no_stability():
    generator = np.random.default_rng(0)
    chosen = np.concatenate([generator.choice(500, 20, replace=False) for _ in range(100)])
    assert stats.stability(np.bincount(chosen), 100, 500) == pytest.approx(0, abs=0.005)


@pytest.mark.parametrize("seed", range(20))
def test_folds_spread_every_class_and_keep_groups_whole(seed):
    generator = np.random.default_rng(seed)
    n_samples, n_folds = generator.integers(12, 60), generator.integers(2, 11)
    codes = generator.integers(4, size=n_samples)
    counts = np.zeros((4, n_folds))
    np.add.at(counts, (codes, folds.stratified(codes, n_folds, generator)), 1)
    assert np.ptp(counts, axis=1).max() <= 1
    assert np.ptp(counts.sum(0)) <= 1

    groups = generator.integers(n_samples // 2, size=n_samples)
    fold = folds.stratified(codes, n_folds, generator, groups)
    assert all(len(set(fold[groups == group])) == 1 for group in groups)
    assert set(fold) == set(range(min(n_folds, len(set(groups)))))
