"""Notes are strings with a code, and results show them as text."""

import copy
import pickle

import pandas as pd
import pytest
from bs4 import BeautifulSoup

from ordlib._plumbing.display import card
from ordlib.notes import Note, cautions, codes, warn

HAZARD = Note("Beware of <b>one</b>.", "one", hazard=True, samples=["a", "b"])
REMARK = Note("It cost $5 & $6.", "two")


@pytest.mark.parametrize("copied", [copy.deepcopy, lambda note: pickle.loads(pickle.dumps(note))])
def test_a_copy_keeps_the_code(copied):
    note = copied(HAZARD)
    assert (note, note.code, note.hazard, note.samples) == (HAZARD, "one", True, ("a", "b"))


def test_only_hazards_are_warned_of():
    notes = [REMARK, "A user's own.", HAZARD]
    assert cautions(notes) == [HAZARD]
    assert codes(notes) == ["two", "one"]
    with pytest.warns(UserWarning) as raised:
        warn(notes)
    assert [warning.message.args[0].code for warning in raised] == ["one"]


def test_a_card_keeps_text_as_text_and_puts_cautions_first():
    table = pd.DataFrame({"<i>x</i>": ["<script>"]}, ["<u>"])
    page = BeautifulSoup(card("<h1>", {"<a>": "<b>"}, table, [REMARK, HAZARD]), "html.parser")
    assert not page.find_all(["h1", "a", "b", "i", "u", "script"])
    assert page.text.index(HAZARD) < page.text.index("<script>") < page.text.index(REMARK)
