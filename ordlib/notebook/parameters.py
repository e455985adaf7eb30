"""Checks on a notebook's parameters, whether papermill injects them or a user types them."""

import ast
import difflib
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from ordlib._plumbing import project

#: The default of a parameter that the notebook sizes to the cohort.
AUTO = "auto"
_INJECTED = "# Parameters\n"
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def injected(cells: Sequence[str], namespace: Mapping[str, Any]) -> dict[str, Any]:
    """Return papermill's values, each converted to the type of its default.

    Parameters
    ----------
    cells : sequence of str
        The source of the cells run so far. Papermill's cell follows the ``parameters`` cell.
    namespace : mapping
        The notebook's variables.
    """
    if len(cells) < 3 or not cells[-2].startswith(_INJECTED):
        return {}
    defaults = _literals(cells[-3])
    values = {}
    for name in _assignments(cells[-2]):
        if name not in defaults:
            raise _unknown(name, defaults, difflib.get_close_matches(name, defaults, n=1))
        values[name] = _convert(name, namespace[name], defaults[name])
    return values


def shipped(name: str) -> dict[str, Any]:
    """Return the defaults of the notebook of this name that comes with ordlib, if there is one."""
    tagged = (cell for cell in _cells(name) if "parameters" in cell["metadata"].get("tags", []))
    return _literals("\n".join("".join(cell["source"]) for cell in tagged))


def has_short_answer(name: str) -> bool:
    """Tell whether the shipped notebook opens with the results of its default run."""
    return any("## Short answer" in "".join(cell["source"]) for cell in _cells(name)[:1])


def typed(defaults: Mapping[str, Any], namespace: Mapping[str, Any]) -> dict[str, Any]:
    """Return what a user typed, in the type of each default: ``"NB,OPC"`` as a list, 0 as text."""
    values = {}
    for name in defaults.keys() & namespace.keys():
        value, default = namespace[name], defaults[name]
        if isinstance(value, str) or (isinstance(default, str) and default != AUTO):
            values[name] = _convert(name, value, default)
    return values


def refuse_near_misses(defaults: Mapping[str, Any], cells: Sequence[str]) -> None:
    """Refuse a variable of the parameters' cell that is named almost as a parameter is.

    That cell is the latest to set most of the parameters. A variable that it goes on to use is
    no slip, and neither is one whose name is far from all of theirs.
    """
    for source in reversed(cells):
        assigned = _assignments(source)
        if 2 * len(assigned.keys() & defaults.keys()) > len(defaults):
            break
    else:
        return
    names = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Name))
    used = {node.id for node in names if isinstance(node.ctx, ast.Load)}
    for name in sorted(assigned.keys() - defaults.keys() - used):
        close = difflib.get_close_matches(name.lower(), defaults, n=1, cutoff=0.8)
        close += [known for known in defaults if sorted(known) == sorted(name.lower())]
        if close:
            raise _unknown(name, defaults, close)


def _cells(name: str) -> list[dict[str, Any]]:
    file = project.home() / "notebooks" / f"{name}.ipynb"
    return json.loads(file.read_bytes())["cells"] if file.exists() else []


def _unknown(name: str, defaults: Mapping[str, Any], close: list[str]) -> ValueError:
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return ValueError(
        f"This notebook has no parameter {name!r}.{hint} It takes: {', '.join(defaults)}."
    )


def _literals(source: str) -> dict[str, Any]:
    assigned = _assignments(source)
    values = dict.fromkeys(assigned)
    for name, value in assigned.items():
        with suppress(ValueError):  # A user's own expression sets no type.
            values[name] = ast.literal_eval(value)
    return values


def _assignments(source: str) -> dict[str, ast.expr]:
    try:
        statements = ast.parse(source).body
    except SyntaxError:  # IPython keeps a cell that failed, too.
        return {}
    assignments = (node for node in statements if isinstance(node, ast.Assign))
    return {ast.unparse(node.targets[0]): node.value for node in assignments}


def _convert(name: str, value: Any, default: Any) -> Any:
    if isinstance(default, list) and isinstance(value, list):
        return [_convert(name, item, default[0]) for item in value] if default else value
    if default is None or not isinstance(value, str | int | float | None):
        return value  # Such as a dict of the user's own estimators.
    written = "" if value is None else str(value)
    if isinstance(default, list):
        parts = [part.strip().strip("'\"") for part in written.strip("[] ").split(",")]
        return _convert(name, [part for part in parts if part], default)
    if default == AUTO:
        return int(written) if written.strip().isdecimal() else written.strip().lower() or AUTO
    if isinstance(default, str):
        return "" if value is False else written
    try:
        return _TRUTH[written.lower()] if isinstance(default, bool) else type(default)(written)
    except (KeyError, ValueError):
        kind = {bool: "true or false", int: "a whole number"}.get(type(default), "a number")
        raise ValueError(f"The parameter {name!r} must be {kind}, not {value!r}.") from None
