import warnings
from fractions import Fraction
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT
from scipy.spatial.distance import cdist, pdist
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC, LinearSVC
from sklearn.utils.estimator_checks import check_estimator

from ordlib.classifiers import LABELS, THESIS, make, polr
from ordlib.classifiers.solvers import kernel as kernels
from ordlib.classifiers.solvers import odds_ridge
from ordlib.classifiers.solvers import svm as svm_solvers
from ordlib.classifiers.svm import replicate
from ordlib.datasets import synthetic_1
from ordlib.measures import cost_matrix

BUILT_ON_BAYES = ["OVO", "OVA", "OPC", "OPC-product", "CNB", "COVO"]


def reference(problem, name):
    return pd.read_csv(ROOT / "tests" / "reference" / problem / f"{name}.csv")


def split(problem):
    train, test = reference(problem, "train"), reference(problem, "test")
    return train.iloc[:, 1:].to_numpy(), train["y"].to_numpy(), test.iloc[:, 1:].to_numpy()


def draw(seed, n_classes=4, per_class=9, n_features=8, effect=0.6):
    generator = np.random.default_rng(seed)
    labels = generator.permutation(np.repeat(np.arange(n_classes), per_class))
    new = generator.integers(n_classes, size=15)
    slopes = effect * generator.normal(size=n_features)
    spreads = np.exp(generator.normal(size=n_features))
    features = np.r_[labels, new][:, None] * slopes
    features = (features + generator.normal(size=features.shape)) * spreads
    return features[: len(labels)], labels, features[len(labels) :]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("label", LABELS)
def test_scikit_learn_accepts_it(label):
    # Their default call is the least costly class, and one check wants the most probable.
    plain = {"costs": "constant", "balanced": False} if label in ("AUTO", "PANEL") else {}
    check_estimator(make(label, **plain))


@pytest.mark.parametrize("problem", "ab")
def test_naive_bayes_matches_klar(problem):
    features, labels, new = split(problem)
    expected, model = reference(problem, "nb"), make("NB").fit(features, labels)
    np.testing.assert_allclose(model.predict_proba(new), expected.iloc[:, 2:], atol=1e-10, rtol=0)
    assert (model.predict(new) == expected["pred"]).all()


@pytest.mark.parametrize("problem", "ab")
def test_svm_matches_the_exact_dual_solution(problem):
    features, labels, new = split(problem)
    objectives = reference(problem, "svm_objective").set_index("C")["objective"]
    for (gamma, cost), expected in reference(problem, "svm").groupby(["sigma", "C"]):
        model = make("SVM", C=cost, gamma=gamma, standardize=False).fit(features, labels)
        decisions = expected.filter(regex=r"^f\d")
        np.testing.assert_allclose(model.decision_function(new), decisions, atol=1e-5, rtol=0)
        assert (model.predict(new) == expected["pred"]).all()

        model.set_params(tol=1e-9).fit(features, labels)
        kernel = np.exp(-gamma * cdist(*[model.support_vectors_] * 2, "sqeuclidean"))
        values, own = model.decision_function(features), labels[:, None] == model.classes_
        slack = (values + ~own).max(1) - values[own]
        norm = np.trace(model.dual_coef_ @ kernel @ model.dual_coef_.T)
        assert norm / 2 + cost * slack.sum() == pytest.approx(objectives[cost], rel=1e-6)


@pytest.mark.parametrize("problem", "ab")
def test_ordinal_svm_matches_kernlab(problem):
    features, labels, new = split(problem)
    for (gamma, s, h, cost), expected in reference(problem, "osvm").groupby(
        ["sigma", "s", "h", "C"]
    ):
        model = make("OSVM", C=cost, gamma=gamma, s=s, h=h, standardize=False)
        decisions = model.fit(features, labels).replica_decisions(new)
        np.testing.assert_allclose(decisions, expected.filter(regex=r"^d\d"), atol=1e-5, rtol=0)
        assert (model.predict(new) == expected["pred"]).all()


@pytest.mark.parametrize("seed", range(4))
def test_ordinal_svm_is_a_plain_svm_on_the_replicas(seed):
    features, labels, new = draw(seed, n_classes=5)
    model = make("OSVM", gamma=0.05, s=seed + 1, h=1.5, standardize=False).fit(features, labels)
    plain = SVC(gamma=0.05, tol=1e-8).fit(*replicate(features, labels, s=seed + 1, h=1.5))
    replicas = replicate(new, np.full(len(new), 4), h=1.5)[0]
    expected = plain.decision_function(replicas).reshape(4, -1).T
    np.testing.assert_allclose(model.replica_decisions(new), expected, atol=1e-5)


def changed_by_rounding(model, features, labels, new):
    calls = model.fit(features, labels).predict(new)
    other = model.fit(np.nextafter(features, np.inf)[::-1], labels[::-1]).predict(new)
    return np.mean(calls != other)


@pytest.mark.parametrize("label", ["SVM", "OSVM"])
@pytest.mark.parametrize(("n_samples", "n_features"), [(1666, 2), (900, 1)])
def test_row_order_and_rounding_hardly_move_a_call(label, n_samples, n_features):
    data, rows = synthetic_1(), np.random.default_rng(0).permutation(2500)
    features, labels = data.expression.to_numpy()[rows, :n_features], data.codes[rows]
    problem = features[:n_samples], labels[:n_samples], features[1666:]
    assert changed_by_rounding(make(label), *problem) < 0.02


@pytest.mark.parametrize("model", [make("SVM"), make("SVM", C=0.01), make("OSVM")], ids=str)
@pytest.mark.parametrize("n_values", [1, 3, 4])
def test_exact_ties_are_settled_alike(model, n_values):
    labels, new = np.arange(60) % 4, 1.1 * np.arange(n_values)[:, None]
    for seed in range(4):
        features = np.random.default_rng(seed).choice(new, 60)
        assert changed_by_rounding(model, features, labels, new) == 0
        np.testing.assert_array_equal(
            model.predict_path(features, labels, new)[0], model.predict(new)
        )


@pytest.mark.parametrize("n_classes", range(2, 9))
def test_with_no_signal_the_call_is_not_left_to_rounding(n_classes):
    labels = np.arange(7 * n_classes) % n_classes
    features = np.ones((len(labels), 1))
    for model, expected in [
        (make("SVM"), 0),
        (make("POLR"), 0),
        (make("POLR", call="thresholds"), n_classes // 2),
    ]:
        assert model.fit(features, labels).predict([[1]]) == expected
    assert make("SVM").fit(features, labels).margin([[1]]) == 0


def test_svm_z_scores_as_r_does_and_its_margin_is_the_lead():
    features, labels, new = draw(1)
    centre, spread = features.mean(0), features.std(0, ddof=1)
    plain = make("SVM", gamma=0.1, standardize=False).fit((features - centre) / spread, labels)
    *_, second, first = np.sort(plain.decision_function((new - centre) / spread)).T
    margins = make("SVM", gamma=0.1).fit(features, labels).margin(new)
    np.testing.assert_allclose(margins, first - second, atol=1e-5)


def test_the_ridge_stays_near_the_exact_solution():
    data = synthetic_1(per_class=160)
    features, labels, new = data.expression[::2], data.codes[::2], data.expression[1::2]
    exact = make("SVM", ridge=0).fit(features, labels).decision_function(new)
    for ridge, least, most in (None, 1e-5, 2e-3), (0.003, 1e-3, 0.03):
        values = make("SVM", ridge=ridge).fit(features, labels).decision_function(new)
        assert least < abs(values - exact).max() < most


@pytest.mark.parametrize("label", ["SVM", "OSVM", "POLR"])
def test_a_solver_that_stops_short_says_so(label, monkeypatch):
    # Compiled code holds its limits as constants, so these run as Python.
    for module, names in (
        (svm_solvers, ["path", "crammer_singer", "replicated"]),
        (polr, ["feature_path", "newton"]),
    ):
        for name in names:
            monkeypatch.setattr(module, name, getattr(module, name).py_func)
    monkeypatch.setattr(svm_solvers, "_MOST_STEPS", 2)
    monkeypatch.setattr(odds_ridge, "MAX_ITERATIONS", 2)
    features, labels, new = draw(0, n_features=2)
    with pytest.warns(ConvergenceWarning):
        make(label).fit(features, labels)
    with pytest.warns(ConvergenceWarning):
        make(label).predict_path(features, labels, new)


@pytest.mark.parametrize("seed", range(40))
def test_kernel_width_uses_the_deciles_of_non_zero_distances(seed):
    generator = np.random.default_rng(seed)
    points = generator.normal(size=(generator.integers(2, 40), 2)) * 10.0 ** (seed % 7 - 2)
    pairs = pdist(np.r_[points.round(seed % 2 * 9), [[1e3, 0]]], "sqeuclidean")
    expected = np.mean(1 / np.quantile(pairs[pairs > 0], [0.1, 0.9]))
    guess = 10.0 ** generator.uniform(-6, 6, size=2)
    assert kernels.width(pairs, guess) == pytest.approx(expected, rel=1e-12)


def test_vectorised_exponential():
    distances = np.linspace(0, 500, 10_000)
    kernel = np.empty_like(distances)
    kernels.gaussian(distances, 0.3, kernel)
    np.testing.assert_allclose(kernel, np.exp(-0.3 * distances), rtol=1e-12)


@pytest.mark.parametrize("label", THESIS)
@pytest.mark.parametrize("seed", range(8))
def test_one_pass_gives_what_refitting_gives(label, seed):
    features, labels, new = draw(seed, n_classes=2 + seed % 4, n_features=14)
    labels = labels + (labels > 1) * (seed % 2)  # Some scales have a gap.
    if seed > 5:
        features[:, 2], features[:, 0] = 7.3, features[:, 0].round(1)
    refitted = [
        make(label).fit(features[:, :size], labels).predict(new[:, :size]) for size in range(1, 15)
    ]
    np.testing.assert_array_equal(make(label).predict_path(features, labels, new), refitted)


@pytest.mark.parametrize("label", BUILT_ON_BAYES)
def test_default_base_is_naive_bayes_fitted_to_each_problem(label):
    features, labels, new = draw(1, n_classes=5)
    explicit = make(label, base=make("NB"))
    assert not hasattr(explicit, "predict_path")
    expected = explicit.fit(features, labels).predict(new)
    np.testing.assert_array_equal(make(label).fit(features, labels).predict(new), expected)


@pytest.mark.parametrize("label", BUILT_ON_BAYES)
def test_any_base_with_probabilities(label):
    features, labels, _ = draw(2, n_classes=3, effect=3)
    model = make(label, base=LogisticRegression(max_iter=999)).fit(features, labels)
    assert model.score(features, labels) > 0.9
    with pytest.raises(ValueError, match="must give probabilities"):
        make(label, base=LinearSVC()).fit(features, labels)


def test_a_base_that_is_certain_gives_finite_odds():
    features, labels, new = draw(2)
    model = make("OPC", base=KNeighborsClassifier(1)).fit(features, labels)
    assert np.isfinite(model.log_odds(new)).all()
    nearest = KNeighborsClassifier(1).fit(features, labels).predict(new)
    np.testing.assert_array_equal(model.predict(new), nearest)


def test_a_circle_of_votes_goes_to_the_strongest(monkeypatch):
    model = make("OVO").fit(*draw(0, n_classes=3)[:2])
    # The pairs are 0-1, 0-2 and 1-2. Each class wins once, but in the last row 0 wins twice.
    odds = np.array([[1, -1, 5], [5, -1, 1], [1, -5, 1], [-1, -1, 9]])
    monkeypatch.setattr(model, "log_odds", lambda X: odds)
    assert model.predict(None).tolist() == [2, 1, 0, 0]


def test_combination_rules_follow_the_equations():
    features, labels, new = draw(3, n_classes=4, n_features=2)

    def chance(negative, positive):
        rows = np.isin(labels, [*negative, *positive])
        model = make("NB").fit(features[rows], np.isin(labels[rows], positive))
        return model.predict_proba(new)[:, 1]

    def fitted(label, **parameters):
        return make(label, **parameters).fit(features, labels)

    above = [chance(range(cut), range(cut, 4)) for cut in (1, 2, 3)]
    above = np.array([np.ones(15), *above, np.zeros(15)]).T
    variants = {
        "OPC": np.maximum(-np.diff(above), 0),
        "OPC-product": above[:, :-1] * (1 - above[:, 1:]),
    }
    for label, weights in variants.items():
        expected = weights / weights.sum(1, keepdims=True)
        np.testing.assert_allclose(fitted(label).predict_proba(new), expected, atol=1e-12)

    duels = np.array(
        [[chance([j], [i]) if i != j else np.zeros(15) for j in range(4)] for i in range(4)]
    )
    costs = np.array([[0, 1, 2, 3], [5, 0, 1, 2], [9, 5, 0, 1], [20, 9, 5, 0]])
    expected = {
        "OVO": (duels > 0.5).sum(1).argmax(0),
        "OVA": np.argmax([chance({0, 1, 2, 3} - {own}, [own]) for own in range(4)], axis=0),
    }
    for label, calls in expected.items():
        np.testing.assert_array_equal(fitted(label).predict(new), calls)
    assert (fitted("OVO", voting="max-wins").predict(new) == duels.max(1).argmax(0)).all()
    assert (fitted("COVO", costs=costs).predict(new) == (duels.sum(1).T @ costs).argmin(1)).all()
    risks = fitted("NB").predict_proba(new) @ costs
    assert (fitted("CNB", costs=costs).predict(new) == risks.argmin(1)).all()
    assert (risks.argmin(1) != (fitted("NB").predict_proba(new) @ costs.T).argmin(1)).any()


def test_covo_settles_saturated_ties_alike_at_both_ends():
    labels = np.repeat(range(4), 5)
    features = (100 * labels + np.tile(range(5), 4))[:, None]
    assert list(make("COVO").fit(features, labels).predict(features[::5])) == [1, 1, 2, 2]


@pytest.mark.parametrize("n_classes", [3, 4, 5, 6])
@pytest.mark.parametrize("costs", ["linear", "linear/quadratic"])
def test_covo_gives_the_call_of_exact_arithmetic(n_classes, costs):
    features, labels, _ = draw(6, n_classes, per_class=8)
    model, matrix = make("COVO", costs=costs).fit(features, labels), cost_matrix(n_classes, costs)
    new = np.random.default_rng(0).normal(0, 5, (200, features.shape[1]))
    for call, odds in zip(model.predict(new), model.log_odds(new).clip(-700, 700), strict=True):
        weights = np.zeros(n_classes, object)
        for pair, duel in zip(combinations(range(n_classes), 2), odds, strict=True):
            doubt = Fraction(expit(-abs(duel)))
            weights[list(pair)] += [doubt, 1 - doubt] if duel > 0 else [1 - doubt, doubt]
        risks = weights @ matrix.astype(int).astype(object)
        assert risks[call] == risks.min()


@pytest.mark.parametrize("label", LABELS)
@pytest.mark.parametrize("n_classes", [2, 20])
def test_two_to_twenty_classes(label, n_classes):
    features, labels, _ = draw(4, n_classes, per_class=8, effect=3)
    error = abs(make(label).fit(features, labels).predict(features) - labels).mean()
    assert error < 0.6 * abs(labels - np.median(labels)).mean()


@pytest.mark.parametrize("label", THESIS)
def test_offset_and_constant_features_change_nothing(label):
    features, labels, new = draw(5)
    expected = make(label).fit(features, labels).predict(new)
    shifted = make(label).fit(features + 1e6, labels).predict(new + 1e6)
    padded = make(label).fit(np.c_[features, [0.1] * 36], labels).predict(np.c_[new, [3.0] * 15])
    np.testing.assert_array_equal([shifted, padded], [expected, expected])


@pytest.mark.parametrize("label", ["NB", "OVA", "OPC", "OPC-product", "POLR"])
def test_probabilities_are_valid_with_a_gene_at_its_floor(label):
    features, labels, new = draw(6)
    features[labels == 0, 0] = 2.0
    expected = make(label).fit(features, labels).predict_proba(np.r_[new, 30 * new])
    assert np.isfinite(expected).all() and expected.min() >= 0
    np.testing.assert_allclose(expected.sum(1), 1)
    huge = np.r_[1, 1e9, np.ones(6)]  # Another gene's variance must not move this one's floor.
    actual = make(label).fit(features * huge, labels).predict_proba(np.r_[new, 30 * new] * huge)
    np.testing.assert_allclose(actual, expected, atol=1e-6)


def test_order_comes_from_an_ordered_categorical():
    features, labels, new = draw(7, n_classes=3)
    names = np.array(["low", "medium", "high"])
    ordered = pd.Series(pd.Categorical(names[labels], names, ordered=True))
    expected = names[make("OPC").fit(features, labels).predict(new)]
    with pytest.warns(UserWarning, match="low < medium < high, but scikit-learn.*codes"):
        np.testing.assert_array_equal(make("OPC").fit(features, ordered).predict(new), expected)
    with warnings.catch_warnings(action="error"):  # Sorted already, or with no columns to misread.
        make("OPC").fit(features, ordered.cat.rename_categories(list("abc")))
        make("OVO").fit(features, ordered)
    with pytest.warns(UserWarning, match="alphabetical order: high < low < medium"):
        make("OPC").fit(features, names[labels])


def test_costs_span_a_gap_in_the_scale():
    features, labels, _ = draw(8, n_classes=3)
    model = make("CNB", costs="quadratic").fit(features, np.array([0, 1, 3])[labels])
    np.testing.assert_array_equal(model.costs_, [[0, 1, 9], [1, 0, 4], [9, 4, 0]])


@pytest.mark.parametrize(
    ("label", "parameters"),
    [
        ("SVM", {"C": 0}),
        ("SVM", {"ridge": -1}),
        ("POLR", {"call": "median"}),
        ("OSVM", {"gamma": "scale"}),
        ("OVO", {"voting": "most"}),
        ("OPC", {"variant": "sum"}),
        ("CNB", {"costs": "cubic"}),
        ("COVO", {"costs": [[0, 1], [1, 0]]}),
        ("KNN", {}),
    ],
)
def test_bad_parameters_are_refused(label, parameters):
    with pytest.raises(ValueError):
        make(label, **parameters).fit(*draw(9)[:2])
