"""Tables for a spreadsheet, in which users' text stays text."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from ordlib._plumbing.text import text


def write_table(table: pd.DataFrame, target: Path) -> None:
    """Write a table as CSV that is safe to open in a spreadsheet."""
    table = table.reset_index(drop=not any(table.index.names)).rename(columns=_inert)
    for column in table.select_dtypes(exclude=["number", "bool"]):
        # As text, since a gap among whole numbers would turn the grade 3 into 3.0.
        cells = table[column]
        table[column] = cells.map({cell: _inert(_written(cell)) for cell in cells.unique()})
    table.to_csv(target, index=False, encoding="utf-8-sig")


def _written(cell: Any) -> str:
    return cell if isinstance(cell, str) else text(cell)


def _inert(value: Any) -> Any:
    """Mark text that a spreadsheet would run as a formula. A negative number is not one."""
    formula = isinstance(value, str) and re.match(r"(?!-[\d.]+(e-?\d+)?$)\s*[=+\-@]", value)
    return f"'{value}" if formula else value
