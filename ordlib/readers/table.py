"""The table among a file's rows: its header, below any title, and its body."""

import re
from collections.abc import Sequence
from functools import cached_property
from statistics import median_high

import numpy as np
import pandas as pd

from ordlib._plumbing.text import counted, listing
from ordlib.cohort.sheet import matches
from ordlib.readers import files, numbers
from ordlib.readers.ids import are_ids, counts_up
from ordlib.readers.numbers import is_number
from ordlib.readers.rows import Rows
from ordlib.readers.vocabulary import names_features, names_ids

Places = Sequence[int] | np.ndarray

# A sentence, a key with its value, a starred remark, or the fence around a pasted table.
_FOOTNOTE = re.compile(r"\s*(\S+ \S+ \S|\S+: |[*`])")
_FRACTION = re.compile(r"\s*-?\d*[.,]\d+\s*")
_MOST_SAMPLES = 2000  # More rows than this are most likely genes.


class Table:
    """A header and rows of the same width, before it is known which are samples and which genes."""

    def __init__(self, header: list[str], body: Rows) -> None:
        self.header = header
        self.body = body
        self.name = body.name

    @cached_property
    def text_columns(self) -> list[int]:
        """The columns that hold words, to judge by some twenty rows."""
        rows = [self.row(at) for at in numbers.spread(range(len(self.body.places)), 20)]
        return [
            at
            for at, cells in enumerate(zip(*rows, strict=True))
            if not any(map(is_number, cells)) and 3 * sum(map(numbers.is_text, cells)) > len(cells)
        ]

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

    def numbers(self, places: Sequence[int], decimal: str) -> tuple[np.ndarray, np.ndarray]:
        """Return the `values` of whole columns, which may hold no text."""
        values, faults = self.values(range(len(self.body.lines)), places, decimal)
        for row, column in np.argwhere(faults == numbers.TEXT)[:1]:
            cell = self.row(row)[places[column]]
            raise ValueError(f"{self.body.where(row)}: {listing([cell])} is not a number. Mend it.")
        return values, faults


def find_table(rows: Rows, known: Sequence[str] = (), ragged: bool = False) -> Table:
    """Return the table in some rows.

    Parameters
    ----------
    known : sequence of str
        Names of columns that may be in the header.
    ragged : bool
        Whether a row may leave out its last cells. In a matrix that means a faulty file.
    """
    at = _header_row(rows, known)
    header = rows.cells(at)
    header[0] = header[0].lstrip("# ")
    body = _below(rows, at)
    if not body.lines:
        raise ValueError(f"{rows.name} has a header, but no rows below it.")
    # A row's size counts all its cells, and its extent only those up to the last that is filled.
    sizes = [line.count("\t") + 1 for line in body.lines]
    extents = [size - _trailing(line) for size, line in zip(sizes, body.lines, strict=True)]
    named = len(header) - _trailing(rows.lines[at])
    outrun = header[0] and (median_high(extents) > named or min(sizes) > len(header))
    if outrun and _is_short(header, named, body, max(extents) > named, rows.where(at)):
        header = ["", *header]
        named += 1
    width = max(named, min(len(header), max(extents)))
    files.refuse_past(files.MAX_CELLS, width * len(sizes), "cells", rows.name)
    for row, (size, extent) in enumerate(zip(sizes, extents, strict=True)):
        if extent > width or (size < named and not ragged):
            if size > width:
                mend = "Check whether a cell holds the separator, and needs quotes"
            elif row == len(sizes) - 1:
                mend = "It is the last row, so the file may be cut off. Copy it again"
            else:
                mend = "Give it the cells that it lacks, even if they are empty"
            raise ValueError(
                f"{body.where(row)} has {counted(size, 'cell')}, but the header has {width:,}. "
                f"{mend}."
            )
        if size != width:
            body.lines[row] = "\t".join([*body.cells(row), *[""] * (width - size)][:width])
    margin = min(len(line) - len(line.lstrip("\t")) for line in ["\t".join(header), *body.lines])
    if margin:
        body.lines[:] = [line[margin:] for line in body.lines]
    return Table(header[margin:width], body)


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
    above = first - 1
    near = [at for at in (first, above, *range(first + 1, first + 5)) if at in top]
    near = [at for at in near if len(top[at]) >= width - 1]
    for at in near:
        # Below the first full row, a label in front of its values is no header.
        headings = top[at][1:2000] if at > first else top[at][:2000]
        if any(matches(headings, name) for name in known):
            return at
    if above not in near or names_ids(top[first][0]) or not is_number(top[first][-1]):
        return first
    # That row holds values, so the one above may be a header that is short, or a comment.
    is_header = width < 4 if above in plain else names_ids(top[above][0])
    return above if is_header else first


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
    headed = names_ids(header[0])
    numbered = all(map(str.isdecimal, first))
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
    if headed and (padded or not filled) and not (shifted or varied or counts_up(first)):
        return False
    raise ValueError(
        f"{where}: the rows have more cells than the header has names, so the names may all stand "
        "one column too far left, as R writes them. If so, move them right; if not, give the last "
        "column a name, even if it is empty."
    )
