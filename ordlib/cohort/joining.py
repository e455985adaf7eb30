"""Names for the rows and columns of a matrix, and the join of labels to them."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from ordlib._plumbing.text import fold, is_missing, listing, text


def names(values: Iterable[Any]) -> pd.Index:
    """Return ids or feature names as trimmed text."""
    listed = values.tolist() if isinstance(values, pd.Index | pd.Series) else values
    return pd.Index([text(value) for value in listed], dtype="str")


def sample_ids(values: Iterable[Any], where: str) -> pd.Index:
    """Return sample ids as text, refusing empty and repeated ones."""
    ids = names(values).rename("sample")
    if "" in ids:
        place = ids.tolist().index("") + 1
        raise ValueError(f"Sample number {place} of {where} has no id. Give it one, or remove it.")
    if not ids.is_unique:
        raise ValueError(
            f"Sample ids are repeated in {where}: {listing(ids[ids.duplicated()].unique())}. "
            "Give each sample its own id; replicates of a patient can share a group."
        )
    return ids


def numbers(table: pd.DataFrame) -> np.ndarray:
    """Return the table as float64, without a copy if it is that already."""
    if any(kind.kind not in "fiub" for kind in set(table.dtypes)):
        table = table.copy(deep=False)
        for position, kind in enumerate(table.dtypes):
            if kind.kind not in "fiub":
                table.isetitem(position, _numeric(table.iloc[:, position]))
    if all(isinstance(kind, np.dtype) for kind in set(table.dtypes)):
        return table.to_numpy(dtype=np.float64)
    return table.to_numpy(dtype=np.float64, na_value=np.nan)


def _numeric(column: pd.Series) -> np.ndarray:
    values = pd.to_numeric(column.map(text).astype(object), errors="coerce").to_numpy(dtype=float)
    for sample, cell in column[np.isnan(values)].items():
        if not is_missing(cell):
            raise ValueError(
                f"Expression must be numbers, but column '{column.name}' has {listing([cell])} "
                f"for sample '{sample}'. Mend the cell, or remove the column if it is no feature."
            )
    return values


def refuse_infinite(values: np.ndarray, samples: pd.Index, features: pd.Index) -> None:
    """Refuse a matrix with an infinite value, naming the cell."""
    if (infinite := np.isinf(values)).any():
        row, column = np.unravel_index(infinite.argmax(), values.shape)
        raise ValueError(
            f"Sample '{samples[row]}' has an infinite value for '{features[column]}'. If it is "
            "the logarithm of zero, give the unlogged values with transform='log2'."
        )


def loosely(name: str) -> str:
    """Return an id without what Excel and R change: leading zeros, an X prefix, punctuation."""
    return re.sub(r"[\W_]", "", re.sub(r"^x(?=\d)", "", fold(name))).lstrip("0")


def positions(ids: pd.Index, others: pd.Index, what: str) -> np.ndarray:
    """Return where each id stands among the others, or -1. Letter case may differ."""
    found = others.get_indexer(ids)
    spare = others.delete(found[found >= 0])
    if spare.empty or (found >= 0).all():
        return found
    folded = names(map(fold, spare))
    lost = np.flatnonzero(found < 0)
    wanted = names(map(fold, ids[lost]))
    if folded.is_unique and wanted.is_unique:
        again = folded.get_indexer(wanted)
        found[lost[again >= 0]] = others.get_indexer(spare[again[again >= 0]])
    alike = {loosely(other): other for other in others.delete(found[found >= 0])}
    if near := [name for name in ids[found < 0] if loosely(name) in alike]:
        raise ValueError(
            f"Some sample ids nearly match: the expression has {listing(near, 3)} where {what} "
            f"have {listing([alike[loosely(name)] for name in near], 3)}. Ids are text; Excel "
            "drops leading zeros, and R adds an X and turns dashes into dots. Make them the same."
        )
    return found


def join(column: Any, ids: pd.Index, what: str, by_id: bool) -> tuple[pd.Series, list[str]]:
    """Return labels or groups for the ids that have one, and the ids that only they know."""
    if isinstance(column, pd.DataFrame) and column.shape[1] == 1:
        column = column.iloc[:, 0]
    if isinstance(column, dict):
        column = pd.Series(column)
    if np.ndim(column) != 1:
        raise ValueError(f"{what.capitalize()} must be a Series or a 1-D array: one per sample.")
    if not (by_id and isinstance(column, pd.Series)):
        if len(column) != len(ids):
            raise ValueError(
                f"The expression has {len(ids):,} rows, but there are {len(column):,} {what}. "
                "Samples must be in rows: transpose the matrix if they are in columns."
            )
        return pd.Series(column).set_axis(ids), []
    others = sample_ids(column.index, f"the {what}")
    found = positions(ids, others, f"the {what}")
    if (found < 0).all():
        raise ValueError(
            f"No sample id matches: the expression's rows are {listing(ids, 3)}, and the {what} "
            f"are for {listing(others, 3)}. Samples must be in rows, and the {what} indexed by "
            "sample id, or given as an array in the order of the rows."
        )
    matched = found[found >= 0]
    return column.iloc[matched].set_axis(ids[found >= 0]), others.delete(matched).tolist()
