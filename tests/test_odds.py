import numpy as np
import pytest
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from statsmodels.miscmodels.ordinal_model import OrderedModel
from test_classifiers import draw, reference, split

from ordlib.classifiers import enet, make
from ordlib.classifiers.enet import elastic_net_path
from ordlib.classifiers.polr import fit_ridge
from ordlib.classifiers.solvers.odds_likelihood import null_thresholds
from ordlib.classifiers.solvers.odds_ridge import feature_path

pytestmark = pytest.mark.filterwarnings("error")


def close(actual, expected, tolerance):
    np.testing.assert_allclose(actual, np.asarray(expected, dtype=float), atol=tolerance, rtol=0)


def log_likelihood(model, features, labels):
    return model.log_posterior(features)[labels[:, None] == model.classes_].sum()


def violation(features, labels, thresholds, coefficients, alpha, l1_ratio):
    """The worst optimality condition for z-scored features, from the textbook formulas."""
    distances = np.r_[-np.inf, thresholds, np.inf] - (features @ coefficients)[:, None]
    own = labels[:, None] == np.arange(len(thresholds) + 1)
    upper, lower = expit(distances[:, 1:][own]), expit(distances[:, :-1][own])
    rises = upper * (1 - upper) / (upper - lower), lower * (1 - lower) / (upper - lower)
    by_threshold = (rises[0] @ own)[:-1] - (rises[1] @ own)[1:]
    scaled, spread = coefficients * features.std(0), features.std(0)
    slopes = (1 - upper - lower) @ (features - features.mean(0)) / spread / len(labels)
    slopes += alpha * (1 - l1_ratio) * scaled
    lasso = alpha * l1_ratio
    excess = np.where(scaled == 0, abs(slopes) - lasso, abs(slopes + lasso * np.sign(scaled)))
    return max(excess.max(), abs(by_threshold).max() / len(labels))


def test_polr_matches_mass():
    features, labels, new = split("a")
    model = make("POLR", alpha=0, standardize=False).fit(features, labels)
    fitted, expected = reference("a", "polr_fit")["value"].to_numpy(), reference("a", "polr")
    close(np.r_[model.coef_, model.thresholds_], fitted[:-1], 1e-5)
    close(log_likelihood(model, features, labels), fitted[-1], 1e-8)
    close(model.predict_proba(new), expected.iloc[:, 2:], 1e-6)
    assert (model.predict(new) == expected["pred"]).all()


@pytest.mark.parametrize("n_classes", [2, 3, 7])
def test_polr_matches_statsmodels(n_classes):
    features, labels, new = draw(n_classes, n_classes, per_class=30, n_features=3, effect=0.4)
    theirs = OrderedModel(labels, features, distr="logit").fit(method="newton", disp=False)
    model = make("POLR", alpha=0).fit(features, labels)
    close(model.coef_, theirs.params[:3], 1e-5)
    close(model.predict_proba(new), theirs.predict(new), 1e-6)


@pytest.mark.parametrize("problem", "ab")
def test_penalised_polr_matches_ordinalnet(problem):
    features, labels, new = split(problem)
    calls = reference(problem, "ordinalnet").groupby(["alpha", "lambda"])
    for _, row in reference(problem, "ordinalnet_fit").iterrows():
        ratio, alpha, coefficients = row["alpha"], row["lambda"], -row.filter(regex=r"^x\d")
        model = make("POLR", alpha=alpha, l1_ratio=ratio, standardize=False).fit(features, labels)
        close(model.coef_, coefficients, 1e-5)
        close(model.thresholds_, row.filter(like="intercept"), 1e-5)
        assert ((model.coef_ == 0) == (coefficients == 0)).all()
        loglik = log_likelihood(model, features, labels)
        close(loglik, row["loglik"], 1e-5)
        penalty = ratio * abs(model.coef_).sum() + (1 - ratio) / 2 * model.coef_ @ model.coef_
        close(alpha * penalty - loglik / len(labels), row["objective"], 1e-9)
        expected = calls.get_group((ratio, alpha))
        close(model.predict_proba(new), expected.filter(regex=r"^p\d"), 1e-5)
        assert (model.predict(new) == expected["pred"]).all()


@pytest.mark.parametrize("problem", "ab")
def test_penalty_path_matches_ordinalnet_at_its_default_tolerance(problem):
    features, labels, _ = split(problem)
    for ratio, rows in reference(problem, "ordinalnet_fit").groupby("alpha"):
        path = elastic_net_path(features, labels, rows["lambda"], l1_ratio=ratio, standardize=False)
        expected = -rows.filter(regex=r"^x\d").to_numpy()
        close(path.coefficients, expected, 1e-5)
        close(path.thresholds, rows.filter(like="intercept"), 1e-5)
        np.testing.assert_array_equal(path.coefficients == 0, expected == 0)


def test_the_call_by_thresholds_is_the_median_and_skips_no_class():
    features, labels, _ = draw(1, n_classes=5, per_class=20, n_features=2, effect=0.15)
    labels[np.flatnonzero(labels == 2)[4:]] = 1  # A rare class is nowhere the most probable.
    model = make("POLR", call="thresholds").fit(features, labels)
    new = np.outer(np.linspace(-4, 4, 400), model.coef_ / (model.coef_ @ model.coef_))
    calls = model.predict(new)
    np.testing.assert_array_equal(calls, (model.predict_proba(new).cumsum(1) <= 0.5).sum(1))
    np.testing.assert_array_equal(calls, model.predict_path(features, labels, new)[-1])
    assert len(set(calls)) == 5 > len(set(make("POLR").fit(features, labels).predict(new)))


def test_the_formula_is_the_whole_model():
    features, labels, new = draw(2)
    model = make("POLR").fit(features, labels)
    weights, bounds, thresholds = model.formula()
    below = expit(thresholds - ((9 * new).clip(*bounds) @ weights)[:, None])
    close(below, model.predict_proba(9 * new).cumsum(1)[:, :-1], 1e-12)


def test_two_classes_give_logistic_regression():
    features, labels, new = draw(0, n_classes=2, n_features=60)
    theirs = LogisticRegression(solver="newton-cholesky", tol=1e-12).fit(features, labels)
    model = make("POLR", standardize=False).fit(features, labels)
    close(model.predict_proba(new), theirs.predict_proba(new), 1e-8)


@pytest.mark.parametrize("seed", range(6))
def test_screened_path_is_optimal_for_every_feature(seed):
    features, labels, _ = draw(seed, 2 + seed, n_features=400, effect=0.15)
    ratio = [0.1, 0.5, 1][seed % 3]
    path = elastic_net_path(features, labels, l1_ratio=ratio, n_alphas=8)
    assert not path.coefficients[0].any() and path.coefficients[1].any()
    for alpha, coefficients, thresholds in zip(*path[:3], strict=True):
        assert violation(features, labels, thresholds, coefficients, alpha, ratio) < 2e-6


def test_polr_fits_more_features_than_samples():
    features, labels, _ = draw(1, n_features=3000)
    model = make("POLR").fit(features, labels)
    assert violation(features, labels, model.thresholds_, model.coef_, 1 / 36, 0) < 1e-9


@pytest.mark.parametrize("seed", range(4))
def test_feature_path_reaches_the_optimum_at_every_size(seed):
    features, labels, _ = draw(seed, 3 + seed, n_features=70, effect=seed)
    columns = np.ascontiguousarray(((features - features.mean(0)) / features.std(0)).T)
    path, converged = feature_path(
        columns, labels, 1.0, null_thresholds(labels), np.arange(1, len(columns) + 1)
    )
    assert converged
    for size, parameters in enumerate(path, 1):
        expected = np.concatenate(fit_ridge(columns[:size], labels, 1.0))
        close(parameters[: len(expected)], expected, 1e-5)


def test_unpenalised_fit_warns_of_separation_and_bears_aliased_features():
    features, labels, new = draw(2, n_features=40)
    with pytest.warns(ConvergenceWarning, match="separate the classes"):
        assert make("POLR", alpha=0).fit(features, labels).score(features, labels) == 1
    expected = make("POLR", alpha=0).fit(features[:, :2], labels).predict_proba(new[:, :2])
    doubled = make("POLR", alpha=0).fit(features[:, [0, 1, 1]], labels)
    close(doubled.predict_proba(new[:, [0, 1, 1]]), expected, 1e-9)


@pytest.mark.parametrize("model", [make("POLR"), make("POLR", alpha=0), make("ENET")])
def test_constant_features_give_the_class_shares(model):
    model.fit(np.full((12, 3), 0.1), np.repeat(range(3), [2, 4, 6]))
    close(model.predict_proba([[5, 5, 5]]), [[1 / 6, 2 / 6, 3 / 6]], 1e-9)


def test_rows_left_out_have_no_influence():
    features, labels, _ = draw(3, n_features=50)
    rows = np.arange(36) % 4 > 0
    expected = elastic_net_path(features[rows], labels[rows])
    features[~rows] = np.nan
    close(elastic_net_path(features, labels, rows=rows).coefficients, expected.coefficients, 0)
    with pytest.raises(ValueError, match="Column 0 of X has missing"):
        elastic_net_path(features, labels)


def test_enet_finds_the_planted_genes_and_is_polr_at_its_penalty():
    generator = np.random.default_rng(0)
    labels = np.repeat(range(4), 20)
    features = generator.normal(size=(80, 600))
    features[:, [5, 50, 500]] += labels[:, None] * [1, -1, 1]
    features[:, 9] = 4.2
    model = make("ENET").fit(features, labels)
    assert set(model.signature_[:3]) == {5, 50, 500} and 9 not in model.support_
    same = make("POLR", alpha=model.alpha_, l1_ratio=0.5).fit(features, labels)
    close(model.coef_, same.coef_, 1e-5)
    close(make("ENET").fit(features + 1e6, labels).coef_, model.coef_, 1e-5)


def test_enet_keeps_replicates_together():
    patients = np.repeat(range(30), 2)
    features, labels = np.random.default_rng(0).normal(size=(30, 300))[patients], patients % 3
    assert make("ENET").fit(features, labels).losses_.min() < 0.8 * np.log(3)
    assert make("ENET").fit(features, labels, groups=patients).losses_.min() > 0.9 * np.log(3)


def test_enet_scores_a_fold_that_lacks_a_class():
    features, labels, _ = draw(4, n_classes=3)
    held = (labels == 1) | (np.arange(27) < 4)
    walk = enet.Walk(features, labels, np.flatnonzero(~held), 0.5, True)
    losses = enet._losses(walk, np.flatnonzero(held & (labels != 1)), labels, 0.01)
    model = make("POLR", alpha=0.01, l1_ratio=0.5).fit(features[~held], labels[~held])
    close(losses.sum(), -log_likelihood(model, features[held], labels[held]), 1e-5)
    groups = np.where(labels == 1, -1, np.arange(27))
    assert np.isfinite(make("ENET").fit(features, labels, groups=groups).losses_).all()
    with pytest.raises(ValueError, match="at least two patients"):
        make("ENET").fit(features, labels, groups=labels)


@pytest.mark.parametrize(
    ("label", "name", "value"),
    [
        ("POLR", "alpha", -1),
        ("POLR", "alpha", "auto"),
        ("POLR", "l1_ratio", 2),
        ("ENET", "l1_ratio", 0),
        ("ENET", "smallest", 0),
        ("ENET", "inner_folds", 1),
    ],
)
def test_bad_parameters_are_named(label, name, value):
    with pytest.raises(ValueError, match=name):
        make(label, **{name: value}).fit(*draw(9)[:2])
