"""A file's bytes and text, within limits that are checked before memory is filled."""

import gzip
import unicodedata
import zlib
from io import BufferedIOBase
from pathlib import Path

import numpy as np
from bs4 import UnicodeDammit

MAX_CELLS = 500_000_000
MAX_BYTES = 4_000_000_000
MAX_LINES = 5_000_000
MAX_LINE_BYTES = 100_000_000

_CHUNK = 2**20
_SAVE_AS = "Save the table as CSV, TSV or .xlsx."
_OTHER_FORMATS = {
    b"\x89HDF": f"an HDF5 file. Only .h5ad is read, under that ending. {_SAVE_AS}",
    b"PAR1": f"a Parquet file. {_SAVE_AS}",
    b"%PDF": f"a PDF. {_SAVE_AS}",
    b"RDX": "an R workspace. Save the one object with saveRDS.",
    b"X\n\0\0": "an R object. Give it the ending .rds.",
    b"BZh9": "packed with bzip2. Unpack it; only gzip is read as it is.",
    b"\xfd7zXZ": "packed with xz. Unpack it; only gzip is read as it is.",
    b"\x1f\x8b": "packed with gzip twice. Unpack it once.",
    b"PK\x03\x04": "a workbook or an archive inside a gzip file. Unpack it.",
    b"<!DOCTYPE": "a web page, not a table. Download the file itself.",
    b"<html": "a web page, not a table. Download the file itself.",
    b"version https://git-lfs": "a Git LFS pointer, not the data. Fetch it with git lfs pull.",
    b"^DATABASE": "a GEO SOFT file. Use the series matrix of the same series.",
    b"%%MatrixMarket": f"a sparse Matrix Market file. {_SAVE_AS}",
}


def first_bytes(path: Path) -> bytes:
    """Return the start of a file as it is on disk, or say why it cannot be opened."""
    try:
        with path.open("rb") as file:
            return file.read(8)
    except FileNotFoundError:
        where = "" if path.is_absolute() else f" in {Path.cwd()}"
        raise ValueError(f"There is no file {path}{where}. Check its name and folder.") from None
    except OSError as error:
        raise ValueError(f"{path} cannot be opened: {error.strerror}.") from None


def read_text(path: Path) -> str:
    """Return the text of a file, gzipped or not, in UTF-8, UTF-16 or Windows-1252."""
    packed = first_bytes(path).startswith(b"\x1f\x8b")
    try:
        with gzip.open(path) if packed else path.open("rb") as file:
            _measure(file, path.name)
            file.seek(0)
            content = file.read()
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise ValueError(f"{path.name} is cut off or damaged. Copy or download it again.") from None
    content = content or b"\n"  # Of no bytes at all, the decoder logs a complaint.
    text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    if "\0" in text:
        raise ValueError(
            f"{path.name} has NUL bytes, or is not text in UTF-8, Windows-1252 or UTF-16 with a "
            "byte-order mark. Save it as CSV UTF-8."
        )
    return unicodedata.normalize("NFC", text).removesuffix("\x1a")


def refuse_past(limit: int, count: int, what: str, name: str) -> None:
    """Refuse a file that has more of something than the limit."""
    if count > limit:
        raise ValueError(
            f"{name} is too large: it has more than {limit:,} {what}, which is the limit. "
            "Keep fewer samples or genes."
        )


def _measure(file: BufferedIOBase, name: str) -> None:
    """Go through a file a chunk at a time, keeping nothing, and stop at the first limit."""
    size = cells = lines = unbroken = 0
    while chunk := file.read(_CHUNK):
        for signature, kind in _OTHER_FORMATS.items():
            if size == 0 and chunk.startswith(signature):
                raise ValueError(f"{name} is {kind}")
        codes = np.frombuffer(chunk, np.uint8)
        feeds, returns, *marks = (int(np.count_nonzero(codes == one)) for one in b"\n\r\t,;| ")
        breaks = feeds or returns
        size, lines = size + len(chunk), lines + breaks
        unbroken = 0 if breaks else unbroken + len(chunk)
        # The delimiter is not known yet, but no other separator is much more frequent.
        cells += breaks + max(marks)
        refuse_past(MAX_BYTES, size, "bytes of text", name)
        refuse_past(MAX_LINES, lines, "lines", name)
        refuse_past(MAX_LINE_BYTES, unbroken, "bytes in one line", name)
        refuse_past(MAX_CELLS, cells, "cells", name)
