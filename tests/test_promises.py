"""What a release offered keeps working.

``fixtures/released.json`` lists it: the names in the manual, those that the notebooks imported, the
notebooks' parameters and the make targets. In a signature, ``*`` marks a keyword-only argument and
``=`` one with a default. A release adds to the list, and never takes from it.
"""

import inspect
import json
import re
from functools import reduce
from importlib import import_module

import nbformat
import pytest
from conftest import ROOT

from ordlib import _moved

RELEASED = json.loads((ROOT / "tests" / "fixtures" / "released.json").read_text("utf-8"))


def find(name):
    module, path = name.split(":")
    first, *others = path.split(".")
    return reduce(getattr, others, getattr(__import__(module, fromlist=[first]), first))


@pytest.mark.parametrize("name", RELEASED["names"])
def test_released_calls_still_bind(name):
    found, arguments = find(name), RELEASED["names"][name]
    if arguments is None:
        return
    signature, arguments = inspect.signature(found), arguments.split()
    in_order = [one.strip("=") for one in arguments if not one.startswith("*")]
    assert list(signature.parameters)[: len(in_order)] == in_order
    for given in (arguments, [one for one in arguments if not one.endswith("=")]):
        keywords = {one.strip("*="): None for one in given if one.startswith("*")}
        signature.bind(*[None] * (len(given) - len(keywords)), **keywords)


@pytest.mark.parametrize("name", RELEASED["notebooks"])
def test_notebooks_keep_their_parameters(name):
    cells = nbformat.read(ROOT / "notebooks" / f"{name}.ipynb", 4).cells
    (source,) = [cell.source for cell in cells if "parameters" in cell.metadata.get("tags", [])]
    assert set(RELEASED["notebooks"][name]) <= set(re.findall(r"^(\w+) =", source, re.MULTILINE))


def test_make_keeps_its_targets():
    targets = re.findall(r"^(\w+):", (ROOT / "Makefile").read_text("utf-8"), re.MULTILINE)
    assert set(RELEASED["targets"]) <= set(targets)


@pytest.mark.parametrize(("old", "new"), _moved.MOVED.items())
def test_a_moved_module_is_the_same_under_both_names(old, new):
    assert import_module(old) is import_module(new)
