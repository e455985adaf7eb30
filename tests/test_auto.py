"""AUTO, PANEL and ENET's search: calibrated, modest on noise, and steady under rounding."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning

from ordlib import measures
from ordlib.classifiers import enet, make
from ordlib.classifiers.solvers import auto_ridge
from ordlib.datasets.simulated import expression_like


@pytest.fixture(scope="module")
def halves():
    cohort = expression_like([1200, 600, 200], 300, 40, effect=1.5)
    X, y, known = cohort.expression.to_numpy(), cohort.codes, np.arange(2000) % 10 == 0
    return X[known], y[known], X[~known], y[~known]


@pytest.mark.parametrize("label", ["AUTO", "PANEL"])
def test_probabilities_are_calibrated_on_new_samples(label, halves):
    X, y, new, truth = halves
    above = 1 - make(label).fit(X, y).predict_proba(new)[:, 0]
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


@pytest.mark.parametrize("label", ["AUTO", "PANEL"])
def test_replicates_of_noise_do_not_make_it_sure(label):
    generator, patients = np.random.default_rng(0), np.arange(120) // 2
    X = generator.normal(size=(60, 500))[patients] + generator.normal(0, 0.1, (120, 500))
    new = generator.normal(size=(200, 500))
    leaky, sound = (
        make(label).fit(X, patients % 3, groups).predict_proba(new).max(1).mean()
        for groups in (None, patients)
    )
    assert sound < 0.45 < leaky


def planted(seed, n_samples=60, n_features=300):
    generator, y = np.random.default_rng(seed), np.arange(n_samples) % 3
    X = generator.normal(size=(n_samples, n_features)) * generator.uniform(0.5, 2, n_features)
    X[:, :6] += np.outer(y, [2, -2, 2, -2, 2, -2])
    return X, y


@pytest.mark.parametrize("n_heavy", [5, 700])  # Solved over genes, and over samples in two blocks.
def test_a_member_is_the_ridge_regression_of_the_textbook(n_heavy):
    X, y = planted(0, n_features=800)
    X[0, :50], held = 100, np.arange(60) >= 48
    split = auto_ridge.Splitter(X, y[None].astype(float)).split(held)
    z = ((X - X[~held].mean(0)) / X[~held].std(0)).clip(-3, 3)
    z -= z[~held].mean(0)
    assert_allclose(np.c_[split.training, split.held_out], z.T, atol=1e-5)

    weights = np.r_[np.linspace(1, 0.1, n_heavy), np.full(800 - n_heavy, 0.04)]
    heavy, light = np.hsplit(z[~held] * weights, [n_heavy])
    duals = auto_ridge.ridge(split, split.targets[0], weights)
    for share, dual in zip(auto_ridge.PENALTIES, duals, strict=True):
        diagonal = (share * np.sum(heavy**2) + (share + 1) * np.sum(light**2)) / 48
        assert_allclose((heavy @ heavy.T + diagonal * np.eye(48)) @ dual, y[~held] - 1, atol=1e-4)


def test_held_out_samples_teach_a_split_nothing():
    (X, y), held = planted(1), np.arange(60) < 12
    X[:, 9] = 0.1
    changed = np.where(held[:, None], 5 + 3 * X[::-1], X)
    first, second = (
        auto_ridge.Splitter(values, labels[None].astype(float)).split(held)
        for values, labels in [(X, y), (changed, np.where(held, 2 - y, y))]
    )
    assert first.spread[9] == second.spread[9] == 0
    for one, other in zip(*map(auto_ridge.fit_members, (first, second)), strict=True):
        assert_allclose(one, other, atol=1e-5)


@pytest.mark.parametrize("label", ["AUTO", "PANEL", "ENET"])
@pytest.mark.parametrize("seed", range(3))
def test_rounding_changes_no_gene_and_no_call(label, seed):
    # Another order of the genes reorders every sum, as another processor does.
    (X, y), new = planted(seed, n_features=1200), planted(9, n_features=1200)[0]
    order = np.random.default_rng(seed).permutation(1200)
    first, second = make(label).fit(X, y), make(label).fit(1e30 * (X[:, order] + 1e6), y)
    moved = 1e30 * (new[:, order] + 1e6)
    assert_allclose(first.predict_proba(new), second.predict_proba(moved), atol=2e-5)
    assert_array_equal(first.predict(new), second.predict(moved))
    assert_array_equal(first.signature_, order[second.signature_])
    assert_array_equal(first.support_, np.sort(order[second.support_]))


@pytest.mark.parametrize("label", ["AUTO", "PANEL"])
def test_constant_features_give_the_class_shares(label):
    model = make(label).fit(np.full((12, 3), 0.1), np.repeat(range(3), [2, 4, 6]))
    assert_allclose(model.predict_proba([[5, 5, 5]]), [[1 / 6, 2 / 6, 3 / 6]])
    assert not len(model.support_) and not len(model.signature_)


@pytest.mark.parametrize("label", ["AUTO", "PANEL", "ENET"])
def test_bad_groups_are_refused(label):
    with pytest.raises(ValueError, match="one for each sample"):
        make(label).fit(*planted(0), groups=[1, 2])
    with pytest.raises(ValueError, match="at least two patients"):
        make(label).fit(*planted(0), groups=np.zeros(60))


@pytest.mark.parametrize(("asked", "size"), [(None, 10), (0, 10), (1, 1), (6, 6), (999, 299)])
def test_a_panel_has_the_genes_asked_for_and_no_constant_one(asked, size):
    X, y = planted(2)
    X[:, 7] = 4.2
    model = make("PANEL", max_features=asked).fit(X, y)
    assert len(model.support_) == size and 7 not in model.support_
    assert model.coef_[:6].astype(bool).sum() == min(size, 6)
    assert (model.coef_[:6] * [1, -1, 1, -1, 1, -1] >= 0).all()


@pytest.mark.parametrize("size", [-1, 2.5, "ten", True])
def test_a_bad_panel_size_is_named(size):
    with pytest.raises(ValueError, match="max_features"):
        make("PANEL", max_features=size).fit(*planted(0))


def test_a_panel_passes_over_a_gene_that_hardly_varies():
    X, y = planted(3)
    X[:, 6] = X[:, 0] / 100 + y / 100
    assert 6 not in make("PANEL", max_features=6).fit(X, y).support_


def test_a_panel_chosen_from_noise_is_not_sure():
    generator, y = np.random.default_rng(0), np.arange(60) % 3
    sure = [
        make("PANEL").fit(X[:60], y).predict_proba(X[60:]).max(1).mean()
        for X in generator.normal(size=(5, 160, 1000))
    ]
    assert np.mean(sure) < 0.42


@pytest.mark.parametrize("label", ["PANEL", "ENET"])
def test_the_formula_gives_the_probabilities(label):
    model, new = make(label).fit(*planted(4)), 3 * planted(5)[0]
    weights, bounds, thresholds = model.formula()
    below = expit(thresholds - (new.clip(*bounds) @ weights)[:, None])
    assert_allclose(model.predict_proba(new).cumsum(1)[:, :-1], below, atol=1e-12)


@pytest.mark.parametrize("seed", range(3))
def test_enet_stops_early_at_the_penalty_that_the_whole_search_finds(seed, monkeypatch):
    X, y = planted(seed)
    X[:, 1:6] = X[::-1, 11:16]
    early = make("ENET").fit(X, y)
    monkeypatch.setattr(enet, "PATIENCE", 0)
    whole = make("ENET").fit(X, y)
    assert len(early.alphas_) < len(whole.alphas_) == 20
    assert early.alpha_ == whole.alphas_[whole.losses_.argmin()]
    assert_array_equal(early.coef_, whole.coef_)


def test_a_solver_that_does_not_converge_says_so():
    with pytest.warns(ConvergenceWarning, match="did not converge"):
        enet.elastic_net_path(*planted(0, 12, 8), [0.05], tolerance=0)
