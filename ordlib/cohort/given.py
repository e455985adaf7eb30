"""What a caller hands to `Cohort`, as tables by sample id."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from ordlib._plumbing.text import as_list, listing
from ordlib.cohort import joining


@dataclass(frozen=True)
class Given:
    """A matrix with names. With `by_id`, a Series is joined to it by id, and not by position."""

    table: pd.DataFrame
    ids: pd.Index
    features: pd.Index
    by_id: bool

    @classmethod
    def of(cls, expression: Any, labels: Any) -> Self:
        """Check the names. A bare array takes the ids of the labels, if they have any."""
        if isinstance(expression, pd.DataFrame):
            table, by_id = expression, True
        elif hasattr(expression, "obs") or np.ndim(expression) != 2:
            raise ValueError(
                "The expression must be a DataFrame or a 2-D array, with samples in rows. "
                "For files and AnnData, use ordlib.read_cohort."
            )
        else:
            values = np.asarray(expression)
            fitting = isinstance(labels, pd.Series) and len(labels) == len(values)
            by_id = fitting and labels.index.is_unique
            table = pd.DataFrame(values, labels.index if by_id else None, copy=False)
        if table.empty:
            raise ValueError(f"The expression is empty: its shape is {table.shape}.")
        ids = joining.sample_ids(table.index, "the expression")
        features = joining.names(table.columns).rename("feature")
        if "" in features:
            place = features.tolist().index("") + 1
            raise ValueError(f"Feature number {place} has no name. Give it one, or remove it.")
        return cls(table, ids, features, by_id)

    @cached_property
    def values(self) -> np.ndarray:
        """The table as numbers. It may be the caller's own memory."""
        return joining.numbers(self.table)

    def column(self, cells: Any, what: str) -> pd.Series:
        """Return a cell for each of the samples that has one."""
        return joining.join(cells, self.ids, what, self.by_id)[0]

    def rows(self, sheet: Any) -> pd.DataFrame:
        """Return a row of the sheet for each of the samples that has one."""
        if sheet is None:
            return pd.DataFrame(index=self.ids)
        if not isinstance(sheet, pd.DataFrame):
            raise ValueError("sheet must be a DataFrame. To read files, use ordlib.read_cohort.")
        places = self.column(pd.Series(range(len(sheet)), sheet.index), "sheet's rows")
        return sheet.iloc[places.to_numpy()].set_axis(places.index)

    def check_annotation(self, annotation: Any) -> None:
        """Refuse a table of genes by feature id that has none of the features."""
        known = self.features if annotation is None else joining.names(annotation.keys())
        if not self.features.isin(known).any():
            raise ValueError(
                f"The annotation is for ids like {listing(known[:3])}, and has none of the "
                f"features, which are named like {listing(self.features, 3)}."
            )


def places(samples: Any, ids: pd.Index) -> np.ndarray:
    """Return the positions of the samples that `Cohort.subset` was given."""
    if isinstance(samples, slice):
        return np.arange(len(ids))[samples]
    given = pd.Series(as_list(samples))
    if pd.api.types.infer_dtype(given) == "boolean":
        mask = joining.join(samples, ids, "truth values", by_id=True)[0]
        # A comparison with a gap is not true.
        return np.flatnonzero(ids.isin(mask.index[mask.astype("boolean").fillna(False)]))
    numbered = ids.str.fullmatch(r"0|[1-9]\d*").all()
    if given.dtype.kind in "iu" and not numbered:
        found = pd.RangeIndex(len(ids)).get_indexer(given)
    else:
        found = ids.get_indexer(joining.names(given))
    wrong = given[(found < 0) | given.duplicated()]
    if len(wrong):
        raise ValueError(f"These samples are not in the cohort, or named twice: {listing(wrong)}.")
    return found
