"""Costly results on disk, each beside the settings that made it."""

import json
import linecache
from pathlib import Path
from typing import Any

import pandas as pd

import ordlib
from ordlib._plumbing import archive

# These notebooks' tables lost rows or columns after the first release, under the same settings.
# Each has the code by which that release made them.
_RESHAPED = {
    "02_cohorts": "passing=(statistics",
    "04_monotonicity": "*top.index[:3]",
    "10_does_order_help": 'table[["classifier", "amae"]]',
    "12_benchmark": 'facts["memory (GB)"]',
}


def was_reshaped(notebook: str, compute: Any) -> bool:
    """Tell whether `compute` stands in a cell of the first release that the store cannot serve."""
    if notebook not in _RESHAPED or not hasattr(compute, "__code__"):
        return False
    cell = linecache.getlines(compute.__code__.co_filename)
    return _RESHAPED[notebook] in "".join(cell)


def settings_of(stem: Path) -> dict[str, Any] | None:
    """Return the settings of the result stored under this name, or None if there is none."""
    path = _with(stem, ".json")
    return json.loads(path.read_text("utf-8"))["settings"] if path.exists() else None


def save(stem: Path, result: Any, settings: dict[str, Any]) -> None:
    """Store a Study, or a DataFrame without its index, as ``.study`` or ``.csv.gz``."""
    record: dict[str, Any] = {"settings": settings}
    _with(stem, ".json").unlink(missing_ok=True)  # Never leave old settings beside a new result.
    if isinstance(result, pd.DataFrame):
        table = result.reset_index(drop=not any(result.index.names))
        record["text"] = list(table.select_dtypes(exclude=["number", "bool"]).columns)
        with archive.replacing(_with(stem, ".csv.gz")) as scratch, scratch.open("wb") as file:
            undated = {"method": "gzip", "mtime": 0, "filename": ""}
            table.to_csv(file, index=False, float_format="%.8g", compression=undated)
    else:
        result.save(_with(stem, ".study"))
    _with(stem, ".json").write_text(archive.to_json(record) + "\n", "utf-8")


def load(stem: Path) -> Any:
    """Return what `save` stored."""
    record = json.loads(_with(stem, ".json").read_text("utf-8"))
    if "text" not in record:
        return ordlib.Study.load(_with(stem, ".study"))
    types = dict.fromkeys(record["text"], "str")
    table = pd.read_csv(_with(stem, ".csv.gz"), dtype=types, keep_default_na=False, na_values=[""])
    if "fingerprint" in record["settings"]:
        table.attrs["settings"] = record["settings"]
    return table


def _with(stem: Path, suffix: str) -> Path:
    return stem.with_name(stem.name + suffix)
