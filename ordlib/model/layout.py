"""A model's parts as plain mappings, and back. ``docs/file-formats.md`` describes them."""

from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ordlib._plumbing import archive
from ordlib._plumbing.text import listing
from ordlib.model.grader import Calibration, Grader
from ordlib.model.inputs import Inputs
from ordlib.model.limits import Limits
from ordlib.model.norms import Norms
from ordlib.model.seen import NONE, Seen
from ordlib.model.validation import Validation
from ordlib.protocol.adapting import Mapping, Profile
from ordlib.protocol.batches import Standardise

_PARTS = {
    part.__name__: part
    for part in (Calibration, Grader, Inputs, Limits, Mapping, Norms, Profile, Seen, Standardise)
} | {"Validation": Validation}
_PLAIN = ("classes", "settings", "out_of_fold", "notes", "cautions", "promises", "batches")


def flatten(parts: dict[str, Any]) -> dict[str, Any]:
    """Return a model's attributes with each part, and each table, as a mapping."""
    return {name.lstrip("_"): _flat(part) for name, part in parts.items()}


def rebuild(saved: dict[str, Any]) -> dict[str, Any]:
    """Return what `flatten` was given, from a file of any format."""
    if "panel" in saved:
        return _from_format_1(saved)
    public = {name: saved.pop(name) for name in _PLAIN}
    public["cross_validation"] = _rebuilt(saved.pop("cross_validation"))
    return public | {f"_{name}": _rebuilt(part) for name, part in saved.items()}


def find(path: archive.StrPath) -> Path:
    """Return the file itself or, for a folder, the one model in it."""
    if not (path := Path(path).expanduser()).is_dir():
        return path
    found = sorted(path.glob("*.model")) or sorted(path.glob("*/*.model"))
    if len(found) == 1:
        return found[0]
    names = listing(file.relative_to(path).as_posix() for file in found)
    holds = f"several models: {names}. Name one" if found else "no .model file. Name a saved model"
    raise ValueError(f"'{path}' is a folder with {holds}.")


def _flat(value: Any) -> Any:
    if isinstance(value, pd.DataFrame):
        axes = [[axis.name, axis.tolist()] for axis in value.axes]
        return {
            "part": "table",
            "axes": axes,
            "columns": [one.to_numpy() for _, one in value.items()],
        }
    if is_dataclass(value) and type(value) in _PARTS.values():
        own = {field.name: _flat(getattr(value, field.name)) for field in fields(value)}
        return {"part": type(value).__name__} | own
    return [_flat(item) for item in value] if isinstance(value, tuple) else value


def _rebuilt(data: Any) -> Any:
    if not isinstance(data, dict):
        return data
    if (kind := data.pop("part")) == "table":
        rows, columns = (pd.Index(labels, name=name) for name, labels in data["axes"])
        return pd.DataFrame(dict(enumerate(data["columns"])), rows).set_axis(columns, axis=1)
    part: Any = _PARTS[kind]
    if strays := set(data) ^ {field.name for field in fields(part)}:
        raise ValueError(f"its {kind} lacks, or should not have, {listing(sorted(strays))}")
    if part is Grader:
        data["steps"] = tuple(map(_rebuilt, data["steps"]))
    return part(
        **{name: item if name == "counts" else _rebuilt(item) for name, item in data.items()}
    )


def _from_format_1(saved: dict[str, Any]) -> dict[str, Any]:
    panel, grader, settings = saved["panel"], saved["grader"], saved["settings"]
    norms = Norms(*(panel.pop(name) for name in ("floors", "ceilings", "most_missing", "signed")))
    limits = Limits(grader.pop("range_limit"), grader.pop("least_confidence"))
    promised = ("coverage", "accuracy", "rejection")
    return {name: saved[name] for name in _PLAIN[:4]} | {
        "cautions": list(saved["notes"]),
        "promises": {name: settings[name] for name in promised if settings[name]},
        "batches": [],
        "cross_validation": None,
        "_inputs": Inputs(**panel, symbols=panel["genes"]),
        "_norms": norms,
        "_grader": Grader(**grader, n_classes=len(saved["classes"]), steps=()),
        "_limits": limits,
        "_profile": None,
        "_seen": NONE,
        "_passing": [],
    }
