"""The manual's examples run, and its links and parameters exist."""

import re

import nbformat
import numpy as np
import pandas as pd
import pytest
from conftest import ROOT

from ordlib.datasets.simulated import expression_like

PAGES = [ROOT / "README.md", ROOT / "data" / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def name_of(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=name_of)
def test_python_examples_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    cohort = expression_like([15, 15, 15], 100, effect=2)
    cohort.expression.T.to_csv("matrix.tsv.gz", sep="\t")
    cohort.expression[:3].to_csv("new.csv")
    sheet = {"stage": np.array(["I", "II", "III"])[cohort.codes], "patient": np.arange(45) // 2}
    pd.DataFrame(sheet, cohort.labels.index).to_excel("clinical.xlsx")
    source = "\n".join(blocks(page, "python"))
    exec(source, {})
    printed = capsys.readouterr().out.splitlines()
    assert printed
    # A comment on a line of its own shows what the line above prints.
    shown = re.findall(r"^# (.*)", source, re.MULTILINE)
    assert [line for line in shown if line not in printed] == []


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", one).replace(" ", "-") for one in headings]


@pytest.mark.parametrize("number", ["00", "11", "13", "15"])
def test_the_manual_explains_every_parameter_of_the_notebooks_for_users(number):
    (notebook,) = ROOT.glob(f"notebooks/{number}_*.ipynb")
    cells = nbformat.read(notebook, 4).cells
    (source,) = [cell.source for cell in cells if "parameters" in cell.metadata.get("tags", [])]
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    names = re.findall(r"^(\w+) =", source, re.MULTILINE)
    assert [name for name in names if not re.search(f"`{name}[`=]", manual)] == []
