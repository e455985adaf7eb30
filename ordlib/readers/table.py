"""Find the table among the rows: its header, below any title, and its body."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median_high

from ordlib._plumbing.text import counted, fold, listing, number
from ordlib.readers import files, vocabulary
from ordlib.readers.rows import Rows

_SEARCHED_ROWS = 100


@dataclass(frozen=True)
class Table:
    """A header, and a body whose rows all have the header's width.

    `first_sample` is the first column of samples in a format that fixes it, and otherwise 0.
    """

    header: list[str]
    body: Rows
    first_sample: int = 0

    @property
    def name(self) -> str:
        """The file's name, for messages."""
        return self.body.name

    def columns(self, positions: Sequence[int]) -> list[list[str]]:
        """Return some columns as trimmed text."""
        found: list[list[str]] = [[] for _ in positions]
        splits = max(positions, default=-1) + 1
        for line in self.body.lines:
            cells = line.split("\t", splits)
            for column, position in zip(found, positions, strict=True):
                column.append(cells[position].strip())
        return found


def matches(names: Sequence[str], wanted: str) -> list[int]:
    """Return where a name stands: as it is spelt, or else in another case or punctuation."""
    wanted = wanted.strip()
    for spelling in (str, fold, vocabulary.words):
        key = spelling(wanted)
        if key and (found := [at for at, name in enumerate(names) if spelling(name) == key]):
            return found
    return []


def locate(names: Sequence[str], wanted: str, argument: str, file: str) -> int:
    """Return the one column that an argument names, or list the columns that exist."""
    found = matches(names, wanted)
    if len(found) > 1:
        raise ValueError(f"{file} has {len(found)} columns called '{wanted}'. Rename all but one.")
    if found:
        return found[0]
    spellings = {fold(name): name for name in names if name}
    close = difflib.get_close_matches(fold(wanted), list(spellings)[:2000], n=1)
    problem = f"has no column '{wanted}' for {argument}" if wanted else f"needs {argument}=..."
    raise ValueError(
        f"{file} {problem}."
        + (f" Did you mean '{spellings[close[0]]}'?" if close else "")
        + f" Its columns are {listing(spellings.values(), 120 if len(names) <= 120 else 40)}."
    )


def find_table(rows: Rows, known: str = "", ragged: bool = False) -> Table:
    """Return the table in some rows.

    Parameters
    ----------
    known : str
        The name of a column that may be in the header.
    ragged : bool
        Whether a row may leave out its last cells. In a matrix that means a cut-off file.
    """
    at = _header_row(rows, known)
    header, body = rows.cells(at), _without_remarks(rows.part(at + 1), rows.lines[at])
    header[0] = header[0].lstrip("# ")
    if not body.lines:
        raise ValueError(f"{rows.name} has a header, but no rows below it.")
    extents = [line.rstrip().count("\t") + 1 for line in body.lines]
    named = max(place for place, name in enumerate(header, start=1) if name or place == 1)
    beyond = sum(extent > named for extent in extents)
    if beyond and header[0] and not vocabulary.names_ids(header[0]):
        if all(line.count("\t") == len(header) for line in body.lines):
            header, named = ["", *header], named + 1  # R gives the row names no heading
        elif beyond == len(extents) and min(extents) == named + 1:
            raise ValueError(
                f"{rows.where(at)}: the last column has no name, so the names may all stand one "
                "column too far left, as R writes them. Move them right, or name that column."
            )
    width = max(named, min(len(header), max(extents)))
    files.refuse_past(files.MAX_CELLS, width * len(extents), "cells", rows.name)
    for row, (line, extent) in enumerate(zip(body.lines, extents, strict=True)):
        if (size := line.count("\t") + 1) == width:
            continue
        if extent > width or (size < named and not ragged):
            cause = "a cell holds the separator, and needs quotes"
            raise ValueError(
                f"{body.where(row)} has {counted(size, 'cell')}, but the header "
                f"has {width:,}. Check whether {cause if size > width else 'it is cut off'}."
            )
        body.lines[row] = "\t".join([*line.split("\t"), *[""] * (width - size)][:width])
    return _without_margin(Table(header[:width], body))


def _header_row(rows: Rows, known: str) -> int:
    """Return the first row that is about as full as the rows below it."""
    top = rows.lines[:_SEARCHED_ROWS]
    plain = [at for at, line in enumerate(top) if not line.startswith("#")] or [len(top) - 1]
    width = median_high(top[at].strip().count("\t") + 1 for at in plain[len(plain) // 3 :])

    def is_full(at: int) -> bool:
        cells = top[at].strip().split("\t")
        needed = width if width < 4 and not top[at].startswith("\t") else width - 1
        # R's header, like one with an empty corner, is one cell short of every row.
        return len(cells) >= needed and sum(map(bool, cells)) > (width - 1) / 2

    def is_data(at: int) -> bool:
        return any(number(cell.replace(",", ".")) is not None for cell in rows.cells(at)[1:20])

    first = next(filter(is_full, plain), plain[0])
    above = first - 1
    if known and width < 2000:
        for at in [*plain[:20], *range(plain[0])]:
            if matches(rows.cells(at), known) and top[at].strip().count("\t") + 2 >= width:
                lone = width > 1 and "\t" not in top[at].strip()
                if not (lone and matches(rows.cells(first), known)) and at <= first + 3:
                    return at if at <= first or not is_data(first) else first
    if above >= 0 and is_data(first) and top[above].count("\t") + 2 >= width:
        commented = top[above].startswith("#") and vocabulary.names_ids(rows.cells(above)[0])
        short = above in plain and width < 4
        if (commented or short) and not vocabulary.names_ids(rows.cells(first)[0]):
            return above
    return first


def _without_remarks(body: Rows, header: str) -> Rows:
    """Leave out comment lines, repeats of the header, and footnotes below the table."""

    def is_remark(line: str) -> bool:
        return line.rstrip().count("\t") < max(1, header.rstrip().count("\t") / 3)

    stop = len(body.lines)
    while stop and is_remark(last := body.lines[stop - 1]) and " " in last.split("\t")[0].strip():
        stop -= 1
    kept = [
        row
        for row, line in enumerate(body.lines[:stop])
        if line != header and not (line.startswith("#") and is_remark(line))
    ]
    lines, places = [body.lines[row] for row in kept], [body.places[row] for row in kept]
    return Rows(body.name, lines, places, body.delimiter)


def _without_margin(table: Table) -> Table:
    """Remove the empty columns to the left of a table."""
    lines = table.body.lines
    margin = min(len(line) - len(line.lstrip("\t")) for line in ["\t".join(table.header), *lines])
    lines[:] = [line[margin:] for line in lines]
    return Table(table.header[margin:], table.body)
