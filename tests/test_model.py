from functools import cache

import numpy as np
import pandas as pd
import pytest
from helpers import quietly, same, warns
from matplotlib.figure import Figure
from threadpoolctl import threadpool_info, threadpool_limits

import ordlib
from ordlib import Cohort, Model, train
from ordlib.classifiers import LABELS, make
from ordlib.datasets.simulated import expression_like
from ordlib.plots import calls as call_plots
from ordlib.protocol.comparison import cross_validate
from ordlib.protocol.experiment import Experiment
from ordlib.protocol.recipe import Recipe
from ordlib.reject import ranges

pytestmark = pytest.mark.filterwarnings(
    "error", "ignore:max_features=", "ignore:Do not rely on this"
)

QUICK = {"outer_folds": 3, "inner_folds": 2, "max_features": 12}


@cache
def population():
    """Expression and labels in random order. The first 60 train, and the rest are new."""
    cohort = expression_like([300, 500, 300, 200], 80, n_informative=30, effect=1.5)
    order = np.random.default_rng(0).permutation(1300)
    return cohort.expression.iloc[order], cohort.labels.iloc[order]


def training(**options):
    expression, labels = population()
    return Cohort(expression[:60], labels[:60], **options)


def new(n=20):
    return population()[0][60 : 60 + n].copy()


@cache
def trained(label):
    return train(training(), label, rejection=0.2, **QUICK)


@pytest.mark.parametrize("seed", range(10))
def test_ranges_are_nested_contiguous_and_hold_the_call(seed):
    generator = np.random.default_rng(seed)
    chances = generator.dirichlet(np.full(2 + 2 * seed, 0.3), 30).round(1 + seed)
    calls = generator.integers(2 + 2 * seed, size=30)
    if seed % 3 == 0:
        chances[:] = np.nan
    scores = ranges.scores(calls, generator.normal(size=30), chances)
    previous = calls, calls
    for limit in [-np.inf, 0.1, 1, 2, 5, np.inf]:
        lowest, highest = ranges.bounds(scores, limit)
        assert (lowest <= previous[0]).all() and (previous[1] <= highest).all()
        assert (highest - lowest + 1 == (scores <= limit).sum(1)).all()
        previous = lowest, highest
    assert (highest - lowest == 1 + 2 * seed).all()


@pytest.mark.parametrize(("n", "coverage"), [(7, 0.9), (10, 0.9), (20, 0.95), (31, 0.8)])
def test_limit_has_the_finite_sample_rank(n, coverage):
    scores = np.random.default_rng(n).normal(size=n)
    held = sum(scores[i] <= ranges.limit(np.delete(scores, i), coverage) for i in range(n))
    assert held == np.ceil(n * coverage)


def test_replicates_do_not_count_as_more_patients():
    owners = np.repeat(range(19), np.arange(19) % 3 + 1)
    assert ranges.limit(owners, 0.9, owners) == ranges.limit(range(19), 0.9) == 17
    assert ranges.limit(range(60), 0.9, np.arange(60) % 6) == np.inf


@pytest.mark.parametrize("label", ["AUTO", "NB", "OVO"])
def test_new_samples_get_the_coverage_and_the_rejection(label):
    expression, labels = population()
    results = []
    for start in range(0, 800, 100):
        cohort = Cohort(expression[start : start + 100], labels[start : start + 100])
        model = train(cohort, label, 0.8, rejection=0.3, inner_folds=3, max_features=8)
        calls, truth = quietly(model.predict, expression[800:]), labels[800:]
        held = (calls["lowest"] <= truth) & (truth <= calls["highest"])
        right, unsure = calls["prediction"] == truth, calls["abstain"]
        results.append([held.mean(), unsure.mean(), right[~unsure].mean() - right[unsure].mean()])
    coverage, rejection, gain = np.mean(results, axis=0)
    # Each model's coverage has a standard deviation of 0.04, and so their mean has one of 0.02.
    assert 0.76 < coverage < 0.88 and 0.22 < rejection < 0.38 and gain > 0.05


def test_limits_come_from_what_compare_evaluates():
    model = train(training(), "OPC", accuracy=0.7, seed=3, **QUICK)
    study = ordlib.compare(
        training(), ["OPC"], ["monotonous"], 1, seed=3, n_jobs=1, progress=False, **QUICK
    )
    points = ordlib.reject.curve(*study.predictions[["truth", "prediction", "confidence"]].T.values)
    reached = points[points["accuracy"] >= 0.7].iloc[0]
    assert model.out_of_fold["accuracy"] == points["accuracy"].iloc[0]
    assert model.out_of_fold["rejection"] == pytest.approx(reached["rejection"])
    assert model.out_of_fold["kept_accuracy"] == pytest.approx(reached["accuracy"])


@pytest.mark.parametrize("label", LABELS)
def test_every_label_grades_saves_and_loads(label, tmp_path):
    model = trained(label)
    calls = model.predict(new())
    assert list(calls) == [
        *("prediction", "p_1", "p_2", "p_3", "p_4", "lowest", "highest", "abstain", "reason"),
        "score",
    ]
    np.testing.assert_allclose(calls.filter(like="p_").sum(axis=1), 1)
    assert (calls["lowest"] <= calls["prediction"]).all()
    assert (calls["prediction"] <= calls["highest"]).all()
    assert (calls["abstain"] == (calls["reason"] == "low confidence")).all()
    same(model.predict(new().iloc[7]), calls[7:8])

    model.save(tmp_path / "saved.model")
    loaded = Model.load(tmp_path / "saved.model")
    same(loaded.predict(new()[model.genes[::-1]]), calls)
    assert loaded.settings == model.settings and repr(loaded) == repr(model)


@pytest.mark.parametrize("label", ["ENET", "PANEL"])
def test_a_sparse_model_gives_what_its_estimator_gives_on_all_genes(label):
    model, cohort = trained(label), training()
    assert 0 < len(model.genes) < 60
    recipe = Recipe.of(cohort, 2, max_features=12)
    final = cross_validate(Experiment.of(cohort, [label], ["monotonous"], recipe, 2, 0))[1]
    expected = final.estimator.predict_proba(new().to_numpy())
    np.testing.assert_allclose(model.predict(new()[model.genes]).filter(like="p_"), expected)


def test_genes_are_found_by_name_in_any_layout(tmp_path):
    model = trained("ENET")
    expected, table = model.predict(new()), new().iloc[:, ::-1]
    table.assign(remark="=1+1", extra=1e9).to_csv(tmp_path / "rows.csv")
    table.T.to_csv(tmp_path / "columns.tsv", sep="\t")
    twice = pd.concat([table + 1, table - 1], axis=1).assign(remark="text")
    for given in (tmp_path / "rows.csv", str(tmp_path / "columns.tsv"), table.T, twice):
        same(model.predict(given), expected)
    same(model.predict(training()), model.predict(training().expression))


def test_a_model_of_a_bare_matrix_takes_one():
    values = training().expression.to_numpy()
    model = train(Cohort(values, training().codes), "NB", **QUICK)
    assert model.predict(values[3]).iloc[0, 0] == model.predict(values).iloc[3, 0]
    with pytest.raises(ValueError, match="trained on 80 features"):
        model.predict(values[:, 1:])


def test_few_absent_genes_are_imputed_and_many_refused():
    model = trained("AUTO")
    gene = model.genes[0]
    expected = model.predict(new().assign(**{gene: training().expression[gene].mean()}))
    with pytest.warns(UserWarning) as caught:
        same(model.predict(new().drop(columns=gene)), expected)
    assert [warning.message.args[0].code for warning in caught] == ["absent-genes"]
    assert gene in str(caught[0].message)
    with warns("missing-values"):
        same(model.predict(new().assign(**{gene: np.nan})), expected)
    with pytest.raises(ValueError, match=r"of the model's \d+ genes, namely 'monotone_"):
        model.predict(new().drop(columns=model.genes[::2]))


@pytest.mark.parametrize("label", ["AUTO", "ENET", "NB", "SVM"])
@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (np.exp2, "another scale"),
        (lambda values: values * np.log10(2), "another scale"),
        (lambda values: values - values.mean(), "another scale"),
        (lambda values: values * np.nan, "missing values"),
    ],
)
def test_a_foreign_sample_is_not_graded_and_leaves_the_others_alone(label, change, reason):
    model, table = trained(label), new()
    table.iloc[0] = change(table.iloc[0])
    with pytest.warns(UserWarning, match=f"Not graded: '{table.index[0]}'.*{reason}"):
        calls = model.predict(table)
    first = calls.iloc[0]
    assert first["abstain"] and first["reason"].startswith(reason)
    assert first[:5].isna().all() and (first["lowest"], first["highest"]) == (1, 4)
    same(calls[1:], model.predict(table[1:]))


def test_logarithms_are_noticed_by_a_one_gene_model_of_intensities():
    expression, labels = population()
    cohort = quietly(Cohort, np.exp2(expression[:60]), labels[:60])
    model = train(cohort, "NB", **QUICK | {"max_features": 1})
    assert quietly(model.predict, new())["abstain"].all()
    assert not model.predict(np.exp2(new()))["abstain"].any()


def test_ratios_are_noticed_by_a_model_of_log_ratios():
    expression, labels = population()
    ratios = expression - expression.mean()
    model = train(Cohort(ratios[:60], labels[:60]), "NB", ranking="none")
    assert quietly(model.predict, np.exp2(ratios[60:]))["abstain"].all()
    assert not model.predict(ratios[60:])["abstain"].any()


def test_bad_cells_are_named():
    model = trained("AUTO")
    gene = model.genes[5]
    assert gene in quietly(model.predict, new(1).assign(**{gene: -9999.0}))["reason"].iloc[0]
    for cell in (np.inf, "high"):
        with pytest.raises(ValueError, match=gene):
            model.predict(new().assign(**{gene: cell}))
    with pytest.raises(ValueError, match="no samples"):
        model.predict(new(0))
    with pytest.raises(ValueError, match="repeated"):
        model.predict(pd.concat([new(1)] * 2))


def test_counts_are_normalised_as_in_training(tmp_path):
    expression, labels = population()
    depths = np.random.default_rng(0).uniform(1, 20, size=(80, 1))
    counts = (np.exp2(expression[:80]) * depths).round().assign(silent=0.0)
    cohort = Cohort(counts[:60], labels[:60], transform="log-cpm")
    train(cohort, "POLR", **QUICK).save(tmp_path / "counts.model")
    model = Model.load(tmp_path / "counts.model")
    same(model.predict(counts[:60]), model.predict(cohort))
    expected = model.predict(counts[60:])
    same(model.predict((7 * counts[60:]).assign(unmapped=1e7)), expected)
    spare = counts.drop(columns=model.genes).columns[:4]
    fewer = model.predict(counts[60:].drop(columns=spare))
    np.testing.assert_allclose(fewer.filter(like="p_"), expected.filter(like="p_"), atol=0.05)
    with pytest.raises(ValueError, match="counts of every gene"):
        model.predict(counts[model.genes])
    with pytest.raises(ValueError, match="look like logarithms"):
        model.predict(np.log2(1 + counts))
    with pytest.raises(ValueError, match="transform='log-cpm'"):
        trained("NB").predict(cohort)


def test_groups_gaps_names_and_missing_values(tmp_path):
    expression, labels = population()
    holes = expression[:60].mask(np.random.default_rng(0).random((60, 80)) < 0.1)
    order = ["<b>x", "low", "unseen", "$a_b$", "=1+1"]
    names = np.array(order)[[0, 1, 3, 4]][labels[:60].cat.codes]
    cohort = quietly(Cohort, holes, names, order, np.arange(60) // 2)
    train(cohort, costs="quadratic").save(tmp_path / "gaps.model")
    calls = quietly(Model.load(tmp_path / "gaps.model").predict, holes)
    assert list(calls["prediction"].cat.categories) == order and not calls["abstain"].any()
    assert (calls["p_unseen"] == 0).all() and (calls["prediction"] == names).mean() > 0.5


def test_replicates_of_noise_get_wide_ranges():
    patients = np.repeat(range(30), 2)
    values = np.random.default_rng(0).normal(size=(30, 200))[patients]
    leaky, kept = (
        train(quietly(Cohort, values, patients % 3, groups=groups), "SVM", ranking="none")
        for groups in (None, patients)
    )
    assert leaky.out_of_fold["mean_width"] < 1.5 and kept.out_of_fold["mean_width"] > 2.3


def test_six_samples_cannot_certify(tmp_path):
    cohort = quietly(Cohort, new(6), [1, 1, 1, 2, 2, 2])
    with warns("too-few-for-coverage"):
        train(cohort, "NB").save(tmp_path / "six.model")
    calls = Model.load(tmp_path / "six.model").predict(cohort)
    assert (calls["lowest"] == 1).all() and (calls["highest"] == 2).all()


def test_a_model_with_no_genes_says_so(tmp_path):
    with warns("no-genes"):
        train(training(), make("ENET", n_alphas=1), **QUICK).save(tmp_path / "empty.model")
    model = Model.load(tmp_path / "empty.model")
    assert model.genes == [] and model.predict(new())["prediction"].nunique() == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"coverage": 90}, "0.9 for 90%"),
        ({"accuracy": 0.9, "rejection": 0.1}, "not both"),
        ({"rejection": 20}, "0.2 for 20%"),
        ({"classifier": "best"}, "Unknown classifier"),
        ({"classifier": ["NB", "SVM"]}, "must be a label"),
        ({"classifier": make("ENET", n_alphas=1), "accuracy": 0.99}, "unreachable"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        train(training(), **settings | QUICK)


def test_the_picture_shows_each_call_range_and_reason():
    table = new(6).rename(index={new(6).index[0]: "$a_b$"})
    table.iloc[1] = np.nan
    calls = quietly(trained("POLR").predict, table)
    ax = call_plots.grades(calls, population()[1], Figure().subplots())
    assert ax.get_yticklabels()[0].get_text() == "$a_b$"
    called, known = (np.asarray(line.get_xdata(), dtype=float) for line in ax.lines)
    np.testing.assert_array_equal(called, calls["prediction"].astype(float) - 1)
    np.testing.assert_array_equal(known.round(), [np.nan, *population()[1][61:66].cat.codes])
    ends = np.round([[bar.get_x(), bar.get_x() + bar.get_width()] for bar in ax.patches])
    np.testing.assert_array_equal(ends + 1, calls[["lowest", "highest"]].astype(int))
    assert ax.child_axes[0].get_yticklabels()[1].get_text() == "missing values"


def test_an_array_is_not_matched_to_genes_that_are_numbered():
    numbered = training().expression.set_axis(range(1, 81), axis=1)
    model = train(Cohort(numbered, training().labels), "NB", **QUICK)
    with pytest.raises(ValueError, match="an array has none"):
        model.predict(numbered.to_numpy())


def test_predict_takes_the_options_that_settle_a_layout(tmp_path):
    renamed = new().set_axis([f"T{number}" for number in range(20)])
    new().assign(tube=renamed.index).to_csv(path := tmp_path / "new.csv")
    calls = trained("NB").predict(path, sample_id="tube")
    same(calls, trained("NB").predict(renamed))


def test_training_uses_one_thread():
    seen = set()

    def variance(X, codes):
        seen.update(pool["num_threads"] for pool in threadpool_info())
        return X.var(0)

    with threadpool_limits(2):
        train(training(), "NB", ranking=variance, **QUICK)
    assert seen == {1}
