"""Sample sheets: what is known about each sample, as text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ordlib._plumbing.text import fold, listing
from ordlib.readers import geo, vocabulary
from ordlib.readers.rows import Rows, read_rows
from ordlib.readers.table import find_table, locate, matches


@dataclass(frozen=True)
class Sheet:
    """Named columns of text, one cell for each sample."""

    name: str
    header: list[str]
    columns: list[list[str]]

    def column(self, wanted: str, argument: str) -> pd.Series:
        """Return the column that an argument names, under the sheet's own name for it."""
        at = locate(self.header, wanted, argument, self.name)
        return pd.Series(self.columns[at], dtype="str", name=self.header[at])


def read_sheet(sources: Sequence[str | Path], label: str) -> Sheet:
    """Read one sheet, or several that share an id column, as cBioPortal's two do."""
    sheets = [sheet_in(read_rows(geo.local_path(source)), label) for source in sources]
    while len(sheets) > 1:
        sheets[:2] = [_joined(*sheets[:2])]
    return sheets[0]


def sheet_in(pages: list[Rows], label: str) -> Sheet:
    """Return the sheet in a file. Of several worksheets, it is the one that has the label."""
    labelled = [page for page in pages if has_column(page, label)]
    if len(labelled) > 1:
        raise ValueError(
            f"Several worksheets have a column '{label}': "
            f"{listing(page.name for page in labelled)}. Give one of these as the file's name."
        )
    rows = labelled[0] if labelled else max(pages, key=lambda page: len(page.lines))
    if geo.is_series_matrix(rows):
        described = geo.sample_table(rows)
        columns = [column.tolist() for _, column in described.items()]
        return Sheet(rows.name, described.columns.tolist(), columns)
    table = find_table(rows, label, ragged=True)
    columns = table.columns(range(len(table.header)))
    if rows.delimiter == ";":
        columns = [[re.sub(r"^(\d+),(\d+)$", r"\1.\2", cell) for cell in one] for one in columns]
    # GEO's sample table, as R's GEOquery saves it, still has its keys inside the cells.
    keyed = geo.characteristics(zip(table.header, columns, strict=True))
    keyed = {key: column for key, column in keyed.items() if key not in table.header}
    return Sheet(rows.name, [*table.header, *keyed], [*columns, *keyed.values()])


def has_column(rows: Rows, name: str) -> bool:
    """Tell whether one of the first rows has a cell with this name."""
    return any(matches(rows.cells(at)[:500], name) for at in range(min(20, len(rows.lines))))


def _joined(first: Sheet, second: Sheet) -> Sheet:
    """Add the columns of the sheet that has each id once to the rows of the other."""
    for many, once in ((first, second), (second, first)):
        for name, ids in zip(once.header, once.columns, strict=True):
            row_of = {key: row for row, key in enumerate(ids)}
            if (
                vocabulary.names_ids(name)
                and matches(many.header, name)
                and len(row_of) == len(ids)
            ):
                keys = many.column(name, "the join").tolist()
                header, columns = _outer_join(many, once, [row_of.get(key) for key in keys])
                return Sheet(f"{first.name} with {second.name}", header, columns)
    raise ValueError(
        f"{first.name} and {second.name} cannot be joined: they need an id column of the same "
        "name, such as PATIENT_ID, and one of them must have each id once."
    )


def _outer_join(
    many: Sheet, once: Sheet, rows: list[int | None]
) -> tuple[list[str], list[list[str]]]:
    """Join, given the row of `once` for each of `many`. Rows that only `once` has come last."""
    others = sorted(set(range(len(once.columns[0]))) - set(rows))
    theirs = dict(zip(map(fold, once.header), once.columns, strict=True))
    header, columns = list(many.header), []
    for title, column in zip(many.header, many.columns, strict=True):
        same = theirs.get(fold(title))
        columns.append(column + [same[row] if same else "" for row in others])
    for title, column in zip(once.header, once.columns, strict=True):
        if fold(title) not in map(fold, many.header):
            header.append(title)
            columns.append(["" if row is None else column[row] for row in [*rows, *others]])
    return header, columns
