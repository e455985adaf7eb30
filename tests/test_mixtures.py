"""The generators of the rejection study give the distributions that they state."""

import numpy as np
import pytest

from ordlib.datasets import mixtures


def test_the_pure_problem_has_its_means_spreads_and_blocks():
    problem = mixtures.pure(blocks=4, equal_spread=False)
    X, codes = problem.draw(20_000, np.random.default_rng(0), features=[0, 4, 5, 399])
    for code, mean, spread in [(0, -1, 3), (1, 1, 1.5)]:
        own = X[codes == code]
        assert own.mean(0) == pytest.approx([mean] * 3 + [0], abs=0.08)
        assert own.std(0) == pytest.approx([spread] * 3 + [3], rel=0.03)
        assert np.corrcoef(own.T)[0] == pytest.approx([1, 0.5, 0, 0], abs=0.03)


@pytest.mark.parametrize("gaussians", [1, 2])
def test_a_fitted_problem_imitates_the_best_genes(gaussians):
    generator, codes = np.random.default_rng(0), np.arange(200) % 2
    values = generator.normal(size=(200, 50))
    values[:, 17] += 4 * codes
    X, drawn = mixtures.fitted(values, codes, gaussians).draw(5000, generator)
    gene = values[:, 17] / values[:, 17].std()
    gaps = X[drawn == 1].mean(0) - X[drawn == 0].mean(0)
    assert X.shape == (10_000, 400)
    assert gaps[0] == pytest.approx(gene[1::2].mean() - gene[::2].mean(), abs=0.05)
    assert abs(gaps[10:]).max() < 0.1


def test_the_ridge_and_the_number_of_genes_can_be_chosen():
    values, codes = np.random.default_rng(0).normal(size=(60, 50)), np.arange(60) % 2
    light, heavy = (mixtures.fitted(values, codes, genes=20, ridge=r) for r in (0.003, 0.1))
    added = heavy.classes[0].covariances[0] - light.classes[0].covariances[0]
    assert added == pytest.approx(0.097 * np.eye(20))
    with pytest.raises(ValueError, match="a ridge above 0"):
        mixtures.fitted(values, codes, ridge=0)
