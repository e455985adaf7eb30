"""The main job as users run it: their files in, a report and a model out."""

import re

import nbformat
import numpy as np
import pandas as pd
import papermill
import pytest
from conftest import ROOT, command

import ordlib
from ordlib.datasets.simulated import expression_like
from ordlib.notebook import parameters

CLASSES = ["<b>x", "$a_b$", "=1+1"]
SMALL = ["--classifiers=NB,AUTO", "--repeats=2", "--permutations=3", "--n_jobs=1"]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    assert command(folder, "init", ".").returncode == 0
    cohort = expression_like([12, 12, 12], 40, 8, effect=3)
    names = ["<script>{}</script>", "$\\frac{}$", "=SUM({})", "*{}*"]
    genes = [names[number % 4].format(number) for number in range(40)]
    ids = pd.Index([names[number % 4].format(f"s{number}") for number in range(36)], name="id")
    matrix = pd.DataFrame(cohort.expression.to_numpy().T, genes, ids)
    matrix.to_csv(folder / "matrix.tsv.gz", sep="\t")
    grades = pd.Series(np.array(CLASSES)[cohort.codes], ids, name="grade")
    grades.to_csv(folder / "sheet.csv")
    return folder


@pytest.fixture(scope="module")
def batch(project):
    given = ["--expression=matrix.tsv.gz", "--samples=sheet.csv", f"--order={','.join(CLASSES)}"]
    return command(project, "batch", "00_run_a_study", *given, "--label=grde grade", *SMALL)


@pytest.fixture(scope="module")
def folder(project, batch):
    pages = list(project.glob("runs/*batch/*/report.html"))
    assert len(pages) == 1, batch.stderr
    return pages[0].parent


def test_the_report_is_one_page_in_which_names_stay_text(project, folder):
    page = (folder / "report.html").read_text("utf-8")
    assert "Expression carries information on the grade" in page
    assert "&lt;b&gt;x" in page
    assert not re.search(r"<script|<b>x|(src|href)=\"http", page)
    assert str(project) not in page
    assert "|" not in page  # As a table that Markdown did not take for one would leave.


def test_every_figure_has_alt_text_and_a_vector_copy(folder):
    pictures = re.findall(r"<img[^>]*>", (folder / "report.html").read_text("utf-8"))
    assert len(pictures) == len(list(folder.glob("figures/*.svg"))) > 0
    assert all(re.search(r'alt="[A-Z][^"]{30,}\."', picture) for picture in pictures)


def test_tables_hold_no_formula_and_the_saved_files_open(folder):
    for file in folder.glob("*.csv"):
        assert not re.search(r'(^|,)"?=', file.read_text("utf-8-sig"), re.MULTILINE), file.name
    assert set(pd.read_csv(folder / "predictions.csv")["truth"]) == {"<b>x", "$a_b$", "'=1+1"}
    assert ordlib.Study.load(folder / "comparison.study").classes == CLASSES


def test_the_saved_model_grades_a_file(project, folder):
    given = ["--model", folder, "--expression", "matrix.tsv.gz", "--out", "calls"]
    done = command(project, "grade", *given)
    assert done.returncode == 0, done.stderr
    file = project / "calls" / "calls.csv"
    page = (file.parent / "report.html").read_text("utf-8")
    assert "&lt;script&gt;s0" in page
    assert not re.search(r"\||<script|<b>x", page)
    expected = ordlib.Model.load(folder / "final.model").predict(project / "matrix.tsv.gz")
    assert (
        pd.read_csv(file)["prediction"].str.lstrip("'").tolist() == expected["prediction"].tolist()
    )


def test_a_batch_gathers_scores_and_outlives_a_bad_run(batch, folder):
    assert batch.returncode == 1
    assert "Did you mean 'grade'?" in batch.stderr
    assert pd.read_csv(folder.parent / "scores.csv")["label"].tolist() == ["grade"] * 8


def test_init_overwrites_nothing(project):
    (notebook := project / "notebooks" / "01_synthetic_data.ipynb").write_text("mine")
    assert command(project, "init", ".").returncode == 0
    assert notebook.read_text() == "mine"


def test_a_misspelt_parameter_stops_the_notebook(rerun):
    with pytest.raises(papermill.PapermillExecutionError, match="Did you mean 'repeats'"):
        rerun("00_run_a_study", repeat=2)


def test_parameters_take_the_type_of_their_default():
    defaults = "sizes = [1]\nnames = ['a']\nflag = True\nshare = 0.5\nlabel = ''"
    given = {"sizes": "2, 3", "names": "[NB,OPC]", "flag": "false", "share": 1, "label": 7}
    cells = [defaults, "# Parameters\n" + "\n".join(f"{name} = 0" for name in given), ""]
    expected = {"sizes": [2, 3], "names": ["NB", "OPC"], "flag": False, "share": 1.0, "label": "7"}
    assert parameters.injected(cells, given) == expected
    with pytest.raises(ValueError, match="'sizes' must be a whole number"):
        parameters.injected(cells, given | {"sizes": "2.5"})


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_notebooks_are_saved_from_one_clean_run(path):
    cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    assert cells[0].metadata.tags == ["parameters"]
    assert not [
        output for cell in cells for output in cell.outputs if output.get("name") == "stderr"
    ]
