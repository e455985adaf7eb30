"""The users' notebooks in one real kernel, with cells run in any order, as JupyterLab allows."""

import json
import math
import os
import re
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT
from jupyter_client import KernelManager
from lab import Lab

import ordlib
from ordlib import notes
from ordlib.datasets.simulated import expression_like

FILES = {"expression": "matrix.csv", "samples": "sheet.csv", "label": "stage"}
STUDY = FILES | {"classifiers": "NB,OPC", "rankings": "basic", "final": "OPC", "repeats": 2}
STUDY |= {"inner_folds": 2, "permutations": 0, "n_jobs": 1}
PANEL = {"max_features": 3, "sizes": "1", "shares": "0.6", "repeats": 2, "n_jobs": 1}
EXAMPLES = ROOT / "data" / "examples"
ONE_COHORT = {
    "model": "breast_grade",
    "label": "grade",
    "expression": str(EXAMPLES / "third_lab.csv"),
}
ONE_COHORT["samples"] = str(EXAMPLES / "third_lab_samples.csv")
SEVERAL = {"model": "breast_grade", "studies": str(EXAMPLES / "studies.csv")}


def summary(folder):
    found = json.loads((folder / "summary.json").read_text("utf-8"))
    return found | {"codes": {note["code"] for note in found["notes"]}}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    project = tmp_path_factory.mktemp("project")
    for folder in ("lab", "notebooks"):
        (project / folder).mkdir()
    both, random = expression_like([28, 28, 28], 30, 10, effect=2.5), np.random.default_rng(0)
    sheet = pd.DataFrame({"stage": np.array(["I", "II", "III"])[both.codes]}, both.labels.index)
    sheet["age"], sheet["site"] = random.integers(30, 80, 84), np.tile(["a", "a", "b", "b"], 21)
    sheet["surgery"] = np.where(both.codes > 0, "open", "keyhole")
    sheet["luck"], sheet["number"] = random.permutation(sheet["stage"]), both.codes
    sheet["swapped"] = ["III", *sheet["stage"][1:]]
    both.expression[::2].to_csv(project / "matrix.csv")
    sheet[::2].to_csv(project / "sheet.csv")
    (1.5 * both.expression[1::2] + random.normal(size=30)).to_csv(project / "theirs.csv")
    sheet[1::2].to_csv(project / "their_sheet.csv")
    rows = "name,expression,samples\noslo,matrix.csv,sheet.csv\nlund,theirs.csv,their_sheet.csv\n"
    (project / "studies.csv").write_text(rows)
    environment = {name: value for name, value in os.environ.items() if name != "ORDLIB_RUN"}
    with TemporaryDirectory() as private:  # Short, as a socket's path must be.
        manager = KernelManager(transport="ipc", ip=f"{private}/kernel")
        manager.start_kernel(cwd=project / "lab", env=environment)
        client = manager.blocking_client()
        client.start_channels()
        client.wait_for_ready(timeout=120)
        yield Lab(project, client)
        client.stop_channels()
        manager.shutdown_kernel(now=True)


@pytest.fixture(scope="module")
def trained(lab):
    return lab.report("00", **STUDY | {"final": "PANEL"}, cutoff="II", checkpoint="runs/kept")


def test_typed_lists_run_and_checkpoints_go_under_the_project(lab, trained):
    assert set(pd.read_csv(trained / "scores.csv")["classifier"]) == {"NB", "OPC"}
    assert list(lab.project.glob("runs/kept/*"))
    assert not list(lab.project.glob("lab/*"))


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        ({"measure": "kappa"}, "quadratic_kappa"),
        ({"repeats": "many"}, "'repeats'"),
        ({"final": "XY"}, "'XY'"),
        ({"label": "stag"}, "'stage'"),
        ({"cut_off": "3"}, "'cutoff'"),
        ({"leave_out": "nobody"}, "'nobody'"),
        ({"studies": "studies.csv"}, "not both"),
    ],
)
def test_bad_input_gets_its_message_alone(lab, mistake, cause):
    assert lab.run_all("00", **STUDY | mistake) is None
    (line,) = lab.errors
    assert line.startswith("ValueError")
    assert cause in line


def test_a_cohort_that_is_filtered_after_training_is_refused(lab):
    assert lab.run_all("00", **STUDY, before_answer="data = data.subset(slice(5, None))") is None
    lab.cell("report.save(run, data, model, study)")
    assert ["different cohorts" in line for line in lab.errors] == [True, True]
    assert "Saved in" not in lab.shown


def test_a_changed_parameter_never_passes_for_one_that_was_fitted(lab):
    given = {"seed": 7, "max_features": 4, "permutations": 2}
    folder = lab.report("00", **STUDY | given, before_answer="coverage, seed, repeats = 0.5, 1, 9")
    methods = (folder / "methods.txt").read_text("utf-8").split("\n")[0]
    for fact in ["42 samples", "2 repeats", "seed 7", "at most 4", "90% cover", "2 permutations"]:
        assert fact in methods
    assert "confounders" in summary(folder)["codes"]
    assert "confounded" in notes.codes(ordlib.Model.load(folder).notes)


def test_grade_zero_and_named_samples_can_be_left_out(lab):
    last = pd.read_csv(lab.project / "sheet.csv").iloc[-1, 0]
    folder = lab.report("00", **STUDY | {"label": "number"}, drop=0, leave_out=last)
    study = ordlib.Study.load(folder / "comparison.study")
    assert (study.classes, len(study.samples)) == ([1, 2], 27)
    assert last in set(pd.read_csv(folder / "left_out.csv")["sample"])


def test_a_users_own_estimator_is_compared_and_saved(lab):
    typed = (
        "from sklearn.linear_model import LogisticRegression\n"
        "classifiers = {'NB': 'NB', 'mine': LogisticRegression()}"
    )
    folder = lab.report("00", typed, **STUDY | {"final": "mine", "rankings": "none"})
    assert set(pd.read_csv(folder / "scores.csv")["classifier"]) == {"NB", "mine"}
    trusted = ["sklearn.linear_model._logistic.LogisticRegression"]
    assert ordlib.Model.load(folder, trusted=trusted).settings["classifier"] == "mine"


def test_a_swapped_label_is_worth_a_second_look_and_a_target_costs_only_itself(lab):
    targets = {"accuracy": 0.99, "certainty": 0.99, "cutoff": "II"}
    folder = lab.report("00", **STUDY | {"label": "swapped"}, **targets)
    swapped = pd.read_csv(lab.project / "sheet.csv").iloc[0, 0]
    assert swapped in set(pd.read_csv(folder / "second_look.csv")["sample"])
    assert "target-unreachable" in summary(folder)["codes"]
    promises = ordlib.Model.load(folder).promises
    assert set(promises) == {"coverage", "rejection", "sensitivity", "specificity"}


def test_a_model_of_noise_carries_its_caution_to_the_grading(lab):
    folder = lab.report("00", **STUDY | {"label": "luck", "repeats": 5})
    assert summary(folder)["comparison"]["verdict"] == "no-skill"
    graded = lab.report("11", model=f"runs/{folder.name}", expression="matrix.csv")
    assert {summary(one)["verdict"]["code"] for one in (folder, graded)} == {"do-not-rely"}


def test_a_model_of_the_first_release_still_grades(lab):
    fixtures = ROOT / "tests" / "fixtures" / "models"
    given = {"model": fixtures / "NB.model", "expression": fixtures / "samples.csv"}
    folder = lab.report("11", **{name: str(path) for name, path in given.items()})
    assert len(pd.read_csv(folder / "calls.csv")) == 8


def test_a_table_of_studies_is_pooled_and_held_out(lab):
    given = STUDY | {"expression": "", "samples": "", "hold_out": "batch"}
    folder = lab.report("00", **given, studies="studies.csv")
    assert ordlib.Model.load(folder).settings["studies"] == {"oslo": 42, "lund": 42}
    assert set(pd.read_csv(folder / "predictions.csv")["batch"]) == {"oslo", "lund"}
    folder = lab.report("15", **PANEL, studies="studies.csv", label="stage")
    assert set(pd.read_csv(folder / "thresholds.csv")["batch"]) == {"oslo", "lund"}


def test_samples_from_elsewhere_are_doubted_without_python(lab, trained):
    ours = pd.read_csv(lab.project / "matrix.csv", index_col=0)
    (ours + ours.std() * np.tile([-0.9, 0.9], 15)).to_csv(lab.project / "shifted.csv")
    found = summary(lab.report("11", model=str(trained), expression="shifted.csv"))
    assert found["verdict"]["code"] == "do-not-rely"
    assert "shifted" in found["codes"]
    lab.shown = ""
    lab.cell("grading.answer(grader, calls)")
    assert "laboratory" in lab.shown
    assert not re.search(r"model\.adapt|amae|=True", lab.shown)


def test_grading_with_a_reference_adapts_and_says_what_it_assumes(lab, trained):
    folder = lab.report("11", model=str(trained), expression="theirs.csv", reference="theirs.csv")
    assert summary(folder)["verdict"]["code"] == "graded"
    assert "adapted-without-labels" in summary(folder)["codes"]
    assert "each on its own" not in (folder / "methods.txt").read_text("utf-8")
    expected = ordlib.Model.load(folder).predict(lab.project / "theirs.csv")
    calls = pd.read_csv(folder / "calls.csv")
    assert calls["decision"].tolist() == expected["decision"].tolist()
    assert calls["score"].tolist() == pytest.approx(expected["score"].tolist())


def test_a_ready_grader_adapts_on_the_users_file_or_asks_for_its_scale(lab):
    logs = pd.read_csv(ROOT / "data" / "examples" / "new_tumours.csv", index_col=0)
    logs.to_csv(lab.project / "logs.csv")
    (2**logs).round(2).to_csv(lab.project / "raw.csv")
    logs.iloc[:, :9].to_csv(lab.project / "nine.csv")
    assert lab.run_all("11", model="breast_grade", expression="raw.csv") is None
    assert "transform='log2'" in lab.errors[0]
    folders = [
        lab.report("11", model="breast_grade", expression="logs.csv"),
        lab.report("11", model="breast_grade", expression="raw.csv", transform="log2"),
    ]
    assert "GSE3494" in lab.shown
    assert "adapted-without-labels" in summary(folders[0])["codes"]
    one, other = (pd.read_csv(folder / "calls.csv")["score"] for folder in folders)
    assert one.corr(other) > 0.99
    assert lab.run_all("11", model="breast_grade", expression="nine.csv") is None
    assert len(lab.errors) == 1


@pytest.mark.parametrize("labelled", [0, 20])
def test_a_validation_scores_no_sample_whose_grade_it_used(lab, trained, labelled):
    theirs = {"expression": "theirs.csv", "samples": "their_sheet.csv", "label": "stage"}
    folder = lab.report("13", model=str(trained), labelled=labelled, **theirs)
    found = summary(folder)
    assert found["verdict"]["code"] == "beats-chance"
    assert ("adapted-without-labels" in found["codes"]) == (labelled == 0)
    assert len(pd.read_csv(folder / "calls.csv")) == 42 - labelled


def test_a_calculator_gives_the_panels_own_probabilities(lab):
    folder = lab.report("15", **FILES, **PANEL)
    assert "genes-add" in summary(folder)["codes"]
    sheet, model = (folder / "formula_sheet.txt").read_text("utf-8"), ordlib.Model.load(folder)
    rows = re.findall(r"^\| (\S+) \| (\S+) \| (\S+) \| (\S+) \| \S+ \|$", sheet, re.M)
    rows = [row for row in rows if row[0] in model.genes]
    score = sum(float(clipped) * float(weight) for *_, clipped, weight in rows)
    lines = re.findall(r"exp\((\S+) − \(?([-\d.]+)\)?\)\) = ([\d.]+)", sheet)
    chances = model.predict(pd.Series({gene: float(value) for gene, value, *_ in rows}))
    assert (len(rows), len(lines)) == (3, 2)
    for (threshold, written, chance), grades in zip(lines, [["II", "III"], ["III"]], strict=True):
        assert float(written) == pytest.approx(score, abs=0.002)
        own = chances[[f"p_{grade}" for grade in grades]].sum(axis=None)
        assert 1 / (1 + math.exp(float(threshold) - score)) == pytest.approx(own, abs=0.001)
        assert float(chance) == pytest.approx(own, abs=0.006)
    assert pd.read_csv(folder / "formula.csv")["gene"].tolist() == model.genes


def evidence(folder):
    return pd.read_csv(folder / "evidence.csv", index_col=["cohort", "quantity"])["value"]


def test_a_table_of_studies_gets_rivals_of_each_kind_and_its_own_follow_up(lab):
    (lab.project / "mine.csv").write_text("symbol,weight\nAURKA,2\nTOP2A,1\n")
    sample = pd.read_csv(ONE_COHORT["samples"]).iloc[0, 0]
    folder = lab.report("13", **SEVERAL, rivals="ggi,mine.csv,age,AURKA", leave_out=sample)
    combined, found = evidence(folder)["combined"], summary(folder)
    leads = combined.filter(like="concordance minus").dropna()
    assert [name.split()[-1] for name in leads.index] == ["ggi", "mine", "age", "AURKA"]
    assert combined["hazard ratio"] > 1
    assert found["verdict"]["code"] == "beats-chance"
    assert {"ahead-of-rival", "rival-genes"} <= found["codes"]
    assert "Endpoints may differ" in lab.shown
    calls = pd.read_csv(folder / "calls.csv")
    assert calls["cohort"].unique().tolist() == list(found["cohorts"])
    assert pd.read_csv(folder / "left_out.csv")["sample"].tolist() == [sample]
    adapted = [
        ordlib.Model.load(file).settings["adapted"] for file in sorted(folder.glob("*.model"))
    ]
    assert [one["samples"] for one in adapted] == calls.groupby("cohort").size().tolist()


def test_one_cohort_with_labelled_references_gets_follow_up_on_the_others(lab):
    folder = lab.report(
        "13", **ONE_COHORT, labelled=20, rivals="ggi", time="years", event="relapse"
    )
    n_scored = len(pd.read_csv(ONE_COHORT["samples"])) - 20
    assert len(pd.read_csv(folder / "calls.csv")) == n_scored
    assert f"in {n_scored} patients" in (folder / "methods.txt").read_text("utf-8")
    assert evidence(folder)["combined", "hazard ratio of ggi"] > 1
    assert (folder / "adapted.model").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (ONE_COHORT | {"rivals": "nothing"}, "which no cohort has"),
        (SEVERAL | {"leave_out": "nobody"}, "no study has"),
        (SEVERAL | {"before_answer": "data.popitem()"}, "different cohorts"),
    ],
)
def test_slips_and_mixed_results_are_refused(lab, options, message):
    assert not lab.run_all("13", **options)
    assert message in lab.errors[-1]
