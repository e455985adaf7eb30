"""Series matrices of the Gene Expression Omnibus (GEO)."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from ordlib._plumbing import download
from ordlib._plumbing.text import fold
from ordlib.matrix import Matrix
from ordlib.readers.convert import convert
from ordlib.readers.request import Request
from ordlib.readers.rows import Rows, read_delimited
from ordlib.readers.table import Table, find_table

SERVER = "https://ftp.ncbi.nlm.nih.gov/geo/series"


def read_series_matrix(path: str | Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Read a series matrix from a file, or by an accession such as ``"GSE4922-GPL96"``.

    Returns
    -------
    values : DataFrame
        Samples in rows, by their GSM accession. It has no columns if the series has no table.
    samples : DataFrame
        Text, empty where a sample has none. A column for each key of the characteristics, with
        `` (ch2)`` added for the second channel, and then GEO's own fields, such as ``title`` and
        ``characteristics_ch1``. A field's several lines are joined by ``"; "``.
    """
    rows = read_delimited(Path(local_path(path)))
    if not is_series_matrix(rows):
        raise ValueError(f"{rows.name} is not a GEO series matrix: it has no !Sample_ lines.")
    table, samples = _table(rows), described_samples(rows)
    if table is None:
        return pd.DataFrame(index=samples.index, dtype=float), samples
    values = table.numbers(range(1, len(table.header)), ".")[0]
    ids = pd.Index(table.header[1:], name="sample")
    return pd.DataFrame(values.T, ids, table.columns([0])[0]), samples


def local_path(source: str | Path) -> str | Path:
    """Download the series if `source` is an accession and no file; otherwise return it as it is."""
    accession = str(source).strip().upper()
    found = re.fullmatch(r"GSE(\d{1,9})(-GPL\d{1,9})?", accession)
    if not found or Path(source).is_file():
        return source
    name = f"{accession}_series_matrix.txt.gz"
    try:
        return download.fetch(f"{SERVER}/GSE{found[1][:-3]}nnn/GSE{found[1]}/matrix/{name}", name)
    except OSError as error:
        if found[2] or "answered 404" not in str(error):
            raise
        raise ValueError(
            f"GEO has no file {name}. Check the accession. A series on several platforms has a "
            f"file for each: name one, as in {accession}-GPL96."
        ) from error


def is_series_matrix(rows: Rows) -> bool:
    """Tell whether the rows have GEO's description of samples, with a line for each field."""
    return any(re.match(r"\s*!Sample_\w+\s*\t(?!.*!Sample_)", line) for line in rows.lines[:1000])


def read(rows: Rows, request: Request) -> Matrix:
    """Return a series' values, with what it says about each sample."""
    table, samples = _table(rows), described_samples(rows)
    if table is None:
        raise ValueError(
            f"{rows.name} describes samples, but has no expression values, as is usual for "
            "sequencing. Give the counts file from the series' page as expression, and this file "
            "as samples."
        )
    matrix = convert(table, replace(request, labels=()), first_sample=1)
    return replace(matrix, sheet=samples)


def _table(rows: Rows) -> Table | None:
    marks = {rows.cells(at)[0].lower(): at for at, line in enumerate(rows.lines) if "!" in line[:3]}
    begin = marks.get("!series_matrix_table_begin", 0)
    end = marks.get("!series_matrix_table_end", 0)
    if begin and not end:
        raise ValueError(f"{rows.name} is cut off: its table has no end mark. Download it again.")
    return find_table(rows.take(range(begin + 1, end))) if end - begin > 2 else None


def described_samples(rows: Rows) -> pd.DataFrame:
    """Return what a series says about each sample, by accession; see `read_series_matrix`."""
    lines = {at: rows.cells(at) for at, line in enumerate(rows.lines) if "!Sample_" in line[:11]}
    ids = next((cells[1:] for cells in lines.values() if cells[0] == "!Sample_geo_accession"), [])
    ids = list(filter(None, ids))
    if not ids:
        raise ValueError(f"{rows.name} has no line !Sample_geo_accession. Download it again.")
    fields = []
    for at, (name, *cells) in lines.items():
        if len(cells) < len(ids) or any(cells[len(ids) :]):
            raise ValueError(
                f"{rows.where(at)} describes {len(cells):,} samples, but the series has "
                f"{len(ids):,}. Download it again."
            )
        fields.append((name.removeprefix("!Sample_"), cells[: len(ids)]))
    own: dict[str, list[str]] = {}
    for name, cells in fields:
        own[name] = list(map(_joined, own.get(name, [""] * len(ids)), cells))
    keyed = characteristics(fields)
    columns = keyed | {f"Sample_{name}" if name in keyed else name: own[name] for name in own}
    return pd.DataFrame(columns, pd.Index(ids, name="sample"), dtype="str")


def characteristics(fields: Iterable[tuple[str, Sequence[str]]]) -> dict[str, list[str]]:
    """Return a column for each key in cells such as ``stage: 3C``, wherever a sample has it."""
    columns: dict[str, list[str]] = {}
    first_spelling: dict[str, str] = {}
    for name, cells in fields:
        found = re.match(r"(?:!?sample_)?characteristics_ch(\d)", fold(name))
        if not found:
            continue
        channel = "" if found[1] == "1" else f" (ch{found[1]})"
        for sample, cell in enumerate(cells):
            for key, value in _pairs(cell):
                key = first_spelling.setdefault(fold(key) + channel, key + channel)
                column = columns.setdefault(key, [""] * len(cells))
                column[sample] = _joined(column[sample], value)
    return columns


def _pairs(cell: str) -> list[tuple[str, str]]:
    # Older series put several in one cell: "age: 61; stage: 2".
    parts = [cell]
    for separator in ";,":
        if all(":" in part for part in cell.strip(separator).split(separator)):
            parts = cell.strip(separator).split(separator)
            if len(parts) > 1:
                break
    pairs = [part.partition(": " if ": " in part else ":") for part in parts]
    return [(key.strip(), value.strip()) for key, colon, value in pairs if colon and key.strip()]


def _joined(earlier: str, later: str) -> str:
    return f"{earlier}; {later}" if earlier and later and earlier != later else earlier or later
