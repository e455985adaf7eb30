"""Open a source in whichever format it has. Nothing after this step knows the format."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from ordlib._plumbing.text import as_list, listing
from ordlib.cohort.sheet import matches
from ordlib.matrix import Matrix
from ordlib.notes import Note
from ordlib.readers import counts, gct, geo, h5ad
from ordlib.readers.convert import convert
from ordlib.readers.request import Request, Sheet
from ordlib.readers.rows import Rows, read_pages
from ordlib.readers.table import Table, find_table


def split(source: str | Path) -> tuple[Path, str]:
    """Part ``book.xlsx#Counts`` into the file and the name of what is wanted in it."""
    path = Path(geo.local_path(source)).expanduser()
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


def matrix(source: Any, request: Request, skip: Sequence[str | Path] = ()) -> tuple[Matrix, Sheet]:
    """Return a source's matrix, and the request's sheet or else the source's own.

    `skip` are the sheets' files, which are no samples if they lie in a folder of counts.
    """
    if h5ad.is_anndata(source):
        return _with_sheet(h5ad.from_memory(source, request), request)
    path, part = split(source)
    if path.is_dir():
        skipped = [split(file)[0].resolve() for file in skip]
        return _with_sheet(counts.read_folder(path, part, request, skipped), request)
    opened = _open(path, part, request)
    if isinstance(opened, Matrix):
        return _with_sheet(opened, request)
    if isinstance(opened, Table):
        return _with_sheet(convert(opened, request), request)
    if geo.is_series_matrix(opened[0]):
        return _with_sheet(geo.read(opened[0], request), request)
    return _matrix_in(opened, path, part, request)


def sheet(source: str | Path, labels: Sequence[str]) -> Sheet:
    """Return the sample sheet in a file. Of several worksheets, it is the one with the label."""
    opened = _open(*split(source), Request())
    if isinstance(opened, Matrix):
        return Sheet(opened.source, _facts(opened))
    if isinstance(opened, Table):
        return _sheet_of(opened, labels)
    if geo.is_series_matrix(opened[0]):
        return Sheet(opened[0].name, geo.described_samples(opened[0]).reset_index(names=""))
    return _sheet_of(table_in(opened, labels), labels)


def table_in(pages: list[Rows], labels: Sequence[str]) -> Table:
    """Return the small table that has one of these headings, or else the longest."""
    labelled = [page for page in pages if _has(page, labels)]
    longest = max(pages, key=lambda page: len(page.lines))
    return find_table(_only(labelled or [longest], "have the label"), labels, ragged=True)


def _open(path: Path, part: str, request: Request) -> Matrix | Table | list[Rows]:
    """Return a Matrix if the format knows its layout, and otherwise what must be searched."""
    if path.suffix.lower() == ".h5ad":
        return h5ad.read(path, part, request)
    if path.name.lower().endswith((".rds", ".rds.gz")):
        from ordlib.readers import rds  # Slow to import, and most files are text.

        return rds.read(path, part, request)
    pages = read_pages(path, part)
    return gct.read(pages[0], request) if gct.is_gct(pages[0]) else pages


def _matrix_in(pages: list[Rows], path: Path, part: str, request: Request) -> tuple[Matrix, Sheet]:
    """Return the matrix on the largest page. Another page may be its sheet."""
    labels = request.labels if request.is_wide else ()
    sizes = [len(page.lines) * page.lines[-1].count("\t") for page in pages]
    large = [page for page, size in zip(pages, sizes, strict=True) if 2 * size >= max(sizes)]
    labelled = [page for page in pages if _has(page, labels)]
    rows = _only([page for page in large if page not in labelled] or large, "could be the matrix")
    beside = [] if rows in labelled else labelled
    unread = [page.name for page in pages if page is not rows and page not in beside]
    if beside:
        request = replace(request, sheet=_sheet_of(table_in(beside, labels), labels))

    column = part if rows.delimiter else ""  # Or it has picked the worksheet.
    rows = counts.with_header(rows, path)
    found = counts.read_file(rows, path, column, request)
    if found is None and column:
        raise ValueError(f"{path.name} is one plain table, so '#{part}' picks nothing. Remove it.")
    found = found or convert(find_table(rows, labels), request)
    if unread:
        sentence = f"The values are those of '{rows.name}', and none of {listing(unread)}."
        # Without labels, nothing else would miss the samples of another worksheet.
        found = found.noting(Note(sentence, "worksheets-passed-over", hazard=not request.labels))
    return _with_sheet(found, request, rows.caveat)


def _with_sheet(found: Matrix, request: Request, caveat: str = "") -> tuple[Matrix, Sheet]:
    """Return a matrix with the request's sheet, or else with its own."""
    aligned = found.sheet is None or found.sheet.index.equals(found.values.index)
    return found, request.sheet or Sheet(found.source, _facts(found), caveat, aligned)


def _facts(found: Matrix) -> pd.DataFrame:
    """Return what came with a matrix about its samples, with their ids as the first column."""
    facts = pd.DataFrame(index=found.values.index) if found.sheet is None else found.sheet
    return facts.reset_index(names="", allow_duplicates=True)


def _has(rows: Rows, labels: Sequence[str]) -> bool:
    top = [line.split("\t", 500)[:500] for line in rows.lines[:20]]
    return any(matches(cells, label) for label in labels for cells in top)


def _only(pages: list[Rows], what: str) -> Rows:
    if len(pages) > 1:
        names = listing(page.name for page in pages)
        raise ValueError(f"Several worksheets {what}: {names}. Give one as the file's name.")
    return pages[0]


def _sheet_of(table: Table, labels: Sequence[str]) -> Sheet:
    frame = table.frame(range(len(table.header)))
    first = table.columns([0])[0]
    in_header = any(matches(table.header, label) for label in labels)
    if not in_header and any(matches(first, label) for label in labels):
        frame = frame.iloc[:, 1:].T.set_axis(first, axis=1).reset_index(names="")
    # GEO's sample table, as R's GEOquery saves it, still has its keys inside the cells.
    keyed = pd.DataFrame(geo.characteristics(frame.items()), frame.index, dtype="str")
    frame = pd.concat([frame, keyed.drop(columns=frame.columns, errors="ignore")], axis=1)
    return Sheet(table.name, frame, table.body.caveat)
