"""Open a source in whichever format it has. Nothing after this step knows the format."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

import pandas as pd

from ordlib._plumbing.text import as_list, listing
from ordlib.cohort.findings import Finding
from ordlib.cohort.sheet import matches
from ordlib.readers import counts, delimited, files, gct, geo, h5ad, rds, workbook
from ordlib.readers.table import Rows, Sheet, Table, find_table

_STORED = {".h5ad": h5ad.read, ".rds": rds.read}


def split(source: str | Path) -> tuple[Path, str]:
    """Part ``book.xlsx#Counts`` into the file and the name of what is wanted in it."""
    path = Path(source).expanduser()
    found = None if path.exists() else re.fullmatch(r"(.+?)#([^/]+)", str(path))
    return (Path(found[1]), found[2]) if found and Path(found[1]).exists() else (path, "")


def paths(samples: Any, folder: Path = Path()) -> list[str | Path]:
    """Return a list of files. A comma parts two names, unless it is in the name of a file."""
    if isinstance(samples, pd.DataFrame | pd.Series):
        raise ValueError("samples must name a file. For tables in memory, use ordlib.Cohort.")
    if isinstance(samples, str) and samples.count("#") < 2:
        file = folder / Path(samples.partition("#")[0]).expanduser()
        if file.is_file():
            return [samples]
    return as_list(samples)


def matrix(
    source: str | Path, labels: Sequence[str] = (), sheets: Sequence[str | Path] = ()
) -> tuple[Table, Sheet | None]:
    """Return the table of values, and the sheet that the source has beside it, if any.

    `labels` are names to look for in the source, and `sheets` are the files given apart from it.
    """
    path, part = split(geo.local_path(source))
    if path.is_dir():
        return counts.read_folder(path, part, [split(one)[0].resolve() for one in sheets]), None
    if isinstance(pages := _open(path, part), tuple):
        if pages[0] is None:
            raise ValueError(
                f"{path.name} describes samples, but has no expression values, as is usual for "
                "sequencing. Give the counts file from the series' page as expression, and this "
                "file as samples."
            )
        return pages[0], pages[1]
    sizes = [len(page.lines) * page.lines[-1].count("\t") for page in pages]
    large = [page for page, size in zip(pages, sizes, strict=True) if 2 * size >= max(sizes)]
    rows = _only([page for page in large if not _has(page, labels)] or large, "could be the matrix")
    beside = [] if _has(rows, labels) else [page for page in pages if _has(page, labels)]
    part = part if rows.delimiter else ""  # Or it has picked the worksheet.
    if not (table := counts.read(rows, path, part)) and part:
        raise ValueError(f"{path.name} is one plain table, so '#{part}' picks nothing. Remove it.")
    table = table or find_table(rows, labels)
    if unread := [page.name for page in pages if page is not rows and page not in beside]:
        # Without a sheet, nothing else would miss the samples of another worksheet.
        sentence = f"The values are those of '{rows.name}', and none of {listing(unread)}."
        table.notes.append(Finding(sentence, hazard=not (labels or sheets)))
    return table, _sheet_in(beside, labels) if beside else None


def sheet(source: str | Path, labels: Sequence[str]) -> Sheet:
    """Return the sample sheet in a file. Of several worksheets, it is the one with the label."""
    if not isinstance(pages := _open(*split(geo.local_path(source))), tuple):
        return _sheet_in(pages, labels)
    table, found = pages
    return found or _sheet_of(cast(Table, table), labels)


def _open(path: Path, part: str) -> list[Rows] | tuple[Table | None, Sheet | None]:
    """Return what a format finds in a file, or else the file's pages of rows."""
    start = files.first_bytes(path)[:4]
    if path.suffix.lower() in _STORED:
        return _STORED[path.suffix.lower()](path, part)
    pages = workbook.read(path, part) if start in workbook.SIGNATURES else [delimited.read(path)]
    if not (pages := [page for page in pages if page.lines]):
        raise ValueError(f"{path.name} is empty.")
    if gct.is_gct(pages[0]):
        return gct.read(pages[0])
    return geo.read(pages[0]) if geo.is_series_matrix(pages[0]) else pages


def _has(rows: Rows, labels: Sequence[str]) -> bool:
    top = range(min(20, len(rows.lines)))
    return any(matches(rows.lines[at].split("\t", 500)[:500], one) for at in top for one in labels)


def _only(pages: list[Rows], what: str) -> Rows:
    if pages[1:]:
        names = listing(page.name for page in pages)
        raise ValueError(f"Several worksheets {what}: {names}. Give one as the file's name.")
    return pages[0]


def _sheet_in(pages: list[Rows], labels: Sequence[str]) -> Sheet:
    labelled = [page for page in pages if _has(page, labels)]
    rows = _only(labelled or [max(pages, key=lambda page: len(page.lines))], "have the label")
    return _sheet_of(find_table(rows, labels, ragged=True), labels)


def _sheet_of(table: Table, labels: Sequence[str]) -> Sheet:
    frame, (first,) = table.frame(range(len(table.header))), table.columns([0])
    in_column, in_row = (any(matches(ids, one) for one in labels) for ids in (table.header, first))
    if in_row and not in_column:
        frame = frame.iloc[:, 1:].T.set_axis(first, axis=1).reset_index(names="")
    # GEO's sample table, as R's GEOquery saves it, still has its keys inside the cells.
    keyed = pd.DataFrame(geo.characteristics(frame.items()), frame.index, dtype="str")
    frame = pd.concat([frame, keyed.drop(columns=frame.columns, errors="ignore")], axis=1)
    return Sheet(table.name, frame, table.body.caveat)
