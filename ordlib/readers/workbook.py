"""Excel's workbooks, new (.xlsx) and old (.xls)."""

import re
import struct
import unicodedata
import zipfile
import zlib
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetVisibleEnum

from ordlib._plumbing.text import fold, listing, text
from ordlib.readers import files
from ordlib.readers.numbers import is_number
from ordlib.readers.table import Rows

MAX_BYTES = 1_000_000_000
MAX_OLD_BYTES = 200_000_000
MAX_CELLS = 50_000_000
SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")

# An .xls worksheet's record of its first and last row and column.
_DIMENSIONS = re.compile(rb"\0\x02\x0e\0(..\0\0..[\0\1]\0.\0.[\0\1])\0\0", re.DOTALL)
_CAVEAT = " A formula with no stored value counts as empty: open the workbook and save it again."


def read(path: Path, wanted: str) -> list[Rows]:
    """Return the rows of the worksheet that is wanted, or else of each that is visible."""
    is_zip = files.first_bytes(path).startswith(SIGNATURES[0])
    if is_zip and not zipfile.is_zipfile(path):  # An archive's table of contents is at its end.
        raise ValueError(f"{path.name} is cut off. Copy or download it again.")
    try:
        if is_zip:
            _measure(path)
        else:
            _measure_old(path)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            titles = book.sheet_names
            shown = [
                one.name for one in book.sheets_metadata if one.visible == SheetVisibleEnum.Visible
            ]
            chosen = [one for one in titles if fold(one) == fold(wanted)] if wanted else shown
            names = [f"{path.name}#{one}" if len(titles) > 1 else path.name for one in chosen]
            pages = list(map(_rows, map(book.get_sheet_by_name, chosen), names))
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


def _measure_old(path: Path) -> None:
    """Refuse an .xls past the limits: calamine allots the cells of all its worksheets at once."""
    cells = 0
    for record in _DIMENSIONS.findall(files.read_bytes(path, MAX_OLD_BYTES)):
        top, bottom, left, right = struct.unpack("<IIHH", record)
        cells += abs((bottom - top) * (right - left))
    files.refuse_past(MAX_CELLS, cells, "cells", path.name)


def _rows(sheet: Any, name: str) -> Rows:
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
