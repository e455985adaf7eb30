"""What is known of a matrix before it is read."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ordlib.cohort.sheet import locate
from ordlib.readers.ids import Column, columns_of, counts_up, id_candidates
from ordlib.readers.table import Sheet


@dataclass(frozen=True)
class Request:
    """The user's options, with the sample sheet or the genes that a model needs.

    `labels` has the label's name, and after it those of T, N and M if it may be three columns.
    `facts` names the other columns that are asked for, such as the batch.
    """

    genes_in: str = ""
    sample_id: str = ""
    gene_id: str = ""
    decimal: str = ""
    exclude: Sequence[str] = ()
    keep: Any = None
    sheet: Sheet | None = None
    labels: Sequence[str] = ()
    facts: Sequence[str] = ()
    genes: Collection[str] = ()
    symbols: Collection[str] = ()

    @property
    def is_wide(self) -> bool:
        """Whether the label must be among the genes, for want of a sheet."""
        return bool(self.labels) and self.sheet is None

    @cached_property
    def sheet_ids(self) -> list[Column]:
        """The columns of the sheet that may hold its sample ids, the likeliest first."""
        if self.sheet is None:
            return []
        columns = columns_of(self.sheet.frame)
        if self.sample_id:
            header = [column.heading for column in columns]
            return [columns[locate(header, self.sample_id, "sample_id", self.sheet.name)]]
        candidates = id_candidates(columns)
        headed = [column for column in columns if column.is_headed]

        def may_be_ids(column: Column) -> bool:
            if column.place == 0:  # Row numbers would match numbered samples by accident.
                return not (headed and counts_up(column.cells))
            filled = list(filter(None, column.cells))
            return 4 * len(set(filled)) > len(filled)

        others = [one for one in candidates if not one.is_headed and may_be_ids(one)]
        return headed + sorted(others)

    @cached_property
    def samples(self) -> Collection[str]:
        """Every id that the sheet offers, in its order."""
        return dict.fromkeys(cell for column in self.sheet_ids for cell in column.cells if cell)
