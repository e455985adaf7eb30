"""Tables of cells, before it is known which of them are samples and which are genes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from ordlib._plumbing.text import listing, text
from ordlib.cohort.joining import names
from ordlib.cohort.sheet import matches
from ordlib.matrix import Matrix
from ordlib.readers import numbers, vocabulary
from ordlib.readers.ids import Column

Places = Sequence[int] | np.ndarray


@dataclass(frozen=True)
class Rows:
    """The rows of a file or worksheet that are not empty.

    A row is one string, with tabs between its cells: a tenth of the memory of a list of cells.
    `places` holds each row's line number. `delimiter` is empty if the file is not text, `decimal`
    is the decimal mark if it is known, and `caveat` says what else than missing an empty cell is.
    """

    name: str
    lines: list[str]
    places: Sequence[int]
    delimiter: str = ""
    decimal: str = ""
    caveat: str = ""

    def cells(self, row: int) -> list[str]:
        """Return the trimmed cells of a row."""
        return [cell.strip() for cell in self.lines[row].split("\t")]

    def where(self, row: int) -> str:
        """Name a row as the user's editor numbers it."""
        return f"{self.name}, {'line' if self.delimiter else 'row'} {self.places[row]}"

    def take(self, rows: Sequence[int]) -> "Rows":
        """Return some of the rows."""
        lines = [self.lines[at] for at in rows]
        return replace(self, lines=lines, places=[self.places[at] for at in rows])


class Table:
    """A header, and rows of the same width. `row_numbers` are those that the user sees."""

    def __init__(self, header: list[str], body: Rows) -> None:
        self.header = header
        self.body = body
        self.name = body.name
        self.row_numbers = body.places
        self.caveat = body.caveat

    @cached_property
    def text_columns(self) -> list[int]:
        """The columns that hold words, to judge by some twenty rows."""
        rows = [self.row(at) for at in numbers.spread(range(len(self.row_numbers)), 20)]
        return [
            at
            for at, cells in enumerate(zip(*rows, strict=True))
            if not any(map(numbers.is_number, cells))
            and 3 * sum(map(numbers.is_text, cells)) > len(cells)
        ]

    def outer_columns(self, wanted: Sequence[str], stop: int = 0) -> list[Column]:
        """Return the `wanted` columns, and those at either end that may describe their rows."""
        everything = range(stop or len(self.header))
        places = {0, *(at for name in wanted for at in matches(self.header, name))}
        for at in {*everything[:30], *everything[-30:]}:
            heading = self.header[at]
            if stop or at in self.text_columns or vocabulary.names_rows(heading):
                places.add(at)
        pairs = zip(sorted(places), self.columns(sorted(places)), strict=True)
        return [Column(at, self.header[at], cells) for at, cells in pairs]

    def numbers(self, places: Sequence[int], decimal: str) -> tuple[np.ndarray, np.ndarray]:
        """Return the `values` of whole columns, which may hold no text."""
        values, faults = self.values(range(len(self.row_numbers)), places, decimal)
        for row, column in np.argwhere(faults == numbers.TEXT)[:1]:
            cell = self.row(row)[places[column]]
            raise ValueError(f"{self.where(row)}: {listing([cell])} is not a number. Mend it.")
        return values, faults

    def where(self, row: int) -> str:
        """Name a row for a message."""
        return self.body.where(row)

    def row(self, at: int) -> list[str]:
        """Return a row as text."""
        return self.body.cells(at)

    def columns(self, places: Sequence[int]) -> list[list[str]]:
        """Return some columns as text."""
        lines = self.body.lines
        if len(places) < 5:
            return [[line.split("\t", at + 1)[at].strip() for line in lines] for at in places]
        rows = (line.split("\t", max(places) + 1) for line in lines)
        picked = ([row[at].strip() for at in places] for row in rows)
        return list(map(list, zip(*picked, strict=True)))

    def frame(self, places: Sequence[int]) -> pd.DataFrame:
        """Return some columns as a sample sheet."""
        cells = np.array(self.columns(places), object).reshape(-1, len(self.body.lines)).T
        sheet = pd.DataFrame(cells, range(len(cells)), [self.header[at] for at in places], "str")
        if self.body.delimiter == ";":
            return sheet.replace(r"^(-?\d+),(\d+)$", r"\1.\2", regex=True)
        return sheet

    def values(self, rows: Places, places: Places, decimal: str) -> tuple[np.ndarray, np.ndarray]:
        """Return the numbers in some rows and columns, and their faults; see `numbers.parse`."""
        wanted = list(map(int, places))

        def cut(line: str) -> str:
            if wanted[0] + len(wanted) == len(self.header):
                return line.split("\t", wanted[0])[-1]
            return "\t".join(map(line.split("\t").__getitem__, wanted))

        lines = [self.body.lines[at] for at in rows]
        return numbers.parse(lines, self.body.decimal or decimal, self.name, cut)


class FrameTable(Table):
    """A table whose cells are those of a DataFrame, with its index as the first column."""

    def __init__(self, name: str, cells: pd.DataFrame) -> None:
        if cells.empty:
            raise ValueError(f"{name} is empty.")
        self.name = name
        self.caveat = ""
        self.header = ["", *names(cells.columns).tolist()]
        self.row_numbers = range(1, len(cells) + 1)
        self.cells = cells.set_axis(range(1, len(self.header)), axis=1).reset_index(names=0)

    def where(self, row: int) -> str:
        """Name a row for a message."""
        return f"{self.name}, row {row + 1}"

    def row(self, at: int) -> list[str]:
        """Return a row as text."""
        return names(self.cells.iloc[at]).tolist()

    def columns(self, places: Sequence[int]) -> list[list[str]]:
        """Return some columns as text."""
        return [names(self.cells[at]).tolist() for at in places]

    def frame(self, places: Sequence[int]) -> pd.DataFrame:
        """Return some columns as a sample sheet."""
        headings = [self.header[at] for at in places]
        return as_text(self.cells[list(places)].set_axis(headings, axis=1))

    def values(self, rows: Places, places: Places, decimal: str) -> tuple[np.ndarray, np.ndarray]:
        """Return the numbers in some rows and columns, and their faults; see `numbers.parse`."""
        cells = self.cells.iloc[list(rows), list(places)]
        if all(kind.kind in "fiu" for kind in set(cells.dtypes)):
            return cells.to_numpy(float, na_value=np.nan, copy=True), np.zeros(cells.shape, np.int8)
        lines = ["\t".join(" ".join(text(one).split()) for one in row) for row in cells.to_numpy()]
        return numbers.parse(lines, decimal or ".", self.name)


class Sheet(NamedTuple):
    """What is known of the samples, `as_text`. One that is `aligned` has the matrix's rows."""

    name: str
    frame: pd.DataFrame
    caveat: str = ""
    aligned: bool = False

    @classmethod
    def of(cls, matrix: Matrix, caveat: str = "") -> "Sheet":
        """Return the sheet that came with a matrix, with the ids as its first column."""
        facts = pd.DataFrame(index=matrix.values.index) if matrix.sheet is None else matrix.sheet
        frame = facts.reset_index(names="", allow_duplicates=True)
        return cls(matrix.source, frame, caveat, facts.index.equals(matrix.values.index))


def as_text(frame: pd.DataFrame) -> pd.DataFrame:
    """Return a frame as a file would have it. Only an ordered categorical keeps its type."""
    columns = {
        at: cells.array if getattr(cells.dtype, "ordered", False) else names(cells).array
        for at, (_, cells) in enumerate(frame.items())
    }
    return pd.DataFrame(columns, frame.index).set_axis(names(frame.columns), axis=1)
