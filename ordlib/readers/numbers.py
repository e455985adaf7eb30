"""The numbers in a table, with a decimal point or comma and any spelling of "missing"."""

import math
import re
from dataclasses import dataclass
from functools import cache

import numpy as np

from ordlib._plumbing.text import is_missing
from ordlib.readers.table import Table

_BLOCK_CELLS = 100_000
_SPACES = "[ '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{RIGHT SINGLE QUOTATION MARK}]"
_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
# No measurement is this number, so it can stand for "text" in an array.
_TEXT = -1.2345678912345e300


@dataclass(frozen=True)
class Numbers:
    """A table's cells: `values` is NaN where a cell is missing, and where it `is_text`."""

    values: np.ndarray
    is_text: np.ndarray


def read_numbers(table: Table, decimal: str = "") -> Numbers:
    """Convert every cell of a table. `decimal` is the decimal mark, or empty to find it."""
    lines, width = table.body.lines, len(table.header)
    convert = _Converter(decimal or _decimal_mark(table))
    # Columns of text are converted apart, so that numpy's parser can take all the others.
    typical = convert.cells(lines[len(lines) // 2].split("\t"))
    is_wordy = np.equal(typical, _TEXT)
    wordy, plain = np.flatnonzero(is_wordy).tolist(), np.flatnonzero(~is_wordy)
    values = np.empty((len(lines), width))
    step = max(1, _BLOCK_CELLS // width)
    for start in range(0, len(lines), step):
        block, target = lines[start : start + step], values[start : start + step]
        try:
            target[:, plain] = convert.block(block, plain.tolist())
        except ValueError:
            target[:] = [convert.cells(line.split("\t")) for line in block]
            continue
        for row, line in zip(target, block, strict=True) if wordy else ():
            cells = line.split("\t", wordy[-1] + 1)
            row[wordy] = convert.cells([cells[at] for at in wordy])
    is_text = values == _TEXT
    values[is_text] = np.nan
    return Numbers(values, is_text)


class _Converter:
    """Text to numbers under one decimal mark. With none, only plain numbers are read."""

    def __init__(self, mark: str) -> None:
        self.comma = mark == ","
        group = {".": ",", ",": r"\.", "": _SPACES}[mark]
        self.separator = re.compile(f"{group}|{_SPACES}")
        self.grouped = re.compile(rf"[+-]?[1-9]\d{{0,2}}((?:{group}|{_SPACES})\d{{3}})+([.,]\d*)?")
        self.unusual = cache(self._unusual)

    def block(self, lines: list[str], columns: list[int]) -> np.ndarray:
        """Convert rows of plain numbers at once; raise ValueError if any cell is not one."""
        if self.comma:
            lines = list(map(self._with_points, lines))
        return np.loadtxt(lines, delimiter="\t", comments=None, usecols=columns, ndmin=2)

    def cells(self, cells: list[str]) -> list[float]:
        """Convert any cells, one by one."""
        found = []
        for cell in cells:
            try:
                # Python would read the id 1_2 as twelve.
                plain = self._with_points(cell) if self.comma else cell
                found.append(float(plain) if cell and "_" not in cell else self.unusual(cell))
            except ValueError:
                found.append(self.unusual(cell))
        return found

    @staticmethod
    def _with_points(text: str) -> str:
        return text.replace(".", "?").replace(",", ".")

    def _unusual(self, cell: str) -> float:
        if is_missing(cell):
            return math.nan
        cell = cell.strip().replace("\N{MINUS SIGN}", "-")
        if self.grouped.fullmatch(cell):
            cell = self.separator.sub("", cell)
        try:
            return _TEXT if "_" in cell else float(self._with_points(cell) if self.comma else cell)
        except ValueError:
            return _TEXT


def _decimal_mark(table: Table) -> str:
    """Return the mark that most cells prove, or none. Refuse if 1,234 could be either."""
    lines = table.body.lines
    rows = range(0, len(lines), max(1, len(lines) // 100))
    step = max(1, len(table.header) // 200)
    cells = [(row, cell.strip()) for row in rows for cell in lines[row].split("\t")[1::step]]
    votes, doubtful, whole = {".": 0, ",": 0}, [], 0
    for row, cell in cells:
        if _EITHER_WAY.fullmatch(cell):
            doubtful.append((row, cell))
        elif found := re.fullmatch(r"[^\w.,]?[\d., ']*([.,])\d+([eE][+-]?\d+)?", cell):
            # A mark that occurs twice separates thousands.
            votes[found[1] if cell.count(found[1]) == 1 else ".,".replace(found[1], "")] += 1
        else:
            whole += cell.isdigit()
    if any(votes.values()):
        return max(votes, key=votes.__getitem__)
    if not doubtful:
        return ""
    row, cell = doubtful[0]
    mark = cell[-4]
    # With no whole number anywhere, these are not counts with their thousands separated.
    if not whole or mark == ("," if table.body.delimiter == ";" else "."):
        return mark
    raise ValueError(
        f"{table.body.where(row)}: '{cell}' could be {cell.replace(',', '.')} or "
        f'{cell.replace(mark, "")}. Give the decimal mark, as decimal="," or decimal=".".'
    )
