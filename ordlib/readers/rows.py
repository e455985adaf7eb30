"""Text files and worksheets as rows of cells, before anything is known about their layout."""

import csv
import re
import unicodedata
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from ordlib._plumbing.text import fold, listing, text
from ordlib.readers import files

MAX_WORKBOOK_BYTES = 1_000_000_000
MAX_WORKBOOK_CELLS = 50_000_000

# If several occur in every line, the first wins: commas beside semicolons are decimal commas.
_DELIMITERS = "\t;,| "


@dataclass(frozen=True)
class Rows:
    """The rows of a file or worksheet that are not empty.

    A row is one string, with tabs between its cells: a tenth of the memory of a list of cells.
    `places` holds each row's line number, and `delimiter` is empty for a worksheet.
    """

    name: str
    lines: list[str]
    places: list[int]
    delimiter: str

    def cells(self, row: int) -> list[str]:
        """Return the trimmed cells of a row."""
        return [cell.strip() for cell in self.lines[row].split("\t")]

    def where(self, row: int) -> str:
        """Name a row as the user's editor numbers it."""
        return f"{self.name}, {'line' if self.delimiter else 'row'} {self.places[row]}"

    def part(self, start: int, stop: int | None = None) -> "Rows":
        """Return a stretch of the rows."""
        return Rows(self.name, self.lines[start:stop], self.places[start:stop], self.delimiter)


def read_rows(source: str | Path) -> list[Rows]:
    """Return a text file's rows, or those of each worksheet; ``book.xlsx#Name`` picks one."""
    path, worksheet = Path(source).expanduser(), ""
    if found := re.fullmatch(r"(.+\.xls[xm])#(.+)", str(path), re.IGNORECASE):
        path, worksheet = Path(found[1]), found[2]
    is_zip = files.first_bytes(path).startswith(b"PK\x03\x04")
    pages = _workbook(path, worksheet) if is_zip else [_delimited(path)]
    if not (pages := [page for page in pages if page.lines]):
        raise ValueError(f"{Path(source).name} is empty.")
    return pages


def _delimited(path: Path) -> Rows:
    content = files.read_text(path).removesuffix("\x1a")
    if "\r" in content:
        content = content.replace("\r\n", "\n").replace("\r", "\n")
    lines = content.split("\n")
    del content
    rows = Rows(path.name, [], [], _delimiter(lines, path.name))
    for place, line in _records(lines, rows):
        if line and not line.isspace():
            rows.lines.append(line)
            rows.places.append(place)
    return rows


def _delimiter(lines: list[str], name: str) -> str:
    """Sniff the middle of the file's start, away from titles and footnotes."""
    start = [line[:20_000] for line in lines[:200] if not line.startswith(("#", "!"))]
    unquoted = [re.sub(r'"[^"]*"', "x", line) for line in start]
    body = [line.strip(" ") for line in unquoted if line.strip(_DELIMITERS)]
    if not body:
        return "\t"
    # The sniffer wants equal counts in all lines, which one short row would spoil.
    middle = body[len(body) // 3 : len(body) - len(body) // 5]
    sample = "\n".join("x".join(["", *set(line) & set(_DELIMITERS), ""]) for line in middle)
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_DELIMITERS)
    try:
        return sniffer.sniff(sample, _DELIMITERS).delimiter
    except csv.Error:
        raise ValueError(
            f"{name} is not a table: no tab, comma, semicolon or space separates columns in all "
            f"its lines. It begins with {listing(body[:1])}."
        ) from None


def _records(lines: list[str], rows: Rows) -> Iterator[tuple[int, str]]:
    """Yield each record's line number, and its cells joined by tabs."""
    delimiter, remaining, place, width = rows.delimiter, iter(lines), 0, 2
    for line in remaining:
        place += 1
        if delimiter == " ":
            line = line.replace("\t", " ").strip()
        elif delimiter != "\t":
            line = line.replace("\t", " ")
        if delimiter != " " and ('"' not in line or line.startswith("#")):
            yield place, line.replace(delimiter, "\t")
            continue
        # A quoted cell may run on into the following lines.
        source = (f"{part}\n" for parts in ([line], remaining) for part in parts)
        reader = csv.reader(source, delimiter=delimiter, skipinitialspace=True)
        try:
            cells = next(reader)
        except csv.Error:
            cells = None
        if cells is None or (reader.line_num > 1 and _swallowed(cells, delimiter, width)):
            raise ValueError(f'{rows.name}, line {place}: a quote (") is never closed. Remove it.')
        joined = "\t".join(cells)
        if "\n" in joined or joined.count("\t") >= len(cells):
            joined = "\t".join(" ".join(cell.split()) for cell in cells)
        yield place, joined
        place, width = place + reader.line_num - 1, len(cells)


def _swallowed(cells: list[str], delimiter: str, width: int) -> bool:
    """Tell a cell that has taken in whole rows from a remark with a line break."""
    return any(
        len(re.findall(rf"{re.escape(delimiter)}(?! )", cell)) >= width
        for cell in cells
        if "\n" in cell
    )


def _workbook(path: Path, wanted: str) -> list[Rows]:
    import openpyxl  # slow to import, and most files are text

    try:
        with zipfile.ZipFile(path) as archive:
            sizes = {entry.filename: entry.file_size for entry in archive.infolist()}
    except zipfile.BadZipFile:
        raise ValueError(f"{path.name} is cut off or damaged. Save or copy it again.") from None
    if "xl/workbook.xml" not in sizes:
        raise ValueError(
            f"{path.name} is a zip archive ({listing(sizes, 3)}), not an .xlsx workbook. "
            "Unpack it, or save it as .xlsx."
        )
    # Worksheets are streamed, but the other parts are loaded whole.
    loaded = sum(size for part, size in sizes.items() if re.match(r"xl/\w+\.xml", part))
    files.refuse_past(MAX_WORKBOOK_BYTES, sum(sizes.values()), "bytes unpacked", path.name)
    files.refuse_past(MAX_WORKBOOK_BYTES // 10, loaded, "bytes of text and styles", path.name)
    with path.open("rb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and extensions, which are not read
        try:
            with closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book:
                titles = [sheet.title for sheet in book.worksheets]
                pages = [
                    _worksheet(sheet, f"{path.name}#{sheet.title}" if titles[1:] else path.name)
                    for sheet in book.worksheets
                    if fold(sheet.title) == fold(wanted)
                    or (not wanted and sheet.sheet_state == "visible")
                ]
        except (KeyError, OSError, SyntaxError, zipfile.BadZipFile, zlib.error) as error:
            raise ValueError(f"{path.name} is damaged. Open it and save it again.") from error
    if not pages:
        raise ValueError(f"{path.name} has no worksheet '{wanted}', only {listing(titles, 20)}.")
    return pages


def _worksheet(sheet: Any, name: str) -> Rows:
    sheet.reset_dimensions()  # many programs state them wrongly
    rows, width = Rows(name, [], [], ""), 0
    for place, cells in enumerate(sheet.iter_rows(), start=1):
        width = max(width, len(cells))
        files.refuse_past(files.MAX_LINES, place, "rows", name)
        files.refuse_past(MAX_WORKBOOK_CELLS, width * len(rows.lines), "cells", name)
        if line := "\t".join(map(_shown, cells)).rstrip():
            rows.lines.append(line)
            rows.places.append(place)
    width = max((line.count("\t") for line in rows.lines), default=0)
    rows.lines[:] = [line + "\t" * (width - line.count("\t")) for line in rows.lines]
    return rows


def _shown(cell: Any) -> str:
    """Return a cell as text. An id that Excel shows as 01005 keeps its zero."""
    if (value := cell.value) is None:
        return ""
    if isinstance(value, int) and re.fullmatch("00+", cell.number_format or ""):
        return str(value).zfill(len(cell.number_format))
    if isinstance(value, datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, str):
        return " ".join(unicodedata.normalize("NFC", value).split())
    return text(value)
