"""Find the table among a file's rows: its header, below any title, and its body."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import median_high
from typing import NamedTuple

import numpy as np
import pandas as pd

from ordlib._plumbing.text import counted
from ordlib.cohort.findings import Finding
from ordlib.cohort.sheet import matches
from ordlib.readers import files, numbers
from ordlib.readers.vocabulary import names_features, names_ids

# A sentence, a key with its value, a starred remark, or the fence around a pasted table.
_FOOTNOTE = re.compile(r"\s*(\S+ \S+ \S|\S+: |[*`])")
_FRACTION = re.compile(r"\s*-?\d*[.,]\d+\s*")
_MOST_SAMPLES = 2000  # More rows than this are most likely genes.


@dataclass(frozen=True)
class Rows:
    """The rows of a file or worksheet that are not empty.

    A row is one string, with tabs between its cells: a tenth of the memory of a list of cells.
    `places` holds each row's line number. `delimiter` is empty if the file is not text, and
    `caveat` names what else than a missing value an empty cell may be.
    """

    name: str
    lines: list[str]
    places: Sequence[int]
    delimiter: str = ""
    caveat: str = ""

    def cells(self, row: int) -> list[str]:
        """Return the trimmed cells of a row."""
        return [cell.strip() for cell in self.lines[row].split("\t")]

    def where(self, row: int) -> str:
        """Name a row as the user's editor numbers it."""
        return f"{self.name}, {'line' if self.delimiter else 'row'} {self.places[row]}"

    def take(self, rows: Sequence[int]) -> "Rows":
        """Return some of the rows."""
        lines, places = [self.lines[at] for at in rows], [self.places[at] for at in rows]
        return replace(self, lines=lines, places=places)


@dataclass
class Table:
    """A header, and a body whose rows all have the header's width.

    A format that has genes in rows sets `first_sample`: every column from there on is a sample.
    """

    header: list[str]
    body: Rows
    first_sample: int = 0
    notes: list[Finding] = field(default_factory=list)

    @property
    def name(self) -> str:
        """The file's name, for messages."""
        return self.body.name

    @cached_property
    def text_columns(self) -> list[int]:
        """The columns that hold words, to judge by some twenty rows."""
        rows = [self.row(at) for at in numbers.spread(range(len(self.body.lines)), 20)]
        return [
            at
            for at, cells in enumerate(zip(*rows, strict=True))
            if not any(map(numbers.is_number, cells))
            and 3 * sum(map(numbers.is_text, cells)) > len(cells)
        ]

    def row(self, at: int) -> list[str]:
        """Return a row as text."""
        return self.body.cells(at)

    def columns(self, places: Sequence[int]) -> list[list[str]]:
        """Return some columns as text."""
        if len(places) < 5:
            return [
                [line.split("\t", at + 1)[at].strip() for line in self.body.lines] for at in places
            ]
        rows = (line.split("\t") for line in self.body.lines)
        picked = ([row[at].strip() for at in places] for row in rows)
        return list(map(list, zip(*picked, strict=True)))

    def frame(self, places: Sequence[int]) -> pd.DataFrame:
        """Return some columns as a sample sheet."""
        cells = np.array(self.columns(places), object).reshape(-1, len(self.body.lines)).T
        sheet = pd.DataFrame(cells, range(len(cells)), [self.header[at] for at in places], "str")
        if self.body.delimiter == ";":
            return sheet.replace(r"^(-?\d+),(\d+)$", r"\1.\2", regex=True)
        return sheet

    def values(
        self, rows: Sequence[int], places: Sequence[int], decimal: str
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the numbers in some rows and columns; see `numbers.parse`."""

        def cut(line: str) -> str:
            if places[0] + len(places) == len(self.header):
                return line.split("\t", places[0])[-1]
            return "\t".join(map(line.split("\t").__getitem__, places))

        return numbers.parse([self.body.lines[at] for at in rows], decimal, self.name, cut)


class Sheet(NamedTuple):
    """What is known of the samples, as text; only an ordered categorical keeps its type."""

    name: str
    frame: pd.DataFrame
    caveat: str = ""


def find_table(rows: Rows, known: Sequence[str] = (), ragged: bool = False) -> Table:
    """Return the table in some rows.

    Parameters
    ----------
    known : sequence of str
        Names of columns that may be in the header.
    ragged : bool
        Whether a row may leave out its last cells. In a matrix that means a cut-off file.
    """
    at = _header_row(rows, known)
    header, body = rows.cells(at), _below(rows, at)
    header[0] = header[0].lstrip("# ")
    if not body.lines:
        raise ValueError(f"{rows.name} has a header, but no rows below it.")
    sizes = [line.count("\t") + 1 for line in body.lines]
    extents = [size - _trailing(line) for size, line in zip(sizes, body.lines, strict=True)]
    named = len(header) - _trailing(rows.lines[at])
    outrun = header[0] and (median_high(extents) > named or min(sizes) > len(header))
    if outrun and _is_short(header, named, body, max(extents) > named, rows.where(at)):
        header, named = ["", *header], named + 1
    width = max(named, min(len(header), max(extents)))
    files.refuse_past(files.MAX_CELLS, width * len(sizes), "cells", rows.name)
    for row, (size, extent) in enumerate(zip(sizes, extents, strict=True)):
        if extent > width or (size < named and not ragged):
            cause = "a cell holds the separator, and needs quotes"
            raise ValueError(
                f"{body.where(row)} has {counted(size, 'cell')}, but the header "
                f"has {width:,}. Check whether {cause if size > width else 'it is cut off'}."
            )
        if size != width:
            body.lines[row] = "\t".join([*body.cells(row), *[""] * (width - size)][:width])
    lines = ["\t".join(header), *body.lines]
    if margin := min(len(line) - len(line.lstrip("\t")) for line in lines):
        body.lines[:] = [line[margin:] for line in body.lines]
    return Table(header[margin:width], body)


def are_ids(cells: Sequence[str]) -> bool:
    """Tell whether cells are words, and mostly distinct."""
    return 2 * len(set(cells)) >= len(cells) and all(map(numbers.is_text, filter(None, cells[:20])))


def _trailing(line: str) -> int:
    return line.count("\t", len(line.rstrip()))


def _header_row(rows: Rows, known: Sequence[str]) -> int:
    """Return the first row that is about as full as the rows below it."""
    plain = [at for at, line in enumerate(rows.lines[:1000]) if line[0] != "#"][:30] or [0]
    top = {at: rows.lines[at].strip().split("\t") for at in [*plain, max(plain[0] - 1, 0)]}
    width = median_high(len(top[at]) for at in plain[len(plain) // 3 :])

    def is_full(at: int) -> bool:
        # R's header, like one with an empty corner, is one cell short of every row.
        needed = width if width < 4 and rows.lines[at][0] != "\t" else width - 1
        return len(top[at]) >= needed and sum(map(bool, top[at])) > (width - 1) / 2

    first = next(filter(is_full, plain), plain[0])
    near = [at for at in (first, first - 1, *range(first + 1, first + 5)) if at in top]
    near = [at for at in near if len(top[at]) >= width - 1]
    for at in near:  # Below the first full row, a label in front of its values is no header.
        if any(matches(top[at][at > first : 2000], name) for name in known):
            return at
    if first - 1 not in near or names_ids(top[first][0]) or not numbers.is_number(top[first][-1]):
        return first
    # That row holds values, so the one above may be a header that is short, or a comment.
    return first - (width < 4 if first - 1 in plain else names_ids(top[first - 1][0]))


def _below(rows: Rows, header: int) -> Rows:
    """Return the rows below a header, without comments, repeats of it, and footnotes."""
    lines, stop = rows.lines, len(rows.lines)
    few = max(1, lines[header].rstrip().count("\t") / 3)

    def is_remark(line: str) -> bool:
        return line.rstrip().count("\t") < few

    while stop > header + 1 and _FOOTNOTE.match(lines[stop - 1]) and is_remark(lines[stop - 1]):
        stop -= 1
    below = (at for at in range(header + 1, stop) if lines[at] != lines[header])
    return rows.take([at for at in below if lines[at][0] != "#" or not is_remark(lines[at])])


def _is_short(header: list[str], named: int, body: Rows, filled: bool, where: str) -> bool:
    """Tell whether rows that outrun their header begin with R's row names, which get no heading.

    They may instead end in a stray separator, or in a `filled` column that has no name.
    """
    starts = (f"{line}\t".split("\t", 2)[:2] for line in body.lines)
    first, second = zip(*starts, strict=True)
    headed, numbered = names_ids(header[0]), all(map(str.isdecimal, first))
    counting = first[:3] == ("1", "2", "3")
    # Whether the heading of ids would fit the second column, and the second heading would not.
    shifted = first == second or (are_ids(second) and not names_ids("".join(header[1:2])))
    # Patients may be numbered, or repeat; grades are fewer, and measurements have fractions.
    varied = max(4, len(second) / 4) < len(set(second)) and len(second) < _MOST_SAMPLES
    varied &= not (names_features(header[0]) or any(map(_FRACTION.fullmatch, second)))
    padded = len(header) > named
    if not padded and filled and (not headed or numbered or are_ids(second) or shifted or varied):
        return True
    if not padded and headed and shifted and (numbered or first == second):
        return True
    if headed and (padded or not filled) and not (shifted or varied or counting):
        return False
    raise ValueError(
        f"{where}: the rows have more cells than the header has names, so the names may all stand "
        "one column too far left, as R writes them. If so, move them right; if not, give the last "
        "column a name, even if it is empty."
    )
