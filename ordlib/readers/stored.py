"""The table and the sheet of a format that stores numbers as numbers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ordlib._plumbing.text import listing, text
from ordlib.cohort.findings import Finding
from ordlib.cohort.joining import names
from ordlib.cohort.sheet import matches
from ordlib.readers import files, numbers
from ordlib.readers.table import Rows, Sheet, Table
from ordlib.readers.vocabulary import names_symbols


class Stored(Table):
    """A table whose cells are those of a DataFrame, with its index as the first column."""

    def __init__(self, name: str, cells: pd.DataFrame, first_sample: int = 0) -> None:
        files.refuse_past(files.MAX_CELLS, cells.size, "cells", name)
        if cells.empty:
            raise ValueError(f"{name} is empty.")
        header = ["", *names(cells.columns).tolist()]
        self.cells = cells.set_axis(range(1, len(header)), axis=1).reset_index(names=0)
        body = Rows(name, [""] * len(cells), range(1, len(cells) + 1))
        super().__init__(header, body, first_sample)

    def row(self, at: int) -> list[str]:
        """Return a row as text."""
        return names(self.cells.iloc[at]).tolist()

    def columns(self, places: Sequence[int]) -> list[list[str]]:
        """Return some columns as text."""
        return [names(self.cells[at]).tolist() for at in places]

    def frame(self, places: Sequence[int]) -> pd.DataFrame:
        """Return some columns as a sample sheet."""
        columns = {at: _column(self.cells[at]) for at in places}
        sheet = pd.DataFrame(columns, self.cells.index)
        return sheet.set_axis([self.header[at] for at in places], axis=1)

    def values(
        self, rows: Sequence[int], places: Sequence[int], decimal: str
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the numbers in some rows and columns; see `numbers.parse`."""
        cells = self.cells.iloc[list(rows), list(places)]
        if any(kind.kind not in "fiu" for kind in set(cells.dtypes)):
            lines = [
                "\t".join(" ".join(text(cell).split()) for cell in row) for row in cells.to_numpy()
            ]
            return numbers.parse(lines, decimal or ".", self.name)
        with np.errstate(invalid="ignore"):  # R's NA is a signalling NaN, on which sums warn.
            values = cells.to_numpy(float, na_value=np.nan)
            return np.where(np.isnan(values), np.nan, values), np.zeros(values.shape, np.int8)


def annotated(
    name: str, values: Any, genes: pd.DataFrame, samples: pd.DataFrame, note: str
) -> tuple[Table, Sheet]:
    """Return the table and the sheet of a matrix with genes in rows, described on both sides."""
    symbols = [column for column in genes.columns if names_symbols(text(column))]
    cells = pd.DataFrame(values, genes.index, samples.index, copy=False)
    for column in reversed(symbols):
        cells.insert(0, column, genes[column].to_numpy(), allow_duplicates=True)
    table = Stored(name, cells, first_sample=1 + len(symbols))
    table.notes.append(Finding(note))
    described = Stored(name, samples.assign(**{" ": ""}))  # It may have no columns of its own.
    return table, Sheet(name, described.frame(range(samples.shape[1] + 1)))


def layer(layers: Sequence[str], wanted: str, name: str) -> tuple[str, str]:
    """Return the matrix that is wanted, or else the first, and a sentence that says which."""
    if not (found := matches(layers, wanted) if wanted else range(len(layers))):
        raise ValueError(f"{name} has no matrix '{wanted}', only {listing(layers, 20)}.")
    chosen = layers[found[0]]
    others = [f"{name}#{other}" for other in layers if other != chosen]
    also = f"; there is also {listing(others)}" if others else ""
    return chosen, f"The values are the matrix '{chosen}'{also}."


def _column(cells: pd.Series) -> Any:
    ordered = isinstance(cells.dtype, pd.CategoricalDtype) and cells.dtype.ordered
    return cells if ordered else names(cells).array
