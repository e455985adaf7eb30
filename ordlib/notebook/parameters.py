"""Checks on a notebook's parameters, whether papermill injects them or a user types them."""

import ast
import difflib
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from ordlib._plumbing import project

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
    defaults, values = _literals(cells[-3]), {}
    for name in _assignments(cells[-2]):
        if name not in defaults:
            close = difflib.get_close_matches(name, defaults, n=1)
            hint = f" Did you mean {close[0]!r}?" if close else ""
            raise ValueError(
                f"This notebook has no parameter {name!r}.{hint} It takes: {', '.join(defaults)}."
            )
        values[name] = _convert(name, namespace[name], defaults[name])
    return values


def shipped(name: str) -> dict[str, Any]:
    """Return the defaults of the notebook of this name that comes with ordlib, if there is one."""
    file = project.home() / "notebooks" / f"{name}.ipynb"
    cells = json.loads(file.read_bytes())["cells"] if file.exists() else []
    tagged = (cell for cell in cells if "parameters" in cell["metadata"].get("tags", []))
    return _literals("\n".join("".join(cell["source"]) for cell in tagged))


def typed(defaults: Mapping[str, Any], namespace: Mapping[str, Any]) -> dict[str, Any]:
    """Return the parameters that hold text, such as ``"NB,OPC"``, in the type of their defaults."""
    texts = (name for name in defaults if isinstance(namespace.get(name), str))
    return {name: _convert(name, namespace[name], defaults[name]) for name in texts}


def _literals(source: str) -> dict[str, Any]:
    values = dict.fromkeys(assigned := _assignments(source))
    for name, value in assigned.items():
        with suppress(ValueError):  # A user's own expression sets no type.
            values[name] = ast.literal_eval(value)
    return values


def _assignments(source: str) -> dict[str, ast.expr]:
    statements = (node for node in ast.parse(source).body if isinstance(node, ast.Assign))
    return {ast.unparse(node.targets[0]): node.value for node in statements}


def _convert(name: str, value: Any, default: Any) -> Any:
    if default is None:
        return value
    if isinstance(default, list):
        if not isinstance(value, list):
            parts = str("" if value is None else value).strip("[] ").split(",")
            value = [part.strip().strip("'\"") for part in parts if part.strip()]
        return [_convert(name, item, default[0]) for item in value] if default else value
    if isinstance(default, str):
        return value if isinstance(value, list | dict) else str("" if value is None else value)
    try:
        if isinstance(default, bool):
            return _TRUTH[str(value).lower()]
        return type(default)(str(value))
    except (KeyError, ValueError):
        kind = {bool: "true or false", int: "a whole number"}.get(type(default), "a number")
        raise ValueError(f"The parameter {name!r} must be {kind}, not {value!r}.") from None
