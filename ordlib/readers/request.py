"""What is known of a matrix before it is read: the user's options, and the sample sheet."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import pandas as pd

from ordlib._plumbing.text import as_list, fold, listing, text
from ordlib.cohort.sheet import conditions, locate, matches
from ordlib.readers.ids import Column, columns_of, counts_up, id_candidates


class Sheet(NamedTuple):
    """What is known of the samples, as text. One that is `aligned` has the matrix's rows."""

    name: str
    frame: pd.DataFrame
    caveat: str = ""
    aligned: bool = False

    def heading(self, wanted: str, argument: str) -> str:
        """Return the sheet's own spelling of the column that an argument names."""
        header = self.frame.columns.tolist()
        return header[locate(header, wanted, argument, self.name)]

    def id_columns(self, sample_id: str) -> list[Column]:
        """Return the columns that may hold the sample ids, the likeliest first."""
        columns = columns_of(self.frame)
        if sample_id:
            return [columns[locate(self.frame.columns.tolist(), sample_id, "sample_id", self.name)]]
        headed = [column for column in columns if column.is_headed]

        def may_be_ids(column: Column) -> bool:
            if column.place == 0:  # Row numbers would match numbered samples by accident.
                return not (headed and counts_up(column.cells))
            filled = list(filter(None, column.cells))
            return 4 * len(set(filled)) > len(filled)

        others = [one for one in id_candidates(columns) if not one.is_headed and may_be_ids(one)]
        return headed + sorted(others)


@dataclass
class Request:
    """The options of `read_cohort` with its sheet, or the `genes` and `symbols` that a model needs.

    `labels` has the label's name, and after it those of T, N and M if it may be three columns.
    `roles` has the columns of the group and the batch, by argument.
    """

    genes_in: Any = ""
    sample_id: Any = ""
    gene_id: Any = ""
    decimal: Any = ""
    exclude: Any = ()
    keep: Any = None
    labels: Sequence[str] = ()
    roles: dict[str, str] = field(default_factory=dict)
    sheet: Sheet | None = None
    genes: Collection[str] = ()
    symbols: Collection[str] = ()

    def __post_init__(self) -> None:
        self.genes_in = _choice("genes_in", self.genes_in, ["rows", "columns"])
        self.decimal = _choice("decimal", self.decimal, [".", ","])
        self.sample_id = text(self.sample_id)
        self.gene_id = text(self.gene_id)
        self.exclude = [text(name) for name in as_list(self.exclude)]

    @property
    def is_wide(self) -> bool:
        """Whether the label must be among the genes, for want of a sheet."""
        return bool(self.labels) and self.sheet is None

    @cached_property
    def samples(self) -> Collection[str]:
        """Every id that the sheet offers, in its order."""
        columns = self.sheet.id_columns(self.sample_id) if self.sheet else []
        return dict.fromkeys(cell for column in columns for cell in column.cells if cell)

    def labels_among(self, names: Sequence[str]) -> Sequence[str]:
        """Return the label if it is among these names, and otherwise T, N and M if it has those."""
        if matches(names, self.labels[0]):
            return self.labels[:1]
        return self.labels[1:] or self.labels

    def asked_for(self, names: Sequence[str], file: str) -> list[int]:
        """Return where the label and the like stand among a file's genes, if no other has them."""
        if not self.labels or (self.sheet and self.sheet.name != file):
            return []
        kept_by = [text(name) for name, _, _ in conditions(names, self.keep)]
        wanted = [*self.labels_among(names), *self.roles.values(), *kept_by]
        return [at for name in wanted for at in matches(names, name)]


def _choice(argument: str, value: Any, allowed: list[str]) -> str:
    if fold(value) not in ("", *allowed):
        raise ValueError(f"{argument} must be one of {listing(allowed)}, not {value!r}.")
    return fold(value)
