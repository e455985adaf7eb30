"""The users' notebooks in one real kernel, with cells run in any order, as JupyterLab allows."""

import math
import os
import re
import shutil
import sys
from tempfile import TemporaryDirectory

import nbformat
import numpy as np
import pandas as pd
import pytest
from conftest import ROOT
from jupyter_client import KernelManager

import ordlib
from ordlib.datasets.simulated import expression_like
from ordlib.notebook import commands

FILES = {"expression": "matrix.csv", "samples": "sheet.csv", "label": "stage"}
STUDY = FILES | {"classifiers": "NB,OPC", "rankings": "basic", "final": "OPC", "repeats": 2}
STUDY |= {"inner_folds": 2, "permutations": 0, "n_jobs": 1}


class Lab:
    def __init__(self, project, client):
        self.project, self.client = project, client

    def cell(self, source):
        """Run one cell, and return all that it shows."""
        shown = []

        def note(message):
            content = message["content"]
            shown.extend(content.get("traceback", []))
            shown.append(content.get("text") or content.get("data", {}).get("text/markdown", ""))

        self.client.execute_interactive(source, output_hook=note, stop_on_error=False, timeout=600)
        return "\n".join(filter(None, shown))

    def cells(self, start="", only=""):
        """Run on from the first cell that has `start`, even after errors. Figures are left out."""
        first = next(place for place, source in enumerate(self.sources) if start in source)
        chosen = [source for source in self.sources[first:] if only in source]
        lines = (
            re.findall(r"^run.say.*", one, re.M) if ".show(" in one else [one] for one in chosen
        )
        text = "\n".join(self.cell("\n".join(source)) for source in lines)
        return " ".join(re.sub(r"&#(\d+);", lambda code: chr(int(code[1])), text).split())

    def type(self, **parameters):
        typed = [f"{name} = {value!r}" for name, value in parameters.items()]
        self.cell("\n".join([self.defaults, *typed]))

    def run_all(self, number, **parameters):
        (file,) = ROOT.glob(f"notebooks/{number}_*.ipynb")
        cells = nbformat.read(file, 4).cells
        self.defaults, *self.sources = [cell.source for cell in cells if cell.cell_type == "code"]
        self.type(**parameters)
        return self.cells()

    def folder(self, shown):
        saved = re.search(r"Saved in (\S+)", shown)
        assert saved, shown
        assert not re.search(r"\wError", shown)
        return self.project / saved[1]


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    project = tmp_path_factory.mktemp("project")
    for folder in ("lab", "notebooks"):
        (project / folder).mkdir()
    both, random = expression_like([28, 28, 28], 30, 10, effect=2.5), np.random.default_rng(0)
    sheet = pd.DataFrame({"stage": np.array(["I", "II", "III"])[both.codes]}, both.labels.index)
    sheet["age"], sheet["site"] = random.integers(30, 80, 84), np.tile(["a", "a", "b", "b"], 21)
    sheet["surgery"] = np.where(both.codes > 0, "open", "keyhole")
    sheet["luck"] = random.permutation(sheet["stage"])
    both.expression[::2].to_csv(project / "matrix.csv")
    sheet[::2].to_csv(project / "sheet.csv")
    (1.5 * both.expression[1::2] + random.normal(size=30)).to_csv(project / "theirs.csv")
    sheet[1::2].to_csv(project / "their_sheet.csv")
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
    return lab.folder(lab.run_all("00", **STUDY | {"final": "PANEL"}, cutoff="II"))


def test_make_lab_opens_copies_from_the_projects_folder(tmp_path, monkeypatch):
    (tmp_path / "notebooks").mkdir()
    tracked = shutil.copy(ROOT / "notebooks" / "00_run_a_study.ipynb", tmp_path / "notebooks")
    monkeypatch.chdir(tmp_path)
    started = []
    monkeypatch.setattr(os, "execv", lambda _, arguments: started.append(arguments))
    commands.lab("00_run_a_study")
    *program, root, opened = started[0]
    assert program == [sys.executable, "-m", "jupyterlab"]
    assert root == f"--ServerApp.root_dir={tmp_path}"
    (tmp_path / opened).write_text("autosaved")
    commands.lab("00_run_a_study")
    assert (tmp_path / opened).read_text() == "autosaved"
    assert 'cohort = "leukemia"' in nbformat.read(tracked, 4).cells[2].source
    assert f"/{opened.split('/')[0]}/" in (ROOT / ".gitignore").read_text().split()


def test_typed_lists_run_and_checkpoints_go_under_the_project(lab):
    folder = lab.folder(lab.run_all("00", **STUDY, checkpoint="runs/checkpoints"))
    assert set(pd.read_csv(folder / "scores.csv")["classifier"]) == {"NB", "OPC"}
    assert list(lab.project.glob("runs/checkpoints/*"))
    assert not list(lab.project.glob("lab/*"))


@pytest.mark.parametrize("mistake", [{"measure": "kappa"}, {"repeats": "many"}, {"final": "XY"}])
def test_nothing_is_said_or_saved_after_a_failure(lab, mistake):
    lab.folder(lab.run_all("00", **STUDY))
    before = set(lab.project.glob("runs/**/*"))
    shown = lab.run_all("00", **STUDY | mistake)
    assert shown.startswith("ValueError")
    assert "Saved in" not in shown
    assert "saved model" not in shown
    assert set(lab.project.glob("runs/**/*")) == before


def test_a_changed_parameter_never_passes_for_one_that_was_fitted(lab):
    first = lab.folder(lab.run_all("00", **STUDY))
    lab.type(**STUDY, coverage=0.5)
    shown = lab.cells(only="run.say")
    assert "Its 90% ranges" in shown
    assert "coverage = 0.9" in shown

    lab.type(**STUDY | {"final": "NB"})
    second = lab.folder(lab.cells("run.step(2)"))
    saved = [ordlib.Model.load(folder).settings["classifier"] for folder in (first, second)]
    assert saved == ["OPC", "NB"]

    lab.type(**STUDY | {"final": "NB"}, merge="II+III")
    shown = lab.cells("run.step(2)")
    assert shown.startswith("ValueError: merge has changed")
    assert "Saved in" not in shown


def test_a_wrong_label_gets_its_message_alone(lab):
    lab.run_all("00", **STUDY | {"label": "stag"})
    (line,) = lab.cell(lab.sources[1]).splitlines()
    assert re.match(r"ValueError: .*Did you mean 'stage'\?", line)


def test_the_report_tells_what_was_run_and_what_else_goes_with_the_grade(lab):
    shown = lab.run_all("00", **STUDY | {"permutations": 2}, seed=7, max_features=4)
    assert re.search("The grade also goes with (.*?) in the sample", shown)[1] == "“surgery”"
    assert not re.search(r"0\.000\b", shown)
    assert "So few shuffles cannot show" in shown
    folder = lab.folder(shown)
    methods = (folder / "methods.txt").read_text("utf-8").split("\n")[0]
    for fact in ["42 samples", "2 repeats of stratified 3-fold", "seed 7", "(at most 4)"]:
        assert fact in methods
    assert "2 permutations" in methods
    assert "Pearson" not in methods
    assert "surgery" in " ".join(ordlib.Model.load(folder).notes)


def test_a_promise_out_of_reach_costs_only_itself(lab):
    shown = lab.run_all("00", **STUDY, accuracy=0.99, certainty=0.99, cutoff="II")
    model = ordlib.Model.load(lab.folder(shown))
    assert "made without the accuracy asked for" in " ".join(model.cautions)
    assert set(model.promises) == {"coverage", "rejection", "sensitivity", "specificity"}
    assert "rejection = 0.2" in shown


def test_a_model_of_noise_carries_its_caution_to_the_grading(lab):
    shown = lab.run_all("00", **STUDY | {"label": "luck"})
    assert "No classifier clearly beats chance" in shown
    assert "Do not rely on the saved model" in shown
    shown = lab.run_all("11", model=f"runs/{lab.folder(shown).name}", expression="matrix.csv")
    lab.folder(shown)
    assert "Do not rely on these grades" in shown


def test_a_model_of_the_first_release_still_grades(lab):
    fixtures = ROOT / "tests" / "fixtures" / "models"
    given = {"model": fixtures / "NB.model", "expression": fixtures / "samples.csv"}
    shown = lab.run_all("11", **{name: str(path) for name, path in given.items()})
    assert "saved with no test against chance" in shown
    assert len(pd.read_csv(lab.folder(shown) / "calls.csv")) == 8


def test_batches_are_held_out_with_their_assumption(lab):
    shown = lab.run_all("00", **STUDY, batch="site", hold_out="batch")
    assert "On a batch that it had not seen" in shown
    assert "assumes a like mix of grades" in shown
    assert ordlib.Model.load(lab.folder(shown)).batches == ["a", "b"]


def test_samples_from_elsewhere_are_doubted_first_and_without_python(lab, trained):
    ours = pd.read_csv(lab.project / "matrix.csv", index_col=0)
    (ours + ours.std() * np.tile([-0.9, 0.9], 15)).to_csv(lab.project / "shifted.csv")
    shown = lab.run_all("11", model=str(trained), expression="shifted.csv")
    assert re.search(r"Do not rely on these grades.*another laboratory.* of 42 samples", shown)
    report = lab.cells(only="run.say")
    assert "adapt the model with reference samples" in report
    assert "model.adapt" not in report


def test_grading_with_a_reference_adapts_and_says_what_it_assumes(lab, trained):
    shown = lab.run_all("11", model=str(trained), expression="theirs.csv", reference="theirs.csv")
    assert "Adapted without known grades" in shown
    assert "Do not rely" not in shown
    folder = lab.folder(shown)
    expected = ordlib.Model.load(folder).predict(lab.project / "theirs.csv")
    assert pd.read_csv(folder / "calls.csv")["decision"].tolist() == expected["decision"].tolist()


@pytest.mark.parametrize("labelled", [0, 20])
def test_a_validation_scores_no_sample_whose_grade_it_used(lab, trained, labelled):
    theirs = {"expression": "theirs.csv", "samples": "their_sheet.csv", "label": "stage"}
    shown = lab.run_all("13", model=str(trained), labelled=labelled, **theirs)
    assert "The model beats chance in this cohort" in shown
    assert ("Adapted without known grades" in shown) == (labelled == 0)
    assert f"It was tested on {42 - labelled} samples" in shown
    assert len(pd.read_csv(lab.folder(shown) / "calls.csv")) == 42 - labelled


def test_a_calculator_gives_the_panels_own_probabilities(lab):
    small = {"max_features": 3, "sizes": "1", "shares": "0.6", "repeats": 2, "n_jobs": 1}
    shown = lab.run_all("15", **FILES, **small)
    assert "add to age" in shown
    folder = lab.folder(shown)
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
