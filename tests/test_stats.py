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


def test_holm_agrees_with_statsmodels_on_ties_and_missing_values():
    p = np.random.default_rng(0).beta(0.1, 2, 30).round(3)
    p[[3, 11]] = np.nan
    np.testing.assert_array_equal(stats.holm(p), multipletests(p, method="holm")[1])


def test_holm_steps_down_and_never_falls():
    assert stats.holm([0.03, 0.01, 0.011, 0.9]) == pytest.approx([0.06, 0.04, 0.04, 0.9])
    assert len(stats.holm([])) == 0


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


def test_groups_of_unequal_size_fall_differently_yet_evenly():
    groups = np.repeat(range(12), range(5, 17))
    codes, generator = np.arange(len(groups)) % 3, np.random.default_rng(0)
    drawn = [folds.stratified(codes, 3, generator, groups) for _ in range(30)]
    assert len({(fold == fold[:, None]).tobytes() for fold in drawn}) > 25
    assert max(np.ptp(np.bincount(fold)) for fold in drawn) <= 16


def test_a_rare_class_in_mixed_groups_is_spread_over_the_folds():
    groups, codes = np.repeat(range(9), 10), np.arange(90) % 2
    codes[[0, 10, 20]] = 2
    for seed in range(20):
        fold = folds.stratified(codes, 3, np.random.default_rng(seed), groups)
        assert len(set(fold[codes == 2])) == 3


def test_folds_without_groups_are_those_of_stored_studies():
    fold = folds.stratified([0] * 5 + [1] * 4, 3, np.random.default_rng(0))
    assert fold.tolist() == [0, 2, 1, 0, 1, 2, 0, 1, 2]


def test_moments_leave_gaps_out_and_give_a_constant_no_deviation():
    generator = np.random.default_rng(0)
    values = generator.normal(1e6, 1, (400, 700))  # Wide enough for several blocks.
    values[generator.random(values.shape) < 0.2] = np.nan
    values[:, 0], values[:, 1], values[2:, 2] = 0.1, np.nan, np.nan
    moments = stats.Moments.of(values, np.arange(300))
    assert np.isnan(moments.deviations[:3]).all()
    assert moments.counts[:2].tolist() == [300, 0]
    assert moments.means[3:] == pytest.approx(np.nanmean(values[:300, 3:], 0), rel=1e-12)
    assert moments.deviations[3:] == pytest.approx(np.nanstd(values[:300, 3:], 0, ddof=1))
