"""The manual's verdicts are those of the last table of `17_checks`."""

import html
import re

import nbformat
import pytest
from conftest import ROOT
from test_short_answers import numbers, said

VERDICTS = {
    "**reproduces**",
    "**differs on the same data**",
    "**our data differ**",
    "**the source errs**",
    "**too few samples**",
}
PAGES = {
    "reproduction.md": ("Thesis", "Supplement", "Work document"),
    "rejection.md": ("Paper", "Slides"),
}


def rows_with_verdicts(markdown):
    """Return the rows of tables that end in a bold cell, by their second cell, the claim."""
    lines = re.findall(r"^\| (.* \| \*\*[^|]*\*\*) \|$", html.unescape(markdown), re.MULTILINE)
    rows = [line.split(" | ") for line in lines]
    by_claim = {row[1]: row for row in rows}
    assert len(by_claim) == len(rows), "A claim stands twice."
    return by_claim


@pytest.fixture(scope="module")
def audit():
    cells = nbformat.read(ROOT / "notebooks" / "17_checks.ipynb", 4).cells
    return rows_with_verdicts(said(cells[-1]))


def test_the_audit_tells_five_verdicts_apart(audit):
    assert {row[-1] for row in audit.values()} == VERDICTS


@pytest.mark.parametrize("page", PAGES)
def test_the_manual_repeats_each_verdict_with_its_figures(audit, page):
    audited = {claim: row for claim, row in audit.items() if row[0].startswith(PAGES[page])}
    written = rows_with_verdicts((ROOT / "docs" / page).read_text("utf-8"))
    assert {claim: row[-1] for claim, row in written.items()} == {
        claim: row[-1] for claim, row in audited.items()
    }
    for claim, row in written.items():
        assert numbers(" ".join(row[2:])) <= numbers(" ".join(audited[claim])), claim
