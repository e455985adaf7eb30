"""Excel's workbooks, new (.xlsx) and old (.xls)."""

import re
import unicodedata
import zipfile
import zlib
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from ordlib._plumbing.text import fold, listing, text
from ordlib.readers import files
from ordlib.readers.table import Rows

MAX_BYTES = 1_000_000_000
MAX_CELLS = 50_000_000
SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")

_CAVEAT = " A formula with no stored value counts as empty: open the workbook and save it again."


def read(path: Path, wanted: str) -> list[Rows]:
    """Return the rows of the worksheet that is wanted, or else of each that is visible."""
    try:
        if zipfile.is_zipfile(path):
            _measure(path)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            titles = book.sheet_names
            name = path.name + "#" * (len(titles) > 1)
            pages = [
                _rows(book.get_sheet_by_name(one.name), name + one.name * (len(titles) > 1))
                for one in book.sheets_metadata
                if fold(one.name) == fold(wanted)
                or (not wanted and one.visible == SheetVisibleEnum.Visible)
            ]
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(
            f"{path.name} is cut off or damaged, has a password, or is no workbook. Unpack it if "
            "it is an archive, or save it again as .xlsx."
        ) from error
    if not pages:
        raise ValueError(f"{path.name} has no worksheet '{wanted}', only {listing(titles, 20)}.")
    return pages


def _measure(path: Path) -> None:
    """Refuse a workbook past the limits: calamine allots every cell up to the furthest value."""
    with zipfile.ZipFile(path) as archive:
        size = sum(entry.file_size for entry in archive.infolist())
        files.refuse_past(MAX_BYTES, size, "bytes unpacked", path.name)
        for name in (name for name in archive.namelist() if name.startswith("xl/worksheets/")):
            height = width = 0
            with archive.open(name) as part:
                while chunk := part.read(2**20):
                    cells = re.findall(rb'c r="([A-Z]+)(\d+)"[^>/]*>', chunk) or [(b"A", b"0")]
                    for letters in {cell[0] for cell in cells}:
                        places = enumerate(reversed(letters))
                        width = max(width, sum((one - 64) * 26**at for at, one in places))
                    height = max(height, int(cells[-1][1]))
            files.refuse_past(MAX_CELLS, height * width, "cells in a worksheet", path.name)


def _rows(sheet: Any, name: str) -> Rows:
    grid, (top, left) = sheet.to_python(), sheet.start or (0, 0)
    filled = [len(row) - row.count("") for row in grid[:30]]
    header = next((at for at, count in enumerate(filled) if 2 * count > max(filled)), 0)
    for (first, start), (last, stop) in sheet.merged_cell_ranges or []:
        first, last, start, stop = first - top, last - top, start - left, stop - left
        if 0 <= first < len(grid) and 0 <= start < len(grid[0]):
            # A title, a footnote or a heading over several columns is not a value of each.
            width = len(grid[first][start : stop + 1]) if first > header and start else 1
            for row in grid[first : last + 1]:
                row[start : start + width] = [grid[first][start]] * width
    lines = {top + at: "\t".join(map(_shown, row)) for at, row in enumerate(grid, start=1)}
    lines = {place: line for place, line in lines.items() if line.strip()}
    return Rows(name, list(lines.values()), list(lines), caveat=_CAVEAT)


def _shown(value: Any) -> str:
    if isinstance(value, str):
        return " ".join(unicodedata.normalize("NFC", value).split())
    # A stored 1.843 is no count with its thousands marked, and 1.8430 says so.
    shown = text(value)
    return f"{shown}0" if shown[-4:-3] == "." else shown
