"""The ready graders as they are shipped, their notebook, and the manual's cards."""

import re
import zipfile

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT, needs_downloads, needs_shared, replayed

import ordlib
from ordlib import graders
from ordlib.datasets.files import FILES
from ordlib.notebook import store

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SMALLEST = ["breast", "breast_sotiriou"]
RESULTS = ROOT / "data" / "results" / "16_ready_graders"


@pytest.fixture(scope="module", params=graders.GRADERS)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def grader(name):
    return graders.load(name)


def test_they_are_listed_and_small():
    table = graders.available()
    assert list(table) == ["name", "tissue", "classes", "studies", "elsewhere"]
    files = sorted(graders.FOLDER.glob("*.model"))
    assert table["name"].tolist() == [file.stem for file in files]
    assert sum(file.stat().st_size for file in files) <= 6_000_000


def test_a_name_serves_as_a_path_and_the_grader_waits_to_be_adapted(name, grader):
    assert ordlib.Model.load(name).card == grader.card
    assert grader.reliable
    with pytest.raises(ValueError, match="adapt"):
        grader.predict(pd.DataFrame(5.0, ["one"], grader.genes))


def test_the_file_names_no_patient(name):
    with zipfile.ZipFile(graders.FOLDER / f"{name}.model") as file:
        header = file.read("header.json").decode()
    assert re.findall(r"\b(?:GSM\d{4,}|Exp\d{4,})", header) == []


def test_the_card_has_the_notebooks_figures_and_stands_in_the_manual(name, grader):
    stored = store.load(RESULTS / ("left_out" if name == "breast_grade" else "liver"))
    combined = stored.set_index(["cohort", "quantity"]).loc["combined"]
    figures = combined.loc[["concordance", "amae"]].to_numpy().ravel()
    written = re.findall(r"\d\.\d\d", grader.card["Elsewhere"])
    assert list(map(float, written)) == pytest.approx(figures, abs=0.0051)
    manual = (ROOT / "docs" / "graders.md").read_text("utf-8")
    for heading, entry in grader.card.items():
        assert f"| {heading} | {entry} |" in manual


def test_the_breast_grader_grades_the_example_laboratory():
    folder = ROOT / "data" / "examples"
    files = folder / "second_lab.csv", folder / "second_lab_samples.csv"
    evidence = ordlib.validate("breast_grade", ordlib.read_cohort(*files, label="grade"))
    assert evidence.verdict.code == "beats-chance"


@pytest.mark.parametrize(("signature", "up", "down"), [("ggi", 93, 16), ("govaere", 24, 1)])
def test_signatures_are_signs_by_symbol(signature, up, down):
    weights = graders.signature(signature)
    assert weights.value_counts().to_dict() == {1: up, -1: down}
    assert weights.index.is_unique


@pytest.mark.parametrize("call", [graders.load, graders.signature])
def test_an_unknown_name_gets_the_list(call):
    with pytest.raises(ValueError, match=r"'breast_grade'|'ggi'"):
        call("bladder")


@needs_shared
@needs_downloads(*(file.name for cohort in SMALLEST for file in FILES[cohort]))
def test_a_replay_gives_the_stored_liver_figures_and_those_of_the_breast_rivals(rerun):
    folder = rerun("16_ready_graders", cohorts=SMALLEST)
    replayed(folder, "16_ready_graders/liver", ["cohort", "quantity"], tolerance=1e-3)
    fresh, kept = (
        store.load(place / "left_out").set_index(["cohort", "quantity"]).loc[SMALLEST]
        for place in (folder / "results", RESULTS)
    )
    of_rivals = [" of " in quantity for _, quantity in fresh.index]
    np.testing.assert_allclose(fresh[of_rivals], kept.loc[fresh.index[of_rivals]], rtol=1e-5)
