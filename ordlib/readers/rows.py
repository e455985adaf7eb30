"""The rows of a text file with a separator, or of Excel's worksheets."""

import csv
import re
import struct
import unicodedata
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any, Self

from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetVisibleEnum

from ordlib._plumbing.text import fold, listing, text
from ordlib.readers import files
from ordlib.readers.numbers import is_number

MAX_XLSX_BYTES = 1_000_000_000
MAX_XLS_BYTES = 200_000_000
MAX_WORKBOOK_CELLS = 50_000_000

_XLSX = b"PK\x03\x04"
_XLS = b"\xd0\xcf\x11\xe0"
# An .xls worksheet's record of its first and last row and column.
_DIMENSIONS = re.compile(rb"\0\x02\x0e\0(..\0\0..[\0\1]\0.\0.[\0\1])\0\0", re.DOTALL)
_CAVEAT = " If an empty cell holds a formula, open the workbook and save it, to store its value."
_QUOTED_NAME = re.compile(r'"([^"\t]*)"([^"]*)')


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

    def take(self, rows: Sequence[int]) -> Self:
        """Return some of the rows."""
        lines = [self.lines[at] for at in rows]
        return replace(self, lines=lines, places=[self.places[at] for at in rows])


def read_pages(path: Path, worksheet: str) -> list[Rows]:
    """Return the rows of a text file, of the worksheet that is named, or of each that is shown."""
    is_workbook = files.first_bytes(path).startswith((_XLSX, _XLS))
    pages = _read_workbook(path, worksheet) if is_workbook else [read_delimited(path)]
    if not any(page.lines for page in pages):
        raise ValueError(f"{path.name} is empty.")
    return [page for page in pages if page.lines]


def read_delimited(path: Path) -> Rows:
    """Return the rows of a text file."""
    content = files.read_text(path)
    if "\r" in content:
        content = content.replace("\r\n", "\n").replace("\r", "\n")
    delimiter = _delimiter(content[:1_000_000])
    # Popped one by one, so that each row takes the memory of the line before it.
    stack = (content if delimiter == "\t" else content.replace("\t", " ")).split("\n")[::-1]
    lines = (stack.pop() for _ in range(len(stack)))
    del content
    filled = {place: row for place, row in _records(lines, delimiter, path.name) if row.strip()}
    return Rows(path.name, list(filled.values()), list(filled), delimiter)


def _delimiter(start: str) -> str:
    """Return the separator that most lines have; of several, the one that they have most evenly."""
    start = "\n".join([line for line in start.split("\n") if line[:1] != "#"][:100])
    lines = re.sub(r'(?<![^\t;,| \n])"[^"]*"', "x", start).split("\n")
    lines = [line.strip(" ") for line in lines if line.strip()]
    body = lines[len(lines) // 3 :]
    common = [mark for mark in "\t;,| " if 2 * sum(mark in line for line in body) > len(body)]
    if not common or common[0] in "\t ":
        return (common or ["\t"])[0]
    # On a tie the first wins: commas beside semicolons are decimal commas.
    counts = {mark: Counter(line.count(mark) for line in lines) for mark in common if mark != " "}
    return max(counts, key=lambda mark: max(counts[mark].values()))


def _records(lines: Iterator[str], delimiter: str, name: str) -> Iterator[tuple[int, str]]:
    """Yield each record's line number, and its cells joined by tabs."""
    place = 1
    row = ""
    for line in lines:
        n_lines = 1
        # Splitting is far quicker than parsing, and serves where at most the name is quoted.
        if delimiter != " " and ('"' not in line or line[0] == "#"):
            row = line.replace(delimiter, "\t")
        elif delimiter != " " and (quoted := _QUOTED_NAME.fullmatch(line)):
            row = quoted[1] + quoted[2].replace(delimiter, "\t")
        else:
            try:
                row, n_lines = _parsed(line, lines, delimiter, row.count("\t"))
            except csv.Error:
                raise ValueError(
                    f'{name}, line {place}: a quote (") is never closed. Remove it.'
                ) from None
        yield place, row
        place += n_lines


def _parsed(line: str, later: Iterator[str], delimiter: str, width: int) -> tuple[str, int]:
    """Return a row that has quotes, and its number of lines: a cell may run on into later ones."""
    runs_on = line.count('"') % 2
    end = len(line) if runs_on or delimiter == " " else line.rindex('"') + 1
    parts = chain([line[:end].strip(" ")], later if runs_on else [])
    reader = csv.reader((f"{part}\n" for part in parts), delimiter=delimiter, skipinitialspace=True)
    cells = next(reader)
    broken = "".join(cell for cell in cells if "\n" in cell) if runs_on else ""
    if len(re.findall(rf"[{delimiter}](?! )", broken)) > max(width, 1):
        raise csv.Error("A remark may have a line break, but not the separators of whole rows.")
    row = "\t".join(cells)
    if row.count("\t") >= len(cells) or "\n" in row:
        row = "\t".join(" ".join(cell.split()) for cell in cells)
    return row + line[end:].replace(delimiter, "\t"), reader.line_num


def _read_workbook(path: Path, wanted: str) -> list[Rows]:
    measure = _measure_xlsx if files.first_bytes(path).startswith(_XLSX) else _measure_xls
    try:
        measure(path)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            titles = book.sheet_names
            shown = [one for one in book.sheets_metadata if one.visible == SheetVisibleEnum.Visible]
            named = [title for title in titles if fold(title) == fold(wanted)]
            pages = []
            for title in named if wanted else [one.name for one in shown]:
                name = f"{path.name}#{title}" if len(titles) > 1 else path.name
                pages.append(_worksheet(book.get_sheet_by_name(title), name))
    except PasswordError:
        raise ValueError(f"{path.name} has a password. Save it without one.") from None
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(
            f"{path.name} is damaged, has a password, or is no workbook. Unpack it if it is an "
            "archive, or save it again as .xlsx."
        ) from error
    if not pages:
        raise ValueError(f"{path.name} has no worksheet '{wanted}', only {listing(titles, 20)}.")
    return pages


def _measure_xlsx(path: Path) -> None:
    """Refuse a workbook past the limits: calamine allots every cell up to the furthest value."""
    if not zipfile.is_zipfile(path):  # An archive's table of contents is at its end.
        raise ValueError(f"{path.name} is cut off. Copy or download it again.")
    with zipfile.ZipFile(path) as archive:
        size = sum(entry.file_size for entry in archive.infolist())
        files.refuse_past(MAX_XLSX_BYTES, size, "bytes unpacked", path.name)
        for name in (name for name in archive.namelist() if name.startswith("xl/worksheets/")):
            height = width = 0
            with archive.open(name) as part:
                while chunk := part.read(2**20):
                    cells = re.findall(rb'c r="([A-Z]+)(\d+)"[^>/]*>', chunk) or [(b"A", b"0")]
                    for letters in {cell[0] for cell in cells}:  # A is 1, and AA is 27.
                        places = enumerate(reversed(letters))
                        width = max(width, sum((one - 64) * 26**at for at, one in places))
                    height = max(height, int(cells[-1][1]))
            files.refuse_past(MAX_WORKBOOK_CELLS, height * width, "cells in a worksheet", path.name)


def _measure_xls(path: Path) -> None:
    """Refuse an .xls past the limits: calamine allots the cells of all its worksheets at once."""
    cells = 0
    for record in _DIMENSIONS.findall(files.read_bytes(path, MAX_XLS_BYTES)):
        top, bottom, left, right = struct.unpack("<IIHH", record)
        cells += abs((bottom - top) * (right - left))
    files.refuse_past(MAX_WORKBOOK_CELLS, cells, "cells", path.name)


def _worksheet(sheet: Any, name: str) -> Rows:
    grid = sheet.to_python()
    top, left = sheet.start or (0, 0)
    filled = [len(row) - row.count("") for row in grid[:30]]
    header = next((at for at, count in enumerate(filled) if 2 * count > max(filled)), 0)
    for start, end in sheet.merged_cell_ranges or []:
        row, column = start[0] - top, start[1] - left
        if 0 <= row < len(grid) and 0 <= column < len(grid[0]):
            # A title, a footnote or a heading over several columns is not a value of each.
            width = len(grid[row][column : end[1] - left + 1]) if row > header and column else 1
            for cells in grid[row : end[0] - top + 1]:
                cells[column : column + width] = [grid[row][column]] * width
    lines = {top + at: "\t".join(map(_shown, row)) for at, row in enumerate(grid, start=1)}
    lines = {place: line for place, line in lines.items() if line.strip()}
    # Stored numbers are shown with a point. Only those that were typed as text leave a doubt.
    typed = (
        cell for row in grid for cell in row if isinstance(cell, str) and is_number(cell.strip())
    )
    in_doubt = any("," in cell or "." in cell for cell in typed)
    return Rows(name, list(lines.values()), list(lines), "", "" if in_doubt else ".", _CAVEAT)


def _shown(value: Any) -> str:
    if isinstance(value, str):
        return " ".join(unicodedata.normalize("NFC", value).split())
    return text(value)
