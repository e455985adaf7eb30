"""The reports as functions of results: they agree with themselves, and mix no cohorts."""

import json
import re
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier

import ordlib
from ordlib import datasets, notes, report
from ordlib.datasets.simulated import expression_like
from ordlib.model import Evidence
from ordlib.notebook import Run
from ordlib.report import grading, panel, validation
from ordlib.report.study import verdict

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def compared(cohort, classifier="PANEL", repeats=5, **settings):
    quick = {"inner_folds": 2, "n_jobs": 1, "progress": False}
    return ordlib.compare(cohort, classifier, "monotonous", repeats, **quick, **settings)


def shuffled(cohort):
    labels = np.random.default_rng(0).permutation(cohort.codes + 1)
    return ordlib.Cohort(cohort.expression, labels)


def evidence_of(cohort, model, check):
    return Evidence.of({"here": check}, {"here": cohort}, models={"here": model})


def summary(run):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads((run.folder / "summary.json").read_text("utf-8"), parse_constant=refuse)


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setenv("ORDLIB_RUN", str(tmp_path))
    return Run("test")


@pytest.fixture(scope="module")
def both():
    return expression_like([40, 40, 40], 30, 10, effect=2.5)


@pytest.fixture(scope="module")
def ours(both):
    return both.subset(slice(0, None, 2))


@pytest.fixture(scope="module")
def theirs(both):
    part = both.subset(slice(1, None, 2))
    noise = np.random.default_rng(1).normal(0, 0.7, part.expression.shape)
    return ordlib.Cohort(1.5 * (part.expression + noise) + 2, part.labels)


@pytest.fixture(scope="module")
def model(ours):
    return ordlib.train(ours, "PANEL", cutoff=ours.classes[1], outer_folds=3)


@pytest.fixture(scope="module")
def study(ours):
    return compared(ours)


@pytest.fixture(scope="module")
def weak(ours):
    """A study of the same cohort in which the model's own classifier can learn nothing."""
    return compared(ours, {"PANEL": DummyClassifier()}, max_features=1)


def test_the_leaderboard_puts_the_best_first_whichever_way_a_measure_runs(ours):
    study = compared(ours, {"none": DummyClassifier(), "NB": "NB"}, max_features=2)
    for measure in ("amae", "balanced_accuracy"):
        board = study.leaderboard(measure)
        assert board["classifier"].tolist() == ["NB", "none"]
        assert board["beats_chance"].tolist() == [True, False]
        assert board["mean"].tolist() == pytest.approx(board[measure].tolist())
        assert board["baseline"][0] == study.baseline()[measure]


def test_a_study_gives_its_verdict_and_shows_names_as_text(ours, study, weak):
    short = compared(shuffled(ours), {"<b>": "NB"}, repeats=2)
    verdicts = [one.verdict().code for one in (study, weak, short)]
    assert verdicts == ["beats-chance", "no-skill", "too-few-repeats"]
    assert ["too-few-repeats" in notes.codes(one.notes) for one in (study, short)] == [False, True]
    assert "&lt;b&gt;" in short._repr_html_()


def test_results_of_different_cohorts_are_refused(run, ours, model, study):
    fewer = ours.subset(slice(3, None))
    other, shuffles = compared(fewer, repeats=1), pd.DataFrame({"null": [0], "p": [1]})
    shuffles.attrs["settings"] = {"fingerprint": fewer.fingerprint()}
    mixed = [
        lambda: report.answer(fewer, model, study),
        lambda: report.answer(ours.subset(genes=model.genes), model, study),
        lambda: report.methods(ours, model, other),
        lambda: report.answer(ours, model, study, shuffles=shuffles),
        lambda: report.limits(fewer, model),
        lambda: report.save(run, fewer, model, other),
        lambda: panel.answer(ours, model, {10: study, 2: other}, study),
        lambda: panel.save(run, ours, model, {10: study}, other),
    ]
    for call in mixed:
        with pytest.raises(ValueError, match="different cohorts"):
            call()
    assert not list(run.folder.iterdir())


def test_a_validation_of_other_samples_is_refused(model, theirs):
    adapted = model.adapt(theirs)
    fewer = theirs.subset(slice(3, None))
    for cohort, scored in [(fewer, theirs), (theirs, fewer)]:
        with pytest.raises(ValueError, match="different cohorts"):
            validation.answer(cohort, evidence_of(scored, adapted, adapted.evaluate(scored)))


def test_a_weak_studys_doubt_is_saved_and_does_not_outlast_it(run, ours, model, study, weak):
    report.save(run, ours, model, weak)
    assert summary(run)["verdict"]["code"] == "do-not-rely"
    assert "study-no-skill" in notes.codes(ordlib.Model.load(run.folder).cautions)
    report.save(run, ours, model, study)
    assert summary(run)["verdict"]["code"] == "beats-chance"
    assert ordlib.Model.load(run.folder).reliable


def test_two_repeats_cast_no_doubt_on_a_good_model(run, ours, model):
    short = compared(ours, {"PANEL": DummyClassifier()}, repeats=2, max_features=1)
    report.save(run, ours, model, short)
    found = summary(run)
    assert found["verdict"]["code"] == "beats-chance"
    assert found["comparison"]["verdict"] == "too-few-repeats"
    assert "too-few-repeats" in [note["code"] for note in found["notes"]]
    assert found["figures"]["amae"]["value"] == model.cross_validation.scores.loc["amae", "value"]


def test_a_validation_leads_with_the_measure_that_decides(model, theirs):
    adapted = model.adapt(theirs)
    check = adapted.evaluate(theirs)
    box = validation.answer(theirs, evidence_of(theirs, adapted, check)).plain().partition("> ")[2]
    assert re.search(r"\d[\d.]*", box)[0] == f"{check.scores.loc['amae', 'value']:.2f}"
    assert check.against_home in box


def test_a_failed_validation_reaches_the_grading(run, model, theirs):
    noise = shuffled(theirs)
    adapted = model.adapt(noise)
    validation.save(run, noise, model, ordlib.validate(model, noise), own_reference=True)
    saved = ordlib.Model.load(run.folder)
    calls = saved.predict(theirs.expression)
    assert grading.verdict(adapted, calls).code == "graded"
    assert grading.verdict(saved, calls).code == "do-not-rely"
    assert summary(run)["verdict"]["text"] in grading.answer(saved, calls).plain()


def test_a_grading_cautions_once_about_the_mix_of_grades(model, theirs):
    adapted = model.adapt(theirs.expression)
    calls = adapted.predict(theirs.expression)
    parts = [grading.answer(adapted, calls), grading.about(adapted, calls), grading.limits(adapted)]
    page = "\n\n".join(part.plain() for part in parts)
    (note,) = [note for note in adapted.notes if note.code == "adapted-without-labels"]
    assert page.count(note) == page.count("mix of grades") == 1


def test_new_thresholds_come_with_their_own_performance(model, theirs):
    adapted = model.adapt(theirs, theirs.labels)
    here, home = (grading.own_figures(one).scores["value"] for one in (adapted, model))
    measured = (adapted.predict(theirs.expression)["decision"] == "grey zone").mean()
    assert abs(here["grey_zone"] - measured) < 0.1 < abs(home["grey_zone"] - measured)


def test_an_empty_panel_has_no_genes_and_answers_for_nobody(run, ours):
    flat = np.random.default_rng(0).normal(size=(60, 1)) * np.ones(3)
    for seed in range(20):  # Noise leaves a panel empty about half of the time.
        labels = np.random.default_rng(seed).permutation(ours.codes + 1)
        noise = ordlib.Cohort(flat, labels)
        empty = ordlib.train(noise, "PANEL", cutoff=2, outer_folds=3, max_features=10)
        if not empty.genes:
            break
    assert not empty.genes
    results = noise, empty, {10: (study := compared(noise, repeats=2))}, study
    panel.save(run, *results)
    assert summary(run)["figures"]["genes"] == 0
    assert not re.search(r"answers for|panel of \d", panel.answer(*results))
    assert "%" not in report.decisions(empty)


def test_the_methods_say_what_was_run(ours, theirs, model):
    pool = ordlib.pool({"oslo": ours, "lund": theirs})
    pooled, study = ordlib.train(pool, "NB", outer_folds=3, inner_folds=2), compared(pool, "NB", 2)
    shuffles = SimpleNamespace(null=np.zeros(19), p=0.05)
    written = report.methods(pool, pooled, study, shuffles=shuffles).plain()
    assert all(fact in written for fact in ["oslo (n = 60)", "2 repeats", "19 permutations"])
    adapted = pooled.adapt(theirs.expression)
    calls = adapted.predict(theirs.expression)
    own, apart = (grading.methods(adapted, calls, own_reference=one) for one in (True, False))
    assert "lund (n = 60)" in own
    assert ("each on its own" in own, "each on its own" in apart) == (False, True)


def test_the_paper_is_cited_by_its_own_title(ours, study):
    abstaining = ordlib.train(ours, "PANEL", rejection=0.2, outer_folds=3)
    title = "curves (ARCs) for comparing classification methods with a reject option"
    assert title in report.methods(ours, abstaining, study)


def test_the_formula_sheet_and_thresholds_give_the_models_own_decisions(run, ours, model, study):
    panel.save(run, ours, model, {10: study}, study)
    weights = pd.read_csv(run.folder / "formula.csv", index_col="gene")
    limits = pd.read_csv(run.folder / "thresholds.csv").iloc[0]
    values = ours.expression[weights.index].clip(weights["low"], weights["high"], axis=1)
    score = values @ weights["weight"]
    outcomes = [score < limits["rule out below"], score > limits["rule in above"]]
    by_hand = np.select(outcomes, ["rule out", "rule in"], "grey zone")
    assert by_hand.tolist() == model.predict(ours.expression)["decision"].tolist()
    assert model.formula().rule in (run.folder / "formula_sheet.txt").read_text("utf-8")


def test_suspect_samples_come_before_any_score():
    cohort = expression_like([15, 15, 15], 300, 10, effect=2.5)
    values = cohort.expression.copy()
    values.iloc[4] = 2 ** values.iloc[4].abs() * 10
    spoilt = ordlib.Cohort(values, cohort.labels)
    model, study = ordlib.train(spoilt, "PANEL", outer_folds=3), compared(spoilt, repeats=1)
    (note,) = [note for note in spoilt.notes if note.code == "outliers"]
    for answer in (
        report.answer(spoilt, model, study),
        panel.answer(spoilt, model, {10: study}, study),
    ):
        assert answer.plain().index(note) < answer.plain().index(verdict(model))


def test_a_table_joins_intervals_and_keeps_text_as_text(model):
    frame = pd.DataFrame({"<i>": ["<b>$"], "n": [1200], "auroc": [0.812], "ppv": [np.nan]})
    frame = frame.assign(auroc_low=0.7, auroc_high=0.9, p_holm=1e-9)
    cells = re.findall(r"<t[hd] [^>]*>(.*?)</t[hd]>", report.table(frame, n="Count").data)
    assert cells[:5] == ["&lt;i&gt;", "Count", "AUROC", "PPV", "p, adjusted"]
    assert cells[5:8] == ["&lt;b&gt;$", "1,200", "0.81<br><small>0.70–0.90</small>"]
    assert cells[8:] == ["–", "&lt; 0.001"]
    assert "amae" not in report.table(model.cross_validation.scores).data


@pytest.mark.parametrize("grades", [["low", "high"], ["pT1", "lower", "upper"], ["p", "value"]])
def test_a_grades_name_is_never_taken_for_a_measure_or_an_interval(grades):
    sizes = [4, 5, 6][: len(grades)]
    cohort = ordlib.Cohort(np.eye(sum(sizes)), np.repeat(grades, sizes), order=grades)
    page = report.table(report.by_grade(cohort), digits=".4g").data
    assert re.findall(r"<th [^>]*>(.*?)</th>", page)[1:] == grades
    assert re.findall(r"<td [^>]*>(.*?)</td>", page) == ["Samples", *map(str, sizes)]


@pytest.mark.parametrize(
    ("per_class", "given", "expected"),
    [
        (60, {}, (50, 49, "all", 10, 3, 3)),
        (80, {}, (28, 28, "geometric", 10, 3, 3)),
        (400, {}, (5, 19, "geometric", 5, 3, 2)),
        (400, {"repeats": 50, "permutations": 0, "search": "all"}, (50, 0, "all", 5, 3, 2)),
        (
            400,
            {"inner_folds": 10, "outer_folds": 3, "repeats": "auto"},
            (5, 19, "geometric", 10, 3, 3),
        ),
        (10, {"repeats": 2, "search": "geometric"}, (2, 49, "geometric", 10, 3, 3)),
    ],
)
def test_defaults_are_sized_and_given_values_obeyed(per_class, given, expected):
    assert report.effort(datasets.synthetic_1(per_class), **given) == expected


def test_the_limits_count_no_follow_up_as_tested_and_the_answer_counts_who_is_left_out():
    whole = expression_like([15] * 3, 20, effect=2)
    sheet = pd.DataFrame(
        {"age": np.arange(45) % 15, "relapse": whole.codes > 1}, whole.labels.index
    )
    cohort = ordlib.Cohort(whole.expression, [None, None, *whole.codes[2:]], sheet=sheet)
    model = ordlib.train(cohort, "NB", outer_folds=2, inner_folds=2)
    assert cohort.associations().loc["relapse", "adjusted_p"] < 0.05
    assert re.findall(r"of (\d+) tested", report.limits(cohort, model)) == ["1"]
    assert "2 further samples" in report.answer(cohort, model, compared(cohort, "NB", 2))
