"""The matrix of a format that keeps its numbers apart from what describes genes and samples."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ordlib._plumbing.text import listing
from ordlib.cohort.joining import names, sample_ids
from ordlib.cohort.sheet import matches
from ordlib.matrix import Matrix
from ordlib.notes import Note
from ordlib.readers import aside, files, orient
from ordlib.readers.ids import columns_of, counts_up
from ordlib.readers.request import Request


def described(
    name: str,
    values: np.ndarray,
    genes: pd.DataFrame,
    samples: pd.DataFrame,
    request: Request,
    notes: Iterable[Note],
) -> Matrix:
    """Return values whose rows are `samples` and whose columns are `genes`, both by position."""
    if values.shape != (len(samples), len(genes)) or not values.size:
        raise ValueError(
            f"{name} is empty or damaged: it describes {len(samples):,} samples and "
            f"{len(genes):,} genes, and its values have the shape {values.shape}. Save it again."
        )
    # Statistics, of which DESeq2 adds dozens, name no gene and are slow to make text of.
    fractional = [cells.dtype.kind == "f" and (cells % 1 > 0).any() for _, cells in genes.items()]
    genes = genes.loc[:, ~np.array(fractional, bool)]
    about_genes = columns_of(_with_ids(genes))
    gene_ids = orient.gene_column(about_genes, request, name)
    kept = aside.genes_by_name(gene_ids.cells, request, name)
    sheet = _with_ids(samples)
    ids = sample_ids(_sample_ids(sheet, request, name), name)
    values = np.asarray(values[:, kept.places] if kept.aside else values, dtype=float)
    return Matrix(
        pd.DataFrame(values, ids, kept.ids, copy=False),
        orient.symbols(about_genes, gene_ids),
        sheet.iloc[:, 1:].set_axis(ids),
        source=name,
        notes=(*notes, *aside.about_genes(kept, name)),
    )


def layer(layers: Sequence[str], wanted: str, name: str) -> tuple[str, Note]:
    """Return the matrix that is wanted, or else the first, and a note that says which."""
    found = matches(layers, wanted) if wanted else range(len(layers))
    if not found:
        raise ValueError(f"{name} has no matrix '{wanted}', only {listing(layers, 20)}.")
    chosen = layers[found[0]]
    others = [f"{name}#{other}" for other in layers if other != chosen]
    also = f"; there is also {listing(others)}" if others else ""
    return chosen, Note(f"The values are the matrix '{chosen}'{also}.", "layer")


def dense(form: str, parts: tuple[Any, ...], shape: Sequence[int], name: str) -> np.ndarray:
    """Return a sparse matrix in full. Its `form` and `parts` are as SciPy has them."""
    from scipy import sparse  # Slow to import, and most files are text.

    rows, columns = map(int, shape)
    files.refuse_past(files.MAX_CELLS, rows * columns, "cells", name)
    try:
        packed = getattr(sparse, f"{form}_array")(parts, shape=(rows, columns))
        if form != "coo":
            # Unpacking trusts the indices, and would write outside the matrix.
            packed.check_format(full_check=True)
            if packed.nnz != len(parts[0]):
                raise ValueError("Some values have no place.")
    except ValueError as error:
        raise ValueError(
            f"{name} is damaged: its sparse matrix is unsound. Copy it again."
        ) from error
    return packed.toarray()


def as_text(frame: pd.DataFrame) -> pd.DataFrame:
    """Return a frame as a file would have it. Only an ordered categorical keeps its type."""
    columns = {
        at: cells.array if getattr(cells.dtype, "ordered", False) else names(cells).array
        for at, (_, cells) in enumerate(frame.items())
    }
    return pd.DataFrame(columns, frame.index).set_axis(names(frame.columns), axis=1)


def _with_ids(frame: pd.DataFrame) -> pd.DataFrame:
    """Return a frame as text, with its index as the first column."""
    return as_text(frame.reset_index(names=[frame.index.name or ""], allow_duplicates=True))


def _sample_ids(sheet: pd.DataFrame, request: Request, name: str) -> list[str]:
    """Return the names of the samples or, where they are only numbered, a column of their ids."""
    columns = columns_of(sheet)
    if counts_up(columns[0].cells) or request.sample_id:
        distinct = [column for column in columns if column.is_distinct and all(column.cells)]
        return (orient.sample_column(distinct, request, name) or columns[0]).cells
    return columns[0].cells
