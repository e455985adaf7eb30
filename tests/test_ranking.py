"""The filter and the rankings, against R and against each fold computed alone."""

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT
from scipy.stats import spearmanr

from ordlib import folds, ranking


def problem(seed=0):
    generator = np.random.default_rng(seed)
    codes = generator.permutation(np.arange(45) % 3)
    return generator.normal(size=(45, 300)) + np.outer(codes, generator.normal(0, 0.3, 300)), codes


@pytest.mark.parametrize("name", "ab")
def test_scores_and_filter_match_r(name):
    folder = ROOT / "tests" / "reference" / name
    X, expected = pd.read_csv(folder / "train.csv"), pd.read_csv(folder / "features.csv")
    codes = X.pop("y") - 1
    assert np.allclose(ranking.scores(X, codes), expected["F"], rtol=1e-9, atol=0)
    assert np.allclose(ranking.scores(X, codes, "monotonous"), abs(expected["r"]), 1e-9, 0)
    passing = expected[expected["p"] < 0.05]
    assert ranking.rank(X, codes).tolist() == passing.sort_values("F").index[::-1].tolist()
    by_trend = passing.sort_values("r", key=abs).index[::-1].tolist()
    assert ranking.rank(X, codes, "monotonous").tolist() == by_trend


def test_spearman_matches_scipy_with_ties():
    X, codes = problem()
    X = X[:, :20].round()
    expected = [abs(spearmanr(column, codes).statistic) for column in X.T]
    assert np.allclose(ranking.scores(X, codes, "spearman"), expected)


@pytest.mark.parametrize("name", ranking.RANKINGS)
def test_constants_are_never_selected_and_an_offset_changes_nothing(name):
    X, codes = problem()
    constants = np.tile(np.random.default_rng(1).normal(size=100) * 1e3, (45, 1))
    padded = ranking.rank(np.hstack([constants, X + 1e6]), codes, name)
    assert (padded - 100).tolist() == ranking.rank(X, codes, name).tolist()


@pytest.mark.parametrize("name", ranking.RANKINGS)
@pytest.mark.parametrize("seed", range(3))
def test_each_inner_fold_is_ranked_as_if_its_samples_did_not_exist(name, seed):
    X, codes = problem(seed)
    generator = np.random.default_rng(seed)
    X[generator.random(X.shape) < 0.1] = np.nan
    rows = np.arange(5, 45)
    inner = folds.stratified(codes[rows], 4, generator)
    screen = ranking.Screen(X, codes, rows, inner)
    for fold in range(4):
        known = rows[inner != fold]
        filled = pd.DataFrame(X[known]).fillna(pd.DataFrame(X[known]).mean())
        assert (
            screen.order(name, fold).tolist() == ranking.rank(filled, codes[known], name).tolist()
        )


def test_with_nothing_passing_the_best_feature_is_kept():
    X = [[0, 1.0], [1, 0.0], [0, 1.1], [1, 0.2]]
    assert ranking.rank(X, [0, 0, 1, 1]).tolist() == [1]


def test_genes_with_no_trend_tie_whatever_their_last_bits():
    codes, generator = np.arange(30) % 3, np.random.default_rng(0)
    peaks = 0.1 * (codes == 1)[:, None] + np.repeat(generator.normal(0, 0.01, (10, 8)), 3, axis=0)
    nudged = peaks * (1 + 4e-16 * generator.integers(-1, 2, peaks.shape))
    assert ranking.rank(nudged, codes, "monotonous").tolist() == list(range(8))
