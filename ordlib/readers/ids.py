"""The columns that may name the rows of a matrix, a sample sheet or a table of genes."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import pandas as pd

from ordlib import genes
from ordlib.readers import vocabulary
from ordlib.readers.numbers import is_text, spread

_MOST_ROWS = 100_000  # Larger numbers are the ids of probes.


class Column(NamedTuple):
    """A column as text, with its place in the table."""

    place: int
    heading: str
    cells: list[str]

    @property
    def is_headed(self) -> bool:
        """Whether its heading says that it holds ids."""
        return vocabulary.names_ids(self.heading)

    @property
    def is_distinct(self) -> bool:
        """Whether no two cells are alike."""
        return len(set(self.cells)) == len(self.cells)

    @property
    def is_numbers(self) -> bool:
        """Whether every cell is a whole number."""
        return all(map(str.isdecimal, self.cells))

    @property
    def is_row_numbers(self) -> bool:
        """Whether it numbers the rows, as pandas and R do, or did before some were removed."""
        if not self.is_numbers or not self.is_distinct:
            return False
        if vocabulary.names_features(self.heading) or vocabulary.names_samples(self.heading):
            return False
        if genes.are_positions(self.cells):
            return True
        numbers = list(map(int, self.cells))
        in_place = self.place == 0 or numbers == sorted(numbers)
        plausible = in_place and vocabulary.is_unnamed(self.heading) and max(numbers) < _MOST_ROWS
        return plausible and not genes.are_entrez(self.cells)


def columns_of(frame: pd.DataFrame) -> list[Column]:
    """Return the columns of a frame of text."""
    return [
        Column(place, str(heading), cells.astype("str").fillna("").tolist())
        for place, (heading, cells) in enumerate(frame.items())
    ]


def id_candidates(columns: Iterable[Column]) -> list[Column]:
    """Return the first column, those headed as ids, and those of words; the least likely last."""

    def is_possible(column: Column) -> bool:
        if column.place == 0 or vocabulary.names_rows(column.heading):
            return True
        return any(map(is_text, spread(list(dict.fromkeys(column.cells)), 20)))

    def doubts(column: Column) -> tuple[bool, bool]:
        bare_numbers = vocabulary.is_unnamed(column.heading) and column.is_numbers
        return vocabulary.names_patients(column.heading), bare_numbers

    return sorted(filter(is_possible, columns), key=doubts)


def are_ids(cells: Sequence[str]) -> bool:
    """Tell whether cells are words, and mostly distinct."""
    return 2 * len(set(cells)) >= len(cells) and all(map(is_text, filter(None, cells[:20])))


def are_repeated(cells: Sequence[str]) -> bool:
    """Tell whether the cells that are filled have each value twice or more, on average."""
    filled = list(filter(None, cells))
    return 0 < 2 * len(set(filled)) <= len(filled)


def counts_up(cells: Sequence[str]) -> bool:
    """Tell whether cells begin as Python's or R's row numbers do."""
    return list(cells[:3]) in (["0", "1", "2"], ["1", "2", "3"])
