"""R's matrices and data frames, and the containers of Bioconductor, DESeq2, edgeR and tximport."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from ordlib._plumbing.text import listing, text
from ordlib.cohort.joining import names
from ordlib.matrix import Matrix
from ordlib.readers import files, numbers, stored
from ordlib.readers.r_objects import RObject
from ordlib.readers.request import Request
from ordlib.readers.rows import Rows
from ordlib.readers.table import Places, Table

MAX_BYTES = 1_000_000_000

_MEND = "save the matrix and the sample table as plain objects, each with saveRDS."


class _BareTable(Table):
    """A table whose cells are those of a DataFrame, with its index as the first column."""

    def __init__(self, name: str, cells: pd.DataFrame) -> None:
        if cells.empty:
            raise ValueError(f"{name} is empty.")
        numbered = Rows(name, lines=[], places=range(1, len(cells) + 1))
        super().__init__(["", *names(cells.columns).tolist()], numbered)
        self.cells = cells.set_axis(range(1, len(self.header)), axis=1).reset_index(names=0)

    def row(self, at: int) -> list[str]:
        return names(self.cells.iloc[at]).tolist()

    def columns(self, places: Sequence[int]) -> list[list[str]]:
        return [names(self.cells[at]).tolist() for at in places]

    def frame(self, places: Sequence[int]) -> pd.DataFrame:
        headings = [self.header[at] for at in places]
        return stored.as_text(self.cells[list(places)].set_axis(headings, axis=1))

    def values(self, rows: Places, places: Places, decimal: str) -> tuple[np.ndarray, np.ndarray]:
        cells = self.cells.iloc[list(rows), list(places)]
        if all(kind.kind in "fiu" for kind in set(cells.dtypes)):
            return cells.to_numpy(float, na_value=np.nan, copy=True), np.zeros(cells.shape, np.int8)
        lines = ["\t".join(" ".join(text(one).split()) for one in row) for row in cells.to_numpy()]
        return numbers.parse(lines, decimal or ".", self.name)


def read(path: Path, wanted: str, request: Request) -> Matrix | Table:
    """Return a container's assay with its samples, or else a bare table."""
    content = files.read_bytes(path, MAX_BYTES)
    if content[:2] not in (b"X\n", b"A\n", b"A\r", b"B\n"):
        files.refuse_other_formats(content, path.name)
        raise ValueError(f"{path.name} is not a file of R's saveRDS. Check its ending.")
    with files.blaming(path.name, f"Copy it again. If R can still read it, {_MEND}"):
        found = RObject.parse(content, path.name)
        del content
        return _container(found, wanted, request, path.name) or _bare(found, wanted, path.name)


def _container(found: RObject, wanted: str, request: Request, name: str) -> Matrix | None:
    """Return an assay of an object that has genes in rows by its class; None for any other."""
    parts = dict(found.items())
    if "assayData" in found.attributes:  # ExpressionSet
        assays = dict(sorted(found.slot("assayData").items(), key=_is_minor))
        genes, samples = found.slot("featureData@data"), found.slot("phenoData@data")
    elif "assays" in found.attributes and "colData" in found.attributes:  # SummarizedExperiment
        # Before Bioconductor 3.10, the assays were in an environment.
        older = dict(found.slot("assays@.xData").items()).get(".->data")
        assays = dict((older or found.slot("assays@data")).slot("listData").items())
        genes = found.attributes.get("rowRanges", found).slot("elementMetadata")
        samples = found.slot("colData")
    elif found.inherits("DGEList", "EList") or "countsFromAbundance" in parts:
        assays = {
            key: part for key, part in sorted(found.items(), key=_is_minor) if _is_matrix(part)
        }
        genes = parts.get("genes", RObject())
        samples = parts.get("samples") or parts.get("targets", RObject())
    else:
        return None
    chosen, note = stored.layer(list(assays), wanted, name)
    if not _is_table(assays[chosen]):
        raise ValueError(f"{name} keeps '{chosen}' in another form. With as.matrix, {_MEND}")
    values = _table(assays[chosen], name)
    places = ["NAMES", "rowRanges@ranges@NAMES", "rowRanges@partitioning@NAMES"]
    gene_ids = next(filter(None, (found.slot(place).texts() for place in places)), values.index)
    sample_ids = samples.slot("rownames").texts() or values.columns
    about_genes, about_samples = _frame(genes, gene_ids), _frame(samples, sample_ids)
    return stored.described(
        name, values.to_numpy(float).T, about_genes, about_samples, request, [note]
    )


def _bare(found: RObject, wanted: str, name: str) -> Table:
    """Return a matrix or a data frame, which may be one part of a list."""
    if not _is_table(found):
        parts = {key: part for key, part in found.items() if _is_table(part)}
        matrices = [key for key, part in parts.items() if _is_matrix(part)] or list(parts)
        if not parts:
            kind = listing(found.slot("class").texts()) or "a plain list or vector"
            raise ValueError(f"{name} holds no matrix or data frame, but {kind}. In R, {_MEND}")
        if not wanted and len(matrices) > 1:
            choices = listing(f"{name}#{key}" for key in parts)
            raise ValueError(f"{name} is a list of several tables. Name one of them: {choices}.")
        chosen = stored.layer(list(parts), wanted or matrices[0], name)[0]
        found = parts[chosen]
        name = f"{name}#{chosen}"
    return _BareTable(name, _table(found, name))


def _table(found: RObject, name: str) -> pd.DataFrame:
    if _is_matrix(found):
        return _matrix(found, name)
    frame = _frame(found, _row_names(found))
    if frame.columns.has_duplicates:
        repeated = frame.columns[frame.columns.duplicated()]
        raise ValueError(f"{name} has several columns called {listing(repeated)}. Rename them.")
    return frame


def _is_minor(assay: tuple[str, RObject]) -> bool:
    return assay[0] not in ("exprs", "E", "counts")


def _is_matrix(found: RObject) -> bool:
    plain = found.kind in ("INT", "REAL", "STR") and len(_shape(found)) == 2
    return plain or found.inherits("dgCMatrix", "dgRMatrix", "dgTMatrix", "dgeMatrix")


def _is_table(found: RObject) -> bool:
    return _is_matrix(found) or found.inherits("data.frame", "DFrame", "DataFrame")


def _shape(found: RObject) -> list[int]:
    shape = (found.attributes.get("dim") or found.slot("Dim")).vector()
    return [] if shape is None else list(map(int, shape))


def _matrix(found: RObject, name: str) -> pd.DataFrame:
    """Return a dense or sparse matrix, whose rows and columns are numbered if they lack names."""
    shape = _shape(found)
    cells = found.attributes.get("x", found).vector()
    i, j, p = (getattr(found.slot(index).parsed, "value", None) for index in "ijp")
    if found.inherits("dgCMatrix"):
        values = stored.dense("csc", (cells, i, p), shape, name)
    elif found.inherits("dgRMatrix"):
        values = stored.dense("csr", (cells, j, p), shape, name)
    elif found.inherits("dgTMatrix"):
        values = stored.dense("coo", (cells, (i, j)), shape, name)
    else:
        values = np.asarray(cells).reshape(shape, order="F")
    dimnames = (found.attributes.get("dimnames") or found.slot("Dimnames")).items()
    given = [part.texts() for _, part in dimnames] or [[], []]
    rows, columns = (ids or range(1, size + 1) for ids, size in zip(given, shape, strict=True))
    return pd.DataFrame(values, rows, columns, copy=False)


def _row_names(frame: RObject) -> list[str] | range:
    given = frame.attributes.get("row.names") or frame.slot("rownames")
    if given.kind == "STR":
        return given.texts()
    numbered = (given if given.kind == "INT" else frame.slot("nrows")).vector()
    if given.kind == "INT" and not np.isnan(numbered[:1]).any():
        return [str(int(number)) for number in numbered]
    return range(1, abs(int(numbered[-1])) + 1)  # R's own numbers are stored as NA and their count.


def _frame(frame: RObject, ids: list[str] | range | pd.Index) -> pd.DataFrame:
    """Return the columns of a data frame that have one plain value for each row."""
    headings, columns = [], []
    for heading, part in frame.attributes.get("listData", frame).items():
        cells = part.vector()
        if cells is not None and len(cells) == len(ids):
            headings.append(heading)
            columns.append(cells)
    return pd.DataFrame(dict(enumerate(columns)), ids).set_axis(headings, axis=1)
