"""What a Study derives from its predictions, and its file."""

import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT
from sklearn import metrics
from sklearn.dummy import DummyClassifier

import ordlib
from ordlib import stats
from ordlib._plumbing import archive
from ordlib.datasets.simulated import expression_like


@pytest.fixture(scope="module")
def cohort():
    return expression_like([20, 15, 25], 200, 12, effect=3)


@pytest.fixture(scope="module")
def study(cohort):
    entries = {"NB": "NB", "SVM": "SVM", "AUTO": "AUTO", "constant": DummyClassifier()}
    return ordlib.compare(cohort, entries, repeats=4, max_features=10, n_jobs=1, progress=False)


def test_scores_pool_each_repeat_s_predictions(study):
    expected = [
        metrics.balanced_accuracy_score(calls["truth"], calls["prediction"])
        for _, calls in study.predictions.groupby(["classifier", "ranking", "repeat"], sort=False)
    ]
    assert study.scores()["balanced_accuracy"].tolist() == pytest.approx(expected)
    assert study.confusion("NB", "basic").sum(axis=1).tolist() == [20, 15, 25]


def test_the_corrected_test_takes_folds_and_the_paired_one_repeats(study):
    def lead(per_fold):
        scores = study.scores(per_fold).query("ranking == 'basic'").set_index("classifier")["m_cd"]
        return scores["NB"].to_numpy() - scores["SVM"].to_numpy()

    expected = {
        "corrected": stats.corrected_t(lead(True), 3),
        "paired": stats.paired_t(lead(False)),
    }
    for method, (t, p) in expected.items():
        table = study.test("m_cd", method).set_index(["ranking", "first", "second"]).loc["basic"]
        assert table.loc[("NB", "SVM"), ["t", "p"]].tolist() == pytest.approx([t, p])
        assert table.loc[("SVM", "NB"), "p"] == pytest.approx(1 - p)
        assert np.allclose(table["p_holm"], stats.holm(table["p"]))


@pytest.mark.parametrize("measure", ["balanced_accuracy", "amae", "ranked_probability_score"])
def test_better_means_better_for_losses_too(study, measure):
    table = study.test(measure).query("first == 'NB' and second == 'constant'")
    assert (table["p_holm"] < 0.05).tolist() == [True, True]
    p = study.against_chance(measure).groupby("classifier")["p_holm"].max()
    assert p["NB"] < 0.05 < p["constant"]


def test_the_baseline_is_the_best_constant_answer(study):
    expected = {"accuracy": 25 / 60, "balanced_accuracy": 1 / 3, "amae": 2 / 3, "mae": 45 / 60}
    assert study.baseline()[list(expected)].to_dict() == pytest.approx(expected)


def test_summary_winner_and_signature(study, cohort):
    summary, winner = study.summary("amae"), study.winner("amae")
    low, high = stats.interval(study.scores(per_fold=True)["amae"][:12], 3)
    assert summary["upper"][0] - summary["mean"][0] == pytest.approx((high - low) / 2)
    assert winner["score"] == pytest.approx(summary["mean"].min())
    top = study.signature("NB", "monotonous").iloc[0]
    assert top["gene"].startswith("monotone")
    rises = np.corrcoef(cohort.expression[top["gene"]], cohort.codes)[0, 1] > 0
    assert top["direction"] == ("up" if rises else "down")


def test_the_best_of_many_guesses_is_put_down_to_luck():
    # A guesser repeats itself in every fold, so the grades must not come in order.
    generator = np.random.default_rng(0)
    cohort = ordlib.Cohort(generator.normal(size=(60, 2)), generator.permutation(60) % 3)
    guesses = {seed: DummyClassifier(strategy="uniform", random_state=seed) for seed in range(30)}
    winner = ordlib.compare(cohort, guesses, "none", 1, n_jobs=1, progress=False).winner()
    assert winner["score"] > 1 / 3 + 0.08
    assert winner["corrected"] == pytest.approx(1 / 3, abs=0.08)


def test_the_signature_keeps_its_symbols(cohort, tmp_path):
    symbols = pd.Series([f"G{number}" for number in range(200)], cohort.expression.columns)
    named = ordlib.Cohort(cohort.expression, cohort.labels, symbols=symbols)
    ordlib.compare(named, "NB", "basic", 1, n_jobs=1, progress=False).save(tmp_path / "a.study")
    table = ordlib.Study.load(tmp_path / "a.study").signature()
    assert table["symbol"].tolist() == symbols[table["gene"]].tolist() != []


def test_calibration_of_the_class_shares_is_exact(study):
    table = study.calibration().query("classifier == 'constant'")
    assert len(table) == 4
    assert np.allclose(table["stated"], table["observed"], atol=0.01)
    assert "SVM" not in set(study.calibration()["classifier"])


def test_a_saved_study_opens_whole(study, tmp_path):
    study.save(tmp_path / "a.study")
    loaded = ordlib.Study.load(tmp_path / "a.study")
    pd.testing.assert_frame_equal(loaded.predictions, study.predictions)
    pd.testing.assert_frame_equal(loaded.signature("NB", "basic"), study.signature("NB", "basic"))
    assert (loaded.settings, loaded.fingerprint) == (study.settings, study.fingerprint)
    loaded.save(tmp_path / "b.study")
    assert (tmp_path / "a.study").read_bytes() == (tmp_path / "b.study").read_bytes()


def test_a_study_saved_in_version_1_still_gives_its_tables():
    folder = ROOT / "tests" / "fixtures" / "study"
    study = ordlib.Study.load(folder / "version_1.study")
    tables = {"predictions": study.predictions, "signature": study.signature("NB", "basic")}
    for name, table in (tables | {"scores": study.scores()}).items():
        expected = pd.read_csv(folder / f"{name}.csv")
        found = table[expected.columns].astype(expected.dtypes)
        pd.testing.assert_frame_equal(found, expected)
    assert study.classes == ["low", "medium", "high"]
    assert tables["signature"]["symbol"].equals(tables["signature"]["gene"])


def test_damaged_and_newer_files_are_refused(study, tmp_path):
    path = tmp_path / "a.study"
    study.save(path)
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(ValueError, match=r"a\.study is damaged"):
        ordlib.Study.load(path)
    with zipfile.ZipFile(path, "w") as file:
        file.writestr("header.json", json.dumps({"kind": "Study", "format_version": 99}))
    with pytest.raises(ValueError, match="format version 99"):
        ordlib.Study.load(path)


def test_a_failed_save_leaves_the_old_file(tmp_path):
    path = tmp_path / "a.study"
    path.write_text("old")
    with pytest.raises(ValueError, match="pickle"):
        archive.write(path, "Study", {}, {"objects": np.array([{}])})
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_folds_too_small_for_the_corrected_test_draw_a_warning():
    cohort = ordlib.datasets.synthetic_2(per_class=4)
    study = ordlib.compare(cohort, "NB", "none", 1, outer_folds=20, n_jobs=1, progress=False)
    with pytest.warns(UserWarning, match="too small to hold every class"):
        study.summary("quadratic_kappa")
