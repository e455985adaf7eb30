"""A file's bytes and text, within limits that are checked before memory is filled."""

import bz2
import gzip
import lzma
import unicodedata
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from bs4 import UnicodeDammit

MAX_CELLS = 500_000_000
MAX_BYTES = 4_000_000_000
MAX_LINES = 5_000_000
MAX_LINE_BYTES = 100_000_000

_CHUNK = 2**20
_MARKS = b"\n\r\t,;| "  # What ends a line, and what may end a cell.
_PACKINGS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
_SAVE_AS = "Save the table as CSV, TSV or .xlsx."
_OTHER_FORMATS = {
    b"\x89HDF": f"an HDF5 file. Only .h5ad is read, under that ending. {_SAVE_AS}",
    b"PAR1": f"a Parquet file. {_SAVE_AS}",
    b"%PDF": f"a PDF. {_SAVE_AS}",
    b"RDX": "an R workspace. Save the one object with saveRDS.",
    b"X\n\0\0": "an R object. Give it the ending .rds.",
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


def read_bytes(path: Path, limit: int) -> bytes:
    """Return a file's content, unpacked. One past the limit is refused before any is kept."""
    size = 0
    for chunk in _chunks(path, _CHUNK):
        size += len(chunk)
        refuse_past(limit, size, "bytes unpacked", path.name)
    return b"".join(_chunks(path, size))


def read_text(path: Path) -> str:
    """Return the text of a file, packed or not, in UTF-8, UTF-16 or Windows-1252."""
    # Of no bytes at all, the decoder logs a complaint.
    content = b"".join(_chunks(path, _measure(path))) or b"\n"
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


@contextmanager
def blaming(name: str, mend: str) -> Iterator[None]:
    """Call a file damaged if a library fails on it, which it may do with an error of any class."""
    try:
        yield
    except Exception as error:
        is_ours = isinstance(error, ValueError) and str(error).startswith(name)
        if is_ours or isinstance(error, MemoryError):
            raise
        cause = "cut off" if "truncated file" in str(error) else "damaged"  # As HDF5 puts it.
        raise ValueError(f"{name} is {cause}. {mend}") from error


def refuse_other_formats(start: bytes, name: str) -> None:
    """Say what a file is, if its first bytes show it to be something that is not read."""
    for signature, kind in _OTHER_FORMATS.items():
        if start.startswith(signature):
            raise ValueError(f"{name} is {kind}")


def _chunks(path: Path, size: int) -> Iterator[bytes]:
    start = first_bytes(path)
    unpack = next((one for mark, one in _PACKINGS.items() if start.startswith(mark)), open)
    try:
        with unpack(path, "rb") as file:
            yield from iter(lambda: file.read(size), b"")
    except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
        cause = "cut off or damaged" if isinstance(error, EOFError) else "damaged"
        raise ValueError(f"{path.name} is {cause}. Copy or download it again.") from None


def _measure(path: Path) -> int:
    """Return the bytes of text in a file, keeping none, and stop at the first limit."""
    size = cells = lines = unbroken = 0
    for chunk in _chunks(path, _CHUNK):
        if size == 0:
            refuse_other_formats(chunk, path.name)
        codes = np.frombuffer(chunk, np.uint8)
        counts = Counter(
            {mark: np.count_nonzero(codes == mark) for mark in _MARKS if mark in chunk}
        )
        breaks = counts[ord("\n")] or counts[ord("\r")]
        size += len(chunk)
        lines += breaks
        unbroken = 0 if breaks else unbroken + len(chunk)
        # The delimiter is not known yet, but no other separator is much more frequent.
        cells += breaks + max(counts[mark] for mark in _MARKS[2:])
        refuse_past(MAX_BYTES, size, "bytes of text", path.name)
        refuse_past(MAX_LINES, lines, "lines", path.name)
        refuse_past(MAX_LINE_BYTES, unbroken, "bytes in one line", path.name)
        refuse_past(MAX_CELLS, cells, "cells", path.name)
    return size
