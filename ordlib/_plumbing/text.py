"""Cells and options as people type them, and lists of them for messages."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

MISSING = frozenset(
    [
        *("", "-", "--", "---", ".", "?", "\N{EN DASH}", "\N{EM DASH}", "\\n"),
        *("na", "n/a", "n.a.", "n.a", "#n/a", "#na", "<na>", "nan", "-nan", "null", "none"),
        *("nd", "n.d.", "n/d", "unk", "unknown", "missing", "not known", "no data"),
        *("not available", "not applicable", "not reported", "not assessed", "not determined"),
        *("not evaluated", "not recorded", "not specified", "unspecified", "discrepancy"),
        *("#div/0!", "#value!", "#num!", "#null!", "pending", "[completed]"),
    ]
)
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,2})?")


def text(value: Any) -> str:
    """Return a cell as text: trimmed, empty if it has no value, and 2 for 2.0."""
    if isinstance(value, str | int):
        return str(value).strip()
    if value is None or pd.isna(value) is True:
        return ""
    if isinstance(value, float | np.floating):
        return str(int(value)) if float(value).is_integer() else str(value)
    return str(value).strip()


def fold(value: Any) -> str:
    """Return a cell without the differences that mean nothing: case, spacing, Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text(value)).casefold().split())


def is_missing(value: Any) -> bool:
    """Tell whether a cell is one of the usual ways to say that there is no value."""
    # TCGA writes [Not Available], and the GDC writes '--.
    return (word := fold(value)) in MISSING or word.strip("[]'").replace("_", " ") in MISSING


def number(value: Any) -> int | float | None:
    """Return the number that a cell spells, if it spells one."""
    spelling = fold(value).replace("\N{MINUS SIGN}", "-")
    if not _NUMBER.fullmatch(spelling):
        return None
    return int(float(spelling)) if float(spelling).is_integer() else float(spelling)


def as_list(option: Any, separators: str = ",") -> list[Any]:
    """Return an option as a list, be it one already, a single value or ``"a,b"``."""
    if option is None:
        return []
    if isinstance(option, str):
        return [part.strip() for part in re.split(separators, option) if part.strip()]
    return list(option) if isinstance(option, Iterable) else [option]


def listing(items: Iterable[Any], limit: int = 8) -> str:
    """Quote the first few items for a message, and count the others."""
    names = [text(item) for item in items]
    shown = ", ".join(f"'{name[:60]}'" for name in names[:limit])
    return shown if len(names) <= limit else f"{shown} and {len(names) - limit:,} more"


def counted(count: int | np.integer, noun: str) -> str:
    """Return ``"1 sample"`` or ``"2 samples"``."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
