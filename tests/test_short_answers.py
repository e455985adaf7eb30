"""A notebook's short answer is Markdown, so its figures are checked against its conclusion.

nbval ties the saved conclusion to the results, and this ties the short answer to the conclusion.
"""

import html
import re

import nbformat
import pytest
from conftest import ROOT

NOTEBOOKS = {path.stem: nbformat.read(path, 4).cells for path in ROOT.glob("notebooks/*.ipynb")}
ANSWERED = sorted(name for name, cells in NOTEBOOKS.items() if "## Short answer" in cells[0].source)
NUMBER = r"\d+(?:[.,/]\d+)*"
REFERENCE = (
    rf"(?:Figs?\.|Tables?|Eq\.|Section|[Nn]otebooks?)\s+{NUMBER}(?:(?:,| and| to) {NUMBER})*"
)
NO_RESULT = rf"`.*?`|\]\(.*?\)|^\d\. |95%|{REFERENCE}"


def numbers(markdown):
    """Return the numbers that state results, without their signs."""
    prose = re.sub(NO_RESULT, " ", html.unescape(markdown), flags=re.MULTILINE)
    return set(re.findall(rf"(?<![\w.]){NUMBER}", prose))


def said(cell):
    outputs = cell.get("outputs", [])
    return "\n".join(output.get("data", {}).get("text/plain", "") for output in outputs)


def test_the_notebooks_on_the_thesis_give_their_answer_first():
    assert {name[:2] for name in ANSWERED} >= {"01", "02", "03", "04"}


@pytest.mark.parametrize("name", ANSWERED)
def test_every_figure_of_a_short_answer_is_computed_in_the_conclusion(name):
    cells = NOTEBOOKS[name]
    answer = numbers(cells[0].source.partition("## Short answer")[2])
    (start,) = [
        place
        for place, cell in enumerate(cells)
        if re.search(r"^## Conclusion$", cell.source, re.MULTILINE)
    ]
    checked = [
        cell for cell in cells[start:] if "nbval-ignore-output" not in cell.metadata.get("tags", [])
    ]
    assert answer
    assert answer - numbers("\n".join(map(said, checked))) == set()


def test_references_and_names_are_not_taken_for_results():
    sentence = (
        "1. Figs. 4.1 and 4.2, `03_comparison` and T2: -1.8 (95% interval 1.5 to 2), 11/12/8."
    )
    assert numbers(sentence) == {"1.8", "1.5", "2", "11/12/8"}
