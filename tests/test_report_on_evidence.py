"""Notebook 13 with several cohorts, rivals and follow-up."""

import pandas as pd
import pytest
from conftest import ROOT
from test_reports import lab, summary  # noqa: F401

import ordlib

# ruff: noqa: F811
EXAMPLES = ROOT / "data" / "examples"
ONE = {"model": "breast_grade", "label": "grade", "expression": str(EXAMPLES / "third_lab.csv")}
ONE["samples"] = str(EXAMPLES / "third_lab_samples.csv")
SEVERAL = {"model": "breast_grade", "studies": str(EXAMPLES / "studies.csv")}


def evidence(folder):
    return pd.read_csv(folder / "evidence.csv", index_col=["cohort", "quantity"])["value"]


def test_a_table_of_studies_gets_rivals_of_each_kind_and_its_own_follow_up(lab):
    (lab.project / "mine.csv").write_text("symbol,weight\nAURKA,2\nTOP2A,1\n")
    sample = pd.read_csv(ONE["samples"]).iloc[0, 0]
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
    folder = lab.report("13", **ONE, labelled=20, rivals="ggi", time="years", event="relapse")
    n_scored = len(pd.read_csv(ONE["samples"])) - 20
    assert len(pd.read_csv(folder / "calls.csv")) == n_scored
    assert f"in {n_scored} patients" in (folder / "methods.txt").read_text("utf-8")
    assert evidence(folder)["combined", "hazard ratio of ggi"] > 1
    assert (folder / "adapted.model").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (ONE | {"rivals": "nothing"}, "which no cohort has"),
        (SEVERAL | {"leave_out": "nobody"}, "no study has"),
        (SEVERAL | {"before_answer": "data.popitem()"}, "different cohorts"),
    ],
)
def test_slips_and_mixed_results_are_refused(lab, options, message):
    assert not lab.run_all("13", **options)
    assert message in lab.errors[-1]
